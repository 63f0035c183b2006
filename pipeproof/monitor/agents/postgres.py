"""PostgreSQL: logical decoding streams each committed change, with the whole row.

An outbox would not do here: writers commit its numbers out of order, and a cursor passes over the late ones.
"""

from __future__ import annotations

import time
from contextlib import suppress

import psycopg

from pipeproof.errors import PipeproofError
from pipeproof.monitor.agents.capture import SET_UP, Watched
from pipeproof.monitor.agents.pgoutput import Decoder
from pipeproof.monitor.agents.postgres_setup import NOW, PUBLISHED, PostgresSetup, megabytes
from pipeproof.monitor.agents.replication import Replication, lsn_of, lsn_text
from pipeproof.monitor.changes import IN_FLIGHT, Batch, Bookmark, Change, Malformed

_BATCH = 4000
_BATCH_SECONDS, _IDLE_SECONDS, _PAUSE, _ASKED_EVERY = 0.5, 0.25, 0.05, 0.02
_OUTAGE_SECONDS = 60
_MUCH_LOG = 1 << 30


class PostgresCapture(PostgresSetup):
    _stream: Replication | None = None
    _bookmark: Bookmark = None
    _goal: tuple[int, int] | None = None  # the end of the log, and the server's time, when last asked
    _is_idle = False
    _lost_at: float | None = None

    def open(self, bookmark: Bookmark) -> None:
        with self._explained():
            self._start(bookmark)
        if (slot := self._slot()) and (slot.retained or 0) > _MUCH_LOG:
            self._note(f"the slot retains {megabytes(slot.retained)} of log, until the monitor has read it")

    def _start(self, bookmark: Bookmark) -> None:
        if obstacle := self._obstacle(bookmark):
            raise self._error(obstacle, SET_UP)
        self._await_release()
        tables: dict[int, list[Watched]] = {}
        for table in self._tables:
            tables.setdefault(self._oids[table.table], []).append(table)
        self._decoder = Decoder(tables, bookmark["lsn"], bookmark["partial"], self._broken)
        self._bookmark, self._goal, self._stream = bookmark, None, self._replicate()
        start = f"START_REPLICATION SLOT {self._slot_name} LOGICAL {lsn_text(bookmark['lsn'])}"
        self._stream.command(f"{start} (proto_version '1', publication_names '{self._name}')")

    def _broken(self, message: str) -> PipeproofError:
        return self._error(message, SET_UP)

    def read(self) -> Batch:
        """A lost connection gives an empty batch. The stream then starts again from the last full one."""
        with self._explained():
            try:
                if self._stream is None:
                    time.sleep(1)
                    self._connection = self._connect()
                    self._start(self._bookmark)
                batch = self._read()
            except psycopg.OperationalError:
                self._disconnect()
                if self._lost_at is None:
                    self._lost_at = time.monotonic()
                    self._note(f"the connection is lost, and is tried again for {_OUTAGE_SECONDS} seconds")
                elif time.monotonic() - self._lost_at > _OUTAGE_SECONDS:
                    raise
                return Batch([], self._bookmark)
        self._bookmark, self._lost_at = batch.bookmark, None
        return batch

    def _read(self) -> Batch:
        assert self._stream
        stream, decoder = self._stream, self._decoder
        if self._is_idle and stream.wait(_IDLE_SECONDS):
            time.sleep(_PAUSE)  # lets a batch gather, as each costs a write to the disk
        goal, clock = self._goal = self._goal or self._end_of_log()
        items: list[Change | Malformed] = []
        deadline = time.monotonic() + _BATCH_SECONDS
        while len(items) < _BATCH and (decoder.lsn < goal or decoder.is_in_transaction):
            message = stream.receive()
            if isinstance(message, bytes):
                items += decoder.decode(message)
            elif message is not None:
                decoder.pass_over(message)
            elif time.monotonic() > deadline:
                break
            elif not stream.wait(_ASKED_EVERY):
                stream.ask_for_place()
        self._is_idle = decoder.lsn >= goal and not decoder.is_in_transaction
        bookmark = self._bookmark | {"lsn": decoder.lsn, "partial": decoder.partial}
        if not self._is_idle:
            return Batch(items, bookmark, decoder.time and decoder.time - IN_FLIGHT)
        self._goal = None
        return Batch(items, bookmark, clock - IN_FLIGHT, is_last=True)

    def _end_of_log(self) -> tuple[int, int]:
        query = f"SELECT {NOW}, pg_current_wal_flush_lsn()::text, ARRAY({PUBLISHED})"
        [(now, lsn, published)] = self._connection.execute(query, [self._name]).fetchall()
        if set(published) != set(self._oids.values()):
            raise self._broken("a table has left the publication, so its changes are being lost")
        return lsn_of(lsn), now

    def acknowledge(self, bookmark: Bookmark) -> None:
        if self._stream:
            with suppress(psycopg.OperationalError):  # the next read deals with it
                self._stream.confirm(bookmark["lsn"])

    def _disconnect(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None
        self._connection.close()

    def close(self) -> None:
        self._disconnect()
