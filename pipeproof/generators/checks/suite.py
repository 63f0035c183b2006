"""Everything that a file of checks says about one model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.execution.chain import Link
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.execution.views import Cells, ColumnView, Unavailable, View
from pipeproof.generators.checks.queries import Queries, Recorder, RunWorld
from pipeproof.generators.checks.steps import Listed, RecordingChain, RecordingJudge
from pipeproof.generators.sql.program import Program
from pipeproof.generators.sql.statements import slug
from pipeproof.ocl.sql.terms import NotCompilableError, Stored
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.loading.spellings import spellings_of
from pipeproof.tables.schema import DataType
from pipeproof.tables.sources import is_url
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Input, Step, tables_read
from pipeproof.transforms.schema import Deferred, Field, Schema


class Suite:
    """`folder` is where the file will lie. The inputs' paths are written relative to it."""

    def __init__(self, run: RunTables, folder: Path) -> None:
        self.run, self.plan, self.folder = run, run.plan, folder
        self.queries = Queries()
        self.tables: dict[str, dict[str, Any]] = {}
        self.steps: list[dict[str, Any]] = []
        self.readers: dict[tuple[str, ...], str] = {}
        self._views: dict[str, View] = {}
        self._relations = {name: f"table_{n}_{slug(name)}" for n, name in enumerate(self.plan.table_names, 1)}
        inputs = {name: run.load_input(input, may_be_absent=True) for name, input in self.plan.inputs.items()}
        for name, loaded in inputs.items():
            self._input(self.plan.inputs[name], loaded)
        self._flow = flow.check(self.plan, {name: view.schema for name, view in self._views.items()})
        self._findings = self._todays_findings(inputs) if self._flow.deferred else {}
        for step in self.plan.steps:
            self._step(step)

    def _todays_findings(self, inputs: Mapping[str, Loaded | None]) -> dict[str, list[Any]]:
        program = Program(self.run, is_run=True)
        with suppress(PipeproofError):  # the steps from there on are skipped, if they need any
            program.build(inputs)
        return program.findings

    def _input(self, input: Input, loaded: Loaded | None) -> None:
        known = loaded.view if loaded else self.run.absent_input(input)
        self._declare(input.name, known.schema, input.dialect)
        is_ordered = known.is_ordered and input.order != "any"
        self._views[input.name] = replace(self._view(input.name, known.schema), is_ordered=is_ordered)
        self.tables[input.name] |= {"is_input": True, "is_in_order": input.order == "same"}
        location = self.run.locate(input)
        if isinstance(location, str | os.PathLike) and not is_url(location):
            self.tables[input.name]["path"] = relative_path(Path(location), self.folder)

    def _view(self, name: str, schema: Schema) -> View:
        relation = Stored(self._relations[name], None)
        columns = {
            field.name: ColumnView.of(Cells(relation, f"c{place}", field.type))
            for place, field in enumerate(schema)
        }
        fields = tuple(replace(field, is_computed=False) for field in schema)
        return View(name, replace(schema, fields=fields), lambda: relation, columns, keeps_empty_text=False)

    def _declare(self, name: str, schema: Schema, dialect: Dialect) -> None:
        for subject in (None, name):
            dialect = dialect.merged(self.run.dialects.get(subject, Dialect()))
        stated = {
            key: getattr(dialect, key)
            for key in ("separator", "quote", "escape", "encoding", "header", "row_labels")
        }
        self.tables[name] = {
            "relation": self._relations[name],
            "fields": [self._field(field, dialect) for field in schema],
            "dialect": {key: value for key, value in stated.items() if value is not None},
        }
        if others := {other: field.name for field in schema for other in field.other_names}:
            self.tables[name]["other_names"] = others

    def _field(self, field: Field, dialect: Dialect) -> tuple[Any, ...]:
        markers = tuple(dict.fromkeys([*field.missing, *[dialect.missing] * (dialect.missing is not None)]))
        if field.is_blank or field.type is DataType.STRING:
            return field.name, "blank" if field.is_blank else "string", markers
        spellings = spellings_of(field.type, dialect, field.timezone)
        ways = tuple(" ".join(map(str.strip, each.value_sql("cell").split("\n"))) for each in spellings)
        is_usual = not field.timezone and ways not in self.readers and field.type not in self.readers.values()
        name = field.type.value if is_usual else f"{field.type.value} {len(self.readers) + 1}"
        return field.name, self.readers.setdefault(ways, name), markers

    def _step(self, step: Step) -> None:
        world = RunWorld(self.plan.contracts, dict(self._views), step.judging.tolerance)
        world.relations = self._relations
        chain = RecordingChain(step, Recorder(world, self.queries), self._findings.get(step.name, []))
        input, links = self._views[step.source], []
        try:
            links = list(chain.unfold(input))
        except (Deferred, Unavailable, NotCompilableError, PipeproofError) as problem:
            if isinstance(problem, PipeproofError) and not step.is_optional:
                raise
            reason = getattr(problem, "message", str(problem)) or "its fields were not known at generation"
            listed = Listed(conditions=[{"name": "values", "skip": reason}])
            self._leave(
                step, replace(self._flow.schemas[step.tables[0]], is_open=True), step.judging.order != "any"
            )
        else:
            listed = chain.listed
            self._judge(chain, input, links)
        self.steps.append(
            {
                "name": step.name,
                "reads": _tables_named(step, list(world.tables)),
                "leaves": step.tables,
                "needs_order": any(link.application.effect.needs_order for link in links),
                "is_in_order": step.judging.order == "same",
                **vars(listed),
            }
        )

    def _judge(self, chain: RecordingChain, input: View, links: list[Link]) -> None:
        schema, judge = (links[-1].onward if links else input).schema, RecordingJudge(chain, input, links)
        # A field that should be empty is read as text, so that a value in it shows.
        filled = replace(
            schema, fields=tuple(replace(field, is_blank=False) for field in schema), is_open=False
        )
        saved = {name: self._view(name, filled) for name in chain.step.tables}
        chain.engine.judged = {view.rows(): schema for view in saved.values()}
        judge.record(saved)
        self._leave(chain.step, schema, judge.leaves_order(next(iter(saved.values()))))
        for name in chain.step.tables:
            self.tables[name]["is_in_order"] = chain.step.judging.order == "same"

    def _leave(self, step: Step, schema: Schema, is_ordered: bool) -> None:
        for name in step.tables:
            self._declare(name, schema, step.dialect)
            self._views[name] = replace(self._view(name, schema), is_ordered=is_ordered)


def _tables_named(step: Step, earlier: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(tables_read(step)) if name in earlier]


def relative_path(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()
