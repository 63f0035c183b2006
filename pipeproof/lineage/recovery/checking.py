"""Verifies a trace against a model, and names the script's line for each failure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.lineage.graph import Source
from pipeproof.lineage.nodes import Node
from pipeproof.lineage.recovery.candidates import Candidate, Candidates
from pipeproof.lineage.recovery.matching import Matcher
from pipeproof.tables.source import digest_of
from pipeproof.tables.sources import resolve_location, table_name
from pipeproof.texts import counted, printable
from pipeproof.transforms.plan import Input, Plan, Step
from pipeproof.verification.report import Report, Verdict
from pipeproof.verification.text_report import place_of, sentence_of
from pipeproof.verification.verifier import Options, verify


@dataclass(frozen=True)
class Blame:
    verdict: Verdict
    position: Position
    cell: int | None
    is_omitted: bool
    """No statement does the step. The position is that of the frame that it should have changed."""


@dataclass(frozen=True)
class Checked:
    report: Report
    inputs: dict[str, object]
    """Where each input was read, unless the model's own `path` says it."""
    matched: dict[str, Candidate]
    positions: dict[str, Position]
    blames: list[Blame]

    def lines(self) -> Iterator[str]:
        """Each faulty statement once, as a compiler would show it."""
        by_place: dict[Position, list[Blame]] = {}
        for blame in self.blames:
            by_place.setdefault(blame.position, []).append(blame)
        for position, blames in by_place.items():
            first = min(blames, key=lambda each: each.verdict.kind != "inv")
            verdict, others = first.verdict, {place_of(each.verdict) for each in blames}
            what = "no statement after this one does the step" if first.is_omitted else sentence_of(verdict)
            cell = f" (cell {first.cell})" if first.cell else ""
            more = f", and {counted(len(others) - 1, 'other')}" if len(others) > 1 else ""
            yield printable(f"{position}{cell}: {place_of(verdict)}{more}: {what} [{verdict.name}]")
            yield from (f"    {line.strip()}" for line in position.excerpt())

    def as_json(self) -> dict[str, Any]:
        """The report of `verify`, with the script's lines."""
        content = self.report.as_json()
        positions = {id(each.verdict): each.position for each in self.blames}
        for entry, verdict in zip(content["conditions"], self.report.conditions, strict=True):
            if position := positions.get(id(verdict)):
                entry |= {"file": position.file, "line": position.line}
        return content | {
            "matches": [{"table": n, "file": at.file, "line": at.line} for n, at in self.positions.items()]
        }


def check(plan: Plan, candidates: Candidates) -> Checked:
    sources = _sources_of_inputs(plan, candidates)
    trace = candidates.snapshots.trace
    starts = {name: candidates.by_node[Node(trace.graph, each.frame)] for name, each in sources.items()}
    inputs: dict[str, object] = {}
    for name, source in sources.items():
        # The file itself, so that a fault in how the script reads it shows too.
        file = _file_of(source, trace.run.get("directory", ""))
        if file is None or file != _path_of(plan.inputs[name], plan):
            inputs[name] = file or starts[name].snapshot.path
    matched = Matcher(plan, candidates).match(starts, inputs)
    tables = inputs | {name: each.snapshot.path for name, each in matched.items()}
    report = verify(plan, None, tables, Options(fingerprints=True))
    locator = _Locator(plan, candidates, starts | matched)
    positions = {name: locator.position(each.node) for name, each in (starts | matched).items()}
    return Checked(
        report, inputs, matched, positions, list(filter(None, map(locator.blame, report.failures)))
    )


def _path_of(input: Input, plan: Plan) -> Path | None:
    location = resolve_location(input.path, plan.document.folder) if input.path else None
    return location.resolve() if isinstance(location, Path) else None


def _file_of(source: Source, directory: str) -> Path | None:
    """Unless the script has since written over it."""
    path = Path(directory, source.location or "")
    try:
        is_intact = path.is_file() and source.fingerprint in (None, digest_of(path))
    except OSError:  # such as a query, which is too long for a name
        return None
    return path.resolve() if is_intact else None


