"""Tables and queries in PostgreSQL, read in a read-only transaction."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from pipeproof.extras import import_extra
from pipeproof.tables.database import Database, reason_of
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.formats.databases import DatabaseSource
from pipeproof.tables.formats.spool import FIRST_LINE, scan_spooled
from pipeproof.tables.loading.loader import UNTYPED, Cells

_SQL_TYPES = {
    "bool": "BOOLEAN",
    "int2": "BIGINT",
    "int4": "BIGINT",
    "int8": "BIGINT",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "numeric": UNTYPED,
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
}
_SETTINGS = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3"
_TABLES = """SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'v', 'm', 'f', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'"""
_CONNECT_SECONDS = 15


class PostgresSource(DatabaseSource):
    def __init__(self, database: Database, label: str, dialect: Dialect, url: str) -> None:
        super().__init__(database, label, dialect)
        self._url = url

    def _fetch(self) -> tuple[Sequence[str], Cells]:
        psycopg = import_extra("psycopg", "postgres", self.label)
        try:
            settings = {"connect_timeout": _CONNECT_SECONDS, **psycopg.conninfo.conninfo_to_dict(self._url)}
        except (psycopg.Error, ValueError):
            raise self._error(
                "this is not a valid PostgreSQL URL"
            ) from None  # libpq's message would quote it
        try:
            with closing(psycopg.connect(**settings | {"client_encoding": "UTF8"})) as connection:
                connection.read_only = True
                return self._copy(connection)
        except psycopg.Error as error:
            reason = reason_of(error)
            hint = "Set PGUSER and PGPASSWORD, or use ~/.pgpass." if re.search("password", reason) else None
            raise self._error(f"PostgreSQL says: {reason}", hint) from None

    def _copy(self, connection: Any) -> tuple[Sequence[str], Cells]:
        connection.execute(_SETTINGS)
        [(schema,)] = connection.execute("SELECT current_schema()::text").fetchall()
        query = f"SELECT * FROM (\n{self._select(connection.execute(_TABLES).fetchall(), schema)}\n) AS q"
        # A prepared statement is one statement, so nothing after the query can end the transaction.
        columns = connection.execute(f"{query} LIMIT 0", prepare=True).description
        path = self.database.scratch_path("rows")
        command = f"COPY ({query}) TO STDOUT (FORMAT csv, FORCE_QUOTE *)"
        with path.open("wb") as file, connection.cursor().copy(command) as blocks:
            file.write(FIRST_LINE.encode())
            file.writelines(blocks)
        known = {connection.adapters.types[name].oid: sql_type for name, sql_type in _SQL_TYPES.items()}
        sql_types = [known.get(column.type_code, "VARCHAR") for column in columns]
        cells = ", ".join(
            f"t{index}::{'VARCHAR' if sql_type == UNTYPED else sql_type} AS t{index}"
            for index, sql_type in enumerate(sql_types)
        )
        scan = f"SELECT {cells} FROM ({scan_spooled(path, len(columns), keeps_empty_text=True)})"
        numeric = {index for index, sql_type in enumerate(sql_types) if sql_type == UNTYPED}
        return [column.name for column in columns], Cells(scan, sql_types, with_numbers=numeric)
