"""Follows tables and arrays through what the hooks report."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from types import FrameType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Fit, Lineage
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.tracing import callbacks, changes, rules, sites
from pipeproof.lineage.tracing.binding import ITEM, Binder, indexer_of, owner_name
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.learning import Bundle, Learning
from pipeproof.lineage.tracing.recording import Recorder
from pipeproof.lineage.tracing.rowsets import RowSet, unknown_rows
from pipeproof.lineage.tracing.rules import Outputs, indexing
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
from pipeproof.lineage.tracing.watching import PATIENCE, Site, Watcher, blurred, joined, unwarned

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Arithmetic on arrays, as in gradient descent, is too quick to be watched for ever.
_RUNS_FOR_ARRAYS = 1000
_GATHERING = ("construct", "concat", "under", "beside", "merge", "read", "none", "names")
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
        return changes.caught_up(self, site, value, state) if state.is_stale(value) else state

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
            return call if call.states else None
        else:
            self._adopt(call)
            is_source = entry.columns in ("read", "construct") or call.name == "pandas.Series"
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

    def _adopt(self, call: Call) -> None:
        """Gives a state to data that plain Python made."""
        entry = call.entry
        if entry is None or entry.columns in _GATHERING or entry.does in ("configure", "write"):
            return
        is_training = entry.rows == "split" or entry.does in ("fit", "crossValidate", "bundle", "resample")
        for parameter in ("features", "labels") if entry.does else call.data[:1]:
            is_several = f"*{parameter}" in entry.params
            for given in call.items(parameter) if is_several else [call.operand(parameter)]:
                value = given.value
                if given.state or not (is_table(value) or isinstance(value, list)) or not extent(value)[0]:
                    continue
                if given.trail or (is_training and isinstance(value, PANDAS)):
                    if not entry.does and any(
                        id(item) in call.states and is_table(item) for item in items_of(value)
                    ):
                        continue
                    state = self._plain(call.site, value, given.trail, is_certain=isinstance(value, list))
                elif is_training or entry.does == "fitTransform":
                    state = self._made(call, value)
                else:
                    continue
                call.states[id(value)], call.values[id(value)] = state, value

    def _plain(self, site: Site, value: Any, trail: Lineage | None, *, is_certain: bool = False) -> State:
        call = self.recorder.implied(site, "python", trail)
        size, width = extent(value)
        lineage = (trail if width == 1 else call.spread(trail)) if trail and is_certain else call.unknown
        state = state_for(value, [lineage] * width, unknown_rows(size))
        self.recorder.record(call, [(value, state)])
        return state

    def _made(self, call: Call, value: Any) -> State:
        name = next((name for name, each in call.variables().items() if each is value), None)
        made = self.recorder.implied(call.site, "python", None)
        state = self.sources.made(made, value, name or f"array at line {call.site.place.span[0]}")
        state.variable = name
        self.recorder.record(made, [(value, state)], "read/read")
        return state

    # After it

    @shielded
    def end(self, call: Call, result: Any, returned: Lineage | None) -> Lineage | None:
        """Returns the trail of the result."""
        entry, call.returned = call.entry, returned
        if entry and (entry.kind or (entry.columns in ("none", "names") and not entry.does)):
            return None
        if indexer_of(result) or (call.function is None and callable(result) and not entry):
            return None
        main = call.states.get(id(call.receiver))
        if entry and entry.returns in ("text", "dates") and main:
            self.registry.put(result, main)
            return None
        if (
            main
            and main.basis
            and not is_table(result)
            and entry
            and entry.columns in ("item", "label", "position")
        ):
            return self._read_of_row(call, main, result)
        self.recorder.prepare(call)
        outputs, effect = self._outputs(call, result)
        if outputs or call.estimator is not None or effect in ("unknown", "bundle", "write"):
            self.recorder.record(call, outputs, effect)
        changes.note_exposure(self, call, result)
        self._keep_watching(call, outputs)
        state = next((state for value, state in outputs if value is result), None)
        if state and state.kind == "value" and main and main.basis and self.host:
            self.host.read.add(state.lineage)
        if isinstance(result, tuple | list) and not state:
            found = {id(value): state for value, state in outputs}
            call.site.parts = [_trail(found[id(each)]) if id(each) in found else None for each in result[:20]]
        if state or (outputs and effect != "unknown"):
            return (
                _trail(state) if state and not isinstance(result, list) else state and blurred(state.lineage)
            )
        if effect == "unknown" or call.estimator is not None:
            self.watcher.extend(getattr(call.site, "holder", None), call.unknown if not main else None)
            return call.unknown
        return None

    def _read_of_row(self, call: Call, row: State, result: Any) -> Lineage:
        key = call.get("key")
        if isinstance(key, str) and key in row.by_name:
            lineage = row.by_name[key]
        else:
            lineage = rules.outputs_of(call, result)[0][1].lineage
        if self.host:
            self.host.read.add(lineage)
        return lineage

    def _outputs(self, call: Call, result: Any) -> tuple[Outputs, str]:
        entry = call.entry
        try:
            if entry is None:
                if isinstance(chunks := self.registry.get(call.receiver), Chunks) and is_table(result):
                    return self.sources.read(chunks.call, result, chunks), "read/read"
                return self._undescribed(call, result)
            if entry.does == "write":
                self.sources.wrote(call)
                return [], entry.does
            if entry.does:
                return self.learning.act(call, result), entry.does
            return self._described(call, result), f"{entry.columns}/{entry.rows}"
        except Unknown:
            pass
        except Exception as error:
            self.recorder.fault(error, call)
        return rules.unknown_outputs(call, result, self._is_new), "unknown"

    def _described(self, call: Call, result: Any) -> Outputs:
        assert call.entry
        word = call.entry.columns
        if word == "read":
            if hasattr(result, "get_chunk") or (hasattr(result, "__next__") and not is_table(result)):
                self.registry.put(result, Chunks(call))
                return []
            return self.sources.read(call, result)
        if word == "pipe" and isinstance(self.registry.get(result), State):
            return []
        if call.entry.rows == "iterate" or (call.receiver is not None and hasattr(result, "__next__")):
            self.registry.open_rows(call.main)
            call.site.parts = None
            return []
        if not call.states and not any(call.trails.get(name) for name in call.data):
            return self._from_nothing(call, result)
        if word == "position" and id(call.receiver) not in call.states and (key := call.operand("key").state):
            return [] if indexing.is_mask(call.get("key")) else [(result, indexing.recoded(key, result))]
        return rules.outputs_of(call, result)

    def _from_nothing(self, call: Call, result: Any) -> Outputs:
        """A frame of literals is a source. One that is yet to be filled, or a nameless series, is not."""
        if not isinstance(result, PANDAS) or call.receiver is not None or callbacks.is_inside(self):
            return []
        if call.data and result.size and (result.ndim == 2 or result.name is not None):
            name = f"{type(result).__name__} at line {call.site.place.span[0]}"
            return [(result, self.sources.made(call, result, name))]
        return [(result, state_for(result, [NOTHING] * extent(result)[1], RowSet(len(result))))]

    def _undescribed(self, call: Call, result: Any) -> tuple[Outputs, str]:
        if (
            call.name.endswith("__getitem__")
            and id(call.receiver) not in call.states
            and not is_table(result)
        ):
            raise Unknown
        return rules.unknown_outputs(call, result, self._is_new) + changes.found(call), "unknown"

    def _is_new(self, value: Any) -> bool:
        return self.registry.get(value) is None

    def _keep_watching(self, call: Call, outputs: Outputs) -> None:
        kinds = {state.kind for _, state in outputs if state.kind != "value" or state.rows}
        is_quick = not kinds - {"array", "value"} and call.site.runs > _RUNS_FOR_ARRAYS
        if (kinds and not is_quick) or (call.entry and call.entry.does in ("fit", "train", "crossValidate")):
            call.site.guard.patience = PATIENCE

    @shielded
    def settle(
        self, site: sites.Expression, result: Any, trail: Lineage | None, pending: sites.Pending
    ) -> Lineage | None:
        """For a table from a call that was given none. A frame that a library makes of nothing is a source."""
        is_foreign = isinstance(site, sites.Call) and not pending.is_own
        is_foreign &= not any(
            map(is_table, (getattr(pending.arguments[0], "__self__", None), *pending.arguments))
        )
        state = self.state_of(result, site)
        if state is None and trail and (trail.origins or trail.possible):
            state = self._plain(site, result, trail)
        elif (
            state is None
            and is_foreign
            and isinstance(result, pd.DataFrame)
            and not callbacks.is_inside(self)
        ):
            call = self.recorder.implied(site, "python", None)
            state = self.sources.made(call, result, site.place.text())
            self.recorder.record(call, [(result, state)], "read/read")
        return _trail(state) if state else trail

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
        if state is None or isinstance(known, Bundle):
            return values, trail
        if state.kind == "groups":
            site.parts = [union([key.lineage for key in state.keys]), None]
            return map(callbacks.GroupWatcher(self, site, values, state), values), None
        site.rows = None if state.across or state.kind == "frame" else state.rows
        return values, state.lineage if isinstance(values, list) and len(
            state.columns
        ) == 1 else self.trail_of(values)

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
    def collected(self, site: Site, values: list[Any], trail: Lineage, rows: RowSet) -> None:
        if len(values) == rows.size and values and not is_table(values[0]) and extent(values)[1] == 1:
            call = self.recorder.implied(site, "python", trail)
            self.recorder.record(call, [(values, State("array", [Column("0", trail)], rows))], "each/same")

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


def _trail(state: State) -> Lineage | None:
    """A table's trail counts only where the table itself is lost from sight, and so is never certain."""
    lineage = state.lineage
    if state.kind == "value":
        return lineage if lineage != NOTHING else None
    return joined([Lineage(frozenset(), lineage.origins | lineage.possible, lineage.unknown)])


def _has_member(owner: Any, name: str) -> bool:
    return not isinstance(owner, tuple) and hasattr(type(owner), name)
