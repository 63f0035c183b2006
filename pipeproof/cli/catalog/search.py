from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("search")
@click.argument("words", nargs=-1)
@click.option("--tag", metavar="TAG", help="Only what has this tag.")
@shared.reporting
@shared.with_catalog
def command(
    catalog: Catalog, words: tuple[str, ...], tag: str | None, format: str, output: Path | None
) -> None:
    """Find models, attributes, rules and channels.

    It looks in names, definitions, tags, types and the text of rules. Without words, it lists all models
    and channels.
    """
    found = catalog.search(" ".join(words), tag)
    rows = [
        [
            each.kind,
            each.name or each.model,
            f"{each.model}@{each.version}",
            ", ".join(each.tags),
            each.definition,
        ]
        for each in found
    ]
    text = shared.table([["kind", "name", "model", "tags", "definition"], *rows], "nothing matches")
    shared.report({"found": found}, text, format, output)
