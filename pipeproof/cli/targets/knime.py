from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("knime")
@click.argument("model", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="FILE", help="The .knwf file to write."
)
@options.table_option
@options.set_option
@dialect_option
def command(
    model: Path, output: Path, tables: tuple[str, ...], settings: tuple[str, ...], dialects: tuple[str, ...]
) -> None:
    """Write the pipeline as a KNIME workflow that leaves a table for each step."""
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.knime import write_workflow
    from pipeproof.tables.database import Database

    plan = options.load_plan(model, settings)
    with Database() as database:
        run = RunTables(plan, database, None, options.table_locations(tables), parse_dialects(dialects))
        for note in write_workflow(run, output):
            options.note(note)
