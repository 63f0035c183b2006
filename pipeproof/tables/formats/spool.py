"""Handing DuckDB the rows that only Python can read, through a scratch file."""

from __future__ import annotations

import csv
import datetime
import math
import numbers
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from pipeproof.tables.database import Database, sql_path
from pipeproof.tables.limits import MAX_LINE_LENGTH
from pipeproof.tables.loading.loader import UNTYPED, Cells

SAMPLE_ROWS = 500
FIRST_LINE = "header\n"
"""Starts every scratch file: DuckDB takes the first line break, even one in quotes, for the line end."""


def scan_csv(path: Path, width: int, options: str) -> str:
    columns = ", ".join(f"t{index}: 'VARCHAR'" for index in range(width))
    return f"""SELECT * FROM read_csv({sql_path(path)}, auto_detect = false, hive_partitioning = false,
        strict_mode = true, columns = {{{columns}}}, {options})"""


def scan_spooled(path: Path, width: int, keeps_empty_text: bool) -> str:
    longest = min(2 * MAX_LINE_LENGTH, path.stat().st_size + 1024)
    options = f"""header = true, delim = ',', quote = '"', escape = '"', compression = 'none',
        max_line_size = {longest}, buffer_size = {longest + 1024},
        allow_quoted_nulls = {not keeps_empty_text}"""
    return scan_csv(path, width, options)


def spool_text(database: Database, rows: Iterable[Sequence[str]], width: int) -> str:
    """Returns a query for the rows, in which empty text is NULL."""
    path = database.scratch_path("rows")
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(FIRST_LINE)
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return scan_spooled(path, width, keeps_empty_text=False)


def spool_values(database: Database, rows: Iterable[Sequence[object]], width: int) -> Cells:
    """For formats in which each cell has a type of its own."""
    path = database.scratch_path("rows")
    sample: list[list[str | None]] = []
    with_numbers: set[int] = set()
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(FIRST_LINE)
        for row in rows:
            texts = [text_of(cell) for cell in row]
            with_numbers.update(index for index, cell in enumerate(row) if type(cell) is float)
            if len(sample) < SAMPLE_ROWS:
                sample.append(texts)
            file.write(",".join("" if t is None else '"' + t.replace('"', '""') + '"' for t in texts) + "\n")
    query = scan_spooled(path, width, keeps_empty_text=True)
    return Cells(query, [UNTYPED] * width, sample, with_numbers=with_numbers)


def text_of(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Decimal | numbers.Real) and not isinstance(value, int) and math.isnan(value):
        return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)
