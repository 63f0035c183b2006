"""What can be wrong with a record. No message quotes a value, as it may be private."""

from __future__ import annotations

from typing import Any, NamedTuple

# The root is None. Any other place is (the place above, an attribute, an index or None).
Place = Any


class Violation(NamedTuple):
    """A broken rule: `Class::invariant`, or `Class.attribute` for a multiplicity."""

    rule: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.rule}{' at ' + self.path if self.path else ''}: {self.message}"


class RecordError(ValueError):
    """It is no record of this model: the bytes are damaged, or a value is of the wrong type."""

    def __init__(self, reason: str, path: str = "") -> None:
        super().__init__(reason, path)
        self.reason, self.path = reason, path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason

    def within(self, step: str) -> RecordError:
        joint = "." if self.path and not self.path.startswith("[") else ""
        return RecordError(self.reason, step + joint + self.path)


def violation(rule: str, place: Place, message: str) -> Violation:
    steps = []
    while place:
        place, name, index = place
        steps.append(name if index is None else f"{name}[{index}]")
    return Violation(rule, ".".join(reversed(steps)), message)
