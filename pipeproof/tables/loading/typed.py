"""Converting a column that its format has typed. Values are converted where nothing is lost."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pipeproof.tables.database import SQL_TYPES, sql_text
from pipeproof.tables.loading.spellings import in_utc
from pipeproof.tables.schema import Column, DataType

_ZONED = "TIMESTAMP WITH TIME ZONE"
_NATURAL_TYPES = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+, ?0\)": DataType.INTEGER,
    r"DOUBLE|DECIMAL\(\d+, ?\d+\)": DataType.DOUBLE,
    "FLOAT": DataType.FLOAT,
    "BOOLEAN": DataType.BOOLEAN,
    "DATE": DataType.DATE,
    r"TIMESTAMP[\w ]*": DataType.DATE_TIME,
    "TIME(_NS)?": DataType.TIME,
}


@dataclass(frozen=True)
class Conversion:
    type: DataType
    sql_type: str
    value: str
    may_misfit: bool = False


def natural_type(sql_type: str) -> DataType:
    """Categories, lists, durations and all else that has no type of its own is text."""
    found = (type for pattern, type in _NATURAL_TYPES.items() if re.fullmatch(pattern, sql_type))
    return next(found, DataType.STRING)


def may_be_wide(sql_type: str) -> bool:
    return sql_type.startswith(("UBIGINT", "HUGEINT", "UHUGEINT", "DECIMAL", "DOUBLE", "FLOAT"))


def text_sql(cell: str, sql_type: str) -> str:
    """SQL for a cell as text. A whole double loses its `.0`: gaps turn pandas' integers into doubles."""
    if sql_type in ("DOUBLE", "FLOAT"):
        return rf"CASE WHEN NOT isnan({cell}) THEN regexp_replace({cell}::VARCHAR, '\.0$', '') END"
    return f"{cell}::VARCHAR"


def conversion_of(cell: str, sql_type: str, request: Column, is_wide: bool = False) -> Conversion | None:
    """None means that the cells must be read from their text."""
    natural = natural_type(sql_type)
    type = request.type or natural
    target = "HUGEINT" if is_wide else SQL_TYPES[type]
    if type is DataType.STRING:
        return Conversion(type, target, text_sql(cell, sql_type))
    if type is DataType.INTEGER and natural.is_numeric and may_be_wide(sql_type):
        value = f"CASE WHEN {cell} = trunc({cell}) THEN TRY_CAST({cell} AS {target}) END"
        return Conversion(type, target, value, may_misfit=True)
    if type.is_inexact and sql_type == "DOUBLE":
        return Conversion(type, target, f"CASE WHEN NOT isnan({cell}) THEN {cell} END")
    if type.is_inexact and sql_type.startswith(("FLOAT", "DECIMAL")):
        # By its digits, so that a 32-bit 0.1 is the model's 0.1, as it would be in a CSV file.
        return Conversion(type, target, f"nullif({cell}::VARCHAR::DOUBLE, 'nan'::DOUBLE)")
    if type is DataType.DATE_TIME and natural in (DataType.DATE, DataType.DATE_TIME):
        zone = None if sql_type == _ZONED else request.timezone
        return Conversion(type, target, in_utc(f"{cell}::TIMESTAMP", zone))
    if type is DataType.DATE and natural is DataType.DATE_TIME:
        shown = f"timezone({sql_text(request.timezone or 'UTC')}, {cell})" if sql_type == _ZONED else cell
        value = f"CASE WHEN {shown} = {shown}::DATE THEN {shown}::DATE END"
        return Conversion(type, target, value, may_misfit=True)
    if type is natural or (type.is_numeric and natural in (DataType.INTEGER, DataType.BOOLEAN)):
        return Conversion(type, target, f"{cell}::{target}")
    return None
