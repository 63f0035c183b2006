"""OCL's values as Z3 terms.

Each value has an identity: a label and some terms, which together determine it. Whatever cannot be expressed
exactly becomes an unknown function of its operands' identities. That can lose a proof, but never invent one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple, TypeAlias

import z3

from pipeproof.ocl.library.dates import iso_text
from pipeproof.streams.catalog.compare.forms import digest
from pipeproof.streams.records import Attribute, RecordClass

Term: TypeAlias = Any
TRUE, FALSE = z3.BoolVal(True), z3.BoolVal(False)
LAST_CHARACTER = 0x2FFFF  # in Z3's strings
_MICROSECOND = timedelta(microseconds=1)


class Clock(NamedTuple):
    """Dates and times are whole numbers here, in the order of their text."""

    number: Callable[[str], int]
    text: Callable[[int], str]
    first: str
    last: str


def _microseconds(text: str) -> int:
    return (datetime.fromisoformat(text) - datetime(2000, 1, 1)) // _MICROSECOND


def _moment(number: int) -> datetime:
    return datetime(2000, 1, 1) + number * _MICROSECOND


CLOCKS = {
    "date": Clock(
        lambda text: (date.fromisoformat(text) - date(2000, 1, 1)).days,
        lambda days: iso_text(date(2000, 1, 1) + timedelta(days)),
        "0001-01-01",
        "9999-12-31",
    ),
    "dateTime": Clock(
        _microseconds,
        lambda number: iso_text(_moment(number)),
        "0001-01-01T00:00:00",
        "9999-12-31T23:59:59.999999",
    ),
    "time": Clock(
        lambda text: _microseconds(f"2000-01-01T{time.fromisoformat(text)}"),
        lambda number: iso_text(_moment(number).time()),
        "00:00:00",
        "23:59:59.999999",
    ),
}


def sort_of(kind: str) -> Term:
    """An enumeration's literals are numbered."""
    return {"boolean": z3.BoolSort, "double": z3.RealSort, "string": z3.StringSort}.get(kind, z3.IntSort)()


@dataclass(frozen=True)
class Identity:
    label: str
    terms: tuple[Term, ...] = ()

    def part(self, name: object, *terms: Term) -> Identity:
        return Identity(digest(self.label, name), (*self.terms, *terms))

    def unknown(self, name: str, kind: str) -> Term:
        sorts = [term.sort() for term in self.terms]
        return z3.Function(f"{name}!{self.label}", *sorts, sort_of(kind))(*self.terms)


@dataclass(frozen=True)
class Value:
    defined: Term

    @property
    def identity(self) -> Identity:
        return Identity("null")


NULL = Value(FALSE)


@dataclass(frozen=True)
class Opaque(Value):
    own: Identity

    @property
    def identity(self) -> Identity:
        return self.own.part("opaque", self.defined)


@dataclass(frozen=True)
class Scalar(Value):
    kind: str
    """A primitive type, or `Name::` for an enumeration."""
    term: Term
    constant: Any = None

    @property
    def identity(self) -> Identity:
        return Identity(self.kind, (self.defined, self.term))


@dataclass(frozen=True)
class Instance:
    cls: RecordClass
    identity: Identity
    holder: Instance | None = None
    via: Attribute | None = None
    is_placed: bool = True
    """If not, it may be any object of the record."""

    def times_above(self, name: str) -> int:
        """How many of this object and its holders are of the class."""
        return (self.cls.name == name) + (self.holder.times_above(name) if self.holder else 0)


@dataclass(frozen=True)
class Object(Value):
    cases: Sequence[tuple[Term, Instance]]
    """Where it is defined, exactly one condition is true."""

    @property
    def identity(self) -> Identity:
        parts = [instance.identity.part("case", condition) for condition, instance in self.cases]
        return joined("object", [Identity("", (self.defined,)), *parts])


Test: TypeAlias = Callable[[Value], Term]
Entries: TypeAlias = Sequence[tuple[Term, Value]]


@dataclass(frozen=True)
class Many(Value):
    own: Identity
    every: Callable[[Test], Term]
    """Whether a test is true of each element."""
    count: Term | None = None
    entries: Entries | None = None
    """Where they can be listed: each possible element, with the condition under which it is one."""

    @property
    def identity(self) -> Identity:
        return self.own.part("many", self.defined)

    def some(self, test: Test) -> Term:
        return z3.Not(self.every(lambda item: z3.Not(test(item))))

    @property
    def size(self) -> Term:
        if self.count is not None:
            return self.count
        return z3.If(self.some(lambda item: TRUE), 1 + z3.Abs(self.own.unknown("size", "integer")), 0)


def listed(defined: Term, own: Identity, entries: Entries) -> Many:
    def every(test: Test) -> Term:
        return all_of(z3.Implies(is_in, test(item)) for is_in, item in entries)

    return Many(
        defined, own, every, z3.Sum([z3.IntVal(0), *(z3.If(is_in, 1, 0) for is_in, _ in entries)]), entries
    )


def indexed(defined: Term, own: Identity, count: Term, item: Callable[[Term], Value]) -> Many:
    def every(test: Test) -> Term:
        index = z3.FreshInt()
        return z3.ForAll([index], z3.Implies(z3.And(index >= 0, index < count), test(item(index))))

    return Many(defined, own, every, count)


