from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options


@click.command("schema")
@click.argument("model", type=options.PATH, required=False)
@options.set_option
@options.output_option
def command(model: Path | None, settings: tuple[str, ...], output: Path | None) -> None:
    """Write the JSON Schema by which editors complete and validate a model.

    With MODEL, it also knows the transformations in that model's `library`.
    """
    from pipeproof.generators.json_schema import generate_schema
    from pipeproof.transforms.library import Library

    library = options.load_plan(model, settings).library if model else Library()
    options.emit(generate_schema(library.all()), output)
