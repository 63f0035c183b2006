from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("checks")
@click.argument("model", type=options.PATH)
@click.option(
    "--run", type=options.PATH, metavar="RUN", help="The folder to check where PIPEPROOF_RUN names none."
)
@options.table_option
@options.set_option
@dialect_option
@options.output_option
def command(
    model: Path,
    run: Path | None,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    output: Path | None,
) -> None:
    """Write the contracts as a pytest file that needs only DuckDB.

    Run it as: PIPEPROOF_RUN=RUN pytest FILE
    """
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.checks import generate_checks
    from pipeproof.tables.database import Database

    plan = options.load_plan(model, settings)
    with Database() as database:
        found = RunTables(plan, database, None, options.table_locations(tables), parse_dialects(dialects))
        options.emit(generate_checks(found, output.parent if output else Path(), run), output)
