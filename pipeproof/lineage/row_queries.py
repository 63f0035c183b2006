"""Rows of a trace, backward and forward between sources and training sets. Users count from 1."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.lineage.graph import Fit
from pipeproof.lineage.overlap import Overlap

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pipeproof.lineage.trace import Trace

_RANGE = re.compile(r"\s*([0-9]{1,15})\s*(?:-\s*([0-9]{1,15})\s*)?")


@dataclass(frozen=True)
class Answer:
    direction: str
    model: int
    source: str
    source_rows: list[int]
    training_rows: list[int]
    complete: bool
    """False where an unknown call hides where some training rows came from."""


def compare_rows(trace: Trace, first: int, second: int) -> Overlap | None:
    a, b = trace.graph.frames[first], trace.graph.frames[second]
    if first == second or (a.row_set is not None and a.row_set == b.row_set):
        return Overlap(True, True, True, b.rows)
    if not (shared := len(trace.shared_rows(first, second))):
        return None
    return Overlap(True, len(trace.shared_rows(second, first)) == a.rows, shared == b.rows, shared)


def backward(trace: Trace, query: str) -> Iterator[Answer]:
    """`[LINE:]ROWS`, of the model that is fitted on that line."""
    line, _, spelled = query.rpartition(":")
    models = [
        (model, frame) for model, frame in _trained(trace) if not line or str(model.line) == line.strip()
    ]
    if not models:
        lines = ", ".join(dict.fromkeys(str(model.line) for model, _ in _trained(trace))) or "none"
        raise PipeproofError(
            f"--backward {query}: no model is fitted there", hint=f"The lines with models: {lines}."
        )
    for model, frame in models:
        rows = _rows(spelled, trace.graph.frames[frame].rows or 0, f"the training set of line {model.line}")
        found = trace.backward(frame, rows)
        for source, source_rows in found.by_source.items() or [("unknown", rows[:0])]:
            yield Answer(
                "backward", model.line, source, _counted(source_rows), _counted(rows), found.complete
            )


def forward(trace: Trace, query: str) -> Iterator[Answer]:
    """`[SOURCE:]ROWS`."""
    name, _, spelled = query.rpartition(":")
    source, size = _source(trace, name)
    rows = _rows(spelled, size, source)
    for model, frame in _trained(trace):
        reached = trace.forward(source, rows, frame)
        yield Answer(
            "forward", model.line, source, _counted(rows), _counted(reached), trace.backward(frame).complete
        )


def _trained(trace: Trace) -> list[tuple[Fit, int]]:
    """Fits on one line with the same rows count once."""
    frames = trace.graph.frames
    fits = [(model, model.feature_frame) for model in trace.graph.models if model.feature_frame is not None]
    return list({(model.line, frames[frame].row_set): (model, frame) for model, frame in fits}.values())


def _source(trace: Trace, name: str) -> tuple[str, int]:
    sources = trace.graph.sources
    exact = [each for each in sources if each.name == name]
    found = exact or [each for each in sources if not name or each.name.rpartition("/")[2] == name]
    if len(found) != 1:
        names = [each.name for each in sources]
        problem = f"the run has no one source {name!r}" if name else "say which source, as SOURCE:ROWS"
        raise PipeproofError(
            problem, hint=did_you_mean(name, names) or f"It has: {', '.join(names) or 'none'}."
        )
    # A source that is read in chunks gives several frames.
    line = trace.graph.operations[trace.graph.frames[found[0].frame].operation]
    reads = [each for each in trace.graph.operations if (each.line, each.call) == (line.line, line.call)]
    sizes = [
        trace.graph.frames[each.outputs[0]].rows or 0
        for each in reads
        for _ in range(each.repeats)
        if each.outputs
    ]
    return found[0].name, sum(sizes) if "chunksize" in line.arguments else trace.graph.frames[
        found[0].frame
    ].rows or 0


def _rows(spelled: str, size: int, owner: str) -> NDArray[np.int64]:
    ranges = []
    for part in spelled.split(","):
        match = _RANGE.fullmatch(part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise PipeproofError(
                f"{spelled!r} is no list of rows", hint="Rows count from 1. Write them like 3,10-20."
            )
        if (last := int(match[2] or match[1])) > size:
            raise PipeproofError(f"there is no row {last:,}: {owner} has {size:,}")
        ranges.append(np.arange(int(match[1]) - 1, last))
    return np.unique(np.concatenate(ranges))


def _counted(rows: NDArray[np.int64]) -> list[int]:
    return [row + 1 for row in np.unique(rows).tolist()]
