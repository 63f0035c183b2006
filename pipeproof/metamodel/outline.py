"""A model as nested text: the shape that the YAML form and the metamodel's generic parameters have in common.

A scalar keeps its spelling until its use is known, so `007` stays `007` for a text field.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from pipeproof.errors import PipeproofError, Position, did_you_mean, raise_all

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WHOLE = re.compile(r"[+-]?[0-9]{1,400}")
_INFINITY = re.compile(r"([+-]?)(\.?inf|infinity|∞)", re.IGNORECASE)


@dataclass(frozen=True)
class _Located:
    position: Position | None = field(default=None, kw_only=True, compare=False)

    def error(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, self.position, hint)


@dataclass(frozen=True)
class Scalar(_Located):
    text: str | None


@dataclass(frozen=True)
class Items(_Located):
    items: list[Node]


@dataclass(frozen=True)
class Entries(_Located):
    entries: dict[str, Node]
    key_positions: Mapping[str, Position | None] = field(default_factory=dict, compare=False)

    def key(self, name: str) -> Scalar:
        return Scalar(name, position=self.key_positions.get(name) or self.position)

    def get(self, name: str) -> Node | None:
        """The value of a key, unless the key is absent or null."""
        node = self.entries.get(name)
        return None if is_null(node) else node

    def require(self, name: str, owner: str) -> Node:
        node = self.get(name)
        if node is None:
            raise self.error(f"{owner} needs {name!r}")
        return node

    def allow_only(self, known: Collection[str], owner: str) -> None:
        listing = f"It takes: {', '.join(known)}."
        unknown = [name for name in self.entries if name not in known]
        raise_all(
            [
                self.key(n).error(f"{owner} has no key {n!r}", did_you_mean(n, known) or listing)
                for n in unknown
            ]
        )

    def without(self, *names: str) -> Entries:
        return replace(self, entries={name: node for name, node in self.entries.items() if name not in names})


Node: TypeAlias = Scalar | Items | Entries


def is_null(node: Node | None) -> bool:
    return isinstance(node, Scalar) and node.text is None


def _describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return "nothing" if node.text is None else repr(node.text)
    return "a list" if isinstance(node, Items) else "a mapping"


def mismatch(node: Node, wanted: str, hint: str | None = None) -> PipeproofError:
    return node.error(f"expected {wanted}, but found {_describe(node)}", hint)


def as_entries(node: Node | None) -> Entries:
    if node is None or is_null(node):
        return Entries({}, position=node.position if node else None)
    if not isinstance(node, Entries):
        raise mismatch(node, "keys with values, such as {name: value}")
    return node


def as_items(node: Node | None) -> list[Node]:
    """A list, where one item may stand alone."""
    if node is None:
        return []
    return node.items if isinstance(node, Items) else [node]


def as_text(node: Node) -> str:
    if not isinstance(node, Scalar) or node.text is None:
        raise mismatch(node, "text", "Put it in quotes." if isinstance(node, Items | Entries) else None)
    return node.text


def as_choice(node: Node, options: Collection[str]) -> str:
    if not isinstance(node, Scalar) or node.text is None or node.text not in options:
        hint = did_you_mean(node.text, options) if isinstance(node, Scalar) and node.text else None
        raise mismatch(node, f"one of {', '.join(options)}", hint)
    return node.text


def as_flag(node: Node) -> bool:
    if not isinstance(node, Scalar) or (node.text or "").lower() not in ("true", "false"):
        raise mismatch(node, "true or false")
    return as_text(node).lower() == "true"


def parse_number(text: str) -> int | float | None:
    if _WHOLE.fullmatch(text):
        return int(text)
    if infinity := _INFINITY.fullmatch(text):
        return -math.inf if infinity[1] == "-" else math.inf
    return float(text) if _NUMBER.fullmatch(text) else None


def as_number(node: Node) -> int | float:
    number = parse_number(node.text.strip()) if isinstance(node, Scalar) and node.text else None
    if number is None:
        raise mismatch(node, "a number")
    return number


def spell(value: Any) -> Node:
    """Plain Python data as an outline."""
    if isinstance(value, Scalar | Items | Entries):
        return value
    if isinstance(value, Mapping):
        return Entries({as_text(spell(key)): spell(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return Items([spell(item) for item in value])
    return Scalar(None if value is None else str(value).lower() if isinstance(value, bool) else str(value))


def map_scalars(node: Node, change: Callable[[Scalar], Node]) -> Node:
    """The outline with each scalar changed, keys included."""
    if isinstance(node, Scalar):
        return change(node)
    if isinstance(node, Items):
        return replace(node, items=[map_scalars(item, change) for item in node.items])
    keys = {name: as_text(change(node.key(name))) for name in node.entries}
    entries = {keys[name]: map_scalars(item, change) for name, item in node.entries.items()}
    if len(entries) < len(keys):
        raise node.error("two keys are the same once the parameters are filled in")
    return Entries(entries, {keys[name]: node.key(name).position for name in keys}, position=node.position)
