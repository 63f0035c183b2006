"""The options of `trace` and `lineage`."""

from __future__ import annotations

import re

import click

from pipeproof.cli import options
from pipeproof.errors import PipeproofError

knowledge_option = click.option(
    "--knowledge", type=options.PATH, multiple=True, metavar="FILE", help="A file that describes more calls."
)


def bytes_in(size: str) -> int:
    """Sizes are spelled as DuckDB, and so `verify`, spells them."""
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i)?b?|b)\s*", size.lower())
    if not match:
        raise PipeproofError(f"{size!r} is no memory limit", hint="Write it like 500MB or 2GB.")
    number, prefix, is_binary = match.groups()
    power = "kmgt".index(prefix) + 1 if prefix else 0
    return int(float(number) * (1024 if is_binary else 1000) ** power)
