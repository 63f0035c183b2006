"""Plain values: a record as dicts and lists, with enumeration literals and times as text.

Each function takes a value in any form that is accepted, and gives its one plain form.
"""

from __future__ import annotations

import datetime as dt
import math
import numbers
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from .errors import RecordError

Plain = dict[str, Any]

_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"({_CLOCK})(?::([0-5][0-9])(?:\.([0-9]{{1,9}}))?)?"
_ANY_DATE, _ANY_TIME = re.compile(_DATE), re.compile(_TIME)
_ANY_INSTANT = re.compile(rf"({_DATE})[T ]{_TIME}(?:Z|([+-])([01][0-9]|2[0-3]):?([0-5][0-9]))?")
is_plain_instant = re.compile(rf"{_DATE}T{_CLOCK}:[0-5][0-9](?:\.[0-9]{{0,5}}[1-9])?Z").fullmatch
NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
KNOWN_DATES: set[str] = set()
"""Those that have been checked. A stream has few."""


def string(value: Any) -> str:
    if type(value) is str and value.isascii():
        return value
    if not isinstance(value, str):
        raise RecordError("expected text")
    try:
        return value.encode().decode()
    except UnicodeError:
        raise RecordError("the text has half of a surrogate pair") from None


def integer(value: Any) -> int:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    if isinstance(value, bool) or not (is_whole or isinstance(value, numbers.Integral)):
        raise RecordError("expected a whole number")
    if not -(2**63) <= int(value) < 2**63:
        raise RecordError("the number does not fit 64 bits")
    return int(value)


def double(value: Any) -> float:
    if isinstance(value, str) and value in NON_FINITE:
        return NON_FINITE[value]
    if isinstance(value, bool) or not isinstance(value, (numbers.Real, Decimal)):
        raise RecordError("expected a number")
    try:
        return float(value)
    except (OverflowError, ValueError):
        raise RecordError("the number does not fit a double") from None


def boolean(value: Any) -> bool:
    if isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and value.ndim == 0):  # NumPy's
        return bool(value)
    raise RecordError("expected true or false")


def date(value: Any) -> str:
    if isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        return value.isoformat()
    try:
        text = dt.date.fromisoformat(_match(_ANY_DATE, value)[0]).isoformat()
    except ValueError:
        raise RecordError("expected a date such as 2024-01-31") from None
    if len(KNOWN_DATES) > 50_000:
        KNOWN_DATES.clear()
    KNOWN_DATES.add(text)
    return text


def date_time(value: Any) -> str:
    """In UTC, as is a time that states no zone."""
    if type(value) is str and value[:10] in KNOWN_DATES and is_plain_instant(value):
        return value
    try:
        moment = value if isinstance(value, dt.datetime) else as_datetime(value)
        moment = dt.datetime.combine(moment.date(), moment.time()) - (moment.utcoffset() or dt.timedelta())
    except (ValueError, OverflowError):
        raise RecordError("expected a date and time such as 2024-01-31T12:00:00Z") from None
    return f"{iso_text(moment)}Z"


def time(value: Any) -> str:
    try:
        return iso_text(value if isinstance(value, dt.time) and not value.tzinfo else as_time(value))
    except ValueError:
        raise RecordError("expected a time such as 12:00:00") from None


def as_datetime(text: str) -> dt.datetime:
    day, clock, second, fraction, sign, hours, minutes = _match(_ANY_INSTANT, text).groups()
    offset = dt.timedelta(hours=int(sign + hours), minutes=int(sign + minutes)) if sign else dt.timedelta()
    day = date(day) if day not in KNOWN_DATES else day
    return dt.datetime.combine(
        dt.date.fromisoformat(day), _clock(clock, second, fraction), dt.timezone(offset)
    )


def as_time(text: str) -> dt.time:
    return _clock(*_match(_ANY_TIME, text).groups())


def _clock(clock: str, second: str | None, fraction: str | None) -> dt.time:
    return dt.time(int(clock[:2]), int(clock[3:]), int(second or 0), int((fraction or "").ljust(6, "0")[:6]))


def _match(pattern: re.Pattern[str], value: Any) -> re.Match[str]:
    if not (isinstance(value, str) and (match := pattern.fullmatch(value))):
        raise ValueError
    return match


def iso_text(value: dt.date | dt.time) -> str:
    text = value.isoformat()
    return text.rstrip("0") if "." in text else text


def literal(value: Any, literals: Collection[str], enumeration: str) -> str:
    name = value.value if isinstance(value, Enum) else value
    if not isinstance(name, str) or name not in literals:
        raise RecordError(f"expected a literal of {enumeration}: {', '.join(literals)}")
    return str(name)


def mapping(value: Any) -> Mapping[str, Any]:
    found = value._entries() if hasattr(value, "_entries") else value
    if not isinstance(found, Mapping):
        raise RecordError("expected an object")
    return found


def unknown_key(given: Mapping[str, Any], known: Collection[str], cls: str) -> RecordError:
    return RecordError(f"{cls} has no such attribute", next(str(key) for key in given if key not in known))


def items(value: Any, read: Callable[..., Any], *arguments: Any) -> list[Any]:
    if not isinstance(value, (list, tuple, set, frozenset)):
        raise RecordError("expected a list")
    found: list[Any] = []
    try:
        for each in value:
            found.append(read(each, *arguments))
    except RecordError as error:
        raise error.within(f"[{len(found)}]") from None
    return found


def variant(value: Any, is_strict: bool, declared: str, readers: Mapping[str, Callable[..., Plain]]) -> Plain:
    """An object of an attribute that admits several classes."""
    given = mapping(value)
    name = declared if given.get("$type") is None else given["$type"]
    if not isinstance(name, str) or name not in readers:
        raise RecordError(f'expected "$type" to be one of {", ".join(readers)}')
    return {"$type": name, **readers[name](given, is_strict)}
