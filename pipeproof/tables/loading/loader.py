"""Building a typed table from the cells of a source, in as few passes as they allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import duckdb

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.tables.database import SQL_TYPES, Database, sql_text
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.encoded import Encoded
from pipeproof.tables.loading.text import Reading, TextColumn, evidence_of, notes_on, sql_list
from pipeproof.tables.loading.typed import conversion_of, may_be_wide, natural_type, text_sql
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.table import Behind, Table

UNTYPED = "UNTYPED"
"""In place of a SQL type: text, from a format that does not say what it stands for."""


@dataclass(frozen=True)
class Cells:
    """A source's rows as its format holds them."""

    query: str
    """Gives `t0`, `t1`, ... in the source's order, and also `n` if `is_numbered`."""
    sql_types: Sequence[str]
    sample: Sequence[Sequence[str | None]] = ()
    """The first rows, as text, if they are at hand."""
    is_numbered: bool = False
    """The query numbers its rows and is cheap to repeat, so nothing needs to be stored."""
    with_numbers: Collection[int] = ()
    """The untyped columns whose text was printed from numbers, so that its decimal mark is known."""
    doubts_point: bool = False
    """Whether a point might well stand between thousands."""
    parts: Sequence[str] = ()
    """For several files, the queries whose union is `query`."""
    all_match: Callable[[Mapping[int, str]], bool] | None = None
    """A quick proof that the cells of some columns are empty or match these patterns."""
    scan: str | None = None
    """If `query` is no more than this scan, with a last column that numbers the rows from 0."""
    encoded: Mapping[int, Encoded] = field(default_factory=dict)
    """The columns that lie in the file by themselves."""


@dataclass(eq=False)
class _Slot:
    """One column on its way from `t{index}` to `alias`."""

    index: int
    alias: str
    request: Column
    source_type: str
    text: TextColumn | None = None
    """Set if values are read from text."""
    reading: Reading | None = None
    is_wide: bool = False
    is_blank: bool = False
    is_sure: bool = False
    """Every cell is known to fit its reading."""
    qualifier: str = ""

    @property
    def raw(self) -> str:
        return f"{self.qualifier}t{self.index}"

    @property
    def raw_text(self) -> str:
        return self.raw if self.source_type == UNTYPED else text_sql(self.raw, self.source_type)

    @property
    def type(self) -> DataType:
        if self.reading and self.reading.spelling:
            return self.reading.spelling.type
        return self.request.type or natural_type(self.source_type)

    @property
    def sql_type(self) -> str:
        if self.reading and self.reading.spelling:
            return self.reading.spelling.sql_type
        return "HUGEINT" if self.is_wide else SQL_TYPES[self.type]

    def read_from(self, qualifier: str, index: int) -> str:
        """The cell's final value, where the source has this name for it."""
        moved = replace(self, qualifier=qualifier, index=index)
        return moved.value_sql(moved.converted_sql())

    def cell_sql(self) -> str:
        """The cell, or NULL if it is missing."""
        if self.text or self.type is DataType.STRING:
            return (self.reading or Reading()).cell_sql(self.raw_text, self.request.missing)
        if self.request.missing:
            return f"CASE WHEN {self.raw_text} NOT IN {sql_list(self.request.missing)} THEN {self.raw} END"
        return self.raw

    def converted_sql(self) -> str:
        """The cell's value, or NULL if it is missing or does not fit."""
        if self.reading and self.reading.spelling:
            spelling = self.reading.spelling
            return (spelling.convert if self.is_sure else spelling.value_sql)(self.cell_sql())
        if self.text or self.type is DataType.STRING:
            return self.cell_sql()
        conversion = conversion_of(f"({self.cell_sql()})", self.source_type, self.request, self.is_wide)
        assert conversion is not None
        return conversion.value

    def value_sql(self, converted: str) -> str:
        """A marker such as `-999` also stands for `-999.0`."""
        numbers = [marker for marker in self.request.missing if self.type.is_numeric and _is_number(marker)]
        if self.type is DataType.INTEGER:
            numbers = [marker for marker in numbers if float(marker).is_integer()]
        for number in numbers:
            converted = f"nullif({converted}, TRY_CAST({sql_text(number)} AS {self.sql_type}))"
        return converted

    def misfit_sql(self, converted: str) -> str | None:
        """A condition for the cells that do not fit, or None if all must."""
        if self.text:
            is_read = self.reading is not None and self.reading.spelling is not None and not self.is_sure
            return f"({converted} IS NULL AND {self.cell_sql()} IS NOT NULL)" if is_read else None
        conversion = conversion_of(self.raw, self.source_type, self.request)
        if conversion is None or not conversion.may_misfit:
            return None
        is_number = f" AND NOT isnan({self.raw})" if self.source_type in ("DOUBLE", "FLOAT") else ""
        return f"({converted} IS NULL AND {self.cell_sql()} IS NOT NULL{is_number})"


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text))
    except ValueError:
        return False


