from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options
from pipeproof.errors import PipeproofError

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog
    from pipeproof.streams.catalog.entries import Encoding


_TRANSPORT = "nats://HOST:PORT, tls://HOST:PORT or kafka://HOST:PORT[,HOST:PORT]."
_OPEN = "Whether any application may make itself a consumer."


@click.group("channel")
def command() -> None:
    """Add, change and list channels."""


@command.command()
@click.argument("name")
@click.argument("contract", metavar="MODEL[@VERSION]")
@click.option("--transport", required=True, metavar="URL", help=_TRANSPORT)
@click.option(
    "--encoding",
    type=click.Choice(["avro", "json"]),
    default="avro",
    show_default=True,
    help="That of the messages.",
)
@click.option("--provider", metavar="APPLICATION", help="Who provides and owns it. By default, the caller.")
@click.option("--definition", default="", help="What it carries.")
@click.option("--open/--closed", "is_open", default=False, show_default=True, help=_OPEN)
@shared.with_catalog
def add(
    catalog: Catalog,
    name: str,
    contract: str,
    transport: str,
    encoding: Encoding,
    provider: str | None,
    definition: str,
    is_open: bool,
) -> None:
    """Add a channel, with a registered model as its contract."""
    channel = catalog.add_channel(name, contract, transport, encoding, provider, definition, is_open)
    shared.say(f"{name} carries {channel.contract}")


@command.command()
@click.argument("name")
@click.argument("contract", metavar="[MODEL[@VERSION]]", required=False)
@click.option("--transport", metavar="URL", help=_TRANSPORT)
@click.option("--definition", help="What it carries.")
@click.option("--open/--closed", "is_open", default=None, help=_OPEN)
@shared.undecided_option
@shared.with_catalog
def update(
    catalog: Catalog,
    name: str,
    contract: str | None,
    transport: str | None,
    definition: str | None,
    is_open: bool | None,
    accept_undecided: bool,
) -> None:
    """Move a channel to another version, or change its settings.

    A version that could break a consumer's view is refused, with exit code 1.
    """
    if contract and shared.is_file(contract):
        hint = f"Run: pipeproof catalog register {contract} --channel {name}"
        raise PipeproofError("this takes a version in the catalog, and not a file", hint=hint)
    channel = catalog.update_channel(name, contract, transport, definition, is_open, accept_undecided)
    shared.say(f"{name} carries {channel.contract}")
    for member in channel.having("consumer") if contract else ():
        if member.view is None:
            options.note(f"{member.application} has registered no view, so nothing was checked for it")


@command.command("list")
@click.option("--idle", type=click.FloatRange(0), metavar="DAYS", help="Only those unused for so long.")
@shared.reporting
@shared.with_catalog
def list_channels(catalog: Catalog, idle: float | None, format: str, output: Path | None) -> None:
    """List the channels, and when each was last used."""
    channels = catalog.channels(idle)
    rows = [["channel", "contract", "transport", "providers", "consumers", "last used"]]
    for each in channels:
        sides = [", ".join(one.application for one in each.having(role)) for role in ("provider", "consumer")]
        rows.append([each.name, each.contract, each.transport.url, *sides, each.activity])
    text = shared.table(rows, "no channels" if idle is None else "no channel is idle")
    shared.report({"channels": channels}, text, format, output)


@command.command()
@click.argument("name")
@shared.reporting
@shared.with_catalog
def show(catalog: Catalog, name: str, format: str, output: Path | None) -> None:
    """Show a channel, its members and their usage."""
    channel = catalog.channel(name)
    facts = [
        ["channel", f"{name}, {'open' if channel.is_open else 'closed'}, owned by {channel.owner}"],
        *[["definition", channel.definition]] * bool(channel.definition),
        ["contract", f"{channel.contract}, as {channel.transport.encoding}"],
        ["transport", channel.transport.url],
        ["records", channel.transport.records],
        ["exceptions", channel.transport.exceptions],
        ["last used", channel.activity],
    ]
    members = [["application", "role", "last used", "records", "view"]]
    for each in channel.members:
        role, view = each.role + " (revoked)" * each.is_revoked, ", ".join(each.view or ())
        members.append([each.application, role, each.last_used or "never", f"{each.records:,}", view])
    shared.report({"channel": channel}, f"{shared.table(facts)}\n{shared.table(members)}", format, output)


@command.command()
@click.argument("name")
@shared.with_catalog
def remove(catalog: Catalog, name: str) -> None:
    """Remove a channel that has no views. Its exceptions and scores go with it."""
    catalog.remove_channel(name)
    shared.say(f"removed {name}")
