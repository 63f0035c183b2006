"""The reading end of a channel."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog.errors import Denied, Unavailable
from pipeproof.streams.channels.endpoint import CONTRACT_HEADER, Endpoint
from pipeproof.streams.channels.rejections import undecodable
from pipeproof.streams.channels.transports.base import Message, identity
from pipeproof.streams.libraries.codec import Codec, RecordError, Violation

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog

BATCH = 1000
_Unpack = Callable[[bytes], tuple[dict[str, Any], list[Violation]]]


class Delivery:
    """A valid record, cut down to the consumer's view."""

    __slots__ = ("_message", "record")

    def __init__(self, record: dict[str, Any], message: Message) -> None:
        self.record, self._message = record, message

    @property
    def id(self) -> str:
        """Unique on the channel, and the same if the record is delivered again."""
        return identity(self._message)

    @property
    def partition(self) -> int:
        return self._message.partition()

    @property
    def offset(self) -> int:
        return self._message.offset()

    @property
    def time(self) -> float:
        """When the record was published, in seconds since the epoch."""
        return self._message.timestamp()[1] / 1000

    def __repr__(self) -> str:
        return f"Delivery({self.id}, {self.record!r})"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch holds no cycles, but ages if collected as it grows, which brings on full scans."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Consumer(Endpoint):
    def __init__(self, catalog: Catalog, channel: str, position: str | None, patience: float) -> None:
        self._start = position
        super().__init__(catalog, channel, "consumer", patience)

    def _open(self) -> None:
        self.model = self._access.model()
        self._unpack: _Unpack = Codec(self.model, self._encoding).unpack
        self._unpack_by_contract = {self._access.channel.contract.encode(): self._unpack}
        self._reader = self._transport.reader(self._records, self.application, self._start)
        self._resources.callback(self._reader.close)
        # Fetched from the broker, and not yet in the caller's hands.
        self._unjudged: Sequence[Message] = ()
        self._waiting: deque[Delivery] = deque()

    def fetch(self, limit: int = BATCH, timeout: float = 1.0) -> list[Delivery]:
        """The next valid records, in order. The others go to the exception channel."""
        if limit < 1 or timeout < 0:
            raise ValueError("limit must be positive, and timeout must not be negative")
        if monotonic() >= self._report_at:
            self._check_in()
        if self._waiting:
            return [self._waiting.popleft() for _ in range(min(limit, len(self._waiting)))]
        self._unjudged = self._unjudged or self._reader.fetch(limit, timeout)
        messages = self._unjudged[:limit]
        with _collector_paused():
            deliveries = self._judge(messages)
        if len(deliveries) < len(messages):
            self._exceptions.flush()  # no position may pass a record whose exception is not yet safe
        self.accepted += len(deliveries)
        self._unjudged = self._unjudged[limit:]
        return deliveries

    def records(self, follow: bool = False) -> Iterator[Delivery]:
        """One at a time, until caught up, or for ever. Acknowledges a batch once the loop is past it."""
        while True:
            self._waiting.extend(self.fetch(timeout=1.0 if follow else 0.05))
            while self._waiting:
                yield self._waiting.popleft()
            self.acknowledge()
            if not follow and self.caught_up():
                return

    def caught_up(self) -> bool:
        """Whether all that the broker holds now has been fetched."""
        return not self._unread() and self._reader.caught_up()

    @property
    def position(self) -> str:
        """Just after the last record handed out. Saved with the results, it gives each record once."""
        return self._reader.position(self._unread())

    def acknowledge(self) -> None:
        """Moves the application's position on the broker past the records handed out so far."""
        self._reader.acknowledge(self._unread())

    def _unread(self) -> list[Message]:
        return [*(delivery._message for delivery in self._waiting), *self._unjudged]

    def _judge(self, messages: Sequence[Message]) -> list[Delivery]:
        deliveries = []
        unpack, headers, is_versioned = self._unpack, None, self._encoding == "avro"
        for message in messages:
            try:
                if is_versioned and (found := message.headers()) != headers:
                    unpack, headers = self._unpacker(dict(found or ()).get(CONTRACT_HEADER)), found
                record, violations = unpack(message.value() or b"")
            except RecordError as error:
                violations = undecodable(error)
            if violations:
                self._reject(identity(message), violations, message.value() or b"")
            else:
                deliveries.append(Delivery(record, message))
        return deliveries

    def _unpacker(self, contract: bytes | None) -> _Unpack:
        if contract is None:
            return self._unpack
        if contract not in self._unpack_by_contract:
            try:
                writer = self._catalog.model(contract.decode(errors="replace"))
                codec = Codec(self.model, self._encoding, writer=writer)
            except (Unavailable, Denied):  # no fault of the record
                raise
            except PipeproofError as error:
                raise RecordError("", f"its header {CONTRACT_HEADER} is of no use: {error.message}") from None
            self._unpack_by_contract[contract] = codec.unpack
        return self._unpack_by_contract[contract]