def joined(label: object, parts: Iterable[Identity]) -> Identity:
    parts = list(parts)
    return Identity(
        digest(label, [each.label for each in parts]), tuple(t for each in parts for t in each.terms)
    )


def all_of(terms: Iterable[Term]) -> Term:
    return z3.And([TRUE, *terms])


def any_of(terms: Iterable[Term]) -> Term:
    return z3.Or([FALSE, *terms])


def truth(term: Term, defined: Term = TRUE) -> Scalar:
    return Scalar(defined, "boolean", term)


def _boolean(value: Value) -> Term:
    return value.term if isinstance(value, Scalar) else value.identity.unknown("truth", "boolean")


def is_true(value: Value) -> Term:
    return z3.And(value.defined, _boolean(value))


def is_false(value: Value) -> Term:
    return z3.And(value.defined, z3.Not(_boolean(value)))


def text_term(text: str) -> Term:
    if any(ord(each) > LAST_CHARACTER for each in text):
        return Identity(digest(text)).unknown("text", "string")
    return z3.StringVal(text.replace("\\", "\\u{5c}"))


def as_text(value: Scalar) -> Scalar:
    if value.kind not in CLOCKS:
        return value
    return Scalar(value.defined, "string", Identity(value.kind, (value.term,)).unknown("text", "string"))


def as_moment(value: Scalar, kind: str) -> Scalar:
    """A literal text as a date or a time, if that is exactly how one is spelled."""
    try:
        number = CLOCKS[kind].number(value.constant)
    except (TypeError, ValueError):
        return value
    return (
        Scalar(value.defined, kind, z3.IntVal(number))
        if CLOCKS[kind].text(number) == value.constant
        else value
    )


def alike(left: Value, right: Value) -> tuple[Scalar, Scalar] | None:
    """Two scalars as one kind, where they can be."""
    if not (isinstance(left, Scalar) and isinstance(right, Scalar)):
        return None
    if left.kind == right.kind:
        return left, right
    if {left.kind, right.kind} == {"integer", "double"}:
        left, right = (
            Scalar(each.defined, "double", z3.ToReal(each.term)) if each.kind == "integer" else each
            for each in (left, right)
        )
        return left, right
    left = as_moment(left, right.kind) if right.kind in CLOCKS else left
    right = as_moment(right, left.kind) if left.kind in CLOCKS else right
    if left.kind != right.kind:
        left, right = as_text(left), as_text(right)
    return (left, right) if left.kind == right.kind else None


def provided(condition: Term, value: Value) -> Value:
    """The value, or undefined."""
    return value if value is NULL else replace(value, defined=z3.And(condition, value.defined))


def choice(condition: Term, then: Value, otherwise: Value) -> Value:
    if then is NULL or otherwise is NULL:
        return provided(condition, then) if otherwise is NULL else provided(z3.Not(condition), otherwise)
    defined = z3.If(condition, then.defined, otherwise.defined)
    if pair := alike(then, otherwise):
        return Scalar(defined, pair[0].kind, z3.If(condition, pair[0].term, pair[1].term))

    def merged(
        first: Sequence[tuple[Term, Any]], second: Sequence[tuple[Term, Any]]
    ) -> list[tuple[Term, Any]]:
        sides = ((condition, first), (z3.Not(condition), second))
        return [(z3.And(side, guard), each) for side, cases in sides for guard, each in cases]

    if isinstance(then, Object) and isinstance(otherwise, Object):
        return Object(defined, merged(then.cases, otherwise.cases))
    own = joined("if", [Identity("", (condition,)), then.identity, otherwise.identity])
    if not (isinstance(then, Many) and isinstance(otherwise, Many)):
        return Opaque(defined, own)
    if then.entries is not None and otherwise.entries is not None:
        return listed(defined, own, merged(then.entries, otherwise.entries))
    size = z3.If(condition, then.size, otherwise.size)
    return Many(defined, own, lambda test: z3.If(condition, then.every(test), otherwise.every(test)), size)


def first_of(cases: Entries) -> Value:
    """The first whose condition is true."""
    result = NULL
    for condition, value in reversed(cases):
        result = choice(condition, value, result)
    return result


def equal(left: Value, right: Value) -> Term:
    """OCL's `=`, by which undefined equals itself."""
    if pair := alike(left, right):
        same = pair[0].term == pair[1].term
    elif isinstance(left, Object) and isinstance(right, Object):
        same = any_of(z3.And(a, b, _is_same(one, other)) for a, one in left.cases for b, other in right.cases)
    else:
        same = joined("=", [left.identity, right.identity]).unknown("equal", "boolean")
    return z3.If(z3.And(left.defined, right.defined), same, left.defined == right.defined)


def _is_same(one: Instance, other: Instance) -> Term:
    if not (one.is_placed and other.is_placed):
        return joined("=", [one.identity, other.identity]).unknown("same", "boolean")
    if one.identity.label != other.identity.label:  # a record is a tree
        return FALSE
    return all_of(a == b for a, b in zip(one.identity.terms, other.identity.terms, strict=True))
