"""Summaries, and the same cells in another shape."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet, beside, taken
from pipeproof.lineage.tracing.rules import columns, rows
from pipeproof.lineage.tracing.values import NOTHING, State, extent, is_table, name_of, union

_STACKING = ("numpy.array", "numpy.asarray", "numpy.vstack", "numpy.stack")


def scalar(lineage: Any, name: str = "0") -> State:
    return State("value", [Column(name, lineage)])


def per_column(state: State, result: Any, row: RowSet | None = None) -> State:
    """For a result with one item for each of the columns, or for some of them."""
    chosen = state.columns
    if isinstance(result, pd.Series | dict):
        names = list(map(name_of, result.keys()))
        if names != state.names:
            if not all(name in state.by_name for name in names):
                raise Unknown
            chosen = [Column(name, state.by_name[name]) for name in names]
    return state_for(result, chosen, row, across=True)


def summary(call: Call, result: Any) -> State | None:
    """For a result that has no rows of its own."""
    assert call.entry
    operands = [call.operand(name) for name in call.data]
    states = [operand.state for operand in operands if operand.state]
    if isinstance(result, pd.Series) and isinstance(operands[0].value, dict) and call.parts.get(call.data[0]):
        items = call.items(call.data[0])  # `pd.Series({"total": row.a + row.b})`
        named = [
            Column(name_of(key), item.lineage) for key, item in zip(operands[0].value, items, strict=True)
        ]
        return state_for(result, named, None, across=True)
    has_items = is_table(result) or isinstance(result, list | dict)
    row = next((state for state in states if state.across), None)
    if has_items and row and all(state.across or state.kind == "value" for state in states):
        if np.ndim(result) > 1:
            if extent(result) != (1, len(row.columns)):
                return None
            return state_for(result, row.columns, row.rows or RowSet(1))
        if call.entry.columns != "each" or len(result) != len(row.columns):
            is_placed = call.entry.columns in ("keep", "rename") or isinstance(result, pd.Series | dict)
            return per_column(row, result, row.rows) if is_placed else scalar(row.lineage)
        names = row.names if isinstance(result, pd.Series) else None
        parts = [columns.matched(call, operand, names, len(row.columns)) for operand in operands]
        return state_for(result, list(map(Column, row.names, columns.combined(parts))), row.rows, across=True)
    if call.entry.columns == "apply" and not call.is_across and isinstance(result, pd.Series):
        return per_column(call.main, result)
    if isinstance(result, dict) and states and states[0].kind == "frame":
        return per_column(states[0], result)
    if not (is_table(result) or isinstance(result, list)):
        return scalar(union([*(operand.lineage for operand in operands), call.returned or NOTHING]))
    return None


def reduce(call: Call, result: Any) -> State:
    main = call.main
    if not is_table(result) or main.across:
        return scalar(main.lineage)
    width = extent(result)[1]
    if call.is_across:
        return state_for(result, [main.lineage] * width, rows.same(call, result), main.levels)
    if isinstance(result, pd.DataFrame):
        return state_for(result, columns.by_name(main, result), rows.summarised(call, result))
    is_by_column = main.kind == "frame" and isinstance(result, pd.Series)
    if is_by_column or (np.ndim(call.main_value) == 2 and call.get("axis") == 0 and result.ndim == 1):
        return per_column(main, result)
    lineages = main.lineages if width == len(main.columns) else [main.lineage] * width
    return state_for(result, lineages, rows.summarised(call, result))


def reshape(call: Call, result: Any) -> State:
    main = call.main
    size, width = extent(result)
    if not is_table(result):
        return scalar(main.lineage)
    if main.across and (size, width) == (1, len(main.columns)):
        return state_for(result, main.columns, main.rows or RowSet(1))
    if main.across and result.shape == (len(main.columns),):
        return per_column(main, result, main.rows)
    if main.rows is None or main.across:
        return state_for(result, [main.lineage] * width, RowSet(size))
    is_in_order = call.get("order", "C") == "C" and "F" not in [a for a in call.args if isinstance(a, str)]
    if size == main.rows.size:
        return state_for(
            result, main.columns if width == len(main.columns) else [main.lineage] * width, main.rows
        )
    if is_in_order and main.rows.size and size % main.rows.size == 0:
        places = np.arange(size) // (size // main.rows.size)
        return state_for(result, [main.lineage] * width, taken(main.rows, places))
    return state_for(result, [main.lineage] * width, RowSet(size, is_known=size == 1, summarises=[main.rows]))


def transposed(call: Call, result: Any) -> State | None:
    """A table on its side remembers itself, so that turning it back restores its columns and rows."""
    assert call.entry
    name = call.name.rpartition(".")[2]
    if name in ("T", "transpose") and call.states and np.ndim(result) <= 2:
        main = call.main
        if np.ndim(result) == 1 and not main.across:
            return state_for(result, main.columns, main.rows, main.levels)
        if main.transposed and np.ndim(result) == 2:
            return state_for(result, main.transposed.columns, main.transposed.rows, main.transposed.levels)
        upright = main
    elif call.name in _STACKING and not call.get("axis") and np.ndim(result) == 2:
        items = [item.state for item in call.items(call.data[0]) if np.ndim(item.value) == 1]
        flat = [state for state in items if state and state.rows and not state.across]
        if len(flat) != len(result) or len(flat) < 2:
            return None
        first, *others = (state.rows for state in flat if state.rows)
        upright = State("array", [state.columns[0] for state in flat], beside(first, others))
    else:
        return None
    size, width = extent(result)
    state = state_for(
        result, [upright.lineage] * width, RowSet(size, summarises=[upright.rows] if upright.rows else [])
    )
    state.transposed = upright if np.ndim(result) == 2 and not upright.across else None
    return state


def index(call: Call, result: Any) -> State:
    main = call.main
    if main.across:
        return scalar(NOTHING)
    return state_for(result, [Column(name_of(result.name or "index"), union(main.levels))], main.rows)
