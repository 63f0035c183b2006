from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.command("show")
@click.argument("model", metavar="MODEL[@VERSION]")
@shared.reporting
@shared.with_catalog
def command(catalog: Catalog, model: str, format: str, output: Path | None) -> None:
    """Show a model's versions, attributes, rules, definitions and tags."""
    version = catalog.version(model)
    versions, elements = catalog.versions(version.model), catalog.elements(str(version))
    channels = [each for each in catalog.channels() if each.model == version.model]
    history = [
        [
            each,
            each.created,
            each.author,
            ", ".join(one.name for one in channels if one.version == each.number),
        ]
        for each in versions
    ]
    lines = []
    for each in elements:
        tags = " ".join(f"#{tag}" for tag in each.tags)
        indent = "  " * (each.kind == "attribute")
        head = each.name if indent else f"{each.kind} {each.name or version}"
        lines.append(f"{indent}{head}{each.detail and ': '}{each.detail}  {tags}".rstrip())
        lines += [f"{indent}  -- {line}" for line in each.definition.splitlines()]
    text = "\n".join([*lines, "", shared.table([["version", "registered", "by", "channels"], *history])])
    shared.report({"version": version, "versions": versions, "elements": elements}, text, format, output)
