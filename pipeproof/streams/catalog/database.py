"""Transactions on SQLite or PostgreSQL, and all that differs between the two."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.errors import Unavailable
from pipeproof.tables.locations import is_url, parse_url

Mode = Literal["read", "tally", "change"]
"""A tally is a write that commutes with others. Changes take turns, so what one checks stays true."""

_PATIENCE_SECONDS = 30
_CHANGE_LOCK = 0x7069_7065_7072_6F66
_BEGIN = {
    "sqlite": {"read": "BEGIN", "tally": "BEGIN IMMEDIATE", "change": "BEGIN IMMEDIATE"},
    "postgresql": {
        "read": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "tally": f"SELECT pg_advisory_xact_lock_shared({_CHANGE_LOCK})",
        "change": f"SELECT pg_advisory_xact_lock({_CHANGE_LOCK})",
    },
}


class Database:
    def __init__(self, location: str | Path) -> None:
        text = str(location)
        if is_url(text) and not text.lower().startswith(("sqlite", "postgres")):
            hint = "A catalog is a file, or has a sqlite or postgresql URL."
            raise PipeproofError("this is not a database", Position(f"{text.partition(':')[0]}://..."), hint)
        url = parse_url(text) if is_url(text) else None
        self.label = url.label if url else text
        self.path = url.path if url else Path(text).expanduser()
        if url and self.path is None:
            connect = _postgres_connector(url.server, url.label)
            self._engine = sa.create_engine("postgresql+psycopg://", creator=connect, pool_pre_ping=True)
        else:
            assert self.path is not None
            connect = partial(_connect_sqlite, self.path.absolute())
            self._engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql(_BEGIN[connection.dialect.name][mode])
            yield connection

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.path else postgresql.insert(table)

    def open(self) -> None:
        """Makes sure that there is a catalog, and brings an older one up to date."""
        revision = None
        if self.path is None or self.path.exists():
            with self.transaction("read") as connection:
                revision = _revision(connection)
        if revision is None:
            hint = "Make one with `pipeproof catalog init`, or name another with --catalog."
            raise PipeproofError("there is no catalog here", Position(self.label), hint)
        if revision == schema.REVISION:
            return
        if not revision.isdecimal() or int(revision) > int(schema.REVISION):
            message = f"the catalog has format {revision}, and this release reads up to {schema.REVISION}"
            raise PipeproofError(message, Position(self.label), "Upgrade pipeproof.")
        with self.transaction("change") as connection:
            _migrate(connection)

    @contextmanager
    def creating(self) -> Iterator[sa.Connection]:
        """The transaction in which the tables are made."""
        if self.path:
            with self._explained():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)  # exceptions hold people's records
        with self.transaction("change") as connection:
            if _revision(connection) is not None:
                hint = "If its administrator's token is lost, `catalog init --new-token` issues another."
                raise PipeproofError("there is a catalog here already", Position(self.label), hint)
            _migrate(connection)
            yield connection
        if self.path:
            with self._explained(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # readers never hold up a writer

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            reason = str(cause).partition("\n")[0]
            raise Unavailable(f"cannot use the catalog: {reason}", Position(self.label)) from None


def _connect_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # the processor acknowledges what it has stored
    return connection


def _postgres_connector(server: str, label: str) -> Any:
    psycopg = import_extra("psycopg", "postgres", label)
    try:
        settings = {"connect_timeout": _PATIENCE_SECONDS, **psycopg.conninfo.conninfo_to_dict(server)}
    except (psycopg.Error, ValueError):  # libpq's message would quote the password
        raise PipeproofError("this is not a valid PostgreSQL URL", Position(label)) from None
    return partial(psycopg.connect, **settings | {"client_encoding": "UTF8"})


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(schema.REVISION_TABLE):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {schema.REVISION_TABLE}"))
    return revision


def _migrate(connection: sa.Connection) -> None:
    config = import_extra("alembic.config", "streams").Config(attributes={"connection": connection})
    config.set_main_option("script_location", "pipeproof.streams.catalog:migrations")
    import_extra("alembic.command", "streams").upgrade(config, schema.REVISION)
