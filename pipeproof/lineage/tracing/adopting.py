"""Gives a state to a table that no described call made."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.tracing import callbacks, sites
from pipeproof.lineage.tracing.calls import Call, state_for
from pipeproof.lineage.tracing.rowsets import RowSet, unknown_rows
from pipeproof.lineage.tracing.rules import Outputs
from pipeproof.lineage.tracing.values import NOTHING, PANDAS, State, extent, is_table, items_of
from pipeproof.lineage.tracing.watching import Site

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

# These take a list of tables, or no data at all.
_GATHERING = ("construct", "concat", "under", "beside", "merge", "read", "none", "names")
_TRAINING = ("fit", "fitTransform", "crossValidate", "bundle", "resample")


def arguments(tracker: Tracker, call: Call) -> None:
    """An array that nothing has gone into becomes a source once it is split or learned from."""
    entry = call.entry
    if entry is None or entry.columns in _GATHERING or entry.does in ("configure", "write"):
        return
    is_training = entry.rows == "split" or entry.does in _TRAINING
    for parameter in ("features", "labels") if entry.does else call.data[:1]:
        for given in call.items(parameter) if f"*{parameter}" in entry.params else [call.operand(parameter)]:
            value = given.value
            if given.state or not (is_table(value) or isinstance(value, list)) or not extent(value)[0]:
                continue
            if not entry.does and any(is_table(item) and id(item) in call.states for item in items_of(value)):
                continue
            if given.trail or (is_training and isinstance(value, PANDAS)):
                state = _of_python(tracker, call.site, value, given.trail)
            elif is_training:
                name = next((name for name, each in call.variables().items() if each is value), None)
                state = _source(
                    tracker, call.site, value, name or f"array at line {call.site.place.span[0]}", name
                )
            else:
                continue
            call.states[id(value)], call.values[id(value)] = state, value


def column(tracker: Tracker, call: Call) -> None:
    """In `df["noise"] = rng.normal(size=n)`, data enters the script."""
    value, name = call.get("value"), call.get("key")
    if id(value) in call.states or call.trails["value"] or not isinstance(name, str):
        return
    is_column = isinstance(value, np.ndarray | list) and extent(value) == (len(call.receiver), 1)
    if is_column and not callbacks.is_inside(tracker) and len(set(map(str, value[:1000]))) > 1:
        state = _source(tracker, call.site, value, f"{name} at line {call.site.place.span[0]}", name)
        call.states[id(value)], call.values[id(value)] = state, value


def result(tracker: Tracker, pending: sites.Pending, value: Any, trail: Lineage | None) -> State | None:
    """For a table from a call that was given none. A frame that a library makes of nothing is a source."""
    if trail and (trail.origins or trail.possible):
        return _of_python(tracker, pending.site, value, trail)
    given = (getattr(pending.arguments[0], "__self__", None), *pending.arguments)
    is_foreign = isinstance(pending.site, sites.Call) and not pending.is_own and not any(map(is_table, given))
    if is_foreign and isinstance(value, pd.DataFrame) and not callbacks.is_inside(tracker):
        return _source(tracker, pending.site, value, pending.site.place.text())
    return None


def from_nothing(tracker: Tracker, call: Call, value: Any) -> Outputs:
    """A frame of literals is a source. One that is yet to be filled, or a nameless series, is not."""
    if not isinstance(value, PANDAS) or call.receiver is not None or callbacks.is_inside(tracker):
        return []
    if call.data and value.size and (value.ndim == 2 or value.name is not None):
        name = f"{type(value).__name__} at line {call.site.place.span[0]}"
        return [(value, tracker.sources.made(call, value, name))]
    return [(value, state_for(value, [NOTHING] * extent(value)[1], RowSet(len(value))))]


def _of_python(tracker: Tracker, site: Site, value: Any, trail: Lineage | None) -> State:
    call = tracker.recorder.implied(site, "python", trail)
    size, width = extent(value)
    is_certain = trail and trail.origins and isinstance(value, list)
    lineage = call.unknown if not (trail and is_certain) else trail if width == 1 else call.spread(trail)
    state = state_for(value, [lineage] * width, unknown_rows(size))
    tracker.recorder.record(call, [(value, state)], "each/unknown" if lineage.origins else "unknown")
    return state


def _source(tracker: Tracker, site: Site, value: Any, name: str, column: str | None = None) -> State:
    call = tracker.recorder.implied(site, "python", None)
    state = tracker.sources.made(call, value, name, column)
    tracker.recorder.record(call, [(value, state)], "read/read")
    return state
