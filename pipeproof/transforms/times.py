"""Makes a user's expression treat times as times, though in OCL they are text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from pipeproof.errors import PipeproofError
from pipeproof.metamodel.outline import Scalar
from pipeproof.ocl import tree
from pipeproof.ocl.types import STRING
from pipeproof.tables.schema import DataType
from pipeproof.transforms.cells import read_cell
from pipeproof.transforms.schema import Field

FieldOf = Callable[[tree.Expression], Field | None]
_COMPARISONS = {"=", "<>", "<", "<=", ">", ">="}
_BY_THE_CLOCK = {
    "year",
    "month",
    "day",
    "dayOfWeek",
    "dayOfYear",
    "hour",
    "minute",
    "toDate",
    "toTime",
    "formatTime",
}
TIMES_MADE_BY = {"toDate": DataType.DATE, "toDateTime": DataType.DATE_TIME, "toTime": DataType.TIME}


def time_field(node: tree.Expression, field_of: FieldOf) -> Field | None:
    """The field that a time comes from, or one of its type."""
    if isinstance(node, tree.LibraryCall):
        if node.name in ("plusDays", "inZone") and (inner := time_field(node.arguments[0], field_of)):
            return inner if node.name == "plusDays" else Field("", DataType.DATE_TIME)
        return Field("", TIMES_MADE_BY[node.name]) if node.name in TIMES_MADE_BY else None
    field = field_of(node)
    return field if field and field.type.is_temporal else None


def align_times(nodes: Iterable[tree.Expression], field_of: FieldOf) -> None:
    """In place: spells both sides of a comparison alike, and reads the clock in a field's own zone."""
    for node in [each for each in nodes if isinstance(each, tree.LibraryCall)]:
        field = time_field(node.arguments[0], field_of)
        if node.name in _BY_THE_CLOCK and field and field.timezone and field.type is DataType.DATE_TIME:
            node.arguments[0] = _call("inZone", node.arguments[0], tree.Literal(STRING, field.timezone))
        elif node.name in _COMPARISONS:
            for side in (0, 1):
                _align(node.arguments, side, field_of)


def _call(name: str, *arguments: tree.Expression) -> tree.Expression:
    return tree.LibraryCall(STRING, name, list(arguments))


def _align(sides: list[tree.Expression], side: int, field_of: FieldOf) -> None:
    field, other = time_field(sides[side], field_of), sides[1 - side]
    if field is None:
        return
    if isinstance(other, tree.Literal) and isinstance(other.value, str):
        for type in (field.type, *[DataType.DATE_TIME] * (field.type is DataType.DATE)):
            try:
                sides[1 - side] = replace(
                    other, value=read_cell(Scalar(other.value), replace(field, type=type))
                )
            except PipeproofError:
                continue  # such as '2024', which still sorts rightly as text
            sides[side] = sides[side] if type is field.type else _call("toDateTime", sides[side])
            return
        if not re.fullmatch(r"\d{4}(-\d\d)?", other.value):
            raise PipeproofError(
                f"{other.value!r} is no {field.type}", other.position, "Write it like '2024-12-31 23:59'."
            )
    theirs = time_field(other, field_of)
    if field.type is DataType.DATE and theirs and theirs.type is DataType.DATE_TIME:
        sides[side] = _call("toDateTime", sides[side])
