"""The queries that a file of checks holds, each with the relations that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeproof.execution.engines import Question, ask, typed_sql
from pipeproof.execution.objects import FieldObject, TableObject
from pipeproof.execution.views import ColumnView, Unavailable, unavailable
from pipeproof.generators.sql.dialects import DUCKDB_SCRIPT
from pipeproof.generators.sql.translation import SizelessWorld, Stager, Translator
from pipeproof.ocl.sql import collections, logic, terms
from pipeproof.ocl.sql.compiler import Compiler
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.symbolic import Rows, Symbolic, choose
from pipeproof.ocl.sql.terms import Counting, NotCompilableError, Relation, Selection, Stored, Term
from pipeproof.ocl.types import STRING, Kind
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Field, Schema

_FORMS = replace(
    DUCKDB_SCRIPT.forms, templates={**DUCKDB_SCRIPT.forms.templates, "variable": "getvariable({0})"}
)


@dataclass(frozen=True)
class Query:
    needs: tuple[str, ...]
    sql: str
    otherwise: str | None = None
    """Makes it a requirement: if it has any row, what needs it is skipped for this reason."""


class _Writer(Writer):
    def __init__(self) -> None:
        super().__init__(_FORMS)
        self.read: dict[str, None] = {}

    def relation(self, table: Relation) -> str:
        name = super().relation(table)
        if isinstance(table, Stored) or table in self.names:
            self.read[name] = None
        return name

    def query(self, sql: str) -> Query:
        needs, self.read = tuple(self.read), {}
        return Query(needs, sql)


class Queries:
    def __init__(self) -> None:
        self.names: dict[Query, str] = {}

    def keep(self, kind: str, query: Query) -> str:
        return self.names.setdefault(query, f"{kind}_{len(self.names) + 1}")

    def _written(self, node: Term | Selection, write: Callable[[Writer], str]) -> Query:
        """Each query starts afresh, so that it needs nothing that only another does."""
        writer = _Writer()
        Stager(writer, lambda kind, sql: self.keep(kind, writer.query(sql))).prepare([node])
        return writer.query(write(writer))

    def listing(self, selection: Selection) -> Query:
        columns = [f"c{place}" for place in range(len(selection.values))]
        return self._written(selection, lambda writer: writer.numbered(selection, columns))

    def unless(self, condition: Term) -> Query:
        """It has one row where the condition does not hold."""
        if condition is logic.TRUE:
            return Query((), "SELECT NULL AS c0 WHERE false")
        return self.listing(
            Selection(Counting(1), logic.negation(condition), (Counting(1).row,), (logic.NULL,))
        )

    def requirement(self, condition: Term, reason: str) -> tuple[str, ...]:
        if condition is logic.TRUE:
            return ()
        return (self.keep("requirement", replace(self.unless(condition), otherwise=reason)),)


class RunWorld(SizelessWorld):
    """Whether a table's format loses an empty text is known only once its file is found."""

    relations: dict[str, str]

    def field(self, field: Field, column: ColumnView, table: TableObject) -> FieldObject:
        made = super().field(field, column, table)
        if field.type is DataType.STRING and not table.view.keeps_empty_text:
            marker = logic.apply("variable", STRING, f"{self.relations[table.view.name]}_marker")
            made.slots["missingValues"][-1].slots["value"] = marker
        return made


class Recorder(Translator):
    """Notes down what an engine would store."""

    def __init__(self, world: RunWorld, queries: Queries) -> None:
        super().__init__(world)
        self.queries = queries
        self.judged: dict[Stored, Schema] = {}
        """The step's own tables, and the fields that the model gives them. Their files may have others."""
        operations = world.contracts.model.classes["DataDictionary"].operations
        self.forms[operations["getDataField"]] = self._field
        self.forms[operations["fieldNames"]] = self._field_names

    def store(self, question: Question, types: Sequence[DataType]) -> Stored:
        try:
            is_determined = self.condition(ask(question.scope["self"], "determined()"))
            needs = self.queries.requirement(
                is_determined, "it needs values that were not saved, and that the model leaves open"
            )
            query = self.queries.listing(self.selection(question, len(types)))
        except NotCompilableError as error:
            raise Unavailable(f"it needs values that have no SQL form: {error}") from None
        sql = typed_sql(query.sql, types, integer="HUGEINT" if len(types) == 1 else "BIGINT")
        return Stored(self.queries.keep("expected", Query((*needs, *query.needs), sql)), None)

    def _header(self, table: TableObject) -> Rows | None:
        try:
            relation = table.view.rows()
        except Unavailable:
            return None
        header = Stored(f"{relation.name}_header", None)
        names = Rows(header, Kind.SET, element=lambda row: terms.cell(header, "c0", STRING, row))
        return names if relation in self.judged else None

    def _field_names(self, compiler: Compiler, table: TableObject) -> Symbolic:
        return self._header(table) or collections.convert(self.world.value(table.view.schema.names), Kind.SET)

    def _field(self, compiler: Compiler, table: TableObject, name: str) -> Symbolic:
        if (found := table.find(name)) or not (header := self._header(table)):
            return found
        if name in self.judged[table.view.rows()]:  # a later transformation of the job adds it
            return None
        cells = ColumnView(unavailable(f"the model has no field {name!r} here"))
        surplus = self.world.field(Field(name, DataType.STRING), cells, table)
        return choose([(collections.includes(header, name), surplus)])
