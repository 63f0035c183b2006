"""What the monitor reports."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pipeproof.monitor.cells import Misfits, Values
from pipeproof.monitor.times import report_text
from pipeproof.transforms.schema import Cell, Schema

MASK = "***"
MALFORMED = "malformed"
Entry: TypeAlias = dict[str, Any]
"""A violation, or a malformed event, as it is stored and printed."""


@dataclass(slots=True)
class Tracked:
    """The last version of an object, and where it is in the process."""

    values: Values
    misfits: Misfits
    states: tuple[str, ...]
    """Several while its row does not tell which one."""
    timers: dict[str, int | None] = field(default_factory=dict)
    """Since when it has waited for each transition that has a deadline. None once that was missed."""
    broken: tuple[str, ...] = ()
    """The invariants that it is known to break."""

    def absorbs(self, values: Values, misfits: Misfits) -> bool:
        """Whether this row is no change. If so, it supplies the cells that had never been seen."""
        if not self.misfits:
            return not misfits and self.values == values
        seen = [name for name in values if self.misfits.get(name, "") is not None]
        if any((self.values[n], self.misfits.get(n)) != (values[n], misfits.get(n)) for n in seen):
            return False
        self.values, self.misfits = values, misfits
        return True


@dataclass
class Violation:
    name: str
    transition: str | None
    time: int
    message: str
    before: Tracked | None
    after: Tracked | None
    rule: str | None = None
    fields: tuple[str, ...] = ()
    """Those that it is about."""

    def entry(self, schema: Schema, id: tuple[str, ...]) -> Entry:
        before, after = (_shown(each, schema) for each in (self.before, self.after))
        names = [(after or before or {})[name] for name in id]
        states = self.before.states if self.before else ()
        return {
            "object": names[0] if len(names) == 1 else names,
            "transition": self.transition,
            "name": self.name,
            "time": report_text(self.time),
            "state": states[0] if len(states) == 1 else None,
            "message": self.message,
            "ocl": self.rule,
            "fields": list(self.fields),
            "before": before,
            "after": after,
        }


def _shown(version: Tracked | None, schema: Schema) -> Values | None:
    def shown(name: str, cell: Cell) -> Cell:
        if cell is not None and schema[name].is_private:
            return MASK
        return json.dumps(cell) if isinstance(cell, float) and math.isinf(cell) else cell

    if version is None:
        return None
    return {name: shown(name, cell) for name, cell in (version.values | version.misfits).items()}


def place_keys(place: int | str | None) -> Entry:
    return {} if place is None else {"line" if isinstance(place, int) else "record": place}
