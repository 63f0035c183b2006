"""When the rows of a loaded table can be freed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pipeproof.metamodel.outline import Entries, Items, Node
from pipeproof.tables.table import Table
from pipeproof.transforms.plan import Plan, Step, tables_read


class Lifetimes:
    """An expression can look into any table, so one lives as long as a step to come holds its name."""

    def __init__(self, plan: Plan) -> None:
        self._held: dict[str, Table] = {}
        odd = [name for name in plan.table_names if not name.isidentifier()]  # OCL may spell them otherwise
        self._named = {step.name: {*_words_of(step), *step.tables, *tables_read(step)} for step in plan.steps}
        self._last = {name: step for step, names in self._named.items() for name in names}
        self._last |= dict.fromkeys(odd, "")

    def hold(self, name: str, table: Table) -> None:
        self._held[name] = table

    def end(self, step: Step, *, is_saved: bool) -> None:
        """A table that was not saved may be computed later, from all that its step names."""
        for name in self._named[step.name]:
            if not is_saved:
                self._last[name] = ""
            elif self._last[name] == step.name and name in self._held:
                self._held.pop(name).release()


def _words_of(step: Step) -> Iterator[str]:
    waiting: list[Node] = [step.entries, *(call.arguments for call in step.calls)]
    while waiting:
        match waiting.pop():
            case Entries() as node:
                waiting += node.entries.values()
            case Items() as node:
                waiting += node.items
            case scalar:
                yield from re.findall(r"\w+", scalar.text or "")
