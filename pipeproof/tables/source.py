"""What every source of a table offers, and how its header becomes the names of columns."""

from __future__ import annotations

import hashlib
import itertools
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import duckdb

from pipeproof.errors import PipeproofError, Position
from pipeproof.tables.database import Database, reason_of
from pipeproof.tables.dialect import Dialect, option_hint
from pipeproof.tables.limits import check_columns
from pipeproof.tables.loading.loader import UNTYPED, Cells, Loader
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.table import Table

_PANDAS_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?")
_ARROW_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_KNIME_ID = re.compile(r"Row\d+.*")


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    """As the source has them: blank and repeated ones included."""
    sample: Sequence[Sequence[str | None]] = ()
    line: int = 0


class Source(ABC):
    """A table that has been found but not yet read."""

    is_ordered = True
    """Whether the order of the rows means anything."""
    keeps_empty_text = True
    """Whether the format tells an empty text from a missing cell."""

    def __init__(self, database: Database, label: str, dialect: Dialect) -> None:
        self.database = database
        self.label = label
        """Names the source in messages and reports. It never holds a credential."""
        self.dialect = dialect
        self._notes: list[str] = []

    @property
    def names(self) -> list[str]:
        """The names of the columns, without row labels that a writer added."""
        return [name for name, is_hidden in self._columns if not is_hidden]

    @property
    def all_names(self) -> list[str]:
        return [name for name, _ in self._columns]

    def fingerprint(self) -> str:
        """A SHA-256 digest, in hexadecimal: of a file's bytes, or else of the names and the cells."""
        with self._reading():
            cells = self._read_cells()
            row = ", ".join(f"t{index}::VARCHAR" for index in range(len(cells.sql_types)))
            place = "row_number() OVER ()" if self.is_ordered else "0"
            digests = f"SELECT md5_number(to_json([{place}::VARCHAR, {row}])) AS d FROM ({cells.query})"
            sums = self.database.fetch(f"SELECT sum((d >> 64)::HUGEINT), count(*) FROM ({digests})")
        return hashlib.sha256(repr((self.names, sums)).encode()).hexdigest()

    def load(self, columns: Sequence[Column] = ()) -> Table:
        """Loads every column: those listed as they ask, and the others with inferred types.

        Row labels that are listed become ordinary columns.
        """
        asked = {column.name.strip(): column for column in columns} | {
            column.name: column for column in columns
        }
        requests, aliases, taken = [], [], set(self.all_names)
        numbers = {"c": itertools.count(), "h": itertools.count()}
        for name, is_hidden in self._columns:
            kind = "h" if is_hidden and name not in asked else "c"
            request = asked.get(name, Column(name))
            # A name that is asked for with spaces at its ends keeps them, unless another column has it.
            requests.append(replace(request, name=name) if request.name in taken else request)
            aliases.append(f"{kind}{next(numbers[kind])}")
        with self._reading():
            table = self._load(requests, aliases)
        table.notes[:0] = dict.fromkeys(self._notes)
        for column in table.hidden:
            if not column.is_blank:
                table.notes.append(f"the column {column.name!r} is set aside, as row labels")
        if not self.keeps_empty_text:
            _note_empty_rows(table)
        return table

    def checked_cells(self) -> Cells:
        """The cells, by a query that is known to work, for a source that is part of another."""
        with self._reading():
            return self._read_cells()

    def portable_cells(self) -> Cells | None:
        """The cells by an untried query that needs only the user's files, so another machine can run it."""
        return None

    @abstractmethod
    def _read_header(self) -> Header: ...

    @abstractmethod
    def _read_cells(self) -> Cells: ...

    def _load(self, requests: Sequence[Column], aliases: Sequence[str]) -> Table:
        cells = self._read_cells()
        if self.dialect.skip_empty_rows:
            cells = _without_empty_rows(cells)
        requests = [
            self._label_request(index, request) if alias[0] == "h" and sql_type == UNTYPED else request
            for index, (request, alias, sql_type) in enumerate(
                zip(requests, aliases, cells.sql_types, strict=True)
            )
        ]
        return Loader(self.database, self.label, cells, self.dialect, requests, aliases).load()

    def _label_request(self, index: int, request: Column) -> Column:
        """Row labels are numbers or text, so that nothing about them can be ambiguous."""
        is_counted = all((row[index] or "").isdigit() for row in self._header.sample)
        return request if is_counted else replace(request, type=DataType.STRING)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._error(f"cannot read the file: {error.strerror or error}") from None
        except duckdb.Error as error:
            raise self._error(f"cannot read the table: {reason_of(error)}") from None

    def _error(self, message: str, hint: str | None = None, line: int = 0) -> PipeproofError:
        return PipeproofError(message, Position(self.label, line), hint)

    @cached_property
    def _header(self) -> Header:
        with self._reading():
            header = self._read_header()
        if not header.names:
            raise self._error("the table has no columns")
        check_columns(len(header.names), Position(self.label, header.line))
        return header

    @cached_property
    def _columns(self) -> list[tuple[str, bool]]:
        """The name of each column of the source, and whether it is set aside."""
        header = replace(self._header, names=_trimmed(self._header.names))
        hidden = [_is_row_label(header, index) for index in range(len(header.names))]
        hidden[0] |= header.names[0] == self.dialect.row_labels
        names = [name or f"Unnamed: {index}" for index, name in enumerate(header.names)]
        if all(hidden):
            hidden[-1] = False
        shown = Counter(name for name, is_hidden in zip(names, hidden, strict=True) if not is_hidden)
        for name, count in shown.items():
            if count > 1:
                hint = "Rename one of them. Or is this row not the header?  " + option_hint(
                    "skip=N", "header=false"
                )
                raise self._error(f"the header has {count} columns named {name!r}", hint, header.line)
        # pandas writes a new unnamed index in front of one that it read as "Unnamed: 0".
        if not header.names[0] and names[0] in names[1:]:
            names[0] = ""
        return list(zip(names, hidden, strict=True))


