"""A replication connection to PostgreSQL. psycopg has no cursor for it, so this uses its libpq layer."""

from __future__ import annotations

import select
import struct
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg import pq

from pipeproof.monitor import times
from pipeproof.monitor.agents.pgoutput import EPOCH

_DATA, _HEADER = ord("w"), 25
_DELAY_SECONDS = 3


def lsn_text(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn & 0xFFFFFFFF:X}"


def lsn_of(text: str) -> int:
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


class Replication:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._pq = connection, connection.pgconn
        self._confirmed = 0

    def command(self, text: str, on_delay: Callable[[], None] | None = None) -> list[str]:
        """The first row of the answer. Ctrl-C works while the server waits, as it does to create a slot."""
        self._pq.send_query(text.encode())
        self._flush()
        while self._pq.is_busy():
            if not self.wait(_DELAY_SECONDS) and on_delay:
                on_delay()
                on_delay = None
        result = self._pq.get_result()
        assert result
        if result.status == pq.ExecStatus.COPY_BOTH:
            return []
        while self._pq.get_result():
            pass
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        return [(result.get_value(0, column) or b"").decode() for column in range(result.nfields)]

    def receive(self) -> bytes | int | None:
        """A message of the plugin, or the place that the server has reached, or None if nothing has come."""
        size, data = self._pq.get_copy_data(1)
        if size == 0:
            return None
        if size < 0:
            result = self._pq.get_result()
            if result and result.status == pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
            raise psycopg.OperationalError("the server has ended the stream")
        message = bytes(data)
        if message[0] == _DATA:
            return message[_HEADER:]
        lsn, _, wants_answer = struct.unpack_from(">Qq?", message, 1)
        if wants_answer:
            self.confirm(self._confirmed)
        return int(lsn)

    def wait(self, seconds: float) -> bool:
        """Whether something has come."""
        has_come = bool(select.select([self._pq.socket], [], [], seconds)[0])
        self._pq.consume_input()
        return has_come

    def confirm(self, lsn: int) -> None:
        """Lets the server drop its log up to there."""
        self._confirmed = lsn
        self._send_status(wants_answer=False)

    def ask_for_place(self) -> None:
        self._send_status(wants_answer=True)

    def _send_status(self, wants_answer: bool) -> None:
        places = [self._confirmed] * 3  # received, stored, applied
        self._pq.put_copy_data(struct.pack(">cQQQq?", b"r", *places, times.now() - EPOCH, wants_answer))
        self._flush()

    def _flush(self) -> None:
        while self._pq.flush():
            select.select([], [self._pq.socket], [], 1)

    def close(self) -> None:
        self._connection.close()
