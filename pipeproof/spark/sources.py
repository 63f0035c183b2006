"""Where Spark gets a table's rows: from a DataFrame, from files that executors read, or from the driver."""

from __future__ import annotations

import hashlib
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.sql.scans import spark_path
from pipeproof.spark import is_spark_frame, tasks
from pipeproof.spark.database import SparkDatabase
from pipeproof.spark.failures import TaskFailure, translated
from pipeproof.spark.loading import SparkLoader
from pipeproof.spark.numbering import by_blocks, frozen, has_order
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.formats.folder import FolderSource
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.loading.typed import natural_type
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.source import FileSource, Header, Source
from pipeproof.tables.sources import open_source
from pipeproof.tables.table import Table

_OF_CLUSTER = re.compile(r"(file|hdfs|viewfs|s3a|gs|abfss?|wasbs?|dbfs)://")
_DUCKDB_TYPES = {
    **{
        name: name.upper() for name in ("tinyint", "smallint", "bigint", "float", "double", "boolean", "date")
    },
    **{"int": "INTEGER", "string": "VARCHAR", "void": UNTYPED},
    **{"timestamp": "TIMESTAMP WITH TIME ZONE", "timestamp_ntz": "TIMESTAMP"},
}

_Rows = tuple[DataFrame, int, Cells]
"""A frame of `n`, `t0`, `t1`, ..., its size, and what its cells are."""


class SparkTables(RunTables):
    database: SparkDatabase

    @cached_property
    def _frames(self) -> dict[tuple[int, Dialect], Source]:
        """A frame is opened once, since it may give other rows each time."""
        return {}

    def open(self, location: Any, dialect: Dialect, label: str | None = None) -> Source:
        if is_spark_frame(location):
            key = id(location), dialect
            if key not in self._frames:
                self._frames[key] = _FrameSource(self.database, label or "<DataFrame>", dialect, location)
            return self._frames[key]
        if isinstance(location, str) and _OF_CLUSTER.match(location):
            label = re.sub(r"(?<=//)[^/@]*:[^/@]*@", "", location)
            return _FrameSource(self.database, label, dialect, self._read_url(location, label))
        return _LocalSource(self.database, open_source(self.database.local, location, dialect, label))

    def _read_url(self, url: str, label: str) -> DataFrame:
        try:
            with translated():
                return self.database.session.read.parquet(url)
        except PipeproofError as error:
            hint = "A URL of the cluster must hold Parquet. Pass any other table as a DataFrame."
            message = f"cannot read the table: {error.message.replace(url, label)}"
            raise PipeproofError(message, Position(label), hint) from None


class _SparkSource(Source):
    database: SparkDatabase

    @property
    @abstractmethod
    def _rows(self) -> _Rows: ...

    def _read_cells(self) -> Cells:
        return self._rows[2]

    def _load(self, requests: Sequence[Column], aliases: Sequence[str]) -> Table:
        requests = [
            replace(request, type=DataType.STRING)
            if alias[0] == "h"
            else request  # labels are never compared
            for request, alias in zip(requests, aliases, strict=True)
        ]
        try:
            with translated():
                return SparkLoader(
                    self.database, self.label, *self._rows, self.dialect, requests, aliases
                ).load()
        except PipeproofError as error:
            error.position = error.position or Position(self.label)
            raise

    def _frozen(self, frame: DataFrame) -> tuple[DataFrame, int]:
        if self.dialect.skip_empty_rows:
            frame = frame.where(
                f"concat_ws('', {', '.join(f'string({raw})' for raw in frame.columns)}) <> ''"
            )
        return frozen(self.database, frame)


def _duckdb_type(spark_type: str) -> str | None:
    return spark_type.upper() if spark_type.startswith("decimal") else _DUCKDB_TYPES.get(spark_type)


def _raw_names(width: int) -> list[str]:
    return [f"t{index}" for index in range(width)]


class _FrameSource(_SparkSource):
    def __init__(self, database: SparkDatabase, label: str, dialect: Dialect, frame: DataFrame) -> None:
        super().__init__(database, label, dialect)
        if frame.isStreaming:
            raise self._error("a stream is not a table", "Verify each batch, as in foreachBatch.")
        self._frame = frame
        with translated():
            self.is_ordered = has_order(frame)

    def fingerprint(self) -> str:
        rows, size, cells = self._rows
        parts = [
            *["n"] * self.is_ordered,
            *(f"{raw}, {raw} IS NULL" for raw in _raw_names(len(cells.sql_types))),
        ]
        total = f"sum(CAST(xxhash64({', '.join(parts)}) AS DECIMAL(38, 0)))"
        sums = self.database.fetch(f"SELECT {total} FROM {self.database.name(rows)}")
        return hashlib.sha256(repr((self.names, size, sums)).encode()).hexdigest()

    def _read_header(self) -> Header:
        return Header(self._frame.columns)

    @cached_property
    def _rows(self) -> _Rows:
        frame = self._frame.toDF(*_raw_names(len(self._frame.columns)))
        types = {raw: _duckdb_type(type) for raw, type in frame.dtypes}
        cells = (
            f"string({raw}) AS {raw}" if type in (None, UNTYPED, "VARCHAR") else raw
            for raw, type in types.items()
        )
        return *self._frozen(frame.selectExpr(*cells)), Cells(
            "", [type or "VARCHAR" for type in types.values()]
        )


