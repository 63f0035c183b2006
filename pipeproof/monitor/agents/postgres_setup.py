"""PostgreSQL: the publication and the replication slot that capture a process."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import psycopg
from psycopg import sql

from pipeproof.monitor.agents.capture import (
    FORMAT,
    SET_UP,
    Capture,
    Layout,
    Plan,
    Watched,
    shape_of,
    sql_name,
)
from pipeproof.monitor.agents.replication import Replication, lsn_of
from pipeproof.monitor.changes import Bookmark, Change, Note, Snapshot
from pipeproof.monitor.process import Process
from pipeproof.tables.locations import Url

NOW = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
PUBLISHED = (
    "SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = %s"
)
# Both connections must spell a value alike, whatever the server's defaults are.
_SESSION = """SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
    SET extra_float_digits = 3; SET bytea_output = 'hex'; SET row_security = off; SET statement_timeout = 0;
    SET idle_in_transaction_session_timeout = 0"""
_CONNECT_SECONDS, _RELEASE_SECONDS = 15, 15
_WAITING = "the server makes the slot once the transactions that are open now have ended"
_TABLES = """SELECT c.oid, nspname::text, relname::text, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'"""
_COLUMNS = """SELECT attname::text, attgenerated <> '', EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = attrelid AND indisprimary AND indimmediate AND attnum = ANY (indkey))
    FROM pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_IDENTITIES = """SELECT c.oid, format('%%I.%%I', nspname, relname), CASE relreplident
        WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE coalesce('USING INDEX ' || (
            SELECT quote_ident(i.relname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid
            WHERE indrelid = c.oid AND indisreplident), 'DEFAULT') END
    FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
    WHERE c.oid IN (SELECT o FROM unnest(%(oids)s::oid[]) o
        UNION SELECT relid FROM unnest(%(oids)s::oid[]) o, pg_partition_tree(o)) ORDER BY 2"""
_SLOT = """SELECT confirmed_flush_lsn::text, wal_status = 'lost', pg_current_wal_lsn() - restart_lsn, active
    FROM pg_replication_slots WHERE slot_name = %s"""


class Slot(NamedTuple):
    confirmed: str | None
    is_lost: bool
    retained: int | None
    """Bytes of log."""
    is_active: bool


class PostgresSetup(Capture):
    kind = "PostgreSQL"

    def __init__(self, url: Url, process: Process, note: Note) -> None:
        super().__init__(url.label, process, note)
        self._url = url
        self._oids: dict[str, int] = {}
        self._tables: list[Watched] = []
        self._capture = secrets.token_hex(8)
        with self._explained():
            self._connection = self._connect()

    def _connect(self, **more: Any) -> psycopg.Connection[Any]:
        try:
            given = psycopg.conninfo.conninfo_to_dict(self._url.server)
        except (psycopg.Error, ValueError):
            raise self._error("this is not a valid PostgreSQL URL") from None  # libpq would quote it
        settings: dict[str, Any] = {
            "connect_timeout": _CONNECT_SECONDS,
            "application_name": "pipeproof",
            **given,
        }
        settings.update(more, client_encoding="UTF8")
        connection = psycopg.connect(**settings, autocommit=True)
        connection.prepare_threshold = None
        connection.execute(_SESSION)
        return connection

    def _replicate(self) -> Replication:
        return Replication(self._connect(replication="database"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = error.diag.message_primary or str(error).strip().partition("\n")[0]
            hint = "Set PGUSER and PGPASSWORD, or use ~/.pgpass." if "password" in reason else None
            raise self._error(f"PostgreSQL says: {reason}", hint) from None

    def _rows(self, query: str, parameters: Any = None) -> list[Any]:
        with self._explained():
            return self._connection.execute(query, parameters).fetchall()

    @cached_property
    def _slot_name(self) -> str:
        """Slots are the server's, and not one database's."""
        [(oid,)] = self._rows("SELECT oid FROM pg_database WHERE datname = current_database()")
        return f"{self._name}_{oid}"

    def _slot(self) -> Slot | None:
        return next((Slot(*row) for row in self._rows(_SLOT, [self._slot_name])), None)

    def _await_release(self) -> None:
        """The server holds a slot for a moment after its reader has gone."""
        deadline = time.monotonic() + _RELEASE_SECONDS
        while (slot := self._slot()) and slot.is_active:
            if time.monotonic() > deadline:
                raise self._error("another monitor is reading the slot", "Stop it first.")
            time.sleep(0.1)

    def _layout(self, table: str) -> Layout:
        known: dict[str, tuple[int, str]] = {}
        for oid, schema, name, is_visible in self._rows(_TABLES):
            found = oid, f"{sql_name(schema)}.{sql_name(name)}"
            known |= {f"{schema}.{name}": found} | ({name: found} if is_visible else {})
        if table not in known and table.lower() not in known:
            raise self._no_table(table, known)
        oid, name = known.get(table) or known[table.lower()]
        self._oids[name] = oid
        columns = self._rows(_COLUMNS, [oid])
        generated = [column for column, is_generated, _ in columns if is_generated]
        key = [column for column, _, is_key in columns if is_key]
        stored = [column for column, _, _ in columns if column not in generated]
        return Layout(name, stored, [] if set(key) & set(generated) else key, generated)

    def _records(self) -> dict[str, Any]:
        """What each capture in this database has noted of itself, in the comment on its publication."""
        query = "SELECT pubname::text, obj_description(oid, 'pg_publication') FROM pg_publication"
        comments = {name: text or "" for name, text in self._rows(query) if name.startswith("pipeproof_")}
        records: dict[str, Any] = {
            name: json.loads(text) if text.startswith('{"format"') else {} for name, text in comments.items()
        }
        self._check_format(records.get(self._name, {}).get("format", 0))
        return records

    def _published(self) -> set[int]:
        return {oid for (oid,) in self._rows(PUBLISHED, [self._name])}

    def _obstacle(self, bookmark: Bookmark) -> str | None:
        self._tables, record, slot = self._watched_tables(), self._records().get(self._name), self._slot()
        if record and slot and slot.is_lost:
            return "the server has dropped log that the slot still needed"
        if not (record and slot and slot.confirmed):
            return self._refusal(bookmark, exists=False, fits=False, continues=False)
        fits = record["shape"] == shape_of(self._tables) and self._published() == set(self._oids.values())
        is_own = bookmark is not None and bookmark.get("capture") == record["capture"]
        return self._refusal(bookmark, True, fits, is_own and lsn_of(slot.confirmed) <= bookmark["lsn"])

    def plan_setup(self, bookmark: Bookmark) -> Plan:
        self._check_server()
        obstacle = self._obstacle(bookmark)
        identities = self._rows(_IDENTITIES, {"oids": [*self._oids.values()]})
        altered = [
            f"ALTER TABLE {name} REPLICA IDENTITY FULL" for _, name, was in identities if was != "FULL"
        ]
        if not obstacle and not altered:
            return Plan()
        # The first capture on a table knows the identity that the last one has to put back.
        former = {
            oid: was for each in self._records().values() for oid, was in each.get("identities", {}).items()
        }
        own = {str(oid): former.get(str(oid), was) for oid, _, was in identities}
        record = {
            "format": FORMAT,
            "capture": self._capture,
            "shape": shape_of(self._tables),
            "identities": own,
        }
        removal = self._removal(keeping=set(own))
        tables = ", ".join(f"ONLY {name}" for name in self._oids)
        statements = [
            *removal.statements,
            *altered,
            f"CREATE PUBLICATION {self._name} FOR TABLE {tables} WITH (publish_via_partition_root = true)",
            f"COMMENT ON PUBLICATION {self._name} IS {sql.quote(json.dumps(record), self._connection)}",
            f"CREATE_REPLICATION_SLOT {self._slot_name} LOGICAL pgoutput EXPORT_SNAPSHOT",
        ]
        cause = obstacle or "a table lacks REPLICA IDENTITY FULL"
        warnings = [f"the capture starts anew, since {cause}"] * bool(removal.statements)
        warnings += [*removal.warnings, self._retention_warning()]
        if len(identities) > len(self._oids):
            warnings.append(
                "give each new partition REPLICA IDENTITY FULL, or the server may refuse its updates"
            )
        return Plan(statements, warnings, starts_anew=True)

    def _check_server(self) -> None:
        if self._connection.info.server_version < 130000:
            raise self._error("the capture needs PostgreSQL 13 or later")
        if self._rows("SHOW wal_level") != [("logical",)]:
            hint = "Run ALTER SYSTEM SET wal_level = logical, and restart the server."
            raise self._error("the server's wal_level is not logical", hint)

    def _retention_warning(self) -> str:
        [(limit,)] = self._rows("SHOW max_slot_wal_keep_size")
        end = (
            "until its disk is full. Set max_slot_wal_keep_size"
            if limit == "-1"
            else f"up to {limit}. Watch it"
        )
        return (
            f"while no monitor reads the slot {self._slot_name}, the server retains the log of all its "
            f"databases, {end}, and run `monitor remove` when you stop for good"
        )

    @contextmanager
    def set_up(self, plan: Plan) -> Iterator[Snapshot | None]:
        *definitions, creation = plan.statements
        # The connection comes first, so that a role without the right to replicate changes nothing.
        with self._explained(), closing(self._replicate()) as replication:
            self._run(definitions)
            try:
                _, start, snapshot, _ = replication.command(creation, partial(self._note, _WAITING))
            except psycopg.Error:
                self.remove(self.plan_removal())
                raise
            with self._connection.transaction():
                self._connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                self._connection.execute(f"SET TRANSACTION SNAPSHOT {sql.quote(snapshot)}")
                [(now,)] = self._rows(f"SELECT {NOW}")
                bookmark = {"capture": self._capture, "lsn": lsn_of(start), "partial": None}
                with closing(self._snapshot_rows(now)) as rows:
                    yield Snapshot(rows, bookmark, now)

    def _snapshot_rows(self, now: int) -> Generator[Change, None, None]:
        for table in self._tables:
            [(kind,)] = self._rows(
                "SELECT relkind::text FROM pg_class WHERE oid = %s", [self._oids[table.table]]
            )
            columns = ", ".join(map(sql_name, table.columns))
            query = f"SELECT {columns} FROM {'ONLY ' * (kind == 'r')}{table.table}"
            with self._connection.cursor().copy(f"COPY ({query}) TO STDOUT") as copy:
                for row in copy.rows():
                    yield from table.changes("snapshot", now, row)

    def plan_removal(self) -> Plan:
        return self._removal(keeping=set())

    def _removal(self, keeping: set[str]) -> Plan:
        """`keeping` are the OIDs of tables whose identity stays."""
        records, plan = self._records(), Plan()
        if self._slot():
            plan.statements.append(f"SELECT pg_drop_replication_slot('{self._slot_name}')")
            plan.warnings.append("changes that the monitor has not yet judged are dropped with the slot")
        if (own := records.pop(self._name, None)) is not None:
            plan.statements.append(f"DROP PUBLICATION {self._name}")
            keeping = keeping.union(*(each.get("identities", {}) for each in records.values()))
            former = {oid: was for oid, was in own.get("identities", {}).items() if oid not in keeping}
            for oid, name, now in self._rows(_IDENTITIES, {"oids": list(map(int, former))}):
                if now == "FULL" and (was := former.get(str(oid), now)) != now:
                    plan.statements.append(f"ALTER TABLE {name} REPLICA IDENTITY {self._usable(was, oid)}")
        return plan

    def _usable(self, identity: str, oid: int) -> str:
        """An identity that the table can have now, and never other SQL that a comment might hold."""
        query = """SELECT 'USING INDEX ' || quote_ident(relname)
            FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %s"""
        return identity if (identity,) in [("NOTHING",), *self._rows(query, [oid])] else "DEFAULT"

    def remove(self, plan: Plan) -> None:
        with self._explained():
            self._run(plan.statements)

    def _run(self, statements: Sequence[str]) -> None:
        """A slot cannot be brought back, so it is dropped only once all else has worked."""
        drops = [each for each in statements if each.startswith("SELECT")]
        self._await_release()  # before any table is locked
        with self._connection.transaction():
            # While this waits for a table, every query of the application waits behind it.
            self._connection.execute("SET LOCAL lock_timeout = '5s'")
            for statement in sorted(statements, key=drops.__contains__):
                self._connection.execute(statement)

    def backlog(self, bookmark: Bookmark) -> str:
        if obstacle := self._obstacle(bookmark):
            raise self._error(obstacle, SET_UP)
        slot = self._slot()
        assert slot
        reading = "A monitor is reading it." if slot.is_active else "No monitor is reading it, so that grows."
        return f"The slot {self._slot_name} retains {megabytes(slot.retained)} of log. {reading}"

    def close(self) -> None:
        self._connection.close()


def megabytes(size: int | None) -> str:
    return f"{(size or 0) / 2**20:,.1f} MB"
