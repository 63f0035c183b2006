from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("library")
@click.argument("target", type=click.Choice(["dim-python", "dim-java", "dim-typescript"]))
@click.argument("name", metavar="CHANNEL|MODEL[@VERSION]")
@click.option("--consumer", metavar="APPLICATION", help="For this consumer's view of the channel.")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default=".",
    metavar="DIR",
    help="The folder for the archive.  [default: .]",
)
@shared.with_catalog
def command(catalog: Catalog, target: str, name: str, consumer: str | None, output: Path) -> None:
    """Build the record library of a version or a view, as an archive."""
    from pipeproof.files import replacing
    from pipeproof.streams.catalog.exports import library

    archive = library(catalog, target, name, consumer)
    with replacing(output / archive.filename) as scratch:
        scratch.write_bytes(archive.content)
    shared.say(str(output / archive.filename))
