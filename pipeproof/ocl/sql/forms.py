"""How a database spells each term. Every form means what the interpreter's operation means.

No form fails on any row, since a query may compute a term that a guard would have skipped. The exceptions are
values past the database's range: there it raises an error, and the expression is interpreted instead.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pipeproof.ocl.sql.terms import Apply, NotCompilableError
from pipeproof.ocl.sql.text import text_literal
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, Primitive

_WIDEST_INTEGER = 2**126
_OWN_NAME = re.compile(r"n|[a-z][0-9]+")


@dataclass(frozen=True)
class Forms:
    templates: Mapping[str, str]
    types: Mapping[Primitive, str]
    text: Callable[[str], str]
    counting: str
    quote: str = '"'
    rewrites: Mapping[str, Callable[[Apply, Sequence[str]], str]] = field(default_factory=dict)
    """The forms whose spelling depends on the types or the constants among their operands."""

    def name(self, name: str) -> str:
        if _OWN_NAME.fullmatch(name):
            return name
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def write(self, form: str, operands: Sequence[str]) -> str:
        if form in ("and", "or"):
            return f"({f' {form.upper()} '.join(operands)})"
        if form == "in":
            return f"({operands[0]} IN ({', '.join(operands[1:])}))"
        if form not in self.templates:
            raise NotCompilableError(f"this database has no form of {form}")
        return self.templates[form].format(*operands)

    def uses(self, form: str, place: int) -> int:
        """How often a form repeats one of its operands."""
        return self.templates.get(form, "").count(f"{{{place}}}") or 1

    def window(self, form: str, value: str, partition: Sequence[str], order: Sequence[str]) -> str:
        return self.templates[form].format(
            value,
            partition=f"PARTITION BY {', '.join(partition)} " if partition else "",
            ascending=", ".join(f"{key} NULLS FIRST" for key in order),
            descending=", ".join(f"{key} DESC NULLS LAST" for key in order),
        )

    def literal(self, value: bool | int | float | str | None, type: Primitive) -> str:
        if value is None:
            return f"CAST(NULL AS {self.types[type]})" if type in self.types else "NULL"
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, float):
            return self._real(value)
        if abs(value) >= _WIDEST_INTEGER:
            raise NotCompilableError("an integer is too large for SQL")
        return f"({value})" if value < 0 else str(value)

    def _real(self, value: float) -> str:
        if not math.isfinite(value):
            return f"CAST('{value}' AS {self.types[REAL]})"
        digits = (
            repr(value) if "e" in repr(value) else f"{value!r}e0"
        )  # without an exponent it would be a decimal
        return f"({digits})" if digits.startswith("-") else digits


def _finite(sql: str) -> str:
    return f"CASE WHEN isfinite({sql}) THEN {sql} END"


def _whole(sql: str) -> str:
    return f"CASE WHEN isfinite({{0}}) THEN CAST({sql} AS HUGEINT) END"


_BEFORE = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
_SPACE = r"[ \t\n\r\f\v]*"
_DECIMAL = r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|Infinity)"
REAL_TEXT = f"{_SPACE}{_DECIMAL}{_SPACE}"
_TRIMMED = "trim({0}, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))"

DUCKDB = Forms(
    types={BOOLEAN: "BOOLEAN", INTEGER: "BIGINT", REAL: "DOUBLE", STRING: "VARCHAR"},
    text=text_literal,
    counting="SELECT range + 1 AS n FROM range({0})",
    templates={
        "not": "(NOT {0})",
        "xor": "({0} <> {1})",
        "same": "({0} IS NOT DISTINCT FROM {1})",
        "isNull": "({0} IS NULL)",
        "isTrue": "coalesce({0}, FALSE)",
        "isNaN": "coalesce(isnan({0}), FALSE)",
        "orElse": "coalesce({0}, {1})",
        **{symbol: f"({{0}} {symbol} {{1}})" for symbol in ("<", "<=", ">", ">=", "+", "-", "*")},
        # Numbers
        "wide": "CAST({0} AS HUGEINT)",
        "real": "CAST({0} AS DOUBLE)",
        "truncate": "TRY_CAST(trunc({0}) AS HUGEINT)",
        "/": "({0} / nullif({1}, 0))",
        "div": "({0} // nullif({1}, 0))",
        "mod": "({0} % nullif({1}, 0))",
        "neg": "(-{0})",
        "abs": "abs({0})",
        "sign": "CAST(sign({0}) AS BIGINT)",
        "floor": _whole("floor({0})"),
        "ceil": _whole("ceil({0})"),
        "round": _whole("floor({0}) + CAST({0} - floor({0}) >= 0.5 AS INTEGER)"),
        "sqrt": "sqrt(CASE WHEN {0} >= 0 THEN {0} END)",
        "pow": _finite("TRY(pow({0}, {1}))"),
        "exp": _finite("exp({0})"),
        "ln": "ln(CASE WHEN {0} > 0 AND isfinite({0}) THEN {0} END)",
        "log10": "log10(CASE WHEN {0} > 0 AND isfinite({0}) THEN {0} END)",
        # Text
        "text": "CAST({0} AS VARCHAR)",
        "realText": "CASE WHEN {0} <> 0 AND NOT (abs({0}) >= 1e-3 AND abs({0}) < 1e7)"
        " THEN error('OCL writes this number with an exponent') ELSE CAST({0} AS VARCHAR) END",
        "dateText": "CAST({0} AS VARCHAR)",
        "dateTimeText": "replace(CAST({0} AS VARCHAR), ' ', 'T')",
        "timeText": "CAST({0} AS VARCHAR)",
        "concat": "({0} || {1})",
        "size": "length({0})",
        "at": "CASE WHEN {1} BETWEEN 1 AND length({0}) THEN substr({0}, CAST({1} AS BIGINT), 1) END",
        "substring": "CASE WHEN {1} >= 1 AND {1} <= {2} AND {2} <= length({0})"
        " THEN substr({0}, CAST({1} AS BIGINT), CAST({2} - {1} + 1 AS BIGINT))"
        " WHEN {0} IS NOT NULL AND {1} IS NOT NULL AND {2} IS NOT NULL THEN '' END",
        "indexOf": "CASE WHEN {0} = '' AND {1} = '' THEN 0 ELSE strpos({0}, {1}) END",
        "toUpper": "upper(replace({0}, 'ß', 'SS'))",
        "toLower": "lower({0})",
        "equalsIgnoreCase": "(lower({0}) = lower({1}))",
        "trim": _TRIMMED,
        "startsWith": "starts_with({0}, {1})",
        "endsWith": "ends_with({0}, {1})",
        "contains": "contains({0}, {1})",
        "replace": "replace({0}, {1}, {2})",
        "matches": "regexp_full_match({0}, {1})",
        "replaceAll": "regexp_replace({0}, {1}, {2}, 'g')",
        "replaceFirst": "regexp_replace({0}, {1}, {2})",
        "splitSize": "CASE WHEN {0} = '' THEN 1 WHEN {0} IS NOT NULL THEN coalesce(list_max(list_transform("
        "regexp_split_to_array({0}, {1}), lambda part, place: CASE WHEN part <> '' THEN place END)), 0) END",
        "splitPart": "regexp_split_to_array({0}, {1})[TRY_CAST({2} AS BIGINT)]",
        "toInteger": "CASE WHEN regexp_full_match({0}, '[+-]?[0-9]+') THEN CAST({0} AS HUGEINT) END",
        "toReal": f"CASE WHEN regexp_full_match({{0}}, '{REAL_TEXT}') THEN CAST({_TRIMMED} AS DOUBLE) END",
        "toBoolean": "(lower({0}) = 'true')",
        # Times. A moment is a timestamp, which only these forms take and give.
        "moment": "TRY_CAST({0} AS TIMESTAMP)",
        "momentOfTime": "TRY_CAST('1970-01-01 ' || {0} AS TIMESTAMP)",
        "parseMoment": "CAST(try_strptime({0}, {1}) AS TIMESTAMP)",
        "formatMoment": "strftime({0}, {1})",
        "dateOf": "CAST({0} AS DATE)",
        "timeOf": "CAST({0} AS TIME)",
        **{part: f"{part}({{0}})" for part in ("year", "month", "day", "hour", "minute", "second")},
        "dayOfWeek": "isodow({0})",
        "dayOfYear": "dayofyear({0})",
        "plusDays": "TRY({0} + to_days(CAST({1} AS INTEGER)))",
        "daysUntil": "(CAST({1} AS DATE) - CAST({0} AS DATE))",
        "secondsUntil": "((epoch_us({1}) - epoch_us({0})) / 1e6)",
        "inZone": "timezone({1}, timezone('UTC', {0}))",
        # Aggregates
        "count": "count(*)",
        "sum": "sum({0})",
        "realSum": "fsum({0})",
        "min": "min({0})",
        "max": "max({0})",
        "minBy": "arg_min_null({0}, {1})",
        "maxBy": "arg_max_null({0}, {1})",
        "joinWith": "string_agg({0}, {2} ORDER BY {1})",
        # Windows
        "rowNumber": "row_number() OVER ({partition}ORDER BY {ascending})",
        "runningSum": "sum({0}) OVER ({partition}ORDER BY {ascending} ROWS UNBOUNDED PRECEDING)",
        "rank": "rank() OVER ({partition}ORDER BY {ascending})",
        "previous": f"last_value({{0}} IGNORE NULLS) OVER ({{partition}}ORDER BY {{ascending}} {_BEFORE})",
        "next": f"last_value({{0}} IGNORE NULLS) OVER ({{partition}}ORDER BY {{descending}} {_BEFORE})",
    },
)
