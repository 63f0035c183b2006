"""Turns one step into statements, through its contracts' own `expected(i)` and `sourceRows()`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from pipeproof.execution.chain import MOST_CATEGORIES, Chain, Link
from pipeproof.execution.engines import Question, ask
from pipeproof.execution.objects import World
from pipeproof.execution.views import Cells, ColumnView, View
from pipeproof.generators.sql.statements import Derive, Require, WorkingTable
from pipeproof.generators.sql.translation import (
    SizelessWorld,
    Translator,
    as_cell,
    cell_of,
    has_categories,
    leaves_these_fields,
    term_type,
    value_of,
)
from pipeproof.metamodel.outline import Entries, Node, Scalar
from pipeproof.ocl.sql import logic, summaries, symbolic, terms
from pipeproof.ocl.sql.logic import TRUE, lift
from pipeproof.ocl.sql.terms import NotCompilableError, Selection, Stored, Term
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application, apply, fields_of
from pipeproof.transforms.definition import Rows, Surroundings, Write
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Cell, Field, Schema

if TYPE_CHECKING:
    from pipeproof.generators.sql.program import Program

_ORIGINS = Schema((Field("row", DataType.INTEGER), Field("partner", DataType.INTEGER)))
_ROWS, _CELLS = "sourceRows()", "resultRows()->collect(i | expected(i))"


class Opaque(Exception):
    """The model does not say what a transformation computes."""


class _StageNeeded(Exception):
    """A column is read that the current stage has yet to write."""


@dataclass
class _Stage:
    """One SELECT. Transformations share it until one reads what another writes."""

    base: Stored
    schema: Schema
    cells: dict[str, Term]
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def over(cls, table: WorkingTable) -> _Stage:
        cells = {
            each.name: cell_of(table.relation, table.columns[each.name], each.type) for each in table.schema
        }
        return cls(table.relation, table.schema, cells)


class StepProgram:
    """In a run, the engine of `verify` computes what has no SQL form, or without `compiles` everything."""

    def __init__(self, program: Program, step: Step, *, compiles: bool = True) -> None:
        self.program, self.step, self.compiles = program, step, compiles
        views = {name: self._view(_Stage.over(table)) for name, table in program.tables.items()}
        self.engine = Translator(SizelessWorld(program.plan.contracts, views, step.judging.tolerance))
        self.chain = Chain(step, self.engine)
        self._required: set[Term] = set()
        self._parts: list[WorkingTable] = []
        self._has_writes = self._has_counted = False
        self._distinct = cache(program.executor.distinct)
        program.findings[step.name] = []
        self._adopt(program.tables[step.source])

    def build(self) -> dict[str, WorkingTable]:
        """The step's tables. SQL has none without a column."""
        step, schemas = self.step, {name: table.schema for name, table in self.program.tables.items()}
        if any(call.definition.name == "custom" for call in step.calls):
            raise Opaque("custom")
        for call in step.calls:
            around = Surroundings(self.program.plan.contracts, schemas, step.source)
            around.discover = self._discover
            around.count_missing = self._count_missing
            for node in fields_of(call, self.stage.schema, around):
                application = apply(call, node, self.stage.schema, around)
                try:
                    self._apply(application)
                except _StageNeeded:
                    self._flush()
                    self._apply(application)
        if not self.stage.schema.fields:
            return {}
        if not self._parts:
            return dict.fromkeys(step.tables, self._as_saved())
        saved = {}
        for name, part in zip(step.tables, self._parts, strict=True):
            self._adopt(part)
            saved[name] = self._as_saved()
        return saved

    # Stages

    def _adopt(self, table: WorkingTable) -> None:
        self.table, self.stage = table, _Stage.over(table)

    def _is_flushed(self) -> bool:
        return list(self.stage.cells.items()) == list(_Stage.over(self.table).cells.items())

    def _flush(self) -> WorkingTable:
        stage = self.stage
        if self._is_flushed():
            self._adopt(replace(self.table, schema=stage.schema))
        else:
            self._adopt(self._derive(stage.schema, _whole(stage.base, stage.cells.values()), stage.remarks))
        return self.table

    def _derive(self, schema: Schema, selection: Selection, remarks: Sequence[str]) -> WorkingTable:
        table = self.program.new_table(self.step.name, schema)
        self.program.statements.append(Derive(table, selection, remarks))
        return table

    def _view(self, stage: _Stage) -> View:
        def cells(field: Field) -> Cells:
            cell = stage.cells[field.name]
            if not isinstance(cell, terms.Cell):
                raise _StageNeeded
            if field.is_blank:  # the compiler takes all its cells for missing
                filled = symbolic.Rows(stage.base).where(
                    lambda row: logic.negation(logic.is_null(cell.with_operands((row,))))
                )
                advice = "was empty when this script was generated. Declare its type, and generate it again"
                self._require(summaries.is_empty(filled), f"{field.name!r} {advice}")
            return Cells(stage.base, cell.column, field.type)

        columns = {field.name: ColumnView(partial(cells, field)) for field in stage.schema}
        return View("", stage.schema, lambda: stage.base, columns)

    def _as_saved(self) -> WorkingTable:
        """The next step sees a value that spells `missing` as a gap, as it would in the saved table."""
        stage, keeps_empty_text = self.stage, self.program.keeps_empty_text
        table = self.engine.world.table(replace(self._view(stage), keeps_empty_text=keeps_empty_text))
        for each in stage.schema:
            if (each.missing and self._has_writes) or (each.type is DataType.STRING and not keeps_empty_text):
                cell = stage.cells[each.name]
                value = value_of(cell, each.type)
                is_gap = lift(self.engine.compiler.call(table.find(each.name), "readsAsMissing", value))
                if is_gap is not logic.is_null(value):
                    stage.cells[each.name] = logic.case([(logic.negation(is_gap), cell)])
        return self._flush()

    # Transformations

    def _apply(self, application: Application) -> None:
        effect = application.effect
        if effect.is_opaque or effect.rows is Rows.UNKNOWN:
            raise Opaque(application.definition.name)
        if effect.rows is not Rows.SAME:
            self._flush()
        stage, remark = self.stage, _describe(application)
        link = Link(application, self._view(stage), View.unknown("", effect.schema, "it is being written"))
        self._require_preconditions(link)
        if self._has_counted:
            message = "it would leave other fields than when this script was generated. Generate it again"
            self._require(leaves_these_fields(self.engine, self.chain, link), message)
            self._has_counted = False
        self._has_writes |= bool(effect.writes)
        written = {write.name for write in effect.writes}
        cells = {
            field.name: _passed_on(stage, effect.renamed.get(field.name, field.name), field.type)
            for field in effect.schema
            if field.name not in written
        }
        if effect.rows is Rows.SAME:
            ordered = self._with_writes(cells, link, None)
            self.stage = _Stage(stage.base, effect.schema, ordered, [*stage.remarks, remark])
        elif len(self.step.tables) > 1 and "into" in application.arguments:
            rows = self._rows(link)
            self._parts = [
                self._moved(link, _part(rows, number), cells, f"{remark}: the table {name}")
                for number, name in enumerate(self.step.tables, 1)
            ]
        else:
            self._adopt(self._moved(link, self._rows(link), cells, remark))

    def _moved(self, link: Link, rows: Selection, cells: Mapping[str, Term], remark: str) -> WorkingTable:
        """The table of a transformation that drops, adds or reorders rows."""
        effect, base = link.application.effect, self.stage.base
        if rows.values[0] is base.row and not effect.writes:
            picked = Selection(base, rows.guard, rows.order, tuple(cells.values()))
            return self._derive(effect.schema, picked, [remark])
        numbers = tuple(as_cell(value, DataType.INTEGER) for value in rows.values)
        listed = Selection(rows.table, rows.guard, rows.order, numbers)
        origins = self._derive(_ORIGINS, listed, [remark, "First, where each row comes from."])
        row = _Stage.over(origins).cells["row"]
        moved = {name: terms.Lookup(cell.type, (row,), base, cell) for name, cell in cells.items()}
        values = self._with_writes(moved, link, origins).values()
        return self._derive(effect.schema, _whole(origins.relation, values), ["Then, its cells."])

    def _rows(self, link: Link) -> Selection:
        if compiled := self._compiled(link, None, _ROWS, 2):
            return compiled
        stored = self._stored(link, None, None, _ROWS, [DataType.INTEGER] * 2)
        return _whole(stored, (cell_of(stored, column, DataType.INTEGER) for column in ("c0", "c1")))

    def _with_writes(
        self, passed_on: Mapping[str, Term], link: Link, origins: WorkingTable | None
    ) -> dict[str, Term]:
        effect, cells = link.application.effect, dict(passed_on)
        link = replace(link, origins=self._view(_Stage.over(origins)) if origins else None)
        for write in effect.writes:
            type = effect.schema[write.name].type
            if compiled := self._compiled(link, write, _CELLS, 1):
                cells[write.name] = as_cell(compiled.values[0], type)
            else:
                stored = self._stored(link, write, origins, _CELLS, [type])
                cells[write.name] = terms.cell(
                    stored, "c0", term_type(type), (origins or self.table).relation.row
                )
        return {name: cells[name] for name in effect.schema.names}

    def _compiled(self, link: Link, write: Write | None, text: str, width: int) -> Selection | None:
        try:
            question = ask(self.chain.contract(link, write), text)
            return self.engine.selection(question, width) if self.compiles else None
        except NotCompilableError:
            if not self.program.is_run:
                raise
        return None

    def _stored(
        self,
        link: Link,
        write: Write | None,
        origins: WorkingTable | None,
        text: str,
        types: Sequence[DataType],
    ) -> Stored:
        if not self._is_flushed():
            raise _StageNeeded
        program, view = self.program, self.program.executor.view
        tables = {name: view(table) for name, table in program.tables.items()}
        world = World(program.plan.contracts, tables, self.step.judging.tolerance)
        chain = Chain(self.step, program.executor.engine(world))
        input = view(replace(self.table, schema=self.stage.schema))
        link = replace(link, input=input, origins=view(origins) if origins else None)
        return chain.engine.store(ask(chain.contract(link, write), text), types)

    # What stops the script

    def _require(self, condition: Term, message: str) -> None:
        if condition is not TRUE and condition not in self._required:
            self._required.add(condition)
            self.program.statements.append(Require(condition, f"step {self.step.name!r}: {message}"))

    def _require_preconditions(self, link: Link) -> None:
        """Past a failed one, such as text that is no number, the script would lose values in silence."""
        application = link.application
        for condition in self.program.plan.contracts.of(application.definition).conditions:
            leniency = self.step.judging.leniency_for(condition.name)
            is_excused = leniency.severity in ("warning", "off") or leniency.count or leniency.share
            if condition.constraint.kind != "pre" or condition.only_warns or is_excused:
                continue
            for write in application.effect.writes if condition.is_per_field else [None]:
                question = Question(condition.constraint.body, {"self": self.chain.contract(link, write)})
                sentence = condition.sentence.replace("{target}", write.name if write else "")
                sentence = sentence.replace("{field}", application.source_of(write) or "")
                try:
                    self._require(self.engine.condition(question), f"{sentence} [{condition.name}]")
                except NotCompilableError:
                    self.program.notes.append(f"in {self.step.name!r}, only verify checks `{condition.name}`")

    def _discover(self, name_of_table: str | None, name: str) -> list[Cell]:
        """The names of fields are fixed now, so the script must stop where other categories occur."""
        table = self.program.tables[name_of_table] if name_of_table else self._flush()
        source = self.engine.world.table(self._view(_Stage.over(table))).find(name)
        assert source
        value = lift(self.engine.compiler.call(source, "value", table.relation.row))
        found = self._distinct(table.relation, value, MOST_CATEGORIES + 1)
        if len(found) > MOST_CATEGORIES:
            raise self.step.entries.error(f"{name!r} has more than {MOST_CATEGORIES:,} categories")
        self.program.findings[self.step.name].append(found)
        if not self.program.is_run:
            advice = "List them under `categories`, or generate the script again"
            message = f"{name!r} has other categories than when this script was generated. {advice}"
            self._require(has_categories(self.engine, source, found, self.step), message)
        return list(found)

    def _count_missing(self, name: str) -> tuple[int, int]:
        counts = self.program.executor.count_missing(self._flush(), name)
        self.program.findings[self.step.name].append(counts)
        self._has_counted = not self.program.is_run
        return counts


def _whole(table: Stored, values: Iterable[Term]) -> Selection:
    return Selection(table, TRUE, (table.row,), tuple(values))


def _part(rows: Selection, number: int) -> Selection:
    """Where a step leaves several tables, `partner` says to which a row goes."""
    guard = logic.all_of(rows.guard, logic.same(rows.values[1], lift(number)))
    return Selection(rows.table, guard, rows.order, rows.values)


def _passed_on(stage: _Stage, name: str, type: DataType) -> Term:
    cell = stage.cells[name]
    return cell if stage.schema[name].type == type else logic.apply(f"as{type}", term_type(type), cell)


def _describe(application: Application) -> str:
    arguments = application.call.arguments
    subject = f" {application.source.name}" if application.source else ""
    listed = _inline(arguments.without("field") if subject else arguments)[1:-1]
    return f"{application.definition.name}{subject}" + (f" ({listed})" if listed else "")


def _inline(node: Node) -> str:
    if isinstance(node, Scalar):
        return "null" if node.text is None else node.text
    if isinstance(node, Entries):
        return "{" + ", ".join(f"{key}: {_inline(value)}" for key, value in node.entries.items()) + "}"
    return "[" + ", ".join(map(_inline, node.items)) + "]"
