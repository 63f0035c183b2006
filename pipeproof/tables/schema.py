"""The types of cells and columns."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class DataType(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    DOUBLE = "double"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    DATE_TIME = "dateTime"
    TIME = "time"

    @property
    def is_numeric(self) -> bool:
        return self in (DataType.INTEGER, DataType.DOUBLE, DataType.FLOAT)

    @property
    def is_inexact(self) -> bool:
        return self in (DataType.DOUBLE, DataType.FLOAT)

    @property
    def is_temporal(self) -> bool:
        return self in (DataType.DATE, DataType.DATE_TIME, DataType.TIME)


@dataclass(frozen=True)
class Column:
    """A column as it is asked for, or as it was loaded."""

    name: str
    type: DataType | None = None
    """None asks for the type to be inferred. A loaded column always has one."""
    missing: tuple[str, ...] = ()
    """Further spellings of a missing cell, such as `?` or `-999`."""
    timezone: str | None = None
    """The zone of times that state none. UTC by default."""
    is_blank: bool = False
    """No cell had a value, and the format gave no type."""
