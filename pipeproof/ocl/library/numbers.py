"""Arithmetic. In USE the interpreter wraps every Integer result to 32 bits."""

from __future__ import annotations

import math
from collections.abc import Callable

from pipeproof.ocl.dialect import ECLIPSE, USE
from pipeproof.ocl.library.definitions import BEYOND_USE, operation
from pipeproof.ocl.limits import check_integer_size

INT32 = range(-(2**31), 2**31)


def wrap(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def _bounded(number: float) -> float:
    if isinstance(number, int):
        check_integer_size(number)
    return number


@operation("+(N, N): N", "The sum.")
def _add(left: float, right: float) -> float:
    return _bounded(left + right)


@operation("-(N, N): N", "The difference.")
def _subtract(left: float, right: float) -> float:
    return _bounded(left - right)


@operation("*(N, N): N", "The product.")
def _multiply(left: float, right: float) -> float:
    return _bounded(left * right)


@operation(
    "/(Real, Real): Real", "The quotient, always a Real. Undefined for a zero divisor.", dialects=BEYOND_USE
)
def _divide(left: float, right: float) -> float | None:
    return left / right if right else None


@operation("/(Real, Real): Real", "The same, and undefined where it is not finite.", dialects=[USE])
def _divide_finitely(left: float, right: float) -> float | None:
    quotient = _divide(left, right)
    return quotient if quotient is not None and math.isfinite(quotient) else None


@operation("div(Integer, Integer): Integer", "The quotient, cut towards zero. Undefined for a zero divisor.")
def _div(left: int, right: int) -> int | None:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1) if right else None


@operation("mod(Integer, Integer): Integer", "The remainder of `div`, with the sign of the dividend.")
def _mod(left: int, right: int) -> int | None:
    return abs(left) % abs(right) * (-1 if left < 0 else 1) if right else None


@operation("neg(N): N", "Unary minus.")
def _negate(number: float) -> float:
    return -number


@operation("<(Real, Real): Boolean", "Less than.")
def _less(left: float, right: float) -> bool:
    return left < right


@operation("<=(Real, Real): Boolean", "At most.")
def _at_most(left: float, right: float) -> bool:
    return left <= right


@operation(">(Real, Real): Boolean", "Greater than.")
def _greater(left: float, right: float) -> bool:
    return left > right


@operation(">=(Real, Real): Boolean", "At least.")
def _at_least(left: float, right: float) -> bool:
    return left >= right


@operation("abs(N): N", "The absolute value.")
def _abs(number: float) -> float:
    return abs(number)


def extreme(choose: Callable[..., float], *numbers: float) -> float:
    """The least or greatest number. It is a Real if any of them is."""
    if all(number.__class__ is int for number in numbers):
        return choose(numbers)
    if any(number != number for number in numbers):
        return math.nan
    chosen = choose(numbers)
    return float(chosen) if chosen.__class__ is int and abs(chosen) <= 2**53 else chosen


@operation("min(N, N): N", "The lesser of the two.")
def _min(left: float, right: float) -> float:
    return extreme(min, left, right)


@operation("max(N, N): N", "The greater of the two.")
def _max(left: float, right: float) -> float:
    return extreme(max, left, right)


@operation("floor(Real): Integer", "The greatest whole number that is not greater.", dialects=BEYOND_USE)
def _floor(number: float) -> int | None:
    return math.floor(number) if isinstance(number, int) or math.isfinite(number) else None


@operation(
    "ceil(Real): Integer",
    "The least whole number that is not less.",
    dialects=BEYOND_USE,
    aliases=["ceiling"],
)
def _ceil(number: float) -> int | None:
    below = _floor(-number)
    return None if below is None else -below


@operation(
    "round(Real): Integer", "The nearest whole number. Halves go up: -2.5 gives -2.", dialects=BEYOND_USE
)
def _round(number: float) -> int | None:
    below = _floor(number)
    return None if below is None else below + (number - below >= 0.5)


def _clamp(number: float, bits: int) -> float:
    return 0 if number != number else max(-(2 ** (bits - 1)), min(number, 2 ** (bits - 1) - 1))


@operation("floor(Real): Integer", "The same, held within 32 bits.", dialects=[USE])
def _floor_32(number: float) -> int | None:
    return _floor(_clamp(number, 32))


@operation("round(Real): Integer", "The same, wrapped to 32 bits.", dialects=[USE])
def _round_32(number: float) -> int | None:
    return _round(_clamp(number, 64))


def _real(function: Callable[..., float], *numbers: float) -> float | None:
    """Undefined where the function has no finite value."""
    try:
        result = function(*numbers)
    except (ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


@operation("sqrt(Real): Real", "The square root. Undefined below zero.", dialects=BEYOND_USE)
def _sqrt(number: float) -> float | None:
    return None if number < 0 else math.sqrt(number)


@operation("sqrt(Real): Real", "The square root. NaN below zero.", dialects=[USE])
def _sqrt_or_nan(number: float) -> float:
    return math.nan if number < 0 else math.sqrt(number)


@operation("pow(Real, Real): Real", "The power. Undefined where it is no finite number.")
def _pow(base: float, exponent: float) -> float | None:
    return _real(math.pow, base, exponent)


@operation("exp(Real): Real", "e to this power. Undefined where it is no finite number.", dialects=BEYOND_USE)
def _exp(number: float) -> float | None:
    return _real(math.exp, number)


@operation("ln(Real): Real", "The natural logarithm. Undefined from zero down.", dialects=BEYOND_USE)
def _ln(number: float) -> float | None:
    return _real(math.log, number)


@operation("log10(Real): Real", "The logarithm to base 10. Undefined from zero down.", dialects=BEYOND_USE)
def _log10(number: float) -> float | None:
    return _real(math.log10, number)


@operation("sign(Real): Integer", "-1, 0 or 1.", dialects=BEYOND_USE)
def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


@operation("toReal(Real): Real", "The number as a Real.", dialects=BEYOND_USE)
def _to_real(number: float) -> float:
    return float(number)


@operation(
    "toText(Real): String", "As Python and DuckDB write a double: `1.0`, `1e-05`.", dialects=BEYOND_USE
)
def _to_text(number: float) -> str:
    return repr(float(number))


@operation("toInteger(Integer): Integer", "The number itself. Undefined for `*`.", dialects=[ECLIPSE])
def _to_integer(number: int) -> int | None:
    return _floor(number)
