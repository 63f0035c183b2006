"""Finds and loads the tables of a run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.execution.views import View
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.loading.text import AmbiguousCells
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.sources import Source, find_tables, is_absent, open_source, resolve_location
from pipeproof.tables.table import Table
from pipeproof.transforms.declarations import declared_columns, declared_schema, inferred_field, loaded_schema
from pipeproof.transforms.plan import Input, Plan, Step
from pipeproof.transforms.schema import Schema


@dataclass(frozen=True, eq=False)
class Loaded:
    source: Source
    table: Table
    view: View


class RunTables:
    """A table is taken from `given`, else from the run's folder, else from its `path` beside the model."""

    def __init__(
        self,
        plan: Plan,
        database: Database,
        folder: Path | None = None,
        given: Mapping[str, object] | None = None,
        dialects: Mapping[str | None, Dialect] | None = None,
    ) -> None:
        self.plan, self.database = plan, database
        self._conventions: dict[str, tuple[str, str]] = {}
        # So that a field stays private where a step fails to remove it.
        self._private_tags: dict[str, tuple[str, ...]] = {}
        self.dialects = {name and self._table_called(name): each for name, each in (dialects or {}).items()}
        names = plan.table_names
        found, self.strays = find_tables(folder, names) if folder else ({}, [])
        self.locations: dict[str, object] = {
            **found,
            **{self._table_called(n): at for n, at in (given or {}).items()},
        }

    def _table_called(self, name: str) -> str:
        if name not in self.plan.table_names:
            if name in self.plan.aliases:
                return self.plan.aliases[name]
            hint = did_you_mean(name, self.plan.table_names) or f"It has: {', '.join(self.plan.table_names)}."
            raise PipeproofError(f"the model has no table {name!r}", hint=hint)
        return name

    def _open(self, name: str, location: object, stated: Dialect) -> Source:
        dialect = stated.merged(self.dialects.get(None, Dialect())).merged(self.dialects.get(name, Dialect()))
        label = None if isinstance(location, str | os.PathLike) else f"<{name}>"
        return self.open(location, dialect, label)

    def open(self, location: object, dialect: Dialect, label: str | None = None) -> Source:
        return open_source(self.database, location, dialect, label)

    def locate(self, input: Input) -> object | None:
        if input.name in self.locations:
            return self.locations[input.name]
        return None if input.path is None else resolve_location(input.path, self.plan.document.folder)

    def load_input(self, input: Input, *, may_be_absent: bool = False) -> Loaded | None:
        location = self.locate(input)
        is_gone = is_absent(location)
        if location is None or (
            is_gone and input.name not in self.locations and (input.is_optional or may_be_absent)
        ):
            return None
        source = self._open(input.name, location, input.dialect)
        columns = {column.name: column for column in declared_columns(input.fields)}
        if not source.keeps_empty_text:  # such a format holds only text, and the model says how to read these
            for name in self.plan.parsed_fields & set(source.names):
                column = columns.get(name, Column(name))
                columns[name] = replace(column, type=column.type or DataType.STRING)
        table = source.load(list(columns.values()))
        self._conventions |= table.conventions
        view = View.of_table(input.name, table, loaded_schema(input.fields, table.columns, source.label))
        self._note_private(view.schema)
        is_ordered = input.order == "same" or (source.is_ordered and input.order is None)
        return Loaded(
            source, table, replace(view, is_ordered=is_ordered, keeps_empty_text=source.keeps_empty_text)
        )

    def absent_input(self, input: Input) -> View:
        return View.unknown(input.name, declared_schema(input.fields), f"the input {input.name!r} is absent")

    def load_saved(self, name: str, step: Step, expected: Schema) -> Loaded | None:
        """Read with the types that the model gives it. Its schema is that of the file."""
        if name not in self.locations:
            return None
        dialect, notes = step.dialect, []
        while True:
            try:
                loaded = self._load(name, self._open(name, self.locations[name], dialect), expected)
            except AmbiguousCells as doubt:
                # A few rows may not show what the whole input did.
                convention = self._conventions.get(doubt.column)
                settled = dialect.merged(Dialect.from_options(dict([convention] if convention else [])))
                if convention not in doubt.conventions or settled == dialect:
                    raise
                dialect = settled
                notes.append(f"column {doubt.column!r} is read with {'='.join(convention)}, as in the input")
            else:
                loaded.table.notes += notes
                return loaded

    def reload_as_it_is(self, loaded: Loaded) -> Loaded:
        """With the types that the cells have, where they do not fit the model's."""
        again = self._load(loaded.view.name, loaded.source, loaded.view.schema.without(loaded.table.misfits))
        tagged = (replace(f, tags=loaded.view.schema[f.name].tags) for f in again.view.schema)
        view = replace(again.view, schema=Schema(tuple(tagged)), is_ordered=loaded.view.is_ordered)
        return replace(again, view=view)

    def _note_private(self, schema: Schema) -> None:
        self._private_tags |= {field.name: field.tags for field in schema if field.is_private}

    def _load(self, name: str, source: Source, expected: Schema) -> Loaded:
        self._note_private(expected)
        present = set(source.names)
        others = present - expected.by_name.keys()
        spelled = {
            f.name: next((n for n in f.other_names if n in others and f.name not in present), f.name)
            for f in expected
        }
        table = source.load([replace(field.column, name=spelled[field.name]) for field in expected])
        _rename(table, {theirs: ours for ours, theirs in spelled.items()})
        fields = []
        for column in table.columns:
            field = expected.by_name.get(column.name)
            if field is None or field.is_blank:
                is_stray = self._private_tags and not expected.is_open  # it may be a private one, misspelt
                tags = field.tags if field else self._private_tags.get(column.name, ("pii",) * bool(is_stray))
                fields.append(replace(inferred_field(column), tags=tags))
            else:
                fields.append(replace(field, is_computed=False))
        view = View.of_table(name, table, Schema(tuple(fields)))
        return Loaded(
            source,
            table,
            replace(view, is_ordered=source.is_ordered, keeps_empty_text=source.keeps_empty_text),
        )


def _rename(table: Table, names: Mapping[str, str]) -> None:
    table.columns = [replace(column, name=names.get(column.name, column.name)) for column in table.columns]
    table.misfits = {names.get(name, name): count for name, count in table.misfits.items()}
    table.misfit_relations = {names.get(name, name): each for name, each in table.misfit_relations.items()}
