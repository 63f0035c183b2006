"""Constants, logic, comparison and choice on terms, with OCL's meaning for undefined."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pipeproof.ocl.sql.terms import Apply, Constant, Lookup, NotCompilableError, Row, Summary, Term
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, Primitive

_TYPES = {bool: BOOLEAN, int: INTEGER, float: REAL, str: STRING, type(None): VOID}
_NEVER_NULL = {"same", "isNull", "isTrue", "orElse", "isNaN"}
_CONNECTIVES = {"and", "or", "not"}
_MAKES_NAN = {"+", "-", "*", "/"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT_IN_A_DOUBLE = 2**53
NUMBERS = (INTEGER, REAL)
# Times are ISO text in OCL. The text sorts as the time does, so comparisons can skip the conversion.
TIME_TEXTS = ("dateText", "dateTimeText", "timeText")


def is_primitive(value: Any) -> bool:
    return isinstance(value, Term) or type(value) in _TYPES


def lift(value: Any) -> Term:
    if isinstance(value, Term):
        return value
    if type(value) not in _TYPES:
        raise NotCompilableError("it needs a collection, a tuple or an object as an SQL value")
    return Constant(_TYPES[type(value)], (), value)


def settle(term: Term) -> Any:
    """A constant as the plain value that it is."""
    return term.value if isinstance(term, Constant) else term


TRUE, FALSE, NULL = lift(True), lift(False), lift(None)


def apply(form: str, type: Primitive, *operands: Any) -> Term:
    return Apply(type, tuple(map(lift, operands)), form)


def form_of(term: Term) -> str | None:
    return term.form if isinstance(term, Apply) else None


@lru_cache(maxsize=4096)
def can_be_null(term: Term) -> bool:
    if form_of(term) in _CONNECTIVES:
        return any(map(can_be_null, term.operands))
    if isinstance(term, Constant):
        return term is NULL
    is_count = isinstance(term, Summary) and term.form == "count" and not term.keys
    return not (is_count or isinstance(term, Row) or form_of(term) in _NEVER_NULL)


@lru_cache(maxsize=4096)
def can_be_nan(term: Term) -> bool:
    """Cells are never NaN, but arithmetic on infinities is, and SQL sorts it above every number."""
    if term.type != REAL:
        return False
    if isinstance(term, Constant):
        return term.value != term.value
    if isinstance(term, Summary):
        return term.form == "realSum" or can_be_nan(term.arguments[0])
    if isinstance(term, Lookup):
        return can_be_nan(term.value)
    return form_of(term) in _MAKES_NAN or any(map(can_be_nan, term.operands))


def conjuncts(term: Term) -> tuple[Term, ...]:
    return term.operands if form_of(term) == "and" else () if term is TRUE else (term,)


def _connect(form: str, terms: Iterable[Term], neutral: Term, decisive: Term) -> Term:
    flat = dict.fromkeys(
        part for term in terms for part in (term.operands if form_of(term) == form else [term])
    )
    if decisive in flat:
        return decisive
    flat.pop(neutral, None)
    return Apply(BOOLEAN, tuple(flat), form) if len(flat) > 1 else next(iter(flat), neutral)


def all_of(*terms: Term) -> Term:
    return _connect("and", terms, TRUE, FALSE)


def any_of(*terms: Term) -> Term:
    return _connect("or", terms, FALSE, TRUE)


def negation(term: Term) -> Term:
    if isinstance(term, Constant):
        return NULL if term is NULL else lift(not term.value)
    if form_of(term) == "not":
        return term.operands[0]
    if form_of(term) == "or":  # conjuncts are where join keys are found
        return all_of(*map(negation, term.operands))
    return apply("not", BOOLEAN, term)


def holds(term: Term) -> Term:
    """Undefined counts as false, as in the body of an iterator."""
    if not can_be_null(term):
        return term
    if term is NULL:
        return FALSE
    if form_of(term) in ("and", "or"):
        return (all_of if form_of(term) == "and" else any_of)(*map(holds, term.operands))
    return apply("isTrue", BOOLEAN, term)


def is_null(term: Term) -> Term:
    if isinstance(term, Constant) or not can_be_null(term):
        return lift(term is NULL)
    return is_null(term.operands[0]) if form_of(term) in TIME_TEXTS else apply("isNull", BOOLEAN, term)


def as_real(term: Term) -> Term:
    if term.type != INTEGER:
        return term
    if isinstance(term, Constant) and isinstance(term.value, int) and term.value.bit_length() < 1024:
        return lift(float(term.value))
    return apply("real", REAL, term)


def _is_small(term: Term) -> bool:
    value = settle(term)
    return isinstance(term, Row) or (isinstance(value, int | float) and abs(value) < _EXACT_IN_A_DOUBLE)


def _without_time_text(left: Term, right: Term) -> tuple[Term, Term]:
    if form_of(left) in TIME_TEXTS and form_of(left) == form_of(right):
        return left.operands[0], right.operands[0]
    return left, right


def same(left: Term, right: Term) -> Term:
    """OCL's `=`: never undefined, and exact between an integer and a real."""
    if left is NULL or right is NULL:
        return is_null(right if left is NULL else left)
    if left.type != right.type and not (left.type in NUMBERS and right.type in NUMBERS):
        return all_of(is_null(left), is_null(right))
    if isinstance(left, Constant) and isinstance(right, Constant):
        return lift(left.value == right.value)
    if left is right:
        return TRUE
    if left.type == right.type:
        return apply("same", BOOLEAN, *_without_time_text(left, right))
    whole, real = (left, right) if left.type == INTEGER else (right, left)
    roughly = same(as_real(whole), real)
    if _is_small(whole) or _is_small(real):
        return roughly
    return all_of(roughly, same(whole, apply("truncate", INTEGER, real)))


