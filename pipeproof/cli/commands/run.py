from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("run")
@click.argument("model", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, metavar="RUN", help="The folder to write.")
@options.table_option
@options.set_option
@dialect_option
@options.engine_option(
    "pandas", "duckdb", "spark", help="Run the generated pandas, or the generated SQL on DuckDB or Spark."
)
@options.master_option
@options.memory_option
@click.option(
    "--format",
    type=click.Choice(["csv", "parquet"]),
    default="csv",
    show_default=True,
    help="That of the tables.",
)
def command(
    model: Path,
    output: Path,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    engine: str,
    master: str | None,
    memory_limit: str | None,
    format: str,
) -> None:
    """Execute a model, and keep the table of every step.

    A step's table given with --table is used in place of computing it. A custom step imports and calls the
    function that the model names.
    """
    from pipeproof.api.running import run_plan
    from pipeproof.texts import counted

    plan = options.load_plan(model, settings)
    given, stated = options.table_locations(tables), parse_dialects(dialects)
    written = run_plan(plan, output, given, stated, engine, format, options.note, memory_limit, master)
    click.echo(options.for_terminal(f"Wrote {counted(len(written), 'table')} to {output}."))
