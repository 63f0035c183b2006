"""Plain values as Parquet: a row for each record. This needs pyarrow.

Parquet has no unions, recursion or empty groups. An object that would need them is kept as JSON text.
"""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import json_format, values
from .errors import RecordError
from .shapes import Shape
from .values import Plain

NATIVE: dict[str, Callable[[str], Any]] = {
    "date": dt.date.fromisoformat,
    "dateTime": values.as_datetime,
    "time": values.as_time,
}


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError("Parquet needs pyarrow. Run: pip install pyarrow") from None
    return pyarrow


def _is_group(shape: Shape, type: str, above: tuple[str, ...]) -> bool:
    return bool(shape.classes.get(type)) and type not in shape.variants and type not in above


def _fields(shape: Shape, cls: str, above: tuple[str, ...]) -> list[tuple[str, Any]]:
    arrow = _pyarrow()
    primitives = {
        **{"integer": arrow.int64(), "double": arrow.float64(), "boolean": arrow.bool_()},
        **{"date": arrow.date32(), "dateTime": arrow.timestamp("us", "UTC"), "time": arrow.time64("us")},
    }
    fields = []
    for each in shape.classes[cls]:
        type = primitives.get(each.type, arrow.string())
        if _is_group(shape, each.type, (*above, cls)):
            type = arrow.struct(_fields(shape, each.type, (*above, cls)))
        fields.append((each.name, arrow.list_(type) if each.is_many else type))
    return fields


def _convert(shape: Shape, row: Plain, cls: str, above: tuple[str, ...], is_writing: bool) -> Plain:
    def one(value: Any, type: str) -> Any:
        if isinstance(value, dict) and _is_group(shape, type, (*above, cls)):
            return _convert(shape, value, type, (*above, cls), is_writing)
        if value is not None and is_writing:
            return (
                json_format.write(value)
                if shape.is_object(type)
                else NATIVE[type](value)
                if type in NATIVE
                else value
            )
        return json_format.read(value) if isinstance(value, str) and shape.is_object(type) else value

    found = {}
    for each in shape.classes[cls]:
        value = row.get(each.name)
        found[each.name] = (
            [one(v, each.type) for v in value] if isinstance(value, list) else one(value, each.type)
        )
    return found


def write(shape: Shape, records: Iterable[Plain], cls: str, path: str | os.PathLike[str]) -> None:
    arrow, target = _pyarrow(), Path(path)
    rows = [_convert(shape, each, cls, (), True) for each in records]
    table = arrow.Table.from_pylist(rows, arrow.schema(_fields(shape, cls, ())))
    scratch = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        arrow.parquet.write_table(table, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def read(shape: Shape, cls: str, path: str | os.PathLike[str]) -> list[Plain]:
    arrow = _pyarrow()
    try:
        rows = arrow.parquet.read_table(path).to_pylist()
    except arrow.ArrowInvalid as error:
        raise RecordError(f"this is not Parquet: {error}") from None
    return [_convert(shape, each, cls, (), False) for each in rows]
