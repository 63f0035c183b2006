"""Regular expressions for Java and JavaScript that match just what the interpreter's do.

Their engines differ on `.`, `$`, `\\s`, `\\b` and case. So the pattern is parsed as the interpreter parses
it, and written again with nothing left to the engine but sets, groups, repeats and lookarounds.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.ocl.library.strings import regular_expression

_parser: Any = importlib.import_module("re._parser")

Ranges = list[tuple[int, int]]
_LAST = 0x10FFFF
_SURROGATES = (0xD800, 0xDFFF)
_CATEGORIES: dict[str, Ranges] = {
    "DIGIT": [(48, 57)],
    "SPACE": [(9, 13), (32, 32)],
    "WORD": [(48, 57), (65, 90), (95, 95), (97, 122)],
}
_ATOMS = ("LITERAL", "NOT_LITERAL", "ANY", "IN", "BRANCH", "SUBPATTERN")
_WORD = "[0-9A-Za-z_]"
_START, _END = "^", r"(?![\s\S])"
_ANCHORS = {
    "AT_BEGINNING": (_START, rf"(?:{_START}|(?<=\n))"),
    "AT_END": (rf"(?=\n?{_END})", rf"(?=\n|{_END})"),
    "AT_BEGINNING_STRING": (_START, _START),
    "AT_END_STRING": (_END, _END),
    "AT_BOUNDARY": (f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",) * 2,
}


def portable_pattern(operation: str, pattern: str, language: str, escape: str) -> str:
    """`escape` is the format of a character by its code."""
    compiled = regular_expression(pattern)
    parsed, writer = _parser.parse(compiled.pattern, re.ASCII), _Writer(escape)
    try:
        if operation != "matches" and parsed.getwidth()[0] == 0:
            raise _Unportable(f"{operation!r} with a pattern that matches the empty text")
        return writer.sequence(parsed, parsed.state.flags)
    except _Unportable as what:
        raise PipeproofError(f"{what} cannot be written in {language}") from None


def template_pieces(template: str, pattern: re.Pattern[str]) -> list[str | int]:
    """Texts, and the numbers of groups."""
    pieces: list[str | int] = []
    for group, escaped, text in re.findall(r"\$([0-9])|\\([$\\])|(.)", template, re.DOTALL):
        if group and int(group) > pattern.groups:
            raise PipeproofError(f"{pattern.pattern!r} has no group {group}")
        if group and int(group) in _repeated_groups(_parser.parse(pattern.pattern, re.ASCII), False):
            raise PipeproofError(f"the group {group} is repeated, and engines differ on what it then holds")
        if not group and pieces and isinstance(pieces[-1], str):
            pieces[-1] += escaped + text
        else:
            pieces.append(int(group) if group else escaped + text)
    return pieces


def _repeated_groups(node: Any, is_repeated: bool) -> Iterator[int]:
    if isinstance(node, tuple) and node and str(node[0]) == "SUBPATTERN" and is_repeated and node[1][0]:
        yield node[1][0]
    if isinstance(node, tuple) and node and str(node[0]).endswith("_REPEAT"):
        is_repeated |= node[1][1] > 1
    for each in node if isinstance(node, tuple | list | _parser.SubPattern) else ():
        yield from _repeated_groups(each, is_repeated)


class _Unportable(Exception):
    pass


class _Writer:
    def __init__(self, escape: str) -> None:
        self.escape = escape

    def sequence(self, nodes: Any, flags: int) -> str:
        return "".join(self._node(str(kind), content, flags) for kind, content in nodes)

    def _node(self, kind: str, content: Any, flags: int) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._set([(content, content)], kind == "NOT_LITERAL", flags)
            case "ANY":
                return self._set([] if flags & re.DOTALL else [(10, 10)], True, flags)
            case "IN":
                ranges = [each for member in content for each in _ranges(str(member[0]), member[1])]
                return self._set(ranges, str(content[0][0]) == "NEGATE", flags)
            case "BRANCH":
                return f"(?:{'|'.join(self.sequence(each, flags) for each in content[1])})"
            case "SUBPATTERN" if not content[1] & re.UNICODE:
                group, added, removed, inner = content
                return f"({'' if group else '?:'}{self.sequence(inner, (flags | added) & ~removed)})"
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = content
                text = self.sequence(inner, flags)
                text = text if len(inner) == 1 and str(inner[0][0]) in _ATOMS else f"(?:{text})"
                bounds = f"{{{least},{'' if most is _parser.MAXREPEAT else most}}}"
                return text + bounds + "?" * (kind == "MIN_REPEAT")
            case "ASSERT" | "ASSERT_NOT" if content[0] > 0:
                return f"(?{'=' if kind == 'ASSERT' else '!'}{self.sequence(content[1], flags)})"
            case "AT" if str(content) in _ANCHORS:
                return _ANCHORS[str(content)][bool(flags & re.MULTILINE)]
        names = {
            "GROUPREF": "a back reference",
            "ASSERT": "a lookbehind",
            "ASSERT_NOT": "a lookbehind",
            "AT": r"\B",
        }
        raise _Unportable(f"{names.get(kind, 'a possessive, conditional or Unicode group')} in a pattern")

    def _set(self, ranges: Ranges, is_negated: bool, flags: int) -> str:
        if flags & re.IGNORECASE:
            for first, last, shift in ((65, 90, 32), (97, 122, -32)):
                shared = [(max(low, first), min(high, last)) for low, high in ranges]
                ranges = ranges + [(low + shift, high + shift) for low, high in shared if low <= high]
        # No text holds half of a surrogate pair, and no engine may find one inside a whole pair.
        ranges = _complement([*(ranges if is_negated else _complement(ranges)), _SURROGATES])
        if not ranges:
            return r"[^\s\S]"
        spelled = ["-".join(map(self._character, dict.fromkeys(each))) for each in ranges]
        return spelled[0] if len(ranges) == 1 and ranges[0][0] == ranges[0][1] else f"[{''.join(spelled)}]"

    def _character(self, code: int) -> str:
        return chr(code) if code < 128 and chr(code).isalnum() else self.escape % code


def _ranges(kind: str, content: Any) -> Ranges:
    if kind == "CATEGORY":
        ranges = _CATEGORIES[str(content).rpartition("_")[2]]
        return _complement(ranges) if "_NOT_" in str(content) else ranges
    return [] if kind == "NEGATE" else [content if kind == "RANGE" else (content, content)]


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in [*sorted(ranges), (_LAST + 1, _LAST + 1)]:
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps
