from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("tag")
@click.argument("model")
@click.argument("tag")
@click.option("--on", "element", default="", metavar="ELEMENT", help="Class, Class.attribute or Class::rule.")
@click.option("--remove", is_flag=True, help="Take the tag off.")
@shared.with_catalog
def command(catalog: Catalog, model: str, tag: str, element: str, remove: bool) -> None:
    """Tag a model or one of its elements, in all versions.

    TAG must be in the vocabulary.
    """
    (catalog.untag if remove else catalog.tag)(model, tag, element)
