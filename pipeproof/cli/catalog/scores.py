from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.errors import PipeproofError

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("scores")
@click.argument("channel", required=False)
@click.option(
    "--at-least", type=click.FloatRange(0, 1), metavar="SCORE", help="Exit with 1 below this, such as 0.99."
)
@shared.reporting
@shared.with_catalog
def command(
    catalog: Catalog, channel: str | None, at_least: float | None, format: str, output: Path | None
) -> None:
    """Show the quality of each channel, or of one and its rules.

    A score is the share of records that did not fail. `catalog process` brings it up to date.
    """
    from pipeproof.streams.catalog.quality import percent

    scores = [
        catalog.quality(name)
        for name in ([channel] if channel else [each.name for each in catalog.channels()])
    ]
    rows = [[each.channel, f"{each.records:,}", f"{each.failed:,}", percent(each.score)] for each in scores]
    text = shared.table([["channel", "records", "failed", "score"], *rows], "no channels")
    if channel:
        rows = [[each.rule, f"{each.failed:,}", percent(each.score)] for each in scores[0].rules]
        text += "\n" + shared.table([["rule", "failed", "score"], *rows], "no rules")
    shared.report({"scores": scores}, text, format, output)
    if at_least is not None:
        known = [each.score for each in scores if each.score is not None]
        if not known:
            raise PipeproofError("no record has been counted yet", hint="Run `pipeproof catalog process`.")
        raise SystemExit(0 if min(known) >= at_least else 1)
