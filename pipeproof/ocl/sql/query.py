"""Writes terms as SQL.

A query is a stack of SELECTs over one table. A term that is a join or a window, or that is used twice, gets a
column in the lowest layer that can compute it, so the text grows no faster than the graph.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from pipeproof.ocl.sql.forms import Forms
from pipeproof.ocl.sql.logic import NULL, TRUE
from pipeproof.ocl.sql.terms import (
    Apply,
    Cell,
    Concatenation,
    Constant,
    Counting,
    Lookup,
    Product,
    Relation,
    Row,
    Selection,
    Stored,
    Summary,
    Term,
    Window,
)


@dataclass(frozen=True)
class Held:
    """In place of a summary's value: the column that has it, in a table of one row."""

    table: Stored
    column: str


@dataclass(frozen=True)
class Over:
    """A window function in a SELECT list. Its parts are SQL."""

    name: str
    form: str
    value: str
    partition: Sequence[str]
    order: Sequence[str]


def _numbering(*order: str) -> Over:
    return Over("n", "rowNumber", "NULL", (), order)


@dataclass
class Writer:
    """`values` and `names` hold the summaries and the derived tables that have been computed already."""

    forms: Forms
    values: dict[Term, bool | int | float | str | Held | None] = field(default_factory=dict)
    names: dict[Relation, str] = field(default_factory=dict)
    _numbers: Iterable[int] = field(default_factory=lambda: itertools.count(1))

    most_summaries: ClassVar[int] = 1_000_000
    """In one query."""

    def new_name(self) -> str:
        return f"t{next(iter(self._numbers))}"

    # A writer for people to read overrides these three.

    def select(self, listed: Sequence[str], source: Sequence[str], *clauses: str) -> str:
        """`source` is a table and its joins. An empty clause is left out."""
        return " ".join(["SELECT", ", ".join(listed), "FROM", *source, *filter(None, clauses)])

    def subquery(self, sql: str) -> str:
        return f"({sql})"

    def carried(self, columns: Iterable[str]) -> str:
        """What the lowest layer passes on of the table."""
        return ", ".join(map(self.forms.name, columns))

    def windowed(self, listed: Sequence[str | Over], source: Sequence[str], *clauses: str) -> str:
        """Every window function passes through here, so that a cluster can spread its work."""
        items = [
            each
            if isinstance(each, str)
            else f"{self.forms.window(each.form, each.value, each.partition, each.order)} AS {each.name}"
            for each in listed
        ]
        return self.select(items, source, *clauses)

    def aligns(self, term: Term) -> bool:
        """Whether the term is a cell of another table that `beside` can read without a join."""
        return False

    def beside(self, table: Relation, columns: Iterable[str], lookups: Mapping[str, Lookup]) -> str:
        """The table, with at least these of its columns, and with the lookups that are aligned with it."""
        return self.relation(table)

    def relation(self, table: Relation) -> str:
        if isinstance(table, Stored):
            return table.name
        return self.names.get(table) or self.subquery(self.definition(table))

    def definition(self, table: Relation) -> str:
        if isinstance(table, Counting):
            return self.forms.counting.format(table.size)
        if isinstance(table, Product):
            return self._product(table)
        assert isinstance(table, Concatenation)
        return self._concatenation(table)

    def _product(self, table: Product) -> str:
        left_keys, right_keys = ([self.new_name() for _ in table.left_keys] for _ in range(2))
        left = self.project(table.left, dict(zip(left_keys, table.left_keys, strict=True), c0=table.left.row))
        right = self.project(
            table.right, dict(zip(right_keys, table.right_keys, strict=True), c1=table.right.row)
        )
        condition = " AND ".join(
            self.forms.write("same", pair) for pair in zip(left_keys, right_keys, strict=True)
        )
        joined = [self.subquery(left), f"JOIN {self.subquery(right)} ON {condition}"]
        return self.windowed([_numbering("c0", "c1"), "c0", "c1"], joined)

    def _concatenation(self, table: Concatenation) -> str:
        columns = [f"c{place}" for place in range(len(table.parts[0].values))]
        parts = " UNION ALL ".join(
            f"SELECT {place} AS part, * FROM {self.subquery(self.numbered(part, columns))}"
            for place, part in enumerate(table.parts)
        )
        return self.windowed([_numbering("part", "n"), *columns], [self.subquery(parts)])

    def project(self, table: Relation, columns: Mapping[str, Term]) -> str:
        scan = _Scan(self, table, list(columns.values()))
        return self.select([scan.listed(term, name) for name, term in columns.items()], scan.source)

    def ordered(self, selection: Selection, columns: Sequence[str]) -> str:
        """The selection in its order, with its values under these names."""
        listed, source, where, order = self._clauses(selection, columns)
        keys = ", ".join(f"{key} NULLS FIRST" for key in order)
        return self.select(listed or ["n"], source, where, f"ORDER BY {keys}")

    def numbered(self, selection: Selection, columns: Sequence[str]) -> str:
        """The selection as a table with row numbers of its own."""
        listed, source, where, order = self._clauses(selection, columns)
        keeps_numbers = selection.guard is TRUE and selection.order == (selection.table.row,)
        return self.windowed(["n" if keeps_numbers else _numbering(*order), *listed], source, where)

    def _clauses(
        self, selection: Selection, columns: Sequence[str]
    ) -> tuple[list[str], list[str], str, list[str]]:
        order = [key for key in selection.order if key.rows]
        scan = _Scan(self, selection.table, [selection.guard, *order, *selection.values])
        # Qualified, because in ORDER BY a bare `c0` would mean the result's column.
        keys = [scan.sql(key, "scan.") for key in order]
        listed = [scan.listed(term, name) for term, name in zip(selection.values, columns, strict=True)]
        return listed, [f"{scan.source[0]} AS scan", *scan.source[1:]], scan.where(selection.guard), keys

    def aggregate(self, summaries: Mapping[str, Summary], key_names: Sequence[str] = ()) -> str:
        """Summaries of one table with the same keys, in one scan."""
        sample = next(iter(summaries.values()))
        guards = {summary.guard for summary in summaries.values()}
        shared_guard = guards.pop() if len(guards) == 1 else TRUE
        own_guards = [summary.guard for summary in summaries.values() if summary.guard is not shared_guard]
        arguments = [argument for summary in summaries.values() for argument in summary.arguments]
        scan = _Scan(self, sample.table, [shared_guard, *sample.keys, *own_guards, *arguments])
        listed = [scan.listed(key, name) for key, name in zip(sample.keys, key_names, strict=True)]
        for name, summary in summaries.items():
            call = self.forms.write(summary.form, [scan.sql(argument) for argument in summary.arguments])
            only = "" if summary.guard is shared_guard else f" FILTER (WHERE {scan.sql(summary.guard)})"
            listed.append(f"{call}{only} AS {self.forms.name(name)}")
        groups = ", ".join(str(place) for place in range(1, len(key_names) + 1))
        return self.select(listed, scan.source, scan.where(shared_guard), groups and f"GROUP BY {groups}")


