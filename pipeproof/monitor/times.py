"""Instants and durations, as whole microseconds. An instant counts from 1970, in UTC."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime, timedelta

from pipeproof.metamodel.outline import Node, as_text, mismatch
from pipeproof.ocl.library.dates import iso_text

SECOND = 1_000_000
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_FIRST, _LAST = ((each - _EPOCH) // _MICROSECOND for each in (datetime.min, datetime.max))
_UNITS = {"ms": 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86_400 * SECOND}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) *(ms|s|m|h|d) *")


def now() -> int:
    return time.time_ns() // 1000


def read_instant(text: str) -> int | None:
    """From ISO 8601. A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        return None
    instant = (moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)) // _MICROSECOND
    return instant if _FIRST <= instant <= _LAST else None


def ocl_text(instant: int) -> str:
    """As OCL holds a dateTime."""
    return iso_text(_EPOCH + timedelta(0, 0, instant))


def report_text(instant: int) -> str:
    return f"{ocl_text(instant)}Z"


def read_duration(node: Node) -> int:
    text = as_text(node).strip()
    length = round(sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text)))
    if _PART.sub("", text) or not 0 < length < _LAST:
        raise mismatch(node, "a duration such as 30m or 1h30m", f"The units are {', '.join(_UNITS)}.")
    return length
