from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


_consumer_option = click.option("--consumer", metavar="APPLICATION", help="By default, the caller.")


@click.group("view")
def command() -> None:
    """Register which attributes a consumer reads."""


@command.command()
@click.argument("channel")
@click.argument("attributes", nargs=-1)
@_consumer_option
@shared.with_catalog
def add(catalog: Catalog, channel: str, attributes: tuple[str, ...], consumer: str | None) -> None:
    """Register a consumer's view, in place of any that it had.

    An attribute is a path such as settlement.discount. Without any, the view has all that there are now.
    """
    paths = catalog.set_view(channel, list(attributes), consumer)
    shared.say(f"{consumer or catalog.caller().name} reads {', '.join(paths)}")


@command.command("list")
@click.argument("channel", required=False)
@shared.reporting
@shared.with_catalog
def list_views(catalog: Catalog, channel: str | None, format: str, output: Path | None) -> None:
    """List the views."""
    views = [
        (each.name, member.application, member.view)
        for each in ([catalog.channel(channel)] if channel else catalog.channels())
        for member in each.members
        if member.view is not None
    ]
    header = ["channel", "consumer", "attributes"]
    text = shared.table(
        [header, *([name, consumer, ", ".join(view)] for name, consumer, view in views)], "no views"
    )
    shared.report({"views": [dict(zip(header, each, strict=True)) for each in views]}, text, format, output)


@command.command()
@click.argument("channel")
@_consumer_option
@shared.with_catalog
def remove(catalog: Catalog, channel: str, consumer: str | None) -> None:
    """Remove a consumer's view, and its role."""
    catalog.withdraw(channel, consumer or catalog.caller().name, "consumer")
