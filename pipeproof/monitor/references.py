"""The reference tables that a model declares. One is read from a file, or else watched like the objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.metamodel.outline import Entries, Scalar, as_entries, as_text
from pipeproof.monitor.cells import RowReader, Values
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.locations import is_absent, resolve_location
from pipeproof.transforms.declarations import declared_columns, declared_schema, loaded_schema
from pipeproof.transforms.schema import Schema


@dataclass(frozen=True)
class Reference:
    name: str
    table: str
    """Its name in the watched database."""
    schema: Schema
    location: object | None = None
    """None if its changes come from the agent."""
    rows: list[Values] | None = None
    """What is at the location, unless nothing is."""


def typed_schema(fields: Entries) -> Schema:
    """A stream has no whole column from which a type could be inferred."""
    hint = "Write it like {type: string}."
    untyped = [each.name for each in declared_columns(fields) if not each.type]
    raise_all([fields.key(name).error(f"the field {name!r} needs a type", hint) for name in untyped])
    for node in fields.entries.values():
        if tolerance := as_entries(node).get("tolerance"):
            raise tolerance.error("a process has no use for a tolerance", "State it in the rule, with abs().")
    return replace(declared_schema(fields), is_open=False)


def read_reference(
    key: Scalar,
    entries: Entries,
    folder: Path,
    locations: Mapping[str, object],
    dialects: Mapping[str | None, Dialect],
) -> Reference:
    name, path, fields = as_text(key), entries.get("path"), as_entries(entries.get("fields"))
    table = as_text(entries.get("table") or key)
    location = locations.get(name) or (resolve_location(as_text(path), folder) if path else None)
    if location is None or (is_absent(location) and name not in locations and fields.entries):
        if not fields.entries:
            raise key.error(f"the reference table {name!r} needs `fields` or a `path`")
        return Reference(name, table, typed_schema(fields), location)
    options = as_entries(entries.get("dialect"))
    dialect = Dialect.from_options(
        {k: as_text(node) for k, node in options.entries.items()}, options.position
    )
    for stated in (None, name):
        dialect = dialect.merged(dialects.get(stated, Dialect()))
    schema, rows = _load(location, dialect, fields)
    return Reference(name, table, schema, location, rows)


def _load(location: object, dialect: Dialect, fields: Entries) -> tuple[Schema, list[Values]]:
    from pipeproof.tables.database import Database
    from pipeproof.tables.sources import open_source

    with Database() as database:
        source = open_source(database, location, dialect)
        table = source.load(declared_columns(fields))
        schema = loaded_schema(fields, table.columns, source.label)
        for name in table.misfits:
            [(row, text)] = table.misfit_cells(name, 1)
            shown = "the cell" if schema[name].is_private else repr(text)
            message = f"in row {row:,}, {shown} does not fit the type of {name!r}, {schema[name].type}"
            raise PipeproofError(message, Position(source.label))
        cells = ", ".join(f"c{index}" for index in range(len(table.columns)))
        found = database.fetch(f"SELECT {cells} FROM {table.relation} ORDER BY n")
    # The loader has applied the markers and the zones.
    reader = RowReader(replace(field, missing=(), timezone=None) for field in schema)
    return schema, [reader.read(dict(zip(table.names, row, strict=True)))[0] for row in found]
