from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects


@click.command("diagram")
@click.argument("model", type=options.PATH)
@options.table_option
@options.set_option
@dialect_option
@options.reporting("mermaid", "dot")
def command(
    model: Path,
    format: str,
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
    is_markdown = output and output.suffix.lower() == ".md"
    options.emit(f"```{format}\n{text}```\n" if is_markdown else text, output)
