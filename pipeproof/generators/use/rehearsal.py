"""Evaluates a condition as USE will, to learn whether it can, and which fields it needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pipeproof.execution.objects import FieldObject, TableObject, World
from pipeproof.execution.primitives import TableInterpreter
from pipeproof.generators.use import memos
from pipeproof.generators.use.translation import (
    LARGEST_EXACT,
    PAST_RANGE,
    Unfaithful,
    body_of,
    is_user_class,
    translate,
)
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.model import Class, Feature, Operation
from pipeproof.ocl.types import INTEGER
from pipeproof.ocl.values import Composite, Value
from pipeproof.tables.database import Database
from pipeproof.transforms.contracts import PRIMITIVES

_EXACT = range(-LARGEST_EXACT, LARGEST_EXACT + 1)
Statistic = Callable[[Operation, Value], Value]
"""What an operation gives for a group of the whole table."""


class Rehearsal(TableInterpreter):
    def __init__(self, world: World, database: Database) -> None:
        super().__init__(world, database)
        self.found: set[FieldObject] = set()
        self.read_fields: set[FieldObject] = set()
        self.read_features: set[tuple[Instance, str]] = set()
        self.asked: dict[Instance, dict[TableObject, None]] = {}
        """For a row expression, the tables on whose rows it was evaluated."""
        self.whole: dict[Instance, Statistic] = {}
        """For a contract on cut tables, where its statistics come from."""
        self.statistics: dict[Instance, dict[Operation, list[tuple[Value, Value]]]] = {}
        self._cell = super().method(world.contracts.model.classes["DataField"], "value")

    def holds(self, body: tree.Expression, subject: Instance) -> bool:
        """Raises Unfaithful or Unavailable."""
        return self.evaluate(translate(body), {"self": subject}) is True

    def cells(self, field: FieldObject) -> tuple[Value, ...]:
        return tuple(self._cell(field, row) for row in range(1, field.table.view.size + 1))

    def reader(self, cls: Class, feature: Feature) -> Callable[[Any, Feature], Value]:
        read = super().reader(cls, feature)

        def noting(instance: Instance, own: Feature) -> Value:
            self.read_features.add((instance, own.name))
            value = read(instance, own)
            return _within(value, INT32) if own.type is INTEGER else _exact(value)

        return read if feature.is_navigation else noting

    def method(self, cls: Class, name: str) -> Callable[..., Value]:
        operation = cls.operation(name)
        assert operation
        owner = memos.owner_of(operation, cls)
        assert owner
        if owner.name == "DataField" and name == "value":
            return self._noting_cell
        if owner.name == "DataDictionary" and name == "getDataField":
            return self._noting_field
        if owner.name == "DataField" and name == "typed":  # past 32 bits USE has a Real, which will do
            typed = super().method(cls, name)
            return lambda field, text: _exact(typed(field, text))
        if operation.body is None or (name in PRIMITIVES and owner.name in ("Contract", "DataField")):
            return super().method(cls, name)
        run = self._body(name, body_of(operation, cls), [each for each, _ in operation.parameters])
        if is_user_class(cls) and name == "at":
            return lambda expression, table, row: self._noting_table(run, expression, table, row)
        if self.whole and memos.is_statistic(operation, cls):
            return self._remembered(
                operation, lambda contract, group: self._learnt(contract, operation, group)
            )
        return self._remembered(operation, run)

    def _noting_cell(self, field: FieldObject, row: int | None) -> Value:
        cell = _exact(self._cell(field, row))
        self.read_fields.add(field)
        return cell

    def _noting_field(self, table: TableObject, name: str | None) -> FieldObject | None:
        if field := table.find(name):
            self.found.add(field)
        return field

    def _noting_table(
        self, run: Callable[..., Value], expression: Instance, table: TableObject, row: int
    ) -> Value:
        self.asked.setdefault(expression, {})[table] = None
        return run(expression, table, row)

    def _learnt(self, contract: Instance, operation: Operation, group: Value) -> Value:
        value = _exact(self.whole[contract](operation, group))
        self.statistics.setdefault(contract, {}).setdefault(operation, []).append((group, value))
        return value


def _within(value: Value, numbers: range) -> Value:
    if value.__class__ is int and value not in numbers:
        raise Unfaithful(PAST_RANGE)
    return value


def _exact(value: Value) -> Value:
    """The value, if a Real holds each of its integers."""
    if isinstance(value, Composite):
        for part in value.contents():
            _exact(part)
    return _within(value, _EXACT)
