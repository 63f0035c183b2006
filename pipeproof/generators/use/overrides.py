"""A user's expression as a subclass of `RowExpression`, one for each place in the model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.generators.use.printing import expression_text
from pipeproof.generators.use.translation import Unfaithful, translate
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.model import Class, Model
from pipeproof.transforms import flow
from pipeproof.transforms.expressions import Expression, walk
from pipeproof.transforms.plan import Plan, Step
from pipeproof.transforms.schema import Deferred, Schema
from pipeproof.usefiles.spelling import Names, identifier


@dataclass(frozen=True)
class Override:
    class_name: str
    expression: Expression
    query: str | None
    """For a condition, the operation that asks it."""


class Overrides:
    """Those whose fields are known without a run. `notes` names the others."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Schema]) -> None:
        self.notes: list[str] = []
        self._found: dict[tuple[str, str | None, str], Override] = {}
        checked = flow.check(plan, inputs)
        taken = [*plan.contracts.model.classes, *(each.class_name for each in plan.library.all())]
        self._names = Names(taken)
        for step in plan.steps:
            for application in checked.applications[step.name]:
                for expression in _expressions(dict(application.arguments)):
                    self._add(step, application.definition.name, expression, None)
            self._add_conditions(plan, step, checked.schemas)

    def __iter__(self) -> Iterator[Override]:
        return iter(self._found.values())

    def find(self, step: str, query: str | None, cls: Class) -> Override | None:
        return self._found.get((step, query, inline_text(cls, "self")))

    def _add_conditions(self, plan: Plan, step: Step, schemas: dict[str, Schema]) -> None:
        before, after = {"input": schemas[step.source]}, {"output": schemas[step.tables[0]]}
        for kind, sides in (("pre", before), ("post", before | after)):
            for name, node in step.own_conditions(kind).items():
                try:
                    expression = flow.own_condition(kind, node, schemas | sides, plan.contracts)
                except Deferred:
                    continue
                self._add(step, name, expression, query_name(kind, name))

    def _add(self, step: Step, label: str, expression: Expression, query: str | None) -> None:
        try:
            key = step.name, query, inline_text(expression.cls, "self")
        except Unfaithful as reason:
            self.notes.append(f"left out: {label} of {step.name}: {reason}")
            return
        if key not in self._found:
            self._found[key] = Override(self._names.fresh(f"Step_{step.name}_{label}"), expression, query)


def query_name(kind: str, name: str) -> str:
    return identifier(f"{kind}_{name}")


def inline_text(cls: Class, subject: str) -> str:
    """The body of `at(table, i)` for the object of this name, without operations of its own."""
    operation = cls.operations["at"]
    assert operation.body
    (table, table_type), (row, row_type) = operation.parameters
    names = {"self": subject, table: "table", row: "i"}
    try:
        text = expression_text(translate(operation.body), names, inlines_user_calls=True)
        types = {subject: cls, "table": table_type, "i": row_type}
        compile_expression(text, Position("<export>"), _classes_in(cls), types, dialect=USE)
    except PipeproofError as error:
        raise Unfaithful(f"USE cannot read it: {error.message}") from None
    return text


def _classes_in(cls: Class) -> Model:
    types = [node.type for each in cls.operations.values() if each.body for node in walk(each.body)]
    return Model("", {each.name: each for each in types if isinstance(each, Class)})


def _expressions(value: Any) -> Iterator[Expression]:
    if isinstance(value, Expression):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _expressions(each)
