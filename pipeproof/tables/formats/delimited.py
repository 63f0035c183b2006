"""CSV and its relatives.

DuckDB reads a tidy file where it lies. Any other is first rewritten by Python's `csv` module, which is
slower, but takes mixed line ends and other encodings, and can say exactly what is wrong with a line.
"""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property

import duckdb

from pipeproof.tables.database import sql_text
from pipeproof.tables.dialect import option_hint
from pipeproof.tables.formats.layout import Layout, detect_layout, is_filled, notes_on_titles
from pipeproof.tables.formats.spool import SAMPLE_ROWS, scan_csv, spool_text
from pipeproof.tables.formats.streams import TextFile
from pipeproof.tables.limits import MAX_LINE_LENGTH
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.loading.spellings import BLANKS
from pipeproof.tables.loading.text import trimmed
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.source import FileSource, Header
from pipeproof.tables.table import Table

_SAMPLE_CHARACTERS = 1 << 20
LEAST_BYTES_BY_LINE = 2 << 20
_MOST_COLUMNS_BY_LINE = 100
_NUMBER_OR_WORD_OF_R = re.compile(r"[-+\d.,e: ]*|NA|NaN|-?Inf|TRUE|FALSE")


class DelimitedSource(FileSource):
    keeps_empty_text = False
    _rewritten: str | None = None

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.path, self.label, self.dialect.encoding)

    @cached_property
    def _first_lines(self) -> list[str]:
        lines, size = [], 0
        wanted = (self.dialect.skip or 0) + SAMPLE_ROWS
        with closing(self._file.lines()) as all_lines:
            for line in itertools.islice(all_lines, wanted):
                lines.append(line)
                size += len(line)
                if size > _SAMPLE_CHARACTERS and len(lines) > wanted - SAMPLE_ROWS + 10:
                    break
        if not any(line.strip() for line in lines[self.dialect.skip or 0 :]):
            raise self._error("the file is empty: it has not even a header")
        return lines

    @cached_property
    def _layout(self) -> Layout:
        return detect_layout(self._first_lines, self.dialect)

    def _read_header(self) -> Header:
        layout = self._layout
        try:
            first, *rows = layout.reader(self._first_lines[layout.skip :])
        except (csv.Error, ValueError) as error:
            raise self._error(f"cannot read the header: {error}", line=layout.skip + 1) from None
        if len(self._first_lines) >= SAMPLE_ROWS or sum(map(len, self._first_lines)) > _SAMPLE_CHARACTERS:
            rows = rows[:-1]  # the last may be cut short
        names = list(first)
        rows = [row for row in rows if is_filled(row)]
        if self.dialect.header is False:
            names, rows = [f"column{number}" for number in range(1, len(first) + 1)], [first, *rows]
        elif self._lacks_name_for_labels(names, rows):
            names.insert(0, "")
        elif self.dialect.header is None and any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in names):
            self._notes.append(
                "the header holds numbers; if it is a row, state the dialect option header=false"
            )
        self._notes += notes_on_titles(self._first_lines[: layout.skip]) if self.dialect.skip is None else []
        return Header(names, [row + [""] * (len(names) - len(row)) for row in rows], layout.skip + 1)

    def _lacks_name_for_labels(self, names: list[str], rows: list[list[str]]) -> bool:
        """R's write.table quotes its row names, and gives them no header."""
        is_wider = (
            bool(rows) and all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
        )
        lines = self._first_lines[self._layout.skip : self._layout.skip + 2]
        return is_wider and all(line.startswith('"') for line in lines)

    def _load(self, requests: Sequence[Column], aliases: Sequence[str]) -> Table:
        if self._rewritten is None and not self._looks_tidy():
            self._rewrite()
        try:
            table = super()._load(requests, aliases)
        except (duckdb.InvalidInputException, duckdb.IOException):
            if self._rewritten is not None:
                raise
            self._rewrite()
            table = super()._load(requests, aliases)
        self._notes += self._file.notes
        return table

    def _looks_tidy(self) -> bool:
        layout, lines = self._layout, self._first_lines[: self._layout.skip + 1]
        # DuckDB takes the first line break for the file's line end, and loses rows if that was in quotes.
        has_break_in_quotes = any(line.count(layout.quote or "\n\n") % 2 for line in lines)
        return (
            self._file.encoding == "utf-8"
            and self._file.compression in (None, "gzip")
            and len({line[len(line.rstrip("\r\n")) :] for line in self._first_lines} - {""}) < 2
            and not (has_break_in_quotes or layout.is_spaced or layout.escape or layout.skip)
        )

    def checked_cells(self) -> Cells:
        self.load([Column(name, DataType.STRING) for name in self.names]).release()
        return self._read_cells()

    def portable_cells(self) -> Cells | None:
        return self._read_cells() if self._rewritten is None and self._looks_tidy() else None

    def _read_cells(self) -> Cells:
        width = len(self._header.names)
        query = self._rewritten or self._direct_query(width)
        sample = self._header.sample
        if self.dialect.trim:
            cells = (f"nullif({trimmed(f't{index}')}, '') AS t{index}" for index in range(width))
            query = f"SELECT {', '.join(cells)} FROM ({query})"
            sample = [[cell and cell.strip(BLANKS) for cell in row] for row in sample]
        all_match = None if self._rewritten else self._all_match
        return Cells(
            query, [UNTYPED] * width, sample, doubts_point=self._layout.separator == ";", all_match=all_match
        )

    def _all_match(self, patterns: Mapping[int, str]) -> bool:
        """Each line has as many cells as the header, so no pattern can reach past its own."""
        width, layout = len(self._header.names), self._layout
        is_worthwhile = self.path.stat().st_size >= LEAST_BYTES_BY_LINE and width <= _MOST_COLUMNS_BY_LINE
        if not is_worthwhile or self._file.compression or layout.quote != '"' or len(layout.separator) > 1:
            return False
        separator = rf"\x{{{ord(layout.separator):x}}}"
        cells = (
            f'(?:{patterns[index]}|"(?:{patterns[index]})?")?'
            if index in patterns
            else f'(?:[^{separator}"]*|"(?:[^"]|"")*")'
            for index in range(width)
        )
        options = f"header = {self.dialect.header is not False}, delim = chr(1), quote = '', escape = ''"
        lines = scan_csv(self.path, 1, f"{options}, compression = 'none'")
        try:
            return not self.database.fetch(
                f"SELECT 1 FROM ({lines}) WHERE NOT regexp_full_match(t0, {sql_text(separator.join(cells))})"
                " LIMIT 1"
            )
        except duckdb.Error:  # reading the cells will say what is wrong
            return False

    def _direct_query(self, width: int) -> str:
        layout = self._layout
        options = (
            f"header = {self.dialect.header is not False}, delim = {sql_text(layout.separator)}, "
            f"quote = {sql_text(layout.quote)}, escape = {sql_text(layout.quote)}, "
            f"compression = '{self._file.compression or 'none'}'"
        )
        if not self._is_from_r():
            return scan_csv(self.path, width, options)
        self._notes.append("NA without quotes is read as missing, as R writes it")
        cells = ", ".join(f"nullif(t{index}, '') AS t{index}" for index in range(width))
        options += ", nullstr = 'NA', allow_quoted_nulls = false"
        return f"SELECT {cells} FROM ({scan_csv(self.path, width, options)})"

    def _is_from_r(self) -> bool:
        """Whether all text is in quotes, so that a bare NA is none."""
        header, *body = self._first_lines
        if not header.startswith('"') or not any("NA" in line for line in body):
            return False
        bare = re.sub(r'"[^"]*("|$)', "\0", "".join(body))
        cells = set(re.split(f"[\0\r\n{re.escape(self._layout.separator)}]", bare))
        return "\0" in bare and "NA" in cells and all(map(_NUMBER_OR_WORD_OF_R.fullmatch, cells))

    def _rewrite(self) -> None:
        self._file.check_encoding()
        self._rewritten = spool_text(self.database, self._rows(), len(self._header.names))

    def _rows(self) -> Iterator[list[str]]:
        layout, width = self._layout, len(self._header.names)
        reader = layout.reader(itertools.islice(self._file.lines(), layout.skip, None), strict=True)
        short, first_short, line = 0, 0, layout.skip + 1
        try:
            for row in reader:
                is_header = line == layout.skip + 1 and self.dialect.header is not False
                if len(row) > width and is_filled(row[width:]):
                    message = f"the row has {len(row)} cells, but the header has {width}"
                    hint = "Put quotes around cells that hold the separator. Or was the layout misjudged? "
                    raise self._error(message, hint + option_hint("separator=CHARACTER", "skip=N"), line)
                if not is_header and (len(row) > 1 or width == 1 or is_filled(row)):
                    if len(row) < width:
                        short, first_short = short + 1, first_short or line
                    yield row if len(row) == width else (row + [""] * width)[:width]
                line = layout.skip + reader.line_num + 1
        except csv.Error as error:
            raise self._error(_quote_fault(error), option_hint("quote=none", "'escape=\\'"), line) from None
        if short:
            self._notes.append(
                f"rows with fewer cells than the header: {short:,}, the first on line {first_short}; "
                "their last cells are read as missing"
            )


def _quote_fault(error: csv.Error) -> str:
    if "expected after" in str(error):
        return "text follows the quote that closes a cell"
    if "field larger" in str(error):
        return f"a cell is longer than the limit of {MAX_LINE_LENGTH >> 20} MiB, or its quote is never closed"
    return "a quote in this row is never closed"
