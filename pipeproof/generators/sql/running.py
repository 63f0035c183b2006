"""Executes statements on tables that pipeproof has loaded."""

from __future__ import annotations

from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.execution.engines import DuckDbEngine, Engine
from pipeproof.execution.objects import World
from pipeproof.execution.views import Cells, ColumnView, View
from pipeproof.generators.sql.dialects import DUCKDB_SCRIPT
from pipeproof.generators.sql.scribe import Scribe, has_wide_input
from pipeproof.generators.sql.statements import (
    Derive,
    Heading,
    Publish,
    Read,
    Require,
    Statement,
    WorkingTable,
)
from pipeproof.ocl.sql.terms import NotCompilableError, Stored, Term
from pipeproof.tables.database import Database, reason_of
from pipeproof.tables.writing import write_table
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Cell


class QueryError(PipeproofError):
    """The database refused a query, or a value outgrew it."""


class Executor:
    """Follows a list that is still growing. Without `obeys_checks`, it goes on where a script would stop."""

    def __init__(self, database: Database, statements: list[Statement], *, obeys_checks: bool) -> None:
        self.database, self.statements, self.obeys_checks = database, statements, obeys_checks
        self._start(is_wide=False)

    def _start(self, *, is_wide: bool) -> None:
        self.scribe = self._scribe(is_wide=is_wide)
        self._done = 0
        self._step: Step | None = None
        self._kept: list[WorkingTable] = []

    def rewind(self, length: int) -> None:
        """Takes back the latest statements, which belong to one step."""
        del self.statements[length:]
        self._done = min(self._done, length)
        self.scribe.forget()

    def catch_up(self) -> None:
        """Executes the statements that are new. Integers have 64 bits, unless that proves too few."""
        if has_wide_input(self.statements) and not self.scribe.is_wide:
            self._start(is_wide=True)
        while self._done < len(self.statements):
            statement = self.statements[self._done]
            try:
                self._execute(statement)
                self._done += 1
            except (self.database.refusal, NotCompilableError) as error:
                if self.scribe.is_wide or not isinstance(error, self.database.overflow):
                    raise self._error(statement, error) from None
                self._start(is_wide=True)

    def _error(self, statement: Statement, error: Exception) -> PipeproofError:
        assert self._step
        position = self._step.entries.position
        if isinstance(statement, Require) and statement.message in str(error):
            return PipeproofError(statement.message, position, "`verify` shows the rows.")
        return QueryError(f"the step {self._step.name!r} failed: {reason_of(error)}", position)

    def _execute(self, statement: Statement) -> None:
        if isinstance(statement, Heading):
            self._step = statement.step
            self.database.drop(*self.scribe.discard(self._kept))
        elif isinstance(statement, Read):
            self._read(statement)
        elif isinstance(statement, Publish):
            self._kept.append(statement.table)
        elif self.obeys_checks or isinstance(statement, Derive):
            self._run(statement)

    def _read(self, read: Read) -> None:
        if read.loaded is None:
            hint = f"Give it with --table {read.name}=FILE."
            raise PipeproofError(
                f"the fields of a step depend on {read.name!r}, which is not at hand", hint=hint
            )
        columns = map(self.scribe.forms.name, read.table.columns.values())
        cells = ", ".join(f"c{place} AS {column}" for place, column in enumerate(columns))
        self._name(read.table.relation.name, f"SELECT n, {cells} FROM {read.loaded.table.relation}")

    def distinct(self, table: Stored, value: Term, limit: int) -> list[Cell]:
        """The known values of a term, in the order in which they appear."""
        self.catch_up()
        cells = self.scribe.finished(self.scribe.writer.project(table, {"c0": value, "c1": table.row}))
        found = self.database.fetch(
            f"SELECT c0 FROM ({cells}) WHERE c0 IS NOT NULL GROUP BY c0 ORDER BY min(c1) LIMIT {limit}"
        )
        return [cell for (cell,) in found]

    def count_missing(self, table: WorkingTable, name: str) -> tuple[int, int]:
        self.catch_up()
        column = self.scribe.forms.name(table.columns[name])
        [(known, size)] = self.database.fetch(f"SELECT count({column}), count(*) FROM {table.relation.name}")
        return size - known, size

    def view(self, table: WorkingTable) -> View:
        """The table as the engines of `verify` take it."""
        self.catch_up()
        columns = [self.scribe.forms.name(table.columns[name]) for name in table.schema.names]
        cells = "".join(f", {column} AS c{place}" for place, column in enumerate(columns))
        name = self.database.view(f"SELECT n{cells} FROM {table.relation.name}")
        relation = Stored(name, self.database.fetch(f"SELECT count(*) FROM {name}")[0][0])
        views = {
            field.name: ColumnView.of(Cells(relation, f"c{place}", field.type))
            for place, field in enumerate(table.schema)
        }
        return View("", table.schema, lambda: relation, views)

    def rows(self, table: WorkingTable) -> str:
        """A query for `c0`, `c1`, ..., in order."""
        return self.scribe.rows(table, [f"c{place}" for place in range(len(table.schema.names))])

    # DuckDB's own

    def engine(self, world: World) -> Engine:
        return DuckDbEngine(world, self.database)

    def write(self, table: WorkingTable, path: Path) -> None:
        write_table(self.database, self.rows(table), table.schema.names, path)

    def _scribe(self, *, is_wide: bool) -> Scribe:
        return Scribe(DUCKDB_SCRIPT, "", is_wide=is_wide)

    def _run(self, statement: Derive | Require) -> None:
        for query in self.scribe.spell(statement):
            self.database.execute(query)

    def _name(self, name: str, query: str) -> None:
        self.database.execute(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {query}")
