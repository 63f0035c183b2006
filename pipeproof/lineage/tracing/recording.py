"""Adds what the tracker found to the graph, up to a cap for each place in the script."""

from __future__ import annotations

import traceback
from itertools import groupby
from typing import Any

import pandas as pd

from pipeproof.lineage.graph import Column, Fit, Frame, Graph, Lineage, Operation, Source, Use
from pipeproof.lineage.journal import JournalWriter
from pipeproof.lineage.rows import StoredLink, StoredRows
from pipeproof.lineage.tracing.calls import Call
from pipeproof.lineage.tracing.literals import literal
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import Outputs
from pipeproof.lineage.tracing.snapshots import Snapshots
from pipeproof.lineage.tracing.sources import without_secrets
from pipeproof.lineage.tracing.values import Fold, Registry, State, items_of
from pipeproof.lineage.tracing.watching import Site

CAP = 25
_WIDEST = 2000
_FAULTS_KEPT = 20
_SECRET_PARAMETERS = ("con", "storage_options", "password", "token")


class Recorder:
    def __init__(self, journal: JournalWriter, snapshots: Snapshots) -> None:
        self.journal, self.snapshots, self.registry = journal, snapshots, Registry()
        self.graph = Graph("", traced=True)
        self._expected: dict[str, Source] = {}
        self._row_sets = 0
        self._faults: set[str] = set()
        self._wanted: set[int] = set()  # frames whose snapshots are worth keeping

    def is_capped(self, site: Site) -> bool:
        return site.recorded >= CAP

    def _will_record(self, call: Call) -> bool:
        is_symbolic = any(state.is_symbolic for state in call.states.values())
        return not is_symbolic and (call.must_record or not self.is_capped(call.site))

    def prepare(self, call: Call) -> None:
        """Puts the inputs into the graph, and settles the number of the operation."""
        if not self._will_record(call):
            call.operation = call.site.last_operation or max(len(self.graph.operations) - 1, 0)
            return
        for key, state in call.states.items():
            frame = self.frame_of(state, call.values.get(key))
            if frame and call.entry and call.entry.does:
                self._keep(frame, call.values.get(key))
        call.operation = len(self.graph.operations)

    def implied(self, site: Site, name: str, trail: Lineage | None, given: State | None = None) -> Call:
        """For something that happened without a call."""
        call = Call(site, name, None, None, None, (), {}, {}, trails={"data": trail})
        if given:
            call.states[id(given)], call.shown["self"] = given, given
        self.prepare(call)
        return call

    def record(self, call: Call, outputs: Outputs, effect: str = "unknown") -> None:
        is_symbolic = any(state.is_symbolic for state in call.states.values())
        for value, state in outputs:
            before = call.states.get(id(value))
            state.variable = state.variable or (before.variable if before else None)
            state.is_symbolic |= is_symbolic
            self.registry.put(value, state)
        if self._will_record(call):
            self._add(call, outputs, effect)
        elif not is_symbolic:
            fold = self._folded(call, effect)
            for _, state in outputs:
                state.fold = fold

    def _inputs(self, call: Call) -> list[tuple[str, State]]:
        pairs = (
            (name, call.states.get(id(item)))
            for name, given in call.shown.items()
            for item in items_of(given)
        )
        return [(name, state.basis or state) for name, state in pairs if state]

    def _folded(self, call: Call, effect: str) -> Fold:
        inputs: dict[str, set[int]] = {}
        repeats = 1
        for name, state in self._inputs(call):
            if state.frame:
                inputs.setdefault(name, set()).add(state.frame.id)
            elif state.fold:
                is_own = state.fold.site is call.site or (
                    call.in_place and state.fold.in_place and name == "self"
                )
                repeats += state.fold.repeats * (is_own and name == "self")
                for inner, frames in state.fold.inputs.items():
                    inputs.setdefault(inner if is_own else name, set()).update(frames)
        return Fold(call.site, call.name, effect, inputs, repeats, call.in_place)

    def _operation(self, site: Site, name: str, effect: str) -> Operation:
        place = site.place
        operation = Operation(
            len(self.graph.operations),
            place.span[0],
            name,
            effect,
            place.text(),
            file=place.file,
            cell=place.cell,
        )
        operation.span = place.span
        self.graph.operations.append(operation)
        return operation

    def _add(self, call: Call, outputs: Outputs, effect: str) -> None:
        def frame_id(value: Any) -> int | None:
            state = call.states.get(id(value))
            return state.frame.id if state and state.frame else None

        operation = self._operation(call.site, call.name, effect)
        operation.in_place, operation.estimator = call.in_place and bool(outputs), call.estimator
        for name, state in self._inputs(call):
            if state.frame:
                operation.inputs.setdefault(name, []).append(state.frame.id)
        for name, value in call.shown.items():
            if name not in ("self", "views") and not (name == "args" and not value):
                operation.arguments[name] = _argument(name, value, frame_id)
        call.site.recorded += 1
        call.site.last_operation = operation.id
        self._close(operation, outputs)
        call.site.watcher.rearm()

    def frame_of(self, state: State, value: Any) -> Frame | None:
        """Its place in the graph. What a long loop left gets one now."""
        state = state.basis or state
        if state.frame is None and (fold := state.fold):
            operation = self._operation(fold.site, fold.call, fold.effect)
            operation.inputs = {name: sorted(frames) for name, frames in fold.inputs.items()}
            operation.repeats, operation.in_place = max(fold.repeats, 2), fold.in_place
            self._close(operation, [(value if self.registry.get(value) is state else None, state)])
        return state.frame

    def _close(self, operation: Operation, outputs: Outputs) -> None:
        for value, state in outputs:
            frame = Frame(
                len(self.graph.frames), operation.id, state.kind, _shown(state.columns), state.variable
            )
            if state.rows:
                frame.rows, frame.row_set = state.rows.size, self._stored(state.rows)
            state.frame, state.fold = frame, None
            self.graph.frames.append(frame)
            operation.outputs.append(frame.id)
            self.journal.frame(frame)
            origin = next(iter(state.columns[0].lineage.origins), None) if state.columns else None
            if source := self._expected.pop(origin.source, None) if origin else None:
                source.frame = frame.id
                self.journal.source(source)
            if source or state.variable:
                self._keep(frame, value)
            elif isinstance(value, pd.DataFrame):
                self.snapshots.take(frame, value)
        self.journal.operation(operation)

    def _stored(self, rows: RowSet) -> int:
        waiting = [rows]
        while waiting:  # parents first, and without recursion: a loop makes a long chain
            each = waiting[-1]
            parents = [*(link.parent for link in each.links), *each.summarises]
            if new := [parent for parent in parents if parent.id is None]:
                waiting += new
            elif waiting.pop().id is None:
                each.id, self._row_sets = self._row_sets, self._row_sets + 1
                links = [
                    StoredLink(k.parent.id or 0, k.how, k.count, k.rows, k.parent_rows) for k in each.links
                ]
                summarised = [parent.id or 0 for parent in each.summarises]
                self.journal.rows(
                    StoredRows(each.id, each.size, links, summarised, each.is_known, each.source)
                )
        return rows.id or 0

    def _keep(self, frame: Frame, value: Any) -> None:
        if frame.kind in ("frame", "series", "array") and value is not None:
            self._wanted.add(frame.id)
            self.snapshots.take(frame, value)

    def name(self, known: Any, value: Any, variable: str) -> None:
        if isinstance(known, Fit) and known.variable is None:
            known.variable = variable
            self.journal.change("fit", known.id, variable=variable)
        elif isinstance(known, State) and known.variable is None and not known.is_copy:
            known.variable = variable
            if frame := known.frame:
                frame.variable = variable
                self.journal.change("frame", frame.id, variable=variable)
                if frame.kind != "array":
                    self._keep(frame, value)

    def expect_source(self, source: Source) -> None:
        self._expected[source.name] = source

    def pending_source(self, name: str) -> Source | None:
        return self._expected.get(name)

    def add_fit(self, fit: Fit) -> None:
        fit.features, fit.labels = _shown(fit.features), _shown(fit.labels)
        self.graph.fits.append(fit)
        self.journal.fit(fit)

    def make_model(self, fit: Fit) -> None:
        fit.role = "model"
        self.journal.change("fit", fit.id, role=fit.role)

    def add_use(self, fit: Fit, use: Use) -> None:
        self.journal.use(fit.id, use)

    def literal(self, value: Any) -> Any:
        return literal(value, lambda _: None)

    def fault(self, error: Exception, about: Any) -> None:
        """The tracker's own. The script goes on, and the result is unknown."""
        site = getattr(about, "site", about)
        line = site.place.span[0] if isinstance(site, Site) else 0
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"line {line} could not be followed ({type(error).__name__} in {where.name})"
        if text not in self._faults and len(self._faults) < _FAULTS_KEPT:
            self._faults.add(text)
            self.journal.note(text, "".join(traceback.format_tb(error.__traceback__)))

    def finish(self) -> None:
        for value, state in self.registry.live():
            if (
                state.variable
                and state.kind == "frame"
                and not state.is_symbolic
                and not state.is_stale(value)
            ):
                self.frame_of(state, value)
        on_the_way = {frame for operation in self.graph.history(*self._wanted) for frame in operation.outputs}
        self.snapshots.save(self._wanted | on_the_way)


def _argument(name: str, value: Any, frame_id: Any) -> Any:
    if name in _SECRET_PARAMETERS:
        return {"$repr": "<hidden>"}
    if name == "key" and isinstance(value, tuple):
        return {"$tuple": literal(value, frame_id)}
    return without_secrets(value) if isinstance(value, str) else literal(value, frame_id)


def _shown(columns: list[Column]) -> list[Column]:
    """In a very wide matrix, neighbours with the same lineage are one column."""
    if len(columns) <= _WIDEST:
        return columns
    runs = (list(run) for _, run in groupby(columns, lambda column: id(column.lineage)))
    return [Column(f"{run[0].name}..{run[-1].name}", run[0].lineage) if run[1:] else run[0] for run in runs]
