"""Cells as JSON, SQLite and PostgreSQL spell them, read as the values of declared fields."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

from pipeproof.metamodel.outline import parse_number
from pipeproof.monitor.changes import Row
from pipeproof.ocl.library.dates import iso_text
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Cell, Field, Interval

Values: TypeAlias = dict[str, Cell]
Misfits: TypeAlias = dict[str, str | None]
"""The spelling of each cell that does not fit its type. None if the cell was never seen."""

_WHOLE = re.compile(r"(-?[0-9]+)(\.0*)?")  # a float would round 12345678901234567890.00
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class RowReader:
    def __init__(self, fields: Iterable[Field]) -> None:
        self._readers: list[tuple[str, Any, Callable[[Any], Cell]]] = [
            (field.name, _ready_class(field), _reader(field)) for field in fields
        ]

    def read(self, row: Row) -> tuple[Values, Misfits]:
        """An absent cell is missing, as is an empty one that is no text. So is a misfit, among the values."""
        values: Values = {}
        misfits: Misfits = {}
        for name, ready, read in self._readers:
            cell: Any = row.get(name)
            if cell is None or cell.__class__ is ready:
                values[name] = cell
                continue
            try:
                values[name] = read(cell)
            except (ValueError, TypeError, ArithmeticError):
                values[name] = None
                if cell != "":
                    misfits[name] = _text(cell)
        return values, misfits


def _ready_class(field: Field) -> type | None:
    """Cells of this class are values as they stand."""
    classes = {DataType.STRING: str, DataType.INTEGER: int, DataType.BOOLEAN: bool}
    return None if field.missing else classes.get(field.type)


def _reader(field: Field) -> Callable[[Any], Cell]:
    read = _READERS.get(field.type) or partial(_moment, ZoneInfo(field.timezone) if field.timezone else None)
    if field.type.is_temporal:  # the versions of an object repeat its times
        read = lru_cache(maxsize=4096)(read)
    return (lambda cell: None if _text(cell) in field.missing else read(cell)) if field.missing else read


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return f"\\x{cell.hex()}"
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, sort_keys=True, default=str)
    return str(cell)


def _number(cell: Any) -> int | float | None:
    """NaN is missing, as it is in a table."""
    if isinstance(cell, str):
        cell = float("nan") if cell.lower() == "nan" else parse_number(cell.strip())
    if isinstance(cell, bool) or not isinstance(cell, int | float | Decimal):
        raise ValueError
    return None if cell != cell else cell if isinstance(cell, int) else float(cell)


def _integer(cell: Any) -> int | None:
    if isinstance(cell, str) and (whole := _WHOLE.fullmatch(cell)):
        return int(whole[1])
    number = _number(cell)
    if number is not None and number != int(number):
        raise ValueError
    return None if number is None else int(number)


def _double(cell: Any) -> float | None:
    if cell.__class__ is float and cell == cell:
        return cell
    return None if (number := _number(cell)) is None else float(number)


def _boolean(cell: Any) -> bool:
    flag = _FLAGS.get(str(cell).strip().lower())
    if flag is None:
        raise ValueError
    return flag


def _parsed(cell: Any) -> datetime:
    if not isinstance(cell, str | date):
        raise ValueError
    return datetime.fromisoformat(str(cell).strip().upper())


def _date(cell: Any) -> str:
    moment = _parsed(cell)
    if moment.time() != time.min:
        raise ValueError
    return iso_text(moment.date())


def _time(cell: Any) -> str:
    return iso_text((cell if isinstance(cell, time) else time.fromisoformat(cell)).replace(tzinfo=None))


def _moment(zone: ZoneInfo | None, cell: Any) -> str:
    moment = _parsed(cell)
    if zone and not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
    return iso_text(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)


_READERS: dict[DataType, Callable[[Any], Cell]] = {
    DataType.STRING: _text,
    DataType.INTEGER: _integer,
    DataType.DOUBLE: _double,
    DataType.FLOAT: _double,
    DataType.BOOLEAN: _boolean,
    DataType.DATE: _date,
    DataType.TIME: _time,
}


def is_valid(value: Cell, field: Field) -> bool:
    """Whether the field's `values`, `range` and `invalid` allow it."""
    if value is None or value in field.invalid:
        return value is None
    if not (field.values or field.ranges):
        return True
    return value in field.values or any(_lies_in(value, each) for each in field.ranges)


def _lies_in(value: Any, interval: Interval) -> bool:
    left, right, includes_left, includes_right = interval
    is_above = left is None or value > left or (includes_left and value == left)
    return is_above and (right is None or value < right or (includes_right and value == right))
