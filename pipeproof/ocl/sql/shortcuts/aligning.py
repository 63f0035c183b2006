"""Reading tables of one size side by side, in place of a join on their row numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from pipeproof.ocl.sql.logic import TRUE
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.terms import Cell, InOrder, Lookup, Relation, Row, Selection, Summary, Term, Window

LEAST_ROWS = 20_000
"""Below this, the further queries of a shortcut cost more than it saves."""


def is_large(table: Relation) -> bool:
    return isinstance(table, InOrder) and table.size >= LEAST_ROWS


def are_aligned(one: Relation, other: Relation) -> bool:
    return isinstance(one, InOrder) and isinstance(other, InOrder) and one.size == other.size


def reads_own_row(term: Term) -> bool:
    """Whether it looks up, in another table, the row with the number of the current one."""
    match term:
        case Lookup(operands=(Row(table=table),)):
            return are_aligned(table, term.table)
    return False


@lru_cache(maxsize=4096)
def is_streamed(term: Term) -> bool:
    """Whether it comes from the cells of one row alone, so that computing it keeps the rows in order."""
    if isinstance(term, Lookup):
        return reads_own_row(term) and isinstance(term.value, Cell) and is_large(term.table)
    return not isinstance(term, Window | Summary) and all(map(is_streamed, term.operands))


def side_by_side(columns: Mapping[str, tuple[InOrder, str]]) -> str:
    """A query for columns of tables of one size, row by row.

    DuckDB streams a positional join only of bare scans, and misaligns it if a side is filtered. So this reads
    what lies behind the views, and fails should the row numbers ever be out of step.
    """
    aliases = {
        table: f"side{place}" for place, table in enumerate(dict.fromkeys(t for t, _ in columns.values()))
    }

    def cell(table: InOrder, column: str) -> str:
        return table.storage.cell(aliases[table], column) if table.storage else f"{aliases[table]}.{column}"

    scans = (t.storage.scan(alias) if t.storage else f"{t.name} AS {alias}" for t, alias in aliases.items())
    first, *others = (cell(table, "n") for table in aliases)
    in_step = " AND ".join(f"{first} = {other}" for other in others)
    guard = in_step and f" WHERE CASE WHEN {in_step} THEN TRUE ELSE error('rows are out of step') END"
    return (
        f"SELECT {', '.join(f'{cell(*column)} AS {name}' for name, column in columns.items())}"
        f" FROM {' POSITIONAL JOIN '.join(scans)}{guard}"
    )


class AligningWriter(Writer):
    most_summaries = 100  # DuckDB's time and memory grow with the square of the filtered aggregates

    def aligns(self, term: Term) -> bool:
        return isinstance(term, Lookup) and is_streamed(term)

    def beside(self, table: Relation, columns: Iterable[str], lookups: Mapping[str, Lookup]) -> str:
        """A view is passed by even with no lookups, as DuckDB would bind all its columns for each query."""
        if not (isinstance(table, InOrder) and (lookups or table.storage)):
            return self.relation(table)
        listed = {name: (table, name) for name in columns}
        for name, lookup in lookups.items():
            assert isinstance(lookup.table, InOrder) and isinstance(lookup.value, Cell)
            listed[name] = lookup.table, lookup.value.column
        return self.subquery(side_by_side(listed))

    def numbered(self, selection: Selection, columns: Sequence[str]) -> str:
        """Rows that come in order need no sort."""
        table, terms = selection.table, (selection.guard, *selection.values)
        is_filter = selection.guard is not TRUE and selection.order == (table.row,)
        if not (is_filter and is_large(table) and all(map(is_streamed, terms))):
            return super().numbered(selection, columns)
        listed, source, where, _ = self._clauses(selection, columns)
        return self.select(["row_number() OVER () AS n", *listed], source, where)
