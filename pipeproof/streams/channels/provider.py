"""The publishing end of a channel."""

from __future__ import annotations

import atexit
import itertools
import json
import os
import reprlib
import uuid
from time import monotonic
from typing import TYPE_CHECKING

from pipeproof.streams.channels.endpoint import CONTRACT_HEADER, Endpoint
from pipeproof.streams.channels.rejections import SIZE, undecodable
from pipeproof.streams.libraries.codec import Codec, RecordError, Violation

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


class Provider(Endpoint):
    def __init__(self, catalog: Catalog, channel: str, patience: float) -> None:
        super().__init__(catalog, channel, "provider", patience)

    def _open(self) -> None:
        self.model = self._access.contract()
        self._pack = Codec(self.model, self._encoding).pack
        headers = {CONTRACT_HEADER: self._access.channel.contract} if self._encoding == "avro" else {}
        self._writer = self._transport.writer(self._records, headers)
        self._session, self._numbers = uuid.uuid4().hex, itertools.count()
        atexit.register(self._close_at_exit, os.getpid())

    def publish(self, record: object, key: str | int | None = None) -> list[Violation]:
        """Sends a valid record to the channel, and any other to its exception channel. Returns the reasons.

        A record is a dict, or an object of a generated library. It is safe once `flush` has returned.
        """
        if monotonic() >= self._report_at:
            self._check_in()
        try:
            payload, violations = self._pack(record)
        except RecordError as error:
            return self.reject(_as_text(record).encode(errors="backslashreplace"), undecodable(error))
        if violations:
            return self.reject(payload, violations)
        if len(payload) > self._writer.max_payload:
            reason = f"the record has {len(payload)} bytes, and the broker takes {self._writer.max_payload}"
            return self.reject(payload, [Violation(SIZE, "", reason)])
        self._writer.send(payload, None if key is None else str(key))
        self.accepted += 1
        return violations

    def reject(self, payload: bytes, violations: list[Violation]) -> list[Violation]:
        """Sends to the exception channel what could not even be made into a record."""
        if monotonic() >= self._report_at:
            self._check_in()
        self._reject(f"{self._session}-{next(self._numbers)}", violations, payload)
        return violations

    def flush(self) -> None:
        """Returns once the broker has acknowledged every record and exception so far."""
        self._writer.flush()
        self._exceptions.flush()

    def _check_in(self) -> None:
        super()._check_in()
        self.flush()  # or a provider that never flushes would not learn of a failure

    def _finish(self) -> None:
        atexit.unregister(self._close_at_exit)
        self.flush()

    def _close_at_exit(self, process: int) -> None:
        if os.getpid() == process:  # a forked child has none of the transport's threads
            self.close()


def _as_text(record: object) -> str:
    try:
        return json.dumps(record, ensure_ascii=False, default=repr)
    except (TypeError, ValueError, RecursionError):
        return reprlib.repr(record)
