"""What an expression may stand for. Constants, lists, tuples and dicts stand for themselves."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pipeproof.lineage.knowledge import Entry
from pipeproof.lineage.static.tables import Table

Value: TypeAlias = Any
Arguments: TypeAlias = dict[str, Value]


@dataclass(eq=False)
class Unknown:
    """A value that holds none of the data that has been seen so far."""

    code: str = "a value"
    line: int = 0


class Flags(Unknown):
    """The outcome of a comparison. As a key it picks rows, and not columns."""


@dataclass(eq=False)
class Data:
    """A frame, series or array. It changes in place, so that all its aliases see the change."""

    table: Table
    column_of: Data | None = None  # a change to it may change that frame too


@dataclass(frozen=True)
class Imported:
    """Something from a library, by its dotted name."""

    name: str


@dataclass(eq=False)
class Member:
    """A method, or an indexer such as `loc`, with its receiver."""

    receiver: Value
    name: str
    entry: Entry | None = None


@dataclass(eq=False)
class Scope:
    variables: dict[str, Value] = field(default_factory=dict)
    parent: Scope | None = None
    file: str | None = None  # of a module beside the script
    outer: set[str] = field(default_factory=set)  # declared `global` or `nonlocal`
    starred: list[str] = field(default_factory=list)  # modules after `from ... import *`

    def chain(self) -> Iterator[Scope]:
        yield self
        if self.parent:
            yield from self.parent.chain()


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: Arguments
    binding: str = "instance"  # or staticmethod, classmethod, property
    was_called: bool = False


@dataclass(eq=False)
class Object:
    """A class of the script's, an instance of one, a module beside it, or a bundle of data."""

    attributes: dict[str, Value]
    parents: list[Value] = field(default_factory=list)
    is_class: bool = False

    def find(self, name: str) -> Value:
        if name in self.attributes:
            return self.attributes[name]
        found = (parent.find(name) for parent in self.parents if isinstance(parent, Object))
        return next((each for each in found if each is not None), None)


class Parser(Object):
    """`argparse`'s. A path or a name has its default; numbers and switches stay open."""

    def call(self, method: str, args: list[Value], kwargs: Arguments) -> Value:
        flags = [each for each in args if isinstance(each, str)]
        if method == "add_argument" and flags:
            name = str(kwargs.get("dest", max(flags, key=len))).lstrip("-").replace("-", "_")
            default = kwargs.get("default")
            is_text = all(isinstance(each, str) for each in listed(default))
            self.attributes[f"-{name}"] = default if is_text else Unknown()
        parsed = Object({name[1:]: value for name, value in self.attributes.items()})
        return {"parse_args": parsed, "parse_known_args": (parsed, Unknown())}.get(method, self)


@dataclass(eq=False)
class Estimator:
    entry: Entry
    arguments: Arguments
    state: dict[str, Value] = field(default_factory=dict)  # `fit`: the id of its last one


@dataclass(frozen=True)
class Fold:
    """The places of the rows on one side of a split."""

    split: int
    side: int


@dataclass(frozen=True)
class Dtype:
    name: str | None


class Labels(list[Value]):
    """A pandas index or NumPy array of names or flags: a list on which operators work item by item."""


class PerColumn(dict[str, Value]):
    """A series with an item for each column, as `dtypes` gives."""


def data_in(value: Value, depth: int = 4) -> Iterator[Data]:
    if isinstance(value, Data):
        yield value
    elif isinstance(value, Member):
        yield from data_in(value.receiver, depth)
    elif depth and isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from data_in(item, depth - 1)


def is_constant(value: Value, depth: int = 6) -> bool:
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(is_constant(item, depth - 1) for item in items)
    if isinstance(value, slice):
        return is_constant((value.start, value.stop, value.step))
    return value is None or value is ... or isinstance(value, str | int | float | range)


def listed(value: Value) -> list[Value]:
    return list(value) if isinstance(value, list | tuple | range) else [value]
