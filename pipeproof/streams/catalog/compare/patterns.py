"""Regular expressions for Z3. Those with flags, look-around or back references have no form here."""

from __future__ import annotations

import re
from re import _parser
from typing import Any

import z3

from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.limits import EvaluationError
from pipeproof.streams.catalog.compare.terms import LAST_CHARACTER, Term, text_term

_CATEGORIES = {"DIGIT": ["09"], "WORD": ["09", "AZ", "__", "az"], "SPACE": ["\t\r", "  "]}
_ANCHORS = {0: ("AT_BEGINNING", "AT_BEGINNING_STRING"), -1: ("AT_END", "AT_END_STRING")}


class _NoForm(Exception):
    pass


def language(pattern: str) -> Term | None:
    """The texts that match as a whole."""
    try:
        compiled = regular_expression(pattern)
        items = list(_parser.parse(compiled.pattern, re.ASCII))
        for end, anchors in _ANCHORS.items():
            if items and str(items[end][0]) == "AT" and str(items[end][1]) in anchors:
                del items[end]
        return _sequence(items) if compiled.flags == re.ASCII else None
    except (EvaluationError, _NoForm):
        return None


def _sequence(items: Any) -> Term:
    parts = [_item(str(operator), argument) for operator, argument in items]
    return z3.Concat(parts) if len(parts) > 1 else parts[0] if parts else z3.Re("")


def _item(operator: str, argument: Any) -> Term:
    match operator, argument:
        case "LITERAL", code:
            return _range(code, code)
        case "RANGE", (first, last):
            return _range(first, last)
        case "NOT_LITERAL", code:
            return _but(_range(code, code))
        case "ANY", _:
            return _but(z3.Re("\n"))
        case "CATEGORY", name if ranges := _CATEGORIES.get(str(name).rpartition("_")[2]):
            named = z3.Union([_range(*map(ord, each)) for each in ranges])
            return _but(named) if "_NOT_" in str(name) else named
        case "IN", members:
            named = z3.Union([_item(str(kind), each) for kind, each in members if str(kind) != "NEGATE"])
            return _but(named) if str(members[0][0]) == "NEGATE" else named
        case "BRANCH", (_, branches):
            return z3.Union(list(map(_sequence, branches)))
        case "SUBPATTERN", (_, 0, 0, items):
            return _sequence(items)
        case "MAX_REPEAT" | "MIN_REPEAT", (least, most, items):
            once = _sequence(items)
            if most == _parser.MAXREPEAT:
                return z3.Concat(_repeated(once, least, least), z3.Star(once))
            return _repeated(once, least, most)
    raise _NoForm


def _repeated(once: Term, least: int, most: int) -> Term:
    return z3.Loop(once, least, most) if most else z3.Re("")  # to Z3, at most 0 means no limit


def _range(first: int, last: int) -> Term:
    if last >= LAST_CHARACTER:
        raise _NoForm
    return z3.Range(text_term(chr(first)), text_term(chr(last)))


def _but(characters: Term) -> Term:
    return z3.Intersect(z3.AllChar(characters.sort()), z3.Complement(characters))
