"""A channel of `streams` as an agent of `monitor`. They meet here, since neither imports the other."""

from __future__ import annotations

from contextlib import ExitStack

from pipeproof.monitor import times
from pipeproof.monitor.changes import IN_FLIGHT, Agent, Batch, Bookmark, Change, Malformed
from pipeproof.monitor.process import Process

_BATCH, _WAIT_SECONDS = 2000, 0.25


class ChannelAgent(Agent):
    """Each record is a version of an object, made when the broker received it."""

    kind = "a channel"

    def __init__(self, channel: str, process: Process, catalog: str | None, token: str | None) -> None:
        self.label = f"the channel {channel}"
        self._channel, self._process, self._catalog, self._token = channel, process, catalog, token
        self._resources = ExitStack()

    def open(self, bookmark: Bookmark) -> None:
        from pipeproof.streams.channels import connect

        client = self._resources.enter_context(connect(self._catalog, self._token))
        self._consumer = self._resources.enter_context(client.consumer(self._channel, position=bookmark))

    def read(self) -> Batch:
        now = times.now()
        deliveries = self._consumer.fetch(limit=_BATCH, timeout=_WAIT_SECONDS)
        items: list[Change | Malformed] = [
            Change(None, round(each.time * times.SECOND), each.record, place=each.id) for each in deliveries
        ]
        is_last = len(items) < _BATCH and self._consumer.caught_up()
        return Batch(items, self._consumer.position, now - IN_FLIGHT if is_last else None, is_last)

    def acknowledge(self, bookmark: Bookmark) -> None:
        self._consumer.acknowledge()

    def close(self) -> None:
        self._resources.close()
