"""Row expressions in other languages: one printer, and for each language a table of forms.

A form is the text of an operation, with `{0}`, `{1}`, ... for its operands. The printer finds the form, and
puts parentheses where an operand binds too loosely. A language's subclass adds what is no operation:
literals, variables, `let`, `if` and iterators.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pipeproof.errors import PipeproofError
from pipeproof.ocl import tree
from pipeproof.ocl.types import CollectionType, Type


class Binding(IntEnum):
    """How tightly the outermost operator of some text binds."""

    LOOSE = 0
    COMPARISON = 1
    OR = 2
    XOR = 3
    AND = 4
    SUM = 5
    PRODUCT = 6
    UNARY = 7
    ATOM = 8


@dataclass(frozen=True)
class Printed:
    text: str
    binding: Binding = Binding.ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


Form = str | tuple[str, Binding]
Forms = Mapping[str, Form]
"""By `name`, `name/arity`, or either after the kind of the first operand, as in `String.size`."""

PLACEHOLDER = re.compile(r"\{(\d)(?::(\w+))?\}")
"""The word after a colon is the language's own: it says how the operand is wanted."""


class Untranslatable(PipeproofError):
    def __init__(self, node: tree.Expression, language: str) -> None:
        what = repr(node.name) if hasattr(node, "name") else "this"
        super().__init__(f"{what} cannot be written in {language}", node.position)


def if_chain(node: tree.Expression) -> tuple[list[tuple[tree.Expression, tree.Expression]], tree.Expression]:
    """The conditions and values of `if ... else if ...`, and the last `else`."""
    cases = []
    while isinstance(node, tree.If):
        cases.append((node.condition, node.then))
        node = node.otherwise
    return cases, node


class Printer(ABC):
    language: str
    forms: Forms

    def print(self, node: tree.Expression) -> Printed:
        if isinstance(node, tree.LibraryCall):
            return self.call(node)
        return self.structure(node)

    @abstractmethod
    def structure(self, node: tree.Expression) -> Printed:
        """Any node but a call of the library."""

    def operand(self, node: tree.Expression, wanted: str | None) -> Printed:
        return self.print(node)

    def call(self, node: tree.LibraryCall) -> Printed:
        return self.apply(self.form_of(node), node.arguments)

    def form_of(self, node: tree.LibraryCall) -> Form:
        names = (f"{node.name}/{len(node.arguments)}", node.name)
        for key in (*(f"{kind}.{name}" for kind in _kinds(node.arguments[0].type) for name in names), *names):
            if key in self.forms:
                return self.forms[key]
        raise Untranslatable(node, self.language)

    def apply(self, form: Form, operands: Sequence[tree.Expression]) -> Printed:
        text, binding = (form, Binding.ATOM) if isinstance(form, str) else form

        def fill(match: re.Match[str]) -> str:
            before, after = text[: match.start()], text[match.end() :]
            operand = self.operand(operands[int(match[1])], match[2])
            if before.endswith(("(", ", ", "=", "[")) and after.startswith((")", ",", "]")):
                return operand.text
            if after.startswith((".", "[")):
                return operand.within(Binding.ATOM)
            is_leftmost = not before and binding is not Binding.COMPARISON
            return operand.within(min(binding + (not is_leftmost), Binding.ATOM))

        return Printed(PLACEHOLDER.sub(fill, text), binding)


def _kinds(type: Type) -> list[str]:
    if isinstance(type, CollectionType):
        return [type.kind, "Collection"]
    return [str(each) for each in type.lineage()]
