"""Finding the separator and the header among the first lines of a file."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pipeproof.tables.dialect import Dialect
from pipeproof.tables.limits import MAX_LINE_LENGTH

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|,"  # the comma loses a tie, since it also stands in numbers and in prose
_RARE_SEPARATORS = "\x01\x1f^~: "
_LINES_TO_JUDGE = 100
_NUMBER_OR_DATE = re.compile(r"\s*[+-]?[.,]?\d[\d.,:/ -]*([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Layout:
    separator: str
    quote: str = '"'
    escape: str = ""
    skip: int = 0
    """The number of lines above the header."""
    is_spaced: bool = False
    """A space follows every separator."""

    def reader(self, lines: Iterable[str], strict: bool = False) -> Reader:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.is_spaced,
            strict=strict,
        )


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The index of the header: the first row with text, unless that is a title above a likelier one."""
    filled = [index for index, row in enumerate(rows) if is_filled(row)]
    if not filled:
        return 0
    width = _usual_width([rows[index] for index in filled])
    used = max(sum(bool(cell.strip()) for cell in rows[index]) for index in filled)
    first = filled[0]
    index = next((index for index in filled if not _is_title(rows[index], width, used)), first)
    if 1 < len(rows[first]) == width - 1:  # as likely a header that lacks a name, so the rows must tell
        has_numbers = any(is_number_or_date(cell) for row in rows[index + 1 :] for cell in row)
        index = index if has_numbers and rows[index][-1].strip() else first
    return index if _may_be_header(rows[index], used) else first


def is_number_or_date(cell: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(cell) is not None


def notes_on_titles(lines: Iterable[str]) -> list[str]:
    titles = [text for line in lines if (text := line.strip(' \t\r\n,;|"')) and not text.startswith("sep=")]
    more = f" and {len(titles) - 1} more" if len(titles) > 1 else ""
    return [f"above the header, the line {titles[0][:60]!r}{more} is taken for a title"] if titles else []


def is_filled(row: Sequence[str]) -> bool:
    return any(cell.strip() for cell in row)


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(len(row) for row in rows)
    if len(rows) > 1 and len(rows[-1]) == len(rows[-2]) > 1:
        counts[1] = 0  # a preamble may have more lines than a short table
    return max(counts, key=lambda width: (counts[width], width))


def _is_title(row: Sequence[str], width: int, used: int) -> bool:
    if row[0].startswith("#") and len(row) != width:
        return True
    if len(row) < width:
        return True
    count = sum(bool(cell.strip()) for cell in row)
    return not row[-1].strip() and count < used and (count == 1 or (count == 2 and used > 3))


def _may_be_header(row: Sequence[str], used: int) -> bool:
    names = [cell.strip() for cell in row if cell.strip()]
    numbers = [name for name in names if is_number_or_date(name)]
    are_years = len(names) > len(numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", name) for name in numbers)
    return len(names) >= used - 1 and (not numbers or are_years)


def detect_layout(lines: Sequence[str], dialect: Dialect) -> Layout:
    skip, separator = dialect.skip or 0, dialect.separator
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*[\r\n]*', lines[0], re.IGNORECASE)):
        skip, separator = max(skip, 1), separator or stated[1]
    lines = lines[skip : skip + _LINES_TO_JUDGE]
    base = Layout(",", '"' if dialect.quote is None else dialect.quote, dialect.escape or "")
    finds_title = dialect.skip is None and dialect.header is not False
    trials = [
        _trial(replace(base, separator=each), lines, finds_title)
        for each in separator or _SEPARATORS
        if separator or (each != base.quote and any(each in line for line in lines))
    ]
    best = max(trials, key=_Trial.score, default=None)
    if best is None or (not separator and len(best.header) < 2):
        best = _rare_separator(base, lines) or _Trial(replace(base, separator="\x1f"), lines, False)
    layout = replace(best.layout, skip=skip + best.skip)
    return replace(layout, quote="'") if dialect.quote is None and best.is_single_quoted() else layout


def _trial(layout: Layout, lines: Sequence[str], finds_title: bool) -> _Trial:
    """Where a space follows every separator, it also stands before the quote that opens a cell."""
    spaced = _Trial(replace(layout, is_spaced=True), lines, finds_title)
    quote, separator = re.escape(layout.quote or '"'), re.escape(layout.separator)
    bare = re.sub(f"{quote}[^{quote}]*({quote}|$)", "\0", "".join(lines[spaced.skip :]))
    is_tight = re.search(rf"{separator}[^ \0\r\n{separator}]", bare)
    is_spaced = not is_tight and re.match(rf"[^\r\n]*{separator} ", bare)
    return spaced if is_spaced else _Trial(layout, lines, finds_title)


def _rare_separator(base: Layout, lines: Sequence[str]) -> _Trial | None:
    """Characters that are common in text count only between quotes, or where they evenly part numbers."""
    for separator in _RARE_SEPARATORS:
        if lines and separator in lines[0]:
            trial = _Trial(replace(base, separator=separator), lines, False)
            widths = {len(row) - len(trial.header) for row in trial.body}
            is_quoted = re.match(f'"[^"]*"{re.escape(separator)}"', lines[0]) is not None
            has_numbers = any(all(map(is_number_or_date, cells)) for cells in zip(*trial.body, strict=False))
            is_likely = has_numbers and (separator != " " or len(trial.header) > 2)
            is_even = len(trial.header) > 1 and widths <= {0}
            if is_quoted or (is_even and (is_likely or not separator.isprintable())):
                return trial
    return None


class _Trial:
    """The first lines, as they read with one separator."""

    def __init__(self, layout: Layout, lines: Sequence[str], finds_title: bool) -> None:
        self.layout = layout
        reader = layout.reader(lines)
        rows, starts = [], [0]
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
        first = next((index for index, row in enumerate(rows) if len(row) > 1 or is_filled(row)), 0)
        index = find_header(rows) if finds_title else first
        if index > first and sum(len(row) == 1 for row in rows[index:]) * 4 > len(rows[index:]):
            index = first  # a single column, some of whose cells hold this character
        self.skip = starts[index]
        self.header = rows[index] if rows else []
        self.body = [row for row in rows[index + 1 :] if is_filled(row)]

    def score(self) -> tuple[bool, int, int]:
        width = len(self.header)
        fitting = sum(len(row) == width for row in self.body)
        is_torn = any(re.search(r'"[\t;|,]|[\t;|,]"', cell) for cell in self.header)
        return width > 1 and not is_torn, fitting, 0 if self.body else width

    def is_single_quoted(self) -> bool:
        return len(self.header) > 1 and all(re.fullmatch("'.*'", cell.strip()) for cell in self.header)
