"""Dates and times, which are ISO text: `2024-12-31`, `2024-12-31T23:59:00` and `23:59:00`.

An operation on text that spells none is undefined.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pipeproof.ocl.dialect import STANDARD
from pipeproof.ocl.library.definitions import Body, operation
from pipeproof.ocl.limits import EvaluationError

# Databases are more lenient than Python, so both engines ask these patterns first.
ISO_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"
_OFFSET = r"[+-]([01][0-9]|2[0-3]):?[0-5][0-9]"
_YEAR = r"([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
ISO_MOMENT = rf"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}([T ]{ISO_TIME})?"
_DIRECTIVES = {
    "Y": _YEAR,
    "y": "[0-9]{2}",
    **dict.fromkeys("mdHI", "[0-9]{1,2}"),
    **dict.fromkeys("MS", "[0-5]?[0-9]"),
    "f": "[0-9]{1,6}",
    "j": "[0-9]{1,3}",
    **dict.fromkeys("ba", "[A-Za-z]{3}"),
    **dict.fromkeys("BA", "[A-Za-z]{3,9}"),
    "p": "[AaPp][Mm]",
    "z": _OFFSET,
    "%": "%",
}


def _declare(signature: str, doc: str) -> Callable[[Body], Body]:
    return operation(signature, doc, dialects=[STANDARD])


def iso_text(value: date | time) -> str:
    text = value.isoformat()
    return text.rstrip("0") if "." in text else text


@lru_cache(maxsize=64)
def format_pattern(format: str) -> str:
    """The regular expression for the texts that a `strptime` format can read."""
    directives = re.findall("%(.?)", format, re.DOTALL)
    for letter in directives:
        if letter not in _DIRECTIVES or (letter != "%" and directives.count(letter) > 1):
            known = " ".join(f"%{each}" for each in _DIRECTIVES)
            raise EvaluationError(f"a format cannot have %{letter} here; it takes each of {known} once")
    return re.sub(
        "%(.)|[^%]",
        lambda m: _DIRECTIVES[m[1]] if m[1] else re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", m[0]),
        format,
    )


def _moment(text: str) -> datetime | None:
    try:
        if re.fullmatch(ISO_TIME, text):
            return datetime.fromisoformat(f"1970-01-01T{text}")
        return datetime.fromisoformat(text) if re.fullmatch(ISO_MOMENT, text) else None
    except ValueError:
        return None


def _day(text: str) -> datetime | None:
    return None if re.fullmatch(ISO_TIME, text) else _moment(text)


def _parse(text: str, format: str) -> datetime | None:
    try:
        moment = datetime.strptime(text, format) if re.fullmatch(format_pattern(format), text) else None
        return moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _part(name: str, doc: str, read: Callable[[str], datetime | None], of: Callable[[datetime], int]) -> None:
    def body(text: str) -> int | None:
        return of(moment) if (moment := read(text)) else None

    _declare(f"{name}(String): Integer", doc)(body)


_part("year", "The year.", _day, lambda moment: moment.year)
_part("month", "The month, from 1.", _day, lambda moment: moment.month)
_part("day", "The day of the month.", _day, lambda moment: moment.day)
_part("dayOfWeek", "1 for Monday, 7 for Sunday.", _day, datetime.isoweekday)
_part("dayOfYear", "From 1.", _day, lambda moment: moment.timetuple().tm_yday)
_part("hour", "The hour.", _moment, lambda moment: moment.hour)
_part("minute", "The minute.", _moment, lambda moment: moment.minute)
_part("second", "The whole second.", _moment, lambda moment: moment.second)


@_declare("toDate(String): String", "The date in ISO text.")
@_declare("toDate(String, String): String", "The date in text of a format such as `'%d/%m/%Y'`.")
def _to_date(text: str, format: str | None = None) -> str | None:
    moment = _day(text) if format is None else _parse(text, format)
    return iso_text(moment.date()) if moment else None


@_declare("toDateTime(String): String", "The date and time in ISO text.")
@_declare("toDateTime(String, String): String", "The date and time in text of a format. With `%z`, in UTC.")
def _to_date_time(text: str, format: str | None = None) -> str | None:
    moment = _day(text) if format is None else _parse(text, format)
    return iso_text(moment) if moment else None


@_declare("toTime(String): String", "The time of day in ISO text.")
@_declare("toTime(String, String): String", "The time of day in text of a format.")
def _to_time(text: str, format: str | None = None) -> str | None:
    moment = _moment(text) if format is None else _parse(text, format)
    return iso_text(moment.time()) if moment else None


@_declare("formatTime(String, String): String", "The date or time as text of a format.")
def _format(text: str, format: str) -> str | None:
    format_pattern(format)
    if not (moment := _moment(text)):
        return None
    fixed = {"%Y": f"{moment.year:04}", "%z": "+0000"}  # the C library leaves these to the platform
    return moment.strftime(re.sub("%.", lambda match: fixed.get(match[0], match[0]), format))


@_declare("plusDays(String, Integer): String", "So many days later. A date stays a date.")
def _plus_days(text: str, days: int) -> str | None:
    try:
        later = moment + timedelta(days) if (moment := _day(text)) else None
    except OverflowError:
        return None
    return iso_text(later.date() if len(text) == 10 else later) if later else None


@_declare("daysUntil(String, String): Integer", "The number of midnights from this date to the other.")
def _days_until(first: str, second: str) -> int | None:
    start, end = _day(first), _day(second)
    return (end.date() - start.date()).days if start and end else None


@_declare("secondsUntil(String, String): Real", "The seconds from this time to the other.")
def _seconds_until(first: str, second: str) -> float | None:
    start, end = _moment(first), _moment(second)
    return (end - start).total_seconds() if start and end else None


@_declare(
    "inZone(String, String): String", "What clocks in a zone such as `'Europe/Madrid'` show at this UTC time."
)
def _in_zone(text: str, zone: str) -> str | None:
    try:
        place = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise EvaluationError(f"there is no time zone {zone!r}") from None
    try:
        local = moment.replace(tzinfo=UTC).astimezone(place) if (moment := _day(text)) else None
    except OverflowError:
        return None
    return iso_text(local.replace(tzinfo=None)) if local else None
