"""The roles in the catalog as the configuration of a NATS server, which alone can enforce them."""

from __future__ import annotations

import json
import secrets
from collections import defaultdict
from collections.abc import Sequence

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog.entries import Channel
from pipeproof.streams.catalog.errors import not_found
from pipeproof.streams.channels import naming

_HEAD = "# Written by `pipeproof catalog permissions`. The server reads each password from its environment.\n"


def password_variable(application: str) -> str:
    return f"NATS_PASSWORD_{application.upper().replace('-', '__')}"


def nats_configuration(channels: Sequence[Channel], transport: str | None = None) -> str:
    urls = {each.transport.url for each in channels if not each.transport.url.startswith("kafka:")}
    if transport is not None and transport not in urls:
        raise not_found("channel on the NATS server", transport, urls)
    roles = defaultdict(list)
    for channel in channels:
        if channel.transport.url in ({transport} if transport else urls):
            for member in (each for each in channel.members if not each.is_revoked):
                roles[member.application].append((channel.name, member.role))
    variables: dict[str, str] = {}
    for name in roles:
        if (other := variables.setdefault(password_variable(name), name)) != name:
            raise PipeproofError(f"{other} and {name} would share the variable {password_variable(name)}")
    users = [_user(name, roles[name]) for name in sorted(roles)] or [_nobody()]
    return f"{_HEAD}authorization {{\n  users: [\n{''.join(users)}  ]\n}}\n"


def _user(application: str, roles: Sequence[tuple[str, str]]) -> str:
    def allowed(verb: str, subjects: list[str]) -> list[str]:
        return [f"    {verb}: {{allow: [", *(f"      {json.dumps(each)}" for each in subjects), "    ]}"]

    publish, subscribe = naming.nats_permissions(application, roles)
    lines = [
        "{",
        f"  user: {json.dumps(application)}",
        f"  password: ${password_variable(application)}",
        "  permissions: {",
        *allowed("publish", publish),
        *allowed("subscribe", subscribe),
        "  }",
        "}",
    ]
    return "".join(f"    {line}\n" for line in lines)


def _nobody() -> str:
    """A server that knows no user lets everyone in."""
    denied = 'permissions: {publish: {deny: ">"}, subscribe: {deny: ">"}}'
    return f'    {{user: "_nobody", password: "{secrets.token_hex()}", {denied}}}\n'
