from __future__ import annotations

import math
from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError


def _finite(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise click.BadParameter("it must be a number from 0 upwards")
    return value


@click.command("diff")
@click.argument("left", type=options.PATH)
@click.argument("right", type=options.PATH)
@click.option(
    "--model", type=options.PATH, help="Gives the order of the steps, types, keys, tolerances and pii."
)
@options.set_option
@dialect_option
@click.option("--key", "keys", multiple=True, metavar="FIELD", help="Pair rows by this field.")
@click.option("--order", type=click.Choice(["same", "any"]), help="Whether the order of the rows counts.")
@click.option("--relative", type=float, callback=_finite, help="Tolerance for doubles.  [default: 1e-9]")
@click.option("--absolute", type=float, callback=_finite, help="Tolerance for doubles.  [default: 0]")
@click.option("--all", "shows_all", is_flag=True, help="Show the rows of every table that differs.")
@click.option("--strict", is_flag=True, help="Also fail where a run lacks a table.")
@click.option(
    "--examples", type=click.IntRange(0, 10**9), default=5, show_default=True, help="Rows shown for a field."
)
@click.option("--memory-limit", metavar="SIZE", help="Spill to disk beyond this size, such as 2GB.")
@click.option("--format", type=click.Choice(["text", "json"]), help="By default, as the name after -o says.")
@options.output_option
def command(
    left: Path,
    right: Path,
    model: Path | None,
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    keys: tuple[str, ...],
    order: str | None,
    relative: float | None,
    absolute: float | None,
    shows_all: bool,
    strict: bool,
    examples: int,
    memory_limit: str | None,
    format: str | None,
    output: Path | None,
) -> None:
    """Find the first step, field and rows at which two runs part.

    LEFT and RIGHT are folders with one file for each table, in any formats, or two single files.
    """
    from pipeproof.transforms.schema import Tolerance
    from pipeproof.verification.diff import text
    from pipeproof.verification.diff.runs import DiffOptions, diff_runs

    if settings and not model:
        raise PipeproofError("--set gives a value to a model's parameter, and there is no --model")
    plan = options.load_plan(model, settings) if model else None
    chosen = DiffOptions(
        Tolerance(relative, absolute), order, keys, examples, memory_limit, parse_dialects(dialects)
    )
    diff = diff_runs(left, right, plan, chosen)
    for note in diff.notes:
        options.note(note)
    if format == "json" or (not format and output and output.suffix.lower() == ".json"):
        options.emit(diff.to_json(), output)
    elif output:
        options.emit(text.render_text(diff, shows_all), output)
    else:
        options.emit(text.render_text(diff, shows_all, options.paint), None)
    if output:
        click.echo(text.summary(diff), err=True)
    if not diff.compared:
        raise PipeproofError(
            "the runs have no table in common", hint="Tables are matched by the names of their files."
        )
    raise SystemExit(diff.exit_code(strict))
