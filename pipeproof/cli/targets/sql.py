from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("sql")
@click.argument("model", type=options.PATH)
@options.engine_option("duckdb", "spark", help="What will run the script.")
@options.table_option
@options.set_option
@dialect_option
@options.output_option
def command(
    model: Path,
    engine: str,
    dialects: tuple[str, ...],
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    output: Path | None,
) -> None:
    """Write the pipeline as a SQL script that leaves a table for each step."""
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.sql import generate_sql
    from pipeproof.tables.database import Database

    plan = options.load_plan(model, settings)
    with Database() as database:
        run = RunTables(plan, database, None, options.table_locations(tables), parse_dialects(dialects))
        options.emit(generate_sql(run, engine, options.note), output)
