"""OCL's operations on dates and times, which are ISO text. On other text they are undefined."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from .values import as_time, iso_text

_TIME = re.compile(r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?")
_MOMENT = re.compile(rf"([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})(?:[T ]({_TIME.pattern}))?")


def _day(text: str) -> datetime | None:
    try:
        if match := _MOMENT.fullmatch(text):
            day = datetime.fromisoformat(match[1])
            return datetime.combine(day, as_time(match[2])) if match[2] else day
    except ValueError:
        pass
    return None


def _moment(text: str) -> datetime | None:
    return _day(f"1970-01-01T{text}" if _TIME.fullmatch(text) else text)


def _part(read: Callable[[str], datetime | None], of: Callable[[datetime], Any]) -> Callable[[str], Any]:
    return lambda text: of(moment) if (moment := read(text)) else None


year = _part(_day, lambda moment: moment.year)
month = _part(_day, lambda moment: moment.month)
day = _part(_day, lambda moment: moment.day)
day_of_week = _part(_day, datetime.isoweekday)
day_of_year = _part(_day, lambda moment: moment.timetuple().tm_yday)
hour = _part(_moment, lambda moment: moment.hour)
minute = _part(_moment, lambda moment: moment.minute)
second = _part(_moment, lambda moment: moment.second)
to_date = _part(_day, lambda moment: iso_text(moment.date()))
to_date_time = _part(_day, iso_text)
to_time = _part(_moment, lambda moment: iso_text(moment.time()))


def without_zone(instant: str) -> str:
    return instant[:-1]


def plus_days(text: str, days: int) -> str | None:
    try:
        later = moment + timedelta(days) if (moment := _day(text)) else None
    except OverflowError:
        return None
    return iso_text(later.date() if len(text) == 10 else later) if later else None


def days_until(first: str, last: str) -> int | None:
    start, end = _day(first), _day(last)
    return (end.date() - start.date()).days if start and end else None


def seconds_until(first: str, last: str) -> float | None:
    start, end = _moment(first), _moment(last)
    return (end - start).total_seconds() if start and end else None


def in_zone(text: str, zone: str) -> str | None:
    try:
        local = (moment := _day(text)) and moment.replace(tzinfo=timezone.utc).astimezone(ZoneInfo(zone))  # noqa: UP017
    except OverflowError:
        return None
    return iso_text(local.replace(tzinfo=None)) if local else None


def parse(text: str, format: str, pattern: re.Pattern[str]) -> str | None:
    """`pattern` matches the texts of the format, as strptime alone is lenient."""
    try:
        moment = datetime.strptime(text, format) if pattern.fullmatch(text) else None
        return iso_text(moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())) if moment else None
    except (ValueError, OverflowError):
        return None


def format_time(text: str, format: str) -> str | None:
    if not (moment := _moment(text)):
        return None
    fixed = {"%Y": f"{moment.year:04}", "%z": "+0000"}
    return moment.strftime(re.sub("%.", lambda match: fixed.get(match[0], match[0]), format))
