from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options


@click.command("export")
@click.argument("name", metavar="CHANNEL|MODEL[@VERSION]|FILE")
@shared.record_option
@options.reporting("odcs", "avro", "json")
@shared.catalog_option
@shared.token_option
def command(
    name: str, record: str | None, format: str, output: Path | None, location: str, token: str | None
) -> None:
    """Write a contract in the Open Data Contract Standard.

    The format avro is its Avro schema, and json the record model as it is stored.
    """
    from pipeproof.streams.catalog import connect
    from pipeproof.streams.catalog.exports import Subject, exported, subject_in

    if shared.is_file(name):
        model = shared.read_model(name, record)
        subject = Subject(model, model, model.name, 1)
    else:
        with connect(location, token) as catalog:
            subject = subject_in(catalog, name)
    options.emit(exported(subject, format), output)
