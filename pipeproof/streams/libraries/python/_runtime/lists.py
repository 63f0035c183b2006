"""OCL's collections, all lists here. The generated code asks for `distinct` where a Set needs it."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

from .logic import key

Items = list[Any]
Body = Callable[[Any], Any]

size, is_empty, not_empty, concat = len, operator.not_, bool, operator.add


def of_one(value: Any) -> Items:
    return [] if value is None else [value]


def between(first: int, last: int) -> Items:
    if last - first >= 5_000_000:
        raise OverflowError
    return list(range(first, last + 1))


def distinct(items: Items) -> Items:
    found: dict[Any, Any] = {}
    for each in items:
        found.setdefault(key(each), each)
    return list(found.values())


def has_repeats(items: Items) -> bool:
    return len(items) > 1 and len(set(map(key, items))) < len(items)


def same_items(left: Items | None, right: Items | None) -> bool:
    if left is None or right is None:
        return left is right
    return Counter(map(key, left)) == Counter(map(key, right))


def includes(items: Items, value: Any) -> bool:
    return key(value) in map(key, items)


def excludes(items: Items, value: Any) -> bool:
    return not includes(items, value)


def count(items: Items, value: Any) -> int:
    return list(map(key, items)).count(key(value))


def index_of(items: Items, value: Any) -> int | None:
    return list(map(key, items)).index(key(value)) + 1 if includes(items, value) else None


def includes_all(items: Items, others: Items) -> bool:
    return not without_all(others, items)


def excludes_all(items: Items, others: Items) -> bool:
    return not intersection(items, others)


def append(items: Items, value: Any) -> Items:
    return [*items, value]


def prepend(items: Items, value: Any) -> Items:
    return [value, *items]


def prepend_new(items: Items, value: Any) -> Items:
    return items if includes(items, value) else [value, *items]


def insert_at(items: Items, place: int, value: Any) -> Items | None:
    return [*items[: place - 1], value, *items[place - 1 :]] if 1 <= place <= len(items) + 1 else None


def without(items: Items, value: Any) -> Items:
    return without_all(items, [value])


def without_all(items: Items, others: Items) -> Items:
    gone = set(map(key, others))
    return [each for each in items if key(each) not in gone]


def intersection(items: Items, others: Items) -> Items:
    left, found = Counter(map(key, others)), []
    for each in items:
        left[key(each)] -= 1
        found += [each] * (left[key(each)] >= 0)
    return found


def symmetric_difference(items: Items, others: Items) -> Items:
    return without_all(items, others) + without_all(others, items)


def product(items: Items, others: Items) -> Items:
    return [[first, second] for first in items for second in others]


def flatten(items: Items) -> Items:
    return [each for inner in items for each in ([None] if inner is None else inner)]


def at(items: Items, place: int) -> Any:
    return items[place - 1] if 1 <= place <= len(items) else None


def first(items: Items) -> Any:
    return at(items, 1)


def last(items: Items) -> Any:
    return at(items, len(items))


def part(items: Items, start: int, end: int) -> Items | None:
    return items[start - 1 : end] if 1 <= start <= end <= len(items) else None


def reverse(items: Items) -> Items:
    return items[::-1]


def ascending(items: Items) -> Items:
    """Objects keep the order of the record, and texts sort by UTF-16 units."""

    def rank(value: Any) -> Any:
        return (
            value["$place"]
            if type(value) is dict
            else value.encode("utf-16-be")
            if type(value) is str
            else value
        )

    return sorted_by(items, rank)


def for_all(items: Items, body: Body) -> bool:
    return all(map(body, items))


def exists(items: Items, body: Body) -> bool:
    return any(map(body, items))


def one(items: Items, body: Body) -> bool:
    return len(select(items, body)) == 1


def find(items: Items, body: Body) -> Any:
    return next(filter(body, items), None)


def select(items: Items, body: Body) -> Items:
    return list(filter(body, items))


def reject(items: Items, body: Body) -> Items:
    return [each for each in items if not body(each)]


def collect(items: Items, body: Body) -> Items:
    return list(map(body, items))


def is_unique(items: Items, body: Body) -> bool:
    return not has_repeats(collect(items, body))


def sorted_by(items: Items, body: Body) -> Items:
    def rank(item: Any) -> tuple[bool, bool, Any]:
        value = body(item)
        return value is not None, value != value, value

    return sorted(items, key=rank)


def closure(items: Items, body: Body) -> Items:
    """The body gives a list."""
    reached: dict[Any, Any] = {}
    pending = items[::-1]
    while pending:
        if key(each := pending.pop()) not in reached:
            reached[key(each)] = each
            if len(reached) > 5_000_000:
                raise OverflowError
            if each is not None:
                pending += reversed(flatten([body(each)]))
    return list(reached.values())


def iterate(items: Items, body: Callable[[Any], Body], total: Any) -> Any:
    for each in items:
        total = body(each)(total)
    return total
