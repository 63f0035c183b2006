"""Intervals as a model writes them: `"[1, 3)"`, or a two-item list for a closed one."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pipeproof.metamodel.outline import Items, Node, Scalar, as_text, mismatch

_INTERVAL = re.compile(r"\s*([\[(])([^,]+),([^,]+)([\])])\s*")
_EXAMPLE = 'an interval such as "[1, 3)" or "(-inf, 1]"'


@dataclass(frozen=True)
class WrittenInterval:
    """The margins are still text, as their type is that of a field."""

    left: Scalar
    right: Scalar
    includes_left: bool = True
    includes_right: bool = True

    @property
    def closure(self) -> str:
        """The name of the metamodel's `ClosureType`."""
        return ("closed" if self.includes_left else "open") + ("Closed" if self.includes_right else "Open")

    def spelled(self) -> Node:
        opening, closing = "[" if self.includes_left else "(", "]" if self.includes_right else ")"
        text = f"{opening}{self.left.text}, {self.right.text}{closing}"
        if _INTERVAL.fullmatch(text):
            return replace(self.left, text=text)
        return Items([self.left, self.right], position=self.left.position)


def read_interval(node: Node) -> WrittenInterval:
    if isinstance(node, Items) and len(node.items) == 2:
        left, right = (Scalar(as_text(item), position=item.position) for item in node.items)
        return WrittenInterval(left, right)
    if isinstance(node, Scalar) and (match := _INTERVAL.fullmatch(node.text or "")):
        left, right = (replace(node, text=match[group].strip()) for group in (2, 3))
        return WrittenInterval(left, right, match[1] == "[", match[4] == "]")
    raise mismatch(node, _EXAMPLE)


def read_intervals(node: Node) -> list[WrittenInterval]:
    """One interval, or a list of them."""
    if isinstance(node, Items) and all(map(_looks_like_interval, node.items)):
        return [read_interval(item) for item in node.items]
    return [read_interval(node)]


def _looks_like_interval(node: Node) -> bool:
    return isinstance(node, Items) or (
        isinstance(node, Scalar) and bool(_INTERVAL.fullmatch(node.text or ""))
    )
