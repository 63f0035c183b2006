"""Tables and queries in DuckDB and SQLite files. Nothing is ever written to them."""

from __future__ import annotations

import re
import sqlite3
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import duckdb

from pipeproof.errors import did_you_mean
from pipeproof.tables.database import OFFLINE, Database, sql_name, sql_text
from pipeproof.tables.dialect import Dialect, option_hint
from pipeproof.tables.formats.parquet import scan_parquet
from pipeproof.tables.formats.spool import spool_values
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.source import Header, Source

_SQLITE_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


class DatabaseSource(Source):
    """Runs its query once, so that the header, the rows and the fingerprint are of one moment."""

    def __init__(self, database: Database, label: str, dialect: Dialect) -> None:
        super().__init__(database, label + (f"?table={dialect.table}" if dialect.table else ""), dialect)
        if dialect.table and dialect.query:
            raise self._error("both a table and a query are given")
        self.is_ordered = _has_order(dialect.query or "")

    @abstractmethod
    def _fetch(self) -> tuple[Sequence[str], Cells]: ...

    @cached_property
    def _content(self) -> tuple[Sequence[str], Cells]:
        return self._fetch()

    def _read_header(self) -> Header:
        names, cells = self._content
        return Header(names, cells.sample)

    def _read_cells(self) -> Cells:
        return self._content[1]

    def _select(self, tables: Sequence[tuple[str, str]], default_schema: str) -> str:
        """The query to run, given the schema and name of each table that there is."""
        if self.dialect.query:
            return self.dialect.query.strip().rstrip(";")
        known = {
            name if schema == default_schema else f"{schema}.{name}": (schema, name)
            for schema, name in tables
        }
        listed = f"Its tables are {', '.join(sorted(known)[:20])}." if known else "It has no tables."
        wanted = self.dialect.table or (next(iter(known)) if len(known) == 1 else None)
        if wanted is None:
            raise self._error("no table is named", f"{listed} {option_hint('table=NAME', 'query=SQL')}")
        found = known.get(wanted) or known.get(wanted.removeprefix(f"{default_schema}."))
        if found is None:
            raise self._error(f"the database has no table {wanted!r}", did_you_mean(wanted, known) or listed)
        return "SELECT * FROM " + ".".join(map(sql_name, found))


def _has_order(query: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|--.*|(?s:/\*.*?\*/)""", " ", query)
    depth = 0
    for token in re.findall(r"[()]|\border\s+by\b", bare, re.IGNORECASE):
        if token not in "()" and not depth:
            return True
        depth += (token == "(") - (token == ")")
    return False


class DatabaseFileSource(DatabaseSource):
    def __init__(self, database: Database, label: str, dialect: Dialect, path: Path) -> None:
        super().__init__(database, label, dialect)
        self.path = path.absolute()


class SqliteSource(DatabaseFileSource):
    def _fetch(self) -> tuple[Sequence[str], Cells]:
        listing = """SELECT 'main', name FROM sqlite_master
            WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as connection:
                query = self._select(connection.execute(listing).fetchall(), "main")
                if self.dialect.query:  # read-only mode still lets ATTACH and VACUUM INTO make files
                    connection.set_authorizer(_allow_reading)
                rows = connection.execute(query)
                names = [column[0] for column in rows.description or ()]
                return names, spool_values(self.database, rows, len(names))
        except sqlite3.Error as error:
            is_refused = "authoriz" in str(error)
            raise self._error(
                "the query must be one SELECT" if is_refused else f"SQLite says: {error}"
            ) from None


def _allow_reading(action: int, *_: object) -> int:
    return sqlite3.SQLITE_OK if action in _SQLITE_READS else sqlite3.SQLITE_DENY


class DuckDbSource(DatabaseFileSource):
    def _fetch(self) -> tuple[Sequence[str], Cells]:
        copy = self.database.scratch_path("copy")
        spill = str(self.database.scratch_path("spill"))
        with duckdb.connect(config={**OFFLINE, "temp_directory": spill}) as connection:
            connection.execute(
                f"""SET TimeZone = 'UTC'; SET enable_progress_bar = false;
                ATTACH {sql_text(str(self.path))} AS source (READ_ONLY, TYPE duckdb); USE source;
                SET allowed_paths = [{sql_text(str(copy))}]; SET enable_external_access = false"""
            )
            listing = "SELECT table_schema, table_name FROM information_schema.tables"
            query = self._select(connection.execute(listing).fetchall(), "main")
            if [each.type for each in connection.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise self._error("the query must be one SELECT")
            rows = connection.sql(query)
            # Parquet has no 128-bit integers, and DuckDB would write doubles.
            wide = {
                index for index, type in enumerate(rows.types) if re.fullmatch("U?HUGEINT|BIGNUM", str(type))
            }
            cells = (f"#{i + 1}{'::VARCHAR' * (i in wide)} AS t{i}" for i in range(len(rows.columns)))
            rows.project(", ".join(cells)).write_parquet(str(copy), use_tmp_file=False)
            names = rows.columns
        scan = f"SELECT * FROM {scan_parquet(copy)}"
        sql_types = [UNTYPED if i in wide else pair[1] for i, pair in enumerate(self.database.describe(scan))]
        return names, Cells(scan, sql_types)
