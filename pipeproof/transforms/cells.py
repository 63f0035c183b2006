"""Values that a model spells, as cells of a field."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pipeproof.metamodel.intervals import WrittenInterval
from pipeproof.metamodel.outline import Node, Scalar, as_flag, as_text, is_null, mismatch, parse_number
from pipeproof.ocl.library.dates import iso_text
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Cell, Field, Interval

_SPELLINGS = {
    DataType.INTEGER: "a whole number",
    DataType.DOUBLE: "a number",
    DataType.FLOAT: "a number",
    DataType.DATE: "a date such as 2024-12-31",
    DataType.DATE_TIME: "a time such as 2024-12-31T23:59:00",
    DataType.TIME: "a time of day such as 23:59:00",
}


def read_cell(node: Node, field: Field, *, allow_fraction: bool = False, hint: str | None = None) -> Cell:
    """`allow_fraction` is for a value that cells are only compared with."""
    if is_null(node):
        return None
    if field.type is DataType.STRING:
        return as_text(node)
    if field.type is DataType.BOOLEAN:
        return as_flag(node)
    text = as_text(node).strip()
    value = _number(text, field.type, allow_fraction) if field.type.is_numeric else _time(text, field, node)
    if value is None:
        raise mismatch(node, f"{_SPELLINGS[field.type]}, as {field.name!r} has the type {field.type}", hint)
    return value


def _number(text: str, type: DataType, allow_fraction: bool) -> Cell:
    number = parse_number(text)
    if number is None or type.is_inexact:
        return None if number is None else float(text if isinstance(number, int) else number)
    if isinstance(number, int) or number.is_integer():
        return int(number)
    return number if allow_fraction else None


def _time(text: str, field: Field, node: Node) -> Cell:
    try:
        if field.type is DataType.DATE:
            return iso_text(date.fromisoformat(text))
        if field.type is DataType.TIME:
            return iso_text(time.fromisoformat(text).replace(tzinfo=None))
        moment = datetime.fromisoformat(text)
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=read_zone(field.timezone, node))
        return iso_text(zoned.astimezone(UTC).replace(tzinfo=None))
    except (ValueError, OverflowError):
        return None


def read_zone(name: str | None, node: Node) -> ZoneInfo:
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise node.error(f"there is no time zone {name!r}", "Name one like Europe/Madrid.") from None


def type_spelled_by(nodes: list[Node]) -> DataType:
    """The narrowest of integer, double and string that holds these values."""
    texts = [as_text(node) for node in nodes if not is_null(node)]
    numbers = [None if text[:1] == "0" and text[1:2].isdigit() else parse_number(text) for text in texts]
    if None in numbers or not numbers:
        return DataType.STRING
    return DataType.INTEGER if all(isinstance(number, int) for number in numbers) else DataType.DOUBLE


def has_fraction(node: Node | None) -> bool:
    number = parse_number(node.text.strip()) if isinstance(node, Scalar) and node.text else None
    return isinstance(number, float) and not number.is_integer()


def read_range(written: WrittenInterval, field: Field) -> Interval:
    if field.type is DataType.BOOLEAN:
        raise written.left.error(f"{field.name!r} is boolean, so it has no range", "List `values` instead.")
    left, right = _margin(written.left, field), _margin(written.right, field)
    if left is not None and right is not None and left > right:  # type: ignore[operator]
        raise written.left.error("the interval ends before it starts")
    return Interval(left, right, written.includes_left, written.includes_right)


def _margin(margin: Scalar, field: Field) -> Cell:
    number = parse_number(as_text(margin))
    if isinstance(number, float) and math.isinf(number):
        return number if field.type.is_inexact else None
    if field.type is DataType.STRING and number is not None:
        hint = "Give the field a numeric type, or convert it first with `cast` or `parseInt`."
        raise margin.error(f"the interval has numbers, but {field.name!r} holds text", hint)
    return read_cell(margin, field, allow_fraction=True)


def overlap(first: Interval, second: Interval) -> bool:
    def ends_before(one: Interval, other: Interval) -> bool:
        if one.right is None or other.left is None:
            return False
        touches = one.includesRight and other.includesLeft
        return one.right < other.left or (one.right == other.left and not touches)  # type: ignore[operator]

    return not (ends_before(first, second) or ends_before(second, first))
