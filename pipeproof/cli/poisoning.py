"""`lineage RUN --poisoning`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.errors import PipeproofError, Position

poisoning_option = click.option(
    "--poisoning",
    is_flag=False,
    flag_value="",
    metavar="[COLUMN]",
    help="Test what each source of rows does to the models. A source is a value of COLUMN, or else a file.",
)
trusted_option = click.option(
    "--trusted", multiple=True, metavar="SOURCE", help="With --poisoning: a source whose rows are right."
)


def report_poisoning(
    run: Path, column: str | None, trusted: Sequence[str], format: str, output: Path | None
) -> int:
    """Returns the exit code."""
    from pipeproof.lineage.poisoning.effects import assess
    from pipeproof.lineage.trace import read_trace

    if column is None or not trusted:
        raise PipeproofError(
            "--poisoning and --trusted go together", hint="Write it like --poisoning lab --trusted north."
        )
    if format not in ("text", "json"):
        raise PipeproofError("--poisoning reports as text or json")
    if run.is_file():
        hint = "Run `pipeproof trace SCRIPT -o RUN` first."
        raise PipeproofError(
            "--poisoning needs the rows of a trace, and this is a file", Position(str(run)), hint
        )
    found = assess(read_trace(run), column or None, list(trusted))
    options.emit(found.to_json() if format == "json" else found.to_text(), output)
    return found.exit_code
