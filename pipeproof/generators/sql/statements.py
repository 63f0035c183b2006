"""What a script does, apart from how a database spells it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeproof.execution.run_tables import Loaded
from pipeproof.ocl.sql.terms import Selection, Stored, Term
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Schema


@dataclass(frozen=True, eq=False)
class WorkingTable:
    """It has `n`, the row number, and then a column for each field."""

    relation: Stored
    schema: Schema
    columns: Mapping[str, str]


@dataclass(frozen=True)
class Heading:
    lines: Sequence[str]
    step: Step | None = None


@dataclass(frozen=True)
class Read:
    name: str
    table: WorkingTable
    location: object | None
    dialect: Dialect
    loaded: Loaded | None


@dataclass(frozen=True)
class Derive:
    table: WorkingTable
    selection: Selection
    remarks: Sequence[str]


@dataclass(frozen=True)
class Require:
    """Stops the script unless the condition holds."""

    condition: Term
    message: str


@dataclass(frozen=True)
class Publish:
    name: str
    table: WorkingTable


Statement = Heading | Read | Derive | Require | Publish


def slug(name: str) -> str:
    """A part of a name that needs no quotes anywhere."""
    return re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")[:40] or "table"
