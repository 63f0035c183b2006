"""`pipeproof init`."""

from __future__ import annotations

from pathlib import Path

import click

from pipeproof import files
from pipeproof.cli.dialect_option import check_dialect_tables, dialect_for, dialect_option, parse_dialects
from pipeproof.errors import PipeproofError, Position


@click.command("init")
@click.argument("table")
@click.option(
    "-o", "--output", type=Path, metavar="MODEL", help="Write the model here, and not to standard output."
)
@click.option("--force", is_flag=True, help="Replace MODEL if it exists.")
@dialect_option
def command(table: str, output: Path | None, force: bool, dialects: tuple[str, ...]) -> None:
    """Draft a model from a table.

    TABLE is a file, a folder of part files, or the URL of a database.
    """
    from pipeproof.importers.draft import draft_model
    from pipeproof.tables.database import Database
    from pipeproof.tables.locations import portable_location
    from pipeproof.tables.sources import open_source, table_name

    if output:
        _check_output(output, force)
    location, in_url = portable_location(table, output.parent if output else Path())
    stated = parse_dialects(dialects)
    name = table_name(location, dialect_for(stated, "").merged(in_url))
    check_dialect_tables(stated, [name])
    dialect = dialect_for(stated, name).merged(in_url)
    with Database() as database:
        model = draft_model(open_source(database, table, dialect).load(), name, location, dialect)
    if output is None:
        click.echo(model.encode(), nl=False)  # a model is UTF-8, whatever the terminal's encoding
        return
    files.write_text(output, model)
    click.echo(f"Wrote {output}. Add your steps, then run: pipeproof check {output}", err=True)


def _check_output(output: Path, force: bool) -> None:
    if output.suffix.lower() not in (".yaml", ".yml"):
        hint = "Name it like model.yaml. `pipeproof convert` writes the other forms."
        raise PipeproofError("a draft is YAML", Position(str(output)), hint)
    if output.exists() and not force:
        raise PipeproofError("the file exists", Position(str(output)), "Pass --force to replace it.")
