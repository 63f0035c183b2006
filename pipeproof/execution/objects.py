"""Views, fields and arguments as the objects that OCL navigates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pipeproof.execution.views import Cells, ColumnView, View
from pipeproof.ocl.instances import Instance, InstanceWorld
from pipeproof.ocl.model import Class, Feature
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import EnumValue, TupleValue, Value, make_collection
from pipeproof.tables.schema import DataType
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.expressions import Expression
from pipeproof.transforms.parameters import TableRef
from pipeproof.transforms.schema import Cell, Field, Interval, Tolerance

_RELATIVE = {DataType.DOUBLE: 1e-9, DataType.FLOAT: 1e-6}


def tolerance_of(field: Field, of_step: Tolerance) -> tuple[float, float]:
    """An integer field is exact unless it states a tolerance itself."""
    usual = of_step.over(Tolerance(_RELATIVE[field.type])) if field.type.is_inexact else Tolerance()
    relative, absolute = field.tolerance.over(usual)
    return relative or 0.0, absolute or 0.0


class FieldObject(Instance):
    field: Field
    column: ColumnView
    table: TableObject


class TableObject(Instance):
    view: View
    world: World
    _fields: dict[str, FieldObject]

    def find(self, name: str | None) -> FieldObject | None:
        if name is None or name not in self.view.schema:
            return None
        if name not in self._fields:
            self._fields[name] = self.world.field(self.view.schema[name], self.view.columns[name], self)
        return self._fields[name]


class World(InstanceWorld):
    """Makes objects as they are asked for, since a condition reads few of a table's fields."""

    def __init__(self, contracts: Contracts, tables: Mapping[str, View], tolerance: Tolerance) -> None:
        super().__init__()
        self.contracts, self.tables, self.tolerance = contracts, tables, tolerance
        self.twins: dict[Cells, Cells] = {}
        """Columns of the step's input, each with the saved column that is known to hold the same cells."""
        self._classes = contracts.model.classes
        self._tables: dict[View, TableObject] = {}

    def read(self, instance: Instance, feature: Feature) -> Value:
        if isinstance(instance, TableObject):
            if feature.name == "rows":
                return instance.view.size
            if feature.name == "dataFields" and feature.name not in instance.slots:
                instance.slots[feature.name] = list(map(instance.find, instance.view.schema.names))
        return super().read(instance, feature)

    def table(self, view: View) -> TableObject:
        if view not in self._tables:
            table = self._tables[view] = TableObject(
                self._classes["DataDictionary"], view.name, {"name": view.name}
            )
            table.view, table.world, table._fields = view, self, {}
            if view.paired:
                table.slots["rowNumbers"] = self.numbers(view.paired, table)
        return self._tables[view]

    def numbers(self, column: ColumnView, table: TableObject) -> FieldObject:
        """A column of integers beside the table's own fields."""
        return self.field(Field("row", DataType.INTEGER), column, table)

    def field(self, field: Field, column: ColumnView, table: TableObject) -> FieldObject:
        relative, absolute = tolerance_of(field, self.tolerance)
        loses_empty_text = field.type is DataType.STRING and not table.view.keeps_empty_text
        slots: dict[str, Value] = {
            "name": field.name,
            "dataType": self._literal("DataType", field.type.value),
            "dataDictionary": table,
            "id": field.is_id,
            "target": field.is_target,
            "computed": field.is_computed,
            "timezone": field.timezone,
            "relativeTolerance": relative,
            "absoluteTolerance": absolute,
            "validValues": list(map(self._value, field.values)),
            "invalidValues": list(map(self._value, field.invalid)),
            "missingValues": list(map(self._value, (*field.missing, *[""] * loses_empty_text))),
        }
        if field.ranges:
            slots["intervals"] = list(map(self._interval, field.ranges))
        if field.is_computed and column.original:
            slots["original"] = self.field(Field(field.name, field.type), column.original, table)
        is_continuous = field.ranges or field.type.is_numeric or field.type.is_temporal
        made = FieldObject(self._classes["Continuous" if is_continuous else "Categorical"], field.name, slots)
        made.field, made.column, made.table = field, column, table
        return made

    def instance(self, cls: Class, slots: Mapping[str, Any]) -> Instance:
        return Instance(cls, cls.name, {name: self.value(value) for name, value in slots.items()})

    def expression(self, expression: Expression, tables: Mapping[str, View] | None = None) -> Instance:
        return self.instance(
            expression.cls, {"tables": [(tables or self.tables)[name] for name in expression.tables]}
        )

    def value(self, value: Any) -> Value:
        match value:
            case View():
                return self.table(value)
            case TableRef():
                return self.table(self.tables[value])
            case DataType():
                return value.value
            case Expression():
                return self.expression(value)
            case Interval():
                return TupleValue(value._asdict())
            case dict():
                return TupleValue({name: self.value(part) for name, part in value.items()})
            case list():
                return make_collection(Kind.SEQUENCE, map(self.value, value))
        return value

    def _literal(self, enum: str, name: str) -> EnumValue:
        return EnumValue(self.contracts.model.enums[enum], name)

    def _value(self, cell: Cell) -> Instance:
        return Instance(self._classes["ValueField"], "value", {"value": _spelled(cell)})

    def _interval(self, interval: Interval) -> Instance:
        closure = ("closed" if interval.includesLeft else "open") + (
            "Closed" if interval.includesRight else "Open"
        )
        slots: dict[str, Value] = {"closure": self._literal("ClosureType", closure)}
        for side, margin in (("left", interval.left), ("right", interval.right)):
            slots |= (
                {f"{side}Margin": margin} if isinstance(margin, float) else {f"{side}Text": _spelled(margin)}
            )
        return Instance(self._classes["Interval"], "interval", slots)


def _spelled(cell: Cell) -> str | None:
    if isinstance(cell, bool | float):
        return str(cell).lower().replace("inf", "Infinity")
    return None if cell is None else str(cell)
