from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import catalog_options as shared
from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.catalog import Catalog


@click.group("app")
def command() -> None:
    """Add applications, and issue and revoke their tokens."""


@command.command()
@click.argument("name")
@click.option(
    "--admin", is_flag=True, help="Let it manage applications, tags, and others' models and channels."
)
@shared.with_catalog
def add(catalog: Catalog, name: str, admin: bool) -> None:
    """Add an application, and print its token. That is shown only once."""
    click.echo(catalog.add_application(name, admin))


@command.command("list")
@shared.reporting
@shared.with_catalog
def list_applications(catalog: Catalog, format: str, output: Path | None) -> None:
    """List the applications and their roles."""
    applications, channels = catalog.applications(), catalog.channels()
    rows = [["application", "token", "roles"]]
    for each in applications:
        roles = [
            f"{member.role} of {channel.name}"
            for channel in channels
            for member in channel.members
            if member.application == each.name
        ]
        roles = ["administrator"] * each.is_admin + roles
        rows.append([each.name, "revoked" if each.is_revoked else "valid", ", ".join(roles)])
    shared.report({"applications": applications}, shared.table(rows), format, output)


@command.command()
@click.argument("name")
@shared.with_catalog
def rotate(catalog: Catalog, name: str) -> None:
    """Print a new token. The old one stops working."""
    click.echo(catalog.rotate(name))


@command.command()
@click.argument("name")
@shared.with_catalog
def revoke(catalog: Catalog, name: str) -> None:
    """Revoke a token. The roles and views stay, for when `rotate` issues another."""
    catalog.revoke(name)
    shared.say(f"revoked the token of {name}")
    options.note("only the broker can lock it out: give that the new output of `catalog permissions`")
