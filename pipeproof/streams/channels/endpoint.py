"""What a provider and a consumer have in common."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from pipeproof.streams.catalog.errors import Denied, Unavailable
from pipeproof.streams.channels.naming import EXCEPTIONS, RECORDS, Topic
from pipeproof.streams.channels.rejections import Rejection, Side
from pipeproof.streams.channels.transports import open_transport
from pipeproof.streams.channels.transports.base import log
from pipeproof.streams.libraries.codec import Violation

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog

# Avro cannot be read without the model that it was written with.
CONTRACT_HEADER = "Pipeproof-Contract"
REPORT_SECONDS = 5.0


class Endpoint:
    def __init__(self, catalog: Catalog, channel: str, role: Side, patience: float) -> None:
        self._catalog, self._role = catalog, role
        self._access = catalog.access(channel, role)
        self.channel, self.application = channel, self._access.application
        self.version = self._access.channel.version
        self.accepted = self.rejected = self._reported = 0
        self._report_at = time.monotonic() + REPORT_SECONDS
        self._encoding = self._access.channel.transport.encoding
        self._records = Topic(channel, RECORDS)
        self._resources = ExitStack()
        self._is_closed = False
        self._transport = open_transport(self._access.channel.transport.url, self.application, patience)
        self._resources.callback(self._transport.close)
        try:
            self._exceptions = self._transport.writer(Topic(channel, EXCEPTIONS), {})
            self._open()
        except BaseException:
            self._resources.close()
            raise

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed, self._report_at = True, 0
            with self._resources:
                self._finish()
            if self.accepted + self.rejected > self._reported:
                self._send_usage()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        self._exceptions.flush()

    def _reject(self, record_id: str, violations: Sequence[Violation], payload: bytes) -> None:
        rejection = Rejection(record_id, self._role, self.application, self.version, violations, payload)
        self._exceptions.send(rejection.to_bytes(self._exceptions.max_payload))
        self.rejected += 1

    def _check_in(self) -> None:
        """Called once `_report_at` has passed. So a running client learns that its token is revoked."""
        if self._is_closed:
            raise ValueError(f"the {self._role} of {self.channel} is closed")
        self._send_usage()
        self._report_at = time.monotonic() + REPORT_SECONDS

    def _send_usage(self) -> None:
        seen, self._reported = self.accepted + self.rejected - self._reported, self.accepted + self.rejected
        try:
            if seen:
                self._catalog.record_usage(self.channel, self._role, records=seen)
            elif self.channel not in self._catalog.channels_of(self._role):  # waiting is not using
                raise Denied(f"{self.application} is no longer a {self._role} of {self.channel}")
        except Unavailable as error:  # records flow on without the catalog
            self._reported -= seen
            log.warning("usage of %s is not recorded: %s", self.channel, error.message)
