"""Assignments to a part of a table: `df[c] = v`, `df.loc[mask, c] = v`, `a[:, 0] = v`, `df.columns = ...`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.rows import COPY
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import columns, indexing, rows
from pipeproof.lineage.tracing.rules.indexing import ALL
from pipeproof.lineage.tracing.values import NOTHING, PANDAS, State, extent, items_of, names_in, union


@dataclass
class Write:
    site: Any
    target: Any  # gives the object, or None once it is gone
    before: State | None
    indexer: str | None  # loc, iloc, at or iat
    attribute: str | None
    key: Any = None
    condition: Lineage | None = None  # of the `if` statements around


def written(call: Call, write: Write, target: Any, before: State) -> State:
    if write.site.deletes:
        kept = columns.by_name(before, target)
        return state_for(
            target, kept, before.rows if target.ndim == 2 else _rows_left(before, target), before.levels
        )
    if write.attribute in ("columns", "name"):
        return state_for(target, before.lineages, before.rows, before.levels)
    if write.attribute == "index":
        return state_for(target, before.columns, before.rows, [call.operand("value").lineage])
    row_key, places = _keys(write, target)
    is_whole = indexing.is_all(row_key)
    old = _extended(before, target)
    causes: list[Lineage | State] = [write.condition] if write.condition and not is_whole else []
    for key in items_of(write.key):
        if (state := call.states.get(id(key))) and (indexing.is_mask(key) or isinstance(key, pd.DataFrame)):
            causes.append(state)
    new = list(old)
    for at, lineage in zip(places, _given(call, write, [old[at].name for at in places]), strict=True):
        parts = [lineage, *(_cause(cause, at, len(old)) for cause in causes)]
        merged = union(parts if is_whole and not write.site.augments else [*parts, old[at].lineage])
        new[at] = old[at] if merged == old[at].lineage else Column(old[at].name, merged)
    is_replaced = len(places) == len(old) and not write.site.augments and not isinstance(target, PANDAS)
    return state_for(target, new, _rows(call, write, target, before, row_key, is_replaced), before.levels)


def _cause(cause: Lineage | State, place: int, width: int) -> Lineage:
    """A mask as wide as the table decides cell by cell."""
    if isinstance(cause, Lineage):
        return cause
    return cause.lineages[place] if len(cause.columns) == width else cause.lineage


def _rows_left(before: State, target: Any) -> RowSet:
    places = rows.places_by_label(before.index, target.index)
    if places is None or before.rows is None:
        raise Unknown
    return rowsets.taken(before.rows, places)


def _keys(write: Write, target: Any) -> tuple[Any, list[int]]:
    """The key of the rows, and the places of the columns, now that any new ones exist."""
    key, width = write.attribute or write.key, extent(target)[1]
    if isinstance(target, PANDAS) and write.indexer not in ("iloc", "iat"):
        if write.indexer:
            row_key, column_key = indexing.label_keys(target, key)
        elif target.ndim == 1 or isinstance(key, slice | pd.DataFrame) or indexing.is_mask(key):
            row_key, column_key = key, ALL
        else:
            row_key, column_key = ALL, key
        places = 0 if target.ndim == 1 else indexing.places_of(target.columns, column_key)
    elif indexing.is_mask(key) and np.ndim(key) > 1:
        row_key, places = key, range(width)
    else:
        row_key, column_key = indexing.position_keys(target, key)
        places = 0 if target.ndim == 1 else indexing.places_at(width, column_key)
    return row_key, [places] if isinstance(places, int) else list(places)


def _extended(before: State, target: Any) -> list[Column]:
    if extent(target)[1] == len(before.columns):
        return before.columns
    return before.columns + [
        Column(name, NOTHING) for name in (names_in(target) or [])[len(before.columns) :]
    ]


def _given(call: Call, write: Write, names: list[str]) -> list[Lineage]:
    operand = call.operand("value")
    if len(names) == 1:
        state = operand.state
        is_by_name = state and write.indexer == "loc" and state.kind == "frame"
        return [state.by_name.get(names[0], NOTHING) if state and is_by_name else operand.lineage]
    if not operand.state and isinstance(operand.value, list | tuple) and len(operand.value) == len(names):
        return [item.lineage for item in call.items("value")]
    is_aligned = write.indexer == "loc" or isinstance(write.key, pd.DataFrame)
    return columns.matched(call, operand, names if is_aligned else None, len(names))


def _rows(call: Call, write: Write, target: Any, before: State, row_key: Any, is_replaced: bool) -> RowSet:
    size, own = extent(target)[0], before.rows or RowSet(0)
    given = call.operand("value").state
    if own.size < size:
        added = given.rows if given and given.rows and given.rows.size == size - own.size else None
        if added and not own.size:
            return added
        return rowsets.stacked(
            [own, added or RowSet(size - own.size, is_known=not call.operand("value").trail)]
        )
    if not (given and given.rows) or (given.across and isinstance(target, PANDAS) and target.ndim == 1):
        return own
    is_blank = not (own.links or own.source or own.summarises) and own.is_known
    by_label = isinstance(target, PANDAS) and write.indexer not in ("iloc", "iat") and given.index is not None
    if indexing.is_all(row_key):
        other = rows.aligned(given, size, target.index if by_label else None)
        return own if other is None else other if is_blank or is_replaced else rowsets.beside(own, [other])
    if np.ndim(row_key) > 1 or (given.rows is own and by_label):
        return own
    labels = isinstance(target, PANDAS) and write.indexer not in ("iloc", "iat")
    is_placed = not labels or (isinstance(row_key, slice) and not write.indexer)
    places = indexing.places_at(size, row_key) if is_placed else indexing.places_of(target.index, row_key)
    places = np.atleast_1d(places)
    if by_label and not given.across:
        others = rows.places_by_label(given.index, target.index[places])
        if others is None:
            same = given.index.equals(target.index), given.index.equals(target.index[places])
            others = places if same[0] else np.arange(len(places)) if same[1] else None
        if others is None:
            return RowSet(size, rowsets.stacked([own]).links, is_known=False)
        places, others = places[others >= 0], others[others >= 0]
    elif given.rows.size in (1, len(places)):
        others = np.arange(len(places)) % given.rows.size
    else:
        return own
    if not is_replaced:
        return rows.looked_up(own, given.rows, places, others)
    kept = np.arange(size)
    kept[places] = -1
    return RowSet(
        size, [rowsets.link(own, kept), rowsets.Link(given.rows, COPY, len(places), places, others)]
    )
