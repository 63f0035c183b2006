from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("exceptions")
@click.argument("channel")
@click.option("--rule", metavar="RULE", help="Only the records that broke this rule.")
@click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    default=100,
    metavar="N",
    help="Stop after this many.  [default: 100]",
)
@click.option("--offset", type=click.IntRange(0, 10**9), default=0, metavar="N", help="Pass over so many.")
@shared.reporting
@shared.with_catalog
def command(
    catalog: Catalog,
    channel: str,
    rule: str | None,
    limit: int,
    offset: int,
    format: str,
    output: Path | None,
) -> None:
    """List the stored exceptions, oldest first.

    Only --format json shows the records themselves, in Base64.
    """
    found = catalog.exceptions(channel, rule, limit + 1, offset)
    if found[limit:]:
        options.note(f"there are more: pass --offset {offset + limit}")
    rows = [
        [each.message_id, f"{each.application} ({each.side})", one.rule, one.message]
        for each in found[:limit]
        for one in each.violations
    ]
    text = shared.table([["record", "refused by", "rule", "message"], *rows], "no exceptions")
    shared.report({"exceptions": found[:limit]}, text, format, output)
