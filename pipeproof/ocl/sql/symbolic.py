"""Values that are partly unknown until the rows are read.

A symbolic value is a plain OCL value, a `Term`, or one of the classes here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.logic import FALSE, TRUE, lift
from pipeproof.ocl.sql.terms import NotCompilableError, Relation, Row, Term
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import Collection, TupleValue, make_collection

Symbolic: TypeAlias = Any


@dataclass(frozen=True)
class Record:
    parts: tuple[tuple[str, Symbolic], ...]


@dataclass(frozen=True)
class Items:
    """A collection from the model, each of whose items is there if its guard holds."""

    kind: Kind
    items: tuple[tuple[Term, Symbolic], ...]

    @property
    def is_certain(self) -> bool:
        return all(guard is TRUE for guard, _ in self.items)


@dataclass(frozen=True, eq=False)
class Rows:
    """A collection with one element for each row of a table whose guard holds."""

    table: Relation
    kind: Kind = Kind.SEQUENCE
    guard: Callable[[Row], Term] = lambda row: TRUE
    element: Callable[[Row], Symbolic] = lambda row: row
    order: Callable[[Row], tuple[Term, ...]] = lambda row: (row,)

    def where(self, condition: Callable[[Row], Term]) -> Rows:
        return replace(self, guard=lambda row: logic.all_of(self.guard(row), condition(row)))


@dataclass(frozen=True)
class Choice:
    """The first value whose guard holds, among values that no single term can stand for."""

    cases: tuple[tuple[Term, Symbolic], ...]


_SYMBOLIC = (Term, Record, Items, Rows, Choice)


def is_known(value: Symbolic) -> bool:
    return not isinstance(value, _SYMBOLIC)


def is_collection(value: Symbolic) -> bool:
    return isinstance(value, Collection | Items | Rows)


def make_record(parts: Iterable[tuple[str, Symbolic]]) -> Symbolic:
    record = Record(tuple(parts))
    return TupleValue(dict(record.parts)) if all(is_known(part) for _, part in record.parts) else record


def parts_of(value: Record | TupleValue) -> dict[str, Symbolic]:
    return dict(value.parts)


def make_items(kind: Kind, items: Iterable[tuple[Term, Symbolic]]) -> Symbolic:
    result = Items(kind, tuple((guard, value) for guard, value in items if guard is not FALSE))
    if result.is_certain and all(is_known(value) for _, value in result.items):
        return make_collection(kind, [value for _, value in result.items])
    return result


def as_items(collection: Collection | Items) -> Items:
    if isinstance(collection, Items):
        return collection
    return Items(collection.kind, tuple((TRUE, item) for item in collection.items))


def choose(cases: Iterable[tuple[Term, Symbolic]]) -> Symbolic:
    """The value of the first case whose guard holds, or undefined."""
    live: list[tuple[Term, Symbolic]] = []
    for guard, value in cases:
        if guard is not FALSE:
            live.append((guard, value))
        if guard is TRUE:
            break
    else:
        live.append((TRUE, None))
    if len(live) == 1:
        return live[0][1]
    if all(logic.is_primitive(value) for _, value in live):
        terms = [(guard, lift(value)) for guard, value in live]
        if logic.common_type(term for _, term in terms):
            return logic.settle(logic.case(terms))
    return Choice(tuple(live))


def distribute(function: Callable[..., Symbolic], *arguments: Symbolic) -> Symbolic:
    """Applies a function that knows nothing of choices to each alternative in turn."""
    for place, argument in enumerate(arguments):
        if isinstance(argument, Choice):
            before, after = arguments[:place], arguments[place + 1 :]
            return choose(
                (guard, distribute(function, *before, value, *after)) for guard, value in argument.cases
            )
    return function(*arguments)


def flatten(value: Symbolic) -> tuple[list[Term], Callable[[Iterator[Symbolic]], Symbolic]]:
    """The terms that make up a value, and a way to build a value of that shape from others in their place."""
    if logic.is_primitive(value):
        return [lift(value)], next
    if isinstance(value, Record | TupleValue):
        names, (terms, rebuild) = list(parts_of(value)), _flatten_all(list(parts_of(value).values()))
        return terms, lambda cells: make_record(zip(names, rebuild(cells), strict=True))
    if isinstance(value, Items | Choice):
        pairs = value.items if isinstance(value, Items) else value.cases
        terms, rebuild = _flatten_all([part for pair in pairs for part in pair])

        def rebuild_guarded(cells: Iterator[Symbolic]) -> Symbolic:
            parts = rebuild(cells)
            guarded = zip((logic.holds(lift(guard)) for guard in parts[::2]), parts[1::2], strict=True)
            return make_items(value.kind, guarded) if isinstance(value, Items) else choose(guarded)

        return terms, rebuild_guarded
    if isinstance(value, Rows):
        raise NotCompilableError("it needs a collection of rows as one value")
    return [], lambda cells: value


def _flatten_all(
    values: Sequence[Symbolic],
) -> tuple[list[Term], Callable[[Iterator[Symbolic]], list[Symbolic]]]:
    flat = [flatten(value) for value in values]
    terms = [term for some, _ in flat for term in some]
    return terms, lambda cells: [rebuild(cells) for _, rebuild in flat]
