"""Parquet files. Their rows stay on disk, and a column is decoded when a query asks for it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pipeproof.tables.database import sql_path
from pipeproof.tables.encoded import Chunk, Encoded
from pipeproof.tables.limits import MAX_NESTING
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.source import FileSource, Header


def scan_parquet(path: Path, options: str = "") -> str:
    # Parquet's statistics ignore NaN. Unless told so, DuckDB concludes from them that a column has none.
    return f"read_parquet({sql_path(path)}, hive_partitioning = false, can_have_nan = true{options})"


@dataclass(frozen=True)
class _Field:
    name: str
    """As written. DuckDB changes one of two names that differ only in case."""
    is_void: bool
    leaf: int | None
    """The place of its chunk in each row group, unless it is nested."""
    description: tuple[Any, ...]


class ParquetSource(FileSource):
    def portable_cells(self) -> Cells | None:
        return self._read_cells()

    def _read_header(self) -> Header:
        self.database.watch(self.path, self.label)
        names = [field.name for field in self._fields] + list(self._counters)
        is_labelled = bool(names) and names[0].lower().replace(" ", "") == "rowid"
        first = self.database.fetch(f"SELECT #1::VARCHAR FROM {self._scan()} LIMIT 20") if is_labelled else []
        return Header(names, [[label, *names[1:]] for (label,) in first])

    def _read_cells(self) -> Cells:
        raw = [f"t{index}" for index in range(len(self._fields))]
        sql_types = [sql_type for _, sql_type in self.database.describe(f"FROM {self._scan()}")]
        cells = list(raw)
        for index, field in enumerate(self._fields):
            if field.is_void:
                cells[index], sql_types[index] = f"NULL::VARCHAR AS t{index}", UNTYPED
            elif "INT96" in field.description:  # Spark's timestamps, which are instants but do not say so
                cells[index] = f"CAST(t{index} AS TIMESTAMPTZ) AS t{index}"
                sql_types[index] = "TIMESTAMP WITH TIME ZONE"
        for start, step in self._counters.values():
            cells.append(f"{start} + {step} * place AS t{len(cells)}")
            sql_types.append("BIGINT")
        if any(field.name.lower() == "file_row_number" for field in self._fields):
            rows = f"(SELECT *, row_number() OVER () - 1 FROM {self._scan()})"
        else:
            rows = self._scan(", file_row_number = true")
        query = f"SELECT place + 1 AS n, {', '.join(cells)} FROM {rows} AS file({', '.join(raw)}, place)"
        encoded = {
            index: Encoded(
                self.path, (sql_types[index], *field.description), partial(self._chunks_of, field.leaf)
            )
            for index, field in enumerate(self._fields)
            if field.leaf is not None
        }
        return Cells(query, sql_types, is_numbered=True, scan=rows if cells == raw else None, encoded=encoded)

    def _chunks_of(self, leaf: int) -> list[Chunk]:
        return self._chunks.get(leaf, [])

    def _scan(self, options: str = "") -> str:
        return scan_parquet(self.path, options)

    @cached_property
    def _fields(self) -> list[_Field]:
        nodes = self.database.fetch(
            f"""SELECT name, num_children, logical_type, repetition_type, type, type_length, converted_type,
                scale, precision FROM parquet_schema({sql_path(self.path)})"""
        )
        fields, leaves = [], 0
        pending: list[int] = []
        for name, children, logical_type, repetition, *rest in nodes[1:]:
            if pending:
                pending[-1] -= 1
            else:
                is_void = (logical_type or "").startswith("NullType")
                leaf = None if children or repetition == "REPEATED" else leaves
                fields.append(_Field(name, is_void, leaf, (logical_type, repetition, *rest)))
            leaves += not children
            pending.append(children or 0)
            if len(pending) > MAX_NESTING:
                raise self._error(f"a column is nested deeper than the limit of {MAX_NESTING} levels")
            while pending and not pending[-1]:
                pending.pop()
        return fields

    @cached_property
    def _chunks(self) -> dict[int, list[Chunk]]:
        """For each leaf, where its chunks lie and how they are to be decoded."""
        rows = self.database.fetch(
            f"""SELECT column_id, least(nullif(dictionary_page_offset, 0), data_page_offset),
                total_compressed_size, compression, num_values, row_group_num_rows
            FROM parquet_metadata({sql_path(self.path)}) ORDER BY row_group_id"""
        )
        chunks: dict[int, list[Chunk]] = {}
        for leaf, start, size, *description in rows:
            chunks.setdefault(leaf, []).append(Chunk(start, size, tuple(description)))
        return chunks

    @cached_property
    def _counters(self) -> dict[str, tuple[int, int]]:
        """pandas saves a named index of evenly spaced integers as a start and a step, and not as a column."""
        query = f"SELECT value FROM parquet_kv_metadata({sql_path(self.path)}) WHERE key = 'pandas'::BLOB"
        taken = {field.name for field in self._fields}
        try:
            return {
                str(index["name"]): (int(index["start"]), int(index["step"]))
                for (text,) in self.database.fetch(query)
                for index in json.loads(text)["index_columns"]
                if isinstance(index, dict) and index["name"] is not None and index["name"] not in taken
            }
        except (ValueError, LookupError, TypeError, RecursionError):
            return {}
