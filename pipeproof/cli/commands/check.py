from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError, Position


@click.command("check")
@click.argument("files", metavar="MODEL...", type=options.PATH, nargs=-1, required=True)
@click.option(
    "--after", multiple=True, metavar="STEP", help="Print the schema after this step, or of this input."
)
@options.table_option
@options.set_option
@dialect_option
@options.reporting("text", "json")
def command(
    files: tuple[Path, ...],
    after: tuple[str, ...],
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    format: str,
    output: Path | None,
) -> None:
    """Find the faults in a model, without running anything.

    MODEL is a pipeline or a process.

    Given META.ecore, with any .xmi and .ocl files, it checks the OCL constraints of that Ecore model instead.
    """
    from pipeproof.cli.evaluating import is_pipeline

    if files[0].suffix.lower() == ".use":
        raise PipeproofError(
            "this is a USE model", Position(str(files[0])), "Check it with: pipeproof use -c FILE"
        )
    if len(files) == 1 and is_pipeline(files[0]):
        from pipeproof.cli.checking import check_model

        locations = options.table_locations(tables)
        text, code = check_model(files[0], settings, locations, parse_dialects(dialects), after, format)
    elif stray := next((path for path in files if path.suffix.lower() in (".yaml", ".yml")), None):
        raise PipeproofError("models are checked one at a time", Position(str(stray)))
    else:
        from pipeproof.cli.ecore_files import check_ecore

        text, code = check_ecore(files, format)
    options.emit(text, output)
    raise SystemExit(code)
