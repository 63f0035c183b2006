"""Verifies a run: checks the model, then judges each step in turn."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position, refuse_newer
from pipeproof.execution import run_file
from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import Engine, engine_named
from pipeproof.execution.objects import World
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.execution.sampling import Sample, Sampler
from pipeproof.execution.views import Unavailable, View
from pipeproof.files import read_bytes, read_text
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.writing import write_table
from pipeproof.transforms import flow
from pipeproof.transforms.definition import Rows
from pipeproof.transforms.plan import Plan, Step, tables_read
from pipeproof.transforms.schema import Deferred
from pipeproof.verification.judge import Judge, Observer, misfit_verdicts
from pipeproof.verification.lifetimes import Lifetimes
from pipeproof.verification.padding import unpadded_input, unpadded_result
from pipeproof.verification.pairing import Pairing
from pipeproof.verification.report import Report, StepReport, TableInfo, Verdict


@dataclass(frozen=True)
class Backend:
    """Where the rows lie, and what reads, checks and pairs them there."""

    database: Callable[[str | None], Database] = Database
    """Takes the memory limit."""
    tables: type[RunTables] = RunTables
    engine: Callable[[World, Database], Engine] | None = None
    """By default, the one that the options name."""
    pairing: type[Pairing] = Pairing
    write_table: Callable[..., None] = write_table


@dataclass(frozen=True)
class Options:
    engine: str = "duckdb"
    examples: int = 5
    memory_limit: str | None = None
    sample: Sample | None = None
    dialects: Mapping[str | None, Dialect] = field(default_factory=dict)
    fingerprints: bool = False
    observers: Sequence[Observer] = ()
    on_step: Callable[[Step], None] = lambda step: None
    on_table: Callable[[Loaded], None] = lambda loaded: None
    """Sees each table as it was read, with the cells that do not fit their types."""
    backend: Backend = field(default_factory=Backend)


def verify(
    plan: Plan,
    run: Path | None = None,
    tables: Mapping[str, object] | None = None,
    options: Options | None = None,
) -> Report:
    options = options or Options()
    with options.backend.database(options.memory_limit) as database:
        verifier = Verifier(options.backend.tables(plan, database, run, tables, options.dialects), options)
        verifier.report.run = read_run_file(run, verifier.report.warnings)
        for step in plan.steps:
            options.on_step(step)
            verifier.verify_step(step)
            verifier.release(step)
        return verifier.report


def read_run_file(run: Path | None, warnings: list[str]) -> dict[str, Any] | None:
    if run is None or not (path := run / run_file.NAME).is_file():
        return None
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError, PipeproofError):
        content = None
    if not isinstance(content, dict):
        warnings.append("run.json holds no JSON object, and is ignored")
        return None
    refuse_newer("the run", content.get("format"), run_file.FORMAT, Position(str(path)))
    return content


class Verifier:
    """Loads the inputs and checks the model. Steps are then verified one by one, in the plan's order."""

    def __init__(self, tables: RunTables, options: Options) -> None:
        self.tables, self.plan, self.options = tables, tables.plan, options
        self.make_engine = options.backend.engine or engine_named(options.engine)
        self.views: dict[str, View] = {}
        self.unsaved: dict[str, list[str]] = {}  # for a computed table, the steps since the last saved one
        self.has_deviated = False
        self._sampler = Sampler(tables.database, options.sample) if options.sample else None
        self._lifetimes = Lifetimes(self.plan)
        self.judge: Judge | None = None
        """That of the latest step, unless it was passed over."""
        path = self.plan.document.path
        self.report = Report(self.plan.name, options.engine, str(path) if path else None)
        self.report.sample_seed = options.sample.seed if options.sample else None
        if options.fingerprints and path and path.is_file():
            self.report.model_fingerprint = hashlib.sha256(read_bytes(path)).hexdigest()
        self.report.warnings += [f"{stray.name} is no table of the model" for stray in tables.strays]
        self._load_inputs()

    def _load_inputs(self) -> None:
        inputs = {name: self.tables.load_input(input) for name, input in self.plan.inputs.items()}
        self._unread = {name: loaded for name, loaded in inputs.items() if loaded}
        for name, loaded in inputs.items():
            self.views[name] = loaded.view if loaded else self.tables.absent_input(self.plan.inputs[name])
        self.flow = flow.check(self.plan, {name: view.schema for name, view in self.views.items()})
        for name, loaded in inputs.items():
            if loaded is None:
                self.report.warnings.append(f"the input {name!r} is absent; give it with --table {name}=FILE")
                continue
            template = Verdict(name, None, "input", None, "pre", "types")
            verdicts = (
                misfit_verdicts(loaded, template, self.options.examples) if loaded.table.misfits else ()
            )
            self.report.input_verdicts += verdicts
            self._adopt(loaded)

    def verify_step(self, step: Step) -> StepReport:
        reads = list(dict.fromkeys(tables_read(step)))
        kinds = [call.definition.name for call in step.calls]
        report = StepReport(step.name, reads, step.tables, kinds, step.description)
        self.report.steps.append(report)
        self.judge = None
        self._drop_padding(step)
        chain, input = self._chain(step), self.views[step.source]
        try:
            links = list(chain.unfold(input))
        except (Deferred, Unavailable, PipeproofError) as problem:
            if isinstance(problem, PipeproofError) and not (self.has_deviated or step.is_optional):
                raise
            self._pass_over(step, report, _reason_for(problem, input))
        else:
            self._judge(chain, input, links, report)
        return report

    def _chain(self, step: Step) -> Chain:
        world = World(self.plan.contracts, dict(self.views), step.judging.tolerance)
        engine = self.make_engine(world, self.tables.database)
        engine.sampler = self._sampler
        return Chain(step, engine)

    def release(self, step: Step) -> None:
        """Frees what no later step needs."""
        is_saved = not any(name in self.unsaved for name in step.tables)
        self._lifetimes.end(step, is_saved=is_saved)
        if is_saved and self.judge:
            self.judge.engine.release()

    def _drop_padding(self, step: Step) -> None:
        """The first step that reads an input shows whether its empty rows are data."""

        def result_of(view: View) -> View:
            return [view, *(link.onward for link in self._chain(step).unfold(view))][-1]

        input = self._unread.pop(step.source, None)
        if input and (without := unpadded_input(self.tables, step, input, result_of)):
            self.views[step.source] = without.view
            info = next(table for table in self.report.tables if table.name == step.source)
            info.rows = without.table.rows
            info.notes = [note for note in info.notes if note in without.table.notes] + without.table.notes[
                -1:
            ]

    def _judge(self, chain: Chain, input: View, links: list[Link], report: StepReport) -> None:
        step, onward = chain.step, links[-1].onward if links else input
        found = {name: self.tables.load_saved(name, step, onward.schema) for name in step.tables}
        saved = {
            name: unpadded_result(self.tables, step, each, input, onward)
            for name, each in found.items()
            if each
        }
        judge = self.judge = Judge(
            chain,
            input,
            links,
            self.options.examples,
            self.options.observers,
            self.has_deviated or step.is_optional,
            self.options.backend.pairing,
        )
        report.verdicts = judge.judge(saved)
        compared = (each for each in report.verdicts if each.kind == "inv" or each.name == "rowCount")
        is_opaque = any(link.application.effect.is_opaque for link in links)
        report.is_checked = bool(saved) and (is_opaque or any(each.status != "skipped" for each in compared))
        unsaved = list(dict.fromkeys(name for table in report.reads for name in self.unsaved.get(table, [])))
        for verdict in report.verdicts:
            if unsaved and verdict.status == "failed":
                verdict.suspects = [*unsaved, step.name]
        for number, name in enumerate(step.tables, 1):
            if loaded := saved.get(name):
                self.has_deviated |= any(field not in loaded.view.schema for field in onward.schema.names)
                self._adopt(
                    replace(loaded, view=replace(loaded.view, is_ordered=judge.leaves_order(loaded.view)))
                )
            else:
                is_dealt = len(step.tables) > 1 and judge.alignment.last_rows is Rows.DRAWN
                view = chain.part(links[-1], number) if is_dealt else onward
                is_ordered = view.is_ordered and judge.leaves_order(view)
                self.views[name] = replace(view, name=name, paired=None, is_ordered=is_ordered)
                self.unsaved[name] = [*unsaved, step.name]

    def _pass_over(self, step: Step, report: StepReport, reason: str) -> None:
        for position, call in enumerate(step.calls, 1):
            verdict = Verdict(
                step.name, position, call.definition.name, None, "inv", "values", "skipped", message=reason
            )
            report.verdicts.append(verdict)
        for name in step.tables:
            schema = replace(self.flow.schemas[name], is_open=True)
            loaded = self.tables.load_saved(name, step, schema)
            self.views[name] = View.unknown(name, schema, reason)
            if loaded:
                self._adopt(
                    replace(
                        loaded,
                        view=replace(
                            loaded.view, is_ordered=loaded.view.is_ordered and step.judging.order != "any"
                        ),
                    )
                )

    def _adopt(self, loaded: Loaded) -> None:
        """Later steps read the table as it is, right or wrong."""
        name, table = loaded.view.name, loaded.table
        fingerprint = loaded.source.fingerprint() if self.options.fingerprints else None
        has_secrets = any(field.is_private for field in loaded.view.schema)
        notes = [
            note
            for note in table.notes
            if not has_secrets or not any(f.is_private and repr(f.name) in note for f in loaded.view.schema)
        ]
        self.report.tables.append(
            TableInfo(name, loaded.source.label, table.rows, len(table.columns), fingerprint, notes)
        )
        self.options.on_table(loaded)
        if table.misfits:
            self.has_deviated = True
            loaded = self.tables.reload_as_it_is(loaded)
        self.views[name] = loaded.view
        self._lifetimes.hold(name, loaded.table)


def _reason_for(problem: Exception, input: View) -> str:
    if isinstance(problem, PipeproofError):
        return f"its input is not as the model has it: {problem.message}"
    try:
        input.rows()
    except Unavailable as reason:
        return str(reason)
    return str(problem) or "its fields depend on a table that was not saved"
