"""OCL's arithmetic, and the order of numbers and of texts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

add, subtract, multiply, negate = operator.add, operator.sub, operator.mul, operator.neg
less, at_most, more, at_least = operator.lt, operator.le, operator.gt, operator.ge
absolute, real = abs, float


def divide(left: float, right: float) -> float | None:
    return left / right if right else None


def quotient(left: int, right: int) -> int | None:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1) if right else None


def remainder(left: int, right: int) -> int | None:
    return abs(left) % abs(right) * (-1 if left < 0 else 1) if right else None


def _extreme(choose: Callable[..., Any], items: list[Any]) -> Any:
    if not items or None in items:
        return None
    if any(each != each for each in items):
        return math.nan
    chosen = choose(items)
    is_real = any(type(each) is float for each in items) and abs(chosen) <= 2**53
    return float(chosen) if is_real else chosen


def least(items: list[Any]) -> Any:
    return _extreme(min, items)


def greatest(items: list[Any]) -> Any:
    return _extreme(max, items)


def lesser(left: Any, right: Any) -> Any:
    return least([left, right])


def greater(left: Any, right: Any) -> Any:
    return greatest([left, right])


def floor(number: float) -> int | None:
    return math.floor(number) if type(number) is int or math.isfinite(number) else None


def ceiling(number: float) -> int | None:
    return None if (below := floor(-number)) is None else -below


def nearest(number: float) -> int | None:
    return None if (below := floor(number)) is None else below + (number - below >= 0.5)


def sign(number: float) -> int:
    return (number > 0) - (number < 0)


def root(number: float) -> float | None:
    return None if number < 0 else math.sqrt(number)


def _finite(function: Callable[..., float]) -> Callable[..., float | None]:
    def apply(*operands: float) -> float | None:
        try:
            result = function(*operands)
        except (ValueError, OverflowError):
            return None
        return result if math.isfinite(result) else None

    return apply


power, exp, ln, log10 = _finite(math.pow), _finite(math.exp), _finite(math.log), _finite(math.log10)


def total(items: list[Any]) -> Any:
    return None if None in items else sum(items)


def real_total(items: list[Any]) -> Any:
    """Rounded once."""
    if None in items or (items and all(type(each) is int for each in items)):
        return total(items)
    try:
        return math.fsum(items)
    except (OverflowError, ValueError):
        running = 0.0
        for each in items:
            running += each
        return running
