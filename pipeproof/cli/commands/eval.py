from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError


@click.command("eval", context_settings={"ignore_unknown_options": True})  # an expression may start with -
@click.argument("expression")
@options.table_option
@click.option(
    "--model",
    "models",
    multiple=True,
    type=options.PATH,
    metavar="MODEL",
    help="A pipeline; or a .use file and .soil scripts; or .ecore, .xmi and .ocl files.",
)
@dialect_option
@options.engine_option("duckdb", "interpreter", help="What evaluates the OCL.")
@click.option("--assert", "asserts", is_flag=True, help="Exit with 1 unless the value is true.")
def command(
    expression: str,
    tables: tuple[str, ...],
    models: tuple[Path, ...],
    dialects: tuple[str, ...],
    engine: str,
    asserts: bool,
) -> None:
    """Evaluate an OCL expression, and print VALUE : Type.

    Each table is a sequence of rows:

    \b
        pipeproof eval 't->select(r | r.age > 65)->size()' --table t=people.csv
    """
    from pipeproof.cli import evaluating
    from pipeproof.ocl.values import format_result

    if tables and models:
        raise PipeproofError("an expression is evaluated on tables or on models, not on both")
    if tables:
        locations = options.table_locations(tables)
        value, world = evaluating.on_tables(expression, locations, parse_dialects(dialects), engine)
    else:
        value, world = (
            evaluating.on_models(expression, models) if models else evaluating.on_nothing(expression)
        )
    click.echo(options.for_terminal(format_result(value, world)))
    raise SystemExit(int(asserts and value is not True))
