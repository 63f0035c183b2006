"""Verifies one proposed step on the tables that the script left."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeproof.execution.run_tables import RunTables
from pipeproof.lineage.snapshots import Snapshot
from pipeproof.metamodel.document import Document
from pipeproof.metamodel.from_outline import from_outline
from pipeproof.metamodel.outline import Scalar, map_scalars, spell
from pipeproof.tables.schema import Column
from pipeproof.transforms.plan import make_plan
from pipeproof.transforms.schema import Field, Schema
from pipeproof.verification.verifier import Options, Verifier


def document_of(inputs: Mapping[str, Any], steps: list[dict[str, Any]], **head: str) -> Document:
    outline = spell({"pipeproof": 1, **head, "inputs": inputs, "steps": steps})
    # What the script's text holds is no parameter of the model.
    return from_outline(
        map_scalars(outline, lambda each: Scalar(each.text and each.text.replace("${", "$${")))
    )


def trial(
    step: dict[str, Any], reads: Mapping[str, tuple[Path, Schema]], leaves: Mapping[str, Snapshot]
) -> Schema | None:
    """The schema that later steps see, if the step passes and gives its tables the fields that they have."""
    inputs = {
        name: {"fields": {field.name: field.type for field in schema if not field.is_blank}}
        for name, (_, schema) in reads.items()
    }
    paths = {name: path for name, (path, _) in reads.items()} | {
        name: each.path for name, each in leaves.items()
    }
    name, snapshot = next(iter(leaves.items()))
    try:
        plan = make_plan(document_of(inputs, [step]))
        verifier = Verifier(RunTables(plan, snapshot.table.database, None, paths), Options(examples=0))
        report = verifier.verify_step(plan.steps[0])
    except Exception:  # whatever stops it, the step is not taken, and the script's exit code stays its own
        return None
    schema = verifier.views[name].schema
    if verifier.report.failures or not report.is_checked or set(schema.names) != set(snapshot.names):
        return None
    return schema if all(_describes(field, snapshot.columns[field.name]) for field in schema) else None


def _describes(field: Field, column: Column) -> bool:
    """A number also loads as text, and would then be of no use to later steps."""
    if column.type is None or column.is_blank or field.type == column.type:
        return True
    return (field.type.is_numeric and column.type.is_numeric) or (
        field.type.is_temporal and column.type.is_temporal
    )
