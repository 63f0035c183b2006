"""What a channel is called on its broker, and what each role may do there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from pipeproof.errors import PipeproofError

RECORDS, EXCEPTIONS, POSITIONS = "records", "exceptions", "positions"
# All processors of a channel share one position, under a name that no application can have.
PROCESSOR = "_processor"


@dataclass(frozen=True)
class Topic:
    channel: str
    kind: str

    @property
    def name(self) -> str:
        """The NATS subject, or the Kafka topic."""
        return f"pipeproof.{self.channel}.{self.kind}"

    @property
    def stream(self) -> str:
        return f"pipeproof_{self.channel}_{self.kind}"

    @property
    def positions(self) -> Topic:
        return Topic(self.channel, POSITIONS)

    def position_subject(self, reader: str) -> str:
        return f"{self.positions.name}.{self.kind}.{reader}"


def topics(channel: str) -> list[Topic]:
    return [Topic(channel, kind) for kind in (RECORDS, EXCEPTIONS, POSITIONS)]


def streams(channel: str) -> list[str]:
    return [topic.stream for topic in topics(channel)]


def inbox(application: str) -> str:
    return f"_INBOX_{application}"


def check_transport(url: str) -> tuple[str, list[str]]:
    """The scheme, and each `HOST:PORT`."""
    hint = "Write nats://HOST:PORT, tls://HOST:PORT or kafka://HOST:PORT[,HOST:PORT]."
    if "@" in url:
        raise PipeproofError(
            "a transport must hold no credentials, since the catalog shows it",
            hint="Clients bring their own.",
        )
    scheme, _, rest = url.partition("://")
    addresses = rest.removesuffix("/").split(",")
    if scheme not in ("nats", "tls", "kafka") or not all(map(_is_address, addresses)):
        raise PipeproofError(f"{url!r} is not a transport", hint=hint)
    return scheme, addresses


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(f"//{text}")
        return bool(parts.hostname) and parts.port != 0 and parts.netloc == text and " " not in text
    except ValueError:
        return False


def nats_permissions(application: str, roles: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """The subjects that an application publishes and subscribes to, given its role on each channel."""
    publish = {subject for channel, role in roles for subject in _published(application, channel, role)}
    return sorted(publish), [f"{inbox(application)}.>"]


def _published(application: str, channel: str, role: str) -> list[str]:
    records, exceptions, _ = topics(channel)
    looking = [f"$JS.API.STREAM.INFO.{stream}" for stream in streams(channel)]
    # Only the processor creates streams: whoever may, can fill one with a copy of any other.
    creating = [f"$JS.API.STREAM.CREATE.{stream}" for stream in streams(channel)]
    by_role = {
        "provider": [records.name, exceptions.name],
        "consumer": [exceptions.name, *_reading(records, application)],
        "processor": [*creating, *_reading(exceptions, PROCESSOR)],
    }
    return looking + by_role[role] if role in by_role else []


def _reading(topic: Topic, reader: str) -> list[str]:
    return [
        f"$JS.API.CONSUMER.CREATE.{topic.stream}",
        f"$JS.API.CONSUMER.MSG.NEXT.{topic.stream}.*",
        f"$JS.API.STREAM.MSG.GET.{topic.positions.stream}",
        topic.position_subject(reader),
    ]
