from __future__ import annotations

from typing import Any

import click

from pipeproof.cli import catalog, options
from pipeproof.cli.lazy_group import LazyGroup
from pipeproof.errors import PipeproofError


class _Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PipeproofError as error:
            from pipeproof.streams.catalog.errors import Refused

            if not isinstance(error, Refused):
                raise
            click.echo(options.for_terminal(str(error).replace("error:", "refused:", 1)), err=True)
            ctx.exit(1)


@click.group("catalog", cls=_Commands, package=catalog)
def command() -> None:
    """Keep record models, channels and their quality.

    Start with `pipeproof catalog init`. Whatever writes needs a token. `compare` also works on files alone.
    """
