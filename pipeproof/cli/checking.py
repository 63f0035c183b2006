"""`check` on a pipeline or a process."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeproof.cli import UNUSABLE_INPUT, options
from pipeproof.errors import ErrorList, PipeproofError, Position, did_you_mean
from pipeproof.execution.run_tables import RunTables
from pipeproof.importers import ProcessGiven
from pipeproof.metamodel.document import ProcessDocument
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.texts import counted, printable
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Plan
from pipeproof.transforms.schema import Schema

FORMAT = 1


def check_model(
    model: Path,
    settings: Sequence[str],
    locations: Mapping[str, object],
    dialects: Mapping[str | None, Dialect],
    after: Sequence[str],
    format: str,
) -> tuple[str, int]:
    """The report and the exit code. As text, faults are raised, like those of any other command."""
    try:
        try:
            plan = options.load_plan(model, settings)
        except ProcessGiven as given:
            refuse_for_process({"--set": settings, "--after": after})
            return _check_process(given.document, locations, dialects, format), 0
        return _check_pipeline(plan, locations, dialects, after, format), 0
    except PipeproofError as error:
        if format == "text":
            raise
        errors = error.errors if isinstance(error, ErrorList) else [error]
        return _json({"passed": False, "errors": [_error(each) for each in errors]}), UNUSABLE_INPUT


def refuse_for_process(given: Mapping[str, object]) -> None:
    for option, value in given.items():
        if value:
            raise PipeproofError(f"{option} does not apply to a process model")


def _check_process(
    document: ProcessDocument,
    locations: Mapping[str, object],
    dialects: Mapping[str | None, Dialect],
    format: str,
) -> str:
    from pipeproof.monitor.process import read_process

    process = read_process(document, locations, dialects)
    for each in process.references:
        if each.location is not None and each.rows is None:
            options.note(f"the table {each.name!r} is not at hand, so only its declared fields are known")
    if format == "json":
        final = list(filter(process.is_final, process.states))
        return _json({"passed": True, "errors": [], "states": process.states, "finalStates": final})
    parts = {"state": process.states, "transition": process.transitions, "rule": process.rules}
    extent = ", ".join(counted(len(some), noun) for noun, some in parts.items())
    return f"{printable(process.name)}: no faults in {extent}.\n"


def _check_pipeline(
    plan: Plan,
    locations: Mapping[str, object],
    dialects: Mapping[str | None, Dialect],
    after: Sequence[str],
    format: str,
) -> str:
    with Database() as database:
        checked = flow.check(plan, input_schemas(RunTables(plan, database, None, locations, dialects)))
    shown = [table for name in after for table in _tables_called(name, plan)]
    if format == "text":
        return "".join(f"{printable(line)}\n" for line in _lines(plan, checked, shown))
    schemas = {name: _schema(checked.schemas[name]) for name in shown or checked.schemas}
    return _json({"passed": True, "errors": [], "deferred": checked.deferred, "schemas": schemas})


def input_schemas(tables: RunTables) -> dict[str, Schema]:
    """From each input's file where it is at hand, and else from its declared fields."""
    schemas = {}
    for name, input in tables.plan.inputs.items():
        loaded = tables.load_input(input, may_be_absent=True)
        if loaded is None:
            options.note(f"the input {name!r} is not at hand, so only its declared fields are known")
        schemas[name] = (loaded.view if loaded else tables.absent_input(input)).schema
    return schemas


def _tables_called(name: str, plan: Plan) -> list[str]:
    tables = (
        [name] if name in plan.table_names else next((s.tables for s in plan.steps if s.name == name), None)
    )
    if tables is None:
        raise PipeproofError(f"the model has no step {name!r}", hint=did_you_mean(name, plan.table_names))
    return tables


def _lines(plan: Plan, checked: flow.Flow, shown: Sequence[str]) -> Iterator[str]:
    for name in shown:
        schema = checked.schemas[name]
        width = max((len(field.name) for field in schema), default=0)
        yield f"{name}:"
        for field in schema:
            marks = ["id"] * field.is_id + ["target"] * field.is_target + list(field.tags)
            type = "any" if field.is_blank else field.type
            yield f"  {field.name:{width}}  {type:8}  {', '.join(marks)}".rstrip()
        yield from ["  ... and fields that depend on the data"] * schema.is_open
    if checked.deferred:
        yield f"Left to verify, as their fields depend on the data: {', '.join(checked.deferred)}."
    transformations = sum(len(checked.applications[step.name]) or len(step.calls) for step in plan.steps)
    extent = f"{counted(len(plan.steps), 'step')}, {counted(transformations, 'transformation')}"
    yield f"{plan.name}: no faults in {extent}."


def _schema(schema: Schema) -> dict[str, Any]:
    fields = [{"name": field.name, "type": None if field.is_blank else field.type} for field in schema]
    return {"fields": fields, "open": schema.is_open}


def _error(error: PipeproofError) -> dict[str, Any]:
    at = error.position or Position("")
    return {
        "file": at.file,
        "line": at.line,
        "column": at.column,
        "message": error.message,
        "hint": error.hint,
    }


def _json(content: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False) + "\n"
