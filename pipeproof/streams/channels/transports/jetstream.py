"""NATS JetStream.

A reader's position is a message in a stream of its own, and not the state of a durable consumer. After a
crash, a durable consumer redelivers late and out of order, and the server saves its state only now and then.
"""

from __future__ import annotations

import asyncio
import base64
import json
import time
import uuid
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg

from pipeproof.errors import PipeproofError
from pipeproof.streams.channels.naming import POSITIONS, Topic
from pipeproof.streams.channels.transports.base import Message, Offsets, Reader
from pipeproof.streams.channels.transports.nats_link import Interrupted, Link, Refusal, answer, status

_NO_STREAM, _STREAM_EXISTS, _NO_MESSAGE = 10059, 10058, 10037
_NANOSECONDS = 10**9
_WINDOW, _WINDOW_BYTES, _BACKLOG = 1000, 4 * 2**20, 4000
_LINGER_SECONDS = 0.005
_HEADER_BYTES = 256
_IDLE_SECONDS, _GRACE_SECONDS = 60, 0.5
# In the subject by which a stored message would be acknowledged.
_STREAM_SEQUENCE, _READER_SEQUENCE, _TIME = -4, -3, -2


class JetStream:
    def __init__(self, servers: list[str], application: str, patience: float) -> None:
        self._link = Link(servers, application, patience)
        self._first_patience: float | None = 0
        # The server recognises a message that is sent again for this long.
        self._duplicate_seconds = max(120, int(2 * patience))

    def writer(self, topic: Topic, headers: Mapping[str, str]) -> _Writer:
        limit = self._stream(topic)["config"].get("max_msg_size", -1)
        size = self._link.max_payload if limit < 0 else min(limit, self._link.max_payload)
        return _Writer(self._link, topic, headers, size - _HEADER_BYTES)

    def reader(self, topic: Topic, name: str, position: str | None = None) -> Reader:
        source, _ = self.carried(topic)
        self._stream(topic.positions)
        reader = _Reader(self._link, topic, name, source)
        reader.start(position)
        return reader

    def carried(self, topic: Topic) -> tuple[str, int]:
        stream = self._stream(topic)
        return _source(stream), stream["state"]["last_seq"]

    def close(self) -> None:
        self._link.close()

    def _stream(self, topic: Topic) -> dict[str, Any]:
        patience, self._first_patience = self._first_patience, None
        try:
            return self._link.request(f"$JS.API.STREAM.INFO.{topic.stream}", patience=patience)
        except Refusal as refusal:
            if refusal.code != _NO_STREAM:
                raise
        config = {
            "name": topic.stream,
            "description": uuid.uuid4().hex,
            "subjects": [f"{topic.name}.>" if topic.kind == POSITIONS else topic.name],
            "storage": "file",
            "max_msgs_per_subject": 1 if topic.kind == POSITIONS else -1,
            "duplicate_window": self._duplicate_seconds * _NANOSECONDS,
        }
        try:
            return self._link.request(f"$JS.API.STREAM.CREATE.{topic.stream}", config)
        except Refusal as refusal:
            if refusal.code != _STREAM_EXISTS:
                raise
        return self._link.request(f"$JS.API.STREAM.INFO.{topic.stream}")


def _source(stream: dict[str, Any]) -> str:
    """Not the time of creation, which some servers reset when they restart."""
    return f"{stream['config']['name']} {stream['config'].get('description', '')}".strip()


class _Writer:
    def __init__(self, link: Link, topic: Topic, headers: Mapping[str, str], max_payload: int) -> None:
        self.max_payload = max_payload
        self._link, self._subject, self._headers = link, topic.name, dict(headers)
        self._session, self._stored = uuid.uuid4().hex[:16], 0
        self._queue: deque[bytes] = deque()
        self._draining = asyncio.Lock()
        self._is_due = False
        self._failure: PipeproofError | None = None

    def send(self, payload: bytes, key: str | None = None) -> None:
        self._queue.append(payload)
        if self._failure or len(self._queue) >= _BACKLOG:
            self.flush()
        elif not self._is_due:
            self._is_due = True  # first, since the other thread resets it
            self._link.start(self._drain_soon())

    def flush(self) -> None:
        self._link.start(self._drain()).result()
        if self._failure:
            raise self._failure

    async def _drain_soon(self) -> None:
        await asyncio.sleep(_LINGER_SECONDS)
        self._is_due = False
        await self._drain()

    async def _drain(self) -> None:
        async with self._draining:
            while self._queue and not self._failure:
                window, size = list[bytes](), 0
                while self._queue and len(window) < _WINDOW and size < _WINDOW_BYTES:
                    window.append(self._queue.popleft())
                    size += len(window[-1])
                try:
                    await self._link.persist(partial(self._store, window))
                except PipeproofError as error:
                    self._failure = error
                self._stored += len(window)

    async def _store(self, window: list[bytes]) -> None:
        async def send(client: Client, inbox: str) -> None:
            headers = self._headers
            for number, payload in enumerate(window, self._stored):
                headers["Nats-Msg-Id"] = f"{self._session}{number}"
                await client.publish(self._subject, payload, inbox, headers)

        for reply in await self._link.exchange(send, len(window)):
            if not reply.data or b'"error"' in reply.data:
                answer(reply)