def compare(symbol: str, left: Term, right: Term) -> Term:
    if left is NULL or right is NULL:
        return NULL
    if isinstance(left, Constant) and isinstance(right, Constant):
        return lift(_ORDERS[symbol](settle(left), settle(right)))
    if left.type == right.type:
        result = apply(symbol, BOOLEAN, *_without_time_text(left, right))
    elif (left.type, right.type) == (REAL, INTEGER):
        return compare(_MIRRORED[symbol], right, left)
    elif (left.type, right.type) == (INTEGER, REAL):
        result = _compare_integer_with_real(symbol, left, right)
    else:
        raise NotCompilableError(f"it orders a {left.type} against a {right.type}")
    suspect, other = (left, right) if symbol in (">", ">=") else (right, left)
    if can_be_nan(suspect):
        unordered = all_of(apply("isNaN", BOOLEAN, suspect), negation(is_null(other)))
        return all_of(result, negation(unordered))
    return result


def _compare_integer_with_real(symbol: str, whole: Term, real: Term) -> Term:
    roughly = apply(symbol, BOOLEAN, as_real(whole), real)
    if _is_small(whole) or _is_small(real):
        return roughly
    exactly = apply(symbol, BOOLEAN, whole, apply("truncate", INTEGER, real))
    return case([(same(as_real(whole), real), exactly), (TRUE, roughly)])


def common_type(terms: Iterable[Term]) -> Primitive | None:
    types = {term.type for term in terms} - {VOID}
    if types == set(NUMBERS):
        return REAL
    return next(iter(types), VOID) if len(types) <= 1 else None


def case(cases: Sequence[tuple[Term, Term]]) -> Term:
    """The value of the first case whose guard holds, or undefined. Integers that meet reals become reals."""
    live: list[tuple[Term, Term]] = []
    otherwise = NULL
    for guard, value in cases:
        if guard is TRUE:
            otherwise = value
            break
        if not isinstance(guard, Constant):
            live.append((guard, value))
    while live and live[-1][1] is otherwise:
        live.pop()
    if not live:
        return otherwise
    type = common_type([otherwise, *(value for _, value in live)])
    if type is None:
        raise NotCompilableError("its branches have different types")
    widen = as_real if type == REAL else lift
    operands = [part for guard, value in live for part in (guard, widen(value))]
    return Apply(type, (*operands, widen(otherwise)), "case")


def is_among(term: Term, options: Sequence[Term]) -> Term:
    """Whether the term equals any option. Many constants become one `IN` list."""
    listed = {option: None for option in options if isinstance(option, Constant) and option.type == term.type}
    if len(listed) < 2 or isinstance(term, Constant):
        return any_of(*(same(term, option) for option in options))
    others = (same(term, option) for option in options if option not in listed)
    return any_of(holds(apply("in", BOOLEAN, term, *listed)), *others)
