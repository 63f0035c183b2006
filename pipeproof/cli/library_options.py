"""The command that writes a record library, in any language."""

from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import record_option
from pipeproof.errors import ErrorList, PipeproofError, Position


def library_command(target: str, summary: str) -> click.Command:
    @click.command(target, help=f"{summary}\n\nMODEL is a .use or .ecore file, or a pipeline model.")
    @click.argument("model", type=options.PATH)
    @click.option(
        "-o", "--output", type=options.PATH, required=True, metavar="DIR", help="Write to this folder."
    )
    @record_option
    @click.option(
        "--version", metavar="X.Y.Z", default="1.0.0", show_default=True, help="The version of the package."
    )
    def command(model: Path, output: Path, record: str | None, version: str) -> None:
        from pipeproof.streams.libraries import library_files, write_library
        from pipeproof.streams.records import load_record_model

        loaded = load_record_model(model, record, options.note)
        try:
            files = library_files(loaded, target, version)
        except PipeproofError as error:
            for each in error.errors if isinstance(error, ErrorList) else [error]:
                each.position = each.position or Position(str(model))
            raise
        write_library(files, output)
        options.note(f"wrote the library of {loaded.root} to {output}; its README.md says how to build it")

    return command
