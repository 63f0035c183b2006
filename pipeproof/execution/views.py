"""A table as a contract sees it. Its columns may lie in several relations, or be computed when first read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from pipeproof.ocl.instances import Instance
from pipeproof.ocl.sql.terms import InOrder, Stored
from pipeproof.tables.encoded import Encoded
from pipeproof.tables.schema import DataType
from pipeproof.tables.table import Table
from pipeproof.transforms.schema import Schema

_Value = TypeVar("_Value")


class Unavailable(Exception):
    """Values are needed that were neither saved nor can be computed. The message says why."""


class Lazy(Generic[_Value]):
    def __init__(self, compute: Callable[[], _Value]) -> None:
        self._compute = compute
        self._outcome: list[_Value] | Unavailable = []

    def __call__(self) -> _Value:
        if isinstance(self._outcome, Unavailable):
            raise self._outcome.with_traceback(None)
        if not self._outcome:
            try:
                self._outcome = [self._compute()]
            except Unavailable as reason:
                self._outcome = reason
                raise
        return self._outcome[0]


def unavailable(reason: str) -> Lazy[_Value]:
    def refuse() -> _Value:
        raise Unavailable(reason)

    return Lazy(refuse)


@dataclass(frozen=True)
class Cells:
    """A column of a relation. With `via`, row i is the row of that column whose number `via` has at i."""

    relation: Stored
    column: str
    type: DataType
    via: Cells | None = None
    encoded: Encoded | None = field(default=None, compare=False)

    def through(self, index: Cells) -> Cells:
        return replace(self, via=self.via.through(index) if self.via else index)


@dataclass(frozen=True, eq=False)
class ColumnView:
    cells: Callable[[], Cells]
    original: ColumnView | None = None
    """The column as it was before arithmetic changed some of its cells."""

    @classmethod
    def of(cls, cells: Cells) -> ColumnView:
        return cls(lambda: cells)

    def through(self, index: ColumnView | None) -> ColumnView:
        if index is None:
            return self
        original = self.original and self.original.through(index)
        return ColumnView(Lazy(lambda: self.cells().through(index.cells())), original)


@dataclass(frozen=True, eq=False)
class View:
    name: str
    schema: Schema
    rows: Callable[[], Stored]
    columns: Mapping[str, ColumnView]
    is_ordered: bool = True
    keeps_empty_text: bool = True
    paired: ColumnView | None = None
    """For each row, its number in another table. None where the numbers are the same."""

    ties: ColumnView | None = None
    """For a sorted table without an order: a number shared by the rows that could change places."""
    doubts: tuple[tuple[Instance, ColumnView], ...] = ()
    """Each filter upstream whose result was never saved and depends on noise, and its marks on the rows."""

    @classmethod
    def of_table(cls, name: str, table: Table, schema: Schema) -> View:
        relation = InOrder(table.relation, table.rows, table.behind)
        columns = {
            column.name: ColumnView.of(
                Cells(relation, f"c{place}", column.type or DataType.STRING, encoded=table.encoded.get(place))
            )
            for place, column in enumerate(table.columns)
        }
        return cls(name, schema, lambda: relation, columns)

    @classmethod
    def unknown(cls, name: str, schema: Schema, reason: str) -> View:
        return cls(
            name, schema, unavailable(reason), dict.fromkeys(schema.names, ColumnView(unavailable(reason)))
        )

    @property
    def size(self) -> int:
        return self.rows().size or 0

    def select_sql(self, names: Sequence[str]) -> str:
        """A query for `n` and these columns as `c0`, `c1`, ..."""
        base = self.rows()
        joins: dict[tuple[Stored, Cells | None], str] = {(base, None): "t0"}
        clauses = [f"{base.name} AS t0"]

        def reference(cells: Cells) -> str:
            key = cells.relation, cells.via
            if key not in joins:
                index = reference(cells.via) if cells.via else "t0.n"
                joins[key] = f"t{len(joins)}"
                clauses.append(f"LEFT JOIN {cells.relation.name} AS {joins[key]} ON {joins[key]}.n = {index}")
            return f"{joins[key]}.{cells.column}"

        listed = [f"{reference(self.columns[name].cells())} AS c{place}" for place, name in enumerate(names)]
        return f"SELECT {', '.join(['t0.n', *listed])} FROM {' '.join(clauses)}"
