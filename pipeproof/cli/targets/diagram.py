from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError

_PICTURES = (".svg", ".png", ".pdf", ".jpg", ".jpeg")


@click.command("diagram")
@click.argument("model", type=options.PATH)
@click.option(
    "--format",
    type=click.Choice(["mermaid", "dot"]),
    help="By default DOT for a .dot or .gv file, and else Mermaid.",
)
@options.table_option
@options.set_option
@dialect_option
@options.output_option
def command(
    model: Path,
    format: str | None,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    output: Path | None,
) -> None:
    """Draw the steps and their tables, for Mermaid or Graphviz."""
    from pipeproof.cli.checking import input_schemas
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.diagram import generate_diagram
    from pipeproof.tables.database import Database
    from pipeproof.transforms import flow

    suffix = output.suffix.lower() if output else ""
    if suffix in _PICTURES:
        hint = f"Write a .dot file, then run: dot -T{suffix[1:]} -O FILE.dot"
        raise PipeproofError(f"a diagram is written as text, not as {suffix}", hint=hint)
    plan = options.load_plan(model, settings)
    with Database() as database:
        found = RunTables(plan, database, None, options.table_locations(tables), parse_dialects(dialects))
        checked = flow.check(plan, input_schemas(found))
    format = format or ("dot" if suffix in (".dot", ".gv") else "mermaid")
    text = generate_diagram(plan, checked, format)
    options.emit(f"```{format}\n{text}```\n" if suffix == ".md" else text, output)
