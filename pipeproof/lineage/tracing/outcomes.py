"""After a call: picks the rule, records what it found, and gives the trail of the result."""

from __future__ import annotations

from types import GeneratorType
from typing import TYPE_CHECKING, Any

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.tracing import adopting, callbacks, changes, rules
from pipeproof.lineage.tracing.binding import ROW_BY_ROW, indexer_of
from pipeproof.lineage.tracing.calls import Call, Unknown
from pipeproof.lineage.tracing.rules import Outputs, indexing
from pipeproof.lineage.tracing.sources import Chunks
from pipeproof.lineage.tracing.values import State, is_table
from pipeproof.lineage.tracing.watching import PATIENCE

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

# Arithmetic on arrays, as in gradient descent, is too quick to be watched for ever.
_RUNS_FOR_ARRAYS = 1000
_SUBSCRIPTS = ("item", "label", "position")


def conclude(tracker: Tracker, call: Call, result: Any) -> Lineage | None:
    entry, main = call.entry, call.states.get(id(call.receiver))
    if indexer_of(result) or (entry is None and call.function is None and callable(result)):
        return None
    if entry and main:
        if entry is ROW_BY_ROW:
            call.site.rows = main.rows
            tracker.registry.open_rows(main)
            return None
        if entry.returns in ("text", "dates"):
            tracker.registry.put(result, main)
            return None
        if main.basis and entry.columns in _SUBSCRIPTS and not is_table(result):
            return _cell_of_row(tracker, call, main, result)
    if entry and (entry.kind or (entry.columns in ("none", "names") and not entry.does)):
        if call.states and call.receiver is None and not entry.kind:  # such as a metric
            tracker.recorder.prepare(call)
            tracker.recorder.record(call, [], f"{entry.columns}/{entry.rows}")
        return None
    tracker.recorder.prepare(call)
    outputs, effect = _outputs(tracker, call, result)
    if call.in_place:
        outputs += changes.owners(tracker, call, outputs)
    if outputs or call.estimator is not None or effect in ("unknown", "bundle", "write"):
        tracker.recorder.record(call, outputs, effect)
    changes.note_exposure(tracker, call, result)
    _keep_watching(call, outputs)
    made = {id(value): state for value, state in outputs}
    if state := made.get(id(result)):
        if main and main.basis and tracker.host:
            tracker.host.read.add(state.lineage)
        return state.trail_as(result)
    if isinstance(result, tuple | list) and outputs:
        call.site.parts = [
            made[id(each)].trail_as(each) if id(each) in made else None for each in result[:20]
        ]
    if effect != "unknown" and call.estimator is None:
        return None
    if call.receiver is not None and main is None:  # the object may keep what it was given
        tracker.watcher.extend(getattr(call.site, "holder", None), call.unknown)
    return call.unknown


def _cell_of_row(tracker: Tracker, call: Call, row: State, result: Any) -> Lineage:
    """Too many to be operations."""
    key = call.get("key")
    is_name = isinstance(key, str) and key in row.by_name
    lineage = row.by_name[key] if is_name else rules.outputs_of(call, result)[0][1].lineage
    if tracker.host:
        tracker.host.read.add(lineage)
    return lineage


def _outputs(tracker: Tracker, call: Call, result: Any) -> tuple[Outputs, str]:
    entry = call.entry
    try:
        if entry and entry.does == "write":
            tracker.sources.wrote(call)
            return [], entry.does
        if entry and entry.does:
            return tracker.learning.act(call, result), entry.does
        if entry:
            return _described(tracker, call, result), f"{entry.columns}/{entry.rows}"
        if isinstance(chunks := tracker.registry.get(call.receiver), Chunks) and is_table(result):
            return tracker.sources.read(chunks.call, result, chunks), "read/read"
    except Unknown:
        pass
    except Exception as error:
        tracker.recorder.fault(error, call)
    made = rules.unknown_outputs(call, result, lambda value: tracker.registry.get(value) is None)
    return made + changes.found(tracker, call), "unknown"


def _described(tracker: Tracker, call: Call, result: Any) -> Outputs:
    assert call.entry
    word = call.entry.columns
    if word == "read":
        if hasattr(result, "__next__"):
            tracker.registry.put(result, Chunks(call))
            return []
        return tracker.sources.read(call, result)
    if word in callbacks.GATHERING and call.data:
        given = call.bound[call.data[0]]
        if isinstance(chunks := tracker.registry.get(given), Chunks):
            return tracker.sources.read(chunks.call, result, chunks)
        if isinstance(given, GeneratorType):
            call.bound[call.data[0]] = call.shown[call.data[0]] = call.yielded
    if word == "pipe" and isinstance(tracker.registry.get(result), State):
        return []
    if not call.states and not any(call.trails.get(name) for name in call.data):
        return adopting.from_nothing(tracker, call, result)
    if word == "position" and id(call.receiver) not in call.states and (key := call.operand("key").state):
        return [] if indexing.is_mask(call.get("key")) else [(result, indexing.recoded(key, result))]
    return rules.outputs_of(call, result)


def _keep_watching(call: Call, outputs: Outputs) -> None:
    kinds = {state.kind for _, state in outputs if state.kind != "value" or state.rows}
    is_quick = kinds <= {"array", "value"} and call.site.runs > _RUNS_FOR_ARRAYS
    if (kinds and not is_quick) or (call.entry and call.entry.does in ("fit", "train", "crossValidate")):
        call.site.guard.patience = PATIENCE
