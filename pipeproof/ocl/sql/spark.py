"""How Spark 4 spells each term, in ANSI mode and with UTC as the session's zone.

Its widest integer is DECIMAL(38, 0). A time of day is its ISO text, as Spark has no such type.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from pipeproof.ocl.sql.forms import DUCKDB, REAL_TEXT, Forms
from pipeproof.ocl.sql.terms import Apply, Constant, NotCompilableError, Term
from pipeproof.ocl.types import REAL, STRING

WIDE_INTEGER = "DECIMAL(38, 0)"
_SHARED = (
    *("not", "xor", "isNull", "isTrue", "orElse", "<", "<=", ">", ">=", "+", "-", "*", "/", "mod", "neg"),
    *("abs", "real", "sign", "sqrt", "concat", "size", "toLower", "equalsIgnoreCase", "contains", "replace"),
    *("toBoolean", "dateOf", "year", "month", "day", "hour", "minute", "second", "dayOfYear"),
    *("count", "min", "max", "rowNumber", "rank"),
)
_NUMERIC_DIRECTIVES = {"m": "MM", "d": "dd", "H": "HH", "I": "hh", "M": "mm", "S": "ss", "j": "DDD"}
_DIRECTIVES = {
    **_NUMERIC_DIRECTIVES,
    **{"Y": "yyyy", "y": "yy", "f": "SSSSSS", "b": "MMM", "B": "MMMM", "a": "EEE", "A": "EEEE", "p": "a"},
    "z": "[XXX][XX]",
}


def text_literal(value: str) -> str:
    """Also escapes `${`, which Spark would substitute, and `;`, at which its clients split a script."""

    def escaped(match: re.Match[str]) -> str:
        return "\\" + match[0] if match[0] in "\\'" else f"\\u{ord(match[0]):04x}"

    return "'" + re.sub(r"[\\';\0-\37\177]|\$(?={)", escaped, value.encode(errors="replace").decode()) + "'"


def _constant(term: Term) -> str:
    assert isinstance(term, Constant) and isinstance(term.value, str)
    return term.value


def _java_pattern(pattern: str, before: str = "", after: str = "") -> str:
    """With `(?d)`, only a line feed ends a line, as in the other engines."""
    return text_literal(f"(?d){before}(?:{pattern.replace('(?P<', '(?<')}){after}")


def matches(text: str, pattern: str) -> str:
    whole = _java_pattern(pattern, r"\A", r"\z")
    return f"regexp_like({text}, {whole})"


def _replace_matches(term: Apply, operands: Sequence[str]) -> str:
    """Spark replaces every match. For only the first, all that comes before it is matched too."""
    shift = int(term.form == "replaceFirst")

    def rewrite(match: re.Match[str]) -> str:
        if match[1]:
            return "$2" if shift and match[1] == "0" else f"${int(match[1]) + 2 * shift}"
        return "\\" + match[0][-1]

    template = "$1" * shift + re.sub(r"\\([0-9])|\\\\|[$0-9]", rewrite, _constant(term.operands[2]))
    ends = (r"\A((?s:.*?))(", ")") if shift else ()
    pattern = _java_pattern(_constant(term.operands[1]), *ends)
    return f"regexp_replace({operands[0]}, {pattern}, {text_literal(template)})"


def _split(term: Apply, operands: Sequence[str]) -> str:
    text, parts = operands[0], f"split({operands[0]}, {_java_pattern(_constant(term.operands[1]))})"
    if term.form == "splitPart":
        return f"get({parts}, TRY_CAST({operands[2]} AS INT) - 1)"
    places = f"transform({parts}, (part, place) -> CASE WHEN part <> '' THEN place + 1 ELSE 0 END)"
    return f"CASE WHEN {text} = '' THEN 1 ELSE array_max({places}) END"


def _time_pattern(format: str, is_read: bool) -> str:
    """A `strptime` format in Java's letters. A number that is read alone may be short."""
    parts = re.findall("%[^%]|(?:[^%]|%%)+", format)
    is_directive = [False, *(part[0] == "%" and part[1] != "%" for part in parts), False]
    letters = []
    for place, part in enumerate(parts, 1):
        if not is_directive[place]:
            text = part.replace("%%", "%").replace("'", "''")
            letters.append(f"'{text}'" if text.strip("'") else text)
        elif is_read and part[1] in "aA":
            raise NotCompilableError("Spark cannot read the name of a weekday")
        else:
            stands_alone = not (is_directive[place - 1] or is_directive[place + 1])
            is_short = is_read and stands_alone and part[1] in _NUMERIC_DIRECTIVES
            letters.append(_DIRECTIVES[part[1]][: 1 if is_short else None])
    return text_literal("".join(letters))


def parse_moment(text: str, format: str) -> str:
    moment = f"CAST(try_to_timestamp({text}, {_time_pattern(format, True)}) AS TIMESTAMP_NTZ)"
    if "%y" not in format:
        return moment
    return f"timestampadd(YEAR, CASE WHEN year({moment}) > 2068 THEN -100 ELSE 0 END, {moment})"


