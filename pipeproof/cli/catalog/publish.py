from __future__ import annotations

import sys
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import catalog_option, report, reporting, token_option
from pipeproof.errors import PipeproofError, Position

_LINES_SHOWN = 20


@click.command("publish")
@click.argument("channel")
@click.argument("file", type=options.PATH, default="-")
@click.option("--key", metavar="ATTRIBUTE", help="Spread records over Kafka's partitions by this attribute.")
@reporting
@catalog_option
@token_option
def command(
    channel: str,
    file: Path,
    key: str | None,
    format: str,
    output: Path | None,
    location: str,
    token: str | None,
) -> None:
    """Publish JSON Lines, from FILE or standard input.

    A record that breaks the contract goes to the exception channel, and the exit code is then 1.
    """
    from pipeproof.streams.channels import connect
    from pipeproof.streams.channels.json_lines import publish_lines
    from pipeproof.streams.channels.rejections import describe

    name, by_rule = "<stdin>" if file == Path("-") else str(file), Counter[str]()
    with _open(file) as stream, connect(location, token) as client:
        provider = client.provider(channel)
        try:
            for number, violations in publish_lines(provider, stream, name, key):
                by_rule.update({violation.rule for violation in violations})
                for each in violations[:_LINES_SHOWN] if provider.rejected <= _LINES_SHOWN else ():
                    click.echo(
                        options.for_terminal(f"{name}:{number}: {describe(each)} [{each.rule}]"), err=True
                    )
            provider.flush()
        except (PipeproofError, KeyboardInterrupt):
            if provider.accepted:
                options.note(f"up to {provider.accepted} records of {name} are on the channel already")
            raise
    if provider.rejected > _LINES_SHOWN:
        options.note(f"{provider.rejected - _LINES_SHOWN} further lines were rejected")
    counts = {"published": provider.accepted, "rejected": provider.rejected}
    text = f"{channel}: {provider.accepted} published, {provider.rejected} sent to the exception channel\n"
    report({"channel": channel, **counts, "rules": dict(by_rule.most_common())}, text, format, output)
    sys.exit(1 if provider.rejected else 0)


def _open(file: Path) -> AbstractContextManager[BinaryIO]:
    try:
        return nullcontext(sys.stdin.buffer) if file == Path("-") else file.open("rb")
    except OSError as error:
        raise PipeproofError(f"cannot read the file: {error.strerror}", Position(str(file))) from None
