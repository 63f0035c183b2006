"""Deciding how a column of text is to be read.

A sample suggests a reading, and the pass that stores the table holds every cell to it. Only a column in which
some cell disagrees, or about which the sample says too little, is surveyed in full.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from pipeproof.errors import PipeproofError, Position
from pipeproof.tables.database import Database, sql_text
from pipeproof.tables.dialect import Dialect, option_hint
from pipeproof.tables.loading.spellings import BLANKS, DECIMAL_POINT, Convention, Spelling, spellings_of
from pipeproof.tables.schema import Column

NOT_A_NUMBER = frozenset({"", "NaN", "nan", "NAN", "-nan", "NaT"})
MARKERS = NOT_A_NUMBER | {"NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL", "\\N"}
"""Missing in a column of numbers, truth values or times, and text in a column of text."""

_SAMPLE_SIZE = 24


class AmbiguousCells(PipeproofError):
    """A column can be read under either of two conventions."""

    def __init__(
        self, column: str, conventions: set[Convention], message: str, position: Position, hint: str
    ) -> None:
        super().__init__(message, position, hint)
        self.column, self.conventions = column, conventions


def sql_list(texts: Iterable[str]) -> str:
    return "(" + ", ".join(map(sql_text, sorted(texts))) + ")"


@dataclass(frozen=True)
class Reading:
    """How to turn the text of a column into values. With no spelling, it stays text."""

    spelling: Spelling | None = None
    markers: frozenset[str] = frozenset()
    """Those of MARKERS that the column holds."""
    trims: bool = False
    doubt: str = ""

    def cell_sql(self, text: str, missing: Collection[str]) -> str:
        """SQL for the text that is to be read, or NULL where the cell is missing."""
        absent = {*self.markers, *missing}
        if self.trims:
            text = trimmed(text)
            absent = {marker.strip(BLANKS) for marker in absent}
        return f"CASE WHEN {text} NOT IN {sql_list(absent)} THEN {text} END" if absent else text


def trimmed(text: str) -> str:
    padded = f"regexp_matches({text}, '^[{BLANKS}]|[{BLANKS}]$')"  # far cheaper than trim
    return f"CASE WHEN {padded} THEN trim({text}, '{BLANKS}') ELSE {text} END"


@dataclass
class TextColumn:
    """What is known about one column of text."""

    request: Column
    dialect: Dialect
    candidates: Sequence[Spelling] = ()
    """The spellings that match the most cells, best first."""
    values: list[str] = field(default_factory=list)
    markers: frozenset[str] = frozenset()
    trims: bool = False
    witness: tuple[int, str] | None = None
    """A cell whose value depends on which of the candidates is taken."""

    @property
    def _missing_words(self) -> frozenset[str]:
        is_literal = self.request.type is None and self.dialect.infer == "numbers"
        return frozenset({"", "NaN"}) if is_literal else MARKERS

    def study(self, sample: Iterable[str]) -> None:
        """Keeps the spellings that all of a sample matches."""
        cells = [cell for cell in dict.fromkeys(sample) if cell not in self.request.missing]
        texts = [cell.strip(BLANKS) for cell in cells]
        absent = self._missing_words | {marker.strip(BLANKS) for marker in self.request.missing}
        self.trims = texts != cells
        self.markers = self._missing_words.intersection(texts)
        self.values = [text for text in texts if text not in absent][:_SAMPLE_SIZE]
        self.candidates = [each for each in self._spellings() if all(map(each.matches, self.values))]

    def conventions(self) -> set[Convention]:
        """The conventions under which the column can be read, if it needs one."""
        if not self.values or not self.candidates or self.candidates[0].convention is None:
            return set()
        return {each.convention for each in self.candidates if each.convention}

    def guess(self, evidence: Collection[Convention]) -> Reading | None:
        """The reading that is right if every cell fits it, or None if the sample does not tell."""
        if not self.values:
            return None
        if not self.candidates:
            return None if self.request.type else Reading()
        conventions = self.conventions()
        if len(conventions) > 1 and len(conventions := conventions.intersection(evidence)) != 1:
            return None
        return self._reading(conventions)

    def survey(self, database: Database, cells: str) -> None:
        """Narrows the candidates by every cell. `cells` is a query for `n` and `text`."""
        present = f"SELECT n, text AS raw, {trimmed('text')} AS text FROM ({cells}) WHERE raw IS NOT NULL"
        distinct = database.store(
            f"SELECT min(n) AS n, count(*) AS k, raw, text FROM ({present}) GROUP BY ALL"
        )
        absent = sql_list(self._missing_words | {marker.strip(BLANKS) for marker in self.request.missing})
        values = f"(SELECT * FROM {distinct} WHERE text NOT IN {absent})"
        self.study(
            text for (text,) in database.fetch(f"SELECT text FROM {values} ORDER BY n LIMIT {_SAMPLE_SIZE}")
        )
        [(trims, markers)] = database.fetch(
            f"SELECT bool_or(raw <> text), list(text) FILTER (text IN {sql_list(MARKERS)}) FROM {distinct}"
        )
        self.trims, self.markers = bool(trims), frozenset(markers or ())
        if self.values:
            self._count_matches(database, values)
            self._find_witness(database, values)
        database.drop(distinct)

    def decide(self, evidence: Collection[Convention], label: str) -> Reading:
        """The reading of a surveyed column. `evidence` is what the table's other columns show."""
        if not self.request.type and not (self.values and self.candidates):
            return Reading()
        conventions = self.conventions()
        if len(conventions) < 2:
            return self._reading(conventions)
        if len(shown := conventions.intersection(evidence)) == 1:
            return self._reading(shown)
        if self.witness is None:
            return self._reading({DECIMAL_POINT} & conventions)
        row, text = self.witness
        if DECIMAL_POINT in conventions and "," not in text:
            return self._reading({DECIMAL_POINT}, doubt=text)
        is_number = DECIMAL_POINT in conventions
        doubt = "the comma marks decimals or thousands" if is_number else "the day or the month comes first"
        raise AmbiguousCells(
            self.request.name,
            conventions,
            f"row {row} of column {self.request.name!r} holds {text!r}, and no cell shows whether {doubt}",
            Position(label),
            option_hint(*(f"{key}={value}" for key, value in sorted(conventions))),
        )

    def note_on_strays(self, database: Database, cells: str) -> list[str]:
        """For a column inferred as text: names a cell that keeps it from the type of most others."""
        matches = {each: sum(map(each.matches, self.values)) for each in self._spellings()}
        best = max(matches, key=lambda each: (matches[each], each.type.is_inexact))
        if not self.values or matches[best] * 2 < len(self.values):
            return []
        present = f"SELECT n, text FROM ({cells}) WHERE {trimmed('text')} NOT IN {sql_list(MARKERS)}"
        judged = f"SELECT *, {best.value_sql(trimmed('text'))} IS NULL AS is_stray FROM ({present})"
        [(total, strays, row, text)] = database.fetch(
            f"""SELECT count(*), count(*) FILTER (is_stray), min(n) FILTER (is_stray),
                arg_min(text, n) FILTER (is_stray) FROM ({judged})"""
        )
        if not 0 < strays * 2 <= total or text.isdigit():  # leading zeros make a column of codes
            return []
        kind = "numbers" if best.type.is_numeric else f"of type {best.type}"
        return [
            f"column {self.request.name!r} is read as text: {total - strays:,} of its {total:,} values "
            f"are {kind}, but row {row} holds {text[:40]!r}"
        ]

    def _spellings(self) -> Sequence[Spelling]:
        return spellings_of(self.request.type, self.dialect, self.request.timezone)

    def _reading(self, conventions: Collection[Convention], doubt: str = "") -> Reading:
        spelling = next(each for each in self.candidates if not conventions or each.convention in conventions)
        return Reading(spelling, self.markers, self.trims, doubt)

    def _count_matches(self, database: Database, values: str) -> None:
        def count(conditions: Iterable[str]) -> tuple[int, ...]:
            sums = ", ".join(f"sum(CASE WHEN {condition} THEN k ELSE 0 END)" for condition in conditions)
            return database.fetch(f"SELECT {sums}, sum(k) FROM {values}")[0]

        # By pattern first: `1.125` among integers is a misfit, and no reason to take the point for thousands.
        spellings = self._spellings() if self.request.type else self.candidates
        if not spellings:
            return
        *matched, total = count(each.matches_sql("text") for each in spellings)
        best = [each for each, found in zip(spellings, matched, strict=True) if found == max(matched)]
        if not max(matched):
            self.candidates, self.values = (best[:1] if self.request.type else []), []
            return
        *read, _ = count(f"{each.value_sql('text')} IS NOT NULL" for each in best)
        ranked = sorted(zip(best, read, strict=True), key=lambda pair: -pair[1])
        self.candidates = [each for each, found in ranked if self.request.type or found == total]

    def _find_witness(self, database: Database, values: str) -> None:
        if len(conventions := self.conventions()) < 2:
            return
        one, other = (next(each for each in self.candidates if each.convention == c) for c in conventions)
        both = f"{one.matches_sql('text')} AND {other.matches_sql('text')}"
        differ = f"{one.value_sql('text')} IS DISTINCT FROM {other.value_sql('text')}"
        found = database.fetch(f"SELECT n, text FROM {values} WHERE {both} AND {differ} ORDER BY n LIMIT 1")
        self.witness = (found[0][0], found[0][1]) if found else None


def evidence_of(columns: Iterable[TextColumn]) -> set[Convention]:
    """The conventions that some column leaves no doubt about."""
    return {next(iter(found)) for column in columns if len(found := column.conventions()) == 1}


def notes_on(name: str, reading: Reading, doubts_point: bool) -> list[str]:
    if reading.spelling is None:
        return []
    notes = []
    if markers := sorted(reading.markers - NOT_A_NUMBER):
        notes.append(f"in column {name!r}, {' and '.join(map(repr, markers))} is read as missing")
    if reading.spelling.remark:
        notes.append(f"column {name!r} is read as {reading.spelling.remark}")
    if reading.doubt and doubts_point:
        notes.append(
            f"in column {name!r}, {reading.doubt!r} is read with a decimal point; "
            "if the point marks thousands, state the dialect option decimal=comma"
        )
    return notes
