"""Channels: a contract, a transport, the applications that have a role, and the consumers' views."""

from __future__ import annotations

from collections import defaultdict
from typing import get_args

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import documents, schema
from pipeproof.streams.catalog.compare import compare_view
from pipeproof.streams.catalog.entries import Channel, Encoding, Member, Role, Transport
from pipeproof.streams.catalog.errors import NotFound, Refused
from pipeproof.streams.catalog.models import find_version
from pipeproof.streams.catalog.store import Acting, Reading, Row, Store, check_new_name, route, timestamp
from pipeproof.streams.channels import naming
from pipeproof.streams.records import RecordModel


class Channels(Store):
    @route("GET", "/channels")
    def channels(self, idle: float | None = None) -> list[Channel]:
        """List the channels, or only those that no provider or consumer has used for `idle` days."""
        with self._reading() as work:
            return [each for each in read_channels(work) if idle is None or each.is_idle(idle)]

    @route("GET", "/channels/{channel}")
    def channel(self, channel: str) -> Channel:
        """Show a channel, with its members, their views and their usage."""
        with self._reading() as work:
            return read_channel(work, channel)

    @route("POST", "/channels")
    def add_channel(
        self,
        name: str,
        contract: str,
        transport: str,
        encoding: Encoding = "avro",
        provider: str | None = None,
        definition: str = "",
        is_open: bool = False,
    ) -> Channel:
        """Add a channel. Its provider, by default the caller, owns it."""
        naming.check_transport(transport)
        _check_choice("an encoding", encoding, Encoding)
        with self._acting() as work:
            if provider not in (None, work.caller):
                work.require_admin("add a channel for another application")
            check_new_name(work, schema.channels, "a channel", name)
            version, owner = find_version(work, contract), work.application(provider or work.caller).name
            work.add(
                schema.channels,
                name=name,
                model=version.model,
                version=version.number,
                transport=transport,
                encoding=encoding,
                definition=definition,
                is_open=is_open,
                owner=owner,
                created=timestamp(),
            )
            work.add(schema.grants, channel=name, application=owner, role="provider")
            return read_channel(work, name)

    @route("PATCH", "/channels/{channel}")
    def update_channel(
        self,
        channel: str,
        contract: str | None = None,
        transport: str | None = None,
        definition: str | None = None,
        is_open: bool | None = None,
        accept_undecided: bool = False,
    ) -> Channel:
        """Change a channel. A contract that could break a consumer's view is refused."""
        if transport is not None:
            naming.check_transport(transport)
        given = {"transport": transport, "definition": definition, "is_open": is_open}
        with self._acting() as work:
            work.require_owner(work.channel(channel), "change this channel")
            if contract is not None:
                move_contract(work, channel, contract, accept_undecided)
            if changes := {name: value for name, value in given.items() if value is not None}:
                work.update(schema.channels, channel, **changes)
            return read_channel(work, channel)

    @route("DELETE", "/channels/{channel}")
    def remove_channel(self, channel: str) -> None:
        """Remove a channel that has no views, with its exceptions and scores. The broker keeps its data."""
        with self._acting() as work:
            work.require_owner(work.channel(channel), "remove this channel")
            if consumers := sorted(row.consumer for row in work.rows(schema.views, channel=channel)):
                hint = "Remove their views first, with `pipeproof catalog view remove`."
                raise Refused(f"{channel} is read by {', '.join(consumers)}", hint=hint)
            work.remove(schema.channels, name=channel)

    @route("PUT", "/channels/{channel}/roles/{application}/{role}")
    def grant(self, channel: str, application: str, role: Role) -> None:
        """Give an application a role on a channel."""
        _check_choice("a role", role, Role)
        with self._acting() as work:
            work.require_owner(work.channel(channel), "grant a role")
            work.put(
                schema.grants, channel=channel, application=work.application(application).name, role=role
            )

    @route("DELETE", "/channels/{channel}/roles/{application}/{role}")
    def withdraw(self, channel: str, application: str, role: Role) -> None:
        """Take a role away. A consumer loses its view with it."""
        with self._acting() as work:
            row = work.channel(channel)
            if application != work.caller:
                work.require_owner(row, "withdraw a role")
            if not work.remove(schema.grants, channel=channel, application=application, role=role):
                raise NotFound(f"{application} is no {role} of the channel {channel}")
            if role == "consumer":
                work.remove(schema.views, channel=channel, consumer=application)

    @route("PUT", "/channels/{channel}/view")
    def set_view(
        self, channel: str, attributes: list[str] | None = None, consumer: str | None = None
    ) -> list[str]:
        """Register what a consumer, by default the caller, reads. Without attributes, it is all of them."""
        with self._acting() as work:
            row, consumer = work.channel(channel), work.application(consumer or work.caller).name
            if consumer != work.caller:
                work.require_owner(row, "register the view of another application")
            elif not (row.is_open or work.owns(row)):
                work.require_role(channel, "consumer")
            paths = documents.pinned(contract_of(work, row), attributes or [])
            work.put(schema.grants, channel=channel, application=consumer, role="consumer")
            work.put(schema.views, channel=channel, consumer=consumer, attributes=paths)
            return paths

    def set_contract(self, channel: str, contract: str, accept_undecided: bool = False) -> Channel:
        return self.update_channel(channel, contract, accept_undecided=accept_undecided)


