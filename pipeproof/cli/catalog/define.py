from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("define")
@click.argument("model")
@click.argument("definition")
@click.option("--on", "element", default="", metavar="ELEMENT", help="Class, Class.attribute or Class::rule.")
@shared.with_catalog
def command(catalog: Catalog, model: str, definition: str, element: str) -> None:
    """Define a model or one of its elements, in all versions.

    An empty DEFINITION brings back the one in the model's file.
    """
    catalog.define(model, definition, element)
