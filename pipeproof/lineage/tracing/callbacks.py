"""Functions of the script that a library calls: in `apply`, `assign` and `pipe`, or in a pipeline."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from types import FrameType, GeneratorType
from typing import TYPE_CHECKING, Any

import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules.transformers import identity_of, symbols
from pipeproof.lineage.tracing.values import (
    NOTHING,
    PANDAS,
    State,
    extent,
    is_table,
    items_of,
    names_in,
    union,
)
from pipeproof.lineage.tracing.watching import Site

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

GATHERING = ("concat", "under", "beside")
_COPYING = ("pipe", "assign", "label", "item")
_RESULTS_KEPT = 1000


def expect(tracker: Tracker, call: Call) -> None:
    """Before a described call."""
    assert call.entry
    given = (item for each in (*call.args, *call.kwargs.values()) for item in items_of(each, 1))
    if call.entry.does or any(callable(each) or isinstance(each, GeneratorType) for each in given):
        tracker.watcher.rearm()
    main = call.states.get(id(call.receiver))
    is_row = pd.api.types.is_scalar(call.get("key"))
    if main and call.entry.columns == "apply" and call.is_across:
        tracker.registry.open_rows(main)
        tracker.host = call
    elif main and main.kind == "frame" and call.entry.columns in ("label", "position") and is_row:
        tracker.registry.open_rows(main)


def is_inside(tracker: Tracker) -> bool:
    """Whether the script's code is running for a described call."""
    frame: FrameType | None = sys._getframe()
    while frame:
        caller = frame.f_code.co_filename in tracker.watcher.files and tracker.watcher.caller_of(frame)
        if (
            caller
            and caller.tracked
            and caller.tracked.entry
            and caller.tracked.entry.columns not in ("pipe", *GATHERING)
        ):
            return True
        frame = frame.f_back
    return False


def entered(tracker: Tracker, call: Call, frame: FrameType, values: Sequence[Any]) -> None:
    """Libraries hand over copies and parts of what they were given."""
    table = next(filter(is_table, values[:2]), None)
    if table is None or call.entry is None:
        return
    main, known = call.states.get(id(call.receiver)), tracker.registry.get(table)
    if call.entry.does:
        if known is None or known.is_symbolic:
            names = names_in(table) or [str(at) for at in range(extent(table)[1])]
            state = state_for(table, symbols(names), RowSet(extent(table)[0]))
            tracker.registry.put(table, replace(state, is_symbolic=True))
        call.steps_entered[id(frame)] = values[0] if values[0] is not table else frame
    elif main and main.kind == "groups" and isinstance(table, PANDAS):
        names = (names_in(table) or []) if len(main.columns) > 1 or table.ndim == 2 else main.names
        lineages = [main.by_name.get(name, main.lineage) for name in names] or [main.lineage]
        state = state_for(table, lineages, RowSet(len(table)), main.levels)
        tracker.registry.put(table, replace(state, is_symbolic=True))
        call.steps_entered[id(frame)] = table.index
    elif main and not known and table.ndim == len(main.shape or ()) and call.entry.columns in _COPYING:
        tracker.registry.put(table, _copy_of(call, main, table))


def _copy_of(call: Call, main: State, table: Any) -> State:
    assert call.entry
    columns = dict(main.by_name)
    if call.entry.columns == "assign":  # the keywords before this one have been set
        results = iter(call.results)
        for name, value in call.kwargs.items():
            lineage = next(results, ...) if callable(value) else call.operand(name).lineage
            if lineage is ...:
                break
            columns[name] = lineage or NOTHING
    names = names_in(table) or main.names
    lineages = main.columns if names == main.names and not call.results else [columns[name] for name in names]
    state = state_for(table, lineages, main.rows, main.levels)
    state.frame, state.fold, state.is_symbolic = main.frame, main.fold, main.is_symbolic
    state.is_copy = True
    return state


def left(tracker: Tracker, call: Call, frame: FrameType, value: Any, trail: Lineage | None) -> Lineage | None:
    """Notes what the function returned, and gives its trail."""
    state = tracker.registry.get(value)
    state = state if isinstance(state, State) and not state.is_stale(value) else None
    given = call.steps_entered.pop(id(frame), None)
    word = call.entry.columns if call.entry else None
    if call.entry and call.entry.does:
        is_step = given is frame or frame.f_code.co_name in ("transform", "fit_transform")
        if given is not None and is_step and is_table(value):
            unknown = [Column("0", (trail or NOTHING).through_unknown(call.operation))]
            key = frame.f_code if given is frame else identity_of(given)
            call.own_steps[key] = state.columns if state else unknown
        return None
    if word in ("item", "label") and callable(call.get("key")):
        call.bound["key"] = value  # `df.loc[lambda d: d.a > 0]`
    if given is not None:
        call.keeps_labels &= isinstance(value, PANDAS) and bool(value.index.isin(given).all())
    if state and (state.across or state.kind == "frame"):
        for name, lineage in state.columns:
            call.returned_columns[name] = union([lineage, call.returned_columns.get(name, lineage)])
    if state and word in ("assign", *GATHERING):
        call.states[id(value)], call.values[id(value)] = state, value
    if word in GATHERING and is_table(value):
        call.yielded.append(value)
    returned = state.lineage if state else trail
    if len(call.results) < _RESULTS_KEPT:
        call.results.append(returned)
    return returned


class GroupWatcher:
    """For `for key, part in df.groupby(...)`."""

    def __init__(self, tracker: Tracker, site: Site, groups: Any, state: State) -> None:
        self.tracker, self.site, self.state = tracker, site, state
        self.places = _Places(groups)

    def __call__(self, pair: Any) -> Any:
        if isinstance(pair, tuple) and isinstance(part := pair[1], PANDAS) and self.state.rows:
            places = self.places.of(pair[0])
            is_found = places is not None and len(places) == len(part)
            rows = rowsets.taken(self.state.rows, places) if is_found else rowsets.unknown_rows(len(part))
            self.tracker.part_of(self.site, self.state, part, rows)
        return pair


class _Places:
    def __init__(self, groups: Any) -> None:
        self.by_key = getattr(groups, "indices", {})

    def of(self, key: Any) -> Any:
        is_single = isinstance(key, tuple) and len(key) == 1 and key not in self.by_key
        return self.by_key.get(key[0] if is_single else key)
