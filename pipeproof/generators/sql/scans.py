"""How DuckDB and Spark open a file, with the dialect that pipeproof detected or the model states."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pipeproof.generators.sql.statements import Read
from pipeproof.tables.database import sql_path, sql_text
from pipeproof.tables.formats.delimited import DelimitedSource
from pipeproof.tables.formats.folder import FolderSource
from pipeproof.tables.formats.json_lines import JsonSource
from pipeproof.tables.formats.layout import Layout
from pipeproof.tables.formats.parquet import ParquetSource, scan_parquet
from pipeproof.tables.sources import is_url

# For each of Python's names, DuckDB's and Spark's. Whether Latin-1 will do for a file is tried.
_ENCODINGS = {
    "utf-8": ("utf-8", "UTF-8"),
    "utf-16": ("utf-16", "UTF-16"),
    **dict.fromkeys(["cp1252", "iso8859-1"], ("latin-1", "ISO-8859-1")),
}


@dataclass(frozen=True)
class Scan:
    duckdb: str
    spark_format: str | None
    spark_options: Mapping[str, str]
    is_spaced: bool = False


def spark_path(path: Path) -> str:
    """Text that Spark takes for this one file, and not for a pattern."""
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", str(path.absolute()))


def scans(read: Read) -> Iterator[Scan]:
    """The likeliest first. There is none for a format that only pipeproof reads."""
    if not isinstance(read.location, str | os.PathLike) or is_url(read.location):
        return
    path, source = Path(os.path.abspath(read.location)), read.loaded and read.loaded.source  # noqa: PTH100
    at = {"path": spark_path(path)}
    if isinstance(source, ParquetSource) or (source is None and path.suffix == ".parquet"):
        yield Scan(scan_parquet(path), "parquet", at)
    elif isinstance(source, FolderSource):
        yield Scan(f"read_parquet({sql_path(path)[:-1]}/**/*.parquet', can_have_nan = true)", "parquet", at)
    elif isinstance(source, JsonSource):
        options = "sample_size = -1, hive_partitioning = false"
        with path.open("rb") as file:
            is_array = file.read(256).lstrip().startswith(b"[")
        yield Scan(f"read_json({sql_path(path)}, {options})", "json", {**at, "multiLine": str(is_array)})
    elif isinstance(source, DelimitedSource):
        yield from _delimited(path, at, source._layout, source._file.encoding, read)
    elif source is None and {".csv", ".tsv"} & set(path.suffixes):
        stated = read.dialect
        separator = stated.separator or ("\t" if ".tsv" in path.suffixes else ",")
        layout = Layout(
            separator, '"' if stated.quote is None else stated.quote, stated.escape or "", stated.skip or 0
        )
        yield from _delimited(path, at, layout, stated.encoding or "utf-8", read)


def _delimited(
    path: Path, at: Mapping[str, str], layout: Layout, encoding: str, read: Read
) -> Iterator[Scan]:
    if encoding not in _ENCODINGS:
        return
    has_header, (ours, theirs) = read.dialect.header is not False, _ENCODINGS[encoding]
    marks = {"delim": layout.separator, "quote": layout.quote, "escape": layout.escape or layout.quote}
    options = [
        f"header = {str(has_header).lower()}, skip = {layout.skip}, all_varchar = true",
        *(f"{key} = {sql_text(mark)}" for key, mark in marks.items()),
        "comment = '', hive_partitioning = false",
        *[f"encoding = '{ours}'"] * (encoding != "utf-8"),
    ]
    spark = {
        **at,
        "header": str(has_header).lower(),
        "sep": layout.separator,
        "quote": layout.quote,
        "escape": layout.escape or layout.quote or "\0",
        "encoding": theirs,
        "multiLine": "true",
    }
    format = None if layout.skip else "csv"  # Spark cannot pass over a title
    for leniency in (
        [],
        ["nullstr = ['', 'NA'], allow_quoted_nulls = false"],
        ["strict_mode = false, null_padding = true, parallel = false"],
    ):
        is_from_r = any("nullstr" in each for each in leniency)
        yield Scan(
            f"read_csv({', '.join([sql_path(path), *options, *leniency])})",
            None if is_from_r else format,
            spark,
            layout.is_spaced,
        )
