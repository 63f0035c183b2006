from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.errors import PipeproofError, did_you_mean

DATABASES = ("duckdb", "spark")


@click.command("sql")
@click.argument("model", type=options.PATH)
@click.option(
    "--dialect",
    "dialects",
    multiple=True,
    metavar="duckdb|spark",
    help="The database; duckdb by default. Given as [TABLE:]KEY=VALUE, it states how tables are written.",
)
@options.table_option
@options.set_option
@options.output_option
def command(
    model: Path,
    dialects: tuple[str, ...],
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    output: Path | None,
) -> None:
    """Write the pipeline as a SQL script that leaves a table for each step."""
    from pipeproof.cli.dialect_option import parse_dialects
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.sql import generate_sql
    from pipeproof.tables.database import Database

    target = _database([each.lower() for each in dialects if "=" not in each])
    stated = parse_dialects(each for each in dialects if "=" in each)
    plan = options.load_plan(model, settings)
    with Database() as database:
        run = RunTables(plan, database, None, options.table_locations(tables), stated)
        options.emit(generate_sql(run, target, options.note), output)


def _database(named: list[str]) -> str:
    for name in named:
        if name not in DATABASES:
            hint = did_you_mean(name, DATABASES) or f"There are: {', '.join(DATABASES)}."
            raise PipeproofError(f"there is no SQL dialect {name!r}", hint=hint)
    if len(set(named)) > 1:
        raise PipeproofError("--dialect names two databases, and a script is for one")
    return named[0] if named else DATABASES[0]