def _text(term: Apply, operands: Sequence[str]) -> str:
    """Java writes an exponent sooner than Python does, and in another way."""
    [value] = operands
    text = f"CAST({value} AS STRING)"
    if term.operands[0].type != REAL:
        return text
    digits = f"regexp_replace(CAST(CAST({value} AS DECIMAL(38, 21)) AS STRING), '([.][0-9]+?)0*$', '$1')"
    for java, python in (
        ("([.]0)?E", "e"),
        ("e([0-9])", "e+$1"),
        ("e-([0-9])$", "e-0$1"),
        ("Infinity", "inf"),
    ):
        text = f"regexp_replace({text}, '{java}', '{python}')"
    return f"CASE WHEN abs({value}) >= 1e-4 AND abs({value}) < 1e16 THEN {digits} ELSE {text} END"


def _is_finite(sql: str) -> str:
    return f"abs({sql}) < double('inf')"


def _wide(sql: str) -> str:
    return f"CAST({sql} AS {WIDE_INTEGER})"


def _whole(sql: str) -> str:
    """Spark's floor and ceil stop at 64 bits. A larger double is whole already."""
    return (
        f"CASE WHEN abs({{0}}) < 9e18 THEN CAST({sql} AS {WIDE_INTEGER})"
        f" ELSE TRY_CAST({{0}} AS {WIDE_INTEGER}) END"
    )


def _pattern_test(pattern: str) -> str:
    return matches("{0}", pattern)


_TRIMMED = r"btrim({0}, ' \t\n\u000b\u000c\r')"

SPARK = Forms(
    types={**DUCKDB.types, STRING: "STRING"},
    text=text_literal,
    counting="SELECT id + 1 AS n FROM range({0})",
    quote="`",
    rewrites={
        "text": _text,
        "matches": lambda term, operands: matches(operands[0], _constant(term.operands[1])),
        "replaceAll": _replace_matches,
        "replaceFirst": _replace_matches,
        "splitSize": _split,
        "splitPart": _split,
        "parseMoment": lambda term, operands: parse_moment(operands[0], _constant(term.operands[1])),
        "formatMoment": lambda term, operands: (
            f"date_format({operands[0]}, {_time_pattern(_constant(term.operands[1]), False)})"
        ),
    },
    templates={
        **{form: DUCKDB.templates[form] for form in _SHARED},
        "same": "({0} <=> {1})",
        "isNaN": "isnan({0})",
        # Numbers
        "wide": _wide("{0}"),
        "truncate": _whole("CAST({0} AS BIGINT)"),
        # Spark's own `div` has 64 bits, and wraps around in silence.
        "div": _wide(f"({_wide('{0}')} - {{0}} % nullif({{1}}, 0)) / nullif({{1}}, 0)"),
        "floor": _whole("floor({0})"),
        "ceil": _whole("ceil({0})"),
        "round": _whole("floor({0}) + CAST({0} - floor({0}) >= 0.5 AS INT)"),
        "pow": f"CASE WHEN {_is_finite('pow({0}, {1})')} THEN pow({{0}}, {{1}}) END",
        "exp": f"CASE WHEN {_is_finite('exp({0})')} THEN exp({{0}}) END",
        **{
            log: f"CASE WHEN {{0}} > 0 AND {_is_finite('{0}')} THEN {log}({{0}}) END"
            for log in ("ln", "log10")
        },
        # Text
        **dict.fromkeys(["realText", "dateText"], "CAST({0} AS STRING)"),
        "dateTimeText": "replace(CAST({0} AS STRING), ' ', 'T')",
        "timeText": "{0}",
        **{form: DUCKDB.templates[form].replace("BIGINT", "INT") for form in ("at", "substring")},
        "indexOf": "CASE WHEN {0} = '' AND {1} = '' THEN 0 ELSE instr({0}, {1}) END",
        "toUpper": "upper({0})",
        "trim": _TRIMMED,
        "startsWith": "startswith({0}, {1})",
        "endsWith": "endswith({0}, {1})",
        "toInteger": f"CASE WHEN {_pattern_test('[+-]?[0-9]+')} THEN CAST({{0}} AS {WIDE_INTEGER}) END",
        "toReal": f"CASE WHEN {_pattern_test(REAL_TEXT)} THEN CAST({_TRIMMED} AS DOUBLE) END",
        # Times
        "moment": "TRY_CAST({0} AS TIMESTAMP_NTZ)",
        "momentOfTime": "TRY_CAST('1970-01-01 ' || {0} AS TIMESTAMP_NTZ)",
        "timeOf": "substr(CAST({0} AS STRING), 12)",
        "dayOfWeek": "(weekday({0}) + 1)",
        "plusDays": "CASE WHEN abs({1}) < 4e6 THEN timestampadd(DAY, CAST({1} AS INT), {0}) END",
        "daysUntil": "datediff(CAST({1} AS DATE), CAST({0} AS DATE))",
        "secondsUntil": "(timestampdiff(MICROSECOND, {0}, {1}) / 1e6)",
        "inZone": "convert_timezone('UTC', {1}, {0})",
        # Aggregates
        "sum": f"sum(CAST({{0}} AS {WIDE_INTEGER}))",
        "realSum": "sum({0})",
        "minBy": "min_by({0}, {1})",
        "maxBy": "max_by({0}, {1})",
        "joinWith": "listagg({0}, {2}) WITHIN GROUP (ORDER BY {1})",
        # Windows. Both look back, since one that reaches to the last row takes quadratic time.
        **{form: DUCKDB.templates[form].replace(" IGNORE NULLS", ", TRUE") for form in ("previous", "next")},
    },
)
