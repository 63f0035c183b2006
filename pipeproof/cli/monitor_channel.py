"""A channel of `streams` as an agent of `monitor`. They meet here, since neither imports the other."""

from __future__ import annotations

from contextlib import ExitStack
from functools import reduce
from typing import Any

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.monitor import times
from pipeproof.monitor.changes import IN_FLIGHT, Agent, Batch, Bookmark, Change, Malformed, Row
from pipeproof.monitor.process import Process

_BATCH, _WAIT_SECONDS = 2000, 0.25
_REST_OF_MILLISECOND = 999  # so that no time that the provider took before is later than now()


class ChannelAgent(Agent):
    """Each record is a version of an object, made when it was published."""

    kind = "a channel"

    def __init__(self, channel: str, process: Process, catalog: str | None, token: str | None) -> None:
        self.label = f"the channel {channel}"
        self._channel, self._catalog, self._token = channel, catalog, token
        self._paths = {name: name.split(".") for name in process.schema.names}
        self._acknowledged: Bookmark = None
        self._resources = ExitStack()

    def open(self, bookmark: Bookmark) -> None:
        from pipeproof.streams.channels import connect

        if bookmark and bookmark["channel"] != self._channel:
            message = f"the state follows the channel {bookmark['channel']}, and not {self._channel}"
            raise PipeproofError(message, hint="Give --state another file.")
        client = self._resources.enter_context(connect(self._catalog, self._token))
        consumer = client.consumer(self._channel, bookmark["position"] if bookmark else "start")
        self._consumer = self._resources.enter_context(consumer)
        known = [each.path for each in consumer.model.places()]
        for name in self._paths:
            if name not in known:
                message = f"the view of {consumer.application} on {self._channel} has no attribute {name!r}"
                raise PipeproofError(message, hint=did_you_mean(name, known))

    def read(self) -> Batch:
        now, rejected = times.now(), self._consumer.rejected
        deliveries = self._consumer.fetch(_BATCH, _WAIT_SECONDS)
        items: list[Change | Malformed] = [
            Change(
                None,
                round(each.time * 1000) * 1000 + _REST_OF_MILLISECOND,
                self._row(each.record),
                place=each.id,
            )
            for each in deliveries
        ]
        cause = "it breaks the channel's contract, and has gone to the exception channel"
        items += [Malformed(cause)] * (self._consumer.rejected - rejected)
        is_last = len(items) < _BATCH and self._consumer.caught_up()
        bookmark = {"channel": self._channel, "position": self._consumer.position}
        return Batch(items, bookmark, now - IN_FLIGHT if is_last else None, is_last)

    def _row(self, record: dict[str, Any]) -> Row:
        """A field called `settlement.amount` is an attribute of a nested object."""
        return {name: reduce(_step, path, record) for name, path in self._paths.items()}

    def acknowledge(self, bookmark: Bookmark) -> None:
        if bookmark != self._acknowledged:
            self._consumer.acknowledge()
            self._acknowledged = bookmark

    def close(self) -> None:
        self._resources.close()


def _step(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_step(each, name) for each in value]
    return value.get(name) if isinstance(value, dict) else None
