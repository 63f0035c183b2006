"""The saved tables of a trace, as `verify` reads them, and how two of them differ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.lineage.trace import Trace
from pipeproof.tables.database import Database
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.sources import open_source
from pipeproof.tables.table import Table


@dataclass(eq=False)
class Snapshot:
    path: Path
    table: Table

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def names(self) -> list[str]:
        return self.table.names

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.table.columns}

    def cell(self, name: str) -> str:
        """Its column in the table's relation."""
        return f"c{self.names.index(name)}"

    def fingerprint(self, name: str) -> str:
        """SQL for a hash of a cell, in which `1.0` is `1`."""
        cell, type = self.cell(name), self.columns[name].type
        if type is DataType.INTEGER:
            return f"CASE WHEN abs({cell}::DOUBLE) > 2e15 THEN hash({cell}) ELSE hash({cell}::DOUBLE) END"
        return f"hash({cell}::DOUBLE)" if type and type.is_numeric else f"hash({cell})"

    @cached_property
    def digests(self) -> dict[str, int]:
        """For each column, of its cells in their order."""
        # DuckDB combines hashes by XOR, so without the outer one, two like changes would cancel.
        sums = ", ".join(f"sum(hash(hash(n, {self.fingerprint(name)})))" for name in self.names)
        [found] = self.table.database.fetch(f"SELECT {sums} FROM {self.table.relation}")
        return dict(zip(self.names, found, strict=True))

    def changed_from(self, earlier: Snapshot) -> list[str]:
        """The columns that both have, with other cells."""
        return [name for name, digest in self.digests.items() if earlier.digests.get(name, digest) != digest]

    def equals(self, other: Snapshot) -> bool:
        return self.rows == other.rows and self.digests == other.digests

    def quartiles(self, name: str) -> list[float] | None:
        type = self.columns[name].type if name in self.columns else None
        if not (type and type.is_numeric):
            return None
        query = f"SELECT quantile_cont({self.cell(name)}::DOUBLE, [0.25, 0.75]) FROM {self.table.relation}"
        found: list[float] | None = self.table.database.fetch(query)[0][0]
        return found

    def distinct(self, name: str, most: int) -> list[object] | None:
        """The known values in ascending order, unless there are more."""
        cell = self.cell(name)
        query = f"SELECT DISTINCT {cell} FROM {self.table.relation} WHERE {cell} IS NOT NULL ORDER BY 1"
        found = self.table.database.fetch(f"{query} LIMIT {most + 1}")
        return [value for (value,) in found] if len(found) <= most else None


class Snapshots:
    def __init__(self, trace: Trace, database: Database) -> None:
        self.trace, self.database = trace, database
        self._opened: dict[int, Snapshot | None] = {}

    def of(self, frame: int) -> Snapshot | None:
        """None where it was not saved, or is no table that a model can have."""
        if frame not in self._opened:
            path = self.trace.table_path(frame)
            self._opened[frame] = self.at(path) if path else None
        return self._opened[frame]

    def at(self, path: Path) -> Snapshot | None:
        try:
            table = open_source(self.database, path).load()
        except PipeproofError:
            return None
        return Snapshot(path, table) if table.columns else None
