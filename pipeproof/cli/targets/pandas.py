from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("pandas")
@click.argument("model", type=options.PATH)
@options.table_option
@options.set_option
@dialect_option
@options.output_option
def command(
    model: Path,
    output: Path | None,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
) -> None:
    """Write the pipeline as a pandas script or, for an .ipynb file, a notebook."""
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.pandas.script import Script
    from pipeproof.tables.database import Database

    plan = options.load_plan(model, settings)
    with Database() as database:
        found = RunTables(plan, database, None, options.table_locations(tables), parse_dialects(dialects))
        script = Script(found, output.parent if output else Path())
    for note in script.notes:
        options.note(note)
    options.emit(script.notebook() if output and output.suffix.lower() == ".ipynb" else script.text(), output)
