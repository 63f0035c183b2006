"""The provenance graph, which both reading a script and tracing it produce.

An `id` is the place in the graph's list. A frame comes after those that it is made from.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

ANY_COLUMN = "*"


class Origin(NamedTuple):
    """A column of a source. It is `ANY_COLUMN` for those whose names are not known."""

    source: str
    column: str


@dataclass(frozen=True)
class Lineage:
    """Where values come from."""

    origins: frozenset[Origin] = frozenset()
    # What went into an unknown call, or along a path that may not be taken. It may or may not come out.
    possible: frozenset[Origin] = frozenset()
    # The operations on the way whose effect is not known.
    unknown: frozenset[int] = frozenset()

    @staticmethod
    def union(parts: Iterable[Lineage]) -> Lineage:
        distinct = set(parts)
        if len(distinct) == 1:
            return distinct.pop()
        origins = frozenset[Origin]().union(*(part.origins for part in distinct))
        possible = frozenset[Origin]().union(*(part.possible for part in distinct))
        return Lineage(origins, possible - origins, frozenset[int]().union(*(p.unknown for p in distinct)))

    @property
    def is_mixed(self) -> bool:
        """Of several columns. One column of files that were put under one another is not."""
        return len(self.origins) > 1 and len({origin.column for origin in self.origins}) > 1

    def through_unknown(self, operation: int) -> Lineage:
        return Lineage(frozenset(), self.origins | self.possible, self.unknown | {operation})


class Column(NamedTuple):
    name: str
    lineage: Lineage


@dataclass
class Source:
    """A file, query, built-in data set or literal table. Reading the same file twice gives one source."""

    name: str
    frame: int
    line: int
    location: str | None = None
    fingerprint: str | None = None


@dataclass
class Frame:
    """One version of a table, series, array or statistic. A change in place makes a new one."""

    id: int
    operation: int
    kind: str  # frame, series, array, groups or value
    columns: list[Column]
    variable: str | None = None
    # Only in a trace:
    rows: int | None = None
    row_set: int | None = None  # frames with the same one have the same rows, in the same order
    table: str | None = None  # the snapshot, relative to the run

    @property
    def lineage(self) -> Lineage:
        return Lineage.union(column.lineage for column in self.columns)


@dataclass
class Operation:
    """A call, operator, subscript or assignment that touched data."""

    id: int
    line: int
    call: str  # pandas.DataFrame.dropna, pandas.DataFrame.__setitem__, pandas.DataFrame.loc.__getitem__
    effect: str  # the knowledge base's word for it, or "unknown"
    code: str = ""
    # By parameter, with `self` for the receiver. An argument such as that of `concat` holds several frames.
    inputs: dict[str, list[int]] = field(default_factory=dict)
    outputs: list[int] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    in_place: bool = False  # then outputs[0] is the next version of the frame that was changed
    estimator: int | None = None  # the fit that it makes or uses
    repeats: int = 1  # more than 1 where it stands for the rest of a long loop
    file: str | None = None  # where it is not the script, but a module beside it
    cell: int | None = None  # of a notebook, among its code cells and from 1
    span: tuple[int, int, int, int] | None = None  # as in `ast`: line, column, end line, end column


@dataclass
class Use:
    """A fitted estimator is applied to data: `predict`, `score`, `transform`."""

    operation: int
    line: int
    method: str
    frame: int


@dataclass
class Fit:
    """An estimator learns from data."""

    id: int
    operation: int
    line: int
    role: str  # model, transformer or sampler
    estimator: str
    # What the learner itself sees, after the steps of a pipeline.
    features: list[Column]
    labels: list[Column]
    # What the script passed.
    feature_frame: int | None = None
    label_frame: int | None = None
    variable: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None  # of what it learned
    learns: bool = True  # whether it takes something from the rows that a test set should keep to itself
    uses: list[Use] = field(default_factory=list)


@dataclass
class Graph:
    script: str
    traced: bool
    sources: list[Source] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)

    @property
    def models(self) -> list[Fit]:
        return [fit for fit in self.fits if fit.role == "model"]

    def history(self, *frames: int) -> list[Operation]:
        """The operations that lead to these frames, in the order in which they ran."""
        found: set[int] = set()
        waiting = list(frames)
        while waiting:
            operation = self.operations[self.frames[waiting.pop()].operation]
            if operation.id not in found:
                found.add(operation.id)
                waiting += [frame for group in operation.inputs.values() for frame in group]
        return [self.operations[each] for each in sorted(found)]