class _Scan:
    """The layers over one table that make some terms available."""

    def __init__(self, writer: Writer, table: Relation, terms: Sequence[Term]) -> None:
        self._writer = writer
        self._uses: Counter[Term] = Counter()
        self._columns = {"n": None}
        self._holders: dict[Stored, None] = {}
        self._levels: dict[Term, int] = {}
        self._layers: defaultdict[int, list[Term]] = defaultdict(list)
        self._names: dict[Term, str] = {}
        for term in terms:
            self._count(term, 1)
        aligned = {writer.new_name(): t for t in self._uses if isinstance(t, Lookup) and writer.aligns(t)}
        rows = writer.beside(table, self._columns, aligned)
        for name, term in aligned.items():
            self._names[term], self._levels[term], self._columns[name] = name, 0, None
        for term in terms:
            self._place(term)
        self.source = [rows, *(f"CROSS JOIN {writer.relation(t)}" for t in self._holders)]
        for level in sorted(self._layers):
            kept = writer.carried(self._columns) if level == 1 else "*"
            self.source = [writer.subquery(self._layer(self._layers[level], kept))]

    def listed(self, term: Term, name: str) -> str:
        sql, alias = self.sql(term), self._writer.forms.name(name)
        return sql if sql == alias else f"{sql} AS {alias}"

    def where(self, guard: Term) -> str:
        return "" if guard is TRUE else f"WHERE {self.sql(guard)}"

    def _count(self, term: Term, uses: int) -> None:
        is_new = term not in self._uses
        self._uses[term] += uses
        if isinstance(term, Cell):
            self._columns[term.column] = None
        elif isinstance(held := self._writer.values.get(term), Held):
            self._columns[held.column] = self._holders[held.table] = None
        elif is_new:
            for place, operand in enumerate(term.operands):
                self._count(
                    operand, self._writer.forms.uses(term.form, place) if isinstance(term, Apply) else 1
                )

    def _place(self, term: Term) -> int:
        """The layer above which the term can be written."""
        if term not in self._levels:
            level = max(map(self._place, term.operands), default=0)
            is_shared = isinstance(term, Apply) and self._uses[term] > 1
            if is_shared or (isinstance(term, Window | Lookup | Summary) and term not in self._writer.values):
                level += 1
                self._layers[level].append(term)
            self._levels[term] = level
        return self._levels[term]

    def _layer(self, terms: list[Term], kept: str) -> str:
        names = {term: self._writer.new_name() for term in terms}
        joined: defaultdict[object, list[Lookup | Summary]] = defaultdict(list)
        listed: list[str | Over] = [kept]
        for term in terms:
            if isinstance(term, Lookup | Summary):
                joined[term.table, term.operands, term.keys if isinstance(term, Summary) else None].append(
                    term
                )
                listed += [] if kept == "*" else [names[term]]
            elif isinstance(term, Window):
                _, value, *keys = map(self.sql, term.operands)
                size = term.partition_size
                listed.append(Over(names[term], term.form, value, keys[:size], keys[size:]))
            else:
                listed.append(f"{self.sql(term)} AS {names[term]}")
        joins = [self._join(group, names) for group in joined.values()]
        self._names.update(names)
        return self._writer.windowed(listed, [*self.source, *joins])

    def _join(self, terms: list[Lookup | Summary], names: Mapping[Term, str]) -> str:
        writer, table = self._writer, terms[0].table
        outer = [self.sql(operand) for operand in terms[0].operands]
        inner = [writer.new_name() for _ in outer]
        if lookups := {names[term]: term.value for term in terms if isinstance(term, Lookup)}:
            looked_up = writer.project(table, {inner[0]: table.row, **lookups})
            return f"LEFT JOIN {writer.subquery(looked_up)} ON {outer[0]} = {inner[0]}"
        summaries = {names[term]: term for term in terms if isinstance(term, Summary)}
        groups = writer.subquery(writer.aggregate(summaries, inner))
        condition = " AND ".join(writer.forms.write("same", pair) for pair in zip(outer, inner, strict=True))
        return f"LEFT JOIN {groups} ON {condition}" if outer else f"CROSS JOIN {groups}"

    def sql(self, term: Term, qualifier: str = "") -> str:
        forms = self._writer.forms
        if term in self._names:
            return qualifier + self._names[term]
        if isinstance(term, Constant):
            return forms.literal(term.value, term.type)
        if isinstance(term, Summary):
            value = self._writer.values[term]
            return forms.name(value.column) if isinstance(value, Held) else forms.literal(value, term.type)
        if isinstance(term, Row | Cell):
            return qualifier + (forms.name(term.column) if isinstance(term, Cell) else "n")
        operands = [self.sql(operand, qualifier) for operand in term.operands]
        assert isinstance(term, Apply)
        if term.form == "case":
            whens = "".join(
                f" WHEN {when} THEN {then}"
                for when, then in zip(operands[:-1:2], operands[1::2], strict=True)
            )
            return f"CASE{whens}{'' if term.operands[-1] is NULL else f' ELSE {operands[-1]}'} END"
        if term.form in forms.rewrites:
            return forms.rewrites[term.form](term, operands)
        return forms.write(term.form, operands)