class _Message:
    __slots__ = ("_message",)

    def __init__(self, message: Msg) -> None:
        self._message = message

    def value(self) -> bytes:
        return self._message.data

    def headers(self) -> list[tuple[str, bytes]]:
        return [(name, text.encode()) for name, text in (self._message.headers or {}).items()]

    def partition(self) -> int:
        return 0

    def offset(self) -> int:
        return _token(self._message, _STREAM_SEQUENCE)

    def timestamp(self) -> tuple[int, int]:
        return 0, _token(self._message, _TIME) // 10**6


def _token(message: Msg, index: int) -> int:
    tokens = message.reply.split(".")
    return int(tokens[:11][index])  # the longer form of the subject may end in further tokens


class _Reader(Reader):
    """Pulls from a short-lived consumer on the server, and makes another whenever in doubt."""

    def __init__(self, link: Link, topic: Topic, name: str, source: str) -> None:
        super().__init__(topic, name, source)
        self._link = link
        self._consumer: str | None = None
        self._delivered, self._used = 0, 0.0

    def fetch(self, limit: int, timeout: float) -> Sequence[Message]:
        # Only this thread keeps the consumer, so that a fetch which Ctrl-C abandons cannot make it skip.
        self._consumer, messages = self._link.run(partial(self._pull, limit, min(timeout, _IDLE_SECONDS / 2)))
        if messages:
            last = _token(messages[-1], _STREAM_SEQUENCE)
            if dropped := last + 1 - self._next[0] - len(messages):
                self._report_dropped(dropped)
            self._next[0] = last + 1
        return list(map(_Message, messages))

    def caught_up(self) -> bool:
        state = self._link.request(f"$JS.API.STREAM.INFO.{self.topic.stream}")["state"]
        return bool(self._next[0] > state["last_seq"] or not state["messages"])

    def close(self) -> None:
        """The server removes an idle consumer by itself."""

    async def _pull(self, limit: int, timeout: float) -> tuple[str | None, list[Msg]]:
        consumer, self._consumer = self._consumer, None
        # A server may have lost the consumer, by idleness or in a restart, and would then not answer.
        if consumer is None or self._used < max(self._link.connected, time.monotonic() - _IDLE_SECONDS / 2):
            consumer, self._delivered = await self._create_consumer(), 0
        messages = await self._request(consumer, limit, 0)
        if timeout and status(messages[0]):
            messages = await self._request(consumer, limit, timeout)
        if messages and status(messages[-1]):
            messages.pop()
        elif len(messages) < limit:
            consumer = None
        self._delivered += len(messages)
        if messages and _token(messages[-1], _READER_SEQUENCE) != self._delivered:
            raise Interrupted("messages were lost on the way")
        self._used = time.monotonic()
        return consumer, messages

    async def _request(self, consumer: str, limit: int, timeout: float) -> list[Msg]:
        """Up to `limit` messages, and the notice that there are no more."""
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self.topic.stream}.{consumer}"
        size, expires = max(_WINDOW_BYTES, 2 * self._link.max_payload), int(timeout * _NANOSECONDS)
        body = json.dumps({"batch": limit, "max_bytes": size, "no_wait": True, "expires": expires}).encode()
        # nats-server 2.9 sends no notice if a request expires just as a message comes.
        give_up = timeout + _GRACE_SECONDS if timeout else None
        replies = await self._link.exchange(
            lambda client, inbox: client.publish(subject, body, inbox), limit, give_up
        )
        if replies and status(replies[0]) not in (None, "404", "408"):
            raise Interrupted(f"the server says {replies[0].headers}")
        return replies

    async def _create_consumer(self) -> str:
        if _source(await self._link.ask(f"$JS.API.STREAM.INFO.{self.topic.stream}")) != self._source:
            raise PipeproofError(
                f"the stream {self.topic.stream} was made anew while it was read", hint="Start again."
            )
        config = {
            "description": self.name,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._next[0],
            "ack_policy": "none",
            "inactive_threshold": _IDLE_SECONDS * _NANOSECONDS,
            "mem_storage": True,
            "num_replicas": 1,
        }
        subject = f"$JS.API.CONSUMER.CREATE.{self.topic.stream}"
        created = await self._link.ask(subject, {"stream_name": self.topic.stream, "config": config})
        return str(created["name"])

    def _seek(self) -> None:
        state = self._link.request(f"$JS.API.STREAM.INFO.{self.topic.stream}")["state"]
        first = max(1, state["first_seq"])
        wanted = self._next.get(0, first)
        if wanted < first:
            self._report_dropped(first - wanted)
        # Past the end lies a position in an earlier stream of the same name.
        self._next = {0: wanted if first <= wanted <= state["last_seq"] + 1 else first}

    def _load(self) -> tuple[str | None, Offsets]:
        subject = f"$JS.API.STREAM.MSG.GET.{self.topic.positions.stream}"
        try:
            found = self._link.request(subject, {"last_by_subj": self.topic.position_subject(self.name)})
        except Refusal as refusal:
            if refusal.code != _NO_MESSAGE:
                raise
            return None, {}
        saved = json.loads(base64.b64decode(found["message"]["data"]))
        return saved["owner"], self._parse(saved["position"])

    def _store(self, owner: str, offsets: Offsets) -> None:
        self._link.request(
            self.topic.position_subject(self.name), {"owner": owner, "position": self._spell(offsets)}
        )
