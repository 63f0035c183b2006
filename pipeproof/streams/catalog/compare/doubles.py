"""Doubles as real numbers. The infinities lie just beyond the greatest double, and NaN beyond them."""

from __future__ import annotations

import math
import operator
from fractions import Fraction

import z3

from pipeproof.streams.catalog.compare.terms import FALSE, TRUE, Term

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_EDGE = 2**1024
_INFINITY, _NAN = z3.RealVal(_EDGE), z3.RealVal(2 * _EDGE)


class Doubles:
    """As they are or, with neither option, as in mathematics."""

    def __init__(self, *, are_rounded: bool = False, may_be_infinite: bool = False) -> None:
        self.are_rounded, self.may_be_infinite = are_rounded, may_be_infinite
        self._round = z3.Function("round", z3.RealSort(), z3.RealSort())
        self._constants: set[float] = {0, 2**53, 2**63}  # between which large integers round
        self._has_arithmetic = False

    def constant(self, number: float) -> Term:
        self._constants.add(number)
        return z3.RealVal(str(Fraction(number)))

    def any(self, number: Term, is_nan: Term) -> Term:
        return z3.If(is_nan, _NAN, self._nearest(number)) if self.may_be_infinite else number

    def of_integer(self, whole: Term) -> Term:
        real = z3.ToReal(whole)
        return z3.If(z3.Abs(whole) <= 2**53, real, self._nearest(real)) if self.are_rounded else real

    def is_nan(self, number: Term) -> Term:
        return z3.Or(number > _INFINITY, number < -_INFINITY) if self.may_be_infinite else FALSE

    def is_finite(self, number: Term) -> Term:
        return z3.And(number < _INFINITY, number > -_INFINITY) if self.may_be_infinite else TRUE

    def unless_nan(self, result: Term, *operands: Term) -> Term:
        return z3.If(z3.Or(list(map(self.is_nan, operands))), _NAN, result)

    def computed(self, name: str, left: Term, right: Term) -> Term:
        self._has_arithmetic = True
        result = self._nearest(ARITHMETIC[name](left, right))
        if not self.may_be_infinite:
            return result
        signed = z3.If((left > 0) == (right > 0), _INFINITY, -_INFINITY)
        if name == "*":
            infinite = z3.If(z3.Or(left == 0, right == 0), _NAN, signed)
        elif name == "/":
            infinite = z3.If(self.is_finite(left), 0, z3.If(self.is_finite(right), signed, _NAN))
        else:
            added = right if name == "+" else -right
            infinite = z3.If(self.is_finite(left), added, z3.If(left == -added, _NAN, left))
        are_finite = z3.And(self.is_finite(left), self.is_finite(right))
        return self.unless_nan(z3.If(are_finite, result, infinite), left, right)

    def axioms(self) -> list[Term]:
        """Rounding keeps the order of numbers, and leaves a double as it is."""
        if not (self.are_rounded and self._has_arithmetic):
            return []
        x, y = z3.Reals("x y")
        near_x, near_y = self._round(x), self._round(y)
        order = z3.And(
            z3.Implies(z3.Or(x <= y, x <= near_y), near_x <= near_y),
            z3.Implies(x >= near_y, near_x >= near_y),
        )
        constants = [self.constant(sign * each) for each in sorted(self._constants) for sign in (1, -1)]
        exact = [self._round(each) == each for each in constants]
        return [z3.ForAll([x, y], order, patterns=[z3.MultiPattern(near_x, near_y)]), *exact]

    def _nearest(self, number: Term) -> Term:
        near = self._round(number) if self.are_rounded else number
        if not self.may_be_infinite:
            return near
        return z3.If(near > _INFINITY, _INFINITY, z3.If(near < -_INFINITY, -_INFINITY, near))


def value_of(numeral: Term) -> float:
    number = (numeral.approx(20) if z3.is_algebraic_value(numeral) else numeral).as_fraction()
    try:
        return float(number)
    except OverflowError:
        return math.nan if abs(number) > _EDGE else math.inf if number > 0 else -math.inf
