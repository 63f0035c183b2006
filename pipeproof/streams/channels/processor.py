"""The quality processor, which takes exceptions and counts from the broker to the catalog.

Neither write to the catalog adds anything when it is repeated, so the processor may die at any moment.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from pipeproof.streams.catalog import ExceptionRecord, Violation
from pipeproof.streams.catalog.errors import Unavailable
from pipeproof.streams.channels.naming import EXCEPTIONS, PROCESSOR, RECORDS, Topic
from pipeproof.streams.channels.rejections import describe, parse_rejection
from pipeproof.streams.channels.transports import open_transport
from pipeproof.streams.channels.transports.base import START, Message, log

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog

_BATCH = 500
_PAUSE_SECONDS = 0.5


class Processor:
    def __init__(self, catalog: Catalog, channels: Sequence[str], from_start: bool, patience: float) -> None:
        self._patience = patience
        with ExitStack() as resources:
            self._feeds = [_Feed(catalog, name, from_start, patience, resources) for name in channels]
            self._resources = resources.pop_all()

    @property
    def stored(self) -> dict[str, int]:
        """How many exceptions of each channel were new to the catalog."""
        return {feed.channel: feed.stored for feed in self._feeds}

    def run(self, follow: bool = False) -> None:
        """Until every channel is caught up with, or for ever."""
        last_success = time.monotonic()
        while True:
            try:
                are_done = [feed.advance() for feed in self._feeds]
                last_success = time.monotonic()
            except Unavailable:
                if time.monotonic() - last_success >= self._patience:
                    raise
                time.sleep(_PAUSE_SECONDS)
                continue
            if all(are_done):
                if not follow:
                    return
                time.sleep(_PAUSE_SECONDS)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Feed:
    def __init__(
        self, catalog: Catalog, channel: str, from_start: bool, patience: float, resources: ExitStack
    ) -> None:
        self.channel, self.stored, self._catalog = channel, 0, catalog
        access = catalog.access(channel, "processor")
        # A catalog that knows nothing of the channel yet is not the one that earlier exceptions went to.
        from_start = from_start or not catalog.quality(channel).records
        self._transport = open_transport(access.channel.transport.url, access.application, patience)
        resources.callback(self._transport.close)
        self._reader = self._transport.reader(
            Topic(channel, EXCEPTIONS), PROCESSOR, START if from_start else None
        )
        resources.callback(self._reader.close)
        self._counted: tuple[str, int] | None = None
        self._unstored: Sequence[Message] = ()

    def advance(self) -> bool:
        """Takes one batch, and says whether that was the last."""
        self._unstored = self._unstored or self._reader.fetch(_BATCH, 0.05)
        # Counted after the fetch and stored first, so that the count covers every record that has failed.
        carried = self._transport.carried(Topic(self.channel, RECORDS))
        if carried != self._counted:
            self._catalog.record_count(self.channel, source=carried[0], records=carried[1])
            self._counted = carried
        if exceptions := [found for message in self._unstored if (found := self._exception(message))]:
            self.stored += self._catalog.store_exceptions(self.channel, exceptions)
        self._unstored = ()
        self._reader.acknowledge()
        return self._reader.caught_up()

    def _exception(self, message: Message) -> ExceptionRecord | None:
        rejection = parse_rejection(message.value() or b"")
        if rejection is None:
            log.warning("message %d of %s is no exception", message.offset(), self._reader.topic.name)
            return None
        cut = " (only the start of the record is kept)" if rejection.is_cut else ""
        return ExceptionRecord(
            message_id=rejection.id,
            side=rejection.side,
            application=rejection.application,
            violations=tuple(Violation(each.rule, describe(each) + cut) for each in rejection.violations),
            payload=rejection.payload,
            version=rejection.version,
            time=message.timestamp()[1] / 1000,
        )
