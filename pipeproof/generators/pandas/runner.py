"""Runs the generated functions on tables that pipeproof loads."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.generators.pandas.code import identifier
from pipeproof.generators.pandas.definitions import Definitions
from pipeproof.generators.pandas.families import settled
from pipeproof.generators.pandas.readers import in_dtype
from pipeproof.generators.pandas.steps import Function, StepWriter, Unimplemented
from pipeproof.metamodel.outline import parse_number
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.tables.writing import to_pandas, write_table
from pipeproof.transforms import flow
from pipeproof.transforms.library.custom.imports import importing_from
from pipeproof.transforms.plan import Step, tables_read
from pipeproof.transforms.schema import Schema


def run_pandas(tables: RunTables, folder: Path, suffix: str, note: Callable[[str], None]) -> list[str]:
    """Writes the table of each step that can be computed, and returns their names."""
    runner, written = Runner(tables, note, keeps_empty_text=suffix == ".parquet"), []
    with importing_from(tables.plan.document.folder), redirect_stdout(sys.stderr):
        for step in tables.plan.steps:
            for name in runner.run(step):
                write_frame(
                    tables.database, runner.frames[name], runner.schemas[name], folder / f"{name}{suffix}"
                )
                written.append(name)
    return written


class Runner:
    """A step's code is written just before it runs, when the fields of its inputs are all known."""

    def __init__(self, tables: RunTables, note: Callable[[str], None], *, keeps_empty_text: bool) -> None:
        self.tables, self.plan, self.note = tables, tables.plan, note
        self.keeps_empty_text = keeps_empty_text
        self.definitions = Definitions()
        self.frames: dict[str, Any] = {}
        self.schemas: dict[str, Schema] = {}
        inputs = {name: tables.load_input(input) for name, input in self.plan.inputs.items()}
        views = (
            each.view if each else tables.absent_input(self.plan.inputs[name])
            for name, each in inputs.items()
        )
        self.flow = flow.check(self.plan, {view.name: view.schema for view in views})
        for name, loaded in inputs.items():
            if loaded:
                self._adopt(name, loaded)
            elif not self.plan.inputs[name].is_optional:
                message, hint = f"the input {name!r} has no `path`", f"Give it with --table {name}=FILE."
                raise PipeproofError(message, self.plan.inputs[name].position, hint)

    def _adopt(self, name: str, loaded: Loaded) -> None:
        table, schema = loaded.table, loaded.view.schema
        for column in table.misfits:
            [(row, text)] = table.misfit_cells(column, 1)
            shown = "a value" if schema[column].is_private else repr(text)
            message = f"row {row} of column {column!r} holds {shown}, which is no {schema[column].type}"
            raise PipeproofError(
                message, Position(loaded.source.label), "Mend it, or list it under `missing`."
            )
        frame = to_pandas(self.tables.database, table.relation, table.names)
        for field in schema:
            frame[field.name] = in_dtype(frame[field.name], field.type)
        self.frames[name], self.schemas[name] = frame, schema
        table.release()

    def run(self, step: Step) -> list[str]:
        """Returns the names of the tables that it computed."""
        given = [name for name in step.tables if name in self.tables.locations]
        computed = [] if given == step.tables else self._compute(step)
        for name in given:
            loaded = self.tables.load_saved(name, step, self.schemas.get(name, self.flow.schemas[name]))
            assert loaded
            self._adopt(name, loaded)
        return [name for name in computed if name not in given]

    def _compute(self, step: Step) -> list[str]:
        try:
            self._require(tables_read(step))
            schemas = self.flow.schemas | self.schemas
            function = StepWriter(self.plan, step, schemas, self.definitions).write()
            self._require(function.reads)
        except Unimplemented as reason:
            self.note(f"the step {step.name!r} is skipped: {reason}")
            return []
        for name, frame in zip(step.tables, self._call(function), strict=True):
            self.frames[name] = frame
            self.schemas[name] = settled(
                function.schema, {key: str(each) for key, each in frame.dtypes.items()}
            )
            self._forget_unsavable(name)
        return step.tables

    def _forget_unsavable(self, name: str) -> None:
        """Later steps must see the table as `verify` will read it, where some values spell a gap."""
        frame = self.frames[name] = self.frames[name].copy(deep=False)
        for field in self.schemas[name]:
            cells = frame[field.name]
            markers: list[Any] = list(field.missing)
            if field.type.is_numeric:
                markers = [number for each in markers if (number := parse_number(each)) is not None]
            elif field.type is DataType.STRING and not self.keeps_empty_text:
                markers.append("")
            if markers and cells.dtype.kind != "M" and (is_gap := cells.isin(markers)).any():
                frame[field.name] = cells.mask(is_gap)
                if "" in markers and cells.eq("").any():
                    self.note(
                        f"in {name!r}, empty text in {field.name!r} becomes missing; Parquet would keep it"
                    )

    def _require(self, names: Any) -> None:
        for name in names:
            if name not in self.frames:
                raise Unimplemented(f"it reads {name!r}, which is absent")

    def _call(self, function: Function) -> tuple[Any, ...]:
        step, name = function.step, identifier("step", self.definitions.names)
        source = function.source(name)
        imports, helpers = self.definitions.needed_by([source])
        namespace: dict[str, Any] = {}
        try:
            exec(compile("\n\n".join([imports, *helpers, source]), f"<{step.name}>", "exec"), namespace)
            result = namespace[name](*(self.frames[table] for table in function.reads))
            results = result if step.tables[1:] else (result,)
            if len(results) != len(step.tables):
                raise ValueError(f"it left {len(results)} tables, not {len(step.tables)}")
            if not all(each.columns.is_unique for each in results):
                raise ValueError("two fields have the same name")
        except Exception as error:  # the user's own function may raise anything
            is_private = any(field.is_private for table in function.reads for field in self.schemas[table])
            cause = (
                str(error).partition(", which holds ")[0].partition(" repeats: ")[0] if is_private else error
            )
            raise step.entries.error(
                f"the step {step.name!r} failed: {type(error).__name__}: {cause}"
            ) from error
        return tuple(results)


def write_frame(database: Database, frame: Any, schema: Schema, path: Path) -> None:
    if not len(frame.columns):
        raise PipeproofError(f"the table {path.stem!r} has no fields, so it cannot be saved")
    plain, cells = frame.set_axis([f"c{place}" for place in range(frame.shape[1])], axis="columns"), []
    for name, field in zip(plain.columns, schema, strict=True):
        cast = {DataType.DATE: "::DATE", DataType.TIME: "::TIME", DataType.STRING: "::VARCHAR"}.get(
            field.type, ""
        )
        if plain[name].dtype == object:
            plain[name], cast = (
                plain[name].astype("string"),
                "::HUGEINT" if field.type is DataType.INTEGER else cast,
            )
        if field.type is DataType.DATE_TIME and not field.timezone:
            cast = "::TIMESTAMP"
        cells.append(name + cast)
    view = database.new_name("frame")
    database.connection.register(view, plain)
    write_table(database, f"SELECT {', '.join(cells)} FROM {view}", schema.names, path)
    database.connection.unregister(view)
