"""The source of each training row, found by tracing the row backward."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.lineage.nodes import Node
from pipeproof.lineage.trace import Trace

MOST_SOURCES = 100
MISSING = "(missing)"
Mask = Any
"""A Boolean for each training row."""


def rows_by_source(trace: Trace, frame: int, column: str | None) -> dict[str, Mask]:
    """A source is a value of the column, or else a file. A row that is made from several has them all."""
    size, masks = trace.graph.frames[frame].rows or 0, dict[str, Mask]()
    for rows, labels in _labelled(trace, frame, column):
        for label, own in pd.Series(rows).groupby(labels):
            if len(masks) == MOST_SOURCES and label not in masks:
                hint = "Name the column that says who supplied a row."
                raise PipeproofError(
                    f"there are more than {MOST_SOURCES} sources, and each takes a fit", hint=hint
                )
            masks.setdefault(label, np.zeros(size, bool))[own.to_numpy()] = True
    return dict(sorted(masks.items()))


def _labelled(trace: Trace, frame: int, column: str | None) -> Iterator[tuple[Any, Any]]:
    node = Node(trace.graph, frame)
    earlier = [node, *node.ancestors()]
    sources = [each for each in trace.graph.sources if Node(trace.graph, each.frame) in earlier]
    if column is None:
        short = [Path(each.name).name for each in sources]
        for source, name in zip(sources, short, strict=True):
            rows, _ = trace.pairs(frame, source.name)
            yield rows, np.full(len(rows), name if short.count(name) == 1 else source.name, object)
        return
    tables = [each for each in earlier if each.frame.table]
    holders = [each for each in tables if column in each.names]
    if not holders:
        known = {name for each in tables for name in each.names}
        raise PipeproofError(
            f"no table on the way to the model has a column {column!r}", hint=did_you_mean(column, known)
        )
    # As it was read, before any encoding. If the script adds it, as it last was.
    as_read = [each for each in holders if not each.inputs]
    for holder in as_read or holders[:1]:
        rows, theirs = trace.pairs_between(frame, holder.id)
        table: Any = trace.table(holder.id)
        codes, values = pd.factorize(table[column])
        yield rows, np.array([*map(_spelled, values), MISSING], object)[codes[theirs]]


def _spelled(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def trusted_rows(masks: dict[str, Mask], trusted: Sequence[str]) -> Mask:
    """Those that have a trusted source, and no other."""
    for name in trusted:
        if name not in masks:
            hint = did_you_mean(name, masks) or f"The sources are: {', '.join(masks) or 'none'}."
            raise PipeproofError(f"no training row is from {name!r}", hint=hint)
    others = [mask for name, mask in masks.items() if name not in trusted and not mask.all()]
    return np.any([masks[name] for name in trusted], axis=0) & ~np.any(others, axis=0)
