"""The expression of a Math Formula. Every value is a number, and a test gives 1 or 0."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from lark import Token

from pipeproof.importers.knime.columns import NUMBERS, WHOLE, Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.terms import Term, cases, joined, shared, term
from pipeproof.importers.knime.settings import Untranslatable

DOUBLE = Kind.DOUBLE


def read_formula(text: str, table: Table) -> Term:
    """A missing operand makes the result missing, even in a branch that is not taken."""
    reader = _Formula(table)
    value = _number(reader.read("formula", text.strip().removesuffix(";")))
    return terms.unless_missing(value, reader.columns) if reader.has_choices else value


def _number(value: Term) -> Term:
    if value.kind not in {*NUMBERS, Kind.BOOLEAN, Kind.UNKNOWN}:
        raise Untranslatable(f"{value.text} in its formula is no number")
    return terms.converted(value, DOUBLE)


def _test(value: Term) -> Term:
    return value if value.kind is Kind.BOOLEAN else value.op("<>", 0)


def _half_even(x: Term) -> Term:
    def rounded(x: Term) -> Term:
        up = x.call("round", Kind.LONG)
        is_odd_tie = up.op("-", x, DOUBLE).op("=", 0.5).op("and", up.call("mod", Kind.LONG, 2).op("<>", 0))
        return cases([(is_odd_tie, up.op("-", 1, Kind.LONG))], up, Kind.LONG)

    return shared(x, rounded)


def _round_to(x: Term, digits: Term) -> Term:
    if not isinstance(digits.constant, int) or abs(digits.constant) > 15:
        raise Untranslatable("its formula rounds to a number of digits that is not written out")
    unit = 10.0**digits.constant
    return _half_even(x.op("*", unit, DOUBLE)).op("/", unit, DOUBLE)


def _remainder(x: Term, y: Term) -> Term:
    if {x.kind, y.kind} <= WHOLE:
        return x.call("mod", Kind.LONG, y)
    if y.kind not in WHOLE:
        raise Untranslatable("its formula takes a remainder by a fraction")

    def rest(x: Term) -> Term:
        whole = x.call("abs", DOUBLE).call("floor", Kind.LONG)
        fraction = x.call("abs", DOUBLE).op("-", whole, DOUBLE)
        return x.call("sign", Kind.INT).op(
            "*", fraction.op("+", whole.call("mod", Kind.LONG, y), DOUBLE), DOUBLE
        )

    return shared(x, rest)


def _method(name: str, kind: Kind = DOUBLE) -> Callable[..., Term]:
    return lambda x, *others: x.call(name, kind, *others)


_FUNCTIONS: dict[tuple[str, int | None], Callable[..., Term]] = {
    **{(name, 1): _method(name) for name in ("abs", "sqrt", "exp", "ln")},
    **{(name, 1): _method(name, Kind.LONG) for name in ("floor", "ceil")},
    ("log", 1): _method("log10"),
    ("signum", 1): _method("sign", Kind.INT),
    ("pow", 2): _method("pow"),
    ("mod", 2): _remainder,
    ("round", 1): _half_even,
    ("round", 2): _round_to,
    ("min_in_args", None): lambda *values: reduce(_method("min"), values),
    ("max_in_args", None): lambda *values: reduce(_method("max"), values),
    ("sum", None): lambda *values: joined("+", values, DOUBLE),
    ("average", None): lambda *values: joined("+", values, DOUBLE).op("/", len(values), DOUBLE),
}
_OF_COLUMNS = {
    "COL_MIN": "{0}->min()",
    "COL_MAX": "{0}->max()",
    "COL_SUM": "{0}->sum()",
    "COL_MEAN": "({0}->sum() / {0}->size())",
}


class _Formula(terms.Translator):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.has_choices = False

    def arithmetic(self, children: list[Any]) -> Term:
        left, symbol, right = _number(children[0]), str(children[1]), _number(children[2])
        if symbol == "%":
            return _remainder(left, right)
        is_whole = symbol != "/" and {left.kind, right.kind} <= WHOLE
        if is_whole and symbol == "*" and left.constant is None and right.constant is None:
            # A product of columns can outgrow every integer type.
            left, is_whole = left.call("toReal", DOUBLE), False
        return left.op(symbol, right, Kind.LONG if is_whole else DOUBLE)

    def power(self, children: list[Term]) -> Term:
        return _number(children[0]).call("pow", DOUBLE, _number(children[1]))

    def sign(self, children: list[Any]) -> Term:
        symbol, value = children
        if symbol == "!":
            self.has_choices = True
            return _test(value).prefixed("not ")
        if symbol == "-" and isinstance(value.constant, int | float):
            return term(-value.constant)
        return _number(value).prefixed("-") if symbol == "-" else _number(value)

    def comparison(self, children: list[Any]) -> Term:
        self.has_choices = True
        symbol = {"==": "=", "!=": "<>"}.get(str(children[1]), str(children[1]))
        return _number(children[0]).op(symbol, _number(children[2]))

    def logic(self, children: list[Any]) -> Term:
        self.has_choices = True
        return _test(children[0]).op("or" if children[1] == "||" else "and", _test(children[2]))

    def constant(self, children: list[Token]) -> Term:
        if children[0] not in ("pi", "e"):
            raise Untranslatable(f"its formula uses the name {str(children[0])!r}")
        return term(math.pi if children[0] == "pi" else math.e)

    def call(self, children: list[Any]) -> Term:
        name, *arguments = children
        if name == "if" and len(arguments) == 3:
            self.has_choices = True
            return cases([(_test(arguments[0]), _number(arguments[1]))], _number(arguments[2]), DOUBLE)
        if name in _OF_COLUMNS and arguments == self.columns[-1:]:
            cell = _number(self.columns.pop())
            cells = f"{terms.all_rows(self.table)}->collect(_row | _row.{cell.text})->select(_x | _x <> null)"
            return Term(_OF_COLUMNS[name].format(cells), DOUBLE)
        function = _FUNCTIONS.get((name, len(arguments))) or _FUNCTIONS.get((name, None))
        if function is None:
            raise Untranslatable(f"the function {name} with {len(arguments)} arguments is not supported")
        return function(*map(_number, arguments))
