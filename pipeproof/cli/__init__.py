"""The `pipeproof` command."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from typing import Any

import click

from pipeproof.cli import commands
from pipeproof.cli.lazy_group import LazyGroup
from pipeproof.errors import PipeproofError

UNUSABLE_INPUT = 2
INTERRUPTED = 130


class _Commands(LazyGroup):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().__call__(*arguments, **options)
        except Exception:  # Python would exit with 1, which says that something does not hold
            import traceback

            traceback.print_exc()
            click.echo("error: this is a bug in pipeproof, and nothing was judged", err=True)
            sys.exit(UNUSABLE_INPUT)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PipeproofError as error:
            click.echo(str(error), err=True)
            ctx.exit(UNUSABLE_INPUT)
        except KeyboardInterrupt:  # click would exit with 1, which says that something does not hold
            click.echo("interrupted", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    "pipeproof",
    cls=_Commands,
    package=commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="pipeproof", prog_name="pipeproof")
def main() -> None:
    """Verify any execution of a data pipeline against OCL contracts.

    Start with `pipeproof demo`. Exit codes: 0 all holds, 1 something does not hold, 2 the input is unusable.
    """
    gc.set_threshold(100_000)  # commands build large graphs that live until they end
    atexit.register(gc.freeze)  # and need not be searched for garbage then
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cell may not fit the terminal's encoding