def _trimmed(names: Sequence[str]) -> list[str]:
    """Spaces around a name are dropped, unless nothing else tells it from another."""
    names = [name.lstrip("\ufeff") for name in names]  # a byte order mark that an earlier reader kept
    counts = Counter(name.strip() for name in set(names))
    return [name if counts[name.strip()] > 1 and name.strip() else name.strip() for name in names]


def _note_empty_rows(table: Table) -> None:
    if table.hidden or table.misfits or len(table.columns) < 2:
        return
    empty = " AND ".join(f"c{index} IS NULL" for index in range(len(table.columns)))
    [(count, first)] = table.database.fetch(f"SELECT count(*), min(n) FROM {table.relation} WHERE {empty}")
    advice = "they are kept, unless the dialect option skipEmptyRows is true"
    table.empty_rows = count
    if count:
        table.notes.append(f"rows without any value: {count:,}, the first being row {first}; {advice}")


def _is_row_label(header: Header, index: int) -> bool:
    name = header.names[index]
    if _ARROW_INDEX.fullmatch(name):
        return True
    if not name and header.sample and not any(row[index] for row in header.sample):
        return True  # left by a separator at the end of each line
    if index == 0 and name.lower().replace(" ", "") == "rowid":
        return name == "row ID" or all(_KNIME_ID.fullmatch(row[0] or "") for row in header.sample or [[""]])
    return all(_PANDAS_INDEX.fullmatch(earlier) for earlier in itertools.islice(header.names, index + 1))


def _without_empty_rows(cells: Cells) -> Cells:
    raw = [f"t{index}" for index in range(len(cells.sql_types))]
    texts = ", ".join(f"{name}::VARCHAR" for name in raw)
    query = f"SELECT {', '.join(raw)} FROM ({cells.query}) WHERE concat({texts}) <> ''"
    return replace(cells, query=query, is_numbered=False, scan=None, encoded={})


class FileSource(Source):
    def __init__(self, database: Database, label: str, dialect: Dialect, path: Path) -> None:
        super().__init__(database, label, dialect)
        self.path = path

    def fingerprint(self) -> str:
        with self._reading():
            return digest_of(self.path)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
