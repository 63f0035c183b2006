"""The library's operations on dates and times, as terms. A typed cell never takes the detour through text."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from pipeproof.ocl.library.dates import ISO_MOMENT, ISO_TIME, format_pattern
from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.logic import TRUE, apply, case, lift
from pipeproof.ocl.sql.terms import Constant, NotCompilableError, Term
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, Primitive

MOMENT = Primitive("Moment")


def _if_matches(text: Term, pattern: str, value: Term) -> tuple[Term, Term]:
    return apply("matches", BOOLEAN, text, pattern), value


def _day(text: Term) -> Term:
    if logic.form_of(text) in ("dateText", "dateTimeText"):
        return apply("moment", MOMENT, text.operands[0])
    return case([_if_matches(text, ISO_MOMENT, apply("moment", MOMENT, text))])


def _moment(text: Term) -> Term:
    if logic.form_of(text) in ("dateText", "dateTimeText"):
        return _day(text)
    return case([_if_matches(text, ISO_TIME, apply("momentOfTime", MOMENT, text)), (TRUE, _day(text))])


def _constant(term: Term) -> str:
    if not (isinstance(term, Constant) and isinstance(term.value, str)):
        raise NotCompilableError("the format of a time depends on the data")
    return term.value


def _parsed(text: Term, format: Term) -> Term:
    return case(
        [_if_matches(text, format_pattern(_constant(format)), apply("parseMoment", MOMENT, text, format))]
    )


def _date_text(moment: Term) -> Term:
    return apply("dateText", STRING, apply("dateOf", MOMENT, moment))


def _date_time_text(moment: Term) -> Term:
    return apply("dateTimeText", STRING, moment)


def _time_text(moment: Term) -> Term:
    return apply("timeText", STRING, apply("timeOf", MOMENT, moment))


def _convert(read: Callable[[Term], Term], write: Callable[[Term], Term], text: Term, *format: Term) -> Term:
    return write(_parsed(text, *format) if format else read(text))


def _part(form: str, read: Callable[[Term], Term], text: Term) -> Term:
    return apply(form, INTEGER, read(text))


def _plus_days(text: Term, days: Term) -> Term:
    later = apply("plusDays", MOMENT, _day(text), days)
    year = apply("year", INTEGER, later)
    later = case(
        [(logic.all_of(logic.compare(">=", year, lift(1)), logic.compare("<=", year, lift(9999))), later)]
    )
    if logic.form_of(text) in ("dateText", "dateTimeText"):
        return _date_text(later) if logic.form_of(text) == "dateText" else _date_time_text(later)
    return case(
        [
            (logic.same(apply("size", INTEGER, text), lift(10)), _date_text(later)),
            (TRUE, _date_time_text(later)),
        ]
    )


def _format(text: Term, format: Term) -> Term:
    format_pattern(_constant(format))
    in_utc = re.sub("%.", lambda match: "+0000" if match[0] == "%z" else match[0], _constant(format))
    return apply("formatMoment", STRING, _moment(text), in_utc)


OPERATIONS: dict[str, Callable[..., Term]] = {
    **{form: partial(_part, form, _day) for form in ("year", "month", "day", "dayOfWeek", "dayOfYear")},
    **{form: partial(_part, form, _moment) for form in ("hour", "minute", "second")},
    "toDate": partial(_convert, _day, _date_text),
    "toDateTime": partial(_convert, _day, _date_time_text),
    "toTime": partial(_convert, _moment, _time_text),
    "formatTime": _format,
    "plusDays": _plus_days,
    "daysUntil": lambda start, end: apply("daysUntil", INTEGER, _day(start), _day(end)),
    "secondsUntil": lambda start, end: apply("secondsUntil", REAL, _moment(start), _moment(end)),
    "inZone": lambda text, zone: _date_time_text(apply("inZone", MOMENT, _day(text), zone)),
}
