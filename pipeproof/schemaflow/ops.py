"""What `transform_modifies` can say of a key, besides its new type."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from pipeproof.schemaflow.types import DataFrame, infer_type, plain

__all__ = ["Drop", "ModifyDataFrame", "Operation", "Set"]


class Operation:
    def transform(self, key: Any, schema: dict[Any, Any]) -> dict[Any, Any]:
        """The schema after the operation is applied to one of its keys."""
        return schema

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class Set(Operation):
    """Adds a key or a column, or gives it another type."""

    def __init__(self, value_type: object) -> None:
        self.value_type = plain(value_type)

    def transform(self, key: Any, schema: dict[Any, Any]) -> dict[Any, Any]:
        return {**schema, key: copy.deepcopy(self.value_type)}


class Drop(Operation):
    def transform(self, key: Any, schema: dict[Any, Any]) -> dict[Any, Any]:
        return {other: declared for other, declared in schema.items() if other != key}


class ModifyDataFrame(Operation):
    """Applies an operation to each of some columns. The other columns stay."""

    def __init__(self, ops: Mapping[Any, object]) -> None:
        self.ops = dict(ops)

    def transform(self, key: Any, schema: dict[Any, Any]) -> dict[Any, Any]:
        frame = infer_type(schema.get(key))
        if not isinstance(frame, DataFrame):
            return dict(schema)
        return {**schema, key: frame.with_columns(applied(self.ops, frame.schema))}


def operations(declared: object) -> list[Operation]:
    """A modification is an operation, a type, or a list of those."""
    listed = declared if isinstance(declared, list) else [declared]
    return [each if isinstance(each, Operation) else Set(each) for each in listed]


def applied(modifications: Mapping[Any, object], schema: Mapping[Any, Any]) -> dict[Any, Any]:
    result = dict(schema)
    for key, declared in modifications.items():
        for operation in operations(declared):
            result = operation.transform(key, result)
    return result
