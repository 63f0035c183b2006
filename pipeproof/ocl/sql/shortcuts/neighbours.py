"""The donors before and after each row, found in one pass and kept, in place of two sorts and two joins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pipeproof.ocl.sql import terms
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.runner import Connection
from pipeproof.ocl.sql.shortcuts.aligning import are_aligned, is_large, is_streamed
from pipeproof.ocl.sql.terms import InOrder, Lookup, Row, Term, Window


class _Reading(NamedTuple):
    """A closed term over a table, at the previous or the next row in which `candidate` is defined."""

    table: InOrder
    candidate: Term
    form: str
    value: Term


class Neighbours:
    def __init__(self, connection: Connection, writer: Writer) -> None:
        self._connection, self._writer = connection, writer
        self._columns: dict[_Reading, tuple[InOrder, str] | None] = {}
        self.stored: list[str] = []

    def __call__(self, asked: Sequence[Term]) -> Sequence[Term]:
        found = {term: read for term in terms.walk(asked) if (read := _reading_of(term))}
        wanted: dict[tuple[InOrder, Term], dict[_Reading, None]] = {}
        for reading, _ in found.values():
            if reading not in self._columns:
                wanted.setdefault((reading.table, reading.candidate), {})[reading] = None
        for (table, candidate), readings in wanted.items():
            self._store(table, candidate, {f"c{place}": each for place, each in enumerate(readings)})

        @cache
        def visit(term: Term) -> Term:
            if term in found and (held := self._columns[found[term][0]]):
                return terms.cell(*held, term.type, visit(found[term][1]))
            return terms.map_parts(term, visit)

        return list(map(visit, asked)) if found else asked

    def _store(self, table: InOrder, candidate: Term, readings: Mapping[str, _Reading]) -> None:
        """Each donor gives the rows up to the next one, and the first also those before it."""
        values = {f"v{name[1:]}": reading.value for name, reading in readings.items()}
        rows = self._writer.project(table, {"d0": candidate, **values})
        ahead, listed = [], []
        for (name, reading), value in zip(readings.items(), values, strict=True):
            if reading.form == "previous":
                listed.append(f"CASE WHEN n > d0 THEN {value} END AS {name}")
            else:
                ahead += [f"lead({value}, {steps}) OVER () AS {value}_{steps}" for steps in (1, 2)]
                listed.append(
                    f"CASE WHEN n < d0 THEN {value} WHEN n < d1 THEN {value}_1 ELSE {value}_2 END AS {name}"
                )
        windows = ", ".join(["lag(d0) OVER () IS NULL AS is_first", "lead(d0) OVER () AS d1", *ahead])
        span = f"range(CASE WHEN is_first THEN 1 ELSE d0 + 1 END, coalesce(d1, {table.size}) + 1)"
        name = self._connection.store(
            f"SELECT n, {', '.join(listed)} FROM (SELECT *, unnest({span}) AS n"
            f" FROM (SELECT *, {windows} FROM ({rows}) WHERE d0 IS NOT NULL))"
        )
        self.stored.append(name)
        [(rows_given,)] = self._connection.fetch(f"SELECT count(*) FROM {name}")
        is_whole = rows_given == table.size  # with no donor, there are none
        for column, reading in readings.items():
            self._columns[reading] = (InOrder(name, table.size, None), column) if is_whole else None


def _reading_of(term: Term) -> tuple[_Reading, Term] | None:
    """What the term reads, and the row whose neighbour that is."""
    match term:
        case Window(form="previous" | "next", partition_size=0, operands=(Row() as row, candidate, order)):
            table = row.table
            if isinstance(table, InOrder) and is_large(table) and order is row and is_streamed(candidate):
                return _Reading(table, terms.close(candidate, row), term.form, table.row), row
        case Lookup(value=Window(), operands=(index,)):
            if found := _reading_of(term.value):
                return found[0], index
        case Lookup(operands=(index,)) if is_streamed(term.value) and (found := _reading_of(index)):
            donor, at = found
            if donor.value is donor.table.row and are_aligned(donor.table, term.table):
                value = terms.substitute(term.value, {term.table.row: donor.table.row})
                return donor._replace(value=value), at
    return None
