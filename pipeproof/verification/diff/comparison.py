"""Compares one table of the left run with its namesake in the right one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pipeproof.execution.objects import tolerance_of
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.source import Source
from pipeproof.texts import counted
from pipeproof.transforms.schema import Field, Schema, Tolerance
from pipeproof.verification.diff.outcome import Difference, Example, TableDiff
from pipeproof.verification.diff.reading import Reading
from pipeproof.verification.examples import MASK
from pipeproof.verification.pairing import Compared, Pairing, Rules

SIDES: Sequence[Literal["left", "right"]] = ("left", "right")
_MOST_SHOWN_FIELDS = 6
_NOISE = 1e-12
_PLAIN_DECIMAL = r"-?(0|[1-9]\d*)\.\d+"


@dataclass(frozen=True)
class Terms:
    """On what terms a table is compared."""

    schema: Schema | None = None
    """What the model says of it."""
    tolerance: Tolerance = Tolerance()  # noqa: RUF009
    order: str | None = None
    keys: Sequence[str] = ()
    private: frozenset[str] = frozenset()
    examples: int = 5


class Comparison:
    def __init__(self, sources: Sequence[Source], terms: Terms) -> None:
        self.sources, self.terms, self.database = sources, terms, sources[0].database
        stated = [field.column for field in terms.schema or ()]
        self.reading = Reading(
            sources, [*stated, *(Column(k) for k in terms.keys if k not in (terms.schema or ()))]
        )
        self.left, self.right = self.tables = self.reading.tables
        self.places = [{name: place for place, name in enumerate(table.names)} for table in self.tables]
        self.fields = [self._field(name) for name in self.left.names if name in self.places[1]]
        self.columns = list(map(self._compared, self.fields))
        self.sides = [self._side(side) for side in (0, 1)]
        self.order_counts = terms.order == "same" or (
            terms.order is None and all(s.is_ordered for s in sources)
        )
        self.pairs = f"(SELECT range + 1 AS l, range + 1 AS r FROM range({self.left.rows}))"
        self._scratch: list[str] = []

    def fill(self, diff: TableDiff) -> None:
        diff.rows, diff.fields = (self.left.rows, self.right.rows), len(self.fields)
        diff.differences += self._of_fields()
        if self.fields and (self.left.rows != self.right.rows or any(self._wrong_cells().values())):
            self._pair()
            diff.differences += [*self._of_rows(), *self._of_values(), *self._of_order()]
            known = f"list_sum([{', '.join(f'count(c{place})' for place in range(len(self.fields)))}])"
            diff.gaps = sum(
                self._one(f"SELECT count(*) * {diff.fields} - {known} FROM {s}") for s in self.sides
            )
        self.database.drop(*self._scratch)
        for table in self.tables:
            table.release()

    def _field(self, name: str) -> Field:
        columns = [
            table.columns[places[name]] for table, places in zip(self.tables, self.places, strict=True)
        ]
        type = next(
            (column.type for column in columns if column.type and not column.is_blank), DataType.STRING
        )
        schema = self.terms.schema or Schema()
        field = replace(schema[name], type=type) if name in schema else Field(name, type, is_computed=True)
        return replace(field, is_id=name in self.terms.keys) if self.terms.keys else field

    def _compared(self, field: Field) -> Compared:
        loses_empty_text = not all(source.keeps_empty_text for source in self.sources)
        relative, absolute = tolerance_of(field, self.terms.tolerance)
        if field.type is DataType.INTEGER and field.name in self.reading.rounded:
            relative, absolute = (part or 0.0 for part in self.terms.tolerance)
        return Compared(field.type, False, field.is_id, relative, absolute, loses_empty_text)

    def _side(self, side: int) -> str:
        """A query for `n` and the common fields, as `c0`, `c1`, ..."""
        cells = ["n"]
        for place, (field, column) in enumerate(zip(self.fields, self.columns, strict=True)):
            cell = f"c{self.places[side][field.name]}"
            if self._holds_numbers(field.name):
                # One stray word makes text of a column of numbers, in which `1.0` is still `1`.
                trimmed = f"rtrim(rtrim({cell}, '0'), '.')"
                cell = f"if(regexp_full_match({cell}, '{_PLAIN_DECIMAL}'), {trimmed}, {cell})"
            cells.append(f"{cell if field.type is DataType.BOOLEAN else column.normal(cell)} AS c{place}")
        return f"(SELECT {', '.join(cells)} FROM {self.tables[side].relation})"

    def _holds_numbers(self, name: str) -> bool:
        """Numbers on one side, and on the other text by inference, which no format has declared."""
        types = self.reading.clashes.get(name, ())
        return any(type.is_numeric for type in types) and not any(
            type is DataType.STRING and source.keeps_empty_text
            for type, source in zip(types, self.sources, strict=True)
        )

    def _one(self, query: str) -> int:
        return int(self.database.fetch(query)[0][0])

    @property
    def _paired(self) -> str:
        return (
            f"{self.pairs} AS p JOIN {self.sides[0]} AS a ON a.n = p.l JOIN {self.sides[1]} AS b ON b.n = p.r"
        )

    def _differs(self, place: int) -> str:
        ours, theirs, column = f"a.c{place}", f"b.c{place}", self.columns[place]
        test = f"{ours} IS DISTINCT FROM {theirs}"
        if not (column.is_inexact and column.type.is_numeric):
            return test
        distance, larger = f"abs({ours} - {theirs})", f"greatest(abs({ours}), abs({theirs}))"
        limit = f"greatest({column.absolute!r}::DOUBLE, {column.relative!r}::DOUBLE * {larger})"
        return f"{test} AND NOT coalesce(isfinite({larger}) AND {distance} <= {limit}, false)"

    def _wrong_cells(self) -> dict[int, int]:
        counts = self._count_wrong(range(len(self.fields)))
        if noisy := [place for place, count in counts.items() if count and self._allow_noise(place)]:
            counts |= self._count_wrong(noisy)
        return counts

    def _count_wrong(self, places: Sequence[int]) -> dict[int, int]:
        counts = ", ".join(f"count(*) FILTER ({self._differs(place)})" for place in places)
        return dict(zip(places, self.database.fetch(f"SELECT {counts} FROM {self._paired}")[0], strict=True))

    def _allow_noise(self, place: int) -> bool:
        """A computed zero is 1e-17 elsewhere. Without a model, one huge value must not excuse the rest."""
        field = self.fields[place]
        if not (field.type.is_inexact and field.is_computed):
            return False
        self.fields[place] = replace(field, is_computed=False)  # once is enough
        share = 1 if field.name in (self.terms.schema or ()) else 0.5
        [(scale,)] = self.database.fetch(
            f"SELECT quantile_disc(abs(c{place}), {share}) FROM {self.sides[0]}"
            f" WHERE isfinite(c{place}) AND c{place} <> 0"
        )
        column = self.columns[place]
        self.columns[place] = replace(column, absolute=max(column.absolute, _NOISE * (scale or 0)))
        return True

    def _pair(self) -> None:
        has_key = any(field.is_id for field in self.fields)
        rules = Rules(self.order_counts, keeps_every_row=self.left.rows == self.right.rows and not has_key)
        if found := self._by_key() or self._by_likeness(rules):
            self._scratch.append(found)
            self.pairs = f"(SELECT c0 AS l, n AS r FROM {found} WHERE c0 IS NOT NULL)"

    def _by_key(self) -> str | None:
        """Rows with different keys are different rows, however alike they are."""
        key = [f"c{place}" for place, field in enumerate(self.fields) if field.is_id]
        for side, table in zip(self.sides, self.tables, strict=True):
            if (
                not key
                or self._one(f"SELECT count(*) FROM (SELECT DISTINCT {', '.join(key)} FROM {side})")
                < table.rows
            ):
                return None
        same = " AND ".join(f"a.{cell} IS NOT DISTINCT FROM b.{cell}" for cell in key)
        return self.database.store(
            f"SELECT b.n, a.n AS c0 FROM {self.sides[0]} AS a JOIN {self.sides[1]} AS b ON {same}"
        )

    def _by_likeness(self, rules: Rules) -> str | None:
        found = Pairing(
            self.database, f"FROM {self.sides[0]}", f"FROM {self.sides[1]}", self.columns, rules
        ).best()
        return found.relation.name if found else None

    def _of_fields(self) -> Iterator[Difference]:
        for side, table, other in zip(SIDES, self.tables, self.places[::-1], strict=True):
            for name in (name for name in table.names if name not in other):
                yield Difference("field", f"only the {side} run has the field {name}", name, side)
        if all(source.keeps_empty_text for source in self.sources):  # CSV has no types that could differ
            for name, (ours, theirs) in self.reading.clashes.items():
                yield Difference("type", f"{name} is {ours} on the left and {theirs} on the right", name)

    def _of_rows(self) -> Iterator[Difference]:
        shown = sorted(range(len(self.fields)), key=lambda place: not self.fields[place].is_id)[
            :_MOST_SHOWN_FIELDS
        ]
        for side, query in zip(SIDES, self.sides, strict=True):
            alone = f"{query} AS a ANTI JOIN {self.pairs} AS p ON n = p.{side[0]}"
            if count := self._one(f"SELECT count(*) FROM {alone}"):
                cells = ", ".join(f"c{place}" for place in shown)
                rows = self.database.fetch(
                    f"SELECT n, {cells} FROM {alone} ORDER BY n LIMIT {self.terms.examples}"
                )
                examples = [{f"{side}Row": row, "cells": self._named(shown, cells)} for row, *cells in rows]
                yield Difference(
                    "rows", f"only the {side} run has {counted(count, 'row')}", None, side, count, examples
                )

    def _of_values(self) -> Iterator[Difference]:
        for place, count in self._wrong_cells().items():
            if count:
                name = self.fields[place].name
                examples = self._examples(self._differs(place), place)
                yield Difference(
                    "values", f"{name} differs in {counted(count, 'row')}", name, None, count, examples
                )

    def _of_order(self) -> Iterator[Difference]:
        falls = f"(SELECT r FROM {self.pairs} QUALIFY l < lag(l) OVER (ORDER BY r))"
        if self.order_counts and (count := self._one(f"SELECT count(*) FROM {falls}")):
            examples = self._examples(f"p.r IN {falls}", None)
            yield Difference("order", "the rows are in another order", None, None, count, examples)

    def _examples(self, condition: str, place: int | None) -> list[Example]:
        key = [each for each, field in enumerate(self.fields) if field.is_id][:_MOST_SHOWN_FIELDS]
        values = ["NULL", "NULL"] if place is None else [f"a.c{place}", f"b.c{place}"]
        cells = ", ".join(["p.l", "p.r", *values, *(f"a.c{each}" for each in key)])
        rows = self.database.fetch(
            f"SELECT {cells} FROM {self._paired} WHERE {condition} ORDER BY p.l LIMIT {self.terms.examples}"
        )
        return [
            {"leftRow": left_row, "rightRow": right_row}
            | ({"key": self._named(key, ids)} if key else {})
            | (
                {}
                if place is None
                else {"left": self._shown(place, left), "right": self._shown(place, right)}
            )
            for left_row, right_row, left, right, *ids in rows
        ]

    def _named(self, places: Sequence[int], cells: Sequence[Any]) -> dict[str, Any]:
        return {self.fields[p].name: self._shown(p, cell) for p, cell in zip(places, cells, strict=True)}

    def _shown(self, place: int, cell: Any) -> Any:
        return MASK if cell is not None and self.fields[place].name in self.terms.private else cell
