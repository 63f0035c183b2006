"""Judging each distinct row once.

A condition on a field reads two or three cells of a row, and their values repeat. One pass counts how often
each combination occurs. Every summary that does not ask where a row stands then runs on those counts.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from pipeproof.ocl.sql import logic, terms
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.runner import Connection
from pipeproof.ocl.sql.shortcuts.aligning import are_aligned, is_large, reads_own_row
from pipeproof.ocl.sql.terms import Cell, InOrder, Lookup, Row, Stored, Summary, Term, Window
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL

_MOST_CELLS = 6
_MOST_TALLIES = 64
"""Each is a query of its own, so the conditions on a great many fields are better off sharing one scan."""
_PROBED_ROWS = 30_000
MOST_DISTINCT_SHARE = 0.6

_Cells = frozenset[Cell]
_ENDS = {"minBy": "min", "maxBy": "max"}


@dataclass(frozen=True)
class _Tally:
    """A row for each combination of cells, with its `weight`, and the `min` and `max` of its row numbers."""

    table: Stored
    columns: dict[Cell, str]
    ends: frozenset[str]

    def number(self, column: str) -> Term:
        return Cell(INTEGER, (self.table.row,), column)


class Tallies:
    def __init__(self, connection: Connection, writer: Writer) -> None:
        self._connection, self._writer = connection, writer
        self._tallies: list[_Tally] = []
        self._varied: list[_Cells] = []
        self._needs: dict[Summary, _Cells | None] = {}
        self._cells_in = cache(self._find_cells)
        self._cheaper = cache(self._rewrite)
        self._moved = cache(self._move)

    @property
    def stored(self) -> list[str]:
        return [tally.table.name for tally in self._tallies]

    def __call__(self, asked: Sequence[Term]) -> Sequence[Term]:
        found = (_read_at_end(term) or term for term in terms.walk(asked))
        summaries = [term for term in found if isinstance(term, Summary) and is_large(term.table)]
        if not summaries:
            return asked
        self._count([summary for summary in summaries if not self._tally_for(summary)])
        return list(map(self._cheaper, asked))

    # Which cells a summary reads

    def _find_cells(self, term: Term) -> _Cells | None:
        """None if the value depends on more than the cells of its own row."""
        if not term.rows:
            return frozenset()
        if isinstance(term, Cell):
            return frozenset([term])
        if isinstance(term, Lookup) and reads_own_row(term):
            return self._cells_in(term.value)
        # Text is all that tells -0.0 from 0.0, which a tally counts as one.
        if isinstance(term, Row | Window) or logic.form_of(term) == "realText":
            return None
        return self._cells_in_all(term.operands)

    def _cells_in_all(self, parts: Iterable[Term]) -> _Cells | None:
        found = [self._cells_in(part) for part in parts]
        return None if None in found else frozenset().union(*filter(None, found))

    def _cells_of(self, summary: Summary) -> _Cells | None:
        if summary not in self._needs:
            guard, arguments = [summary.guard], list(summary.arguments)
            if ranked := _ranked(summary):
                guard = list(ranked[0].operands[2:-1])
            if summary.form in _ENDS and arguments[1] is summary.table.row:
                arguments = [argument for argument in arguments if argument is not summary.table.row]
            cells = self._cells_in_all([*summary.keys, *guard, *arguments])
            self._needs[summary] = cells if summary.form != "joinWith" and is_large(summary.table) else None
        return self._needs[summary]

    def _tally_for(self, summary: Summary) -> _Tally | None:
        cells, ends = self._cells_of(summary), _ends_of(summary)
        fitting = (
            each for each in self._tallies if cells and cells <= each.columns.keys() and ends <= each.ends
        )
        return next(fitting, None)

    # Counting

    def _count(self, summaries: Sequence[Summary]) -> None:
        ends: dict[_Cells, frozenset[str]] = {}
        for summary in summaries:
            if (cells := self._cells_of(summary)) and len(cells) <= _MOST_CELLS:
                ends[cells] = ends.get(cells, frozenset()) | _ends_of(summary)
        if len(frozenset().union(*ends)) > 2 * _MOST_TALLIES:
            return
        for cells in sorted(ends, key=len, reverse=True):
            if cells in ends and cells not in self._varied:
                columns = {cell: f"c{place}" for place, cell in enumerate(cells)}
                if self._are_varied(columns):
                    self._varied.append(cells)
                else:
                    served = [ends.pop(fewer) for fewer in list(ends) if fewer <= cells]
                    self._store(columns, frozenset().union(*served))

    def _are_varied(self, columns: dict[Cell, str]) -> bool:
        """By the first rows. A wrong guess costs time, and nothing else."""
        sides: dict[str, list[str]] = {}
        for cell, name in columns.items():
            sides.setdefault(_table_of(cell).name, []).append(f"{cell.column} AS {name}")
        first = (
            f"(SELECT {', '.join(cells)} FROM {name} LIMIT {_PROBED_ROWS})" for name, cells in sides.items()
        )
        [(distinct, rows)] = self._connection.fetch(
            f"SELECT count(*), sum(k) FROM (SELECT count(*) AS k FROM {' POSITIONAL JOIN '.join(first)}"
            f" GROUP BY {', '.join(columns.values())})"
        )
        return bool(distinct > MOST_DISTINCT_SHARE * rows)

    def _store(self, columns: dict[Cell, str], ends: frozenset[str]) -> None:
        table = _table_of(next(iter(columns)))
        cells = {
            name: terms.cell(_table_of(cell), cell.column, cell.type, table.row)
            for cell, name in columns.items()
        }
        keys = ", ".join(f"k{name}" for name in cells)
        rows = self._writer.project(
            table, {"n": table.row, **{f"k{name}": cell for name, cell in cells.items()}}
        )
        listed = [f"k{name} AS {name}" for name in cells] + [f'{end}(n) AS "{end}"' for end in sorted(ends)]
        name = self._connection.store(
            f"SELECT row_number() OVER () AS n, * FROM"
            f" (SELECT {', '.join(listed)}, count(*) AS weight FROM ({rows}) GROUP BY {keys})"
        )
        self._tallies.append(_Tally(Stored(name, None), columns, ends))

    # Rewriting

    def _rewrite(self, term: Term) -> Term:
        summary = _read_at_end(term) or term
        if isinstance(summary, Summary) and (tally := self._tally_for(summary)):
            return self._on_tally(summary, tally, tuple(map(self._cheaper, summary.operands)))
        return terms.map_parts(term, self._cheaper)

    def _move(self, term: Term, place: int) -> Term:
        """A term of a row, as one of the tally at this place."""
        tally = self._tallies[place]
        if not term.rows:
            return self._cheaper(term)
        if isinstance(term, Cell):
            return Cell(term.type, (tally.table.row,), tally.columns[term])
        if isinstance(term, Lookup) and reads_own_row(term):
            return self._moved(term.value, place)
        operands = tuple(self._moved(operand, place) for operand in term.operands)
        if isinstance(term, Summary) and (own := self._tally_for(term)):
            return self._on_tally(term, own, operands)
        return term.with_operands(operands)

    def _on_tally(self, summary: Summary, tally: _Tally, operands: tuple[Term, ...]) -> Term:
        place, weight, form = self._tallies.index(tally), tally.number("weight"), summary.form

        def moved(term: Term) -> Term:
            return tally.number(_ENDS[form]) if term is summary.table.row else self._moved(term, place)

        if ranked := _ranked(summary):
            window, index, others = ranked
            keys = (*map(moved, window.operands[2:-1]), tally.table.row)
            last = Window(INTEGER, (tally.table.row, weight, *keys), "runningSum", window.partition_size)
            before, index = logic.apply("-", INTEGER, last, weight), self._cheaper(index)
            spans = logic.apply("<", BOOLEAN, before, index), logic.apply("<=", BOOLEAN, index, last)
            guard = logic.all_of(*map(moved, others), *spans)
            form, arguments = "min", [self._moved(summary.arguments[0], place)]
        else:
            guard, arguments = moved(summary.guard), list(map(moved, summary.arguments))
        if form == "count":
            form, arguments = "sum", [weight]
        elif form == "sum":
            arguments = [logic.apply("*", INTEGER, logic.apply("wide", INTEGER, arguments[0]), weight)]
        elif form == "realSum":
            arguments = [logic.apply("*", REAL, arguments[0], logic.as_real(weight))]
        keys = tuple(map(moved, summary.keys))
        result = Summary(summary.type, operands, tally.table, keys, guard, form, tuple(arguments))
        return logic.apply("orElse", INTEGER, result, 0) if summary.form == "count" else result


def _table_of(cell: Cell) -> InOrder:
    row = cell.operands[0]
    assert isinstance(row, Row) and isinstance(row.table, InOrder)
    return row.table


def _ends_of(summary: Summary) -> frozenset[str]:
    is_by_row = summary.form in _ENDS and summary.arguments[1] is summary.table.row and not _ranked(summary)
    return frozenset([_ENDS[summary.form]] if is_by_row else [])


def _ranked(summary: Summary) -> tuple[Window, Term, list[Term]] | None:
    """For the k-th of some values in their own order: the numbering, k, and which rows count."""
    if summary.form != "minBy" or summary.keys:
        return None
    conjuncts = logic.conjuncts(summary.guard)
    for conjunct in conjuncts:
        match conjunct.operands if logic.form_of(conjunct) == "same" else ():
            case (Window(form="rowNumber") as window, index) if not index.rows:
                partition = window.operands[2 : 2 + window.partition_size]
                order = window.operands[2 + window.partition_size :]
                others = [each for each in conjuncts if each is not conjunct]
                numbered = [each for key in partition for each in logic.conjuncts(key)]
                if order == (summary.arguments[0], summary.table.row) and set(others) == set(numbered):
                    return window, index, others
    return None


def _read_at_end(term: Term) -> Summary | None:
    """A cell at the first or last of some rows, as the first or last of those rows' cells."""
    match term:
        case Lookup(operands=(Summary(form="minBy" | "maxBy", table=table) as end,)):
            if end.arguments == (table.row, table.row) and are_aligned(table, term.table):
                value = terms.substitute(term.value, {term.table.row: table.row})
                return Summary(
                    term.type, end.operands, table, end.keys, end.guard, end.form, (value, table.row)
                )
    return None
