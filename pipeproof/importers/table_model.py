"""A table as a model: fields, their valid, invalid and missing values with counts, intervals, and cells."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, MutableSequence
from dataclasses import dataclass, replace
from typing import Any

from pipeproof.execution.objects import World
from pipeproof.execution.primitives import TableInterpreter
from pipeproof.execution.run_tables import Loaded
from pipeproof.metamodel import classes
from pipeproof.tables.profile import profile_table
from pipeproof.tables.schema import Column, DataType
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.schema import Cell, Field, Interval, Schema, Tolerance

MOST_VALUES = 60
_LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class TableModel:
    dictionary: classes.DataDictionary
    cells: Mapping[str, list[str]]
    """By field. A missing cell has the text of one of the field's missing values."""


def spelled(cell: Cell) -> str:
    """As the contracts read a cell from its Data."""
    if isinstance(cell, float) and math.isinf(cell):
        return "Infinity" if cell > 0 else "-Infinity"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def declared_dictionary(
    name: str, schema: Schema, stated: Iterable[classes.DataField]
) -> classes.DataDictionary:
    """What a model knows of a table. `stated` adds display names and, where the type is the same, kinds."""
    by_name = {each.name: each for each in stated}
    return classes.DataDictionary(name=name, dataFields=[_declared(f, by_name.get(f.name)) for f in schema])


def observed_schema(loaded: Loaded) -> Schema:
    """Where nothing is declared, a field has the range of its numbers or, if they are few, its texts."""
    fields = []
    for field, profile in zip(loaded.view.schema, profile_table(loaded.table, MOST_VALUES), strict=True):
        if profile.distinct and not (field.values or field.ranges):
            if field.type.is_numeric:
                field = replace(field, ranges=(Interval(profile.minimum, profile.maximum, True, True),))
            elif profile.lists_all_values and not field.type.is_temporal:
                seen = sorted(value for value, _ in profile.top if value not in field.invalid)
                field = replace(field, values=tuple(seen))
        fields.append(field)
    return Schema(tuple(fields))


def table_model(
    loaded: Loaded, stated: Iterable[classes.DataField], most_rows: int | None = None
) -> TableModel:
    """What the model does not declare is taken from the cells. `most_rows` keeps only the first rows."""
    view, table = loaded.view, loaded.table
    rows = min(table.rows, most_rows or table.rows)
    dictionary = declared_dictionary(view.name, view.schema, stated)
    dictionary.rows = rows
    world = World(Contracts(), {}, Tolerance())
    interpreter, gaps = TableInterpreter(world, table.database), _spelled_gaps(loaded, rows)
    cells = {}
    for made, field in zip(dictionary.dataFields, view.schema, strict=True):
        subject = world.table(view).find(field.name)
        values: list[Cell] = [interpreter.call(subject, "value", [row]) for row in range(1, rows + 1)]
        misfits = dict(table.misfit_cells(field.name, rows))
        texts = cells[field.name] = [
            misfits.get(row, gaps[field.name].get(row, "")) if value is None else spelled(value)
            for row, value in enumerate(values, 1)
        ]
        counts = Counter(value for value in values if value is not None)
        invalid = {value: n for value, n in counts.items() if interpreter.call(subject, "isInvalid", [value])}
        valid = {value: n for value, n in counts.items() if value not in invalid}
        unread = [(row in misfits, texts[row - 1]) for row, value in enumerate(values, 1) if value is None]
        lists_values = isinstance(made, classes.Categorical) or bool(field.values)
        _count(made.validValues, {spelled(value): n for value, n in valid.items() if lists_values})
        unfit = Counter(text for is_misfit, text in unread if is_misfit)
        _count(made.invalidValues, {spelled(value): n for value, n in invalid.items()} | unfit)
        _count(made.missingValues, Counter(text for is_misfit, text in unread if not is_misfit))
        if isinstance(made, classes.Continuous):
            _count_intervals(made, field, valid)
    return TableModel(dictionary, cells)


def _spelled_gaps(loaded: Loaded, rows: int) -> dict[str, dict[int, str]]:
    """For each field, the missing cells that its file marks with a text, such as NA."""
    table = loaded.table
    gaps: dict[str, dict[int, str]] = {name: {} for name in table.names}
    if loaded.source.keeps_empty_text and not any(column.missing for column in table.columns):
        return gaps
    texts = loaded.source.load([Column(name, DataType.STRING) for name in table.names])
    for place, name in enumerate(table.names):
        gaps[name].update(
            table.database.fetch(
                f"SELECT n, texts.c{place} FROM {table.relation} AS typed"
                f" JOIN {texts.relation} AS texts USING (n)"
                f" WHERE n <= {rows:d} AND typed.c{place} IS NULL AND texts.c{place} IS NOT NULL"
            )
        )
    return gaps


def _count(listed: MutableSequence[classes.ValueField], counts: Mapping[str, int]) -> None:
    """Gives the listed values their counts, and lists the others that occur."""
    known = {each.value for each in listed}
    listed.extend([classes.ValueField(value=text) for text in counts if text not in known])
    for each in listed:
        each.count = counts.get(each.value or "", 0)


def _count_intervals(made: classes.Continuous, field: Field, valid: Mapping[Any, int]) -> None:
    ranges = field.ranges
    if not ranges and valid and not field.values:
        ranges = (Interval(min(valid), max(valid), True, True),)
        made.intervals.append(_interval(ranges[0]))
    for interval, given in zip(made.intervals, ranges, strict=True):
        interval.count = sum(n for value, n in valid.items() if _holds(given, value))


def _holds(interval: Interval, value: Any) -> bool:
    left, right = interval.left, interval.right
    is_above = left is None or left < value or (interval.includesLeft and left == value)
    return bool(is_above and (right is None or value < right or (interval.includesRight and right == value)))


def _declared(field: Field, stated: classes.DataField | None) -> classes.DataField:
    is_same = stated is not None and (stated.inferred or stated.dataType.name == field.type)
    is_measure = field.type.is_numeric or field.type.is_temporal
    made: classes.DataField
    if is_measure and not (is_same and isinstance(stated, classes.Categorical)):
        made = classes.Continuous(intervals=map(_interval, field.ranges))
    else:
        made = classes.Categorical(ordinal=bool(is_same and getattr(stated, "ordinal", False)))
    made.name, made.id, made.target = field.name, field.is_id, field.is_target
    made.dataType = getattr(classes.DataType, field.type.value)
    made.displayName = stated.displayName.replace("$${", "${") if stated and stated.displayName else None
    made.validValues, made.invalidValues, made.missingValues = (
        [classes.ValueField(value=spelled(value)) for value in dict.fromkeys(listed)]
        for listed in (field.values, field.invalid, field.missing)
    )
    return made


def _interval(interval: Interval) -> classes.Interval:
    closure = ("closed" if interval.includesLeft else "open") + (
        "Closed" if interval.includesRight else "Open"
    )
    made = classes.Interval(closure=classes.ClosureType.getEEnumLiteral(closure))
    for side, margin in (("left", interval.left), ("right", interval.right)):
        if isinstance(margin, float) or (isinstance(margin, int) and abs(margin) <= _LARGEST_EXACT):
            setattr(made, f"{side}Margin", float(margin))
        elif margin is not None:
            setattr(made, f"{side}Text", spelled(margin))
    return made
