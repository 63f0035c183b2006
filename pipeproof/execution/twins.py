"""Finds the saved columns that are exact copies of those that a step was given.

This judges nothing. The compiler reads a column's twin in its place, so a contract that compares the two
folds to `true`. A column that has no twin is left to the contract, with its tolerance and its markers.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from pipeproof.execution.views import Cells, Unavailable, View
from pipeproof.ocl.sql.shortcuts.aligning import side_by_side
from pipeproof.ocl.sql.terms import InOrder
from pipeproof.tables.database import Database

_COLUMNS_AT_ONCE = 200
_CELLS_HELD = 16_000_000


def find_twins(
    database: Database, expected: View, saved: View, names: Sequence[str], *, decodes: bool = True
) -> dict[Cells, Cells]:
    """The two tables have as many rows. Without `decodes`, only equal bytes count."""
    twins: dict[Cells, Cells] = {}
    to_decode: dict[tuple[object, ...], list[tuple[Cells, Cells]]] = {}
    for name in names:
        try:
            ours, theirs = expected.columns[name].cells(), saved.columns[name].cells()
        except (Unavailable, KeyError):
            continue
        if ours.type is not theirs.type or not isinstance(ours.relation, InOrder):
            continue
        if not ours.via and ours.encoded and theirs.encoded and ours.encoded.equals(theirs.encoded):
            twins[ours] = theirs
        elif decodes and not (ours.via and ours.via.via):
            to_decode.setdefault((ours.relation, ours.via), []).append((ours, theirs))
    for pairs in to_decode.values():
        via = pairs[0][0].via
        if via and not _ascends(database, via):
            continue
        # Beside a filtered table, DuckDB holds the other one in memory.
        width = max(_CELLS_HELD // max(saved.size, 1), 4) if via else len(pairs)
        for start in range(0, len(pairs), min(width, _COLUMNS_AT_ONCE)):
            twins |= _equal_by_cells(database, dict(pairs[start : start + min(width, _COLUMNS_AT_ONCE)]))
    return twins


def _ascends(database: Database, index: Cells) -> bool:
    """Whether it picks rows as a filter does."""
    rises = f"SELECT {index.column} > lag({index.column}, 1, 0) OVER () AS rises FROM {index.relation.name}"
    return not database.fetch(f"SELECT 1 FROM ({rises}) WHERE rises IS NOT TRUE LIMIT 1")


def _equal_by_cells(database: Database, pairs: Mapping[Cells, Cells]) -> dict[Cells, Cells]:
    rows = _after_filter(pairs) if next(iter(pairs)).via else _in_place(pairs)
    tests = ["is_astray", *(f"a{place} IS DISTINCT FROM b{place}" for place in range(len(pairs)))]
    [(is_astray, *differ)] = database.fetch(
        f"SELECT {', '.join(f'bool_or({test})' for test in tests)} FROM ({rows}) WHERE {' OR '.join(tests)}"
    )
    found = zip(pairs.items(), differ, strict=True)
    return {} if is_astray else dict(pair for pair, differs in found if not differs)


def _in_place(pairs: Mapping[Cells, Cells]) -> str:
    columns = {
        f"{side}{place}": (cast("InOrder", cells.relation), cells.column)
        for place, pair in enumerate(pairs.items())
        for side, cells in zip("ab", pair, strict=True)
    }
    return f"SELECT *, FALSE AS is_astray FROM ({side_by_side(columns)})"


def _after_filter(pairs: Mapping[Cells, Cells]) -> str:
    """Nothing promises that the kept rows stay in order, so their numbers are compared too."""
    ours, theirs = next(iter(pairs.items()))
    assert ours.via and isinstance(ours.relation, InOrder)
    kept, row = ours.via.relation.name, ours.via.column
    ends = f"SELECT {row} FROM {kept} UNION ALL SELECT {ours.relation.size + 1}"
    gaps = f"SELECT lag({row}, 1, 0) OVER () + 1 AS start, {row} AS stop FROM ({ends})"
    dropped = f"SELECT unnest(range(start, stop)) AS n FROM ({gaps}) WHERE start < stop"
    listed = (f"a.{a.column} AS a{n}, b.{b.column} AS b{n}" for n, (a, b) in enumerate(pairs.items()))
    is_astray = f"a.n IS DISTINCT FROM k.{row} OR k.n IS DISTINCT FROM b.n"
    return f"""SELECT {", ".join(listed)}, {is_astray} AS is_astray
        FROM (SELECT * FROM {ours.relation.name} ANTI JOIN ({dropped}) USING (n)) AS a
        POSITIONAL JOIN {kept} AS k POSITIONAL JOIN {theirs.relation.name} AS b"""
