from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.group("vocabulary")
def command() -> None:
    """Keep the list of tags that may be used."""


@command.command("list")
@shared.reporting
@shared.with_catalog
def list_tags(catalog: Catalog, format: str, output: Path | None) -> None:
    """List the tags."""
    tags = catalog.vocabulary()
    text = shared.table([["tag", "definition"], *([each.name, each.definition] for each in tags)], "no tags")
    shared.report({"tags": tags}, text, format, output)


@command.command()
@click.argument("tag")
@click.argument("definition", default="")
@shared.with_catalog
def add(catalog: Catalog, tag: str, definition: str) -> None:
    """Add a tag, or give it another definition."""
    catalog.add_tag(tag, definition)


@command.command()
@click.argument("tag")
@shared.with_catalog
def remove(catalog: Catalog, tag: str) -> None:
    """Remove a tag that nothing carries."""
    catalog.remove_tag(tag)
