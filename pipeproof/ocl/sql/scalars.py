"""The library's operations on numbers, text and Booleans, as terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.sql import dates, logic
from pipeproof.ocl.sql.logic import NULL, all_of, any_of, as_real, lift, negation, settle
from pipeproof.ocl.sql.terms import Constant, NotCompilableError, Term
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, Primitive

SAMPLES: dict[Primitive, object] = {BOOLEAN: True, INTEGER: 1, REAL: 0.5, STRING: ""}

_ON_REALS = {"/": REAL, "sqrt": REAL, "pow": REAL, "exp": REAL, "ln": REAL, "log10": REAL, "sign": INTEGER}
_ON_TEXT = {
    **dict.fromkeys(["concat", "at", "substring", "toUpper", "toLower", "trim", "replace"], STRING),
    **dict.fromkeys(["equalsIgnoreCase", "startsWith", "endsWith", "contains", "toBoolean"], BOOLEAN),
    **dict.fromkeys(["size", "indexOf", "toInteger"], INTEGER),
    "toReal": REAL,
}


def _arithmetic(symbol: str, *operands: Term) -> Term:
    if NULL in operands:
        return NULL
    if all(operand.type == INTEGER for operand in operands):
        first = operands[0]
        wide = first if logic.form_of(first) in ("+", "-", "*") else logic.apply("wide", INTEGER, first)
        return logic.apply(symbol, INTEGER, wide, *operands[1:])
    return logic.apply(symbol, REAL, *map(as_real, operands))


def add(left: Term, right: Term) -> Term:
    if isinstance(left, Constant) and isinstance(right, Constant) and NULL not in (left, right):
        return lift(settle(left) + settle(right))
    return left if right is lift(0) else right if left is lift(0) else _arithmetic("+", left, right)


def extreme(form: str, left: Term, right: Term) -> Term:
    """The lesser or the greater. SQL's own functions would skip an undefined operand."""
    if NULL in (left, right):
        return NULL
    wins = logic.compare("<=" if form == "min" else ">=", left, right)
    if logic.can_be_nan(left):
        wins = any_of(wins, all_of(logic.apply("isNaN", BOOLEAN, left), negation(logic.is_null(right))))
    return logic.case([(wins, left), (negation(logic.is_null(left)), right)])


def _whole(form: str, number: Term) -> Term:
    return number if number.type == INTEGER else logic.apply(form, INTEGER, number)


def _to_text(value: Term) -> Term:
    return (
        value
        if value.type == STRING
        else logic.apply("realText" if value.type == REAL else "text", STRING, value)
    )


def _pattern(term: Term) -> str:
    """In the syntax that Python and RE2 share. RE2 refuses the rest, which is then interpreted."""
    if not isinstance(term, Constant):
        raise NotCompilableError("a regular expression depends on the data")
    return regular_expression(settle(term)).pattern.replace(r"\Z", r"\z")


def _replace_matches(form: str, text: Term, pattern: Term, template: Term) -> Term:
    if not isinstance(template, Constant):
        raise NotCompilableError("a replacement depends on the data")
    source = _pattern(pattern)
    compiled = regular_expression(settle(pattern))
    if form == "replaceAll" and compiled.fullmatch(""):
        raise NotCompilableError("engines disagree on replacing empty matches")

    def rewrite(match: re.Match[str]) -> str:
        if match[1] and int(match[1]) > compiled.groups:
            raise NotCompilableError("a replacement names a group that the pattern lacks")
        return f"\\{match[1]}" if match[1] else "$" if match[2] == "$" else "\\\\"

    return logic.apply(form, STRING, text, source, re.sub(r"\$([0-9])|\\([$\\])?", rewrite, settle(template)))


_CONNECTIVES: dict[str, Callable[..., Term]] = {
    "and": all_of,
    "or": any_of,
    "implies": lambda left, right: any_of(negation(left), right),
    "not": negation,
}
_OPERATIONS: dict[str, Callable[..., Term]] = {
    "xor": partial(logic.apply, "xor", BOOLEAN),
    **{symbol: partial(logic.compare, symbol) for symbol in ("<", "<=", ">", ">=")},
    **{symbol: partial(_arithmetic, symbol) for symbol in ("-", "*", "div", "mod", "neg", "abs")},
    **{name: partial(extreme, name) for name in ("min", "max")},
    **{name: partial(_whole, name) for name in ("floor", "ceil", "round")},
    **{name: partial(_replace_matches, name) for name in ("replaceAll", "replaceFirst")},
    "+": lambda left, right: (
        logic.apply("concat", STRING, left, right) if left.type == STRING else add(left, right)
    ),
    "matches": lambda text, pattern: logic.apply("matches", BOOLEAN, text, _pattern(pattern)),
    "toString": _to_text,
    "toReal": as_real,
    "toText": lambda number: logic.apply("text", STRING, as_real(number)),
    **dates.OPERATIONS,
}


def apply(name: str, operands: Sequence[Term]) -> Term:
    if name in _CONNECTIVES:
        return _CONNECTIVES[name](*operands)
    if NULL in operands:
        return NULL
    if operands[0].type == STRING and name in _ON_TEXT:
        return logic.apply(name, _ON_TEXT[name], *operands)
    if name in _ON_REALS:
        return logic.apply(name, _ON_REALS[name], *map(as_real, operands))
    if name not in _OPERATIONS:
        raise NotCompilableError(f"{name} has no SQL form")
    return _OPERATIONS[name](*operands)
