from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog
    from pipeproof.streams.catalog.entries import Role


@click.command("grant")
@click.argument("channel")
@click.argument("application")
@click.argument("role", type=click.Choice(["provider", "consumer", "processor"]))
@click.option("--remove", is_flag=True, help="Take the role away. A consumer loses its view with it.")
@shared.with_catalog
def command(catalog: Catalog, channel: str, application: str, role: Role, remove: bool) -> None:
    """Give an application a role on a channel."""
    (catalog.withdraw if remove else catalog.grant)(channel, application, role)
