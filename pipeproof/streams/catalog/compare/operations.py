"""The operations of OCL's library that have an exact form in Z3. Each gives None where it has none."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import z3

from pipeproof.streams.catalog.compare import patterns, terms
from pipeproof.streams.catalog.compare.doubles import ARITHMETIC, Doubles
from pipeproof.streams.catalog.compare.record import Record
from pipeproof.streams.catalog.compare.terms import (
    CLOCKS,
    TRUE,
    Many,
    Scalar,
    Term,
    Value,
    all_of,
    equal,
    is_false,
    is_true,
    truth,
)

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBERS = ("integer", "double")


def exactly(record: Record, name: str, arguments: Sequence[Value]) -> Value | None:
    if (result := _on_undefined(name, *arguments)) is not None:
        return result
    source, *rest = arguments
    if isinstance(source, Many):
        return _on_collection(record, name, source, *rest)
    scalars = [each for each in arguments if isinstance(each, Scalar)]
    if len(scalars) < len(arguments):
        return None
    if name in _ORDERS and (pair := terms.alike(*scalars)):
        is_nan = terms.any_of(record.doubles.is_nan(each.term) for each in scalars if each.kind == "double")
        result = truth(z3.And(z3.Not(is_nan), _ORDERS[name](pair[0].term, pair[1].term)))
    elif all(each.kind in _NUMBERS for each in scalars):
        result = _on_numbers(record.doubles, name, scalars)
    else:
        result = _on_dates(name, *scalars) or _on_text(name, *map(terms.as_text, scalars))
    return result and terms.provided(all_of(each.defined for each in arguments), result)


def _on_undefined(name: str, *arguments: Value) -> Value | None:
    """Those that can have a value although an argument has none."""
    match name, arguments:
        case "=" | "<>", (left, right):
            return truth(equal(left, right) if name == "=" else z3.Not(equal(left, right)))
        case "isDefined" | "isUndefined", (value,):
            return truth(value.defined if name == "isDefined" else z3.Not(value.defined))
        case "oclAsSet", (value,):
            return terms.listed(TRUE, value.identity.part(name), [(value.defined, value)])
        case "not", (value,):
            return truth(is_false(value), value.defined)
        case "xor", (left, right):
            return truth(is_true(left) != is_true(right), z3.And(left.defined, right.defined))
        case "and", (left, right):
            return _three_valued(
                z3.And(is_true(left), is_true(right)), z3.Or(is_false(left), is_false(right))
            )
        case "or", (left, right):
            return _three_valued(
                z3.Or(is_true(left), is_true(right)), z3.And(is_false(left), is_false(right))
            )
        case "implies", (left, right):
            return _three_valued(
                z3.Or(is_false(left), is_true(right)), z3.And(is_true(left), is_false(right))
            )
    return None


def _three_valued(holds: Term, fails: Term) -> Scalar:
    return truth(holds, z3.Or(holds, fails))


def _on_numbers(doubles: Doubles, name: str, numbers: Sequence[Scalar]) -> Scalar | None:
    is_whole = all(each.kind == "integer" for each in numbers) and name not in ("/", "toReal")
    values = [
        each.term if is_whole or each.kind == "double" else doubles.of_integer(each.term) for each in numbers
    ]

    def number(term: Term, defined: Term = TRUE) -> Scalar:
        if is_whole:
            return Scalar(defined, "integer", term)
        return Scalar(defined, "double", doubles.unless_nan(term, *values))

    match name, values:
        case "+" | "-" | "*" | "/", (left, right):
            result = ARITHMETIC[name](left, right) if is_whole else doubles.computed(name, left, right)
            return number(result, right != 0 if name == "/" else TRUE)
        case "div" | "mod", (left, right):
            size = z3.Abs(left) / z3.Abs(right)
            quotient = z3.If((left < 0) == (right < 0), size, -size)
            return number(quotient if name == "div" else left - right * quotient, right != 0)
        case "min" | "max", (left, right):
            return number(z3.If((left <= right) == (name == "min"), left, right))
        case "neg" | "abs" | "toReal", (value,):
            return number({"neg": -value, "abs": z3.Abs(value)}.get(name, value))
        case "floor" | "ceil" | "round", (value,) if not is_whole:
            whole = {"floor": z3.ToInt(value), "ceil": -z3.ToInt(-value), "round": z3.ToInt(value + 0.5)}
            return Scalar(doubles.is_finite(value), "integer", whole[name])
    return None


def _on_dates(name: str, *arguments: Scalar) -> Scalar | None:
    dates = CLOCKS["date"]
    match name, [terms.as_moment(each, "date") for each in arguments]:
        case "daysUntil", (Scalar(kind="date", term=start), Scalar(kind="date", term=end)):
            return Scalar(TRUE, "integer", end - start)
        case "plusDays", (Scalar(kind="date", term=start), Scalar(kind="integer", term=days)):
            end = start + days
            return Scalar(
                z3.And(end >= dates.number(dates.first), end <= dates.number(dates.last)), "date", end
            )
    return None


def _on_text(name: str, *arguments: Scalar) -> Scalar | None:
    if any(each.kind != "string" for each in arguments):
        return None
    match name, [each.term for each in arguments]:
        case "size", (text,):
            return Scalar(TRUE, "integer", z3.Length(text))
        case "+" | "concat", (left, right):
            return Scalar(TRUE, "string", z3.Concat(left, right))
        case "startsWith" | "endsWith", (text, part):
            return truth((z3.PrefixOf if name == "startsWith" else z3.SuffixOf)(part, text))
        case "contains", (text, part):
            return truth(z3.Contains(text, part))
        case "matches", (text, _) if arguments[1].constant is not None:
            language = patterns.language(arguments[1].constant)
            return None if language is None else truth(z3.InRe(text, language))
    return None


def includes(source: Many, value: Value) -> Term:
    return source.some(lambda item: equal(item, value))


def distinct(source: Many) -> Many:
    own, entries = source.own.part("distinct"), source.entries
    if entries is None:
        return Many(source.defined, own, source.every)
    firsts = [
        (z3.And(is_in, z3.Not(includes(terms.listed(TRUE, own, entries[:place]), item))), item)
        for place, (is_in, item) in enumerate(entries)
    ]
    return Many(source.defined, own, source.every, terms.listed(TRUE, own, firsts).count, firsts)


def _on_collection(record: Record, name: str, source: Many, *rest: Value) -> Value | None:
    defined = source.defined
    match name, rest:
        case "size", ():
            return Scalar(defined, "integer", source.size)
        case "isEmpty" | "notEmpty", ():
            return truth((source.size == 0) == (name == "isEmpty"), defined)
        case "includes" | "excludes", (value,):
            return truth(includes(source, value) == (name == "includes"), defined)
        case "includesAll" | "excludesAll", (Many() as other,):
            holds = other.every(lambda item: includes(source, item) == (name == "includesAll"))
            return truth(holds, z3.And(defined, other.defined))
        case "asSet", ():
            return distinct(source)
    if record.bound is None or source.entries is None:
        return None
    result = _roughly(name, source.entries, *rest)
    return result and terms.provided(defined, result)


def _roughly(name: str, entries: terms.Entries, *rest: Value) -> Value | None:
    """These ignore rounding and the order of a Set. A search can afford that, as its finds are checked."""
    numbers = [(is_in, item) for is_in, item in entries if isinstance(item, Scalar) and item.kind in _NUMBERS]
    match name, rest:
        case "first" | "last", ():
            return terms.first_of(entries if name == "first" else entries[::-1])
        case "at", (Scalar(term=index),):
            places = [
                z3.Sum([z3.If(is_in, 1, 0) for is_in, _ in entries[: n + 1]]) for n in range(len(entries))
            ]
            return terms.first_of(
                [(z3.And(a, n == index), item) for n, (a, item) in zip(places, entries, strict=True)]
            )
        case "sum", () if numbers and len(numbers) == len(entries):
            defined = all_of(z3.Implies(is_in, item.defined) for is_in, item in numbers)
            total = z3.Sum([z3.If(is_in, item.term, 0) for is_in, item in numbers])
            return Scalar(defined, "integer" if total.is_int() else "double", total)
        case "min" | "max", () if len(numbers) == len(entries):
            order = _ORDERS["<=" if name == "min" else ">="]
            wins = [
                all_of(z3.Implies(a, order(one.term, other.term)) for a, other in numbers)
                for _, one in numbers
            ]
            return terms.first_of(
                [(z3.And(a, won), item) for won, (a, item) in zip(wins, numbers, strict=True)]
            )
    return None
