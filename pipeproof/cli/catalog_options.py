"""What the subcommands of `catalog` share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeproof.cli import options

if TYPE_CHECKING:
    from pipeproof.streams.records import RecordModel

catalog_option = click.option(
    "--catalog",
    "location",
    envvar="PIPEPROOF_CATALOG",
    default="catalog.db",
    show_default=True,
    show_envvar=True,
    metavar="LOCATION",
    help="A SQLite file, a postgresql:// URL, or the http:// address of `pipeproof serve`.",
)
token_option = click.option(
    "--token",
    envvar="PIPEPROOF_TOKEN",
    show_envvar=True,
    metavar="TOKEN",
    help="The token of the application to act as.",
)
reporting = options.reporting("text", "json")
undecided_option = click.option(
    "--accept-undecided", is_flag=True, help="Accept changed rules that are not shown to be weaker."
)
record_option = click.option(
    "--record",
    metavar="NAME",
    help="In a model file: the class of a whole record, or the table of a pipeline.",
)


def with_catalog(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --catalog and --token, and hands the open catalog to the command."""

    @functools.wraps(command)
    def run(location: str, token: str | None, **parameters: Any) -> None:
        from pipeproof.streams.catalog import connect

        with connect(location, token) as catalog:
            command(catalog, **parameters)

    return catalog_option(token_option(run))


def report(data: object, text: str, format: str, output: Path | None) -> None:
    if format == "json":
        import json

        content = {"format": 1, **(data if isinstance(data, dict) else _plain(data))}
        options.emit(json.dumps(content, indent=1, ensure_ascii=False, default=_plain) + "\n", output)
    else:
        options.emit(options.for_terminal(text), output)


def _plain(value: Any) -> Any:
    import base64

    from pipeproof.streams.catalog.entries import json_key

    if isinstance(value, bytes):
        return base64.urlsafe_b64encode(value).decode()
    return {json_key(name): each for name, each in vars(value).items()}


def table(rows: Iterable[Sequence[object]], nothing: str = "") -> str:
    """The first row is the header. Without further rows, the text is `nothing`."""
    lines = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    if len(lines) < 2:
        return nothing and f"{nothing}\n"
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def say(text: str) -> None:
    click.echo(options.for_terminal(text))


def is_file(argument: str) -> bool:
    """Else it names something in the catalog."""
    suffixes = (".use", ".ecore", ".json", ".yaml", ".yml", ".xmi", ".soil", ".knwf")
    is_path = "/" in argument or "\\" in argument or argument.lower().endswith(suffixes)
    return is_path or ("." in argument and os.path.isfile(argument))  # noqa: PTH113


def read_model(path: str | Path, record: str | None) -> RecordModel:
    from pipeproof.streams.records import load_record_model

    return load_record_model(Path(path), record, options.note)
