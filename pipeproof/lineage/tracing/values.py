"""What the tracker knows of a live object, and how it finds that again."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Frame, Lineage
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.watching import Site

NOTHING = Lineage()
SYMBOL = "\0"  # in place of a source, inside one of the script's own steps of a pipeline
PANDAS = (pd.DataFrame, pd.Series)
_ARRAYS = (np.ndarray, pd.api.extensions.ExtensionArray, pd.Index)
_HELD = 200
_ITEMS_LOOKED_AT = 10_000


def name_of(label: object) -> str:
    """The levels of a label such as `("price", "mean")` are joined by an underscore."""
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def is_sparse(value: object) -> bool:
    return type(value).__module__.startswith("scipy.sparse")


def is_table(value: Any) -> bool:
    return isinstance(value, PANDAS) or ((isinstance(value, _ARRAYS) or is_sparse(value)) and value.ndim > 0)


def extent(value: Any) -> tuple[int, int]:
    """Rows and columns."""
    if isinstance(value, list):
        return len(value), len(value[0]) if value and isinstance(value[0], list | tuple) else 1
    shape: Sequence[int] = value.shape if is_table(value) else (1,)
    return shape[0], shape[1] if len(shape) > 1 else 1


def names_in(value: Any) -> list[str] | None:
    if isinstance(value, pd.DataFrame):
        return list(map(name_of, value.columns.tolist()))
    return [name_of(value.name)] if isinstance(value, pd.Series) and value.name is not None else None


def union(lineages: Sequence[Lineage]) -> Lineage:
    return Lineage.union({id(each): each for each in lineages}.values()) if lineages else NOTHING


def real(lineage: Lineage) -> Lineage:
    origins, possible = (
        frozenset(origin for origin in each if origin.source != SYMBOL)
        for each in (lineage.origins, lineage.possible)
    )
    return Lineage(origins, possible, lineage.unknown)


@dataclass(eq=False)
class Fold:
    """Operations beyond the cap, which become one if their result is ever used."""

    site: Site
    call: str
    effect: str
    inputs: dict[str, set[int]]
    repeats: int
    in_place: bool


@dataclass(eq=False)
class State:
    """One version of a value."""

    kind: str
    columns: list[Column]
    rows: RowSet | None = None
    levels: list[Lineage] = field(default_factory=list)  # of the index
    across: bool = False  # one row, or a summary: its items are the columns
    keys: list[Column] = field(default_factory=list)  # of groups
    # As they were when the version was made:
    index: Any = None
    labels: Any = None
    shape: tuple[int, ...] | None = None
    variable: str | None = None
    frame: Frame | None = None
    fold: Fold | None = None
    transposed: State | None = None
    basis: State | None = None  # the frame that it is a row of
    is_copy: bool = False  # that a library made for a function of the script
    is_symbolic: bool = False  # then it is never recorded

    @cached_property
    def lineages(self) -> list[Lineage]:
        return [column.lineage for column in self.columns]

    @cached_property
    def lineage(self) -> Lineage:
        return union(self.lineages)

    @cached_property
    def by_name(self) -> dict[str, Lineage]:
        found = dict(self.columns)
        if len(found) < len(self.columns):
            for name, lineage in self.columns:
                found[name] = union([found[name], lineage])
        return found

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def trail_as(self, value: Any) -> Lineage | None:
        """A table's trail counts only where the table itself is lost from sight, and so is never certain."""
        lineage = self.lineage
        if lineage == NOTHING:
            return None
        if self.kind == "value" or (isinstance(value, list) and len(self.columns) == 1):
            return lineage
        return Lineage(frozenset(), lineage.origins | lineage.possible, lineage.unknown)

    def level(self, place: int) -> Lineage:
        return self.levels[place] if place < len(self.levels) else NOTHING

    def named(self, label: object) -> Lineage | None:
        """A column, or else a level of the index."""
        if (
            (found := self.by_name.get(name_of(label))) is None
            and label is not None
            and self.index is not None
        ):
            return next((self.level(at) for at, name in enumerate(self.index.names) if name == label), None)
        return found

    def stamped(self, value: Any) -> State:
        if isinstance(value, PANDAS):
            self.index = value.index
            self.labels = value.columns if value.ndim == 2 else value.index if self.across else None
        self.shape = value.shape if is_table(value) else None
        return self

    def is_stale(self, value: Any) -> bool:
        """Whether something that was not watched has changed the object."""
        if self.shape is None or not is_table(value):
            return False
        if value.shape != self.shape:
            return True
        if isinstance(value, pd.DataFrame) and not _is_same(value.columns, self.labels):
            return True
        return isinstance(value, PANDAS) and not _is_same(value.index, self.index)