def move_contract(work: Acting, channel: str, reference: str, accept_undecided: bool) -> None:
    row, version = work.channel(channel), find_version(work, reference)
    work.require_owner(row, "change this channel")
    if version.model != row.model:  # a message names only the number of the version that wrote it
        hint = f"Register the file as a version of that: pipeproof catalog register FILE --name {row.model}"
        raise PipeproofError(f"{channel} carries {row.model}, and not {version.model}", hint=hint)
    old, new = contract_of(work, row), documents.loaded(version.document)
    obstacles = {}
    for view in sorted(work.rows(schema.views, channel=channel), key=lambda each: each.consumer):
        comparison = compare_view(old, new, view.attributes)
        if changes := comparison.having("breaking") + comparison.having("undecided") * (not accept_undecided):
            obstacles[view.consumer] = changes
    if obstacles:
        is_certain = any(change.verdict == "breaking" for each in obstacles.values() for change in each)
        lines = [
            f"the new contract of {channel} {'breaks' if is_certain else 'could break'} the view of"
            f" {', '.join(obstacles)}",
            *(f"  {consumer}: {change}" for consumer, changes in obstacles.items() for change in changes),
        ]
        hint = "If you know that the rules are no weaker, pass --accept-undecided."
        raise Refused("\n".join(lines), hint=None if is_certain else hint)
    work.update(schema.channels, channel, version=version.number)


def contract_of(work: Reading, channel: Row) -> RecordModel:
    return documents.loaded(document_of(work, channel.model, channel.version))


def document_of(work: Reading, model: str, number: int) -> str:
    return str(work.rows(schema.versions, model=model, number=number)[0].document)


def read_channel(work: Reading, name: str) -> Channel:
    return _entries(work, [work.channel(name)], channel=name)[0]


def read_channels(work: Reading) -> list[Channel]:
    return _entries(work, sorted(work.rows(schema.channels)))


def _entries(work: Reading, rows: list[Row], **equal: str) -> list[Channel]:
    revoked = {row.name for row in work.rows(schema.applications, token_hash=None)}
    views = {(row.channel, row.consumer): tuple(row.attributes) for row in work.rows(schema.views, **equal)}
    usage = {row[:3]: (row.last_used, row.records) for row in work.rows(schema.usage, **equal)}
    members = defaultdict(list)
    uses: dict[str, list[str]] = defaultdict(list)
    for channel, application, role in sorted(work.rows(schema.grants, **equal)):
        view = views.get((channel, application)) if role == "consumer" else None
        used = usage.get((channel, application, role), (None, 0))
        members[channel].append(Member(application, role, application in revoked, view, *used))
    for (channel, _, role), (last_used, _) in usage.items():
        uses[channel] += [last_used] * (role != "processor")
    return [
        Channel(
            row.name,
            row.model,
            row.version,
            _transport(row),
            row.definition,
            row.owner,
            row.is_open,
            row.created,
            max(uses[row.name], default=None),
            tuple(sorted(members[row.name], key=lambda member: get_args(Role).index(member.role))),
        )
        for row in rows
    ]


def _transport(row: Row) -> Transport:
    records, exceptions = (naming.Topic(row.name, kind).name for kind in (naming.RECORDS, naming.EXCEPTIONS))
    return Transport(row.transport, row.encoding, records, exceptions)


def _check_choice(what: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise PipeproofError(f"{value!r} is not {what}", hint=f"Choose {' or '.join(get_args(choices))}.")
