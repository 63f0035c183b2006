from __future__ import annotations

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import catalog_option, token_option
from pipeproof.errors import PipeproofError

if TYPE_CHECKING:
    from pipeproof.streams.channels.consumer import Consumer


@click.command("consume")
@click.argument("channel")
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", help="Append to this file, each record exactly once."
)
@click.option("--follow", is_flag=True, help="Wait for further records, until interrupted.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many records.")
@click.option("--from-start", is_flag=True, help="Read again what the application has acknowledged.")
@catalog_option
@token_option
def command(
    channel: str,
    output: Path | None,
    follow: bool,
    limit: int | None,
    from_start: bool,
    location: str,
    token: str | None,
) -> None:
    """Write a channel's new records as JSON Lines, through the application's view.

    A record that breaks the contract goes to the exception channel, and the exit code is then 1.
    """
    from pipeproof.streams.channels import connect
    from pipeproof.streams.channels.file_sink import open_sink
    from pipeproof.streams.channels.transports.base import START

    with ExitStack() as stack:
        client = stack.enter_context(connect(location, token))
        sink = stack.enter_context(open_sink(output, channel)) if output else None
        saved = sink.position if sink else None
        if saved and from_start:
            options.note(f"the reading into {output} was broken off, and goes on from there")
        consumer = client.consumer(channel, saved or (START if from_start else None))
        _copy(consumer, sink.append if sink else _print, follow, limit or sys.maxsize)
        if sink:
            sink.finish()
    summary = f"{channel}: {consumer.accepted} delivered, {consumer.rejected} sent to the exception channel"
    click.echo(summary, err=True)
    sys.exit(1 if consumer.rejected else 0)


def _copy(consumer: Consumer, write: Callable[[bytes, str], None], follow: bool, limit: int) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    write(b"", consumer.position)
    while consumer.accepted < limit and (follow or not consumer.caught_up()):
        batch = consumer.fetch(min(1000, limit - consumer.accepted))
        lines = "".join(f"{encode(delivery.record)}\n" for delivery in batch)
        write(lines.encode(errors="backslashreplace"), consumer.position)
        consumer.acknowledge()


def _print(lines: bytes, position: str) -> None:
    try:
        click.echo(lines, nl=False)
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        raise PipeproofError(f"cannot write the records: {error.strerror}") from None
