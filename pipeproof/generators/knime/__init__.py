"""A model as a KNIME workflow of native nodes. Running it leaves a run in its folder `data/run`."""

from __future__ import annotations

import itertools
import re
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pipeproof import files
from pipeproof.errors import PipeproofError, raise_all
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.generators.knime import nodes, rows, values
from pipeproof.generators.knime.branch import Branch, Inexpressible
from pipeproof.generators.knime.canvas import Canvas, Outlet
from pipeproof.generators.knime.inputs import read_input, write_input
from pipeproof.importers.knime.columns import Kind
from pipeproof.transforms import flow
from pipeproof.transforms.binding import Application
from pipeproof.transforms.plan import Step, tables_read
from pipeproof.transforms.schema import Schema

_Form = Callable[[Branch, list[Application]], None]


def _one_by_one(form: Callable[[Branch, Application], None]) -> _Form:
    def apply(branch: Branch, applications: list[Application]) -> None:
        for each in applications:
            form(branch, each)

    return apply


FORMS: dict[str, _Form] = {
    "aggregate": _one_by_one(rows.aggregate),
    "cast": _one_by_one(values.convert),
    "deduplicate": _one_by_one(rows.deduplicate),
    "derive": _one_by_one(values.derive),
    "discretize": _one_by_one(values.discretize),
    "imbalancedTreatment": _one_by_one(rows.imbalanced_treatment),
    "impute": values.impute,
    "join": _one_by_one(rows.join),
    "mapping": _one_by_one(values.mapping),
    "normalize": values.normalize,
    "oneHot": _one_by_one(values.one_hot),
    "parseInt": _one_by_one(values.convert),
    "removeDataField": rows.keep_fields,
    "rename": _one_by_one(rows.rename),
    "replaceOutliers": values.replace_outliers,
    "round": _one_by_one(values.round_numbers),
    "rowFilter": _one_by_one(rows.row_filter),
    "select": rows.keep_fields,
    "sort": _one_by_one(rows.sort),
    "split": _one_by_one(rows.split),
    "union": _one_by_one(rows.union),
}


def write_workflow(tables: RunTables, path: Path) -> list[str]:
    """Gives notes for the user. Raises, all at once, the steps that KNIME cannot do exactly."""
    plan = tables.plan
    loaded = {name: tables.load_input(input, may_be_absent=True) for name, input in plan.inputs.items()}
    schemas = {
        name: each.view.schema
        if each
        else replace(tables.absent_input(plan.inputs[name]).schema, is_open=False)
        for name, each in loaded.items()
    }
    export = _Export()
    for name, schema in schemas.items():
        try:
            export.branches[name] = read_input(export.canvas, name, schema, loaded[name])
        except Inexpressible as reason:
            export.refusals.append(
                PipeproofError(f"the input {name!r} cannot be exported: {reason}", plan.inputs[name].position)
            )
    raise_all(export.refusals)
    checked = flow.check(plan, schemas)
    for step in plan.steps:
        export.step(step, checked)
    raise_all(export.refusals)
    _write_archive(path, export.canvas, plan.name, loaded)
    return [
        f"the workflow holds a copy of the input {name!r}"
        if each
        else f"put the input {name!r} into the workflow, as data/{name}.csv"
        for name, each in loaded.items()
    ]


class _Export:
    def __init__(self) -> None:
        self.canvas = Canvas()
        self.branches: dict[str, Branch] = {}
        self.refusals: list[PipeproofError] = []

    def step(self, step: Step, checked: flow.Flow) -> None:
        if any(name not in self.branches for name in tables_read(step)):
            return  # it follows a refused step whose fields are not known
        branch = self.branches[step.source].fork(": ".join(filter(None, [step.name, step.description])))
        branch.tables = self.branches
        try:
            self._transform(branch, step, checked)
        except Inexpressible as reason:
            self.refusals.append(step.entries.error(f"the step {step.name!r} cannot be exported: {reason}"))
            if step.name in checked.deferred:
                return
            branch.kinds = _kinds(checked.schemas[step.tables[0]])  # so that later steps are tried too
        for port, name in enumerate(step.tables, 1):
            outlet = Outlet(branch.outlet.node, port) if step.tables[1:] else branch.outlet
            self.branches[name] = replace(branch, outlet=outlet)
            self.canvas.add(nodes.csv_writer(f"run/{name}.csv"), (outlet,), f"{name}.csv")

    def _transform(self, branch: Branch, step: Step, checked: flow.Flow) -> None:
        for call in step.calls:
            if call.definition.name not in FORMS:
                raise Inexpressible(f"KNIME has no exact form of {call.definition.name}")
        if step.name in checked.deferred:
            raise Inexpressible("only the data can tell its fields; for oneHot, list the `categories`")
        for _, group in itertools.groupby(checked.applications[step.name], lambda each: id(each.call)):
            applications = list(group)
            _settle_blanks(branch, applications)
            FORMS[applications[0].definition.name](branch, applications)
            branch.drop(branch.helpers)
            branch.helpers = []


def _settle_blanks(branch: Branch, applications: list[Application]) -> None:
    """A field with neither values nor a declared type was read as text."""
    for source in (each.source for each in applications if each.source):
        kind = Kind.of_type(source.type)
        if source.name in branch.kinds and branch.kinds[source.name].type != kind.type:
            raise Inexpressible(f"declare the type of {source.name!r}, which has no values")


def _kinds(schema: Schema) -> dict[str, Kind]:
    return {field.name: Kind.of_type(field.type) for field in schema}


def _write_archive(path: Path, canvas: Canvas, name: str, inputs: dict[str, Loaded | None]) -> None:
    """The same model and data give the same bytes."""
    top = re.sub(r"[^\w -]", "_", name).strip() or "pipeline"

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(f"{top}/{name}")
        info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
        return info

    with files.replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for file, text in canvas.files(f"The pipeline {name}. Verify the tables that it leaves in data/run."):
            archive.writestr(member(file), text)
        for table, loaded in inputs.items():
            if loaded:
                copy, info = write_input(loaded), member(f"data/{table}.csv")
                info.file_size = copy.stat().st_size
                with copy.open("rb") as plain, archive.open(info, "w") as packed:
                    shutil.copyfileobj(plain, packed)
