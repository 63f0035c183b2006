"""`pipeproof convert`."""

from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("convert")
@click.argument("source", type=options.PATH)
@click.argument("target", type=options.PATH)
@click.option(
    "--run",
    type=options.PATH,
    metavar="RUN",
    help="For .soil: add this run's tables, and a query for each condition.",
)
@click.option(
    "--step", metavar="STEP", help="For .soil: only this step. For .pmml: this step's or input's table."
)
@click.option("--rows", type=click.IntRange(1), metavar="N", help="For .soil: only the first N rows.")
@click.option(
    "--pmml",
    type=options.PATH,
    metavar="FILE",
    help="For a table: the data dictionary that declares its fields.",
)
@options.table_option
@options.set_option
@dialect_option
def command(
    source: Path,
    target: Path,
    run: Path | None,
    step: str | None,
    rows: int | None,
    pmml: Path | None,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
) -> None:
    """Write a model or a table in another form.

    The extensions choose the forms. SOURCE is a model (.yaml, .xmi, .soil, .knwf), a data dictionary (.pmml)
    or a table, such as a .csv file. TARGET is a model, a .pmml file, or the metamodel (.ecore, .use).
    """
    from pipeproof.cli.converting import Request, convert

    locations = options.table_locations(tables)
    convert(Request(source, target, run, step, rows, pmml, locations, settings, parse_dialects(dialects)))
