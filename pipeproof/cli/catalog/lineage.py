from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog
    from pipeproof.streams.catalog.graph import Direction


@click.command("lineage")
@click.argument("of", required=False, metavar="[APPLICATION|CHANNEL|MODEL|[CHANNEL/]ATTRIBUTE]")
@click.option("--downstream", "direction", flag_value="downstream", help="Only where it goes.")
@click.option("--upstream", "direction", flag_value="upstream", help="Only where it comes from.")
@click.option("--transitive", is_flag=True, help="Go on through applications that both consume and provide.")
@click.option("--tag", metavar="TAG", help="Only the attributes that have this tag.")
@options.reporting("text", "json", "dot", "mermaid", "graphml")
@shared.with_catalog
def command(
    catalog: Catalog,
    of: str | None,
    direction: Direction | None,
    transitive: bool,
    tag: str | None,
    format: str,
    output: Path | None,
) -> None:
    """Show who provides and who consumes each attribute."""
    from pipeproof.streams.catalog.graph_formats import WRITERS

    graph = catalog.lineage(of, direction or "both", transitive, tag)
    if format in WRITERS:
        options.emit(WRITERS[format](graph), output)
        return
    rows = [
        [
            ", ".join(each.providers),
            each.attribute.id,
            ", ".join(each.attribute.tags),
            ", ".join(each.consumers),
        ]
        for each in graph.flows()
    ]
    text = shared.table([["providers", "attribute", "tags", "consumers"], *rows], "no attribute flows")
    shared.report(graph, text, format, output)
