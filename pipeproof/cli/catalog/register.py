from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("register")
@click.argument("model", type=options.PATH)
@click.option("--name", metavar="NAME", help="Its name in the catalog. By default, the one in the file.")
@shared.record_option
@click.option(
    "--channel", metavar="CHANNEL", help="Also make it this channel's contract, or else register nothing."
)
@shared.undecided_option
@shared.with_catalog
def command(
    catalog: Catalog,
    model: Path,
    name: str | None,
    record: str | None,
    channel: str | None,
    accept_undecided: bool,
) -> None:
    """Register a model, or its next version.

    MODEL is a .use or .ecore file, or a pipeline model. A version never changes once it is registered.
    """
    version = catalog.register(model, name, record, channel, accept_undecided, options.note)
    shared.say(f"registered {version}" if version.is_new else f"{version} is the same already")
    if channel:
        shared.say(f"{channel} carries {version}")
    for each in catalog.channels():
        if each.model == version.model and each.version < version.number:
            advice = f"`catalog channel update {each.name} {version}` moves it"
            options.note(f"{each.name} stays on {each.contract}: {advice}")
