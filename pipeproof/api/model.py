"""A model, ready to be verified against."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from pipeproof.errors import raise_all
from pipeproof.importers import load_model
from pipeproof.transforms.plan import Plan, make_plan

StrPath: TypeAlias = str | os.PathLike[str]


class Model:
    """What `load` returns. One model can verify any number of runs."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @property
    def name(self) -> str:
        return self._plan.name

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self._plan.inputs)

    @property
    def steps(self) -> tuple[str, ...]:
        return tuple(step.name for step in self._plan.steps)

    @property
    def tables(self) -> tuple[str, ...]:
        """The inputs, then the table of each step, or its parts."""
        return tuple(self._plan.table_names)

    def __repr__(self) -> str:
        return f"<pipeproof.Model {self.name!r}: {', '.join(self.steps) or 'no steps'}>"


def load(path: StrPath, *, params: Mapping[str, object] | None = None) -> Model:
    """Reads a `.yaml`, `.xmi`, `.soil` or `.knwf` model. `params` gives values to its `params`.

    Raises `PipeproofError` if the model is faulty. Its fields are checked once the tables are at hand.
    """
    plan = make_plan(load_model(Path(path).expanduser()), params)
    raise_all(plan.errors)
    return Model(plan)


def plan_of(model: Model | StrPath) -> Plan:
    return (model if isinstance(model, Model) else load(model))._plan
