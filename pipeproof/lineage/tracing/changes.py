"""Changes in place: assignments, writes through a view, and those that no hook saw."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.tracing import adopting, rowsets, sites
from pipeproof.lineage.tracing.binding import indexer_of, owner_name
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import Outputs, rows, unknown_outputs
from pipeproof.lineage.tracing.rules.writing import Write, written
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
from pipeproof.lineage.tracing.watching import PATIENCE, Site

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

_SAMPLED_ROWS = 50
_WIDEST_VIEW = 500
_OVERLAP_WORK: Any = 10_000  # NumPy takes any bound, and its stubs only -1 and 0


def begin_write(tracker: Tracker, site: sites.Store, owner: Any, attribute: str | None) -> Write | None:
    indexer = indexer_of(owner)
    target = owner.obj if indexer else owner
    if not is_table(target) or isinstance(target, pd.Index):
        return None
    if attribute and not (isinstance(target, PANDAS) and _is_data(target, attribute)):
        return None
    before = tracker.state_of(target, site)
    if before and not tracker.recorder.is_capped(site):
        tracker.recorder.frame_of(before, target)
    handle = weakref.ref(target) if isinstance(target, PANDAS) else lambda: target
    return Write(site, handle, before, indexer, attribute)


def _is_data(target: Any, attribute: str) -> bool:
    if attribute in ("index", "columns" if target.ndim == 2 else "name"):
        return True
    return target.ndim == 2 and attribute in target.columns and not hasattr(type(target), attribute)


def end_write(tracker: Tracker, write: Write, value: Any, trail: Lineage | None, parts: Any) -> None:
    if (target := write.target()) is None:
        return
    site = write.site
    is_named = write.attribute in ("columns", "index", "name")
    method = "__delitem__" if site.deletes else "__setattr__" if is_named else "__setitem__"
    name = ".".join(filter(None, [owner_name(target), write.indexer, method]))
    bound = {"self": target, "key": write.attribute or write.key} | ({} if site.deletes else {"value": value})
    call = Call(site, name, None, None, target, (), {}, bound, shown=dict(bound), in_place=True)
    if site.augments:
        call.shown["operator"] = site.augments
    call.trails["value"], call.parts["value"] = trail, parts
    tracker.collect_states(call, skip=target)
    before = write.before
    if before and before.kind == "frame" and not (write.indexer or write.attribute or site.augments):
        adopting.column(tracker, call)
    if before is None:  # such as an array of zeros, which is now filled
        if not (call.states or trail) or is_named or isinstance(target, PANDAS):
            return
        before = state_for(target, [NOTHING] * extent(target)[1], RowSet(extent(target)[0]))
    else:
        call.states[id(target)], call.values[id(target)] = before, target
    if before.across:
        return _write_to_row(tracker, call, target, before)
    tracker.recorder.prepare(call)
    try:
        outputs, effect = [(target, written(call, write, target, before))], "write"
    except Unknown:
        outputs, effect = unknown_outputs(call, None, bool), "unknown"
    after = outputs[0][1]
    if not isinstance(target, PANDAS):
        outputs += _views(tracker, call, target, after)
    else:
        outputs += owners(tracker, call, outputs)
    tracker.recorder.record(call, outputs, effect)
    is_cell = not is_table(value) and after.shape == before.shape and site.runs > 1
    if after.columns != before.columns or not is_cell:
        site.guard.patience = PATIENCE
    return None


def _write_to_row(tracker: Tracker, call: Call, target: Any, before: State) -> None:
    names = list(map(str, target.index)) if isinstance(target, pd.Series) else before.names
    given, key = call.operand("value").lineage, call.get("key")
    columns = [
        Column(name, union([before.by_name.get(name, NOTHING), given]))
        if name == key or not isinstance(key, str)
        else Column(name, before.by_name.get(name, NOTHING))
        for name in names
    ]
    after = state_for(target, columns, before.rows, across=True)
    after.basis, after.frame, after.fold, after.is_symbolic = (
        before.basis,
        before.frame,
        before.fold,
        before.is_symbolic,
    )
    tracker.registry.put(target, after)


def owners(tracker: Tracker, call: Call, changed: Outputs) -> Outputs:
    """Before copy-on-write, `df["a"][mask] = 0` changes `df` too, to which the series has a link."""
    outputs = []
    for value, after in changed:
        link = vars(value).get("_cacher") if isinstance(value, pd.Series) else None
        frame = link[1]() if link else None
        state = tracker.registry.get(frame)
        if link and isinstance(state, State) and not state.is_stale(frame):
            name = name_of(link[0])
            columns = [Column(name, after.lineage) if c.name == name else c for c in state.columns]
            call.states[id(frame)], call.values[id(frame)] = state, frame
            call.shown.setdefault("views", []).append(frame)
            outputs.append((frame, state_for(frame, columns, state.rows, state.levels)))
    return outputs


def _memory(array: Any) -> Any:
    inner = (getattr(array, name, None) for name in ("_ndarray", "_data"))
    return next((each for each in (array, *inner) if isinstance(each, np.ndarray)), array)


def _overlap(one: Any, other: Any) -> bool:
    one, other = _memory(one), _memory(other)
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return one is other
    try:
        return bool(np.shares_memory(one, other, max_work=_OVERLAP_WORK))
    except np.exceptions.TooHardError:
        return True


def _views(tracker: Tracker, call: Call, target: Any, after: State) -> Outputs:
    """The tables that share memory with an array have been changed with it."""
    before = call.states.get(id(target))
    changed = [
        at for at, column in enumerate(after.columns) if not before or column is not before.columns[at]
    ]
    is_narrowed = (
        changed and np.ndim(target) == 2 and isinstance(target, np.ndarray) and len(changed) < _WIDEST_VIEW
    )
    parts = [target[:, at] for at in changed] if is_narrowed else [target]
    given = call.operand("value").lineage
    outputs = []
    for other, state in tracker.registry.live():
        if other is target or state.across or isinstance(other, pd.Index) or state.is_stale(other):
            continue
        if isinstance(other, PANDAS):
            if not tracker.recorder.snapshots.is_exposed:
                continue
            cells = [other.array] if other.ndim == 1 else [each.array for _, each in other.items()]
        elif not _overlap(other, target):
            continue
        else:
            is_split = isinstance(other, np.ndarray) and other.ndim > 1 and len(state.columns) < _WIDEST_VIEW
            cells = list(other.swapaxes(0, 1)) if is_split else [other] * len(state.columns)
        hit = [any(_overlap(each, part) for part in parts) for each in cells]
        if any(hit):
            pairs = zip(state.columns, hit, strict=True)
            columns = [Column(c.name, union([c.lineage, given])) if is_hit else c for c, is_hit in pairs]
            call.states[id(other)], call.values[id(other)] = state, other
            call.shown.setdefault("views", []).append(other)
            outputs.append((other, state_for(other, columns, state.rows, state.levels)))
    return outputs


def note_exposure(tracker: Tracker, call: Call, result: Any) -> None:
    """Copy-on-write does not guard a frame from writes to an array that shares its memory."""
    snapshots = tracker.recorder.snapshots
    if snapshots.is_exposed or not is_table(result) or isinstance(result, pd.Index):
        return
    if isinstance(result, PANDAS):
        is_shared = call.get("copy") is False and call.receiver is None
    else:
        is_writable = not isinstance(result, np.ndarray) or result.flags.writeable
        frames = [value for value in call.values.values() if isinstance(value, PANDAS) and value.size]
        firsts = (each.array if each.ndim == 1 else each.iloc[:, 0].array for each in frames)
        is_shared = is_writable and any(_overlap(result, first) for first in firsts)
    if is_shared:
        snapshots.expose()


def _sampled(value: Any) -> Any:
    places = np.linspace(0, len(value) - 1, min(len(value), _SAMPLED_ROWS), dtype=int)
    return value.take(places) if isinstance(value, PANDAS) else value[places].tobytes()


def sample(tracker: Tracker, call: Call) -> None:
    """Before an unknown call, which may change what it is given."""
    if call.name.endswith(".setflags"):
        tracker.recorder.snapshots.expose()
    for key, value in call.values.items():
        if isinstance(value, (*PANDAS, np.ndarray)) and not call.states[key].across and not call.in_place:
            call.samples[key] = _sampled(value)


def found(tracker: Tracker, call: Call) -> Outputs:
    """What an unknown call is seen to have changed."""
    outputs = []
    for key, was in call.samples.items():
        value, state = call.values[key], call.states[key]
        if tracker.registry.get(value) is not state:  # the script's own code did it, in plain sight
            continue
        now = _sampled(value)
        if was.equals(now) if isinstance(value, PANDAS) else was == now:
            continue
        size, width = extent(value)
        lineages, kept = [call.unknown] * width, rowsets.unknown_rows(size)
        if isinstance(value, pd.DataFrame) and was.index.equals(now.index) and value.columns.is_unique:
            is_same = [label in was and was[label].equals(now[label]) for label in value.columns]
            pairs = zip(names_in(value) or (), is_same, strict=True)
            lineages = [state.by_name[name] if same else call.unknown for name, same in pairs]
            kept = state.rows if state.rows and state.rows.size == size else kept
        outputs.append((value, state_for(value, lineages, kept, state.levels)))
    return outputs


def caught_up(tracker: Tracker, site: Site, value: Any, old: State) -> State:
    """For a table whose shape or labels have changed out of sight."""
    call = tracker.recorder.implied(site, "python", None, old)
    size, width = extent(value)
    names = names_in(value) or old.names
    is_named = isinstance(value, PANDAS) and len(names) == width and not old.across
    lineages = [old.by_name.get(name, call.unknown) for name in names] if is_named else [call.unknown] * width
    is_within = is_named and old.rows and value.index.isin(old.index).all()
    made = rows.aligned(old, size, value.index) if is_within else None
    state = state_for(value, lineages, made or rowsets.unknown_rows(size), old.levels)
    state.variable, state.is_symbolic = old.variable, old.is_symbolic
    tracker.recorder.record(call, [(value, state)], "unknown")
    return state
