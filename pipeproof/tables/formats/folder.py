"""A folder of part files, as Spark, Dask and Arrow write it, with `key=value` folders as columns."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from pipeproof.tables.database import Database, sql_text
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.loading.typed import natural_type
from pipeproof.tables.source import Header, Source, digest_of

_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")


class FolderSource(Source):
    is_ordered = False

    def __init__(
        self,
        database: Database,
        label: str,
        dialect: Dialect,
        path: Path,
        open_part: Callable[[Path], Source],
    ) -> None:
        super().__init__(database, label, dialect)
        self.path = path
        if (path / "_delta_log").is_dir() or any(path.glob("metadata/*.metadata.json")):
            message = "this is a Delta or Iceberg table, whose files also hold rows that were deleted"
            raise self._error(message, "Export it as plain Parquet.")
        with self._reading():
            files = [file for file in sorted(path.rglob("*")) if self._is_part(file)]
        if not files:
            raise self._error("the folder holds no part files")
        self._parts = {file: open_part(file) for file in files}
        self.keeps_empty_text = all(part.keeps_empty_text for part in self._parts.values())

    def fingerprint(self) -> str:
        with self._reading():
            parts = sorted(repr((self._keys(file), digest_of(file))) for file in self._parts)
        return hashlib.sha256("".join(parts).encode()).hexdigest()

    def _is_part(self, file: Path) -> bool:
        steps = file.relative_to(self.path).parts
        is_hidden = any(step[0] == "." or (step[0] == "_" and "=" not in step) for step in steps)
        return not is_hidden and file.is_file() and file.stat().st_size > 0

    def _keys(self, file: Path) -> dict[str, str]:
        pairs = (step.partition("=") for step in file.relative_to(self.path).parent.parts)
        return {unquote(key): unquote(value) for key, sign, value in pairs if sign}

    def _names_in(self, file: Path) -> list[str]:
        own = self._parts[file].all_names
        return own + [key for key in self._keys(file) if key not in own]

    def _read_header(self) -> Header:
        first, *others = self._parts
        names = self._names_in(first)
        for file in others:
            if odd := set(names).symmetric_difference(self._names_in(file)):
                parts = " and ".join(str(each.relative_to(self.path)) for each in (first, file))
                raise self._error(f"only one of the parts {parts} has the column {min(odd)!r}")
        return Header(names)

    def _read_cells(self) -> Cells:
        return self._cells

    def portable_cells(self) -> Cells | None:
        cells = {file: found for file, part in self._parts.items() if (found := part.portable_cells())}
        return self._united(cells) if len(cells) == len(self._parts) else None

    @property
    def files(self) -> list[Path]:
        return list(self._parts)

    @cached_property
    def _cells(self) -> Cells:
        return self._united({file: part.checked_cells() for file, part in self._parts.items()})

    def _united(self, cells: dict[Path, Cells]) -> Cells:
        names = self._header.names
        columns = {file: self._columns_of(file, cells[file]) for file in cells}
        kinds = [{columns[file][name][1] for file in cells} for name in names]
        sql_types = [_common_type(found) for found in kinds]
        queries = []
        for file, found in columns.items():
            values = (
                f"{found[name][0]}::{'VARCHAR' if sql_type == UNTYPED else sql_type} AS t{index}"
                for index, (name, sql_type) in enumerate(zip(names, sql_types, strict=True))
            )
            queries.append(f"SELECT {', '.join(values)} FROM ({cells[file].query})")
        with_numbers = {index for index, found in enumerate(kinds) if found - {UNTYPED, "VARCHAR"}}
        sample = self._sample(next(iter(cells.values())))
        return Cells(_union(queries), sql_types, sample, False, with_numbers, parts=queries)

    def _columns_of(self, file: Path, cells: Cells) -> dict[str, tuple[str, str]]:
        """The SQL and the type of each column in one part."""
        keys = self._keys(file).items()
        columns = {key: ("NULL" if value in _NO_VALUE else sql_text(value), UNTYPED) for key, value in keys}
        for index, name in enumerate(self._parts[file].all_names):
            columns[name] = (f"t{index}", cells.sql_types[index])
        return columns

    def _sample(self, cells: Cells) -> list[list[str | None]]:
        padding: list[str | None] = [None] * (len(self._header.names) - len(cells.sql_types))
        return [[*row, *padding] for row in cells.sample]


def _common_type(sql_types: set[str]) -> str:
    """Parts disagree where one had only gaps in a column, or where gaps made doubles of its integers."""
    if len(sql_types) == 1:
        return next(iter(sql_types))
    is_text = all(not natural_type(each).is_numeric for each in sql_types) and "VARCHAR" in sql_types
    return "VARCHAR" if is_text else UNTYPED


def _union(queries: Sequence[str]) -> str:
    """Balanced, since the depth of a query is limited."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) UNION ALL ({_union(queries[half:])})"
