"""Turns a plan into statements: which tables are read, which are computed, and which are left out."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.execution.views import Unavailable
from pipeproof.generators.dependencies import side_tables
from pipeproof.generators.sql.layout import working_names
from pipeproof.generators.sql.running import Executor, QueryError
from pipeproof.generators.sql.statements import Heading, Publish, Read, Statement, WorkingTable, slug
from pipeproof.generators.sql.step import Opaque, StepProgram
from pipeproof.ocl.sql.terms import NotCompilableError, Stored
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Deferred, Schema


class Program:
    """For a script, a step without SQL is refused. For a run, it is interpreted or, if opaque, left out."""

    def __init__(
        self,
        tables: RunTables,
        *,
        is_run: bool,
        keeps_empty_text: bool = True,
        executor: type[Executor] = Executor,
    ) -> None:
        self.run, self.plan, self.is_run = tables, tables.plan, is_run
        self.keeps_empty_text = keeps_empty_text
        self.statements: list[Statement] = []
        self.executor = executor(tables.database, self.statements, obeys_checks=is_run)
        self.tables: dict[str, WorkingTable] = {}
        self.left_out: dict[str, str] = {}
        """For each step that is, why."""
        self.findings: dict[str, list[Any]] = {}
        """For each step, the categories and counts of gaps that decide its fields, as it asks for them."""
        self.notes: list[str] = []
        self._numbers = itertools.count(1)

    def build(self, inputs: Mapping[str, Loaded | None]) -> None:
        schemas = {}
        for name, input in self.plan.inputs.items():
            loaded = inputs[name]
            schemas[name] = (loaded.view if loaded else self.run.absent_input(input)).schema
            if loaded is None and input.is_optional:
                continue
            if loaded is None:
                schemas[name] = self._declared(name, schemas[name])
            self.statements.append(Heading([f"Input {name}"]))
            self._read(name, schemas[name], self.run.locate(input), input.dialect, loaded)
        checked = flow.check(self.plan, schemas)
        for step in self.plan.steps:
            self._step(step, checked)
        self.notes += [f"the step {name!r} is left out: {reason}" for name, reason in self.left_out.items()]

    def new_table(self, name: str, schema: Schema) -> WorkingTable:
        relation = Stored(f"_{next(self._numbers)}_{slug(name)}", None)
        return WorkingTable(relation, schema, working_names(schema.names))

    def _declared(self, name: str, schema: Schema) -> Schema:
        input = self.plan.inputs[name]
        if self.is_run or not schema.fields or len(schema.fields) < len(input.fields.entries):
            hint = f"Give it with --table {name}=FILE" + ("." if self.is_run else ", or type all its fields.")
            raise PipeproofError(f"the input {name!r} is not at hand", input.position, hint)
        self.notes.append(f"the input {name!r} is not at hand, so only its declared fields are read")
        return replace(schema, is_open=False)

    def _read(
        self, name: str, schema: Schema, location: object | None, dialect: Dialect, loaded: Loaded | None
    ) -> None:
        if loaded:
            _refuse_misfits(loaded)
        self.tables[name] = table = self.new_table(name, replace(schema, is_open=False))
        for subject in (None, name):
            dialect = dialect.merged(self.run.dialects.get(subject, Dialect()))
        self.statements.append(Read(name, table, location, dialect, loaded))

    def _step(self, step: Step, checked: flow.Flow) -> None:
        start = len(self.statements)
        self.statements.append(Heading([f"Step {step.name}", step.description], step))
        given = {name: self.run.load_saved(name, step, checked.schemas[name]) for name in step.tables}
        computed = {} if all(given.values()) else self._computed(step, side_tables(step, checked))
        if step.name in self.left_out:
            self.executor.rewind(start)
            self.statements.append(Heading([f"Step {step.name} is left out: {self.left_out[step.name]}."]))
        for name, loaded in given.items():
            if loaded:
                self._read(name, loaded.view.schema, self.run.locations[name], step.dialect, loaded)
            elif name in computed:
                self.tables[name] = computed[name]
            if name in self.tables:
                self.statements.append(Publish(name, self.tables[name]))

    def _computed(self, step: Step, others: Iterable[str]) -> dict[str, WorkingTable]:
        if absent := [name for name in (step.source, *others) if name not in self.tables]:
            self.left_out[step.name] = f"it needs the table {absent[0]!r}"
            return {}
        try:
            if tables := self._executed(step) if self.is_run else StepProgram(self, step).build():
                return tables
            self.left_out[step.name] = "it leaves no field"
        except Opaque as kind:
            self._refuse(step, f"it is a `{kind}` step, which the model does not look into", self.is_run)
        except (NotCompilableError, Unavailable, Deferred) as error:
            self._refuse(step, str(error) or "which fields it leaves depends on the data", step.is_optional)
        except PipeproofError as error:
            if not step.is_optional:
                raise
            self.left_out[step.name] = error.message
        return {}

    def _refuse(self, step: Step, reason: str, may_leave_out: bool) -> None:
        if not may_leave_out:
            hint = f"Compute its table elsewhere, and give it with --table {step.tables[0]}=FILE."
            raise step.entries.error(f"the step {step.name!r} has no SQL form: {reason}", hint)
        self.left_out[step.name] = reason

    def _executed(self, step: Step) -> dict[str, WorkingTable]:
        """Where the database refuses a query, such as a pattern that looks ahead, the step is interpreted."""
        start = len(self.statements)
        try:
            tables = StepProgram(self, step).build()
            self.executor.catch_up()
        except QueryError:
            self.executor.rewind(start)
            tables = StepProgram(self, step, compiles=False).build()
            self.executor.catch_up()
        return tables


def _refuse_misfits(loaded: Loaded) -> None:
    for name in loaded.table.misfits:
        [(row, text)], field = loaded.table.misfit_cells(name, 1), loaded.view.schema[name]
        shown = "" if field.is_private else f" holds {text!r}, which"
        raise PipeproofError(
            f"row {row} of {name!r}{shown} does not fit its type, {field.type}",
            Position(loaded.source.label),
            "Mend the cell, or list its text under the field's `missing`.",
        )
