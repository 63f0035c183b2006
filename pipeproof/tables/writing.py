"""Taking rows out of the database, as a file or as a pandas frame.

`rows` is the name of a relation, or a query. Its columns are matched to `names` by position, except that a
loaded table's relation gives its `c0`, `c1`, ... in the order of `n`.
"""

from __future__ import annotations

import csv
import gzip
import io
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb

from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.files import replacing
from pipeproof.tables.database import Database, reason_of, sql_name, sql_text

# A spreadsheet would run text that starts so as a formula. A signed number is harmless.
_FORMULA = r"^[\t\r]|^\s*[=+@-]"
_NUMBER = r"[+-]\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?"
_PANDAS_TYPES = {
    "VARCHAR": "string",
    "BIGINT": "Int64",
    "INTEGER": "Int64",
    "DOUBLE": "Float64",
    "BOOLEAN": "boolean",
}


def write_table(
    database: Database, rows: str, names: Sequence[str], path: Path, *, for_spreadsheets: bool = False
) -> None:
    """Writes Parquet if the name ends in `.parquet`, else CSV (`.tsv` with tabs, `.gz` compressed).

    With `for_spreadsheets`, a CSV file is marked as UTF-8, and text that looks like a formula gets a `'`.
    """
    query, sql_types = _positional(database, rows, len(names))
    with replacing(path) as target:
        try:
            if path.suffix.lower() in (".parquet", ".pq"):
                _write_parquet(database, query, sql_types, names, target, str(path))
            else:
                _write_csv(database, query, sql_types, names, target, path.name.lower(), for_spreadsheets)
        except (duckdb.IOException, duckdb.ConversionException) as error:
            raise PipeproofError(f"cannot write the file: {reason_of(error)}", Position(str(path))) from None


def to_pandas(database: Database, rows: str, names: Sequence[str]) -> Any:
    """A frame with nullable types, so that a gap turns no integer into a double. Times are in UTC."""
    import pandas as pd

    query, sql_types = _positional(database, rows, len(names))
    cells = ", ".join(f"c{i}{'::VARCHAR' * (each == 'HUGEINT')} AS c{i}" for i, each in enumerate(sql_types))
    frame = database.connection.execute(f"SELECT {cells} FROM ({query})").df(date_as_object=True)
    for name, sql_type in zip(frame.columns, sql_types, strict=True):
        if sql_type in _PANDAS_TYPES:
            frame[name] = frame[name].astype(_PANDAS_TYPES[sql_type])
        elif sql_type in ("HUGEINT", "DATE", "TIME"):
            convert = int if sql_type == "HUGEINT" else lambda cell: cell
            frame[name] = pd.Series([None if pd.isna(c) else convert(c) for c in frame[name]], dtype=object)
    return frame.set_axis(list(names), axis="columns")


def _positional(database: Database, rows: str, width: int) -> tuple[str, list[str]]:
    """A query for `c0`, `c1`, ..., and their types."""
    source = rows if rows.isidentifier() else f"({rows})"
    columns = database.describe(f"FROM {source}")
    aliases = [f"c{index}" for index in range(width)]
    if [name for name, _ in columns[: width + 1]] == ["n", *aliases]:
        query = f"SELECT {', '.join(aliases)} FROM {source} ORDER BY n"
        return query, [sql_type for _, sql_type in columns[1 : width + 1]]
    if len(columns) != width:
        raise ValueError(f"{width} names for {len(columns)} columns")
    return f"SELECT * FROM {source} AS t({', '.join(aliases)})", [sql_type for _, sql_type in columns]


def _write_csv(
    database: Database,
    query: str,
    sql_types: Sequence[str],
    names: Sequence[str],
    target: Path,
    file_name: str,
    for_spreadsheets: bool,
) -> None:
    separator = "\t" if file_name.removesuffix(".gz").endswith(".tsv") else ","
    cells = [
        _guarded_sql(f"c{index}") if for_spreadsheets and sql_type == "VARCHAR" else f"c{index}"
        for index, sql_type in enumerate(sql_types)
    ]
    if len(cells) == 1:  # a gap must not be an empty line, which readers skip
        cells = [f"coalesce({cells[0]}::VARCHAR, '')"]
    body = database.scratch_path("body")
    options = f"FORMAT csv, HEADER false, DELIMITER {sql_text(separator)}"
    database.execute(f"COPY (SELECT {', '.join(cells)} FROM ({query})) TO {sql_text(str(body))} ({options})")
    # DuckDB would change names that differ only in case, so the header is written here.
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(map(_guarded, names) if for_spreadsheets else names)
    line = header.getvalue().removesuffix("\r\n") + "\n"
    with target.open("wb") as plain, body.open("rb") as rest:
        file = gzip.GzipFile("", "wb", 6, plain, mtime=0) if file_name.endswith(".gz") else plain
        with file:
            file.write(line.encode("utf-8-sig" if for_spreadsheets else "utf-8", errors="replace"))
            shutil.copyfileobj(rest, file)
    body.unlink()


def _guarded(text: str) -> str:
    return f"'{text}" if re.search(_FORMULA, text) and not re.fullmatch(_NUMBER, text) else text


def _guarded_sql(cell: str) -> str:
    is_formula = f"regexp_matches({cell}, '{_FORMULA}') AND NOT regexp_full_match({cell}, '{_NUMBER}')"
    return f"CASE WHEN {is_formula} THEN '''' || {cell} ELSE {cell} END"


def _write_parquet(
    database: Database, query: str, sql_types: Sequence[str], names: Sequence[str], target: Path, label: str
) -> None:
    keeps_names = len({name.lower() for name in names}) == len(names) and all(
        n and "\0" not in n for n in names
    )
    aliases = [sql_name(name) if keeps_names else f"c{index}" for index, name in enumerate(names)]
    cells = ", ".join(
        f"c{index}{'::DECIMAL(38, 0)' * (sql_type == 'HUGEINT')} AS {alias}"  # or DuckDB would write doubles
        for index, (alias, sql_type) in enumerate(zip(aliases, sql_types, strict=True))
    )
    body = database.scratch_path("body")
    database.execute(f"COPY (SELECT {cells} FROM ({query})) TO {sql_text(str(body))} (FORMAT parquet)")
    with target.open("wb") as file, body.open("rb") as written:
        if keeps_names:
            shutil.copyfileobj(written, file)
        else:
            parquet = import_extra("pyarrow.parquet", "arrow", label)
            parquet.write_table(parquet.read_table(written).rename_columns(list(names)), file)
    body.unlink()
