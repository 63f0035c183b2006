"""Opening a table, whatever holds it, and finding the tables of a run."""

from __future__ import annotations

import importlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.locations import is_absent, is_url, member_of, parse_url, resolve_location
from pipeproof.tables.source import Source

__all__ = ["Source", "find_tables", "is_absent", "is_url", "open_source", "resolve_location", "table_name"]

_TABLE_SUFFIX = re.compile(
    r"(\.(csv|tsv|tab|psv|txt|parquet|pq|arrow|arrows|feather|ipc|jsonl|ndjson|json|xlsx|xlsm|duckdb|sqlite|db))?"
    r"(\.(gz|bz2|xz|zip|zst))?$",
    re.IGNORECASE,
)

_SIGNATURES = {
    rb"PAR1[^ -~\t\r\n]": "parquet",
    rb"ARROW1\0|\xff{4}": "arrow",
    rb"SQLite format 3\0": "sqlite",
    rb"(?s).{8}DUCK..\0\0": "duckdb",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"": "jsonl",
}
_READERS = {
    "csv": "delimited.DelimitedSource",
    "parquet": "parquet.ParquetSource",
    "arrow": "arrow.ArrowFileSource",
    "jsonl": "json_lines.JsonSource",
    "xlsx": "excel.ExcelSource",
    "duckdb": "databases.DuckDbSource",
    "sqlite": "databases.SqliteSource",
}
_DETECTED = Dialect()


def open_source(
    database: Database, location: object, dialect: Dialect = _DETECTED, label: str | None = None
) -> Source:
    """Opens a path, the URL of a database, or a pandas, Polars or Arrow frame, which `label` names."""
    if not isinstance(location, str | os.PathLike):
        return _open_frame(database, location, dialect, label or f"<{type(location).__name__}>")
    if not is_url(location):
        return _open_path(database, Path(location), dialect, label or os.fspath(location))
    url = parse_url(str(location))
    dialect = dialect.merged(url.dialect)
    if url.path:
        return _open_path(database, url.path, dialect, label or url.label)
    from pipeproof.tables.formats.postgres import PostgresSource

    return PostgresSource(database, label or url.label, dialect, url.server)


def _open_frame(database: Database, frame: object, dialect: Dialect, label: str) -> Source:
    from pipeproof.tables.formats import arrow

    libraries = {each.__module__.partition(".")[0] for each in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "iloc"):
        from pipeproof.tables.formats.pandas_frame import PandasSource

        return PandasSource(database, label, dialect, frame)
    if "polars" in libraries and hasattr(frame, "lazy"):
        return arrow.polars_source(database, frame, label, dialect)
    if hasattr(frame, "__arrow_c_stream__"):
        return arrow.arrow_source(database, frame, label, dialect)
    hint = "Pass a path, the URL of a database, or a pandas, Polars or Arrow frame."
    raise PipeproofError(f"an object of type {type(frame).__name__} is not a table", hint=hint)


def _open_path(database: Database, path: Path, dialect: Dialect, label: str) -> Source:
    try:
        if member := member_of(path):
            from pipeproof.tables.formats.members import unpack_member

            path = unpack_member(database, *member, label)
        if path.is_dir():
            from pipeproof.tables.formats.folder import FolderSource

            return FolderSource(
                database, label, dialect, path, lambda part: open_source(database, part, dialect)
            )
        with path.open("rb") as file:
            if not path.is_file():  # a pipe can be read only once
                path = database.scratch_path("piped")
                with path.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
        format = dialect.format or _format_of(path, label)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise PipeproofError(
            f"cannot read the file: {reason}", Position(label), _similar_file(path)
        ) from None
    return _open_file(format, database, label, dialect, path)


def _open_file(format: str, *arguments: Any) -> Source:
    """Imports no reader but the one that is needed."""
    module, name = _READERS[format].split(".")
    source: Source = getattr(importlib.import_module(f"pipeproof.tables.formats.{module}"), name)(*arguments)
    return source


def _format_of(path: Path, label: str) -> str:
    """By content first: a file's name is often wrong."""
    with path.open("rb") as file:
        start = file.read(256)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        message = "this is a workbook in Excel's old format, or one with a password"
        raise PipeproofError(message, Position(label), "Save it as plain .xlsx or as CSV.")
    is_named_xlsx = path.suffix.lower() in (".xlsx", ".xlsm")
    if start.startswith(b"PK\3\4") and (
        is_named_xlsx or re.search(rb"\[Content_Types]|docProps/|xl/", start)
    ):
        return "xlsx"
    found = (format for signature, format in _SIGNATURES.items() if re.match(signature, start))
    is_named_json = {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}
    return next(found, "jsonl" if is_named_json and path.suffix.lower() != ".csv" else "csv")


def _similar_file(path: Path) -> str | None:
    try:
        return (
            None if path.exists() else did_you_mean(path.name, (each.name for each in path.parent.iterdir()))
        )
    except (OSError, ValueError):
        return None


def table_name(location: str, dialect: Dialect = _DETECTED) -> str:
    """The name that a table has where it lies."""
    return dialect.table or _TABLE_SUFFIX.sub("", Path(location).name, count=1)


def find_tables(run_folder: Path, names: Iterable[str]) -> tuple[dict[str, Path], list[Path]]:
    """The file or folder of each table that a run holds, and the entries that belong to no table."""
    try:
        entries = sorted(run_folder.iterdir())
    except OSError as error:
        raise PipeproofError(f"cannot read the run: {error.strerror}", Position(str(run_folder))) from None
    wanted = set(names)
    found: dict[str, Path] = {}
    strays = []
    is_traced = (run_folder / "trace" / "script.py").is_file()
    own = ("run.json", "trace", "pipeline.yaml") if is_traced else ("run.json",)
    for entry in entries:
        name = _TABLE_SUFFIX.sub("", entry.name, count=1)
        if entry.name in own or entry.name.startswith((".", "~$")):
            continue
        if name not in wanted or (name == entry.name and not entry.is_dir()):
            strays.append(entry)
        elif name in found:
            message = f"both {found[name].name} and {entry.name} hold the table {name!r}"
            raise PipeproofError(message, Position(str(run_folder)), "Remove one, or choose with --table.")
        else:
            found[name] = entry
    return found, strays
