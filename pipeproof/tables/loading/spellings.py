"""The ways in which people spell a value as text, each as a pattern and the SQL that reads it.

Patterns mean the same to Python's `re`, which tries them on a sample, and to DuckDB, which holds every cell
to them. DuckDB's casts alone are too lenient: they round `1.5` to an integer, and accept `1_000` and `0x1F`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from pipeproof.tables.database import SQL_TYPES, sql_text
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.schema import DataType

BLANKS = " \t\u00a0"
_GROUP_MARKS = " \u00a0\u202f'’"
_EXPONENT = r"(?:[eE][+-]?\d{1,4})?"
_SHORT_INTEGER = r"-?(?:0|[1-9]\d{0,17})"
_TRUTH = "(?i:true|false)"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?" + "(?:[ \u202f]?[AaPp][Mm])?"
_MIDNIGHT = r"(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?[Aa][Mm])"
_OFFSET = r"(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))"
_ZONE_NAME = r"(?:\[[\w/+-]+\])?"  # Java, and so KNIME, writes it after the offset
_BEFORE_CLOCK = "(?:T|,? +)"
_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", "(?:0?[1-9]|1[0-2])"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"

Convention = tuple[str, str]
"""A dialect option and its value, where a spelling rests on one: `("decimal", "comma")`."""

DECIMAL_POINT: Convention = ("decimal", "point")
DECIMAL_COMMA: Convention = ("decimal", "comma")
DAY_FIRST: Convention = ("dayFirst", "true")
MONTH_FIRST: Convention = ("dayFirst", "false")


@dataclass(frozen=True, eq=False)
class Spelling:
    type: DataType
    pattern: str
    convert: Callable[[str], str]
    """SQL for the value of a cell that matches. It gives NULL for `1.5` as an integer, or for 30 February."""
    convention: Convention | None = None
    is_wide: bool = False
    remark: str = ""
    """Told to the user, where the reading is more than plain."""
    sure: str | None = None
    """Part of the pattern, on which `convert` cannot fail."""

    @property
    def sql_type(self) -> str:
        return "HUGEINT" if self.is_wide else SQL_TYPES[self.type]

    def matches(self, text: str) -> bool:
        return _compiled(self.pattern).fullmatch(text) is not None

    def matches_sql(self, text: str) -> str:
        return f"regexp_full_match({text}, {sql_text(self.pattern)})"

    def value_sql(self, text: str) -> str:
        return f"CASE WHEN {self.matches_sql(text)} THEN {self.convert(text)} END"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def spellings_of(type: DataType | None, dialect: Dialect, timezone: str | None) -> tuple[Spelling, ...]:
    """The spellings of a type, plainest first. With no type, those from which one is inferred."""
    if type is None and dialect.infer == "numbers":
        return tuple(_inferred_numbers(dialect))
    if type is None:
        has_clock = re.search("%[HI]", dialect.date_format or "")
        return (
            *_stated(DataType.DATE_TIME if has_clock else DataType.DATE, dialect.date_format, timezone),
            *_inferred_numbers(dialect),
            Spelling(DataType.BOOLEAN, _TRUTH, _cast("BOOLEAN")),
            *_dates(dialect, is_inferred=True),
            *_date_times(dialect, timezone, is_inferred=True),
            Spelling(DataType.TIME, r"\d\d:\d\d:\d\d(?:\.\d+)?", _cast("TIME")),
        )
    if type.is_numeric:
        return tuple(_integers(dialect) if type is DataType.INTEGER else _doubles(type, dialect))
    if type is DataType.BOOLEAN:
        pattern = r"(?i:true|false|yes|no|[tfyn]|[01](?:[.,]0+)?)"
        return (Spelling(type, pattern, lambda text: f"lower({text}[1]) IN ('t', 'y', '1')"),)
    if type is DataType.DATE:
        return (*_stated(type, dialect.date_format, timezone), *_dates(dialect, is_inferred=False))
    if type is DataType.DATE_TIME:
        return (
            *_stated(type, dialect.date_format, timezone),
            *_date_times(dialect, timezone, is_inferred=False),
        )
    return (Spelling(type, _CLOCK, _clock),) if type is DataType.TIME else ()


def _cast(sql_type: str) -> Callable[[str], str]:
    return lambda text: f"TRY_CAST({text} AS {sql_type})"


@dataclass(frozen=True)
class _Notation:
    """A decimal mark, and the marks that may stand between thousands."""

    decimal: str
    groups: str = ""

    def whole(self, digits: str) -> str:
        if not self.groups:
            return f"[+-]?{digits}"
        lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if "," in self.groups else ""
        return rf"[+−-]?(?:{digits}|[1-9]\d{{0,2}}(?:[{self.groups}]\d{{3}})+{lakhs})"

    def number(self, digits: str) -> str:
        mark = f"[{self.decimal}]"
        return rf"(?:{self.whole(digits)}(?:{mark}\d*)?|[+-]?{mark}\d+){_EXPONENT}|[+-]?(?i:inf|infinity)"

    def plain(self, text: str) -> str:
        if self.groups:
            return f"translate({text}, {sql_text('−' + self.decimal + self.groups)}, '-.')"
        return text if self.decimal == "." else f"replace({text}, ',', '.')"

    def spelling(self, type: DataType, pattern: str, is_wide: bool = False, exact: bool = False) -> Spelling:
        sql_type = "HUGEINT" if is_wide else SQL_TYPES[type]

        def convert(text: str) -> str:
            return _cast(sql_type)(_whole_digits(self.plain(text)) if exact else self.plain(text))

        convention = DECIMAL_POINT if self.decimal == "." else DECIMAL_COMMA
        remark = "numbers with thousands separators" if self.groups else ""
        sure = pattern if type.is_inexact and not self.groups else None
        return Spelling(type, pattern, convert, convention, is_wide, remark, sure)


def _notations(dialect: Dialect) -> list[_Notation]:
    decimals = [dialect.decimal] if dialect.decimal else [mark for mark in ".," if mark != dialect.thousands]
    notations = [_Notation(decimal) for decimal in decimals]
    if dialect.thousands is None:
        return notations + [_Notation(mark, ".,".replace(mark, "") + _GROUP_MARKS) for mark in decimals]
    groups = {" ": " \u00a0\u202f", "'": "'’"}.get(dialect.thousands, dialect.thousands)
    return notations + [_Notation(decimal, groups) for decimal in decimals if groups and groups != decimal]


def _inferred_numbers(dialect: Dialect) -> Iterator[Spelling]:
    digits = r"(?:0|[1-9]\d{0,37})"  # leading zeros, or more digits than an integer holds, make a code
    for is_wide in (False, True):
        convert = _cast("HUGEINT" if is_wide else "BIGINT")
        yield Spelling(DataType.INTEGER, f"[+-]?{digits}", convert, is_wide=is_wide, sure=_SHORT_INTEGER)
    for notation in _notations(dialect):
        if notation.groups:
            yield notation.spelling(DataType.INTEGER, notation.whole(digits))
            yield notation.spelling(DataType.INTEGER, notation.whole(digits), is_wide=True)
        yield notation.spelling(DataType.DOUBLE, notation.number(digits))


def _integers(dialect: Dialect) -> Iterator[Spelling]:
    yield Spelling(DataType.INTEGER, r"[+-]?\d+", _cast("BIGINT"), sure=_SHORT_INTEGER)
    for notation in _notations(dialect):
        yield notation.spelling(DataType.INTEGER, notation.whole(r"\d+") + f"(?:[{notation.decimal}]0*)?")
        for is_wide in (False, True):
            yield notation.spelling(DataType.INTEGER, notation.number(r"\d+"), is_wide, exact=True)
    yield _truth_as_number(DataType.INTEGER)


def _doubles(type: DataType, dialect: Dialect) -> Iterator[Spelling]:
    yield Spelling(type, r"[+-]?\d+", _cast("DOUBLE"), sure=_SHORT_INTEGER)
    for notation in _notations(dialect):
        yield notation.spelling(type, notation.number(r"\d+"))
    yield _truth_as_number(type)


def _truth_as_number(type: DataType) -> Spelling:
    def convert(text: str) -> str:
        return f"TRY_CAST({text} AS BOOLEAN)::{SQL_TYPES[type]}"

    return Spelling(type, _TRUTH, convert, remark="1 for true and 0 for false")


def _whole_digits(number: str) -> str:
    """SQL for the digits of a number such as `1.50e3`, or NULL if it is not whole. Nothing is rounded."""
    parts = rf"regexp_extract({number}, '^([+-]?)(\d*)\.?(\d*)(?:[eE](.+))?$', ['s', 'i', 'f', 'e'])"
    digits = "rtrim(p.i || p.f, '0')"
    zeros = f"coalesce(TRY_CAST(p.e AS INTEGER), 0) + strlen(p.i) - strlen({digits})"
    whole = f"""CASE WHEN p.i || p.f = '' THEN NULL WHEN {digits} = '' THEN '0'
        WHEN {zeros} BETWEEN 0 AND 40 THEN p.s || {digits} || repeat('0', {zeros}) END"""
    return f"list_transform([{parts}], lambda p: {whole})[1]"


@dataclass(frozen=True)
class _Calendar:
    """An order of year, month and day. Its formats are tried with a space for each run of punctuation."""

    pattern: str
    formats: tuple[str, ...]
    convention: Convention | None = None

    def day(self, text: str) -> str:
        date = f"regexp_extract({text}, {sql_text(f'^(?:{self.pattern})')})"
        formats = ", ".join(map(sql_text, self.formats))
        return f"try_strptime(regexp_replace({date}, '[-/., ]+', ' ', 'g'), [{formats}])::DATE"


def _calendars(dialect: Dialect, is_inferred: bool) -> Iterator[_Calendar]:
    year = r"(?:\d{4}|\d\d)"
    yield _Calendar(r"\d{4}[-/.]\d\d?[-/.]\d\d?", ("%Y %m %d",))
    if dialect.day_first is not False:
        dotted = rf"{_DAY}\. ?{_MONTH}\. ?\d{{4}}|\d\d\.\d\d\.\d\d"  # nobody puts the month first with dots
        yield _Calendar(dotted, ("%d %m %y", "%d %m %Y"))
        yield _Calendar(
            f"{_DAY}/{_MONTH}/{year}|{_DAY}-{_MONTH}-\\d{{4}}", ("%d %m %y", "%d %m %Y"), DAY_FIRST
        )
    if dialect.day_first is not True:
        marks = "[-.]" if dialect.day_first is False else "-"
        pattern = f"{_MONTH}/{_DAY}/{year}|{_MONTH}{marks}{_DAY}{marks}\\d{{4}}"
        yield _Calendar(pattern, ("%m %d %y", "%m %d %Y"), MONTH_FIRST)
    yield _Calendar(f"{_DAY}[- /]{_MONTH_NAME}[- /]{year}", ("%d %b %y", "%d %b %Y", "%d %B %y", "%d %B %Y"))
    yield _Calendar(rf"{_MONTH_NAME}\.? {_DAY},? \d{{4}}", ("%b %d %Y", "%B %d %Y"))
    if not is_inferred:
        yield _Calendar(r"\d{8}", ("%Y%m%d",))


def _dates(dialect: Dialect, is_inferred: bool) -> Iterator[Spelling]:
    yield Spelling(DataType.DATE, r"\d{4}-\d\d-\d\d", _cast("DATE"))
    midnight = "" if is_inferred else f"(?:{_BEFORE_CLOCK}{_MIDNIGHT}{_OFFSET}?)?"
    for calendar in _calendars(dialect, is_inferred):
        yield Spelling(DataType.DATE, f"(?:{calendar.pattern}){midnight}", calendar.day, calendar.convention)


def _date_times(dialect: Dialect, timezone: str | None, is_inferred: bool) -> Iterator[Spelling]:
    iso = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?)?"
    yield Spelling(DataType.DATE_TIME, iso, lambda text: in_utc(_cast("TIMESTAMP")(text), timezone))
    for calendar in _calendars(dialect, is_inferred):
        pattern = f"(?:{calendar.pattern})(?:{_BEFORE_CLOCK}({_CLOCK})({_OFFSET})?{_ZONE_NAME})?"
        yield Spelling(
            DataType.DATE_TIME, pattern, _instant(calendar, pattern, timezone), calendar.convention
        )


def in_utc(timestamp: str, timezone: str | None) -> str:
    """SQL for the UTC time at which clocks in a zone showed this time."""
    return f"timezone('UTC', timezone({sql_text(timezone)}, {timestamp}))" if timezone else timestamp


def _instant(calendar: _Calendar, pattern: str, timezone: str | None) -> Callable[[str], str]:
    def convert(text: str) -> str:
        parts = f"regexp_extract({text}, {sql_text(f'^{pattern}$')}, ['clock', 'zone'])"
        shown = (
            f"({calendar.day(text)} + CASE WHEN p.clock = '' THEN TIME '00:00' ELSE {_clock('p.clock')} END)"
        )
        digits = "rpad(regexp_replace(p.zone, '[^0-9]', '', 'g'), 4, '0')"
        minutes = f"({digits}[1:2]::INTEGER * 60 + {digits}[3:4]::INTEGER)"
        offset = f"to_minutes({minutes} * CASE WHEN contains(p.zone, '-') THEN -1 ELSE 1 END)"
        instant = f"CASE WHEN p.zone = '' THEN {in_utc(shown, timezone)} ELSE {shown} - {offset} END"
        return f"list_transform([{parts}], lambda p: {instant})[1]"

    return convert


def _clock(text: str) -> str:
    cleaned = f"translate(upper({text}), ', \u202f', '.')"
    twelve_hours = f"try_strptime({cleaned}, ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%f%p'])::TIME"
    return f"CASE WHEN suffix({cleaned}, 'M') THEN {twelve_hours} ELSE TRY_CAST({cleaned} AS TIME) END"


def _stated(type: DataType, format: str | None, timezone: str | None) -> Iterator[Spelling]:
    if format is None:
        return

    def convert(text: str) -> str:
        parsed = f"try_strptime({text}, {sql_text(format)})::TIMESTAMP"
        if type is DataType.DATE:
            return f"CASE WHEN {parsed} = {parsed}::DATE THEN {parsed}::DATE END"
        return in_utc(parsed, None if "%z" in format else timezone)

    yield Spelling(type, _format_pattern(format), convert)


def _format_pattern(format: str) -> str:
    """A pattern that all text in a strptime format matches."""
    fields = {"%Y": r"\d{4}", "%f": r"\d+", "%j": r"\d{1,3}", "%z": r"(?:Z|[+-][\d:]+)", "%%": "%"}
    fields |= {f"%{letter}": "[A-Za-z]+" for letter in "aAbBp"}
    parts = re.findall("%.|[^%]", format)
    return "".join(fields.get(part, r"\d\d?") if part[0] == "%" else re.escape(part) for part in parts)
