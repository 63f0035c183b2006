"""Tables made of several: constructors, concatenation and joins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.rows import COPY, LOOKUP
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Operand, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import columns, rows
from pipeproof.lineage.tracing.values import (
    NOTHING,
    PANDAS,
    State,
    extent,
    is_table,
    name_of,
    names_in,
    union,
)


def _operands(call: Call) -> list[Operand]:
    if "key" in call.bound:  # np.c_[a, b]
        return call.items("key")
    items = [item for name in call.data for item in call.items(name) if item.value is not None]
    if not all(is_table(item.value) or np.isscalar(item.value) or type(item.value) is list for item in items):
        raise Unknown  # such as a generator, which is spent
    return items


def _own_rows(operand: Operand, size: int) -> RowSet:
    state = operand.state
    if state and state.rows and state.rows.size == size:
        return state.rows
    return RowSet(size, is_known=not (operand.trail or isinstance(operand.value, PANDAS)) or not size)


def _lined_up(operands: Sequence[Operand], result: Any) -> RowSet:
    try:
        return rows.lined_up([each.state for each in operands if each.state], result)
    except Unknown:
        return RowSet(extent(result)[0], is_known=not any(each.trail for each in operands))


def construct(call: Call, result: Any) -> State:
    data, names = call.operand("data"), names_in(result) or []
    if call.get("orient", "columns") != "columns":
        raise Unknown
    if state := data.state:
        if state.across or state.kind == "value":
            is_wide = len(names) == len(state.columns) > 1
            return state_for(
                result, state.lineages if is_wide else [state.lineage] * len(names), RowSet(len(result))
            )
        lineages = columns.matched(call, data, names if state.kind == "frame" else None, len(names))
        return state_for(result, lineages, _lined_up([data], result), state.levels)
    items = call.items("data") if isinstance(data.value, dict) or np.size(result) < 1_000_000 else []
    if isinstance(data.value, dict):
        found = dict(zip(map(name_of, data.value), items, strict=True))
        lineages = [found[name].lineage if name in found else NOTHING for name in names]
        levels = next((item.state.levels for item in items if item.state and item.state.levels), [])
        return state_for(result, lineages, _lined_up(items, result), levels)
    if len(items) == len(result) and items and all(item.state and item.state.across for item in items):
        return _stack(call, items, result)
    lineages = columns.matched(call, data, None, len(names))
    parts = call.parts.get("data")
    if parts and len(parts) == len(names) and not isinstance(call.get("data"), list):
        lineages = [part or NOTHING for part in parts]
    return state_for(result, lineages, rowsets.unknown_rows(len(result)))


def concat(call: Call, result: Any) -> State:
    operands = _operands(call)
    axis, rank = call.get("axis"), np.ndim(result)
    if call.name == "numpy.append" and axis is None and any(np.ndim(each.value) > 1 for each in operands):
        raise Unknown
    if call.name == "numpy.stack" and (rank != 2 or axis not in (1, -1)):
        lineage = union([each.lineage for each in operands])
        return state_for(result, [lineage] * extent(result)[1], rowsets.unknown_rows(len(result)))
    if isinstance(axis, int) and axis % rank > 1:
        lineages = columns.combined(
            [columns.matched(call, each, None, extent(result)[1]) for each in operands]
        )
        return state_for(result, lineages, _lined_up(operands, result))
    is_across = axis == "columns" or (isinstance(axis, int) and axis % rank == 1)
    return beside(call, result) if is_across else under(call, result)


def under(call: Call, result: Any) -> State:
    return _stack(call, _operands(call), result)


def _stack(call: Call, operands: Sequence[Operand], result: Any) -> State:
    size, width = extent(result)
    names = names_in(result) if isinstance(result, pd.DataFrame) else None
    is_flat = np.ndim(result) == 2 and not (call.name == "pandas.concat" and names)
    sizes = [
        1 if np.isscalar(each.value) or (is_flat and np.ndim(each.value) == 1) else extent(each.value)[0]
        for each in operands
    ]
    parts = []
    for each in operands:
        if names and each.state and each.state.kind == "series":  # it fills the column of its name
            name = name_of(0 if each.value.name is None else each.value.name)
            parts.append([each.lineage if name == other else NOTHING for other in names])
        elif each.state or not isinstance(each.value, PANDAS) or not each.value.size:
            parts.append(columns.matched(call, each, names, width))
        else:
            parts.append([(each.trail or NOTHING).through_unknown(call.operation)] * width)
    lineages: columns.Lineages = columns.combined(parts)
    first = operands[0].state
    if first and len(first.columns) == width and not names:
        lineages = list(map(Column, first.names, lineages))  # type: ignore[arg-type]
    made = (
        rowsets.stacked(map(_own_rows, operands, sizes)) if sum(sizes) == size else rowsets.unknown_rows(size)
    )
    is_labelled = not call.get("ignore_index") and call.get("keys") is None
    levels = [each.state.levels for each in operands if each.state and each.state.levels and is_labelled]
    return state_for(result, lineages, made, [union(level) for level in zip(*levels, strict=False)])


def beside(call: Call, result: Any) -> State:
    operands = _operands(call)
    if np.ndim(result) == 1:  # `hstack` of flat arrays
        return _stack(call, operands, result)
    found: list[Column] = []
    for each in operands:
        width = np.shape(each.value)[1] if np.ndim(each.value) > 1 else 1
        if each.state and len(each.state.columns) == width and not each.state.across:
            found += each.state.columns
        else:
            lineages = enumerate(columns.matched(call, each, None, width), len(found))
            found += [Column(str(at), lineage) for at, lineage in lineages]
    levels = next((each.state.levels for each in operands if each.state), [])
    return state_for(result, found, _lined_up(operands, result), levels)


def merge(call: Call, result: Any) -> State:
    """Repeats the join on the keys alone. Columns are told apart by their names, as pandas suffixes them."""
    left, right = (call.operand(name) for name in call.data)
    if isinstance(right.value, list):
        parts = [left, *call.items(call.data[1])]
        lineages = [lineage for part in parts for lineage in _lineages(call, part)]
        return state_for(result, lineages, _lined_up(parts, result))
    frames = [
        each.value.to_frame() if isinstance(each.value, pd.Series) else each.value for each in (left, right)
    ]
    sides = [
        dict(zip(names_in(frame) or (), _lineages(call, each), strict=True))
        for frame, each in zip(frames, (left, right), strict=True)
    ]
    keys = _keys(call, *frames)
    suffixes = call.get("suffixes") or (call.get("lsuffix", "_x"), call.get("rsuffix", "_y"))
    if call.name.endswith(".join"):
        suffixes = call.get("lsuffix", ""), call.get("rsuffix", "")
    shared = {name_of(key) for key in keys[0] if key in keys[1]}
    found: dict[str, Lineage] = {}
    for own, other, suffix in zip(sides, sides[::-1], suffixes, strict=True):
        for name, lineage in own.items():
            name += (suffix or "") if name in other and name not in shared else ""
            found[name] = union([found[name], lineage]) if name in found else lineage
    states = [each.state for each in (left, right) if each.state]
    lineages = [
        found.get(name) or next(filter(None, (state.named(name) for state in states)), call.unknown)
        for name in names_in(result) or ()
    ]
    levels = left.state.levels if left.state and not isinstance(result.index, pd.RangeIndex) else []
    return state_for(result, lineages, _joined_rows(call, (left, right), frames, keys, len(result)), levels)


def _lineages(call: Call, operand: Operand) -> list[Lineage]:
    unknown = (operand.trail or NOTHING).through_unknown(call.operation)
    return operand.state.lineages if operand.state else [unknown] * extent(operand.value)[1]


def _keys(call: Call, left: Any, right: Any) -> tuple[list[Any], list[Any]]:
    def labels(*parameters: str) -> list[Any]:
        given = [call.get(name) for name in parameters]
        found = [
            key for each in given for key in (list(each) if isinstance(each, tuple) else columns.listed(each))
        ]
        return [key for key in found if not is_table(key)]

    if call.name.endswith(".join"):
        return labels("on"), []
    keys = labels("on", "left_on", "by", "left_by"), labels("on", "right_on", "by", "right_by")
    is_stated = any(call.get(name) is not None for name in ("on", "left_on", "right_on"))
    if is_stated or call.get("left_index") or call.get("right_index") or call.get("how") == "cross":
        return keys
    common = [label for label in left.columns if label in right.columns]
    return common, common


def _joined_rows(call: Call, sides: Sequence[Operand], frames: Any, keys: Any, size: int) -> RowSet:
    if sides[0].value is sides[1].value and call.receiver is None and len(call.args) < 2:
        return rowsets.unknown_rows(size)
    stand_ins = []
    for side, (frame, own) in enumerate(zip(frames, keys, strict=True)):
        slim = frame[[key for key in dict.fromkeys(own) if key in frame.columns]].copy(deep=False)
        slim[f"{rows.NUMBER}{side}"] = np.arange(len(frame), dtype=np.int32)
        stand_ins.append(slim)
    assert call.function
    options = {name: value for name, value in call.kwargs.items() if name not in (*call.data, "validate")}
    rest = call.args[sum(name != "self" and name not in call.kwargs for name in call.data) :]
    if call.receiver is None:
        again = call.function(*stand_ins, *rest, **options)
    else:
        again = getattr(stand_ins[0], call.function.__name__)(stand_ins[1], *rest, **options)
    if len(again) != size:
        raise Unknown
    links = []
    for side, operand in enumerate(sides):
        numbers = again[f"{rows.NUMBER}{side}"]
        places = (numbers.fillna(-1) if numbers.dtype.kind == "f" else numbers).to_numpy(np.int32)
        links.append(rowsets.link(_own_rows(operand, len(operand.value)), places, LOOKUP))
    # The side whose rows are not repeated is the one that the result's rows are rows of.
    for each in links[:: -1 if call.get("how") == "right" else 1]:
        if isinstance(each.parent_rows, int) or np.bincount(each.parent_rows).max(initial=0) <= 1:
            each.how = COPY
            break
    return RowSet(size, links)
