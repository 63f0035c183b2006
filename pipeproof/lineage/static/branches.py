"""Follows both ways of a branch that the text does not decide, and joins what they leave."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import Field, Table, as_name, one_of
from pipeproof.lineage.static.values import (
    Data,
    Estimator,
    Function,
    Object,
    Scope,
    Unknown,
    Value,
    data_in,
    is_constant,
)

# By id, each thing that can change, with a copy of what it holds.
State: TypeAlias = dict[int, tuple[Value, Value]]


def capture(roots: Iterable[Value]) -> State:
    state: State = {}
    waiting = list(roots)
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | int | float) or id(value) in state:
            continue
        if isinstance(value, Data):
            state[id(value)] = value, value.table
        elif isinstance(value, dict):
            state[id(value)] = value, dict(value)
            waiting += value.values()
        elif isinstance(value, list | tuple):
            state[id(value)] = value, list(value)
            waiting += value
        elif isinstance(value, Scope):
            waiting += [value.variables, value.parent]
        elif isinstance(value, Object):
            waiting.append(value.attributes)
        elif isinstance(value, Estimator):
            waiting.append(value.state)
    return state


def restore(state: State) -> None:
    for value, held in state.values():
        if isinstance(value, Data):
            value.table = held
        elif isinstance(value, dict):
            value.clear()
            value.update(held)
        elif isinstance(value, list):
            value[:] = held


class Join:
    """Of two states. `test` is what chose between them: if that is data, it flows into whatever differs."""

    def __init__(self, recorder: Recorder, first: State, second: State, test: Value = None) -> None:
        self._recorder, self._first, self._second = recorder, first, second
        self._test = test if isinstance(test, Data) else None

    def state(self) -> State:
        joined = {**self._first, **self._second}
        for key, (value, held) in self._first.items():
            if key in self._second:
                joined[key] = value, self._held(held, self._second[key][1], 0)
        return joined

    def value(self, first: Value, second: Value, depth: int = 0) -> Value:
        if first is second or (is_constant(first) and is_constant(second) and _is_same(first, second)):
            return first
        ours, theirs = self._first.get(id(first)), self._second.get(id(second))
        a, b = ours[1] if ours else _holding(first), theirs[1] if theirs else _holding(second)
        if isinstance(first, Data) and isinstance(second, Data):
            return Data(self._held(a, b, depth))
        if isinstance(first, list | dict) and isinstance(second, type(first)) and depth < 4:
            return type(first)(self._held(a, b, depth + 1))
        if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
            return tuple(self.value(x, y, depth + 1) for x, y in zip(first, second, strict=True))
        if self._test:
            return self._recorder.derived("if", [self._test, first, second])
        if isinstance(first, Estimator) and isinstance(second, Estimator):
            return _either_estimator(first, second)
        # Going on with None would fail, so the other way is the one that counts.
        if first is None or second is None:
            known = second if first is None else first
            return known if isinstance(known, Data | Estimator | Object | Function) else Unknown()
        return self._recorder.unknown_call("if", {"values": [first, second]})

    def _held(self, first: Value, second: Value, depth: int) -> Value:
        if isinstance(first, Table):
            return first if first is second else self._table(first, second)
        if isinstance(first, dict):
            both = {name: self.value(first[name], second[name], depth) for name in first if name in second}
            return {**first, **second, **both}
        if len(first) == len(second) and all(a is b for a, b in zip(first, second, strict=True)):
            return first
        if self._test:
            return [self._recorder.derived("if", [self._test, first, second])]
        if all(isinstance(item, str) for item in (*first, *second)):
            ours, theirs = ({name for name in map(as_name, some) if name.sure} for some in (first, second))
            names = map(as_name, dict.fromkeys([*first, *second]))
            return [name.but(sure=name in ours and name in theirs) for name in names]
        if len(first) == len(second):
            return [self.value(a, b, depth) for a, b in zip(first, second, strict=True)]
        return [*first, *(item for item in second if not any(item is each for each in first))]

    def _table(self, first: Table, second: Table) -> Table:
        operation = self._recorder.begin(
            "if", "either", {"either": [Data(first), Data(second)], "test": self._test}
        )
        table = one_of(first, second)
        if test := self._test:  # each way is taken by some rows
            ours, theirs = ({field.name: field for field in each.fields} for each in (first, second))

            def from_both(field: Field) -> Field:
                ways = [way for way in (ours.get(field.name), theirs.get(field.name)) if way]
                if len(ways) == 2 and (ways[0] is ways[1] or ways[0] == ways[1]):
                    return field
                is_sure = len(ways) == 2 or test.table.kind != "value"
                return field.fed(test.table.lineage, *(way.lineage for way in ways)).flagged(
                    sure=is_sure and all(w.name.sure for w in ways)
                )

            table = table.having(map(from_both, table.fields))
        return self._recorder.give(operation, table).table


def _is_same(first: Value, second: Value) -> bool:
    return bool(first == second) and not isinstance(first, list | dict)


def _holding(value: Value) -> Value:
    return value.table if isinstance(value, Data) else value


def _either_estimator(first: Estimator, second: Estimator) -> Value:
    a, b = first.entry, second.entry
    if (
        (a.kind, a.columns, a.rows) != (b.kind, b.columns, b.rows)
        or "steps" in first.arguments
        or any(data_in(first.arguments))
    ):
        return first if a.kind == b.kind == "wrapper" else Unknown()
    name = a.name if a.name == b.name else f"{a.name} or {b.name.rpartition('.')[2]}"
    return Estimator(replace(a, name=name), first.arguments, dict(first.state))
