"""What each column of a table holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pipeproof.tables.schema import Column
from pipeproof.tables.table import Table


@dataclass(frozen=True)
class ColumnProfile:
    """All counts are exact. Values are Python's: `int`, `float`, `str`, `bool`, `date` and so on."""

    column: Column
    rows: int
    gaps: int
    """Cells without a value, misfits included."""
    distinct: int
    minimum: Any
    maximum: Any
    top: list[tuple[Any, int]]
    """The most frequent values with their counts. Of two as frequent, the smaller comes first."""

    @property
    def is_unique(self) -> bool:
        """Whether every row has a value, and no two the same."""
        return self.distinct == self.rows > 0

    @property
    def lists_all_values(self) -> bool:
        return len(self.top) == self.distinct


def profile_table(table: Table, top: int = 20) -> list[ColumnProfile]:
    return [profile_column(table, index, top) for index in range(len(table.columns))]


def profile_column(table: Table, index: int, top: int = 20) -> ColumnProfile:
    """One column at a time, so that memory is needed for the distinct values of only one."""
    database = table.database
    counts = database.store(
        f"SELECT c{index} AS v, count(*) AS k FROM {table.relation} WHERE c{index} IS NOT NULL GROUP BY v"
    )
    [(present, distinct, minimum, maximum)] = database.fetch(
        f"SELECT coalesce(sum(k), 0), count(*), min(v), max(v) FROM {counts}"
    )
    frequent = [(v, k) for v, k in database.fetch(f"FROM {counts} ORDER BY k DESC, v LIMIT {top:d}")]
    database.drop(counts)
    gaps = table.rows - present
    return ColumnProfile(table.columns[index], table.rows, gaps, distinct, minimum, maximum, frequent)
