"""A loaded table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from pipeproof.tables.database import Database
from pipeproof.tables.encoded import Encoded
from pipeproof.tables.schema import Column


@dataclass(frozen=True, eq=False)
class Behind:
    """The bare scan behind a table's view, in SQL that takes its alias."""

    scan: Callable[[str], str]
    cell: Callable[[str, str], str]
    """Also takes the name of a column of the view."""


@dataclass
class Table:
    """Typed rows in the database.

    The relation has `n`, the row number from 1, then `c0`, `c1`, ... for `columns` and `h0`, `h1`, ... for
    `hidden`. It may be a view: on Parquet, a column is decoded only when a query needs it.
    """

    database: Database
    relation: str
    rows: int
    columns: list[Column]
    sql_types: list[str]
    notes: list[str] = field(default_factory=list)
    misfits: dict[str, int] = field(default_factory=dict)
    """For each column that has any, how many cells do not fit its type. They are NULL in the relation."""
    empty_rows: int = 0
    """Rows without any value, in a format where they may be padding, such as `,,,` in CSV."""
    hidden: list[Column] = field(default_factory=list)
    """Row labels that a writer added, such as pandas' index and KNIME's row ids."""
    conventions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each column that needs one, the dialect option under which it was read."""
    encoded: dict[int, Encoded] = field(default_factory=dict, repr=False)
    """By its place in `columns`, each column that lies in a file by itself."""
    behind: Behind | None = field(default=None, repr=False)
    misfit_relations: dict[str, str] = field(default_factory=dict, repr=False)
    storage: list[str] = field(default_factory=list, repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def misfit_cells_sql(self, name: str) -> str:
        """A query for the row `n` and the original `text` of a column's misfits."""
        if name not in self.misfit_relations:
            return "SELECT 0::BIGINT AS n, '' AS text WHERE false"
        return f"SELECT n, text FROM {self.misfit_relations[name]}"

    def misfit_cells(self, name: str, limit: int) -> list[tuple[int, str]]:
        found = self.database.fetch(f"{self.misfit_cells_sql(name)} ORDER BY n LIMIT {limit:d}")
        return [(row, text) for row, text in found]

    def release(self) -> None:
        """Frees the memory of a table that is no longer needed."""
        self.database.drop(*self.storage)
