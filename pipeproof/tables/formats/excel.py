"""Excel workbooks."""

from __future__ import annotations

import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.extras import import_extra
from pipeproof.tables.database import reason_of
from pipeproof.tables.formats.layout import find_header, notes_on_titles
from pipeproof.tables.formats.spool import SAMPLE_ROWS, spool_values, text_of
from pipeproof.tables.limits import check_expansion
from pipeproof.tables.loading.loader import Cells
from pipeproof.tables.source import FileSource, Header

_COVER_LINES = 5
_FORMULA_WITHOUT_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")


class ExcelSource(FileSource):
    keeps_empty_text = False

    def _read_header(self) -> Header:
        return self._content[0]

    def _read_cells(self) -> Cells:
        return self._content[1]

    @cached_property
    def _content(self) -> tuple[Header, Cells]:
        with self._workbook(data_only=True) as workbook:
            sheet = self._sheet(workbook)
            rows = list(_rows_of(sheet))
        self._check_formulas(sheet.title)
        while rows and not rows[-1]:
            rows.pop()  # formatted, but empty
        skip = self.dialect.skip or 0
        if len(rows) <= skip:
            raise self._error(f"the sheet {sheet.title!r} is empty")
        width = max(map(len, rows[skip:]))
        texts = [[text_of(cell) or "" for cell in _padded(row, width)] for row in rows[: skip + SAMPLE_ROWS]]
        if self.dialect.header is False:
            names, start = [f"column{number}" for number in range(1, width + 1)], skip
        else:
            if self.dialect.skip is None:
                skip = find_header(texts)
                self._notes += notes_on_titles(" ".join(row) for row in texts[:skip])
            names, start = texts[skip], skip + 1
        cells = spool_values(self.database, (_padded(row, width) for row in rows[start:]), width)
        return Header(names, cells.sample, start), cells

    @contextmanager
    def _workbook(self, data_only: bool) -> Iterator[Any]:
        openpyxl = import_extra("openpyxl", "excel", self.label)
        try:
            with zipfile.ZipFile(self.path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_expansion(self.path.stat().st_size, unpacked, Position(self.label))
            with self.path.open("rb") as file, warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
                with closing(workbook):
                    yield workbook
        except PipeproofError:
            raise
        except Exception as error:  # openpyxl lets through whatever a damaged file sets off
            raise self._error(f"cannot read the workbook: {reason_of(error)}") from None

    def _sheet(self, workbook: Any) -> Any:
        sheets = {sheet.title: sheet for sheet in workbook.worksheets}
        if (name := self.dialect.sheet) is not None:
            if name not in sheets:
                hint = did_you_mean(name, sheets) or f"Its sheets are {', '.join(map(repr, sheets))}."
                raise self._error(f"the workbook has no sheet {name!r}", hint)
            return sheets[name]
        used = [each for each in sheets.values() if each.sheet_state == "visible" and any(_rows_of(each))]
        chosen = next(itertools.chain(itertools.filterfalse(_is_cover, used), used, workbook.worksheets))
        if len(used) > 1:
            self._notes.append(
                f"of {len(used)} sheets, {chosen.title!r} is read; the dialect option sheet chooses another"
            )
        return chosen

    def _check_formulas(self, title: str) -> None:
        """A formula that a library wrote has no result, and would pass for an empty cell."""
        with zipfile.ZipFile(self.path) as archive:
            members = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
            if not any(_FORMULA_WITHOUT_RESULT.search(archive.read(name)) for name in members):
                return
        with self._workbook(data_only=False) as formulas, self._workbook(data_only=True) as results:
            cells = (itertools.chain.from_iterable(book[title].iter_rows()) for book in (formulas, results))
            for formula, result in zip(*cells, strict=False):
                if formula.data_type == "f" and result.value is None and result.data_type == "n":
                    message = f"the formula in cell {formula.coordinate} has never been calculated"
                    raise self._error(message, "Open the workbook in a spreadsheet program, and save it.")


def _rows_of(sheet: Any) -> Iterator[list[object]]:
    sheet.reset_dimensions()  # some writers state too small a range
    for cells in sheet.iter_rows(values_only=True):
        row = [_value_of(cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        yield row


def _is_cover(sheet: Any) -> bool:
    """A few lines of prose, such as where the data came from."""
    rows = list(itertools.islice(filter(None, _rows_of(sheet)), _COVER_LINES + 1))
    is_prose = all(len(row) == 1 and isinstance(row[0], str) for row in rows)
    return len(rows) <= _COVER_LINES and is_prose and " " in str(rows[0][0])


def _value_of(cell: object) -> object:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()  # Excel keeps a date as its midnight
    return None if cell == "" else cell


def _padded(row: list[object], width: int) -> list[object]:
    return (row + [None] * width)[:width]
