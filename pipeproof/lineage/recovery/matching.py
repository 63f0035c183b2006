"""Finds the script's frame for each table of a model, also where the script is wrong.

Frames are ranked by what they touch, which is cheap, and the nearest are verified. One that passes is taken.
If none does, the script may do several steps at once, so a frame that passes a later step is looked for.
Failing that, the nearest frame is taken, and `verify` will say what is wrong with it.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, permutations
from pathlib import Path
from typing import NamedTuple

from pipeproof.errors import PipeproofError
from pipeproof.execution.run_tables import RunTables
from pipeproof.lineage.nodes import Node, is_saving
from pipeproof.lineage.recovery.candidates import Candidate, Candidates, Change, Distance, allowed_by
from pipeproof.tables.sources import table_name
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Plan, Step
from pipeproof.verification.verifier import Options, Verifier

_MOST_TRIED = 6
_MOST_TRIED_AHEAD = 2
_MOST_PARTS = 12
_STEPS_AT_ONCE = 8


class Start(NamedTuple):
    """The latest frame that stands for a table, and what the steps since then may have done."""

    candidate: Candidate
    since: Change = Change()


@dataclass(frozen=True)
class _State:
    verifier: Verifier
    starts: Mapping[str, Start]
    matched: Mapping[str, Candidate] = field(default_factory=dict)
    successors: dict[tuple[object, ...], _State] = field(default_factory=dict)


@dataclass(frozen=True)
class _Attempt:
    state: _State
    parts: tuple[Candidate, ...]
    distance: Distance
    violations: int

    @property
    def does_the_step(self) -> bool:
        """Rightly or wrongly."""
        return self.distance == (0, 0)


class Matcher:
    def __init__(self, plan: Plan, candidates: Candidates) -> None:
        self.plan, self.candidates, self.trace = plan, candidates, candidates.snapshots.trace
        self.saved = {
            table_name(Path(path).name): candidates.by_node[node]
            for operation in self.trace.graph.operations
            if is_saving(operation)
            for node in [Node(self.trace.graph, each) for each in operation.inputs.get("self", ())]
            for path in _paths_in(operation.arguments)
            if node in candidates.by_node
        }

    def match(self, inputs: Mapping[str, Candidate], locations: Mapping[str, object]) -> dict[str, Candidate]:
        """For each table of a step that the script has."""
        tables = RunTables(self.plan, self.candidates.snapshots.database, None, locations)
        state = _State(
            Verifier(tables, Options(examples=0)), {name: Start(each) for name, each in inputs.items()}
        )
        for place, step in enumerate(self.plan.steps):
            state = self._settled(state, step, self.plan.steps[place + 1 : place + _STEPS_AT_ONCE])
        return dict(state.matched)

    def _settled(self, state: _State, step: Step, later: Sequence[Step]) -> _State:
        best = self._best(state, step, _MOST_TRIED)
        if best and (not best.violations or all(name in self.saved for name in step.tables)):
            return best.state
        if best and best.does_the_step and later and self._passes_after(best, later[0]):
            return best.state
        absent = self._with(state, step, ())
        if best is None or self._is_done_later(absent, best, later):
            return absent
        start = state.starts[step.source].candidate
        is_omitted = best.parts == (start,)
        if is_omitted and (self.trace.status != "complete" or step.is_optional or _is_opaque(step)):
            return absent
        if not is_omitted and later and len(step.tables) == 1:
            # What looks like a faulty attempt may be the next step, done rightly.
            omitted = self._with(state, step, (start,))
            if later[0].source == step.name and not _violations(self._with(omitted, later[0], best.parts)):
                is_done_twice = not _violations(self._with(best.state, later[0], best.parts))
                return omitted if is_done_twice and not self._passes_after(best, later[0]) else best.state
        return best.state

    def _passes_after(self, attempt: _Attempt, step: Step) -> bool:
        """Whether a further statement does the next step."""
        following = self._best(attempt.state, step, _MOST_TRIED_AHEAD)
        return bool(following and not following.violations and following.parts != attempt.parts)

    def _is_done_later(self, absent: _State, faulty: _Attempt, later: Sequence[Step]) -> bool:
        """Whether the script has no frame for the step alone, but one for it together with later ones."""
        blamed = faulty.state
        for step in later[: 3 if faulty.does_the_step else None]:
            ahead = self._best(absent, step, _MOST_TRIED_AHEAD, only_near=True)
            if ahead and ahead.state.verifier.report.steps[-1].is_checked:
                if not ahead.violations:
                    # A fault that later steps hide is a fault all the same.
                    is_apart = faulty.does_the_step and ahead.parts != faulty.parts
                    return not (is_apart and not _violations(self._with(blamed, step, ahead.parts)))
                if ahead.does_the_step and not faulty.does_the_step:
                    return True
            absent, blamed = self._with(absent, step, ()), self._with(blamed, step, ())
        return False

    def _best(self, state: _State, step: Step, most: int, only_near: bool = False) -> _Attempt | None:
        attempts: list[_Attempt] = []
        for distance, parts in islice(self._ranked(state, step), most):
            if distance.excess and (only_near or any(each.does_the_step for each in attempts)):
                break
            after = self._with(state, step, parts)
            attempts.append(_Attempt(after, parts, distance, _violations(after)))
            if not attempts[-1].violations:
                return attempts[-1]
        return min(attempts, key=lambda each: (each.distance.total, each.violations), default=None)

    def _ranked(self, state: _State, step: Step) -> Iterator[tuple[Distance, tuple[Candidate, ...]]]:
        if step.source not in state.starts:
            return
        start, since = state.starts[step.source]
        checked = self._flow(state, step)
        allowed, schema = (
            _both(since, allowed_by(checked.applications[step.name])),
            checked.schemas[step.tables[0]],
        )
        distances = {
            each: self.candidates.distance(start, each, allowed, schema)
            for each in self.candidates.after(start)
        }
        if all(name in self.saved for name in step.tables):  # the script itself says which they are
            yield Distance(0, 0), tuple(self.saved[name] for name in step.tables)
            return
        ranked = sorted(
            distances,
            key=lambda each: (distances[each], each.node.frame.variable not in step.tables, each.node.id),
        )
        distinct: list[Candidate] = []
        for each in ranked:
            if len(distinct) < _MOST_PARTS and not any(
                each.snapshot.equals(other.snapshot) for other in distinct
            ):
                distinct.append(each)
        if len(step.tables) == 1:
            # Doing nothing is always worth a try, however far it is from the step.
            yield from ((distances[each], (each,)) for each in distinct[: _MOST_TRIED - 1])
            yield from [(distances[start], (start,))] * (start not in distinct[: _MOST_TRIED - 1])
            return

        def unlikeliness(parts: tuple[Candidate, ...]) -> tuple[object, ...]:
            misnamed = sum(
                name.lower() not in (p.node.frame.variable or "").lower()
                for name, p in zip(step.tables, parts, strict=True)
            )
            lost = abs(start.snapshot.rows - sum(each.snapshot.rows for each in parts))
            return max(distances[each] for each in parts), misnamed, lost, [each.node.id for each in parts]

        for parts in sorted(permutations(distinct, len(step.tables)), key=unlikeliness):
            yield max(distances[each] for each in parts), parts

    def _flow(self, state: _State, step: Step) -> flow.Flow:
        """What the step may do to the tables as they are."""
        schemas = {name: view.schema for name, view in state.verifier.views.items()}
        try:
            return flow.check(replace(self.plan, steps=[step], conditions=None), schemas)
        except PipeproofError:
            return state.verifier.flow

    def _with(self, state: _State, step: Step, parts: Sequence[Candidate]) -> _State:
        """The step, verified with these frames for its tables. The given state stays as it is."""
        key = step.name, *parts
        if key not in state.successors:
            state.successors[key] = self._verified(state, step, parts)
        return state.successors[key]

    def _verified(self, state: _State, step: Step, parts: Sequence[Candidate]) -> _State:
        matched = dict(zip(step.tables, parts, strict=False))
        verifier = copy.copy(state.verifier)
        verifier.views, verifier.unsaved = dict(verifier.views), dict(verifier.unsaved)
        verifier._unread = dict(verifier._unread)
        verifier.report = replace(verifier.report, steps=[], tables=list(verifier.report.tables))
        verifier.tables = copy.copy(verifier.tables)
        verifier.tables.locations = verifier.tables.locations | {
            n: each.snapshot.path for n, each in matched.items()
        }
        verifier.verify_step(step)
        starts = {name: Start(each) for name, each in matched.items()}
        if not parts and (start := state.starts.get(step.source)):
            since = _both(start.since, allowed_by(self._flow(state, step).applications[step.name]))
            starts = dict.fromkeys(step.tables, Start(start.candidate, since))
        return _State(verifier, {**state.starts, **starts}, {**state.matched, **matched})


def _violations(state: _State) -> int:
    """Of the latest step. A precondition says nothing of the frame that it leaves."""
    verdicts = state.verifier.report.steps[-1].verdicts
    return sum(each.violations or 1 for each in verdicts if each.status == "failed" and each.kind != "pre")


def _both(first: Change, second: Change) -> Change:
    return Change(first.fields | second.fields, first.moves_rows or second.moves_rows)


def _is_opaque(step: Step) -> bool:
    return all(call.definition.name == "custom" for call in step.calls)


def _paths_in(arguments: Mapping[str, object]) -> Iterator[str]:
    for key, value in arguments.items():
        text = value.get("$repr") if isinstance(value, dict) else value
        if key.startswith("path") and isinstance(text, str):
            yield re.sub(r"^\w*Path\('(.*)'\)$", r"\1", text)
