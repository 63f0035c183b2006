"""The table that tells the printer how one language spells things."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pipeproof.generators.expressions import Forms
from pipeproof.streams.libraries import operations


@dataclass(frozen=True)
class Target:
    language: str
    name: Callable[[str], str]
    """A function of the runtime, such as `texts.startsWith`, where it is called."""
    reference: Callable[[str], str]
    """The same, where it is passed to another."""
    function: str
    """A function of `{variable}` that gives `{body}`."""
    later: str
    """A function of nothing that gives `{body}`."""
    items: str
    null: str
    true: str
    false: str
    integer: Callable[[int], str]
    real: Callable[[float], str]
    string: Callable[[str], str]
    pattern: Callable[[str, str], str]
    """From an operation and its regular expression in OCL's spelling, the code that compiles it."""
    lacks: frozenset[str] = frozenset()
    """The functions that its runtime does not have."""

    @cached_property
    def forms(self) -> Forms:
        """`*` stands for all the operands."""
        strictly, with_element = self.name("logic.strictly"), self.name("logic.withElement")
        ways: list[tuple[dict[str, str], Callable[[str], str]]] = [
            (operations.STRICT, lambda each: f"{strictly}({self.reference(each)}, *)"),
            (operations.WITH_ELEMENT, lambda each: f"{with_element}({self.reference(each)}, *)"),
            (operations.TOTAL, lambda each: f"{self.name(each)}(*)"),
            (operations.LAZY, lambda each: f"{self.name(each)}({{0}}, {{1:later}})"),
        ]
        return {
            key: form(function)
            for table, form in ways
            for key, function in table.items()
            if function not in self.lacks
        }
