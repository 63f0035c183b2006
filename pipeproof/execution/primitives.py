"""The operations through which contracts reach rows: as SQL, and as quick Python for the interpreter.

Their OCL bodies say what they mean, and a test holds all three equal.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Mapping
from functools import cache, lru_cache, partial
from typing import Any

from pipeproof.execution.objects import FieldObject, TableObject, World
from pipeproof.execution.views import Cells, Unavailable
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Class, Operation
from pipeproof.ocl.sql import logic, summaries, terms
from pipeproof.ocl.sql.compiler import Compiler, SqlForm
from pipeproof.ocl.sql.symbolic import Rows, Symbolic, flatten
from pipeproof.ocl.sql.terms import Cell, Lookup, NotCompilableError, Row, Stored, Term
from pipeproof.ocl.types import INTEGER, STRING
from pipeproof.ocl.values import Value, key
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.expressions import OCL_TYPES


def _cell(cells: Cells, index: Term) -> Term:
    index = _cell(cells.via, index) if cells.via else index
    return terms.cell(cells.relation, cells.column, OCL_TYPES.get(cells.type, STRING), index)


def _twin(twins: Mapping[Cells, Cells], cells: Cells, index: Term) -> tuple[Cells, Term]:
    """The saved column in place of an equal one, so that comparing the two costs nothing."""
    if cells in twins:
        return twins[cells], index
    match index:
        case Lookup(table=Stored() as origins, value=Cell(column=column), operands=(row,)):
            if (picked := cells.through(Cells(origins, column, DataType.INTEGER))) in twins:
                return twins[picked], row
    return cells, index


def _value_form(compiler: Compiler, field: FieldObject, index: Symbolic) -> Symbolic:
    cells = field.column.cells()
    if index is None or field.field.is_blank:
        return None
    cell = _cell(*_twin(field.table.world.twins, cells, logic.lift(index)))
    return logic.apply(f"{cells.type}Text", STRING, cell) if cells.type.is_temporal else cell


def _rank_form(compiler: Compiler, field: FieldObject, index: Symbolic) -> Symbolic:
    def rank(row: Row) -> Term:
        cell = _cell(field.column.cells(), row)
        gap = logic.is_null(cell)
        return logic.case([(logic.negation(gap), summaries.window("rank", row, row, [gap], [cell]))])

    return terms.at(field.table.view.rows(), logic.lift(index), rank)


def _donor_form(form: str, compiler: Compiler, contract: Instance, index: Symbolic) -> Symbolic:
    rows: Rows = compiler.call(contract, "inOrder")

    def donor(row: Row) -> Term:
        candidate = logic.case(
            [
                (logic.holds(logic.lift(compiler.call(contract, "isDonor", row))), row),
                (logic.TRUE, logic.NULL),
            ]
        )
        if candidate is logic.NULL:
            return candidate
        group, _ = flatten(compiler.call(contract, "groupOf", row))
        return summaries.window(form, row, candidate, group, rows.order(row))

    return terms.at(rows.table, logic.lift(index), donor)


@lru_cache(maxsize=4)
def _java_places(size: int, seed: int) -> list[int]:
    state, rows = (seed ^ 0x5DEECE66D) % 2**48, list(range(size))
    for bound in range(size, 0, -1):
        bits = 2**31
        while bits - bits % bound + bound > 2**31:
            state = (state * 0x5DEECE66D + 11) % 2**48
            bits = state >> 17
        other = bits % bound if bound & (bound - 1) else bound * bits >> 31
        rows[bound - 1], rows[other] = rows[other], rows[bound - 1]
    return [place + 1 for place in sorted(range(size), key=rows.__getitem__)]


def _java_place_form(
    database: Database | None, compiler: Compiler, table: TableObject, index: Symbolic, seed: int
) -> Symbolic:
    """Each draw needs the one before it, which SQL cannot say, so the places are a stored column."""
    size = table.view.rows().size
    if database is None or size is None:
        raise NotCompilableError("Java's random numbers have no SQL form")
    return terms.cell(_stored_places(database, size, seed), "c0", INTEGER, logic.lift(index))


@lru_cache(maxsize=1)
def _stored_places(database: Database, size: int, seed: int) -> Stored:
    texts = database.store_texts([list(map(str, _java_places(size, seed)))])
    return Stored(database.store(f"SELECT n, CAST(c0 AS BIGINT) AS c0 FROM {texts}"), size)


def sql_forms(contracts: Contracts, database: Database | None = None) -> dict[Operation, SqlForm]:
    table, field = (contracts.model.classes[name].operations for name in ("DataDictionary", "DataField"))
    return {
        table["indices"]: lambda compiler, table: Rows(table.view.rows()),
        table["getDataField"]: lambda compiler, table, name: table.find(name),
        table["javaPlace"]: partial(_java_place_form, database),
        field["value"]: _value_form,
        field["rank"]: _rank_form,
        contracts.base.operations["previousDonor"]: partial(_donor_form, "previous"),
        contracts.base.operations["nextDonor"]: partial(_donor_form, "next"),
    }


class TableInterpreter(Interpreter):
    """Reads a column into memory when it is first needed, unless it has more than `most_rows`."""

    def __init__(self, world: World, database: Database | None, most_rows: int | None = None) -> None:
        super().__init__(world, memoize=True)
        self._database, self._most_rows = database, most_rows
        self._column = cache(self._read_column)
        self._ascending = cache(self._sort_column)
        self._donors = cache(self._find_donors)
        classes = world.contracts.model.classes
        natives: dict[tuple[str, str], Callable[..., Value]] = {
            ("DataDictionary", "getDataField"): TableObject.find,
            ("DataDictionary", "javaPlace"): lambda table, i, seed: _java_places(table.view.size, seed)[
                i - 1
            ],
            ("DataField", "value"): self._value,
            ("DataField", "rank"): self._rank,
            ("Contract", "previousDonor"): lambda contract, index: self._donors(contract, 1).get(index),
            ("Contract", "nextDonor"): lambda contract, index: self._donors(contract, -1).get(index),
        }
        self._native_of = {classes[cls].operations[name]: native for (cls, name), native in natives.items()}
        self._indices = classes["DataDictionary"].operations["indices"]

    def method(self, cls: Class, name: str) -> Callable[..., Value]:
        operation = cls.operation(name)
        if operation in self._native_of:
            return self._native_of[operation]
        method = super().method(cls, name)
        return partial(self._bounded, method) if operation is self._indices else method

    def _bounded(self, indices: Callable[..., Value], table: TableObject) -> Value:
        self._check_size(table.view.rows())
        return indices(table)

    def _check_size(self, relation: Stored) -> None:
        if self._most_rows is not None and (relation.size or 0) > self._most_rows:
            raise Unavailable(f"the interpreter takes up to {self._most_rows:,} rows")

    def _read_column(self, cells: Cells) -> list[Value]:
        """With a gap at place 0, so that a row's number is its index."""
        if cells.via:
            direct = self._column(Cells(cells.relation, cells.column, cells.type))
            return [None if index is None else direct[index] for index in self._column(cells.via)]
        self._check_size(cells.relation)
        assert self._database
        cell = self._database.cast(cells.column, DataType.STRING) if cells.type.is_temporal else cells.column
        cell = f"replace({cell}, ' ', 'T')" if cells.type is DataType.DATE_TIME else cell
        return [
            None,
            *(row[0] for row in self._database.fetch(f"SELECT {cell} FROM {cells.relation.name} ORDER BY n")),
        ]

    def _value(self, field: FieldObject, index: int | None) -> Value:
        column: list[Value] | None = field.slots.get("$cells")
        if column is None:
            column = field.slots["$cells"] = self._column(field.column.cells())
        return column[index] if index is not None and 0 < index < len(column) else None

    def _sort_column(self, cells: Cells) -> list[Any]:
        return sorted(cell for cell in self._column(cells) if cell is not None)

    def _rank(self, field: FieldObject, index: int | None) -> int | None:
        cell = self._value(field, index)
        return None if cell is None else bisect_left(self._ascending(field.column.cells()), cell) + 1

    def _find_donors(self, contract: Instance, direction: int) -> dict[int, int | None]:
        latest: dict[Hashable, int] = {}
        donors = {}
        for row in self.dispatch(contract, "inOrder", []).items[::direction]:
            group = key(self.dispatch(contract, "groupOf", [row]))
            donors[row] = latest.get(group)
            if self.dispatch(contract, "isDonor", [row]):
                latest[group] = row
        return donors
