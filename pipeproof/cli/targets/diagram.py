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
    """Draw a pipeline's steps or a process's states, for Mermaid or Graphviz."""
    from pipeproof.cli.checking import input_schemas, refuse_for_process
    from pipeproof.execution.run_tables import RunTables
    from pipeproof.generators.diagram import generate_diagram, generate_process_diagram
    from pipeproof.importers import ProcessGiven
    from pipeproof.tables.database import Database
    from pipeproof.transforms import flow

    suffix = output.suffix.lower() if output else ""
    if suffix in _PICTURES:
        hint = f"Write a .dot file, then run: dot -T{suffix[1:]} -O FILE.dot"
        raise PipeproofError(f"a diagram is written as text, not as {suffix}", hint=hint)
    format = format or ("dot" if suffix in (".dot", ".gv") else "mermaid")
    locations, stated = options.table_locations(tables), parse_dialects(dialects)
    try:
        plan = options.load_plan(model, settings)
    except ProcessGiven as given:
        from pipeproof.monitor.process import read_process

        refuse_for_process({"--set": settings})
        read_process(given.document, locations, stated)  # a faulty model is not drawn
        text = generate_process_diagram(given.document.process, format)
    else:
        with Database() as database:
            checked = flow.check(plan, input_schemas(RunTables(plan, database, None, locations, stated)))
        text = generate_diagram(plan, checked, format)
    options.emit(f"```{format}\n{text}```\n" if suffix == ".md" else text, output)
