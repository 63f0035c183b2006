"""The iterators. A body that is undefined counts as false."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeAlias

from pipeproof.ocl.library.collections import flattened
from pipeproof.ocl.limits import check_collection_size
from pipeproof.ocl.types import BOOLEAN, CollectionType, Kind, Type
from pipeproof.ocl.values import Collection, Value, key

Body: TypeAlias = Callable[[Value], Value]
Run: TypeAlias = Callable[[Collection, Body], Value]
Typing: TypeAlias = Callable[[CollectionType, Type], Type]


@dataclass(frozen=True)
class Iterator:
    name: str
    typing: Typing  # from the types of the source and the body
    run: Run
    doc: str
    takes_condition: bool
    # With several variables it ranges over all their combinations.
    takes_several: bool
    # Whether the elements for which the body is false can be left out beforehand.
    is_search: bool


ITERATORS: dict[str, Iterator] = {}


def _iterator(
    name: str,
    typing: Typing,
    doc: str,
    *,
    condition: bool = False,
    several: bool = False,
    search: bool = False,
) -> Callable[[Run], Run]:
    def declare(run: Run) -> Run:
        ITERATORS[name] = Iterator(name, typing, run, doc, condition or search, several, search)
        return run

    return declare


def _boolean(source: CollectionType, body: Type) -> Type:
    return BOOLEAN


def _same(source: CollectionType, body: Type) -> Type:
    return source


def _element(body: Type) -> Type:
    return body.element if isinstance(body, CollectionType) else body


def _collected(kind: Kind) -> Kind:
    return Kind.SEQUENCE if kind.is_ordered else Kind.BAG


def _sorted(kind: Kind) -> Kind:
    return Kind.ORDERED_SET if kind.is_unique else Kind.SEQUENCE


def _closed(kind: Kind) -> Kind:
    return Kind.ORDERED_SET if kind.is_ordered else Kind.SET


@_iterator("forAll", _boolean, "Whether the condition holds for every element.", condition=True, several=True)
def _for_all(source: Collection, body: Body) -> bool:
    return all(map(body, source.items))


@_iterator("exists", _boolean, "Whether it holds for some element.", search=True, several=True)
def _exists(source: Collection, body: Body) -> bool:
    return any(map(body, source.items))


@_iterator("one", _boolean, "Whether it holds for exactly one element.", search=True, several=True)
def _one(source: Collection, body: Body) -> bool:
    matches = (True for item in source.items if body(item))
    return next(matches, False) and not next(matches, False)


@_iterator(
    "any", lambda source, _: source.element, "An element for which it holds, else undefined.", search=True
)
def _any(source: Collection, body: Body) -> Value:
    return next(filter(body, source.items), None)


@_iterator("select", _same, "The elements for which it holds.", search=True)
def _select(source: Collection, body: Body) -> Collection:
    return Collection(source.kind, tuple([item for item in source.items if body(item)]))


@_iterator("reject", _same, "The elements for which it does not hold.", condition=True)
def _reject(source: Collection, body: Body) -> Collection:
    return Collection(source.kind, tuple([item for item in source.items if not body(item)]))


@_iterator(
    "collect",
    lambda source, body: CollectionType(_collected(source.kind), _element(body)),
    "The body's values, flattened one level: a Sequence from an ordered source, else a Bag.",
)
def _collect(source: Collection, body: Body) -> Collection:
    return Collection(_collected(source.kind), tuple(flattened(map(body, source.items))))


@_iterator(
    "collectNested",
    lambda source, body: CollectionType(_collected(source.kind), body),
    "The same, not flattened.",
)
def _collect_nested(source: Collection, body: Body) -> Collection:
    return Collection(_collected(source.kind), tuple([body(item) for item in source.items]))


@_iterator("isUnique", _boolean, "Whether the body has another value for each element.")
def _is_unique(source: Collection, body: Body) -> bool:
    return len({key(body(item)) for item in source.items}) == len(source.items)


@_iterator(
    "sortedBy",
    lambda source, _: CollectionType(_sorted(source.kind), source.element),
    "Sorted by a number or a text, undefined first. Ties keep their order.",
)
def _sorted_by(source: Collection, body: Body) -> Collection:
    def rank(item: Value) -> tuple[bool, bool, Value]:
        value = body(item)
        return value is not None, value != value, value

    return Collection(_sorted(source.kind), tuple(sorted(source.items, key=rank)))


@_iterator(
    "closure",
    lambda source, body: CollectionType(_closed(source.kind), source.element),
    "The elements, and all that the body reaches from them in any number of steps.",
)
def _closure(source: Collection, body: Body) -> Collection:
    reached: dict[Hashable, Value] = {}
    pending = list(reversed(source.items))
    while pending:
        item = pending.pop()
        if key(item) not in reached:
            reached[key(item)] = item
            check_collection_size(len(reached))
            if item is not None:
                pending += reversed(flattened([body(item)]))
    return Collection(_closed(source.kind), tuple(reached.values()))
