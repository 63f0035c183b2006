"""OCL's operations on text. Positions count characters, from 1."""

from __future__ import annotations

import math
import operator
import re
from decimal import Decimal
from typing import Any

length, characters, concat, contains = len, list, operator.add, operator.contains
upper, lower, starts_with, ends_with = str.upper, str.lower, str.startswith, str.endswith
_REAL = re.compile(
    r"\s*([+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity))\s*", re.ASCII
)


def character(text: str, place: int) -> str | None:
    return text[place - 1] if 1 <= place <= len(text) else None


def substring(text: str, first: int, last: int) -> str:
    return text[first - 1 : last] if 1 <= first <= last <= len(text) else ""


def index_of(text: str, part: str) -> int:
    return text.find(part) + 1 if text else 0


def last_index_of(text: str, part: str) -> int:
    return text.rfind(part) + 1


def same_letters(left: str, right: str) -> bool:
    return left.lower() == right.lower()


def trim(text: str) -> str:
    return text.strip(" \t\n\r\f\v")


def replace(text: str, old: str, new: str) -> str:
    return text.replace(old, new) if old else text


def matches(text: str, pattern: re.Pattern[str]) -> bool:
    return pattern.fullmatch(text) is not None


def _substitute(text: str, pattern: re.Pattern[str], pieces: list[Any], count: int) -> str:
    return pattern.sub(lambda m: "".join(p if type(p) is str else m[p] or "" for p in pieces), text, count)


def replace_all(text: str, pattern: re.Pattern[str], pieces: list[Any]) -> str:
    """A piece is text, or the number of a group."""
    return _substitute(text, pattern, pieces, 0)


def replace_first(text: str, pattern: re.Pattern[str], pieces: list[Any]) -> str:
    return _substitute(text, pattern, pieces, 1)


def split(text: str, pattern: re.Pattern[str]) -> list[str]:
    parts, start = [], 0
    for match in pattern.finditer(text):
        if match.end():
            parts.append(text[start : match.start()])
            start = match.end()
    parts.append(text[start:])
    while text and parts and not parts[-1]:
        parts.pop()
    return parts


def join(parts: list[Any], separator: str) -> str | None:
    return None if None in parts else separator.join(parts)


def to_integer(text: str) -> int | None:
    return int(text) if re.fullmatch("[+-]?[0-9]{1,4000}", text) else None


def to_real(text: str) -> float | None:
    return float(match[1]) if (match := _REAL.fullmatch(text)) else None


def to_boolean(text: str) -> bool:
    return text.lower() == "true"


def spell(value: Any) -> str:
    """A Real is written as Java writes it."""
    if type(value) is not float:
        return str(value).lower() if type(value) is bool else str(value)
    if not math.isfinite(value):
        return {"inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), "NaN")
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    decimal = Decimal(repr(abs(value)))
    digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or '0'}E{decimal.adjusted()}"