def _is_same(index: Any, other: Any) -> bool:
    return bool(index is other or index.is_(other) or index.equals(other))


def kind_of(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return "frame"
    if isinstance(value, pd.Series):
        return "series"
    return "array" if is_table(value) or isinstance(value, list) else "value"


def items_of(value: Any, depth: int = 2) -> Iterator[Any]:
    """The value, and what it holds if it is a plain container that may hold tables."""
    yield value
    if depth and type(value) in (list, tuple, dict):
        items = list(value.values()) if isinstance(value, dict) and len(value) < 1000 else value
        if len(items) < 100 or (
            not isinstance(items, dict) and is_table(items[0]) and len(items) < _ITEMS_LOOKED_AT
        ):
            for item in items:
                yield from items_of(item, depth - 1)


class Registry:
    """Keeps no table alive."""

    def __init__(self) -> None:
        self._weak: dict[int, tuple[weakref.ref[Any], Any]] = {}
        # Numbers, lists and dicts take no weak reference. A container's items tell if it has been changed.
        self._held: dict[int, tuple[Any, Any, Any]] = {}
        self._open: deque[State] = deque(maxlen=4)

    def put(self, value: Any, known: Any) -> None:
        key, weak = id(value), self._weak
        try:
            weak[key] = weakref.ref(value, lambda _: weak.pop(key, None)), known
        except TypeError:
            if isinstance(value, np.number | list | dict):
                self._sweep()
                self._held[key] = value, known, value.copy() if isinstance(value, list | dict) else None

    def _sweep(self) -> None:
        probe = (object(),)
        alone = sys.getrefcount(probe[0])
        for key in [key for key, held in self._held.items() if sys.getrefcount(held[0]) <= alone]:
            del self._held[key]
        if len(self._held) >= _HELD:
            del self._held[next(iter(self._held))]

    def get(self, value: Any) -> Any:
        if (found := self._weak.get(id(value))) and found[0]() is value:
            return found[1]
        if isinstance(value, np.number) and (held := self._held.get(id(value))):
            return held[1]
        return self._row(value) if self._open else None

    def forget(self, value: Any) -> State | None:
        del self._weak[id(value)]
        return self._row(value)

    def holds(self, value: Any) -> bool:
        return id(value) in self._held or id(value) in self._weak

    def container(self, value: Any) -> State | None:
        """A list or dict that is as it was made."""
        if not (held := self._held.get(id(value))):
            return None
        try:
            return held[1] if value == held[2] else None
        except (ValueError, TypeError):  # items that are not the same, and cannot be compared
            return None

    def live(self) -> Iterator[tuple[Any, State]]:
        for reference, known in list(self._weak.values()):
            if isinstance(known, State) and is_table(value := reference()):
                yield value, known

    def open_rows(self, state: State) -> None:
        """From now on, the script may be handed single rows of this frame."""
        if not self._open or self._open[0] is not state:
            self._open.appendleft(state)

    def _row(self, value: Any) -> State | None:
        is_series = isinstance(value, pd.Series)
        fields = getattr(value, "_fields", None) if isinstance(value, tuple) else None
        for state in self._open if is_series or fields else ():
            if is_series and state.labels is not None and _is_same(value.index, state.labels):
                return State("value", state.columns, across=True, labels=state.labels, basis=state)
            if fields and state.index is not None and len(fields) - len(state.columns) in (0, 1):
                lineages = [union(state.levels), *state.lineages][-len(fields) :]
                pairs = zip(fields[-len(state.columns) :], state.names, strict=True)
                if all(field == name or field.startswith("_") for field, name in pairs):
                    return State("value", list(map(Column, fields, lineages)), across=True, basis=state)
        return None
