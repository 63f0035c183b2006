"""The rows that broke a condition, as a report shows them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from pipeproof.errors import Position
from pipeproof.execution.engines import Engine, Question
from pipeproof.execution.objects import FieldObject, TableObject
from pipeproof.execution.views import Unavailable, View
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.model import Class, Model
from pipeproof.ocl.types import INTEGER, Type
from pipeproof.ocl.values import Collection, TupleValue, Value, format_value
from pipeproof.transforms.parameters import FieldNames
from pipeproof.verification.checks import Check
from pipeproof.verification.report import Example
from pipeproof.verification.witnesses import ROWS, Finder, Witness

MASK = "***"
_MOST_SHOWN_FIELDS = 6
_CELLS = "row = j, cells = table.keyAt(shown, j)"
_CHANGE = "before = before(j), expected = wanted(j), after = after(j)"
_OF_SAVED = f"{_CELLS}, inputRow = input.pairedRow(inputRow(j)), {_CHANGE}"
_OF_ANY = f"{_CELLS}, paired = table.pairedRow(j)"
_WITH_EARLIER = f"{_OF_ANY}, earlier = other.keyAt(shownEarlier, table.pairedRow(j))"


@lru_cache(maxsize=128)
def _collector(cls: Class, table: Class, parts: str) -> tree.Expression:
    variables: dict[str, Type] = {"self": cls, "picked": ROWS, "table": table, "other": table}
    variables |= dict.fromkeys(["shown", "shownEarlier"], FieldNames.type)
    return compile_expression(
        f"picked->collect(j | Tuple{{{parts}}})", Position("<examples>"), Model(""), variables
    )


class Offences:
    """What broke one condition."""

    def __init__(self, engine: Engine, check: Check, saved: list[str]) -> None:
        self.engine, self.check, self.saved = engine, check, saved
        self.scope = {"self": check.subject}
        self.witnesses = list(Finder(engine, check.subject).witnesses(check.body))

    @property
    def are_rows(self) -> bool:
        return bool(self.witnesses) and all(witness.table for witness in self.witnesses)

    def count(self) -> int:
        sizes = (tree.LibraryCall(INTEGER, "size", [witness.offenders]) for witness in self.witnesses)
        return sum(self.engine.value(Question(size, self.scope)) or 0 for size in sizes) or 1

    def examples(self, limit: int | None) -> list[Example]:
        """With a limit, each kind of offence gets its share."""
        found = [list(self._examples(witness, limit)) for witness in self.witnesses if limit != 0]
        while limit is not None and sum(map(len, found)) > limit:
            max(reversed(found), key=len).pop()
        return [example for some in found for example in some]

    def _examples(self, witness: Witness, limit: int | None) -> Iterator[Example]:
        if witness.table is None:
            is_private = (
                isinstance(field := self.check.subject.slots.get("source"), FieldObject)
                and field.field.is_private
            )
            is_own = self.check.link is None and self.check.verdict.name != "fields"
            hides = is_private or (is_own and self._any_private())
            for element in self.engine.head(Question(witness.offenders, self.scope), limit):
                yield {"value": MASK if hides else self._plain(element)}
            return
        table: TableObject = self.engine.value(Question(witness.table, self.scope))
        is_saved = table is self.check.subject.slots.get("output")
        parts = (
            _OF_SAVED
            if self.check.compares_cells and is_saved
            else _WITH_EARLIER
            if self.check.before
            else _OF_ANY
        )
        shown, earlier = (
            self._shown(table.view, parts is _OF_SAVED),
            self._shown(self.check.before or table.view, False),
        )
        world = self.engine.world
        scope = self.scope | {
            "table": table,
            "shown": world.value(shown),
            "shownEarlier": world.value(earlier),
        }
        scope["other"] = world.table(self.check.before or table.view)
        body = _collector(self.check.subject.cls, table.cls, parts)
        for row in self.engine.head(
            Question(tree.Let(body.type, "picked", witness.offenders, body), scope), limit
        ):
            yield self._example(row.parts, table.view, shown, earlier)

    def _any_private(self) -> bool:
        return any(
            f.is_private and f.name in self.check.shown
            for v in self.engine.world.tables.values()
            for f in v.schema
        )

    def _shown(self, view: View, compares_cells: bool) -> list[str]:
        ids = [field.name for field in view.schema if field.is_id]
        named = [name for name in self.check.shown if name in view.schema]
        others = [] if compares_cells else named or view.schema.names
        return [
            name
            for name in list(dict.fromkeys([*ids, *others]))[:_MOST_SHOWN_FIELDS]
            if _is_at_hand(view, name)
        ]

    def _example(self, parts: dict[str, Value], view: View, shown: list[str], earlier: list[str]) -> Example:
        cells = _masked(view, shown, parts["cells"])
        is_saved = view.name in self.saved
        example: Example = {"row": parts["row"] if is_saved else parts.get("paired", parts["row"])}
        if not is_saved or len(self.saved) > 1:
            example["table"] = view.name
        if "expected" in parts:
            slots = self.check.subject.slots
            is_private = any(
                slots.get(role) and slots[role].field.is_private for role in ("source", "target")
            )
            if parts["inputRow"] not in (None, parts["row"]):
                example["inputRow"] = parts["inputRow"]
            example |= {
                key: MASK if is_private and parts[key] is not None else parts[key]
                for key in ("before", "expected", "after")
            }
            return example | ({"key": cells} if cells else {})
        if self.check.verdict.field in cells:
            example["after" if is_saved else "before"] = cells[self.check.verdict.field]
        if "earlier" in parts and self.check.before and is_saved:
            example["earlier"] = _masked(self.check.before, earlier, parts["earlier"])
        return example | {"cells": cells}

    def _plain(self, value: Value) -> Value:
        if isinstance(value, TupleValue):
            return {name: self._plain(part) for name, part in value.parts.items()}
        return (
            value
            if isinstance(value, bool | int | float | str | None)
            else format_value(value, self.engine.world)
        )


def _masked(view: View, names: list[str], cells: Collection) -> dict[str, Value]:
    pairs = zip(names, cells.items, strict=True)
    return {name: MASK if view.schema[name].is_private and cell is not None else cell for name, cell in pairs}


def _is_at_hand(view: View, name: str) -> bool:
    try:
        view.columns[name].cells()
    except Unavailable:
        return False
    return True
