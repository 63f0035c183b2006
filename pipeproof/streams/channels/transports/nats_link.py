"""A connection to NATS for synchronous callers, which outlasts a restart of the server."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from pipeproof.errors import PipeproofError
from pipeproof.streams.channels import naming
from pipeproof.streams.channels.transports.base import log

T = TypeVar("T")
ANSWER_SECONDS = 15.0
_PAUSE_SECONDS = 0.1
_NO_RESPONDERS = _UNAVAILABLE = "503"


class Interrupted(Exception):
    """Worth trying again."""


class Refusal(PipeproofError):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(f"JetStream refuses: {error.get('description')}")
        self.code = error.get("err_code")


def status(message: Msg) -> str | None:
    """Only the server's own notices have one. Stored messages come with a subject to reply to."""
    return message.headers.get("Status") if message.headers and not message.reply else None


def answer(message: Msg) -> dict[str, Any]:
    if status(message) == _NO_RESPONDERS:
        raise Interrupted("JetStream is not running, or has lost the stream")
    content: dict[str, Any] = json.loads(message.data)
    if error := content.get("error"):
        if str(error.get("code")) == _UNAVAILABLE and "unavailable" in error.get("description", ""):
            raise Interrupted(error["description"])
        raise Refusal(error)
    return content


class Link:
    """Its event loop has a thread of its own, so that it answers the server while the caller is busy.

    It reconnects by itself, and not through nats-py, which would leave unanswered requests to time out.
    """

    def __init__(self, servers: list[str], application: str, patience: float) -> None:
        self._servers, self._application, self._patience = servers, application, patience
        self._client, self.connected = Client(), 0.0
        self._connecting = asyncio.Lock()
        self._waiting: set[asyncio.Future[None]] = set()
        self._last_error: Exception | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="pipeproof-nats", daemon=True)
        self._thread.start()

    @property
    def max_payload(self) -> int:
        return self._client.max_payload

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._loop.is_closed():
            work.close()
            raise PipeproofError("the connection to the channel is closed")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, attempt: Callable[[], Awaitable[T]], patience: float | None = None) -> T:
        return self.start(self.persist(attempt, patience)).result()

    def request(self, subject: str, body: object = None, patience: float | None = None) -> dict[str, Any]:
        return self.run(lambda: self.ask(subject, body), patience)

    async def persist(self, attempt: Callable[[], Awaitable[T]], patience: float | None = None) -> T:
        deadline = None
        while True:
            try:
                await self._connect()
                return await attempt()
            except (Interrupted, OSError, errors.Error) as error:
                failure = self._unreachable(error)
                if deadline is None:
                    wait = self._patience if patience is None else patience
                    deadline = time.monotonic() + wait
                    if wait:
                        log.warning("%s; trying again for %g seconds", failure.message, wait)
                if time.monotonic() >= deadline:
                    raise failure from None
                await asyncio.sleep(_PAUSE_SECONDS)

    async def ask(self, subject: str, body: object = None) -> dict[str, Any]:
        payload = b"" if body is None else json.dumps(body).encode()
        replies = await self.exchange(lambda client, inbox: client.publish(subject, payload, inbox), 1)
        return answer(replies[0])

    async def exchange(
        self, send: Callable[[Client, str], Awaitable[None]], count: int, give_up: float | None = None
    ) -> list[Msg]:
        """The replies to what `send` publishes: `count` of them, or those up to a notice of the server.

        After `give_up` seconds it is those so far. Without that, silence is an interruption.
        """
        client, replies, done = self._client, list[Msg](), self._loop.create_future()

        async def receive(message: Msg) -> None:
            if not done.done():
                replies.append(message)
                if len(replies) == count or (not message.data and status(message)):
                    done.set_result(None)

        inbox = client.new_inbox()
        subscription = await client.subscribe(inbox, cb=receive)
        self._waiting.add(done)
        sending = asyncio.ensure_future(send(client, inbox))
        try:
            async with asyncio.timeout(give_up or ANSWER_SECONDS):
                await asyncio.gather(sending, done)
        except TimeoutError:
            if not give_up:
                await client.close()
                raise Interrupted("the server does not answer") from None
        finally:
            sending.cancel()
            self._waiting.discard(done)
            with contextlib.suppress(errors.Error):
                await subscription.unsubscribe()
        return replies

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self.start(self._shut_down()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut_down(self) -> None:
        if self._client.is_connected:
            with contextlib.suppress(OSError, errors.Error):
                await asyncio.wait_for(self._client.close(), ANSWER_SECONDS)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _connect(self) -> None:
        async with self._connecting:
            if self._client.is_connected:
                return
            client = Client()

            async def closed() -> None:
                if client is self._client:
                    self._fail(Interrupted("the connection was lost"))

            self._fail(Interrupted("the connection was lost"))
            try:
                await client.connect(
                    self._servers,
                    name=self._application,
                    inbox_prefix=naming.inbox(self._application),
                    allow_reconnect=False,
                    max_reconnect_attempts=1,
                    reconnect_time_wait=0,
                    connect_timeout=int(ANSWER_SECONDS),
                    error_cb=self._on_error,
                    closed_cb=closed,
                    **self._credentials(),
                )
            except errors.Error as error:
                if "authorization" not in str(error).lower():
                    raise
                raise PipeproofError(
                    f"{self._servers[0]} does not admit the user {self._application}",
                    hint="Set PIPEPROOF_NATS_PASSWORD to its password on the broker.",
                ) from None
            self._client, self.connected = client, time.monotonic()

    def _credentials(self) -> dict[str, Any]:
        password = os.environ.get("PIPEPROOF_NATS_PASSWORD")
        return {"user": self._application, "password": password} if password else {}

    async def _on_error(self, error: Exception) -> None:
        self._last_error = error
        if "permissions violation" in str(error).lower():
            cause = str(error).removeprefix("nats: ")
            hint = (
                "Give the broker the catalog's permissions. Under those, the processor creates the streams."
            )
            self._fail(PipeproofError(f"the broker refuses {self._application}: {cause}", hint=hint))

    def _fail(self, error: Exception) -> None:
        for waiting in self._waiting:
            if not waiting.done():
                waiting.set_exception(error)

    def _unreachable(self, error: Exception) -> PipeproofError:
        cause = self._last_error if isinstance(error, errors.NoServersError) else error
        text = os.strerror(cause.errno) if isinstance(cause, ConnectionError) and cause.errno else str(cause)
        return PipeproofError(
            f"cannot use {', '.join(self._servers)}: {text or 'it does not answer'}",
            hint="Is nats-server running there, with -js?",
        )
