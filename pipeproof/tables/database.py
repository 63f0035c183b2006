"""The DuckDB database in which tables are loaded and checked."""

from __future__ import annotations

import itertools
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import duckdb

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.sql.text import text_literal
from pipeproof.tables.schema import DataType

SQL_TYPES: dict[DataType, str] = {
    DataType.STRING: "VARCHAR",
    DataType.INTEGER: "BIGINT",
    DataType.DOUBLE: "DOUBLE",
    DataType.FLOAT: "DOUBLE",
    DataType.BOOLEAN: "BOOLEAN",
    DataType.DATE: "DATE",
    DataType.DATE_TIME: "TIMESTAMP",
    DataType.TIME: "TIME",
}


OFFLINE = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}

sql_text = text_literal
# This one inlines the layers of a compiled contract, whose text then doubles with each one.
WITHOUT_SLOW_OPTIMIZER = "SET disabled_optimizers = 'partial_aggregate_pushdown'"
# Otherwise each query asks the system for fresh pages, which is a quarter of its time.
_REUSING_MEMORY = "SET block_allocator_memory = '400MB'"


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_path(path: Path) -> str:
    """A literal that DuckDB's readers take for this one local file, and not for a pattern or a URL."""
    return sql_text(re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute())))


def reason_of(error: Exception) -> str:
    """The first line of a library's message, without the name of its kind."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).strip().partition("\n")[0]) or type(error).__name__


class Database:
    """An in-memory database that works offline, in UTC, and spills to a folder of its own."""

    refusal: type[Exception] = duckdb.Error
    """Raised for a query that it cannot take, or in which a value outgrows its type."""
    overflow: type[Exception] = duckdb.ConversionException

    def __init__(self, memory_limit: str | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="pipeproof-", ignore_cleanup_errors=True)
        self._numbers = itertools.count(1)
        self._viewed_files: dict[Path, str] = {}
        self.connection = duckdb.connect(
            config={**OFFLINE, "temp_directory": str(self.scratch_path("spill"))}
        )
        self.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        for setting in (WITHOUT_SLOW_OPTIMIZER, _REUSING_MEMORY, "SET parquet_metadata_cache = true"):
            with suppress(duckdb.Error):  # another release may not have it
                self.execute(setting)
        if memory_limit is not None:
            self._limit_memory(memory_limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()
        self._scratch.cleanup()

    def execute(self, sql: str) -> None:
        self.fetch(sql)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self.connection.execute(sql).fetchall()
        except duckdb.OutOfMemoryException as error:
            hint = "Raise --memory-limit, or free some space in the folder for temporary files."
            raise PipeproofError(f"out of memory: {reason_of(error)}", hint=hint) from None
        except duckdb.Error as error:
            self._blame_viewed_file(error)
            raise
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
                raise KeyboardInterrupt from None
            raise

    def describe(self, select_sql: str) -> list[tuple[str, str]]:
        """The name and SQL type of each column of a query, which is not run."""
        return [(row[0], row[1]) for row in self.fetch(f"DESCRIBE {select_sql}")]

    def new_name(self, prefix: str) -> str:
        return f"{prefix}_{next(self._numbers)}"

    def store(self, select_sql: str) -> str:
        """Runs a query and keeps its rows, in order. Returns the name of the new relation."""
        name = self.new_name("stored")
        self.execute(f"CREATE TABLE {name} AS {select_sql}")
        return name

    def store_texts(self, columns: Sequence[Sequence[str | None]]) -> str:
        """Keeps lists of one length as the columns `c0`, `c1`, ... beside `n`."""
        name = self.new_name("stored")
        listed = "".join(f", unnest(CAST(? AS VARCHAR[])) AS c{place}" for place in range(len(columns)))
        self.connection.execute(
            f"CREATE TABLE {name} AS SELECT unnest(range(1, {len(columns[0]) + 1})) AS n{listed}", columns
        )
        return name

    @staticmethod
    def cast(cell: str, type: DataType, is_wide: bool = False) -> str:
        """SQL for a cell as this type. Text that is no time gives NULL."""
        sql_type = "HUGEINT" if is_wide and type is DataType.INTEGER else SQL_TYPES[type]
        return f"{'TRY_CAST' if type.is_temporal else 'CAST'}({cell} AS {sql_type})"

    @staticmethod
    def literal(text: str) -> str:
        return sql_text(text)

    def view(self, select_sql: str) -> str:
        """Names a query without running it."""
        name = self.new_name("view")
        self.execute(f"CREATE VIEW {name} AS {select_sql}")
        return name

    def drop(self, *stored: str) -> None:
        """Frees relations that `store` made."""
        for name in stored:
            self.execute(f"DROP TABLE IF EXISTS {name}")

    def scratch_path(self, prefix: str) -> Path:
        """A path for a file that lasts until the database is closed."""
        return Path(self._scratch.name, self.new_name(prefix))

    def watch(self, path: Path, label: str) -> None:
        """Declares a Parquet file that a view reads, so that damage found by a later query is its fault."""
        self._viewed_files[path.absolute()] = label

    def _blame_viewed_file(self, error: duckdb.Error) -> None:
        """Some of DuckDB's complaints about damaged Parquet name no file, so each is then read in turn."""
        reason = reason_of(error)
        named = [path for path in self._viewed_files if f'"{path}"' in reason]
        if not named and type(error) is not duckdb.Error and "parquet" not in reason.lower():
            return
        for path in named or list(self._viewed_files)[::-1]:  # the latest is the likeliest
            if damage := (reason if named else self._damage_in(path)):
                detail = "".join(filter(str.isprintable, damage.rpartition(f'"{path}": ')[2]))
                position = Position(self._viewed_files[path])
                raise PipeproofError(f"cannot read the file: it is damaged ({detail})", position) from None

    def _damage_in(self, path: Path) -> str | None:
        try:
            self.connection.execute(
                f"SELECT max(hash(COLUMNS(*))) FROM read_parquet({sql_path(path)})"
            ).fetchall()
        except duckdb.Error as error:
            return reason_of(error)
        return None

    def _limit_memory(self, limit: str) -> None:
        try:
            self.execute(f"SET memory_limit = {sql_text(limit)}")
        except (duckdb.Error, PipeproofError):
            self.close()
            raise PipeproofError(
                f"{limit!r} is no memory limit", hint="Write it like 500MB or 2GB."
            ) from None