def _sources_of_inputs(plan: Plan, candidates: Candidates) -> dict[str, Source]:
    """By the file, else by a name, else by the declared fields, else in turn."""
    trace = candidates.snapshots.trace
    graph, directory = trace.graph, trace.run.get("directory", "")
    sources = [each for each in graph.sources if Node(graph, each.frame) in candidates.by_node]
    if not sources:
        hint = "Only pandas frames are matched, and only where their tables are kept."
        raise PipeproofError(
            "the script read no table, so nothing can be verified", Position(graph.script), hint
        )

    def likeness(input: Input, source: Source) -> tuple[bool | int, ...]:
        node, path = Node(graph, source.frame), _path_of(input, plan)
        names = {node.frame.variable, table_name(Path(source.name).name)}
        return (
            path is not None and path == _file_of(source, directory),
            input.name in names or (path is not None and table_name(path.name) in names),
            len(input.fields.entries.keys() & set(node.names)),
            source.location is not None,
        )

    found: dict[str, Source] = {}
    pairs = [(input, source) for input in plan.inputs.values() for source in sources]
    for input, source in sorted(pairs, key=lambda pair: likeness(*pair), reverse=True):
        is_needed = input.name == next(iter(plan.inputs)) or not (input.path or input.is_optional)
        if (
            input.name not in found
            and source not in found.values()
            and (is_needed or any(likeness(input, source)[:2]))
        ):
            found[input.name] = source
    return found


class _Locator:
    def __init__(self, plan: Plan, candidates: Candidates, frames: Mapping[str, Candidate]) -> None:
        self.candidates, self.frames, self.trace = candidates, frames, candidates.snapshots.trace
        self.steps = {step.name: step for step in plan.steps}
        self.writers = {name: step for step in plan.steps for name in step.tables}

    def position(self, node: Node) -> Position:
        operation, lines = node.operation, self.trace.script_text.split("\n")
        text = (
            lines[operation.line - 1]
            if not operation.file and operation.line <= len(lines)
            else operation.code
        )
        return Position(operation.file or self.trace.graph.script, operation.line, 0, text)

    def _start(self, step: Step) -> Candidate | None:
        while step.source not in self.frames and step.source in self.writers:
            step = self.writers[step.source]
        return self.frames.get(step.source)

    def blame(self, verdict: Verdict) -> Blame | None:
        step = self.steps.get(verdict.step)
        start = self._start(step) if step else self.frames.get(verdict.step)
        end = self.frames.get(verdict.table or step.tables[0]) if step else start
        if start is None:
            return None
        if end is None or end is start:
            is_omitted = (
                step is not None and verdict.kind != "pre" and verdict.name not in ("unchanged", "types")
            )
            return Blame(verdict, self.position(start.node), start.node.operation.cell, is_omitted)
        node = self._culprit(verdict, start, end)
        return Blame(verdict, self.position(node), node.operation.cell, False)

    def _culprit(self, verdict: Verdict, start: Candidate, end: Candidate) -> Node:
        """The last statement that wrote the field, or else that moved rows."""
        changes, name = self.candidates.changes(start, end), verdict.target or verdict.field
        writers = [node for node, change in changes if name in change.fields]
        writers = writers or [
            node for node, _ in changes if node.operation.in_place and node.get("key") == name
        ]
        movers = [node for node, change in changes if change.moves_rows]
        if verdict.name == "fields":
            odd = start.snapshot.columns.keys() ^ end.snapshot.columns.keys()
            named = {each for each in odd if repr(each) in (verdict.cause or "")}
            writers = [
                node for node, _ in changes if named & (set(node.names) ^ set(next(node.lineal()).names))
            ]
        if verdict.name == "unchanged" and not writers and not movers and not next(start.node.lineal(), None):
            return start.node  # it was read so
        if verdict.transformation == "rowFilter" and len(movers) > 1:
            writers = [node for node in movers if name and name in node.operation.code] or writers
        return (writers or movers or [end.node])[-1]
