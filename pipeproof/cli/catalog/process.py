from __future__ import annotations

import click

from pipeproof.cli.catalog_options import catalog_option, token_option


@click.command("process")
@click.argument("channels", nargs=-1, metavar="[CHANNEL]...")
@click.option("--follow", is_flag=True, help="Keep running, until interrupted.")
@click.option("--from-start", is_flag=True, help="Read all exceptions again. None is counted twice.")
@catalog_option
@token_option
def command(
    channels: tuple[str, ...], follow: bool, from_start: bool, location: str, token: str | None
) -> None:
    """Run the quality processor: store new exceptions, and update the scores.

    By default it takes every channel on which the application has the role of processor.
    """
    from pipeproof.streams.channels import connect

    with connect(location, token) as client:
        processor = client.processor(*channels, from_start=from_start)
        processor.run(follow)
    for channel, count in processor.stored.items():
        click.echo(f"{channel}: {count} new exception{'' if count == 1 else 's'} stored")
