"""The controller's state and its violations, in a SQLite file.

The bookmark, the objects and the violations change in one transaction. So wherever the monitor is killed, the
file holds the outcome of exactly the changes up to its bookmark.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position, refuse_newer
from pipeproof.monitor.cells import Values
from pipeproof.monitor.violations import MALFORMED, Entry, Tracked

FORMAT = 1
_APPLICATION = int.from_bytes(b"ppmn")
_PAGE = 2000
_BUSY_SECONDS = 120
_TABLES = f"""
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS objects (id TEXT PRIMARY KEY, data TEXT NOT NULL, due INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS deadlines ON objects (due) WHERE due IS NOT NULL;
CREATE TABLE IF NOT EXISTS reference_rows (source TEXT, key TEXT, data TEXT NOT NULL, UNIQUE (source, key));
CREATE TABLE IF NOT EXISTS switches (rule TEXT PRIMARY KEY, is_on INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS violations (
    seq INTEGER PRIMARY KEY, time INTEGER, transition TEXT, name TEXT NOT NULL, entry TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
"""
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@contextmanager
def open_store(path: Path | None, *, is_exclusive: bool = False) -> Iterator[Store]:
    """Without a path, the state is kept in a temporary file. A controller's use is exclusive."""
    try:
        with ExitStack() as stack:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(path or "", _BUSY_SECONDS, isolation_level=None)
            store = Store(stack.enter_context(closing(connection)), path)
            if path and is_exclusive:
                stack.enter_context(closing(_lock(path)))
            yield store
    except (sqlite3.Error, FileExistsError, NotADirectoryError, PermissionError) as error:
        reason = getattr(error, "strerror", error)
        raise PipeproofError(f"cannot keep the state: {reason}", Position(str(path or "<state>"))) from None


def _lock(path: Path) -> sqlite3.Connection:
    """SQLite's own lock works on every platform, and goes with a process that is killed."""
    lock = sqlite3.connect(f"{path.resolve()}-lock", 1, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        raise PipeproofError(
            "another monitor is using this state", Position(str(path)), "Stop it first."
        ) from None
    return lock


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path | None) -> None:
        self._connection, self._execute, self.path = connection, connection.execute, path
        application, format, tables = self._execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION:
            raise self.error("this database is not the state of a monitor", "Give --state a file of its own.")
        refuse_newer("the state", format, FORMAT, self._position)
        # A source drops what is acknowledged, so a commit has to outlast a power cut.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        if not tables:
            connection.executescript(f"BEGIN IMMEDIATE; {_TABLES} COMMIT")

    @property
    def _position(self) -> Position:
        return Position(str(self.path or "<state>"))

    def error(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, self._position, hint)

    def _write(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
        if not self._connection.in_transaction:
            self._execute("BEGIN IMMEDIATE")
        self._connection.executemany(statement, rows)

    def commit(self) -> None:
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def fact(self, name: str, default: Any = None) -> Any:
        found = self._execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(found[0]) if found else default

    def set_facts(self, **facts: Any) -> None:
        self._write(
            "REPLACE INTO facts VALUES (?, ?)", [(name, encode(each)) for name, each in facts.items()]
        )

    def claim(self, process: str) -> None:
        """Refuses the state of another process."""
        if (owner := self.fact("process", process)) != process:
            message = f"this is the state of the process {owner!r}, not of {process!r}"
            raise self.error(message, "Give --state another file.")

    def switches(self) -> dict[str, bool]:
        return {rule: bool(is_on) for rule, is_on in self._execute("SELECT * FROM switches")}

    def switch(self, rules: Iterable[str], is_on: bool) -> None:
        self._write("REPLACE INTO switches VALUES (?, ?)", [(rule, is_on) for rule in rules])

    def object(self, id: str) -> Tracked | None:
        found = self._execute("SELECT data FROM objects WHERE id = ?", (id,)).fetchone()
        return _tracked(found[0]) if found else None

    def objects(self) -> Iterator[list[tuple[str, Tracked]]]:
        """In pages, between which objects may be written."""
        query, last = "SELECT id, data FROM objects WHERE id > ? ORDER BY id LIMIT ?", ""
        while page := self._execute(query, (last, _PAGE)).fetchall():
            last = page[-1][0]
            yield [(id, _tracked(data)) for id, data in page]

    def overdue(self, time: int) -> list[str]:
        """The ids of some objects with a deadline before this time."""
        query = "SELECT id FROM objects WHERE due < ? ORDER BY due LIMIT ?"
        return [id for (id,) in self._execute(query, (time, _PAGE))]

    def put_objects(self, objects: Iterable[tuple[str, Tracked, int | None]]) -> None:
        rows = (
            (id, encode((each.values, each.misfits, each.states, each.timers, each.broken)), due)
            for id, each, due in objects
        )
        self._write("REPLACE INTO objects VALUES (?, ?, ?)", rows)

    def drop_objects(self, ids: Iterable[str]) -> None:
        self._write("DELETE FROM objects WHERE id = ?", [(id,) for id in ids])

    def keep_only(self, ids: Iterable[str]) -> None:
        """Drops every other object, once the ids have all come."""
        self._execute("CREATE TEMP TABLE kept (id TEXT PRIMARY KEY) WITHOUT ROWID")
        self._write("REPLACE INTO kept VALUES (?)", ((id,) for id in ids))
        self._execute("DELETE FROM objects WHERE id NOT IN kept")
        self._execute("DROP TABLE kept")

    def reference_rows(self, source: str) -> Iterator[tuple[str, Values]]:
        query = "SELECT key, data FROM reference_rows WHERE source = ? ORDER BY rowid"
        return ((key, json.loads(data)) for key, data in self._execute(query, (source,)))

    def put_reference_row(self, source: str, key: str, values: Values) -> None:
        self._write("REPLACE INTO reference_rows VALUES (?, ?, ?)", [(source, key, encode(values))])

    def drop_reference_row(self, source: str, key: str) -> None:
        self._write("DELETE FROM reference_rows WHERE source = ? AND key = ?", [(source, key)])

    def drop_reference(self, source: str) -> None:
        self._write("DELETE FROM reference_rows WHERE source = ?", [(source,)])

    def add_entries(self, entries: Iterable[tuple[int | None, Entry]]) -> None:
        rows = ((time, each.get("transition"), each["name"], encode(each)) for time, each in entries)
        self._write("INSERT INTO violations (time, transition, name, entry) VALUES (?, ?, ?, ?)", rows)

    def last_seq(self) -> int:
        return int(self._execute("SELECT coalesce(max(seq), 0) FROM violations").fetchone()[0])

    def entries(
        self, seqs: range, *, by_time: bool = False, malformed: bool | None = None
    ) -> Iterator[Entry]:
        """With `malformed`, only the malformed events, or only the violations."""
        query = f"""SELECT seq, entry FROM violations WHERE seq >= ? AND seq < ?
            AND coalesce((name = ?) = ?, true) ORDER BY {"time, " * by_time}seq"""
        for seq, entry in self._execute(query, (seqs.start, seqs.stop, MALFORMED, malformed)):
            yield json.loads(entry) | {"seq": seq}

    def latest(self, seqs: range, most: int, *, malformed: bool) -> list[Entry]:
        query = """SELECT seq, entry FROM violations WHERE seq >= ? AND seq < ? AND (name = ?) = ?
            ORDER BY time DESC, seq DESC LIMIT ?"""
        found = self._execute(query, (seqs.start, seqs.stop, MALFORMED, malformed, most))
        return [json.loads(entry) | {"seq": seq} for seq, entry in found]

    def tally(self, seqs: range) -> dict[tuple[str | None, str], int]:
        """How many entries there are of each transition and name."""
        query = """SELECT transition, name, count(*) FROM violations WHERE seq >= ? AND seq < ?
            GROUP BY 1, 2 ORDER BY min(seq)"""
        return {(each[0], each[1]): each[2] for each in self._execute(query, (seqs.start, seqs.stop))}


def _tracked(data: str) -> Tracked:
    values, misfits, states, timers, broken = json.loads(data)
    return Tracked(values, misfits, tuple(states), timers, tuple(broken))
