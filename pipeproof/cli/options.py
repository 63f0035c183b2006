"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.errors import PipeproofError

if TYPE_CHECKING:
    from pipeproof.transforms.plan import Plan

PATH = click.Path(path_type=Path, readable=False)
ENGINES = ("duckdb", "interpreter")

table_option = click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="NAME=PATH",
    help="Take a table from this file, folder or URL.",
)
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Give a value to one of the model's params.",
)
output_option = click.option(
    "-o", "--output", type=PATH, help="Write to this file, and not to standard output."
)
engine_option = click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default="duckdb",
    show_default=True,
    help="What evaluates the OCL.",
)
verify_engine_option = click.option(
    "--engine",
    type=click.Choice([*ENGINES, "spark"]),
    default="duckdb",
    show_default=True,
    help="What evaluates the OCL.",
)
master_option = click.option(
    "--master",
    metavar="URL",
    help="For --engine spark: the cluster, such as spark://host:7077. By default, local.",
)


def assignments(values: Iterable[str], option: str) -> dict[str, str]:
    assigned = {}
    for text in values:
        name, equals, value = text.partition("=")
        if not (name and equals) or "://" in name:
            raise PipeproofError(f"{option} takes NAME=VALUE", hint=f"Write it like {option} name=...")
        if name in assigned:
            raise PipeproofError(f"{option} gives {name!r} twice")
        assigned[name] = value
    return assigned


def table_locations(values: Iterable[str]) -> dict[str, object]:
    """The shell leaves a `~` after `=` as it is."""
    given = assignments(values, "--table")
    return {name: Path(at).expanduser() if at.startswith("~/") else at for name, at in given.items()}


def load_plan(model: Path, settings: Iterable[str]) -> Plan:
    from pipeproof.importers import load_model
    from pipeproof.importers.yaml_outline import read_yaml
    from pipeproof.transforms.plan import make_plan

    given = assignments(settings, "--set")
    lists = {
        name: read_yaml(text, f"--set {name}") for name, text in given.items() if text[:1] + text[-1:] == "[]"
    }
    document = load_model(model)
    for each in document.notes:
        note(each)
    return make_plan(document, {**given, **lists})


def emit(text: str, output: Path | None) -> None:
    if output:
        from pipeproof.files import write_text

        write_text(output, text.encode(errors="backslashreplace").decode())
    else:
        click.echo(text, nl=False)


def paint(text: str, colour: str) -> str:
    return click.style(text, bold=True) if colour == "bold" else click.style(text, fg=colour)


def note(text: str) -> None:
    click.echo(f"note: {for_terminal(text)}", err=True)


def for_terminal(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\0-\10\13-\37\177-\237]", lambda match: f"\\x{ord(match[0]):02x}", text)
