"""Builds a typed table from cells that lie on the executors, by the rules of `tables.loading`.

Those rules decide from all of a column's cells. Here they run on the driver, on a few cells that stand for
the rest: the first ones or, where these leave a doubt, one of each kind that the executors find, with its
weight. The SQL that results reads the cells on the executors.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from pipeproof.generators.sql.dialects import SPARK_SCRIPT
from pipeproof.spark import tasks
from pipeproof.spark.database import SparkDatabase
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.loading.loader import UNTYPED, Cells, Loader, _Slot
from pipeproof.tables.loading.spellings import BLANKS, spellings_of
from pipeproof.tables.loading.text import MARKERS, AmbiguousCells, sql_list, trimmed
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.table import Table

SAMPLE_ROWS = 50
_MOST_WEIGHT = 100_000
_ROWS_FOR_A_TASK = 500_000
_PLAIN_TYPES = {
    DataType.STRING: {"VARCHAR", UNTYPED},
    DataType.INTEGER: {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"},
    DataType.DOUBLE: {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE"},
    DataType.BOOLEAN: {"BOOLEAN"},
    DataType.DATE: {"DATE"},
    DataType.DATE_TIME: {"TIMESTAMP", "TIMESTAMP WITH TIME ZONE"},
}

_Witness = tuple[int, str | None, int]
"""A row's number, the text of its cell, and how many cells it stands for."""


class SparkLoader:
    """`rows` has `n`, `t0`, `t1`, ..., each of the type in `cells.sql_types` or as its text."""

    def __init__(
        self,
        database: SparkDatabase,
        label: str,
        rows: DataFrame,
        size: int,
        cells: Cells,
        dialect: Dialect,
        requests: Sequence[Column],
        aliases: Sequence[str],
    ) -> None:
        self._database, self._rows, self._size, self._cells = database, rows, size, cells
        self._loader = partial(
            Loader, database.local, label, dialect=dialect, requests=requests, aliases=aliases
        )
        self._slots = self._loader(cells=cells)._slots
        self._witnesses: dict[int, list[_Witness]] = {}
        self._surveyed: set[int] = set()
        if database.is_spread and rows.rdd.getNumPartitions() * _ROWS_FOR_A_TASK < size:
            self._rows = rows.repartition(math.ceil(size / _ROWS_FOR_A_TASK))

    def load(self) -> Table:
        self._sample([slot for slot in self._slots if slot.text])
        try:
            table = self._decide()
            doubtful = [slot for slot in self._slots if _is_open(slot)]
        except AmbiguousCells:
            doubtful = [slot for slot in self._slots if slot.text]
        while True:
            if doubtful:
                self._survey(doubtful)
                table = self._decide()
            self._convert(table)
            doubtful = [
                slot
                for slot in self._slots
                if slot.request.name in table.misfits and slot.index not in self._surveyed
            ]
            if not doubtful:
                return table
            table.release()

    def _sample(self, slots: Sequence[_Slot]) -> None:
        if slots:
            texts = ", ".join(f"CAST({slot.raw} AS STRING)" for slot in slots)
            found = self._database.fetch(
                f"SELECT n, {texts} FROM {self._database.name(self._rows)} LIMIT {SAMPLE_ROWS}"
            )
            for place, slot in enumerate(slots, 1):
                self._witnesses[slot.index] = [(row[0], row[place], 1) for row in found]

    def _survey(self, slots: Sequence[_Slot]) -> None:
        """Finds the first cell of each kind. Cells are of one kind if no rule of reading tells them apart."""
        queries = (
            f"SELECT {slot.index}::BIGINT AS place, hash({', '.join(_traits(slot))})::VARCHAR AS kind,"
            f" min(n) AS n, arg_min({slot.raw}::VARCHAR, n) AS text, sum(k)::BIGINT AS k"
            f" FROM (SELECT {slot.raw}, min(n) AS n, count(*) AS k FROM ({_typed('chunk', [slot])})"
            f" WHERE {slot.raw} IS NOT NULL GROUP BY 1) GROUP BY 1, 2"
            for slot in slots
        )
        kinds = self._rows.select("n", *(slot.raw for slot in slots)).mapInArrow(
            partial(tasks.ask_each, list(queries)),
            "place BIGINT, kind STRING, n BIGINT, text STRING, k BIGINT",
        )
        firsts = "place, min(n), min_by(text, n), sum(k)"
        found = self._database.fetch(
            f"SELECT {firsts} FROM {self._database.name(kinds)} GROUP BY place, kind"
        )
        scale = max(1, self._size / _MOST_WEIGHT)
        for slot in slots:
            self._surveyed.add(slot.index)
            self._witnesses[slot.index] = [
                (n, text, math.ceil(k / scale)) for place, n, text, k in found if place == slot.index
            ]

    def _decide(self) -> Table:
        """Loads the witnesses. The table that results lacks only the real rows."""
        local = self._database.local
        flat = [(index, *witness) for index, found in self._witnesses.items() for witness in found]
        types = {"place": pa.int64(), "n": pa.int64(), "text": pa.string(), "k": pa.int64()}
        columns = {
            name: pa.array([row[i] for row in flat], type) for i, (name, type) in enumerate(types.items())
        }
        local.connection.register("witnesses", pa.table(columns))
        texts = "".join(
            f", CASE WHEN place = {slot.index} THEN text END AS {slot.raw}" for slot in self._slots
        )
        weighted = local.store("SELECT place, n, text, unnest(range(k)) FROM witnesses")
        query = _typed(f"(SELECT n{texts} FROM {weighted})", self._slots)
        loader = self._loader(
            cells=replace(self._cells, query=query, is_numbered=True, scan=None, encoded={})
        )
        table, self._slots = loader.load(), loader._slots
        local.drop(weighted, *table.storage)
        # These notes count cells, and would count only the witnesses.
        table.notes = [note for note in table.notes if " is read as text: " not in note]
        return replace(
            table, database=self._database, rows=self._size, misfits={}, misfit_relations={}, storage=[]
        )

    def _convert(self, table: Table) -> None:
        database = self._database
        read = [slot for slot in self._slots if not _is_plain(slot)]
        risky = [slot for slot in read if slot.misfit_sql("NULL")]
        source = database.name(self._read(read, risky) if read else self._rows)
        cells = [slot.alias if slot in read else _plain_sql(slot) for slot in self._slots]
        cells += [f"m{slot.index}" for slot in risky]
        relation = database.view(f"SELECT n, {', '.join(cells)} FROM {source}")
        if read or not database.is_spread:
            relation = database.store(f"SELECT * FROM {relation}")
            table.storage.append(relation)
        aliases = sorted((slot.alias for slot in self._slots), key=lambda alias: alias[0])
        table.relation = database.view(f"SELECT n, {', '.join(aliases)} FROM {relation}")
        untyped = [slot for slot in self._slots if slot.source_type == UNTYPED]
        counted = [*(slot.alias for slot in untyped), *(f"m{slot.index}" for slot in risky)]
        totals = ", ".join(f"count({each})" for each in counted)
        counts = dict(
            zip(
                counted, database.fetch(f"SELECT {totals} FROM {relation}")[0] if counted else (), strict=True
            )
        )
        for slot in self._slots:
            misfits, name = counts.get(f"m{slot.index}"), slot.request.name
            columns, place = table.hidden if slot.alias[0] == "h" else table.columns, int(slot.alias[1:])
            columns[place] = replace(columns[place], is_blank=counts.get(slot.alias) == 0 and not misfits)
            if misfits:
                table.misfits[name] = misfits
                table.misfit_relations[name] = database.view(
                    f"SELECT n, m{slot.index} AS text FROM {relation} WHERE m{slot.index} IS NOT NULL"
                )

    def _read(self, slots: Sequence[_Slot], risky: Sequence[_Slot]) -> DataFrame:
        """The rows, with these columns read, and for each of the risky ones the text that does not fit."""
        passed = [field for field in self._rows.schema if field.name not in {slot.raw for slot in slots}]
        columns = {field.name: (field.name, field.dataType.simpleString()) for field in passed}
        for slot in slots:
            type = SPARK_SCRIPT.type(slot.type, slot.sql_type == "HUGEINT")
            value = slot.value_sql(f"v{slot.index}")
            columns[slot.alias] = f"CAST({value} AS {'TIMESTAMP' if type == 'TIMESTAMP_NTZ' else type})", type
        for slot in risky:
            columns[f"m{slot.index}"] = (
                f"CASE WHEN {slot.misfit_sql(f'v{slot.index}')} THEN {slot.raw_text} END",
                "STRING",
            )
        values = (f"{slot.converted_sql()} AS v{slot.index}" for slot in slots)
        converted = f"SELECT *, {', '.join(values)} FROM ({_typed('chunk', slots)})"
        query = (
            f"SELECT {', '.join(f'{sql} AS {name}' for name, (sql, _) in columns.items())} FROM ({converted})"
        )
        schema = ", ".join(f"{name} {type}" for name, (_, type) in columns.items())
        return self._rows.mapInArrow(partial(tasks.ask_each, [query]), schema)