class _LocalSource(_SparkSource):
    """Whatever pipeproof opens without Spark. The driver reads its header."""

    def __init__(self, database: SparkDatabase, source: Source) -> None:
        super().__init__(database, source.label, source.dialect)
        self._source, self._notes = source, source._notes
        self.is_ordered, self.keeps_empty_text = source.is_ordered, source.keeps_empty_text

    def fingerprint(self) -> str:
        return self._source.fingerprint()

    def _read_header(self) -> Header:
        return self._source._header

    @cached_property
    def _rows(self) -> _Rows:
        files = self._files()
        cells = self._source.portable_cells() if files else None
        if cells and (rows := self._parquet(files, cells)):
            return *rows, cells
        if cells:
            with suppress(
                TaskFailure
            ):  # an untidy file, or one that they lack. The driver mends it or says why
                return self._from_executors(cells)
        return self._from_driver()

    def _files(self) -> list[Path]:
        """None if the driver had to make a copy, as of a frame or of a member of an archive."""
        source, scratch = self._source, self.database.scratch_path("any").parent
        files = (
            source.files
            if isinstance(source, FolderSource)
            else [source.path]
            if isinstance(source, FileSource)
            else []
        )
        return [] if any(file.is_relative_to(scratch) for file in files) else files

    def _parquet(self, files: Sequence[Path], cells: Cells) -> tuple[DataFrame, int] | None:
        """By Spark's own reader, which splits a file among tasks, if it sees the columns that DuckDB sees."""
        if self.dialect.skip_empty_rows or UNTYPED in cells.sql_types:
            return None
        try:
            with translated():
                frame = self.database.session.read.parquet(*(f"file:{spark_path(file)}" for file in files))
        except PipeproofError:
            return None
        seen = [(name, _duckdb_type(type)) for name, type in frame.dtypes]
        if seen != list(zip(self._header.names, cells.sql_types, strict=False)) or len(seen) != len(
            cells.sql_types
        ):
            return None
        if len(frame.inputFiles()) != len(files):  # it passes over some names
            return None
        about = frame.metadataColumn("_metadata")
        placed = frame.select("*", about["file_path"], about["row_index"])
        placed = placed.toDF(*_raw_names(len(seen)), "block", "place")
        [(size,)] = self.database.local.fetch(f"SELECT count(*) FROM ({cells.query})")  # from the footers
        self.database.expect(size)
        if len(files) == 1:
            return placed.selectExpr("place + 1 AS n", *_raw_names(len(seen))), size
        return by_blocks(self.database, placed, lambda url: unquote(url).split("/"))

    def _from_executors(self, cells: Cells) -> _Rows:
        """One task for each file: only from its start can one tell whether a line break stands in quotes."""
        queries = [_as_text(cells, part) for part in cells.parts or [cells.query]]
        places = self.database.session.range(len(queries), numPartitions=len(queries))
        schema = ", ".join(f"{raw} STRING" for raw in _raw_names(len(cells.sql_types)))
        return *self._frozen(places.mapInArrow(partial(tasks.read, queries), schema)), _after_text(cells)

    def _from_driver(self) -> _Rows:
        cells = self._source.checked_cells()
        rows = self.database.local.connection.sql(_as_text(cells, cells.query)).to_arrow_table()
        if not self.label.startswith("<"):
            self._notes.append(
                "the executors cannot read this table, so the driver reads it and sends it to them"
            )
        return *self._frozen(self.database.upload(rows)), _after_text(cells)


def _as_text(cells: Cells, query: str) -> str:
    """Spark has a type for every text, which it lacks for some of DuckDB's values."""
    texts = (f"{raw}::VARCHAR AS {raw}" for raw in _raw_names(len(cells.sql_types)))
    return f"SELECT {', '.join(texts)} FROM ({query})"


def _after_text(cells: Cells) -> Cells:
    is_text = [type != UNTYPED and natural_type(type) is DataType.STRING for type in cells.sql_types]
    return replace(
        cells,
        sql_types=["VARCHAR" if text else type for type, text in zip(cells.sql_types, is_text, strict=True)],
    )
