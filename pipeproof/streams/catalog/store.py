"""What all parts of the catalog share: transactions, the caller, and the operations' HTTP addresses."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.database import Database, Mode
from pipeproof.streams.catalog.errors import Denied, Unauthenticated, not_found

Method = TypeVar("Method", bound=Callable[..., Any])
Row: TypeAlias = Any  # SQLAlchemy 2.0 and 2.1 spell its type differently

PREFIX = "/api/v1"
# Such a name is safe in a NATS subject, a Kafka topic, a URL and a file name.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Route:
    verb: str
    path: str
    method: Callable[..., Any]
    needs_token: bool

    @property
    def has_body(self) -> bool:
        return self.verb not in ("GET", "DELETE")


ROUTES: list[Route] = []


def route(verb: str, path: str, *, is_private: bool = False) -> Callable[[Method], Method]:
    """Makes a method an operation of the HTTP API: the server answers it, and the remote catalog asks it.

    Parameters that the path does not name go into the query of a GET or a DELETE, and else into a JSON body.
    """

    def declare(method: Method) -> Method:
        ROUTES.append(Route(verb, PREFIX + path, method, is_private or verb != "GET"))
        return method

    return declare


class Reading:
    """One transaction."""

    def __init__(self, connection: sa.Connection) -> None:
        self.execute, self.scalar = connection.execute, connection.scalar

    def rows(self, table: sa.Table, **equal: object) -> list[Row]:
        return list(self.execute(table.select().filter_by(**equal)))

    def find(self, table: sa.Table, **equal: object) -> Row | None:
        return self.execute(table.select().filter_by(**equal)).first()

    def named(self, table: sa.Table, what: str, name: str, advice: str | None = None) -> Row:
        if row := self.find(table, name=name):
            return row
        raise not_found(what, name, self.execute(sa.select(table.c.name)).scalars(), advice)

    def channel(self, name: str) -> Row:
        return self.named(schema.channels, "channel", name, "`pipeproof catalog channel list` shows them.")

    def application(self, name: str) -> Row:
        advice = "Add it with `pipeproof catalog app add`."
        return self.named(schema.applications, "application", name, advice)


class Acting(Reading):
    """A transaction of a known application. Only this kind can write."""

    def __init__(self, connection: sa.Connection, token: str | None) -> None:
        super().__init__(connection)
        if not token:
            hint = "Pass --token, or set PIPEPROOF_TOKEN. `pipeproof catalog init` printed the first one."
            raise Unauthenticated("this needs a token", hint=hint)
        caller = self.find(schema.applications, token_hash=hashed(token))
        if caller is None:
            raise Unauthenticated("the token is unknown, or has been revoked")
        self.caller: str = caller.name
        self.is_admin: bool = caller.is_admin

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise Denied(f"{self.caller} may not {action}: only an administrator may")

    def owns(self, row: Row) -> bool:
        return self.is_admin or row.owner == self.caller

    def require_owner(self, row: Row, action: str) -> None:
        if not self.owns(row):
            raise Denied(f"{self.caller} may not {action}: {row.name} belongs to {row.owner}")

    def has_role(self, channel: str, role: str) -> bool:
        return self.find(schema.grants, channel=channel, application=self.caller, role=role) is not None

    def require_role(self, channel: str, role: str) -> None:
        owner = self.channel(channel).owner
        if not self.has_role(channel, role):
            hint = f"Its owner, {owner}, can run: pipeproof catalog grant {channel} {self.caller} {role}"
            raise Denied(f"{self.caller} is no {role} of the channel {channel}", hint=hint)

    def add(self, table: sa.Table, **values: object) -> None:
        self.execute(table.insert().values(values))

    def put(self, table: sa.Table, **values: object) -> None:
        """Adds a row in place of the one with its key. Nothing may refer to that."""
        self.remove(table, **{column.name: values[column.name] for column in table.primary_key})
        self.add(table, **values)

    def update(self, table: sa.Table, name: str, **values: object) -> None:
        self.execute(table.update().filter_by(name=name).values(values))

    def remove(self, table: sa.Table, **equal: object) -> int:
        return self.execute(table.delete().filter_by(**equal)).rowcount


class Store:
    _database: Database
    _token: str | None

    @contextmanager
    def _reading(self) -> Iterator[Reading]:
        with self._database.transaction("read") as connection:
            yield Reading(connection)

    @contextmanager
    def _acting(self, mode: Mode = "change") -> Iterator[Acting]:
        with self._database.transaction(mode) as connection:
            yield Acting(connection, self._token)


def hashed(token: str) -> str:
    """A token is 256 random bits, so neither a salt nor a slow hash would add anything."""
    return hashlib.sha256(token.encode(errors="backslashreplace")).hexdigest()


def timestamp(moment: datetime | None = None) -> str:
    """As text, these sort by time."""
    return (moment or datetime.now(UTC)).isoformat(timespec="seconds").replace("+00:00", "Z")


def check_new_name(work: Reading, table: sa.Table, what: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        hint = "Use up to 64 ASCII letters, digits, - and _, starting with a letter or a digit."
        raise PipeproofError(f"{name!r} cannot be the name of {what}", hint=hint)
    # Brokers keep streams in files, and some file systems ignore case.
    if taken := work.scalar(sa.select(table.c.name).where(sa.func.lower(table.c.name) == name.lower())):
        raise PipeproofError(f"there is {what} named {taken!r} already")
