"""`--dialect`, for every command that reads tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import click

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.tables.dialect import OPTIONS, Dialect

dialect_option = click.option(
    "--dialect",
    "dialects",
    multiple=True,
    metavar="[TABLE:]KEY=VALUE",
    help=f"State how tables are written, where it cannot be detected. Keys: {', '.join(OPTIONS)}.",
)


def parse_dialects(values: Iterable[str]) -> dict[str | None, Dialect]:
    """The dialect stated for each table. What was stated for all tables is under None."""
    stated: dict[str | None, dict[str, str]] = {}
    for text in values:
        subject, equals, value = text.partition("=")
        if not equals:
            hint = "Write it as --dialect dayFirst=true, or --dialect TABLE:dayFirst=true for one table."
            raise PipeproofError(f"--dialect takes KEY=VALUE, not {text!r}", hint=hint)
        table, _, key = subject.rpartition(":")
        stated.setdefault(table or None, {})[key.strip()] = value
    return {table: Dialect.from_options(options) for table, options in stated.items()}


def dialect_for(dialects: Mapping[str | None, Dialect], table: str) -> Dialect:
    """What was stated for one table wins over what was stated for all."""
    return dialects.get(None, Dialect()).merged(dialects.get(table, Dialect()))


def check_dialect_tables(dialects: Mapping[str | None, Dialect], tables: Iterable[str]) -> None:
    """Refuses a misspelt table, whose dialect would otherwise go unused."""
    known = list(tables)
    for table in dialects:
        if table is not None and table not in known:
            hint = did_you_mean(table, known) or f"The tables are: {', '.join(known) or 'none'}."
            raise PipeproofError(f"--dialect names the unknown table {table!r}", hint=hint)
