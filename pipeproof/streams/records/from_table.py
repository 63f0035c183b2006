"""A table of a pipeline model as a record model: a row is a record."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.execution.run_tables import RunTables
from pipeproof.importers import load_model
from pipeproof.ocl import tree
from pipeproof.ocl.printer import print_expression, print_literal, print_name
from pipeproof.streams.records.checking import check_structure
from pipeproof.streams.records.draft import Note
from pipeproof.streams.records.inlining import standalone
from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel, Rule
from pipeproof.streams.records.rules import compile_rule
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Plan, make_plan
from pipeproof.transforms.schema import Deferred, Field, Interval, Schema

_MOST_SHOWN = 20


def read_table(path: Path, table: str | None, note: Note) -> RecordModel:
    plan, position = make_plan(load_model(path)), Position(str(path))
    if table is None:
        table = plan.table_names[-1]
        if len(plan.table_names) > 1:
            note(f"a record is a row of the last table, {table!r}; --record names another")
    if table not in plan.table_names:
        hint = did_you_mean(table, plan.table_names) or f"It has: {', '.join(plan.table_names)}."
        raise PipeproofError(f"the model has no table {table!r}", position, hint)
    schemas = flow.check(plan, _input_schemas(plan)).schemas
    schema = schemas[table]
    if not schema.fields:
        hint = "Declare the fields of the inputs, or put their files where the model says."
        raise PipeproofError(f"no field of {table!r} is known", position, hint)
    if schema.is_open:
        note(f"{table!r} may have more fields than the model tells, and a record has only the known ones")
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", table)) or "Row"
    description = next((step.description for step in plan.steps if table in step.tables), "")
    row = RecordClass(name, tuple(map(_attribute, schema)), definition=" ".join(description.split()))
    pipeline = plan.document.pipeline.name
    model = RecordModel(f"{pipeline}_{table}" if pipeline and pipeline != table else table, name, (row,))
    check_structure(model, position)
    rules = [rule for field in schema for rule in _field_rules(name, field)]
    rules += _row_conditions(plan, schemas, table, name, note)
    model = replace(model, rules=tuple(_in_one_spelling(model, rule) for rule in dict.fromkeys(rules)))
    check_structure(model, position)
    return model


def _input_schemas(plan: Plan) -> dict[str, Schema]:
    with Database() as database:
        tables = RunTables(plan, database)
        loaded = {each: tables.load_input(input, may_be_absent=True) for each, input in plan.inputs.items()}
        return {
            name: (table.view if table else tables.absent_input(plan.inputs[name])).schema
            for name, table in loaded.items()
        }


def _in_one_spelling(model: RecordModel, rule: Rule) -> Rule:
    return replace(rule, expression=print_expression(compile_rule(model, rule)))


def _attribute(field: Field) -> Attribute:
    type = DataType.DOUBLE if field.type.is_inexact else field.type
    return Attribute(field.name, type.value, lower=int(field.is_id), tags=field.tags)


def _field_rules(context: str, field: Field) -> Iterator[Rule]:
    """A missing cell is not an invalid one."""
    cell = f"self.{print_name(field.name)}"

    def rule(key: str, condition: str, meaning: str) -> Rule:
        expression = f"{cell}.isUndefined() or {condition}"
        return Rule(context, f"{field.name}_{key}", expression, f"{field.name} {meaning}")

    for key, cells, test, verb in (
        ("values", field.values, "includes", "is one of"),
        ("invalid", field.invalid, "excludes", "is none of"),
    ):
        if listed := list(map(print_literal, cells)):
            shown = ", ".join(listed[:_MOST_SHOWN] + ["..."] * (len(listed) > _MOST_SHOWN))
            yield rule(key, f"Set{{{', '.join(listed)}}}->{test}({cell})", f"{verb} {shown}")
    if field.ranges:
        condition = " or ".join(_within(cell, each) for each in field.ranges)
        yield rule("range", condition, f"is in {' or '.join(map(_spelled, field.ranges))}")


def _spelled(interval: Interval) -> str:
    left = "(-inf" if interval.left is None else f"{'(['[interval.includesLeft]}{interval.left}"
    right = "inf)" if interval.right is None else f"{interval.right}{')]'[interval.includesRight]}"
    return f"{left}, {right}"


def _within(cell: str, interval: Interval) -> str:
    sides = ((">", interval.left, interval.includesLeft), ("<", interval.right, interval.includesRight))
    bounds = (
        f"{cell} {sign}{'=' * closed} {print_literal(at)}" for sign, at, closed in sides if at is not None
    )
    return " and ".join(bounds) or "true"


def _row_conditions(
    plan: Plan, schemas: dict[str, Schema], table: str, context: str, note: Note
) -> Iterator[Rule]:
    """The `post` of the step that leaves the table, and the `pre` of those that read it."""
    for step in plan.steps:
        for kind, side, applies in (
            ("post", "output", table in step.tables),
            ("pre", "input", step.source == table),
        ):
            tables = schemas | {"input": schemas[step.source], "output": schemas[step.tables[0]]}
            for name, node in step.own_conditions(kind).items() if applies else ():
                try:
                    written = flow.own_condition(kind, node, tables, plan.contracts).written
                except Deferred:
                    written = None
                if text := _about_each_row(written, (side, table)):
                    yield Rule(context, name if kind == "post" else f"{step.name}_{name}", text)
                else:
                    note(f"the condition {name!r} of {step.name!r} is not about single rows, and is left out")


def _about_each_row(condition: tree.Expression | None, tables: tuple[str, ...]) -> str | None:
    match condition:
        case tree.Iteration(name="forAll", source=tree.Variable(name=table), variables=[row], body=body):
            if table in tables and tree.free_variables(body) <= {row}:
                return print_expression(standalone(body, tree.Variable(body.type, row), []))
    return None
