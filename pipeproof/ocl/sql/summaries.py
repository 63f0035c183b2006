"""Aggregates over rows. One that mentions an outer row becomes a group, not a correlated subquery."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.logic import FALSE, TRUE, all_of, apply, lift
from pipeproof.ocl.sql.symbolic import Rows, Symbolic, choose, flatten
from pipeproof.ocl.sql.terms import (
    Cell,
    Concatenation,
    Counting,
    NotCompilableError,
    Product,
    Relation,
    Row,
    Selection,
    Stored,
    Summary,
    Term,
    TooCostlyError,
    Window,
    close,
    substitute,
)
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, Kind

MOST_PAIRS = 50_000_000


@dataclass
class _Correlation:
    """A guard on a row, split into what it asks of that row alone and how it ties it to outer rows."""

    row: Row
    filters: list[Term] = field(default_factory=list)
    keys: dict[Term, Term] = field(default_factory=dict)  # an outer term, and the inner one that equals it
    others: list[Term] = field(default_factory=list)

    @classmethod
    def of(cls, guard: Term, row: Row) -> _Correlation:
        correlation = cls(row)
        for conjunct in logic.conjuncts(guard):
            correlation._add(conjunct)
        waiting, correlation.others = correlation.others, []
        for conjunct in waiting:  # a key that came later may have made it local
            correlation._add(conjunct)
        return correlation

    def _add(self, conjunct: Term) -> None:
        local = self.localize(conjunct)
        if local.rows <= {self.row}:
            self.filters.append(local)
        elif self.row not in conjunct.rows:
            self.keys[conjunct] = TRUE
        else:
            for inner, outer in self._sides(conjunct):
                if self.localize(inner).rows <= {self.row} and self.row not in outer.rows:
                    self.keys[outer] = self.localize(inner)
                    return
            self.others.append(conjunct)

    @staticmethod
    def _sides(conjunct: Term) -> list[tuple[Term, ...]]:
        return [conjunct.operands, conjunct.operands[::-1]] if logic.form_of(conjunct) == "same" else []

    def localize(self, term: Term) -> Term:
        return substitute(term, self.keys) if self.keys else term


def size_of(table: Relation) -> int | None:
    return table.size if isinstance(table, Stored | Counting) else None


def summarize(form: str, row: Row, guard: Term, *arguments: Term) -> Term:
    correlation = _Correlation.of(guard, row)
    local = [correlation.localize(argument) for argument in arguments]
    outer = frozenset().union(*(term.rows for term in [*correlation.others, *local])) - {row}
    if outer:
        return _summarize_pairs(form, min(outer, key=lambda other: other.id), row, guard, arguments)
    summary = Summary(
        arguments[0].type if arguments else INTEGER,
        tuple(correlation.keys),
        row.table,
        tuple(close(key, row) for key in correlation.keys.values()),
        close(all_of(*correlation.filters), row),
        form,
        tuple(close(argument, row) for argument in local),
    )
    return apply("orElse", INTEGER, summary, 0) if form == "count" and correlation.keys else summary


def _summarize_pairs(form: str, outer: Row, row: Row, guard: Term, arguments: Sequence[Term]) -> Term:
    """The general case: list the pairs of rows, and group them by the outer one."""
    pair = product(outer, row, guard).fresh_row()
    left, right = sides_of(pair)
    moved = [substitute(term, {outer: left, row: right}) for term in (guard, *arguments)]
    return summarize(form, pair, all_of(logic.same(left, outer), moved[0]), *moved[1:])


def product(left: Row, right: Row, guard: Term) -> Product:
    """Pairs of rows that include all on which the guard holds."""
    correlation = _Correlation.of(guard, right)
    keys = {outer: inner for outer, inner in correlation.keys.items() if outer.rows == {left}}
    has_key = any(inner.rows for inner in keys.values())
    is_for_any_size = any(isinstance(row.table, Stored) and row.table.size is None for row in (left, right))
    ours, theirs = (MOST_PAIRS if size is None else size for size in map(size_of, (left.table, right.table)))
    if not (has_key or is_for_any_size) and ours * theirs > MOST_PAIRS:
        raise TooCostlyError("it compares every row with every other")
    return Product(
        left.table,
        right.table,
        (TRUE, *(close(outer, left) for outer in keys)),
        (close(all_of(*correlation.filters), right), *(close(inner, right) for inner in keys.values())),
    )


def sides_of(pair: Row) -> tuple[Term, Term]:
    return Cell(INTEGER, (pair,), "c0"), Cell(INTEGER, (pair,), "c1")


def _count(row: Row, guard: Term) -> Term:
    if guard is FALSE:
        return lift(0)
    if guard is TRUE and size_of(row.table) is not None:
        return lift(size_of(row.table))
    return summarize("count", row, guard)


def count(rows: Rows) -> Term:
    row = rows.table.fresh_row()
    return _count(row, rows.guard(row))


def is_empty(rows: Rows) -> Term:
    return logic.same(count(rows), lift(0))


def reduce(rows: Rows, form: str, of_nothing: int | float | None) -> Symbolic:
    """`sum`, `min` or `max`, which one undefined element makes undefined."""
    row = rows.table.fresh_row()
    guard, value = rows.guard(row), lift(rows.element(row))
    if value.type == VOID:
        return choose([(is_empty(rows), of_nothing)])
    gaps = _count(row, all_of(guard, logic.is_null(value)))
    result = summarize("realSum" if (form, value.type) == ("sum", REAL) else form, row, guard, value)
    if form == "min" and logic.can_be_nan(value):  # in SQL, NaN is the greatest number
        greatest = summarize("max", row, guard, value)
        result = logic.case([(apply("isNaN", BOOLEAN, greatest), greatest), (TRUE, result)])
    if of_nothing is not None:
        result = apply("orElse", result.type, result, of_nothing)
    return choose([(logic.same(gaps, lift(0)), result)])


def joined(rows: Rows, separator: str) -> Symbolic:
    row = rows.table.fresh_row()
    guard, text = rows.guard(row), lift(rows.element(row))
    if text.type == VOID:
        return choose([(is_empty(rows), "")])
    rank = row if rows.order(row) == (row,) else position(rows, row)
    result = apply("orElse", text.type, summarize("joinWith", row, guard, text, rank, lift(separator)), "")
    return choose([(logic.same(_count(row, all_of(guard, logic.is_null(text))), lift(0)), result)])


def window(form: str, row: Row, value: Term, partition: Sequence[Term], order: Sequence[Term]) -> Term:
    partition = [term for term in partition if term.rows]
    term = Window(
        value.type, (row, value, *partition, *(key for key in order if key.rows)), form, len(partition)
    )
    if term.rows != {row}:
        raise NotCompilableError("it orders rows by something that depends on another row")
    return term


def position(rows: Rows, row: Row) -> Term:
    """Where the element of a row stands in the collection, from 1."""
    guard, order = rows.guard(row), rows.order(row)
    if guard is TRUE and order == (row,):
        return row
    correlation = _Correlation.of(guard, row)
    partition = [all_of(*correlation.filters, *correlation.others), *correlation.keys.values()]
    return window("rowNumber", row, row, partition, [correlation.localize(key) for key in order])


def pick(rows: Rows, form: str = "min") -> Symbolic:
    """The first element, or with `max` the last."""
    row = rows.table.fresh_row()
    guard, order = rows.guard(row), rows.order(row)
    if order == (rows.element(row), row) and order[0].type in (INTEGER, STRING):  # no need to sort them all
        extreme = summarize(form, row, guard, order[0])
        gaps = _count(row, all_of(guard, logic.is_null(order[0]))) if form == "min" else lift(0)
        return choose([(logic.same(gaps, lift(0)), extreme)])  # undefined sorts first
    rank = row if order == (row,) else position(rows, row)
    return _select_one(rows, row, guard, lambda term: summarize(f"{form}By", row, guard, term, rank))


def element_at(rows: Rows, index: Term) -> Symbolic:
    row = rows.table.fresh_row()
    guard = all_of(rows.guard(row), logic.same(position(rows, row), index))
    return _select_one(rows, row, guard, lambda term: summarize("minBy", row, guard, term, row))


def _select_one(rows: Rows, row: Row, guard: Term, select: Callable[[Term], Term]) -> Symbolic:
    element = rows.element(row)
    terms, rebuild = flatten(element)
    value = rebuild(None if term is logic.NULL else select(term) for term in terms)
    if logic.is_primitive(element):
        return value
    return choose([(logic.same(_count(row, guard), lift(0)), None), (TRUE, value)])


def selection(rows: Rows) -> tuple[Selection, Callable[..., Symbolic]]:
    """The rows as a query that stands alone, and a way to build an element from one row of its result."""
    row = rows.table.fresh_row()
    terms, rebuild = flatten(rows.element(row))
    order = tuple(close(key, row) for key in rows.order(row))
    values = tuple(close(term, row) for term in terms)
    return Selection(rows.table, close(rows.guard(row), row), order, values), rebuild


def concatenate(kind: Kind, collections: Sequence[Rows]) -> Rows:
    selections = [selection(rows) for rows in collections]
    parts = tuple(part for part, _ in selections)
    shapes = [rebuild(iter(range(len(part.values)))) for part, rebuild in selections]
    if any(shape != shapes[0] for shape in shapes):
        raise NotCompilableError("it unites elements of different shapes")
    common = [logic.common_type(column) for column in zip(*(part.values for part in parts), strict=True)]
    types = [type for type in common if type]
    if len(types) < len(common):
        raise NotCompilableError("it unites values of different types")

    def element(row: Row) -> Symbolic:
        cells = (
            None if type == VOID else Cell(type, (row,), f"c{place}") for place, type in enumerate(types)
        )
        return selections[0][1](cells)

    return Rows(Concatenation(parts), kind, element=element)
