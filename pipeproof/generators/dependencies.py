"""The tables that a step reads besides its input."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pipeproof.transforms.expressions import Expression
from pipeproof.transforms.flow import Flow
from pipeproof.transforms.parameters import TableRef
from pipeproof.transforms.plan import Step, tables_read


def side_tables(step: Step, flow: Flow) -> dict[str, str]:
    """For each, the parameter that names it. That is unknown, and empty, in a step that `check` defers."""
    found = dict.fromkeys(list(tables_read(step))[1:], "")
    for application in flow.applications[step.name]:
        for parameter, value in application.arguments.items():
            found |= dict.fromkeys(_tables_in(value), parameter)
    return found


def _tables_in(value: Any) -> Iterator[str]:
    if isinstance(value, TableRef):
        yield value
    elif isinstance(value, Expression):
        yield from value.tables
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _tables_in(each)
