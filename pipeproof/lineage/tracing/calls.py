"""A call that touches data, as the rules for columns and rows see it."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.knowledge.entries import Entry
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.values import NOTHING, State, extent, items_of, kind_of, names_in, union
from pipeproof.lineage.tracing.watching import Site

_GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)


class Unknown(Exception):
    """A rule cannot tell what this call did."""


@dataclass
class Operand:
    """An argument. A table has a state, and a plain value may have a trail."""

    value: Any
    state: State | None
    trail: Lineage | None = None

    @property
    def lineage(self) -> Lineage:
        return self.state.lineage if self.state else self.trail or NOTHING


@dataclass(eq=False)
class Call:
    site: Site
    name: str
    entry: Entry | None
    function: Callable[..., Any] | None
    receiver: Any
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    bound: dict[str, Any]  # by parameter, and by role
    shown: dict[str, Any] = field(default_factory=dict)  # by the function's own names
    values: dict[int, Any] = field(default_factory=dict)
    samples: dict[int, Any] = field(default_factory=dict)
    states: dict[int, State] = field(default_factory=dict)  # by the id of an argument, before the call
    trails: dict[str, Lineage | None] = field(default_factory=dict)  # by parameter
    parts: dict[str, list[Lineage | None] | None] = field(default_factory=dict)
    in_place: bool = False
    before: Any = None  # a shallow copy of what is changed in place
    chance: Any = None
    operation: int = 0
    estimator: int | None = None
    must_record: bool = False
    # What the script's own functions did, when the library called them:
    returned: Lineage | None = None
    read: set[Lineage] = field(default_factory=set)
    results: list[Lineage | None] = field(default_factory=list)
    returned_columns: dict[str, Lineage] = field(default_factory=dict)
    keeps_labels: bool = True  # whether each table returned for a group had only rows of that group
    yielded: list[Any] = field(default_factory=list)
    steps_entered: dict[int, Any] = field(default_factory=dict)
    own_steps: dict[object, list[Column]] = field(default_factory=dict)

    def get(self, parameter: str, default: Any = None) -> Any:
        return self.bound.get(parameter, default)

    def operand(self, parameter: str) -> Operand:
        value = self.bound.get(parameter)
        if state := self.states.get(id(value)):
            return Operand(value, state)
        inner = [self.states[id(item)].lineage for item in items_of(value) if id(item) in self.states]
        trail = self.trails.get(parameter)
        return Operand(value, None, union([*inner, trail or NOTHING]) if inner else trail)

    def items(self, parameter: str) -> list[Operand]:
        """What an argument such as the list of `concat` holds."""
        value = self.bound.get(parameter)
        if not isinstance(value, list | tuple | dict) or id(value) in self.states:
            return [self.operand(parameter)]
        values = list(value.values() if isinstance(value, dict) else value)
        parts = self.parts.get(parameter)
        if not parts or len(parts) != len(values):
            trail = self.trails.get(parameter)
            plain = sum(id(each) not in self.states for each in values)
            parts = [self.spread(trail) if trail and plain > 1 else trail] * len(values)
        return [Operand(v, self.states.get(id(v)), trail) for v, trail in zip(values, parts, strict=True)]

    def spread(self, trail: Lineage) -> Lineage:
        """For each of several columns that plain Python has filled."""
        return trail.through_unknown(self.operation) if trail.is_mixed else trail

    @property
    def data(self) -> list[str]:
        return [name for name in self.entry.data if name in self.bound] if self.entry else []

    @property
    def main(self) -> State:
        if not (self.data and (state := self.operand(self.data[0]).state)):
            raise Unknown
        return state

    @property
    def main_value(self) -> Any:
        return self.before if self.before is not None else self.bound[self.data[0]]

    @property
    def is_across(self) -> bool:
        """Whether it works along each row."""
        axis = self.get("axis")
        if isinstance(axis, int | np.integer) and axis < 0:
            axis += getattr(self.main_value, "ndim", 2)
        return isinstance(axis, int | str | np.integer) and axis in (1, "columns")

    @property
    def everything(self) -> Lineage:
        trails = [trail for trail in (*self.trails.values(), self.returned) if trail]
        return union([*(state.lineage for state in self.states.values()), *trails])

    @property
    def unknown(self) -> Lineage:
        return self.everything.through_unknown(self.operation)

    def variables(self) -> dict[str, Any]:
        """Those of the script, where it makes the call."""
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename not in self.site.watcher.files:
            frame = frame.f_back
        return {**frame.f_globals, **frame.f_locals}

    def variable(self, name: str) -> Lineage | None:
        tracker = self.site.watcher.tracker
        return tracker.trail_of(self.variables().get(name)) if tracker else None

    def keep_chance(self) -> None:
        """Before a call that draws, so that it can be repeated."""
        given = (*self.args, *self.kwargs.values(), self.receiver)
        copies = {id(each): deepcopy(each) for each in given if isinstance(each, _GENERATORS)}
        self.chance = np.random.get_state(), copies

    @contextmanager
    def same_chance(self) -> Iterator[dict[int, Any]]:
        """Yields stand-ins for the generators among the arguments. The script's draws are left alone."""
        now = np.random.get_state()
        before, copies = self.chance or (now, {})
        np.random.set_state(before)
        try:
            yield deepcopy(copies)
        finally:
            np.random.set_state(now)

    def replay(self, stand_ins: Mapping[int, Any], **changes: Any) -> Any:
        """Calls again, with stand-ins for some arguments. A change to `...` removes a keyword."""
        with self.same_chance() as generators:
            swapped = {**generators, **stand_ins}
            function: Any = self.function
            if id(self.receiver) in swapped:
                function = getattr(swapped[id(self.receiver)], function.__name__)
            kwargs = {name: swapped.get(id(value), value) for name, value in self.kwargs.items()}
            kwargs = {name: value for name, value in (kwargs | changes).items() if value is not ...}
            return function(*(swapped.get(id(value), value) for value in self.args), **kwargs)


def state_for(
    value: Any,
    lineages: Sequence[Lineage] | Sequence[Column],
    rows: RowSet | None,
    levels: Sequence[Lineage] = (),
    *,
    across: bool = False,
) -> State:
    """Columns take the names that the value gives them, else those given here, else their places."""
    size, width = extent(value)
    if across:
        width = len(value) if hasattr(value, "__len__") else 1
    if len(lineages) != width or (rows and not across and rows.size != size):
        raise Unknown
    names = None if across else names_in(value)
    columns = []
    given: Sequence[Lineage | Column] = lineages
    for place, each in enumerate(given):
        if isinstance(each, Column):
            columns.append(
                each if not names or each.name == names[place] else Column(names[place], each.lineage)
            )
        else:
            columns.append(Column(names[place] if names else str(place), each))
    kind = "value" if across else kind_of(value)
    return State(
        kind, columns, None if kind == "value" and not across else rows, list(levels), across
    ).stamped(value)
