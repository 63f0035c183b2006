"""Follows tables and arrays through what the hooks report."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from types import FrameType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from pipeproof.lineage.graph import Fit, Lineage
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.tracing import adopting, callbacks, changes, outcomes, rules, sites
from pipeproof.lineage.tracing.binding import ITEM, Binder, indexer_of, owner_name
from pipeproof.lineage.tracing.calls import Call, state_for
from pipeproof.lineage.tracing.learning import Learning
from pipeproof.lineage.tracing.recording import Recorder
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules.writing import Write
from pipeproof.lineage.tracing.sources import Chunks, Sources
from pipeproof.lineage.tracing.values import (
    NOTHING,
    PANDAS,
    Registry,
    State,
    extent,
    is_table,
    items_of,
    union,
)
from pipeproof.lineage.tracing.watching import Site, Watcher, blurred, joined, unwarned

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_DRAWING = ("sample", "sort", "split")
_PLAIN_MODULES = ("builtins", "collections", "itertools", "math", "statistics")


def shielded(
    method: Callable[Concatenate[Tracker, _Parameters], _Result],
) -> Callable[Concatenate[Tracker, _Parameters], _Result | None]:
    """The script sees none of the tracker's warnings or faults."""

    @wraps(method)
    def run(self: Tracker, /, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result | None:
        watcher = self.watcher
        with watcher.lock, unwarned():
            outer, watcher.busy = watcher.busy, threading.get_ident()
            try:
                return method(self, *args, **kwargs)
            except Exception as error:
                self.recorder.fault(error, args[0] if args else None)
                return None
            finally:
                watcher.busy = outer

    return run


class Tracker:
    is_table = staticmethod(is_table)

    def __init__(self, watcher: Watcher, knowledge: Knowledge, recorder: Recorder) -> None:
        self.watcher, self.knowledge, self.recorder = watcher, knowledge, recorder
        self.registry: Registry = recorder.registry
        self.binder, self.sources, self.learning = Binder(knowledge), Sources(recorder), Learning(self)
        self.host: Call | None = None  # the latest call that hands rows to a function of the script

    def state_of(self, value: Any, site: Site) -> State | None:
        state = self.registry.get(value)
        if not isinstance(state, State):
            return None
        if state.basis and state.is_stale(value):  # pandas fills one object with row after row
            return self.registry.forget(value)
        return changes.caught_up(self, site, value, state) if state.is_stale(value) else state

    def is_followed(self, value: Any) -> bool:
        return is_table(value) or self.registry.holds(value)

    def rows_of(self, value: Any) -> RowSet | None:
        """If iterating the value goes through them."""
        state = self.registry.get(value)
        is_by_row = (
            isinstance(state, State) and state.kind in ("series", "array") and not state.is_stale(value)
        )
        return state.rows if is_by_row else None

    def describes(self, function: Any) -> bool:
        entry = self.knowledge.of_callable(function)
        return bool(entry and not entry.kind)

    def trail_of(self, value: Any) -> Lineage | None:
        """For plain Python that reads the value. Of a frame, that gets only the names."""
        state = self.registry.get(value)
        if not isinstance(state, State) or state.kind == "frame":
            return None
        if state.basis and self.host:
            self.host.read.add(state.lineage)
        return state.lineage if len(state.columns) == 1 or state.across else blurred(state.lineage)

    # Before a call

    @shielded
    def begin_call(
        self, site: sites.Call, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Call | None:
        if function is len:
            return None
        call = self.collect_states(self.binder.call(site, function, args, kwargs))
        entry = call.entry
        if entry is None:
            owner = type(call.receiver) if call.receiver is not None else function
            is_plain = getattr(owner, "__module__", None) in _PLAIN_MODULES
            if isinstance(self.registry.get(call.receiver), Chunks):
                return call
            if is_plain or all(state.kind == "value" for state in call.states.values()):
                return None
            changes.sample(self, call)
        elif entry.kind:
            return None
        else:
            adopting.arguments(self, call)
            is_source = (
                entry.columns in ("read", "construct", *callbacks.GATHERING) or call.name == "pandas.Series"
            )
            if not (call.states or entry.does or is_source or call.trails):
                return None
            if entry.rows in _DRAWING:
                call.keep_chance()
            if call.in_place and isinstance(call.receiver, PANDAS) and entry.rows not in ("same", "window"):
                call.before = call.receiver.copy(deep=False)
            callbacks.expect(self, call)
        return self._ready(call)

    @shielded
    def begin_operator(self, site: sites.Operator, operands: Sequence[Any]) -> Call | None:
        is_special = operands[0] is np.c_ or operands[0] is np.r_ or indexer_of(operands[0])
        if not (is_special or any(map(self.registry.get, operands))):
            return None
        if site.name == "getitem" and isinstance(operands[0], tuple | list | dict | str):
            return None
        call = self.collect_states(self.binder.operator(site, operands))
        if call.states and call.entry:
            callbacks.expect(self, call)
        return self._ready(call) if call.states else None

    @shielded
    def begin_attribute(self, site: sites.Attribute, owner: Any) -> Call | None:
        known = self.registry.get(owner)
        if not isinstance(known, State | Fit):
            return None
        entry = self.knowledge.of_member(owner, site.name)
        if site.name in ("flags", "base", "_values", "_mgr"):
            self.recorder.snapshots.expose()
        if isinstance(known, State) and site.name in known.by_name and not _has_member(owner, site.name):
            call = self.binder.item(site, f"{owner_name(owner)}.__getitem__", ITEM, owner, site.name)
        elif (entry and not entry.attribute) or (isinstance(known, Fit) and not entry):
            return None
        else:
            call = self.binder.attribute(site, owner, entry)
        return self._ready(self.collect_states(call))

    def collect_states(self, call: Call, skip: Any = None) -> Call:
        for given in call.shown.values():
            for value in items_of(given) if given is not skip else ():
                is_held = (call.entry or call.in_place) and isinstance(value, list | dict)
                if state := self.registry.container(value) if is_held else self.state_of(value, call.site):
                    call.states[id(value)], call.values[id(value)] = state, value
        return call

    def _ready(self, call: Call) -> Call:
        if call.in_place:
            self.recorder.prepare(call)
        return call

    # After it

    @shielded
    def end(self, call: Call, result: Any, returned: Lineage | None) -> Lineage | None:
        """Returns the trail of the result."""
        call.returned = returned
        try:
            return outcomes.conclude(self, call, result)
        finally:
            self.host = None if self.host is call else self.host

    @shielded
    def settle(self, pending: sites.Pending, result: Any, trail: Lineage | None) -> Lineage | None:
        """For a table from a call that was given none."""
        state = self.state_of(result, pending.site) or adopting.result(self, pending, result, trail)
        return state.trail_as(result) if state else trail

    # Functions of the script that a library calls

    @shielded
    def called_back(self, call: Call, frame: FrameType, values: Sequence[Any]) -> None:
        callbacks.entered(self, call, frame, values)

    @shielded
    def returned_to(self, call: Call, frame: FrameType, value: Any, trail: Lineage | None) -> Lineage | None:
        return callbacks.left(self, call, frame, value, trail)

    # Loops and assignments

    @shielded
    def iterated(self, site: sites.Loop, values: Any, trail: Lineage | None) -> tuple[Any, Lineage | None]:
        known, site.rows = self.registry.get(values), None
        if isinstance(known, Chunks):
            return map(partial(self._chunk, known), values), None
        state = self.state_of(values, site) or self.registry.container(values)
        if state is None:
            return values, trail
        if state.kind == "groups":
            site.parts = [union([key.lineage for key in state.keys]), None]
            return map(callbacks.GroupWatcher(self, site, values, state), values), None
        site.rows = None if state.across or state.kind == "frame" else state.rows
        return values, state.trail_as(values) if isinstance(values, list) else self.trail_of(values)

    def _chunk(self, chunks: Chunks, table: Any) -> Any:
        self._read_chunk(chunks.call, chunks, table)
        return table

    @shielded
    def _read_chunk(self, call: Call, chunks: Chunks, table: Any) -> None:
        self.recorder.prepare(call)
        self.recorder.record(call, self.sources.read(call, table, chunks), "read/read")

    @shielded
    def part_of(self, site: Site, whole: State, value: Any, rows: RowSet) -> None:
        call = self.recorder.implied(site, "pandas.GroupBy.__iter__", None, whole)
        state = state_for(value, rules.columns.by_name(whole, value), rows, whole.levels)
        self.recorder.record(call, [(value, state)], "keep/filter")

    @shielded
    def collected(self, site: Site, values: list[Any], trails: list[Lineage | None], rows: RowSet) -> None:
        """For a list with an item for each row. `trails` has one for each of its columns."""
        if extent(values) == (rows.size, len(trails)) and values and not is_table(values[0]) and any(trails):
            call = self.recorder.implied(site, "python", joined(trails))
            state = state_for(values, [trail or NOTHING for trail in trails], rows)
            self.recorder.record(call, [(values, state)], "each/same")

    def bind(self, name: str, value: Any) -> None:
        if known := self.registry.get(value):
            self._bind(name, value, known)

    @shielded
    def _bind(self, name: str, value: Any, known: Any) -> None:
        self.recorder.name(known, value, name)

    @shielded
    def begin_write(self, site: sites.Store, owner: Any, attribute: str | None) -> Write | None:
        return changes.begin_write(self, site, owner, attribute)

    @shielded
    def end_write(self, write: Write, value: Any, trail: Lineage | None, parts: Any) -> None:
        changes.end_write(self, write, value, trail, parts)


def _has_member(owner: Any, name: str) -> bool:
    return not isinstance(owner, tuple) and hasattr(type(owner), name)
