"""A frame's type as the schema that `check` flows through a model, and back."""

from __future__ import annotations

from typing import Any

from pipeproof.schemaflow import dtypes
from pipeproof.schemaflow.types import DataFrame, PandasDataFrame, Type, kind_of, plain
from pipeproof.tables.schema import Column
from pipeproof.transforms.declarations import inferred_field
from pipeproof.transforms.schema import Schema


def column_of(name: object, declared: Type) -> Column:
    """Blank, so that any type fits, where only the cells can tell."""
    type = None if plain(declared) is Any else dtypes.field_type(kind_of(declared))
    return Column(str(name), type, is_blank=type is None)


def to_schema(frame: DataFrame) -> Schema:
    return Schema(tuple(inferred_field(column_of(*entry)) for entry in frame.schema.items()), frame.is_open)


def to_frame(schema: Schema) -> PandasDataFrame:
    frame = PandasDataFrame({f.name: Any if f.is_blank else dtypes.column_type(f.type) for f in schema})
    frame.is_open = schema.is_open
    return frame
