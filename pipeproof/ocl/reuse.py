"""What keeps the usual contracts linear: repeated subexpressions are remembered, and searches indexed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from pipeproof.ocl import tree
from pipeproof.ocl.limits import EvaluationError
from pipeproof.ocl.types import CollectionType
from pipeproof.ocl.values import Collection, TupleValue, Value, key

Frame: TypeAlias = list[Value]
Code: TypeAlias = Callable[[Frame], Value]

_SMALL = 8  # a scan of so few elements is as quick as an index
_ENTRIES_PER_SITE = 256


class _Same:
    """Stands for one very value in a dict, and keeps it alive so that its id stays its own."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.value is other.value


def exact_key(value: Value) -> Hashable:
    """Equal only for values that no expression can tell apart, and quick also for a large collection."""
    kind = value.__class__
    if kind is float or kind is bool:
        return kind, repr(value)
    if kind is Collection and len(value.items) <= _SMALL and not _is_nested(value):
        return value.kind, *map(exact_key, value.items)
    return _Same(value) if kind is Collection or kind is TupleValue else value


def _is_nested(collection: Collection) -> bool:
    return any(item.__class__ is Collection for item in collection.items)


def _entries(memory: dict[Hashable, Any], site: object) -> dict[Hashable, Any]:
    """What one place in an expression remembers. It is bounded, since many places never see a repeat."""
    entries: dict[Hashable, Any] | None = memory.get(site)
    if entries is None or len(entries) > _ENTRIES_PER_SITE:
        entries = memory[site] = {}
    return entries


def is_costly(expression: tree.Expression) -> bool:
    """Whether evaluating it anew can take time in proportion to a collection."""
    if isinstance(expression, tree.Iteration | tree.Iterate | tree.CollectionLiteral):
        return True
    if isinstance(expression, tree.LibraryCall | tree.TypeCall | tree.AtPre):
        return any(isinstance(each.type, CollectionType) for each in (expression, *tree.children(expression)))
    return False


def remembered(code: Code, slots: list[int], memory: dict[Hashable, Any]) -> Code:
    """Evaluates `code` once for each combination of the variables in `slots`."""

    def recall(frame: Frame) -> Value:
        entries = _entries(memory, code)
        entry = tuple([exact_key(frame[slot]) for slot in slots])
        if entry not in entries:
            entries[entry] = code(frame)
        return entries[entry]

    return recall


@dataclass
class Equality:
    """A part `element_side = probe` of a condition, where only one side depends on the element."""

    element_side: tree.Expression
    probe: tree.Expression


def equalities(
    condition: tree.Expression, variable: str, free: Callable[[tree.Expression], frozenset[str]]
) -> Iterator[Equality]:
    """The equalities without which the condition cannot be true."""
    if not isinstance(condition, tree.LibraryCall):
        return
    if condition.name == "and":
        for side in condition.arguments:
            yield from equalities(side, variable, free)
    elif condition.name == "=":
        for one, other in (condition.arguments, reversed(condition.arguments)):
            if variable in free(one) and variable not in free(other):
                yield Equality(one, other)


@dataclass(eq=False)
class Index:
    """Narrows a collection to the elements that can satisfy a search, from the second search on."""

    slot: int  # of the element
    other_slots: list[int]  # of the further variables that the element sides use
    element_sides: list[Code]
    probes: list[Code]
    memory: dict[Hashable, Any]

    def narrow(self, source: Collection, frame: Frame) -> Collection:
        if len(source.items) <= _SMALL:
            return source
        entries = _entries(self.memory, self)
        entry = (_Same(source), *[exact_key(frame[slot]) for slot in self.other_slots])
        if entry not in entries:
            entries[entry] = None
            return source
        try:
            if entries[entry] is None:
                entries[entry] = False  # stays if an element side fails
                entries[entry] = self._group(source, frame)
            if entries[entry] is False:
                return source
            found = entries[entry].get(tuple([key(probe(frame)) for probe in self.probes]), ())
        except EvaluationError:  # the scan decides whether an earlier part of the condition guards this one
            return source
        return Collection(source.kind, tuple(found))

    def _group(self, source: Collection, frame: Frame) -> dict[Hashable, list[Value]]:
        groups: dict[Hashable, list[Value]] = {}
        for item in source.items:
            frame[self.slot] = item
            groups.setdefault(tuple([key(side(frame)) for side in self.element_sides]), []).append(item)
        return groups
