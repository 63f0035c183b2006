"""Options that several commands share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeproof.api.formats import format_for
from pipeproof.errors import PipeproofError, Position

if TYPE_CHECKING:
    from pipeproof.transforms.plan import Plan

PATH = click.Path(path_type=Path, readable=False)
Callback = Callable[..., None]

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
examples_option = click.option(
    "--examples",
    type=click.IntRange(0, 10**9),
    default=5,
    metavar="N",
    help="How many rows to show for each fault.  [default: 5]",
)
memory_option = click.option(
    "--memory-limit", metavar="SIZE", help="Spill to disk beyond this size, such as 2GB."
)
master_option = click.option(
    "--master",
    metavar="URL",
    help="For --engine spark: the cluster, such as spark://host:7077. By default, local.",
)


def engine_option(*engines: str, help: str) -> Callable[[Callback], Callback]:
    """The first is the default."""
    return click.option(
        "--engine", type=click.Choice(engines), default=engines[0], show_default=True, help=help
    )


def output_option(command: Callback) -> Callback:
    """Adds -o FILE, which may not be one of the files that the command is given to read."""

    @functools.wraps(command)
    def run(*arguments: Any, output: Path | None, **parameters: Any) -> None:
        output = None if output == Path("-") else output
        if output:
            _spare_inputs(output, parameters)
        command(*arguments, output=output, **parameters)

    help = "Write to this file, and not to standard output."
    return click.option("-o", "--output", type=PATH, metavar="FILE", help=help)(run)


def reporting(*formats: str) -> Callable[[Callback], Callback]:
    """Adds --format and -o. The command gets the format that was asked for, in either way."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def run(*arguments: Any, format: str | None, output: Path | None, **parameters: Any) -> None:
            command(*arguments, format=format or format_for(output, formats), output=output, **parameters)

        help = f"By default, as the name after -o says, or else {formats[0]}."
        return click.option("--format", type=click.Choice(formats), help=help)(output_option(run))

    return decorate


def _spare_inputs(output: Path, parameters: Mapping[str, object]) -> None:
    for path in _files_named(parameters):
        with suppress(OSError, ValueError):  # it is absent, or no path at all
            if output.is_file() and output.samefile(path):
                hint = "Give -o another name."
                raise PipeproofError("the output would replace an input", Position(str(output)), hint)


def _files_named(parameters: Mapping[str, object]) -> Iterator[Path]:
    for name, given in parameters.items():
        for each in given if isinstance(given, tuple) else [given]:
            if isinstance(each, Path) or (isinstance(each, str) and "." in each):
                yield Path(str(each).partition("=")[2] if name == "tables" else each)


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
