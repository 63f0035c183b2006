from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("permissions")
@click.option("--transport", metavar="URL", help="Only the channels on this server.")
@options.output_option
@shared.with_catalog
def command(catalog: Catalog, transport: str | None, output: Path | None) -> None:
    """Write the roles as the users and permissions of a NATS server.

    Include the file in the server's configuration. It takes each password from an environment variable.
    """
    from pipeproof.streams.catalog.permissions import nats_configuration

    options.emit(nats_configuration(catalog.channels(), transport), output)
