"""Breaks long lines of Python at their brackets, much as ruff's formatter would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

WIDTH = 88
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*|lambda [\w, ]*:| for | if |.""")


def wrapped(source: str) -> str:
    lines, in_docstring = [], False
    for line in source.split("\n"):
        is_text = in_docstring or line.lstrip().startswith('"""')
        lines += [line] if is_text else _broken(line)
        in_docstring ^= is_text and line.count('"""') == 1
    return "\n".join(lines)


def _tokens(text: str) -> Iterator[tuple[int, str, int]]:
    """Each with its place, and the number of brackets around it."""
    depth = 0
    for match in _TOKEN.finditer(text):
        depth -= match[0] in ")]}"
        yield match.start(), match[0], depth
        depth += match[0] in "([{"


def _broken(line: str) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    tokens = list(_tokens(line))
    if tokens[-1][1].startswith("#") and (code := line[: tokens[-1][0]].rstrip()):
        return [indent + tokens[-1][1], *_broken(code)]
    outer = [(place, token) for place, token, depth in tokens if depth == 0]
    opens, closes = ([place for place, token in outer if token in marks] for marks in ("([{", ")]}"))
    pairs = [(start, end) for start, end in zip(opens, closes, strict=False) if end > start + 1]
    if not pairs or len(opens) != len(closes):
        return [line]
    fitting = [pair for pair in pairs if pair[0] < WIDTH] or pairs[:1]
    start, end = fitting[0] if line.lstrip().startswith("def ") else max(fitting, key=lambda p: p[1] - p[0])
    is_subscript = line[start] == "[" and re.match(r"[\w)\]]", line[start - 1]) is not None
    body = _items(line[start + 1 : end], indent + "    ", is_subscript)
    inner = [piece for item in body for piece in _broken(item)]
    return [line[: start + 1], *inner, *_after(indent, line[end], line[end + 1 :])]


def _after(indent: str, bracket: str, rest: str) -> list[str]:
    """What follows a closing bracket. A stand-in for the bracket keeps the others balanced."""
    first, *others = _broken(f"{indent}_{rest}")
    return [indent + bracket + first[len(indent) + 1 :], *others]


def _items(body: str, indent: str, is_subscript: bool) -> list[str]:
    outer = [(place, token) for place, token, depth in _tokens(body) if depth == 0]
    is_comprehension = any(token == " for " for _, token in outer)
    if len(indent + body) <= WIDTH:
        return [indent + body]
    marks = (" for ", " if ") if is_comprehension else (",",)
    cuts = [0, *(place + 1 for place, token in outer if token in marks), len(body)]
    items = [body[start:end].strip() for start, end in pairwise(cuts)]
    items = [item for item in items if item]
    if len(items) > 1 and not (is_comprehension or is_subscript or items[-1].endswith(",")):
        items[-1] += ","
    return [indent + item for item in items]
