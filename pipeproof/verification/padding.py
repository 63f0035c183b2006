"""Rows such as `,,,` are padding from a spreadsheet, or rows whose cells are all missing.

A file cannot tell which. They count as padding only where leaving them out makes a step's row count right.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pipeproof.errors import PipeproofError
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.execution.views import Unavailable, View
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Deferred

_WITHOUT = Dialect(skip_empty_rows=True)


def _is_doubtful(loaded: Loaded) -> bool:
    return loaded.table.empty_rows > 0 and loaded.source.dialect.skip_empty_rows is None


def _noted(without: Loaded, count: int) -> Loaded:
    without.table.notes.append(f"rows without any value: {count:,}; they are left out, as padding")
    return without


def unpadded_input(
    tables: RunTables, step: Step, input: Loaded, result_of: Callable[[View], View]
) -> Loaded | None:
    """The input without its empty rows, if that is what the step's table was made from."""
    if not _is_doubtful(input) or input.table.misfits or len(step.tables) > 1:
        return None
    declared = tables.plan.inputs[step.source]
    try:
        expected = result_of(input.view)
        saved = tables.load_saved(step.tables[0], step, expected.schema)
        if saved is None or saved.table.empty_rows or saved.table.rows == expected.size:
            return None
        without = tables.load_input(replace(declared, dialect=declared.dialect.merged(_WITHOUT)))
        fits = without is not None and result_of(without.view).size == saved.table.rows
    except (Deferred, Unavailable, PipeproofError):
        return None
    return _noted(without, input.table.empty_rows) if without and fits else None


def unpadded_result(tables: RunTables, step: Step, saved: Loaded, input: View, expected: View) -> Loaded:
    """The saved table, without its empty rows if they are just those too many."""
    if not _is_doubtful(saved):
        return saved
    try:
        # With as many rows as the input, they are rows that a filter blanked, or failed to drop.
        is_padded = (
            saved.table.rows - saved.table.empty_rows == expected.size and saved.table.rows != input.size
        )
    except Unavailable:
        return saved
    if not is_padded or _could_be_own(tables, input):
        return saved
    without = tables.load_saved(
        saved.view.name, replace(step, dialect=step.dialect.merged(_WITHOUT)), expected.schema
    )
    return _noted(without, saved.table.empty_rows) if without else saved


def _could_be_own(tables: RunTables, input: View) -> bool:
    """Whether the step's input has a row without any value."""
    empty = " AND ".join(f"c{place} IS NULL" for place in range(len(input.schema.names)))
    try:
        return bool(
            tables.database.fetch(
                f"SELECT 1 FROM ({input.select_sql(input.schema.names)}) WHERE {empty} LIMIT 1"
            )
        )
    except Unavailable:
        return True
