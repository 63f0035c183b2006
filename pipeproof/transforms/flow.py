"""Flows schemas through a plan, and finds every fault that needs no rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.metamodel.outline import Node, Scalar, as_entries
from pipeproof.ocl.types import BOOLEAN
from pipeproof.transforms.binding import Application, apply, fields_of
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.definition import Surroundings
from pipeproof.transforms.expressions import Expression, table_expression
from pipeproof.transforms.plan import Call, Plan, Step
from pipeproof.transforms.schema import Deferred, Schema

UNKNOWN = Schema(is_open=True)


@dataclass
class Flow:
    schemas: dict[str, Schema]
    applications: dict[str, list[Application]] = field(default_factory=dict)
    """By step. Those of a deferred step are incomplete."""
    deferred: list[str] = field(default_factory=list)
    """The steps that can be fully checked only with data."""


def check(plan: Plan, inputs: Mapping[str, Schema]) -> Flow:
    """Raises all faults at once."""
    checker = _Checker(plan, Flow(dict(inputs)))
    for step in plan.steps:
        checker.step(step)
    checker.condition_names(plan.steps, plan.conditions)
    errors = {each: None for error in checker.errors for each in getattr(error, "errors", [error])}
    raise_all(sorted(errors, key=lambda error: error.position.line if error.position else 0))
    return checker.flow


def own_condition(kind: str, node: Node, tables: Mapping[str, Schema], contracts: Contracts) -> Expression:
    """One of a step's `pre` or `post`. The tables include `input` and, for `post`, `output`."""
    return table_expression(node, tables, contracts.model, BOOLEAN, pairs=kind == "post")


class _Checker:
    def __init__(self, plan: Plan, flow: Flow) -> None:
        self.plan, self.flow = plan, flow
        self.errors = list(plan.errors)
        self.gone: dict[str, dict[str, str]] = {}

    def step(self, step: Step) -> None:
        schemas = self.flow.schemas
        before = schema = schemas.get(step.source, UNKNOWN)
        around = Surroundings(self.plan.contracts, schemas, step.source, dict(self.gone.get(step.source, {})))
        self.flow.applications[step.name] = []
        if step.is_faulty:
            schema, around.gone = UNKNOWN, {}
        for call in step.calls:
            schema = self._call(step, call, schema, around)
        for kind, sides in (("pre", {"input": before}), ("post", {"input": before, "output": schema})):
            for node in step.own_conditions(kind).values():
                try:
                    own_condition(
                        kind, node, schemas | dict.fromkeys(step.tables, schema) | sides, self.plan.contracts
                    )
                except (Deferred, PipeproofError) as problem:
                    self._note(step, problem)
        self.condition_names([step], step.entries.get("conditions"))
        for name in step.tables:
            schemas[name], self.gone[name] = schema, around.gone

    def _call(self, step: Step, call: Call, schema: Schema, around: Surroundings) -> Schema:
        try:
            self.plan.contracts.of(call.definition)
            fields = fields_of(call, schema, around)
        except (Deferred, PipeproofError) as problem:
            self._note(step, problem)
            return UNKNOWN
        for node in fields:
            try:
                application = apply(call, node, schema, around)
            except (Deferred, PipeproofError) as problem:
                self._note(step, problem)
                schema = _unsettled(call, node, schema)
                around.gone = {} if schema is UNKNOWN else around.gone
                continue
            self.flow.applications[step.name].append(application)
            after = application.effect.schema
            around.gone |= dict.fromkeys(schema.by_name.keys() - after.by_name.keys(), step.name)
            if after.is_open and not schema.is_open:
                around.gone = {}  # an unknown field may have any name
            schema = after
        return schema

    def _note(self, step: Step, problem: Exception) -> None:
        if isinstance(problem, PipeproofError) and not step.is_optional:
            self.errors.append(problem)
        elif step.name not in self.flow.deferred:
            self.flow.deferred.append(step.name)

    def condition_names(self, steps: list[Step], named: Node | None) -> None:
        entries = as_entries(named)
        if not entries.entries or self.errors:
            return
        contracts = [self.plan.contracts.of(call.definition) for step in steps for call in step.calls]
        known = {
            condition.name
            for contract in [*contracts, self.plan.contracts.frame]
            for condition in contract.conditions
        }
        known |= {
            "types",
            "field",
            *(name for step in steps for kind in ("pre", "post") for name in step.own_conditions(kind)),
        }
        for name in entries.entries.keys() - known:
            hint = did_you_mean(name, known) or f"There are: {', '.join(sorted(known))}."
            self.errors.append(entries.key(name).error(f"there is no condition {name!r} here", hint))


def _unsettled(call: Call, field: Scalar | None, schema: Schema) -> Schema:
    """What is still known after a call that could not be applied, so that one fault causes no others."""
    derived = call.arguments.get("derived")
    if isinstance(derived, Scalar):
        written = (derived.text or "").replace("{field}", (field.text or "") if field else "")
    elif field is not None:
        written = field.text or ""
        if written not in schema and not schema.is_open and "derived" in call.definition.parameters:
            return schema
    else:
        return UNKNOWN
    return replace(schema.without([written]), is_open=True)
