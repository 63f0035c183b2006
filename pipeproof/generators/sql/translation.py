"""Compiles OCL for tables that are not at hand, so that neither their sizes nor any statistic is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import Engine, Question
from pipeproof.execution.objects import FieldObject, TableObject, World
from pipeproof.execution.primitives import TableInterpreter, sql_forms
from pipeproof.execution.views import Unavailable
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.model import Feature
from pipeproof.ocl.sql import collections, logic, summaries, terms
from pipeproof.ocl.sql.compiler import Compiler
from pipeproof.ocl.sql.query import Held, Writer
from pipeproof.ocl.sql.runner import Runner
from pipeproof.ocl.sql.symbolic import Rows, Symbolic, is_collection, is_known
from pipeproof.ocl.sql.terms import NotCompilableError, Relation, Selection, Stored, Summary, Term
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, Primitive
from pipeproof.ocl.values import Value
from pipeproof.tables.schema import DataType
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Cell

STATISTICS = {
    **{form: form for form in ("count", "sum", "min", "max")},
    **{"realSum": "sum", "minBy": "first", "maxBy": "last", "joinWith": "texts"},
}


class SizelessWorld(World):
    def read(self, instance: Instance, feature: Feature) -> Value:
        if isinstance(instance, TableObject) and feature.name == "rows":
            return summaries.count(Rows(instance.view.rows()))
        return super().read(instance, feature)


class Translator(Engine):
    """An engine without a database."""

    def __init__(self, world: SizelessWorld) -> None:
        self.world, self.interpreted = world, {}
        self.forms = sql_forms(world.contracts)
        self.compiler = Compiler(TableInterpreter(world, None), self.forms)

    def compile(self, question: Question) -> Symbolic:
        with self.compiler.afresh():
            return self.compiler.evaluate(question.node, question.scope)

    def condition(self, question: Question) -> Term:
        return logic.holds(logic.lift(self.compile(question)))

    def selection(self, question: Question, width: int) -> Selection:
        """For a sequence of cells, or of tuples of so many."""
        value = self.compile(question)
        selection = summaries.selection(collections.as_rows(value))[0] if is_collection(value) else None
        if selection is None or len(selection.values) != width:
            raise NotCompilableError("the shape of its result depends on the data")
        return selection

    def values(self, questions: Sequence[Question]) -> list[Value | Unavailable]:
        """Only the model can answer. A chain asks whether rows may tie or be determined, and they may."""
        return list(map(self._answer, questions))

    def _answer(self, question: Question) -> Value | Unavailable:
        try:
            answer = self.compile(question)
        except (Unavailable, NotCompilableError) as reason:
            return Unavailable(str(reason))
        return answer if is_known(answer) else True

    def head(self, question: Question, limit: int | None) -> list[Value]:
        raise Unavailable("its fields depend on the data")

    def store(self, question: Question, types: Sequence[DataType]) -> Stored:
        raise Unavailable("no rows are at hand")


class Stager(Runner):
    """Where a runner fetches a statistic, this keeps it in a table. `keep` names the result of a query."""

    def __init__(self, writer: Writer, keep: Callable[[str, str], str]) -> None:
        self._writer, self._keep = writer, keep

    def prepare(self, nodes: Iterable[Term | Relation | Selection]) -> None:
        writer = self._writer
        for stage in self._stages(nodes):
            by_table: defaultdict[Relation, list[Summary]] = defaultdict(list)
            for node in stage:
                if isinstance(node, Summary):
                    by_table[node.table].append(node)
                else:
                    writer.names[node] = self._keep("pairs", writer.definition(node))
            for group in by_table.values():
                first = len(writer.values) + 1
                named = {f"{STATISTICS[each.form]}_{n}": each for n, each in enumerate(group, first)}
                table = Stored(self._keep("statistics", writer.aggregate(named)), 1)
                writer.values.update({summary: Held(table, name) for name, summary in named.items()})


def term_type(type: DataType) -> Primitive:
    if type.is_numeric:
        return REAL if type.is_inexact else INTEGER
    return BOOLEAN if type is DataType.BOOLEAN else STRING


def cell_of(table: Stored, column: str, type: DataType) -> Term:
    return terms.cell(table, column, term_type(type), table.row)


def value_of(cell: Term, type: DataType) -> Term:
    """In OCL a time is text."""
    return logic.apply(f"{type}Text", STRING, cell) if type.is_temporal else cell


def as_cell(value: Term, type: DataType) -> Term:
    """Cells are never NaN, and times are no longer text."""
    if logic.form_of(value) == f"{type}Text":
        return value.operands[0]
    if value.type != term_type(type) or type.is_temporal or type is DataType.INTEGER:
        value = logic.apply(f"as{type}", term_type(type), value)
    return logic.apply("notNaN", REAL, value) if logic.can_be_nan(value) else value


def leaves_these_fields(engine: Translator, chain: Chain, link: Link) -> Term:
    """Where counts of gaps decided on the fields: whether the contract would still take those for right."""
    scope = {"self": chain.contract(link, output=link.result)}
    conditions = chain.world.contracts.of(link.application.definition).conditions
    posts = (
        each.constraint.body
        for each in conditions
        if each.constraint.kind == "post" and not each.is_per_field
    )
    return logic.all_of(*(engine.condition(Question(body, scope)) for body in posts))


def has_categories(engine: Translator, field: FieldObject, categories: Sequence[Cell], step: Step) -> Term:
    """Whether these are exactly the values of a field. Order counts only if it decides which is dropped."""
    known = engine.compiler.call(field, "known", Rows(field.table.view.rows()))
    options = [logic.lift(each) for each in categories]
    drops_earliest = options and any(
        call.arguments.get("dropFirst") and call.arguments.get("categoryOrder") for call in step.calls
    )
    return logic.all_of(
        collections.for_all(known, lambda value: logic.is_among(logic.lift(value), options)),
        logic.same(collections.size(collections.distinct(known)), logic.lift(len(options))),
        collections.same(collections.first(known), options[0]) if drops_earliest else logic.TRUE,
    )
