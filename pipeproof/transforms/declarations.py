"""The fields that a model declares, joined with what a table's header and cells tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.metamodel.from_outline import TYPES, field_entries, read_tolerance
from pipeproof.metamodel.intervals import read_intervals
from pipeproof.metamodel.outline import Entries, Node, as_choice, as_flag, as_items, as_text
from pipeproof.tables.schema import Column, DataType
from pipeproof.transforms.cells import read_cell, read_range, read_zone, type_spelled_by
from pipeproof.transforms.schema import Field, Schema, Tolerance


def declared_column(name: str, node: Node) -> Column:
    """How the column is to be read."""
    entries = field_entries(node)
    type, zone = entries.get("type"), entries.get("timezone")
    if zone:
        read_zone(as_text(zone), zone)
    markers = tuple(map(as_text, as_items(entries.get("missing"))))
    return Column(
        name, DataType(as_choice(type, TYPES)) if type else None, markers, as_text(zone) if zone else None
    )


def declared_field(column: Column, node: Node) -> Field:
    entries = field_entries(node)
    field = inferred_field(column)
    ranges = entries.get("range")
    listed = [*as_items(entries.get("values")), *as_items(entries.get("invalid"))]
    if field.is_blank and (entries.get("type") or ranges or listed):
        implied = DataType.DOUBLE if ranges else type_spelled_by(listed)
        field = replace(field, type=field.type if entries.get("type") else implied, is_blank=False)

    def flag(key: str) -> bool:
        return bool((given := entries.get(key)) and as_flag(given))

    return replace(
        field,
        is_id=flag("id"),
        is_target=flag("target"),
        tags=tuple(map(as_text, as_items(entries.get("tags")))),
        values=tuple(read_cell(value, field) for value in as_items(entries.get("values"))),
        invalid=tuple(read_cell(value, field) for value in as_items(entries.get("invalid"))),
        ranges=tuple(read_range(each, field) for each in read_intervals(ranges)) if ranges else (),
        tolerance=Tolerance(*read_tolerance(entries.get("tolerance"))),
    )


def inferred_field(column: Column) -> Field:
    type = column.type or DataType.STRING
    return Field(
        column.name, type, missing=column.missing, timezone=column.timezone, is_blank=column.is_blank
    )


def declared_columns(fields: Entries) -> list[Column]:
    return [declared_column(name, node) for name, node in fields.entries.items()]


def declared_schema(fields: Entries) -> Schema:
    """What is known where the table cannot be read."""
    typed = [column for column in declared_columns(fields) if column.type]
    return Schema(
        tuple(declared_field(column, fields.entries[column.name]) for column in typed), is_open=True
    )


def loaded_schema(fields: Entries, columns: Sequence[Column], label: str) -> Schema:
    names = [column.name for column in columns]
    errors: list[PipeproofError] = [
        fields.key(name).error(f"{label} has no column {name!r}", did_you_mean(name, names))
        for name in fields.entries
        if name not in names
    ]
    raise_all(errors)
    return Schema(
        tuple(
            declared_field(column, fields.entries[column.name])
            if column.name in fields.entries
            else inferred_field(column)
            for column in columns
        )
    )
