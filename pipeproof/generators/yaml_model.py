"""A model as YAML, laid out as a person would write it. Equal models give equal bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pipeproof.metamodel.document import Document, ProcessDocument
from pipeproof.metamodel.outline import Entries, Items, Node, Scalar
from pipeproof.metamodel.to_outline import to_outline

_WIDTH = 110
_LONGEST_IMPLICIT_KEY = 1000  # YAML allows 1,024 characters
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_WORDS = re.compile(r"(?!(?i:null|yes|no|on|off)$)([^\W\d]|\.{0,2}/)[\w./+-]*( [\w./+-]+)*")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# What these keys hold has a line for each member, even where it would fit on one.
_LISTED = frozenset(
    ["inputs", "fields", "steps", "job", "jobs", "params", "pre", "post", "references", "invariants"]
)
_SECTIONS = ("inputs", "steps", "object", "references", "invariants", "transitions")


def to_yaml(document: Document | ProcessDocument) -> str:
    lines: list[str] = []
    for key, node in to_outline(document).entries.items():
        lines += [""] * (key in _SECTIONS)
        if key in ("steps", "transitions") and isinstance(node, Items) and node.items:
            steps = ["\n".join(_item(step, 2, is_block=True)) for step in node.items]
            lines += [f"{key}:", "\n\n".join(steps)]
        else:
            lines += _entry(key, node, 0, is_block=key == "object")
    return "\n".join(lines) + "\n"


def _entry(key: str, node: Node, indent: int, is_block: bool) -> Iterator[str]:
    head = " " * indent + _text(key)
    if len(head) > _LONGEST_IMPLICIT_KEY:
        yield f"{' ' * indent}? {_text(key)}"
        head = " " * indent
    is_listed = key in _LISTED and (isinstance(node, Entries) or key == "job")
    if line := _one_line(f"{head}: ", node, is_block or is_listed):
        yield line
    else:
        yield f"{head}:"
        yield from _members(node, indent + 2, is_block=key in ("inputs", "job"))


def _item(node: Node, indent: int, is_block: bool) -> Iterator[str]:
    dash = " " * indent + "- "
    if line := _one_line(dash, node, is_block):
        yield line
    else:
        first, *others = _members(node, indent + 2, is_block=False)
        yield from (dash + first[len(dash) :], *others)


def _members(node: Node, indent: int, is_block: bool) -> Iterator[str]:
    if isinstance(node, Entries):
        for key, value in node.entries.items():
            yield from _entry(key, value, indent, is_block)
    elif isinstance(node, Items):
        for item in node.items:
            yield from _item(item, indent, is_block)


def _one_line(start: str, node: Node, is_block: bool) -> str | None:
    line = start + _flow(node)
    has_no_other_form = isinstance(node, Scalar) or node in (Items([]), Entries({}))
    return line if has_no_other_form or (len(line) <= _WIDTH and not is_block) else None


def _flow(node: Node) -> str:
    if isinstance(node, Scalar):
        return "null" if node.text is None else _text(node.text)
    if isinstance(node, Items):
        return f"[{', '.join(map(_flow, node.items))}]"
    return "{" + ", ".join(f"{_text(key)}: {_flow(value)}" for key, value in node.entries.items()) + "}"


def _text(text: str) -> str:
    """A scalar on one line, for exactly this text."""
    if text.isprintable() and (_NUMBER.fullmatch(text) or _WORDS.fullmatch(text)):
        return text
    return '"' + "".join(map(_character, text)) + '"'


def _character(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
