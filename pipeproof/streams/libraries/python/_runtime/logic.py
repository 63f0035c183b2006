"""OCL's undefined value, its logic and its equality. None is undefined, a dict an object, a list the rest."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

Later = Callable[[], Any]


def strictly(function: Callable[..., Any], *operands: Any) -> Any:
    return None if None in operands else function(*operands)


def with_element(function: Callable[..., Any], *operands: Any) -> Any:
    """The last operand may be undefined."""
    return None if None in operands[:-1] else function(*operands)


def both(left: bool | None, later: Later) -> bool | None:
    return False if left is False or (right := later()) is False else left and right


def either(left: bool | None, later: Later) -> bool | None:
    return True if left or (right := later()) else None if left is None else right


def implies(left: bool | None, later: Later) -> bool | None:
    return either(None if left is None else not left, later)


def negation(value: bool) -> bool:
    return not value


def branch(condition: bool | None, then: Later, otherwise: Later) -> Any:
    return None if condition is None else then() if condition else otherwise()


def bind(value: Any, body: Callable[[Any], Any]) -> Any:
    return body(value)


def key(value: Any) -> Hashable:
    """Equal for equal values: an object is only itself, and NaN is NaN."""
    if type(value) is dict:
        return dict, id(value)
    if type(value) is list:
        return tuple(map(key, value))
    return value if value == value else float


def equal(left: Any, right: Any) -> bool:
    return key(left) == key(right)


def unequal(left: Any, right: Any) -> bool:
    return key(left) != key(right)


def read(source: dict[str, Any], name: str) -> Any:
    return source[name]


def holder(source: dict[str, Any], opposite: str) -> Any:
    return source.get(opposite)


def is_of(value: Any, classes: list[str | None]) -> bool:
    return (value and value["$type"]) in classes
