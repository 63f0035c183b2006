"""What every transport offers."""

from __future__ import annotations

import json
import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from pipeproof.errors import PipeproofError, refuse_newer
from pipeproof.streams.channels.naming import Topic

POSITION_FORMAT = 1
START = "start"
Offsets = dict[int, int]

log = logging.getLogger("pipeproof.streams")


class Message(Protocol):
    """The shape of confluent_kafka's messages, which so need no wrapper."""

    def value(self) -> bytes | None: ...
    def headers(self) -> Sequence[tuple[str, bytes | None]] | None: ...
    def partition(self) -> int: ...
    def offset(self) -> int: ...
    def timestamp(self) -> tuple[int, int]:
        """Its kind, and the milliseconds since the epoch."""


def identity(message: Message) -> str:
    """The same at every delivery. The time tells apart the messages of a topic that was made anew."""
    return f"{message.partition()}-{message.offset()}-{message.timestamp()[1]}"


class Writer(Protocol):
    max_payload: int

    def send(self, payload: bytes, key: str | None = None) -> None:
        """Returns before the broker has answered. Messages with the same key, or none, stay in order."""

    def flush(self) -> None:
        """Returns once the broker has stored all that was sent, each message once."""


class Reader(ABC):
    """Reads a topic in order, from where a reader of the same name last acknowledged."""

    def __init__(self, topic: Topic, name: str, source: str) -> None:
        self.topic, self.name, self._source = topic, name, source
        self._owner = uuid.uuid4().hex
        self._next: Offsets = {}
        self._acknowledged: Offsets = {}

    def start(self, position: str | None) -> None:
        if position != START:
            self._next = self._load()[1] if position is None else self._parse(position)
        self._seek()
        self._acknowledged = dict(self._next)
        self._store(self._owner, self._acknowledged)

    def position(self, unread: Iterable[Message] = ()) -> str:
        """After all that was fetched, or before the first of it that the caller has yet to read."""
        return self._spell(self._before(unread))

    def acknowledge(self, unread: Iterable[Message] = ()) -> None:
        offsets = self._before(unread)
        if offsets == self._acknowledged:
            return
        if self._load()[0] not in (self._owner, None):
            raise PipeproofError(
                f"another process has taken over the reading of {self.topic.name} as {self.name}",
                hint="Run one process for each application and channel.",
            )
        self._store(self._owner, offsets)
        self._acknowledged = offsets

    def _before(self, unread: Iterable[Message]) -> Offsets:
        offsets = dict(self._next)
        for message in unread:
            offsets[message.partition()] = min(offsets[message.partition()], message.offset())
        return offsets

    def _spell(self, offsets: Offsets) -> str:
        return json.dumps({"format": POSITION_FORMAT, "source": self._source, "next": offsets})

    def _parse(self, position: str) -> Offsets:
        try:
            saved = json.loads(position)
            refuse_newer("the position", saved["format"], POSITION_FORMAT)
            source, offsets = saved["source"], {int(key): int(at) for key, at in saved["next"].items()}
        except (ValueError, TypeError, KeyError, AttributeError):
            raise PipeproofError(f"{position!r:.80} is not a position on a channel") from None
        if source != self._source:
            log.warning("the position is not of this %s, which is read from its start", self.topic.name)
            return {}
        return offsets

    def _report_dropped(self, count: int) -> None:
        log.warning(
            "the broker dropped %d messages of %s before %s read them", count, self.topic.name, self.name
        )

    @abstractmethod
    def fetch(self, limit: int, timeout: float) -> Sequence[Message]:
        """Waits for the first message only."""

    @abstractmethod
    def caught_up(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _seek(self) -> None:
        """Goes to `_next`, and fills in the partitions that it lacks."""

    @abstractmethod
    def _load(self) -> tuple[str | None, Offsets]:
        """Who acknowledged last, and up to where."""

    @abstractmethod
    def _store(self, owner: str, offsets: Offsets) -> None: ...


class Transport(Protocol):
    def writer(self, topic: Topic, headers: Mapping[str, str]) -> Writer: ...
    def reader(self, topic: Topic, name: str, position: str | None = None) -> Reader: ...
    def carried(self, topic: Topic) -> tuple[str, int]:
        """What identifies this incarnation of the topic, and how many messages it has ever stored."""

    def close(self) -> None: ...
