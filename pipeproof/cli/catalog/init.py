from __future__ import annotations

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import catalog_option


@click.command("init")
@click.option("--new-token", is_flag=True, help="In a catalog that exists, replace the lost token of admin.")
@catalog_option
def command(new_token: bool, location: str) -> None:
    """Make a catalog, and print its administrator's token."""
    from pipeproof.streams.catalog import Catalog, locate

    location = locate(location)
    click.echo(Catalog.recover(location) if new_token else Catalog.create(location))
    options.note("this token of the application admin is shown only once; keep it in PIPEPROOF_TOKEN")
