from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.records import RecordModel


@click.command("compare")
@click.argument("old")
@click.argument("new")
@shared.record_option
@click.option("--view", "attributes", multiple=True, metavar="ATTRIBUTE", help="As a consumer of only these.")
@shared.reporting
@shared.catalog_option
@shared.token_option
def command(
    old: str,
    new: str,
    record: str | None,
    attributes: tuple[str, ...],
    format: str,
    output: Path | None,
    location: str,
    token: str | None,
) -> None:
    """List the changes that could break a consumer.

    OLD and NEW are model files, which need no catalog, or versions such as Settlements@2. It exits with 1 if
    a change breaks a consumer, or if a changed rule is not shown to be as strong as before.
    """
    from pipeproof.streams.catalog import connect, documents
    from pipeproof.streams.catalog.compare import compare_view

    def model(argument: str) -> RecordModel:
        if shared.is_file(argument):
            return shared.read_model(argument, record)
        with connect(location, token) as catalog:
            return catalog.model(argument)

    before = model(old)
    comparison = compare_view(before, model(new), attributes and documents.pinned(before, attributes))
    lines = [f"{each.verdict:9}  {each}" for each in comparison.changes]
    shared.report(comparison, "".join(f"{line}\n" for line in [*lines, comparison.summary]), format, output)
    if output:
        click.echo(comparison.summary, err=True)
    raise SystemExit(0 if comparison.is_safe else 1)
