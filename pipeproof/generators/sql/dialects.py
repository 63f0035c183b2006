"""What differs between the databases for which a script is written, besides the forms of terms."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import duckdb

from pipeproof.ocl.sql.forms import DUCKDB, Forms
from pipeproof.ocl.sql.spark import SPARK, WIDE_INTEGER
from pipeproof.ocl.sql.terms import Apply, NotCompilableError
from pipeproof.ocl.sql.text import text_literal
from pipeproof.tables.database import OFFLINE, SQL_TYPES, WITHOUT_SLOW_OPTIMIZER, reason_of
from pipeproof.tables.schema import DataType


@dataclass(frozen=True)
class SqlDialect:
    """The templates take `{name}` and `{query}`, and `{space}` for the schema of the working tables."""

    name: str
    forms: Forms
    types: Mapping[DataType, str]
    wide_integer: str
    keeps_case: bool
    """Whether it can tell apart names that differ only in case."""
    publishes_views: bool
    """Whether the working tables behind the steps' tables must stay."""
    usage: str
    opening: tuple[str, ...]
    closing: tuple[str, ...]
    working_table: str
    create: str
    publish: str
    function: str
    fail: str
    zoned: str
    """An instant in UTC, with a type that says so."""

    def forms_for(self, *, is_wide: bool) -> Forms:
        """With a form such as `asdate` for each type, which makes a cell of a value."""
        casts = {f"as{type}": self.cast(type, is_wide) for type in DataType}
        own = {"notNaN": "nullif({0}, CAST('nan' AS DOUBLE))", "fail": self.fail}
        return replace(self.forms, templates={**self.forms.templates, **casts, **own})

    def cast(self, type: DataType, is_wide: bool) -> str:
        """A template. Text that is no time gives NULL."""
        if type is DataType.TIME and self.types[type] != "TIME":
            return self.forms.write("timeOf", [self.forms.templates["momentOfTime"]])
        return f"{'TRY_CAST' if type.is_temporal else 'CAST'}({{0}} AS {self.type(type, is_wide)})"

    def type(self, type: DataType, is_wide: bool) -> str:
        return self.wide_integer if is_wide and type is DataType.INTEGER else self.types[type]


def _one_line_literal(value: str) -> str:
    literal, breaks = re.subn(
        r"[\1-\37]", lambda match: f"' || chr({ord(match[0])}) || '", text_literal(value)
    )
    return f"({literal})" if breaks else literal


# A script has no interpreter to fall back on, so it writes Java's notation for a number itself.
_DIGITS = r"trim(regexp_replace(CAST({0} AS VARCHAR), 'e.*|[-.]', '', 'g'), '0')"
_REAL_TEXT = (
    "CASE WHEN {0} = 0 OR (abs({0}) >= 1e-3 AND abs({0}) < 1e7) THEN CAST({0} AS VARCHAR)"
    " WHEN isnan({0}) THEN 'NaN' WHEN isinf({0}) THEN replace(CAST({0} AS VARCHAR), 'inf', 'Infinity')"
    f" ELSE CASE WHEN {{0}} < 0 THEN '-' ELSE '' END || left({_DIGITS}, 1) || '.'"
    f" || coalesce(nullif(substr({_DIGITS}, 2), ''), '0') || 'E'"
    " || coalesce(TRY_CAST(regexp_extract(CAST({0} AS VARCHAR), 'e(.*)', 1) AS INTEGER),"
    " CAST(split_part(printf('%.17e', {0}), 'e', 2) AS INTEGER)) END"
)


@lru_cache(maxsize=256)
def _fault_in(pattern: str) -> str | None:
    try:
        with duckdb.connect(config={**OFFLINE, "threads": 1}) as connection:
            connection.execute(f"SELECT regexp_matches('', {pattern})")
    except duckdb.Error as error:
        return reason_of(error)
    return None


def _with_pattern(term: Apply, operands: Sequence[str]) -> str:
    """A pattern that DuckDB lacks the means for, such as one that looks ahead, is refused at once."""
    if fault := _fault_in(operands[1]):
        raise NotCompilableError(f"DuckDB cannot take its regular expression ({fault})")
    return DUCKDB.write(term.form, operands)


DUCKDB_SCRIPT = SqlDialect(
    name="DuckDB",
    forms=replace(
        DUCKDB,
        text=_one_line_literal,
        templates={**DUCKDB.templates, "realText": _REAL_TEXT},
        rewrites=dict.fromkeys(["matches", "replaceAll", "replaceFirst", "splitSize"], _with_pattern),
    ),
    types=SQL_TYPES,
    wide_integer="HUGEINT",
    keeps_case=False,
    publishes_views=False,
    usage="It leaves a table for each step or, after an error, none.",
    opening=("SET TimeZone = 'UTC'", WITHOUT_SLOW_OPTIMIZER, "BEGIN"),
    closing=("COMMIT", "RESET disabled_optimizers"),
    working_table="{name}",
    create="CREATE OR REPLACE TEMPORARY TABLE {name} AS\n{query}",
    publish="CREATE OR REPLACE TABLE {name} AS\n{query}",
    function="CREATE OR REPLACE TEMPORARY MACRO {name}(cell) AS\n    {query}",
    fail="error({0})",
    zoned="timezone('UTC', {0})",
)

SPARK_SCRIPT = SqlDialect(
    name="Spark",
    forms=SPARK,
    types={
        **SQL_TYPES,
        DataType.STRING: "STRING",
        DataType.TIME: "STRING",
        DataType.DATE_TIME: "TIMESTAMP_NTZ",
    },
    wide_integer=WIDE_INTEGER,
    keeps_case=True,
    publishes_views=True,
    usage="It needs Spark 4, and leaves a temporary view for each step.",
    opening=(
        "SET spark.sql.session.timeZone = UTC",
        "SET spark.sql.ansi.enabled = true",
        "SET spark.sql.caseSensitive = true",
        "SET spark.sql.variable.substitute = false",
        "SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS",  # INT96 does not say that it is UTC
        # The first of these finds files that an earlier session left, so that the second can remove them.
        "CREATE SCHEMA IF NOT EXISTS {space}",
        "DROP SCHEMA {space} CASCADE",
        "CREATE SCHEMA {space}",
    ),
    closing=(),
    working_table="{space}.{name}",
    create="CREATE TABLE {name} USING parquet AS\n{query}",
    publish="CREATE OR REPLACE TEMPORARY VIEW {name} AS\n{query}",
    function="CREATE OR REPLACE TEMPORARY FUNCTION {name}(cell STRING) RETURN\n    {query}",
    fail="raise_error({0})",
    zoned="CAST({0} AS TIMESTAMP)",
)

DIALECTS = {"duckdb": DUCKDB_SCRIPT, "spark": SPARK_SCRIPT}
