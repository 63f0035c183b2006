"""What a model tells a comparison: the tables in their order, and the terms for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pipeproof.execution.run_tables import RunTables
from pipeproof.metamodel.from_outline import field_entries
from pipeproof.metamodel.outline import as_items, as_text
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.schema import DataType
from pipeproof.transforms import flow
from pipeproof.transforms.definition import Effect, Order, Rows
from pipeproof.transforms.plan import Plan, Step, tables_read
from pipeproof.transforms.schema import Field, Schema
from pipeproof.verification.diff.comparison import Terms
from pipeproof.verification.diff.outcome import TableDiff


@dataclass(frozen=True)
class Task:
    diff: TableDiff
    terms: Terms = Terms()  # noqa: RUF009
    dialect: Dialect = Dialect()  # noqa: RUF009


def tasks_of(
    plan: Plan, runs: Sequence[dict[str, Path]], database: Database, dialects: Mapping[str | None, Dialect]
) -> Iterator[Task]:
    """An input is compared only where a run has a copy of its own."""
    flowed = flow.check(
        plan, dict(_input_schemas(RunTables(plan, database, None, runs[1] | runs[0], dialects)))
    )
    private = frozenset(_private_names(plan, flowed))
    orders = {name: input.order for name, input in plan.inputs.items()}
    for name, input in plan.inputs.items():
        if any(name in run for run in runs):
            terms = Terms(flowed.schemas[name], order=input.order, private=private)
            yield Task(TableDiff(name, name), terms, input.dialect)
    for step in plan.steps:
        effects = [application.effect for application in flowed.applications[step.name]]
        order = _order_after(step, effects, orders)
        is_drawn = any(effect.rows is Rows.DRAWN for effect in effects)
        for name in step.tables:
            orders[name] = order
            notes = ["The model leaves open which rows this step picks."] if is_drawn else []
            terms = Terms(flowed.schemas[name], step.judging.tolerance, order, private=private)
            yield Task(TableDiff(name, step.name, notes=notes), terms, step.dialect)


def _input_schemas(tables: RunTables) -> Iterator[tuple[str, Schema]]:
    for name, input in tables.plan.inputs.items():
        loaded = tables.load_input(input, may_be_absent=True)
        yield name, (loaded.view if loaded else tables.absent_input(input)).schema
        if loaded:
            loaded.table.release()


def _private_names(plan: Plan, flowed: flow.Flow) -> Iterator[str]:
    """The schema of an absent input lacks the fields that the model tags and does not type."""
    declared = (
        Field(name, DataType.STRING, tags=tuple(map(as_text, as_items(field_entries(node).get("tags")))))
        for input in plan.inputs.values()
        for name, node in input.fields.entries.items()
    )
    yield from (field.name for field in chain(declared, *flowed.schemas.values()) if field.is_private)


def _order_after(step: Step, effects: Sequence[Effect], orders: Mapping[str, str | None]) -> str | None:
    """`any`, `same`, or None to leave it to the formats."""
    order = "any" if any(orders.get(name) == "any" for name in tables_read(step)) else None
    for effect in effects:
        if effect.order is not Order.KEPT:
            order = "any" if effect.order is Order.FREE else "same"
    return order if order == "same" else step.judging.order or order