def _typed(source: str, slots: Sequence[_Slot]) -> str:
    types = {slot.raw: "VARCHAR" if slot.source_type == UNTYPED else slot.source_type for slot in slots}
    cells = (f"CAST({raw} AS {type}) AS {raw}" for raw, type in types.items())
    return f"SELECT * REPLACE ({', '.join(cells)}) FROM {source}"


def _is_open(slot: _Slot) -> bool:
    """Whether a reading could be wrong even if every cell fits it."""
    return slot.text is not None and (not slot.text.values or len(slot.text.conventions()) > 1)


def _is_plain(slot: _Slot) -> bool:
    """Whether the cells are their values already, so that no executor needs Python."""
    is_changed = slot.request.missing or slot.request.timezone or (slot.reading and slot.reading.spelling)
    return not is_changed and slot.source_type in _PLAIN_TYPES.get(slot.type, ())


def _plain_sql(slot: _Slot) -> str:
    cell = f"CAST({slot.raw} AS {SPARK_SCRIPT.types[slot.type]})"
    return f"{f'nanvl({cell}, NULL)' if slot.type.is_inexact else cell} AS {slot.alias}"


def _traits(slot: _Slot) -> list[str]:
    """All that the rules of reading ask of a cell."""
    if slot.text is None:
        return [f"{each.converted_sql()} IS NULL" for each in (slot, replace(slot, is_wide=True))] + [
            f"{slot.misfit_sql('NULL')}"
        ]
    text, request = trimmed(slot.raw_text), slot.request
    spellings = spellings_of(request.type, slot.text.dialect, request.timezone)
    values = ", ".join(f"coalesce(({each.value_sql(text)})::VARCHAR, '')" for each in spellings)
    markers = sql_list(MARKERS | {marker.strip(BLANKS) for marker in request.missing})
    return [
        f"{slot.raw_text} = {text}",
        f"CASE WHEN {text} IN {markers} THEN {text} END",
        *(each.matches_sql(text) for each in spellings),
        # Under which spellings it has no value, and under which the same one.
        f"list_transform([['', {values}]], lambda found: [list_position(found, one) FOR one IN found])",
    ]
