"""What is left of an expression once the model is known: a graph of SQL scalars over numbered tables.

Equal terms are one object, so conditions that ask the same thing share the work.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Protocol
from weakref import WeakValueDictionary

from pipeproof.ocl.types import INTEGER, Primitive


class NotCompilableError(Exception):
    """The expression is valid OCL, but has no SQL form."""


class TooCostlyError(NotCompilableError):
    """It would take the interpreter longer still."""


_interned: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_row_ids = itertools.count(1)


class _Interned(type):
    def __call__(cls, *parts: Any) -> Any:
        key = (cls, *parts)
        node = _interned.get(key)
        if node is None:
            node = _interned[key] = super().__call__(*parts)
        return node


@dataclass(frozen=True, eq=False)
class Relation(metaclass=_Interned):
    """A table whose column `n` numbers its rows from 1."""

    @property
    def row(self) -> Row:
        """The variable in which closed terms over this table are written."""
        return Row(INTEGER, (), self, 0)

    def fresh_row(self) -> Row:
        return Row(INTEGER, (), self, next(_row_ids))


@dataclass(frozen=True, eq=False)
class Stored(Relation):
    name: str
    size: int | None


class Storage(Protocol):
    """What lies behind a view."""

    def scan(self, alias: str) -> str: ...

    def cell(self, alias: str, column: str) -> str: ...


@dataclass(frozen=True, eq=False)
class InOrder(Stored):
    """A scan gives its rows in the order of their numbers, so two of one size can be read side by side."""

    size: int
    storage: Storage | None


@dataclass(frozen=True, eq=False)
class Counting(Relation):
    size: int


@dataclass(frozen=True, eq=False)
class Product(Relation):
    """The pairs of rows, in columns `c0` and `c1`, on which the closed keys of the two tables agree."""

    left: Relation
    right: Relation
    left_keys: tuple[Term, ...]
    right_keys: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Selection(metaclass=_Interned):
    """Closed terms for some rows of a table, in an order."""

    table: Relation
    guard: Term
    order: tuple[Term, ...]
    values: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Concatenation(Relation):
    """Selections one after another, with their values in columns `c0`, `c1`, ..."""

    parts: tuple[Selection, ...]


@dataclass(frozen=True, eq=False)
class Term(metaclass=_Interned):
    type: Primitive
    operands: tuple[Term, ...]

    @cached_property
    def rows(self) -> frozenset[Row]:
        """The free row variables."""
        return frozenset().union(*(operand.rows for operand in self.operands))

    def with_operands(self, operands: tuple[Term, ...]) -> Term:
        details = (getattr(self, each.name) for each in fields(self)[2:])
        return type(self)(self.type, operands, *details)


@dataclass(frozen=True, eq=False)
class Constant(Term):
    value: bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Row(Term):
    """A variable that ranges over the row numbers of a table."""

    table: Relation
    id: int

    @cached_property
    def rows(self) -> frozenset[Row]:
        return frozenset([self])


@dataclass(frozen=True, eq=False)
class Cell(Term):
    """A column at the row that is the only operand."""

    column: str


@dataclass(frozen=True, eq=False)
class Apply(Term):
    """An entry of `forms`, applied to the operands."""

    form: str


@dataclass(frozen=True, eq=False)
class Window(Term):
    """A window function. The operands are the row, the argument, the partition and then the order."""

    form: str
    partition_size: int


@dataclass(frozen=True, eq=False)
class Lookup(Term):
    """A closed term over a table, at the row whose number is the only operand."""

    table: Relation
    value: Term


@dataclass(frozen=True, eq=False)
class Summary(Term):
    """An aggregate of closed terms over the rows of a table whose `keys` equal the operands."""

    table: Relation
    keys: tuple[Term, ...]
    guard: Term
    form: str
    arguments: tuple[Term, ...]


def at(table: Relation, index: Term, term_of: Callable[[Row], Term]) -> Term:
    """A term of one row of the table. It needs no join where `index` already ranges over that table."""
    if isinstance(index, Row) and index.table is table:
        return term_of(index)
    value = term_of(table.row)
    if not value.rows <= {table.row}:
        raise NotCompilableError("it reads one row in terms of another")
    return Lookup(value.type, (index,), table, value)


def cell(table: Relation, column: str, type: Primitive, index: Term) -> Term:
    return at(table, index, lambda row: Cell(type, (row,), column))


def substitute(term: Term, replacements: Mapping[Term, Term]) -> Term:
    done = dict(replacements)
    affected = frozenset().union(*(old.rows for old in replacements))

    def visit(node: Term) -> Term:
        if node in done:
            return done[node]
        if node.rows.isdisjoint(affected):
            return node
        done[node] = rebuild(node, tuple(map(visit, node.operands)))
        return done[node]

    def rebuild(node: Term, operands: tuple[Term, ...]) -> Term:
        if isinstance(node, Cell | Window):
            old, new = node.operands[0], operands[0]
            assert isinstance(old, Row)
            if not (isinstance(new, Row) and new.table is old.table):
                return at(old.table, new, lambda row: substitute(node, {old: row}))
        return node.with_operands(operands)

    return visit(term)


def close(term: Term, row: Row) -> Term:
    """The term in its table's own variable, so that it can stand inside another term."""
    if not term.rows <= {row}:
        raise NotCompilableError("it relates more rows at once than SQL can")
    return substitute(term, {row: row.table.row})


def walk(terms: Iterable[Term]) -> Iterator[Term]:
    """Each term once, with those inside summaries and lookups."""
    seen: set[Term] = set()
    waiting = list(terms)
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen.add(term)
            yield term
            waiting += term.operands
            if isinstance(term, Summary):
                waiting += (*term.keys, term.guard, *term.arguments)
            elif isinstance(term, Lookup):
                waiting.append(term.value)


def map_parts(term: Term, visit: Callable[[Term], Term]) -> Term:
    """The term with `visit` applied to its operands, and to the closed terms that it holds."""
    operands = tuple(map(visit, term.operands))
    if isinstance(term, Summary):
        keys, arguments = tuple(map(visit, term.keys)), tuple(map(visit, term.arguments))
        return Summary(term.type, operands, term.table, keys, visit(term.guard), term.form, arguments)
    if isinstance(term, Lookup):
        return Lookup(term.type, operands, term.table, visit(term.value))
    return term if operands == term.operands else term.with_operands(operands)
