"""A table on its way through the nodes of a step."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.canvas import Canvas, Outlet
from pipeproof.importers.knime.columns import WHOLE, Kind
from pipeproof.transforms.schema import Cell

Rule = tuple[str, str | None]
"""A condition and its outcome. KNIME has no word for a missing outcome, which is None here."""


class Inexpressible(Exception):
    """What KNIME's nodes cannot do exactly as the model says."""


@dataclass
class Branch:
    canvas: Canvas
    outlet: Outlet
    kinds: dict[str, Kind]
    annotation: str = ""
    tables: Mapping[str, Branch] = field(default_factory=dict)
    helpers: list[str] = field(default_factory=list)

    def fork(self, annotation: str) -> Branch:
        return replace(self, kinds=dict(self.kinds), annotation=annotation, helpers=[])

    def add(self, native: nodes.Native, *others: Outlet) -> None:
        self.outlet = self.canvas.add(native, (self.outlet, *others), self.annotation)

    def helper(self) -> str:
        """The name of a column that goes again when the transformation is done."""
        names = (f"helper {count}" for count in range(1, len(self.kinds) + len(self.helpers) + 2))
        self.helpers.append(
            next(name for name in names if name not in self.kinds and name not in self.helpers)
        )
        return self.helpers[-1]

    def drop(self, names: Sequence[str]) -> None:
        if gone := [name for name in self.kinds if name in names]:
            self.kinds = {name: kind for name, kind in self.kinds.items() if name not in gone}
            self.add(nodes.column_filter(list(self.kinds), gone))

    def rename(self, names: Mapping[str, str]) -> None:
        if changed := {old: new for old, new in names.items() if old != new}:
            self.add(nodes.column_renamer(changed))
            self.kinds = {changed.get(name, name): kind for name, kind in self.kinds.items()}

    def write(self, target: str, kind: Kind, node: Callable[[bool], nodes.Native]) -> None:
        """`node` is told whether it replaces the column."""
        if target != target.strip() or not target:
            raise Inexpressible(f"KNIME would change the name {target!r}")
        self.add(node(target in self.kinds))
        self.kinds[target] = kind

    def formula(self, target: str, expression: str, kind: Kind = Kind.DOUBLE) -> None:
        self.write(
            target, kind, lambda replaces: nodes.math_formula(expression, target, replaces, kind is Kind.INT)
        )

    def rules(self, target: str, rules: Sequence[Rule], kind: Kind) -> None:
        """A row that no rule takes is missing, so later rules keep clear of those whose outcome is."""
        lines, blocked = [], []
        for condition, outcome in rules:
            if outcome is None:
                blocked.append(f"NOT ({condition})")
            else:
                lines.append(f"{both(*blocked, condition)} => {outcome}")
            if condition == "TRUE":
                break
        if not lines:
            raise Inexpressible(f"no rule would give {target!r} a value, and so a type")
        self.write(target, kind, lambda replaces: nodes.rule_engine(lines, target, replaces))

    def copy(self, source: str, target: str, kind: Kind | None = None) -> None:
        """With the kind double, it also widens integers."""
        if kind is Kind.DOUBLE and self.kinds[source] in WHOLE:
            self.formula(target, reference(source))
        elif source != target:
            self.rules(target, [("TRUE", reference(source))], self.kinds[source])

    def reference_as(self, name: str, kind: Kind) -> str:
        """For an outcome: the rules of one node must all give one type."""
        if kind is Kind.DOUBLE and self.kinds[name] in WHOLE:
            widened = self.helper()
            self.copy(name, widened, kind)
            return reference(widened)
        return reference(name)


def both(*conditions: str) -> str:
    kept = [each for each in dict.fromkeys(conditions) if each != "TRUE"]
    return " AND ".join(f"({each})" if " OR " in each and kept[1:] else each for each in kept) or "TRUE"


def either(*conditions: str) -> str:
    return " OR ".join(each for each in dict.fromkeys(conditions) if each != "FALSE") or "FALSE"


def reference(name: str) -> str:
    if re.search(r"[$\\\r\n]", name) or not name:
        raise Inexpressible(f"an expression in KNIME cannot name the field {name!r}")
    return f"${name}$"


def number(value: float) -> str:
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    digits = format(Decimal(repr(value)), "f")
    return digits if isinstance(value, int) or "." in digits else f"{digits}.0"


def literal(value: Cell, kind: Kind) -> str | None:
    """As a rule spells a value that is written to, or compared with, a column of this kind."""
    if value is None:
        return None
    if kind in (Kind.DATE_TIME, Kind.TIME):
        raise Inexpressible("a rule in KNIME cannot spell a time")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        if re.search("[\r\n]", value):
            raise Inexpressible("a rule in KNIME cannot hold a line break")
        return "/" + re.sub(r"[/\\]", r"\\\g<0>", value) + "/" if '"' in value else f'"{value}"'
    if isinstance(value, int) and kind is not Kind.DOUBLE and not -(2**31) <= value < 2**31:
        raise Inexpressible(f"a rule in KNIME cannot hold the integer {value} exactly")
    return number(float(value) if kind is Kind.DOUBLE else value)


def outcome(value: Cell, kind: Kind) -> str | None:
    if value is not None and kind is Kind.DATE:
        raise Inexpressible("a rule in KNIME cannot give a date")
    return literal(value, kind)
