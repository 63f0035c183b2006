"""JSON Lines, and JSON files that hold one array of objects."""

from __future__ import annotations

import json
from contextlib import closing
from functools import cached_property

import duckdb

from pipeproof.errors import PipeproofError, Position
from pipeproof.tables.database import reason_of, sql_path, sql_text
from pipeproof.tables.formats.spool import SAMPLE_ROWS
from pipeproof.tables.formats.streams import TextFile
from pipeproof.tables.limits import MAX_LINE_LENGTH, check_columns
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.source import FileSource, Header


class JsonSource(FileSource):
    def _read_header(self) -> Header:
        keys = f"""SELECT row_number() OVER () AS n, json_type(json) AS kind, json_keys(json) AS keys
            FROM {self._scan}"""
        try:
            shapes = self.database.fetch(
                f"SELECT min(n) AS first, kind, keys FROM ({keys}) GROUP BY ALL ORDER BY 1"
            )
        except duckdb.InvalidInputException as error:
            raise self._syntax_error(error) from None
        names: dict[str, None] = {}
        for row, kind, found in shapes:
            if kind != "OBJECT":
                raise self._error(f"row {row} is not a JSON object")
            if len(set(found)) < len(found):
                raise self._error(f"row {row} has the key {max(found, key=found.count)!r} twice")
            names.update(dict.fromkeys(found))
            check_columns(len(names), Position(self.label))
        sample = self.database.fetch(f"{self._query(list(names))} LIMIT {SAMPLE_ROWS}") if names else []
        self._check_orientation(sample)
        return Header(list(names), sample)

    def _check_orientation(self, sample: list[tuple[str | None, ...]]) -> None:
        if len(sample) == 1 and all((cell or " ")[0] in "[{" for cell in sample[0]):
            hint = "In pandas, save it with orient='records'."
            raise self._error(
                "the file holds one object of lists or objects, and not an object per row", hint
            )

    def _read_cells(self) -> Cells:
        names, sample = self._header.names, self._header.sample
        kinds = ", ".join(f"bool_or(kinds[{index}] = 'DOUBLE')" for index in range(1, len(names) + 1))
        first = (
            f"SELECT json_type(json, {_pointers(list(names))}) AS kinds FROM {self._scan} LIMIT {SAMPLE_ROWS}"
        )
        [found] = self.database.fetch(f"SELECT {kinds} FROM ({first})")
        with_numbers = {index for index, has_doubles in enumerate(found) if has_doubles}
        return Cells(self._query(list(names)), [UNTYPED] * len(names), sample, with_numbers=with_numbers)

    def _query(self, names: list[str]) -> str:
        # Python's json module writes a gap as a bare NaN, also among texts.
        cells = ", ".join(
            f"CASE WHEN cells[{index + 1}]::VARCHAR <> 'NaN' THEN cells[{index + 1}] ->> '$' END AS t{index}"
            for index in range(len(names))
        )
        return (
            f"SELECT {cells} FROM (SELECT json_extract(json, {_pointers(names)}) AS cells FROM {self._scan})"
        )

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.path, self.label, self.dialect.encoding)

    @cached_property
    def _scan(self) -> str:
        """Reads a plain UTF-8 copy of the file."""
        copy = self.database.scratch_path("json")
        self._file.check_encoding()
        self._notes += self._file.notes
        start = ""
        with copy.open("w", encoding="utf-8") as file:
            for chunk in self._file.chunks():
                start = start or chunk.lstrip()[:1]
                file.write(chunk)
        format = "array" if start == "[" else "unstructured"
        return f"""read_json_objects({sql_path(copy)}, format = '{format}', compression = 'uncompressed',
            hive_partitioning = false, maximum_object_size = {MAX_LINE_LENGTH})"""

    def _syntax_error(self, error: duckdb.Error) -> PipeproofError:
        if "maximum_object_size" in str(error):
            return self._error(f"a row is longer than the limit of {MAX_LINE_LENGTH >> 20} MiB")
        if "format = 'unstructured'" in self._scan:
            with closing(self._file.lines()) as lines:
                for number, line in enumerate(lines, 1):
                    try:
                        json.loads(line.strip() or "{}")
                    except (ValueError, RecursionError) as fault:
                        return self._error(f"this is not JSON: {getattr(fault, 'msg', fault)}", line=number)
        reason = reason_of(error).rpartition('", ')[2].strip()
        return self._error(f"this is not JSON: {reason}")


def _pointers(names: list[str]) -> str:
    escaped = (name.replace("~", "~0").replace("/", "~1") for name in names)
    return "[" + ", ".join(sql_text("/" + name) for name in escaped) + "]"
