from __future__ import annotations

import click

from pipeproof.cli import targets
from pipeproof.cli.lazy_group import LazyGroup


@click.group("generate", cls=LazyGroup, package=targets, subcommand_metavar="TARGET MODEL [-o PATH]")
def command() -> None:
    """Write a model's pipeline, checks, diagram or record library."""
