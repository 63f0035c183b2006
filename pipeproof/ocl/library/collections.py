"""Operations on collections. An undefined collection is not an empty one: it makes the result undefined."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING

from pipeproof.ocl.dialect import ECLIPSE, STANDARD, USE
from pipeproof.ocl.library.definitions import BEYOND_USE, Body, operation
from pipeproof.ocl.library.numbers import extreme
from pipeproof.ocl.limits import check_collection_size, check_string_size
from pipeproof.ocl.types import CollectionType, Kind, TupleType, Type
from pipeproof.ocl.values import Collection, TupleValue, Value, equal, in_order, key, make_collection

if TYPE_CHECKING:
    from pipeproof.ocl.interpreter import Interpreter

_ELEMENT = (1,)


def _those(source: Collection, keep: Callable[[Value], bool]) -> Collection:
    return Collection(source.kind, tuple([item for item in source.items if keep(item)]))


@operation("size(Collection(T)): Integer", "The number of elements.")
def _size(source: Collection) -> int:
    return len(source.items)


@operation("isEmpty(Collection(T)): Boolean", "Whether it has no element.")
def _is_empty(source: Collection) -> bool:
    return not source.items


@operation("notEmpty(Collection(T)): Boolean", "Whether it has an element.")
def _not_empty(source: Collection) -> bool:
    return bool(source.items)


def _membership(signature: str, doc: str, otherwise: Value) -> Callable[[Body], Body]:
    """Declares a search for a value, and for USE the same with a result for an undefined collection."""

    def declare(body: Body) -> Body:
        @wraps(body)
        def total(source: Collection | None, value: Value) -> Value:
            return otherwise if source is None else body(source, value)

        in_use = f"The same, and {str(otherwise).lower()} on an undefined collection."
        operation(signature, doc, dialects=BEYOND_USE, takes_undefined=_ELEMENT)(body)
        operation(signature, in_use, dialects=[USE], takes_undefined=(0, 1))(total)
        return body

    return declare


@_membership("includes(Collection(T), T): Boolean", "Whether the value is an element.", False)
def _includes(source: Collection, value: Value) -> bool:
    return key(value) in source.counts


@_membership("excludes(Collection(T), T): Boolean", "Whether the value is no element.", False)
def _excludes(source: Collection, value: Value) -> bool:
    return key(value) not in source.counts


@_membership("count(Collection(T), T): Integer", "How often the value occurs.", 0)
def _count(source: Collection, value: Value) -> int:
    return source.counts[key(value)]


@operation("includesAll(Collection(T), Collection(T)): Boolean", "Whether it has every element of the other.")
def _includes_all(source: Collection, other: Collection) -> bool:
    return other.counts.keys() <= source.counts.keys()


@operation("excludesAll(Collection(T), Collection(T)): Boolean", "Whether it has no element of the other.")
def _excludes_all(source: Collection, other: Collection) -> bool:
    return source.counts.keys().isdisjoint(other.counts.keys())


@operation("single(Collection(T)): T", "The only element, else undefined.", dialects=[USE])
def _single(source: Collection) -> Value:
    return source.items[0] if len(source.items) == 1 else None


@operation("sum(Collection(Integer)): Integer", "The sum. Undefined if an element is.")
def _sum(source: Collection) -> Value:
    return None if None in source.items else sum(source.items)


@operation(
    "sum(Collection(Real)): Real", "The sum, added up in order. Undefined if an element is.", dialects=[USE]
)
def _running_sum(source: Collection) -> float | None:
    if None in source.items:
        return None
    total = 0.0
    for item in source.items:
        total += item
    return total


@operation(
    "sum(Collection(Real)): Real", "The sum, rounded once. Undefined if an element is.", dialects=BEYOND_USE
)
def _exact_sum(source: Collection) -> float | None:
    if source.items and all(item.__class__ is int for item in source.items):
        return sum(source.items)
    try:
        return None if None in source.items else math.fsum(source.items)
    except (OverflowError, ValueError):
        return _running_sum(source)


def _extreme(choose: Callable[..., Value], source: Collection) -> Value:
    if not source.items or None in source.items:
        return None
    return choose(source.items) if isinstance(source.items[0], str) else extreme(choose, *source.items)


@operation("min(Collection(String)): String", "The earliest text.", dialects=BEYOND_USE)
@operation("min(Collection(N)): N", "The least element. Undefined if there is none, or one is undefined.")
def _min(source: Collection) -> Value:
    return _extreme(min, source)


@operation("max(Collection(String)): String", "The latest text.", dialects=BEYOND_USE)
@operation("max(Collection(N)): N", "The greatest element. Undefined if there is none, or one is undefined.")
def _max(source: Collection) -> Value:
    return _extreme(max, source)


@operation("including(Collection(T), T): Same(T)", "With the value added.", takes_undefined=_ELEMENT)
def _including(source: Collection, value: Value) -> Collection:
    if source.kind.is_unique and value in source.items and any(equal(value, item) for item in source.items):
        return source
    check_collection_size(len(source.items) + 1)
    return Collection(source.kind, (*source.items, value))


@operation(
    "excluding(Collection(T), T): Same(T)", "Without any occurrence of the value.", takes_undefined=_ELEMENT
)
def _excluding(source: Collection, value: Value) -> Collection:
    return _those(source, lambda item: not equal(item, value))


@operation("union(Collection(T), Collection(T)): Bag(T)", "The elements of both.", dialects=[ECLIPSE])
@operation("union(Bag(T), Set(T)): Bag(T)", "The elements of both.")
@operation("union(Set(T), Bag(T)): Bag(T)", "The elements of both.")
@operation("union(Bag(T), Bag(T)): Bag(T)", "The elements of both.")
@operation("union(OrderedSet(T), Set(T)): Set(T)", "The elements of both.", dialects=BEYOND_USE)
@operation("union(Set(T), OrderedSet(T)): Set(T)", "The elements of both.", dialects=BEYOND_USE)
@operation("union(OrderedSet(T), OrderedSet(T)): OrderedSet(T)", "One after the other, without repeats.")
@operation("union(Sequence(T), Sequence(T)): Sequence(T)", "One after the other.")
@operation("union(Set(T), Set(T)): Set(T)", "The elements of both.")
def _union(source: Collection, other: Collection) -> Collection:
    check_collection_size(len(source.items) + len(other.items))
    mixed = Kind.SET if source.kind.is_unique and other.kind.is_unique else Kind.BAG
    return make_collection(source.kind if source.kind is other.kind else mixed, source.items + other.items)


@operation("intersection(Collection(T), Collection(T)): Bag(T)", "The common elements.", dialects=[ECLIPSE])
@operation("intersection(Collection(T), OrderedSet(T)): Set(T)", "The common elements.", dialects=BEYOND_USE)
@operation("intersection(OrderedSet(T), Collection(T)): Set(T)", "The common elements.", dialects=BEYOND_USE)
@operation("intersection(Collection(T), Set(T)): Set(T)", "The common elements.", dialects=BEYOND_USE)
@operation("intersection(Set(T), Collection(T)): Set(T)", "The common elements.", dialects=BEYOND_USE)
@operation("intersection(Bag(T), Bag(T)): Bag(T)", "The common elements, as often as both have them.")
@operation("intersection(Bag(T), Set(T)): Set(T)", "The common elements.", dialects=[USE])
@operation("intersection(Set(T), Bag(T)): Set(T)", "The common elements.", dialects=[USE])
@operation("intersection(Set(T), Set(T)): Set(T)", "The common elements.", dialects=[USE])
def _intersection(source: Collection, other: Collection) -> Collection:
    left = other.counts.copy()

    def take(item: Value) -> bool:
        left[key(item)] -= 1
        return left[key(item)] >= 0

    kind = Kind.SET if source.kind.is_unique or other.kind.is_unique else Kind.BAG
    return make_collection(kind, filter(take, source.items))


@operation(
    "excludingAll(Collection(T), Collection(T)): Same(T)",
    "Without the other's elements.",
    dialects=BEYOND_USE,
)
@operation(
    "-(OrderedSet(T), Collection(T)): OrderedSet(T)", "Without the other's elements.", dialects=BEYOND_USE
)
@operation("-(Set(T), OrderedSet(T)): Set(T)", "Without the other's elements.", dialects=BEYOND_USE)
@operation("-(Set(T), Set(T)): Set(T)", "Without the other's elements.")
def _difference(source: Collection, other: Collection) -> Collection:
    return _those(source, lambda item: key(item) not in other.counts)


@operation("symmetricDifference(Set(T), Set(T)): Set(T)", "The elements that only one of the two has.")
def _symmetric_difference(source: Collection, other: Collection) -> Collection:
    return Collection(Kind.SET, _difference(source, other).items + _difference(other, source).items)


@operation(
    "appendAll(Ordered(T), Collection(T)): Same(T)",
    "With the other's elements at the end.",
    dialects=[ECLIPSE],
)
@operation(
    "includingAll(Collection(T), Collection(T)): Same(T)",
    "With the other's elements added.",
    dialects=BEYOND_USE,
)
def _including_all(source: Collection, other: Collection) -> Collection:
    return make_collection(source.kind, source.items + other.items)


@operation(
    "prependAll(Ordered(T), Collection(T)): Same(T)",
    "With the other's elements at the start.",
    dialects=[ECLIPSE],
)
def _prepend_all(source: Collection, other: Collection) -> Collection:
    return make_collection(source.kind, other.items + source.items)


def _product_type(source: Type, other: Type) -> Type | None:
    if not (isinstance(source, CollectionType) and isinstance(other, CollectionType)):
        return None
    return CollectionType(Kind.SET, TupleType((("first", source.element), ("second", other.element))))


@operation(
    "product(Collection(T), Collection(U)): Set(Tuple(first:T,second:U))", "All pairs.", typing=_product_type
)
def _product(source: Collection, other: Collection) -> Collection:
    check_collection_size(len(source.items) * len(other.items))
    pairs = (
        TupleValue({"first": first, "second": second}) for first in source.items for second in other.items
    )
    return make_collection(Kind.SET, pairs)


def flattened(items: Iterable[Value]) -> list[Value]:
    """One level of nesting less."""
    flat: list[Value] = []
    for item in items:
        if isinstance(item, Collection):
            flat += item.items
            check_collection_size(len(flat))
        else:
            flat.append(item)
    return flat


def _one_level_less(source: Type) -> Type:
    if isinstance(source, CollectionType) and isinstance(source.element, CollectionType):
        return CollectionType(source.kind, source.element.element)
    return source


def _flat_type(source: Type) -> Type:
    flatter = _one_level_less(source)
    return source if flatter is source else _flat_type(flatter)


@operation(
    "flatten(Collection(T)): Same(U)",
    "With the elements of its inner collections: one level less.",
    dialects=[USE, STANDARD],
    contextual=True,
    typing=_one_level_less,
)
def _flatten(interpreter: Interpreter, source: Collection) -> Collection:
    if not source.kind.is_ordered:
        return make_collection(source.kind, flattened(source.items))
    inner = (
        _as_sequence(interpreter, item) if isinstance(item, Collection) else item for item in source.items
    )
    return make_collection(source.kind, flattened(inner))


@operation("flatten(Collection(T)): Same(U)", "Without any nesting.", dialects=[ECLIPSE], typing=_flat_type)
def _flatten_fully(source: Collection) -> Collection:
    items = list(source.items)
    while any(isinstance(item, Collection) for item in items):
        items = flattened(items)
    return make_collection(source.kind, items)


@operation("asSet(Collection(T)): Set(T)", "The distinct elements.")
def _as_set(source: Collection) -> Collection:
    return source if source.kind is Kind.SET else make_collection(Kind.SET, source.items)


@operation("asBag(Collection(T)): Bag(T)", "The elements, without their order.")
def _as_bag(source: Collection) -> Collection:
    return Collection(Kind.BAG, source.items)


@operation(
    "asSequence(Collection(T)): Sequence(T)",
    "The elements in order. A Set or Bag is sorted, except in the Eclipse dialect.",
    contextual=True,
)
def _as_sequence(interpreter: Interpreter, source: Collection) -> Collection:
    items = source.items if interpreter.dialect is ECLIPSE else in_order(source, interpreter.world)
    return source if source.kind is Kind.SEQUENCE else Collection(Kind.SEQUENCE, items)


@operation("asOrderedSet(Collection(T)): OrderedSet(T)", "The same, without repeats.", contextual=True)
def _as_ordered_set(interpreter: Interpreter, source: Collection) -> Collection:
    return make_collection(Kind.ORDERED_SET, _as_sequence(interpreter, source).items)


@operation("at(Ordered(T), Integer): T", "The element at a position, from 1. Undefined out of range.")
def _at(source: Collection, index: int) -> Value:
    return source.items[index - 1] if 1 <= index <= len(source.items) else None


@operation("first(Ordered(T)): T", "The first element. Undefined if there is none.")
def _first(source: Collection) -> Value:
    return source.items[0] if source.items else None


@operation("last(Ordered(T)): T", "The last element. Undefined if there is none.")
def _last(source: Collection) -> Value:
    return source.items[-1] if source.items else None


@operation(
    "indexOf(Ordered(T), T): Integer",
    "Where the value first occurs, else undefined.",
    takes_undefined=_ELEMENT,
)
def _index_of(source: Collection, value: Value) -> int | None:
    return next((index for index, item in enumerate(source.items, 1) if equal(item, value)), None)


@operation("append(Ordered(T), T): Same(T)", "With the value at the end.", takes_undefined=_ELEMENT)
def _append(source: Collection, value: Value) -> Collection:
    return _including(source, value)


@operation("prepend(Ordered(T), T): Same(T)", "With the value at the start.", takes_undefined=_ELEMENT)
def _prepend(source: Collection, value: Value) -> Collection:
    if source.kind.is_unique and key(value) in source.counts:
        return source
    return make_collection(source.kind, (value, *source.items))


@operation("insertAt(Ordered(T), Integer, T): Same(T)", "The same, and undefined for null.", dialects=[USE])
@operation(
    "insertAt(Ordered(T), Integer, T): Same(T)",
    "With the value at a position. Undefined out of range.",
    dialects=BEYOND_USE,
    takes_undefined=(2,),
)
def _insert_at(source: Collection, index: int, value: Value) -> Collection | None:
    if not 1 <= index <= len(source.items) + 1:
        return None
    return make_collection(source.kind, (*source.items[: index - 1], value, *source.items[index - 1 :]))


@operation("subOrderedSet(OrderedSet(T), Integer, Integer): OrderedSet(T)", "The same, for an OrderedSet.")
@operation(
    "subSequence(Sequence(T), Integer, Integer): Sequence(T)",
    "From one position to another, both included. Undefined for a bad range.",
)
def _slice(source: Collection, first: int, last: int) -> Collection | None:
    return (
        Collection(source.kind, source.items[first - 1 : last])
        if 1 <= first <= last <= len(source.items)
        else None
    )


@operation("reverse(Ordered(T)): Same(T)", "In the opposite order.")
def _reverse(source: Collection) -> Collection:
    return Collection(source.kind, source.items[::-1])


@operation(
    "joinWith(Ordered(String), String): String",
    "The texts with a separator between them. Undefined if any is.",
    dialects=BEYOND_USE,
)
def _join_with(texts: Collection, separator: str) -> str | None:
    if None in texts.items:
        return None
    check_string_size(sum(map(len, texts.items)) + len(texts.items) * len(separator))
    return separator.join(texts.items)
