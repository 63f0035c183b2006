"""Groups, windows and pivots."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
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


def _key(call: Call, key: Operand) -> Column:
    main, value = call.main, key.value
    if isinstance(value, pd.Grouper):
        value = value.key
    if is_table(value) or callable(value) or isinstance(value, dict):
        return Column(name_of(getattr(value, "name", "")), key.lineage)
    return Column(name_of(value), main.named(value) or union(main.levels))


def group(call: Call, result: Any) -> State:
    main, by = call.main, call.get("by")
    is_several = isinstance(by, list) and (len(by) != len(main.index) or len(by) < 20)
    by = call.bound.setdefault("by", call.get("on"))  # `resample`
    keys = [_key(call, each) for each in (call.items("by") if is_several else [call.operand("by")])]
    return State("groups", main.columns, main.rows, main.levels, keys=keys, index=main.index)


def window(call: Call, result: Any) -> State:
    main = call.main
    return State("groups", main.columns, main.rows, main.levels, keys=main.keys, index=main.index)


def aggregate(call: Call, result: Any) -> State:
    """A key picks the rows of a summary, as a filter does, and so does not reach its values."""
    main = call.main
    keys, seen = dict(main.keys), union([*call.read, call.returned or NOTHING])
    counted = union([key.lineage for key in main.keys])
    labels = result.columns.tolist() if isinstance(result, pd.DataFrame) else [None]
    as_index = getattr(call.receiver, "as_index", True) is not False
    is_size = call.name.endswith(".size")
    lineages = []
    for label in labels:
        top = label[0] if isinstance(label, tuple) else label
        given = call.kwargs.get(top) if isinstance(top, str) else None
        source = getattr(given, "column", given[0] if isinstance(given, tuple) else top)
        if name_of(top) in keys and given is None and not as_index:
            lineage = keys[name_of(top)]
        elif is_size:
            lineage = counted
        elif len(main.columns) == 1:
            lineage = main.lineage
        else:
            lineage = main.by_name.get(name_of(source), call.unknown)
        lineages.append(union([lineage, seen]))
    made = _group_rows(call.receiver, main, result)
    return state_for(result, lineages, made, [key.lineage for key in main.keys] * as_index)


def applied(call: Call, result: Any) -> State:
    """`groupby(...).apply(f)`: `f` gives a summary of each group, or some of its rows."""
    main = call.main
    if not (call.results or len(main.columns) == 1) or not isinstance(result, PANDAS):
        raise Unknown
    keys = [key.lineage for key in main.keys]
    seen = union([*call.read, call.returned or NOTHING]) if call.results else main.lineage
    lineages = columns.returned_columns(call, result, seen)
    if call.results and call.keeps_labels:
        levels = (
            [*keys, *main.levels][-result.index.nlevels :]
            if result.index.nlevels > len(main.levels)
            else main.levels
        )
        return state_for(result, lineages, rows.by_own_labels(main, result), levels)
    is_one_each = len(result) == call.receiver.ngroups and result.index.nlevels == len(keys)
    if isinstance(result, pd.DataFrame) and not call.receiver.as_index:
        named = dict(main.keys)
        lineages = [
            named.get(name, each) for name, each in zip(names_in(result) or (), lineages, strict=True)
        ]
    made = _group_rows(call.receiver, main, result) if is_one_each else rowsets.unknown_rows(len(result))
    return state_for(result, lineages, made, keys)


def _group_rows(groups: Any, main: State, result: Any) -> RowSet:
    if main.rows is None:
        raise Unknown
    if not hasattr(type(groups), "ngroup"):
        return _resampled_rows(groups, main, main.rows, result)
    numbers = groups.ngroup()
    if not (numbers.index.is_(main.index) or numbers.index.equals(main.index)):  # a `Grouper` has sorted them
        places = rows.places_by_label(numbers.index, main.index)
        if places is None:
            return rowsets.unknown_rows(len(result))
        numbers = numbers.iloc[places]
    numbers = (numbers.fillna(-1) if numbers.dtype.kind == "f" else numbers).to_numpy(np.int64)
    if numbers.max(initial=-1) + 1 == len(result):
        return rowsets.grouped(main.rows, numbers, len(result))
    sizes = groups.size()  # unobserved categories have rows in the result, and no number
    filled = np.flatnonzero((sizes if sizes.ndim == 1 else sizes["size"]).to_numpy())
    if len(sizes) != len(result) or len(filled) != numbers.max(initial=-1) + 1:
        return rowsets.unknown_rows(len(result))
    return rowsets.grouped(main.rows, np.where(numbers < 0, -1, filled[numbers]), len(result))


def _resampled_rows(groups: Any, main: State, own: RowSet, result: Any) -> RowSet:
    """In order of time, each bin is a run of rows."""
    sizes = groups.size()
    if not (
        main.index.is_monotonic_increasing and sizes.index.equals(result.index) and sizes.sum() == own.size
    ):
        return rowsets.unknown_rows(len(result))
    is_by_index = isinstance(main.index, pd.DatetimeIndex) and main.keys[0].lineage == union(main.levels)
    bins = np.arange(len(result)).repeat(sizes.to_numpy())
    return rowsets.grouped(own, bins, len(result)) if is_by_index else rowsets.unknown_rows(len(result))


def _of_labels(main: State, labels: Any) -> list[Lineage]:
    found = [None if is_table(label) else main.named(label) for label in columns.listed(labels)]
    if None in found:
        raise Unknown
    return [lineage for lineage in found if lineage]


def pivot(call: Call, result: Any) -> State:
    main, index = call.main, columns.listed(call.get("index"))
    spread = _of_labels(main, call.get("columns"))
    values = columns.listed(call.get("values")) or [
        label for label in main.labels if label not in (*index, *columns.listed(call.get("columns")))
    ]
    lineages = []
    for label in result.columns.tolist() if result.ndim == 2 else [None]:
        parts = label if isinstance(label, tuple) else [label]
        own = [value for value in values if value in parts[:2]] if len(values) > 1 else []
        lineages.append(union([*_of_labels(main, own or values), *spread]))
    size = extent(result)[0]
    if main.rows is None or not all(label in main.labels for label in index):
        made = rowsets.unknown_rows(size)
    else:
        keys = call.main_value.set_index(index).index if index else main.index
        places = rows.places_by_label(result.index, keys)
        is_found = places is not None and (index or call.name.endswith(".pivot"))
        made = rowsets.grouped(main.rows, places, size) if is_found else RowSet(size, summarises=[main.rows])
    return state_for(result, lineages, made, _of_labels(main, index) or main.levels)


def melt(call: Call, result: Any) -> State:
    main = call.main
    kept, melted = (
        [name_of(label) for label in (list(given) if isinstance(given, tuple) else columns.listed(given))]
        for given in (call.get("id_vars"), call.get("value_vars"))
    )
    values = union(
        [c.lineage for c in main.columns if c.name not in kept and (not melted or c.name in melted)]
    )
    *front, _ = names_in(result) or [""]
    lineages = [main.by_name[name] if at < len(kept) else NOTHING for at, name in enumerate(front)]
    if main.rows is None:
        raise Unknown
    places = np.arange(len(result)) % max(main.rows.size, 1)
    return state_for(result, [*lineages, values], rowsets.taken(main.rows, places))
