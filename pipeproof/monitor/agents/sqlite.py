"""SQLite: triggers copy each change to an outbox, within the transaction that makes it.

A cursor on the outbox is safe here because SQLite has one writer at a time: numbers are committed in order.
"""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipeproof.monitor import times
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
from pipeproof.monitor.changes import IN_FLIGHT, Batch, Bookmark, Change, Malformed, Note, Snapshot
from pipeproof.monitor.process import Process
from pipeproof.texts import counted

_BATCH, _PAUSE = 4000, 0.05
_BUSY_MS, _PRUNING_MS = 60_000, 200
_PRUNED_EVERY = 2.0  # seconds: pruning takes the lock that the writers need
_MOST_PRUNED = 50_000
_UNIX_EPOCH_MS = 210_866_760_000_000  # on the Julian scale


class SqliteCapture(Capture):
    kind = "SQLite"

    def __init__(self, path: Path, process: Process, note: Note) -> None:
        super().__init__(str(path), process, note)
        self._outbox = f"{self._name}_outbox"
        self._seq = self._acknowledged = self._pruned = self._schema_version = 0
        self._pruned_at, self._is_idle = time.monotonic(), False
        self._tables: list[Watched] = []
        if not path.is_file():
            raise self._error("there is no such database")
        with self._explained():
            uri = f"{path.absolute().as_uri()}?mode=rw"
            self._connection = sqlite3.connect(uri, _BUSY_MS / 1000, isolation_level=None, uri=True)
        self._connection.text_factory = lambda data: data.decode(errors="backslashreplace")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._error(f"SQLite says: {error}") from None

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(query, parameters).fetchall()

    def _layout(self, table: str) -> Layout:
        known = [name for (name,) in self._rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
        name = next((each for each in known if each.lower() == table.lower()), None)
        if name is None:
            raise self._no_table(table, known)
        columns = self._rows("SELECT name, pk FROM pragma_table_xinfo(?) ORDER BY pk", name)
        return Layout(sql_name(name), [each for each, _ in columns], [each for each, pk in columns if pk])

    def _installed(self) -> dict[str, str]:
        """The statement that made each part of the capture, by the name of the part."""
        own = re.compile(rf"{self._name}_(outbox|\d+_(insert|update|delete))")
        found = {
            name: sql
            for name, sql in self._rows("SELECT name, sql FROM sqlite_master")
            if own.fullmatch(name)
        }
        if format := re.search(r"format (\d+)", found.get(self._outbox, "")):
            self._check_format(int(format[1]))
        return found

    def _outbox_sql(self) -> str:
        width = max(len(each.columns) + len(each.key) for each in self._tables)
        # Columns without a type keep any value as it is. JSON would round reals, and fail on a blob.
        cells = ", ".join(f"c{place}" for place in range(width))
        mark = f"/* format {FORMAT}, shape {shape_of(self._tables)} */"
        return (
            f"CREATE TABLE {self._outbox} (\n  {mark}\n  seq INTEGER PRIMARY KEY, time, source, op, {cells})"
        )

    def _triggers_sql(self) -> dict[str, str]:
        return {
            (name := f"{self._name}_{number}_{operation}"): self._trigger_sql(name, number, table, operation)
            for number, table in enumerate(self._tables)
            for operation in ("insert", "update", "delete")
        }

    def _trigger_sql(self, name: str, number: int, table: Watched, operation: str) -> str:
        columns = list(map(sql_name, table.columns))
        cells = {} if operation == "delete" else {place: f"new.{each}" for place, each in enumerate(columns)}
        if operation != "insert":
            cells |= {place: f"old.{columns[each]}" for place, each in enumerate(table.key, len(columns))}
        differs = "\n  OR ".join(f"new.{each} IS NOT old.{each} COLLATE BINARY" for each in columns)
        lines = [
            f"CREATE TRIGGER {name} AFTER {operation.upper()} ON {table.table}",
            *[f"WHEN {differs}"] * (operation == "update"),
            "BEGIN",
            f"  INSERT INTO {self._outbox} (time, source, op, {', '.join(f'c{place}' for place in cells)})",
            f"  VALUES (julianday('now'), {number}, '{operation}', {', '.join(cells.values())});",
            "END",
        ]
        return "\n".join(lines)

    def _obstacle(self, bookmark: Bookmark) -> str | None:
        self._tables, outbox = self._watched_tables(), self._installed().get(self._outbox)
        # The row of the bookmark is never pruned, so its absence means that another reader went past it.
        query = f"SELECT 1 FROM {self._outbox} WHERE seq = ?"
        continues = bool(outbox and bookmark and self._rows(query, bookmark.get("seq")))
        return self._refusal(bookmark, bool(outbox), outbox == self._outbox_sql(), continues)

    def _has_triggers(self) -> bool:
        return self._installed().items() >= self._triggers_sql().items()

    def _later_triggers(self) -> list[str]:
        """SQLite runs the newest trigger first. If that changes the row, its change is logged too early."""
        names = self._rows("SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger' ORDER BY rowid")
        own = self._triggers_sql()
        first = next(place for place, (name, _) in enumerate(names) if name in own)
        watched = {each.table.lower() for each in self._tables}
        later = (name for name, table in names[first:] if sql_name(table).lower() in watched)
        return [name for name in later if not name.startswith("pipeproof_")]

    def plan_setup(self, bookmark: Bookmark) -> Plan:
        obstacle, installed, triggers = self._obstacle(bookmark), self._installed(), self._triggers_sql()
        if not obstacle and self._has_triggers():
            renewal = [*(f"DROP TRIGGER {name}" for name in triggers), *triggers.values()]
            return Plan(renewal if self._later_triggers() else [])
        removal = self.plan_removal()
        # Numbers begin at the time, so that no bookmark of an earlier capture is found in this one.
        start = f"INSERT INTO {self._outbox} (seq) VALUES ({times.now()})"
        statements = [*removal.statements, self._outbox_sql(), start, *triggers.values()]
        warnings = [f"the capture starts anew, since {obstacle or 'its triggers are gone'}"] * bool(installed)
        warnings += [
            *removal.warnings,
            f"{self._outbox} grows while no monitor runs. `monitor remove` ends that",
        ]
        return Plan(statements, warnings, starts_anew=True)

    @contextmanager
    def set_up(self, plan: Plan) -> Iterator[Snapshot | None]:
        self._run(plan.statements)
        if not plan.starts_anew:
            yield None
            return
        self._rows("BEGIN")
        try:
            [(seq,)] = self._rows(f"SELECT max(seq) FROM {self._outbox}")
            yield Snapshot(self._snapshot_rows(now := times.now()), {"seq": seq}, now)
        finally:
            self._connection.rollback()

    def _snapshot_rows(self, now: int) -> Iterator[Change]:
        with self._explained():
            for table in self._tables:
                query = f"SELECT {', '.join(map(sql_name, table.columns))} FROM {table.table}"
                for row in self._connection.execute(query):
                    yield from table.changes("snapshot", now, row)

    def plan_removal(self) -> Plan:
        installed = self._installed()
        plan = Plan([f"DROP TRIGGER {name}" for name in installed if name != self._outbox])
        if self._outbox in installed:
            plan.statements.append(f"DROP TABLE {self._outbox}")
            if waiting := self._waiting(None):
                plan.warnings.append(f"the outbox is dropped with {counted(waiting, 'change')} in it")
        return plan

    def remove(self, plan: Plan) -> None:
        self._run(plan.statements)

    def _run(self, statements: Sequence[str]) -> None:
        with self._explained(), self._connection:
            for statement in ("BEGIN IMMEDIATE", *statements):
                self._connection.execute(statement)

    def _waiting(self, bookmark: Bookmark) -> int:
        query = f"SELECT coalesce(max(seq) - max(min(seq), ?), 0) FROM {self._outbox}"
        return int(self._rows(query, bookmark["seq"] if bookmark else 0)[0][0])

    def backlog(self, bookmark: Bookmark) -> str:
        self.open(bookmark)
        self._check_triggers()
        return f"The outbox has {counted(self._waiting(bookmark), 'change')} to judge."

    def open(self, bookmark: Bookmark) -> None:
        if obstacle := self._obstacle(bookmark):
            raise self._error(obstacle, SET_UP)
        self._seq = self._acknowledged = bookmark["seq"]

    def read(self) -> Batch:
        if self._is_idle:
            time.sleep(_PAUSE)
        now = times.now()
        rows = self._rows(
            f"SELECT * FROM {self._outbox} WHERE seq >= ? ORDER BY seq LIMIT ?", self._seq, _BATCH
        )
        if not rows or rows[0][0] != self._seq:
            raise self._error("the outbox has been emptied by another program, or set up anew", SET_UP)
        items: list[Change | Malformed] = []
        for row in rows[1:]:
            table, operation = self._tables[row[2]], row[3]
            end = 4 + len(table.columns)
            new = None if operation == "delete" else row[4:end]
            old_key = None if operation == "insert" else row[end : end + len(table.key)]
            items += table.changes(operation, _instant(row[1]), new, old_key)
        self._seq, self._is_idle = rows[-1][0], len(rows) < _BATCH
        if len(rows) == 1:
            self._check_triggers()
        # What was captured before the triggers went is still judged, but silence then proves nothing.
        is_last = len(rows) == 1 or (self._is_idle and self._is_unaltered())
        clock = now if is_last else _instant(rows[-1][1])
        return Batch(items, {"seq": self._seq}, clock - IN_FLIGHT, is_last, splits_transactions=True)

    def _is_unaltered(self) -> bool:
        [(version,)] = self._rows("PRAGMA schema_version")
        if version != self._schema_version:
            if not self._has_triggers():
                return False
            for name in self._later_triggers():
                self._note(f"the trigger {name} is newer than the capture, and may disorder it. {SET_UP}")
            self._schema_version = version
        return True

    def _check_triggers(self) -> None:
        if not self._is_unaltered():
            raise self._error(
                "the triggers of the capture are gone or altered, so changes are being lost", SET_UP
            )

    def acknowledge(self, bookmark: Bookmark) -> None:
        self._acknowledged = bookmark["seq"]
        if time.monotonic() - self._pruned_at > _PRUNED_EVERY:
            self._prune()

    def _prune(self) -> None:
        """In short transactions, and not at all while the writers are busy: it can always be done later."""
        self._pruned_at = time.monotonic()
        self._rows(f"PRAGMA busy_timeout = {_PRUNING_MS}")
        with suppress(sqlite3.OperationalError):
            while self._pruned < self._acknowledged:
                [(first,)] = self._connection.execute(f"SELECT min(seq) FROM {self._outbox}").fetchall()
                end = min(self._acknowledged, first + _MOST_PRUNED) if first else self._acknowledged
                if first and first < end:
                    self._connection.execute(f"DELETE FROM {self._outbox} WHERE seq < ?", (end,))
                self._pruned = end
        self._rows(f"PRAGMA busy_timeout = {_BUSY_MS}")

    def close(self) -> None:
        if self._acknowledged:
            self._prune()
        self._connection.close()


def _instant(julian_day: float) -> int:
    """The end of SQLite's millisecond, so that no time that the writer took before is later than `now()`."""
    return (round(julian_day * 86_400_000) - _UNIX_EPOCH_MS) * 1000 + 999
