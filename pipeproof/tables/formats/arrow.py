"""Arrow files, and Arrow and Polars frames in memory. Each is copied to Parquet, and read as that."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.tables.database import Database, reason_of
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.formats.parquet import ParquetSource
from pipeproof.tables.source import digest_of


class _Copy(ParquetSource):
    def __init__(
        self, database: Database, label: str, dialect: Dialect, write: Callable[[Path], None]
    ) -> None:
        super().__init__(database, label, dialect, database.scratch_path("copy"))
        try:
            write(self.path)
        except PipeproofError:
            raise
        except Exception as error:  # each library has errors of its own, for damage and for exotic types
            raise PipeproofError(f"cannot read the table: {reason_of(error)}", Position(label)) from None


class ArrowFileSource(_Copy):
    def __init__(self, database: Database, label: str, dialect: Dialect, path: Path) -> None:
        self._original = path
        super().__init__(database, label, dialect, self._write)

    def fingerprint(self) -> str:
        with self._reading():
            return digest_of(self._original)

    def _write(self, copy: Path) -> None:
        arrow = import_extra("pyarrow", "arrow", self.label)
        with arrow.memory_map(str(self._original)) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = arrow.ipc.open_file(file)
                batches = (reader.get_batch(index) for index in range(reader.num_record_batches))
            else:
                batches = reader = arrow.ipc.open_stream(file)
            _write_batches(reader.schema, batches, copy, self.label)


def arrow_source(database: Database, frame: Any, label: str, dialect: Dialect) -> ParquetSource:
    """For any object with Arrow's stream interface."""

    def write(copy: Path) -> None:
        reader = import_extra("pyarrow", "arrow", label).RecordBatchReader.from_stream(frame)
        _write_batches(reader.schema, reader, copy, label)

    return _Copy(database, label, dialect, write)


def polars_source(database: Database, frame: Any, label: str, dialect: Dialect) -> ParquetSource:
    def write(copy: Path) -> None:
        polars = sys.modules["polars"]
        lazy = frame.lazy()
        wide = [name for name, dtype in lazy.collect_schema().items() if str(dtype).endswith("Int128")]
        lazy.cast(dict.fromkeys(wide, polars.Decimal(38, 0))).collect().write_parquet(copy, compression="lz4")

    return _Copy(database, label, dialect, write)


def _write_batches(schema: Any, batches: Any, copy: Path, label: str) -> None:
    parquet = import_extra("pyarrow.parquet", "arrow", label)
    with parquet.ParquetWriter(copy, schema, store_schema=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
        if pandas := (schema.metadata or {}).get(b"pandas"):
            writer.add_key_value_metadata({b"pandas": pandas})
