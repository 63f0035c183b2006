"""What the catalog answers with. The HTTP API and `--format json` show the same fields."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from pipeproof.streams.records import RecordModel

Role = Literal["provider", "consumer", "processor"]
Encoding = Literal["avro", "json"]
IDLE_DAYS = 30


def json_key(name: str) -> str:
    """As in every report of pipeproof: `last_used` is `lastUsed`, and `is_open` is `open`."""
    first, *others = name.removeprefix("is_").split("_")
    return first + "".join(map(str.capitalize, others))


class Entry:
    """Tells pydantic, which the HTTP API stands on, how a dataclass is written as JSON."""

    __pydantic_config__: ClassVar[Any] = {
        "alias_generator": json_key,
        "ser_json_bytes": "base64",
        "val_json_bytes": "base64",
    }


@dataclass(frozen=True)
class Application(Entry):
    name: str
    is_admin: bool
    is_revoked: bool
    created: str


@dataclass(frozen=True)
class Tag(Entry):
    name: str
    definition: str


@dataclass(frozen=True)
class Version(Entry):
    model: str
    number: int
    digest: str
    author: str
    created: str

    def __str__(self) -> str:
        return f"{self.model}@{self.number}"


@dataclass(frozen=True)
class Registration(Version):
    is_new: bool
    """False if the latest version was the same already."""


@dataclass(frozen=True)
class Element(Entry):
    """A part of a model that can have a definition and tags, or a channel that a search has found."""

    model: str
    version: int
    name: str
    """`Class`, `Class.attribute` or `Class::rule`. It is empty for the model itself."""
    kind: Literal["model", "class", "attribute", "enumeration", "rule", "channel"]
    detail: str
    definition: str
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Transport(Entry):
    url: str
    encoding: Encoding
    records: str
    """The NATS subject or the Kafka topic."""
    exceptions: str


@dataclass(frozen=True)
class Member(Entry):
    """An application in one role on a channel."""

    application: str
    role: Role
    is_revoked: bool
    view: tuple[str, ...] | None
    last_used: str | None
    records: int


@dataclass(frozen=True)
class Channel(Entry):
    name: str
    model: str
    version: int
    transport: Transport
    definition: str
    owner: str
    is_open: bool
    """Whether any application may make itself a consumer."""
    created: str
    last_used: str | None
    """By a provider or a consumer."""
    members: tuple[Member, ...]

    @property
    def contract(self) -> str:
        return f"{self.model}@{self.version}"

    @property
    def activity(self) -> str:
        return (self.last_used or "never") + " (idle)" * self.is_idle()

    def is_idle(self, days: float = IDLE_DAYS) -> bool:
        if self.last_used is None:
            return True
        return (datetime.now(UTC) - datetime.fromisoformat(self.last_used)).total_seconds() >= days * 86_400

    def having(self, role: Role) -> list[Member]:
        return [member for member in self.members if member.role == role]


@dataclass(frozen=True)
class Access(Entry):
    """All that a client needs in order to use a channel."""

    application: str
    role: Role
    channel: Channel
    view: tuple[str, ...] | None
    document: str
    """The contract, as the JSON text of a record model."""

    def contract(self) -> RecordModel:
        from pipeproof.streams.catalog.documents import loaded

        return loaded(self.document)

    def model(self) -> RecordModel:
        """The contract, cut down to the view if there is one."""
        from pipeproof.streams.catalog.documents import view_of

        return view_of(self.contract(), self.view, self.application)


@dataclass(frozen=True)
class Violation(Entry):
    rule: str
    message: str


@dataclass(frozen=True)
class ExceptionRecord(Entry):
    """A record that was refused, and why. In JSON, its payload is URL-safe Base64."""

    message_id: str
    """The same on every delivery of a record, and for every application that refuses it."""
    side: Literal["provider", "consumer"]
    application: str
    violations: tuple[Violation, ...]
    payload: bytes = b""
    version: int | None = None
    time: float | None = None
    """In seconds since 1970. By default, when it is stored."""


@dataclass(frozen=True)
class RuleQuality(Entry):
    rule: str
    failed: int
    score: float | None


@dataclass(frozen=True)
class Quality(Entry):
    channel: str
    records: int
    failed: int
    score: float | None
    """The share of records that broke nothing. There is none before the first record."""
    rules: tuple[RuleQuality, ...]
