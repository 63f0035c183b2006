"""Kafka. A reader takes all partitions of its topic, and uses a consumer group only to keep its offsets."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from pipeproof import files
from pipeproof.errors import PipeproofError, Position
from pipeproof.streams.channels.naming import Topic
from pipeproof.streams.channels.transports.base import Message, Offsets, Reader, log

T = TypeVar("T")
_ANSWER_SECONDS, _PAUSE_SECONDS, _REFRESH_SECONDS = 10.0, 0.1, 30.0
_MESSAGE_BYTES, _HEADER_BYTES = 1_000_000, 1024
_LASTING = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
}


def _own_settings() -> dict[str, str]:
    """The user's librdkafka properties, such as those of SASL and TLS."""
    name = os.environ.get("PIPEPROOF_KAFKA_CONFIG")
    settings = {}
    for number, line in enumerate(files.read_text(Path(name)).split("\n") if name else [], 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, equals, value = line.partition("=")
            if not equals:
                raise PipeproofError("a property is written NAME=VALUE", Position(str(name), number))
            settings[key.strip()] = value.strip()
    return settings


class Kafka:
    def __init__(self, addresses: list[str], application: str, patience: float) -> None:
        self._servers, self.patience = ",".join(addresses), patience
        self._settings = {"client.id": application, "log_level": 0, "message.max.bytes": _MESSAGE_BYTES}
        self._settings |= _own_settings()
        self.trouble: KafkaError | None = None
        self._failure: PipeproofError | None = None
        self._has_answered = False
        self._inspector: Consumer | None = None
        self.producer = self.client(
            Producer,
            {
                "enable.idempotence": True,
                "delivery.timeout.ms": int(1000 * max(patience, 1)),
                "delivery.report.only.error": True,
                "on_delivery": self._on_failure,
                "partitioner": "murmur2_random",  # as Java's clients do
            },
        )

    def writer(self, topic: Topic, headers: Mapping[str, str]) -> _Writer:
        self.describe(topic)
        return _Writer(self, topic, headers, int(str(self._settings["message.max.bytes"])) - _HEADER_BYTES)

    def reader(self, topic: Topic, name: str, position: str | None = None) -> Reader:
        reader = _Reader(self, topic, name, self.describe(topic)[0])
        try:
            reader.start(position)
        except BaseException:
            reader.close()
            raise
        return reader

    def carried(self, topic: Topic) -> tuple[str, int]:
        self._inspector = self._inspector or self.client(Consumer, {"group.id": topic.name})
        source, partitions = self.describe(topic)
        return source, sum(self.bounds(self._inspector, topic, partition)[1] for partition in partitions)

    def close(self) -> None:
        self.producer.purge(blocking=False)
        if self._inspector:
            self._inspector.close()
            self._inspector = None

    def client(self, kind: Callable[[dict[str, Any]], T], settings: dict[str, Any]) -> T:
        shared = {"bootstrap.servers": self._servers, "error_cb": self._on_trouble}
        try:
            return kind({"reconnect.backoff.max.ms": 1000} | self._settings | shared | settings)
        except KafkaException as error:
            name = os.environ.get("PIPEPROOF_KAFKA_CONFIG")
            raise PipeproofError(error.args[0].str(), Position(name) if name else None) from None

    def describe(self, topic: Topic) -> tuple[str, list[int]]:
        """Asking makes the topic, on a cluster that allows it."""

        def attempt() -> tuple[str, list[int]]:
            cluster = self.producer.list_topics(topic.name, timeout=_ANSWER_SECONDS)
            if error := cluster.topics[topic.name].error:
                raise KafkaException(error)
            return f"{cluster.cluster_id} {topic.name}", sorted(cluster.topics[topic.name].partitions)

        return self.persist(attempt, topic)

    def bounds(self, consumer: Consumer, topic: Topic, partition: int) -> tuple[int, int]:
        place = TopicPartition(topic.name, partition)
        return self.persist(lambda: consumer.get_watermark_offsets(place, timeout=_ANSWER_SECONDS), topic)

    def persist(self, attempt: Callable[[], T], topic: Topic) -> T:
        deadline = time.monotonic() + (self.patience if self._has_answered else min(5, self.patience))
        while True:
            try:
                result = attempt()
                self._has_answered = True
                return result
            except KafkaException as exception:
                error = exception.args[0]
                if error.fatal() or error.code() in _LASTING or time.monotonic() >= deadline:
                    raise self.refusal(error, topic.name) from None
                time.sleep(_PAUSE_SECONDS)

    def refusal(self, error: KafkaError, topic: str) -> PipeproofError:
        is_absent = error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
        return PipeproofError(
            f"cannot use {topic} at kafka://{self._servers}: {error.str()}",
            hint="The cluster makes no topics by itself: create this one." if is_absent else None,
        )

    def flush(self) -> None:
        # Reports of success are off, so nothing wakes a long wait. Short ones also let Ctrl-C through.
        while self.producer.flush(0.05):
            pass
        self.raise_failure()

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _on_failure(self, error: KafkaError | None, message: Any) -> None:
        if error and not self._failure:
            self._failure = self.refusal(error, message.topic())

    def _on_trouble(self, error: KafkaError) -> None:
        log.debug("Kafka: %s", error.str())
        self.trouble = error


class _Writer:
    def __init__(self, kafka: Kafka, topic: Topic, headers: Mapping[str, str], max_payload: int) -> None:
        self.max_payload, self.flush = max_payload, kafka.flush
        self._kafka, self._topic, self._produce = kafka, topic.name, kafka.producer.produce
        self._headers: Any = [(name, text.encode()) for name, text in headers.items()] or None

    def send(self, payload: bytes, key: str | None = None) -> None:
        while True:
            try:
                partition = 0 if key is None else -1
                return self._produce(self._topic, payload, key, partition, None, None, 0, self._headers)
            except BufferError:
                self._kafka.producer.poll(_PAUSE_SECONDS)
                self._kafka.raise_failure()
            except KafkaException as error:
                raise self._kafka.refusal(error.args[0], self._topic) from None


class _Reader(Reader):
    def __init__(self, kafka: Kafka, topic: Topic, name: str, source: str) -> None:
        super().__init__(topic, name, source)
        self._kafka, self._described = kafka, time.monotonic()
        self._is_closed = False
        self._consumer = kafka.client(
            Consumer,
            {
                "group.id": f"{topic.name}.{name}",
                "enable.auto.commit": False,
                "auto.offset.reset": "error",  # or messages that the broker has dropped would go unnoticed
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 100,
                "fetch.queue.backoff.ms": 10,
            },
        )

    def fetch(self, limit: int, timeout: float) -> Sequence[Message]:
        self._look_around()
        deadline = time.monotonic() + timeout
        while True:
            found = self._consumer.consume(limit, 0)
            if not found and (first := self._consumer.poll(max(0, deadline - time.monotonic()))) is not None:
                found = [first, *(self._consumer.consume(limit - 1, 0) if limit > 1 else [])]
            messages = self._advance(found)
            if messages or time.monotonic() >= deadline:
                return messages

    def caught_up(self) -> bool:
        return all(
            self._kafka.bounds(self._consumer, self.topic, at)[1] <= to for at, to in self._next.items()
        )

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._consumer.close()

    def _advance(self, found: list[Any]) -> list[Message]:
        events = list(filter(type(found[0]).error, found)) if found else []
        messages = [message for message in found if message.error() is None] if events else found
        if messages:
            for place in self._consumer.position(self._places(self._next)):
                self._next[place.partition] = max(place.offset, self._next[place.partition])
        for event in events:
            error = event.error()
            if error.code() == KafkaError._PARTITION_EOF:
                # The end may lie past the last message, where transactions have left their markers.
                self._next[event.partition()] = max(event.offset(), self._next[event.partition()])
            elif error.fatal() or error.code() in _LASTING:
                raise self._kafka.refusal(error, self.topic.name)
        if any(event.error().code() == KafkaError._AUTO_OFFSET_RESET for event in events):
            self._seek()
        return cast("list[Message]", messages)

    def _look_around(self) -> None:
        """librdkafka tells a reader neither of new partitions, nor that it waits for a dead cluster."""
        if self._kafka.trouble or time.monotonic() - self._described > _REFRESH_SECONDS:
            self._kafka.trouble = None
            if self._kafka.describe(self.topic)[1] != sorted(self._next):
                self._seek()
            self._described = time.monotonic()

    def _places(self, offsets: Offsets, owner: str = "") -> list[TopicPartition]:
        return [TopicPartition(self.topic.name, at, offset, owner) for at, offset in offsets.items()]

    def _seek(self) -> None:
        offsets = {}
        for partition in self._kafka.describe(self.topic)[1]:
            first, end = self._kafka.bounds(self._consumer, self.topic, partition)
            wanted = self._next.get(partition, first)
            if wanted < first:
                self._report_dropped(first - wanted)
            # Past the end lies a position in an earlier topic of the same name.
            offsets[partition] = wanted if first <= wanted <= end else first
        self._next = offsets
        self._consumer.assign(self._places(self._next))

    def _load(self) -> tuple[str | None, Offsets]:
        partitions = sorted(self._next) or self._kafka.describe(self.topic)[1]
        places = [TopicPartition(self.topic.name, partition) for partition in partitions]
        found = self._kafka.persist(lambda: self._consumer.committed(places, _ANSWER_SECONDS), self.topic)
        return found[0].metadata or None, {each.partition: each.offset for each in found if each.offset >= 0}

    def _store(self, owner: str, offsets: Offsets) -> None:
        def attempt() -> None:
            for place in self._consumer.commit(offsets=self._places(offsets, owner), asynchronous=False):
                if place.error:
                    raise KafkaException(place.error)

        self._kafka.persist(attempt, self.topic)
