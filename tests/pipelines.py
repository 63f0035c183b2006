"""Small models and tables in memory, and what `verify` makes of them."""

import json

import pyarrow as pa

from pipeproof.importers import read_model
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import Options, verify

ENGINES = ("duckdb", "interpreter")


def table(**columns):
    return pa.table(columns)


def plan_of(steps, inputs=("t",), **settings):
    """`steps` is YAML text or plain data. `inputs` lists names, or maps each to its declaration."""
    declared = inputs if isinstance(inputs, dict) else {name: {} for name in inputs}
    head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in {"inputs": declared, **settings}.items())
    body = f"steps:\n{steps}" if isinstance(steps, str) else f"steps: {json.dumps(steps)}"
    return make_plan(read_model(f"pipeproof: 1\n{head}{body}"))


def outcome(report):
    return [(each.step, each.field, each.name, each.status, each.violations) for each in report.conditions]


def verified(plan, tables, engines=ENGINES):
    """The report, once every engine has given the same verdict and count for every condition."""
    first, *others = (verify(plan, None, tables, Options(engine)) for engine in engines)
    for other in others:
        assert outcome(other) == outcome(first)
    assert [each.name for each in first.conditions if each.interpreted] == []
    return first


def failures(report):
    return {(each.step, each.field, each.name): each.violations for each in report.failures}


def failed_steps(report):
    return {each.step for each in report.failures}