class Loader:
    """Loads one table. `requests` and `aliases` follow the source's columns."""

    def __init__(
        self,
        database: Database,
        label: str,
        cells: Cells,
        dialect: Dialect,
        requests: Sequence[Column],
        aliases: Sequence[str],
    ) -> None:
        self._database = database
        self._label = label
        self._cells = cells
        self._dialect = dialect
        self._slots = [
            self._slot(index, *pair) for index, pair in enumerate(zip(aliases, requests, strict=True))
        ]
        self._table = Table(database, "", 0, [], [])

    def load(self) -> Table:
        for zone in {slot.request.timezone for slot in self._slots if slot.request.timezone}:
            self._check_timezone(zone)
        if self._cells.is_numbered:
            self._view()
        else:
            self._store()
        table = self._table
        for slot in self._slots:
            column = replace(slot.request, type=slot.type, is_blank=slot.is_blank)
            if slot.alias.startswith("h"):
                table.hidden.append(column)
            else:
                if encoded := self._cells.encoded.get(slot.index):
                    table.encoded[len(table.columns)] = replace(encoded, conversion=slot.read_from("", 0))
                table.columns.append(column)
                table.sql_types.append(slot.sql_type)
                if slot.reading and slot.reading.spelling and slot.reading.spelling.convention:
                    table.conventions[column.name] = slot.reading.spelling.convention
                table.notes += notes_on(column.name, slot.reading or Reading(), self._cells.doubts_point)
                if slot.text and slot.type is DataType.STRING:
                    cells = f"SELECT n, {slot.alias} AS text FROM {table.relation}"
                    table.notes += slot.text.note_on_strays(self._database, cells)
        return table

    def _slot(self, index: int, alias: str, request: Column) -> _Slot:
        if self._dialect.missing is not None:
            request = replace(request, missing=(*request.missing, self._dialect.missing))
        slot = _Slot(index, alias, request, self._cells.sql_types[index])
        if request.type is DataType.STRING:
            return slot
        if slot.source_type == UNTYPED or conversion_of(slot.raw, slot.source_type, request) is None:
            is_printed = natural_type(slot.source_type).is_numeric or index in self._cells.with_numbers
            dialect = replace(self._dialect, decimal=".", thousands="") if is_printed else self._dialect
            slot.text = TextColumn(request, dialect)
        return slot

    def _view(self) -> None:
        """Leaves the rows where they are, and reads only the columns in which a cell may not fit."""
        source = f"({self._cells.query})"
        self._settle(source, [slot for slot in self._slots if slot.text or slot.misfit_sql("NULL")])
        values = ", ".join(
            self._output(slot, slot.value_sql(slot.converted_sql())) for slot in self._in_order()
        )
        self._table.relation = self._database.view(f"SELECT n, {values} FROM {source}")
        [(self._table.rows,)] = self._database.fetch(f"SELECT count(*) FROM {source}")
        if scan := self._cells.scan:
            slots, raw = {slot.alias: slot for slot in self._slots}, ", ".join(s.raw for s in self._slots)
            self._table.behind = Behind(
                lambda side: f"{scan} AS {side}({raw}, place)",
                lambda side, name: (
                    slots[name].read_from(f"{side}.", slots[name].index)
                    if name != "n"
                    else f"{side}.place + 1"
                ),
            )

    def _store(self) -> None:
        """Stores the table as its sample suggests, then mends the columns that turn out otherwise."""
        self._guess()
        self._make_sure()
        stored, doubtful = self._first_pass()
        if doubtful:
            stored = self._second_pass(stored, doubtful)
        aliases = ", ".join(slot.alias for slot in self._in_order())
        self._table.storage.append(stored)
        # Numbering by rowid lets all threads read the file, which row_number() would not.
        self._table.relation = self._database.view(f"SELECT rowid + 1 AS n, {aliases} FROM {stored}")
        self._table.behind = Behind(
            lambda side: f"{stored} AS {side}",
            lambda side, name: f"{side}.{name}" if name != "n" else f"{side}.rowid + 1",
        )

    def _guess(self) -> None:
        for slot in self._slots:
            if slot.text:
                slot.text.study(cell for row in self._cells.sample if (cell := row[slot.index]))
        evidence = evidence_of(slot.text for slot in self._slots if slot.text)
        for slot in self._slots:
            if slot.text:
                slot.reading = slot.text.guess(evidence)

    def _make_sure(self) -> None:
        """One pattern for each line costs a third as much as one for each cell."""
        patterns = {
            slot.index: pattern
            for slot in self._slots
            if slot.reading and slot.reading.spelling and (pattern := slot.reading.spelling.sure)
            if slot.cell_sql() == slot.raw
        }
        if patterns and self._cells.all_match and self._cells.all_match(patterns):
            for index in patterns:
                self._slots[index].is_sure = True

    def _first_pass(self) -> tuple[str, list[_Slot]]:
        """Returns the stored rows, and the columns that are not done."""
        inner, outer, totals = ["*"], [], ["count(*)"]
        for slot in self._slots:
            converted = f"v{slot.index}"
            is_open = slot.text is not None and slot.reading is None
            inner.append(f"{slot.raw if is_open else slot.converted_sql()} AS {converted}")
            outer.append(self._output(slot, converted if is_open else slot.value_sql(converted)))
            if misfit := slot.misfit_sql(converted):
                outer.append(f"{misfit} AS m{slot.index}")
            totals += [f"count({slot.alias})", f"bool_or(m{slot.index})" if misfit else str(is_open)]
        stored = self._database.store(
            f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM ({self._cells.query}))"
        )
        [(self._table.rows, *found)] = self._database.fetch(f"SELECT {', '.join(totals)} FROM {stored}")
        doubtful = []
        for slot, present, is_doubtful in zip(self._slots, found[::2], found[1::2], strict=True):
            slot.is_blank = slot.source_type == UNTYPED and not present and not is_doubtful
            if is_doubtful:
                doubtful.append(slot)
        return stored, doubtful

    def _second_pass(self, first: str, doubtful: list[_Slot]) -> str:
        kept = [slot for slot in doubtful if slot.text and slot.reading is None]
        lost = [slot.raw for slot in doubtful if slot not in kept]
        again = [self._database.store(f"SELECT {', '.join(lost)} FROM ({self._cells.query})")] if lost else []
        raw = "".join(f", {slot.alias} AS {slot.raw}" for slot in kept)
        joined = f"SELECT {first}.rowid + 1 AS n, *{raw} FROM {' POSITIONAL JOIN '.join([first, *again])}"
        # Filters must not reach the sides of a positional join, so queries that filter get a copy.
        source = self._database.store(f"SELECT n, {', '.join(slot.raw for slot in doubtful)} FROM ({joined})")
        self._settle(source, doubtful)
        mended = {slot.index: slot.value_sql(slot.converted_sql()) for slot in doubtful}
        values = ", ".join(self._output(slot, mended.get(slot.index, slot.alias)) for slot in self._slots)
        stored = self._database.store(f"SELECT {values} FROM ({joined})")
        self._database.drop(first, source, *again)
        return stored

    def _settle(self, source: str, slots: list[_Slot]) -> None:
        """Decides how to read these columns from all their cells, and sets their misfits aside."""
        if not slots:
            return
        counts = ", ".join(f"count({slot.raw})" for slot in slots if slot.text)
        present = iter(self._database.fetch(f"SELECT {counts} FROM {source}")[0] if counts else ())
        for slot in slots:
            if slot.text and next(present):
                slot.text.survey(self._database, f"SELECT n, {slot.raw_text} AS text FROM {source}")
            elif slot.text:
                slot.text.study([])
        evidence = evidence_of(slot.text for slot in self._slots if slot.text)
        for slot in slots:
            if slot.text:
                slot.reading = slot.text.decide(evidence, self._label)
        self._set_misfits_aside(source, slots)

    def _set_misfits_aside(self, source: str, slots: list[_Slot]) -> None:
        totals = []
        for slot in slots:
            misfit = slot.misfit_sql(slot.converted_sql()) or "false"
            totals += [f"count({slot.cell_sql()})", f"count(CASE WHEN {misfit} THEN 1 END)"]
        [found] = self._database.fetch(f"SELECT {', '.join(totals)} FROM {source}")
        for slot, present, misfits in zip(slots, found[::2], found[1::2], strict=True):
            slot.is_blank = slot.source_type == UNTYPED and not present
            if misfits and slot.type is DataType.INTEGER and not slot.text and may_be_wide(slot.source_type):
                slot.is_wide = True
                slot.is_wide = self._count_misfits(source, slot) < misfits
                misfits = self._count_misfits(source, slot)
            if misfits:
                cells = self._database.store(
                    f"SELECT n, {slot.raw_text} AS text {self._misfits(source, slot)}"
                )
                self._table.misfits[slot.request.name] = misfits
                self._table.misfit_relations[slot.request.name] = cells
                self._table.storage.append(cells)

    def _count_misfits(self, source: str, slot: _Slot) -> int:
        return int(self._database.fetch(f"SELECT count(*) {self._misfits(source, slot)}")[0][0])

    @staticmethod
    def _misfits(source: str, slot: _Slot) -> str:
        return f"FROM {source} WHERE {slot.misfit_sql(slot.converted_sql())}"

    @staticmethod
    def _output(slot: _Slot, value: str) -> str:
        return f"{value} AS {slot.alias}"

    def _in_order(self) -> list[_Slot]:
        return sorted(self._slots, key=lambda slot: slot.alias[0])

    def _check_timezone(self, zone: str) -> None:
        try:
            self._database.fetch(f"SELECT timezone({sql_text(zone)}, TIMESTAMP '2000-01-01') IS NULL")
        except duckdb.Error:
            known = [name for (name,) in self._database.fetch("SELECT name FROM pg_timezone_names()")]
            hint = did_you_mean(zone, known) or "Use a name such as Europe/Madrid."
            raise PipeproofError(f"unknown time zone {zone!r}", Position(self._label), hint) from None
