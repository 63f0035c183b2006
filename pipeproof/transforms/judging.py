"""How strictly a step is judged: the keys that a model and a step have in common."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, cast

from pipeproof.metamodel.from_outline import read_tolerance
from pipeproof.metamodel.outline import Entries, Node, Scalar, as_choice, as_entries, mismatch, parse_number
from pipeproof.transforms.schema import Tolerance

SEVERITIES = ("error", "warning", "off")
ORDERS = ("same", "any")
Severity = Literal["error", "warning", "off"]


@dataclass(frozen=True)
class Leniency:
    severity: Severity | None = None
    count: int | None = None
    share: float | None = None

    def over(self, other: Leniency) -> Leniency:
        tolerated = other if self.count is None and self.share is None else self
        return Leniency(self.severity or other.severity, tolerated.count, tolerated.share)

    def tolerates(self, violations: int, rows: int) -> bool:
        return violations <= (self.count or 0) or violations <= (self.share or 0) * rows * (1 + 1e-12)


@dataclass(frozen=True)
class Judging:
    order: str | None = None
    tolerance: Tolerance = Tolerance()  # noqa: RUF009
    leniency: Leniency = Leniency()
    conditions: dict[str, Leniency] = field(default_factory=dict)

    def leniency_for(self, condition: str) -> Leniency:
        return self.conditions.get(condition, Leniency()).over(self.leniency)


def read_judging(entries: Entries, outer: Judging) -> Judging:
    """What a step says goes before what the model says."""
    order, leniency = entries.get("order"), _read_leniency(entries)
    conditions = {name: leniency.over(each) for name, each in outer.conditions.items()}
    for name, node in as_entries(entries.get("conditions")).entries.items():
        own = Entries({"severity": node}) if isinstance(node, Scalar) else as_entries(node)
        own.allow_only(("severity", "tolerate"), "a condition")
        conditions[name] = _read_leniency(own).over(conditions.get(name, Leniency()))
    return Judging(
        as_choice(order, ORDERS) if order else outer.order,
        Tolerance(*read_tolerance(entries.get("tolerance"))).over(outer.tolerance),
        leniency.over(outer.leniency),
        conditions,
    )


def _read_leniency(entries: Entries) -> Leniency:
    severity, tolerated = entries.get("severity"), entries.get("tolerate")
    leniency = _read_tolerated(tolerated) if tolerated else Leniency()
    return (
        replace(leniency, severity=cast(Severity, as_choice(severity, SEVERITIES))) if severity else leniency
    )


def _read_tolerated(node: Node) -> Leniency:
    text = (node.text or "").strip() if isinstance(node, Scalar) else ""
    number = parse_number(text.removesuffix("%").strip())
    if number is not None and text.endswith("%") and 0 <= number <= 100:
        return Leniency(share=number / 100)
    if isinstance(number, int) and number >= 0 and not text.endswith("%"):
        return Leniency(count=number)
    raise mismatch(node, "a number of rows such as 5, or a share such as 0.5%")
