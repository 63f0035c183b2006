"""The ways in which a script can read a value from the text in `cell`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pipeproof.ocl.library.dates import format_pattern
from pipeproof.ocl.sql import spark
from pipeproof.ocl.sql.terms import NotCompilableError
from pipeproof.tables.database import sql_text
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.loading.spellings import spellings_of
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Field

TEXT = "trim(cell)"
_OFFSET = ":[0-9.]+ ?(Z|UTC|[+-][0-9:]+)$"
_CLOCKS = ("", " %H:%M", " %H:%M:%S")


@dataclass(frozen=True)
class Conversion:
    """Gives NULL for text that does not fit. What it reads in DuckDB is tried, and Spark's is its twin."""

    duckdb: str
    spark: str | None = None


def conversions(field: Field, dialect: Dialect) -> Iterator[Conversion]:
    """Plainest first."""
    if field.type.is_numeric:
        yield from _numbers(field.type, dialect)
    elif field.type is DataType.BOOLEAN:
        words = f"CASE WHEN lower({TEXT}) IN ('true', 'yes', 't', 'y', '1', '1.0') THEN TRUE"
        words += f" WHEN lower({TEXT}) IN ('false', 'no', 'f', 'n', '0', '0.0') THEN FALSE END"
        yield Conversion(words, words)
    elif field.type is DataType.TIME:
        moment = f"TRY_CAST('1970-01-01 ' || {TEXT} AS TIMESTAMP_NTZ)"
        yield Conversion(f"TRY_CAST({TEXT} AS TIME)", f"substr(CAST({moment} AS STRING), 12)")
    else:
        yield from _moments(field, dialect)
    for spelling in spellings_of(field.type, dialect, field.timezone):
        yield Conversion(" ".join(line.strip() for line in spelling.value_sql(TEXT).split("\n")))


def _numbers(type: DataType, dialect: Dialect) -> Iterator[Conversion]:
    notations = [(".", ""), (",", ""), (".", ","), (",", ".")]
    for decimal, thousands in sorted(notations, key=lambda pair: pair[0] != (dialect.decimal or ".")):
        text = f"replace({TEXT}, '{thousands}', '')" if thousands else TEXT
        text = text if decimal == "." else f"replace({text}, ',', '.')"
        if type.is_inexact:
            yield Conversion(*[f"TRY_CAST({text} AS DOUBLE)"] * 2)
        else:  # a cast alone would round 1.5
            digits = f"regexp_extract({text}, '^([+-]?[0-9]+)([.]0*)?$', 1)"
            yield Conversion(f"TRY_CAST({digits} AS HUGEINT)", f"TRY_CAST({digits} AS {spark.WIDE_INTEGER})")
    truth = f"CASE lower({TEXT}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
    yield Conversion(truth, truth)


def _moments(field: Field, dialect: Dialect) -> Iterator[Conversion]:
    zone = field.timezone if field.type is DataType.DATE_TIME else None

    def in_utc(ours: str, theirs: str) -> Conversion:
        if zone is None:
            return Conversion(ours, theirs)
        return Conversion(
            f"timezone('UTC', timezone({sql_text(zone)}, {ours}))",
            f"convert_timezone({spark.text_literal(zone)}, 'UTC', {theirs})",
        )

    local = in_utc(f"TRY_CAST({TEXT} AS TIMESTAMP)", f"TRY_CAST({TEXT} AS TIMESTAMP_NTZ)")
    iso = Conversion(
        f"CASE WHEN regexp_matches({TEXT}, '{_OFFSET}')"
        f" THEN CAST(TRY_CAST({TEXT} AS TIMESTAMPTZ) AS TIMESTAMP) ELSE {local.duckdb} END",
        f"CASE WHEN regexp_like({TEXT}, '{_OFFSET}')"
        f" THEN CAST(TRY_CAST({TEXT} AS TIMESTAMP) AS TIMESTAMP_NTZ) ELSE {local.spark} END",
    )
    if not dialect.date_format:
        yield iso if field.type is DataType.DATE_TIME else Conversion(*[f"TRY_CAST({TEXT} AS DATE)"] * 2)
    days = ["%d/%m/%Y", "%m/%d/%Y"][:: -1 if dialect.day_first is False else 1]
    usual = (day + clock for day in (*days, "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d") for clock in _CLOCKS)
    for format in [dialect.date_format] if dialect.date_format else usual:
        try:
            theirs = spark.parse_moment(TEXT, format)
        except NotCompilableError:
            continue
        fits = f"regexp_full_match({TEXT}, {sql_text(format_pattern(format))})"
        ours = f"CASE WHEN {fits} THEN CAST(try_strptime({TEXT}, {sql_text(format)}) AS TIMESTAMP) END"
        yield Conversion(ours, theirs) if "%z" in format else in_utc(ours, theirs)
