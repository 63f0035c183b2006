"""Spells statements for one database."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from pipeproof.generators.sql.dialects import SqlDialect
from pipeproof.generators.sql.layout import ReadableWriter
from pipeproof.generators.sql.statements import Derive, Read, Require, Statement, WorkingTable
from pipeproof.generators.sql.translation import Stager
from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.forms import Forms
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.terms import Counting, Relation, Stored
from pipeproof.ocl.types import BOOLEAN
from pipeproof.tables.schema import DataType


def has_wide_input(statements: Sequence[Statement]) -> bool:
    """Whether a table that is read has integers of more than 64 bits."""
    return any(
        isinstance(each, Read) and each.loaded and "HUGEINT" in each.loaded.table.sql_types
        for each in statements
    )


class _Writer(ReadableWriter):
    def __init__(self, forms: Forms, qualified: Callable[[str], str]) -> None:
        super().__init__(forms)
        self._qualified = qualified

    def relation(self, table: Relation) -> str:
        name = super().relation(table)
        return self._qualified(name) if isinstance(table, Stored) or table in self.names else name


class Scribe:
    def __init__(self, dialect: SqlDialect, space: str, *, is_wide: bool) -> None:
        self.dialect, self.space, self.is_wide = dialect, space, is_wide
        self.forms = dialect.forms_for(is_wide=is_wide)
        self.writer = self._new_writer()
        self.created: list[str] = []
        self._numbers = itertools.count(1)

    def qualified(self, name: str) -> str:
        return self.dialect.working_table.format(space=self.space, name=name)

    def create(self, name: str, select_sql: str) -> str:
        self.created.append(name)
        return self.dialect.create.format(name=self.qualified(name), query=self.finished(select_sql))

    def spell(self, statement: Derive | Require) -> list[str]:
        """The statement, after those for the statistics that it needs."""
        spelled = []

        def keep(kind: str, select_sql: str) -> str:
            name = f"_{kind}_{next(self._numbers)}"
            spelled.append(self.create(name, select_sql))
            return name

        if isinstance(statement, Derive):
            Stager(self.writer, keep).prepare([statement.selection])
            query = self.writer.numbered(statement.selection, list(statement.table.columns.values()))
            spelled.append(self.create(statement.table.relation.name, query))
        else:
            Stager(self.writer, keep).prepare([statement.condition])
            failure = logic.apply("fail", BOOLEAN, statement.message)
            holds = logic.case([(statement.condition, logic.TRUE), (logic.TRUE, failure)])
            keep("check", self.writer.project(Counting(1), {"holds": holds}))
        return spelled

    def rows(self, table: WorkingTable, names: Sequence[str]) -> str:
        """A query for a table as the user gets it. A name may hold a line break, so nothing is indented."""
        listed = []
        for field, name in zip(table.schema, names, strict=True):
            cell, alias = self.forms.name(table.columns[field.name]), self.forms.name(name)
            if field.type is DataType.DATE_TIME and field.timezone:
                cell = self.dialect.zoned.format(cell)
            listed.append(cell if cell == alias else f"{cell} AS {alias}")
        return self.writer.select(
            listed, [f"{self.writer.relation(table.relation)} AS scan"], "ORDER BY scan.n"
        )

    def drops(self, kept: Sequence[WorkingTable] = ()) -> list[str]:
        return [f"DROP TABLE {self.qualified(name)}" for name in self.discard(kept)]

    def discard(self, kept: Sequence[WorkingTable]) -> list[str]:
        """The names of the other working tables, which no later statement will read."""
        names = {table.relation.name for table in kept}
        others = [name for name in self.created if name not in names]
        self.created = [name for name in self.created if name in names]
        self.forget()
        return others

    def forget(self) -> None:
        """Later statements compute their statistics anew."""
        self.writer = self._new_writer()

    def _new_writer(self) -> Writer:
        return _Writer(self.forms, self.qualified)

    def finished(self, select_sql: str) -> str:
        return self.writer.finished(select_sql) if isinstance(self.writer, ReadableWriter) else select_sql
