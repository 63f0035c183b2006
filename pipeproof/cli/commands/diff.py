from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError

if TYPE_CHECKING:
    from pipeproof.lineage.versions.outcome import TraceDiff


def _finite(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise click.BadParameter("it must be a number from 0 upwards")
    return value


def _diff_of_models(left: Path, right: Path, memory_limit: str | None) -> TraceDiff | None:
    from pipeproof.lineage.trace import is_trace, read_trace

    if not (is_trace(left) and is_trace(right)):
        return None
    from pipeproof.lineage.versions.comparing import diff_traces

    traces = read_trace(left), read_trace(right)
    for trace in traces:
        if trace.status != "complete":
            options.note(f"the script of {trace.folder} did not run to its end")
    return diff_traces(*traces, memory_limit) if any(each.graph.models for each in traces) else None


@click.command("diff")
@click.argument("left", type=options.PATH)
@click.argument("right", type=options.PATH)
@click.option(
    "--model",
    type=options.PATH,
    metavar="MODEL",
    help="Gives the order of the steps, types, keys, tolerances and pii.",
)
@options.set_option
@dialect_option
@click.option("--key", "keys", multiple=True, metavar="FIELD", help="Pair rows by this field.")
@click.option("--order", type=click.Choice(["same", "any"]), help="Whether the order of the rows counts.")
@click.option(
    "--relative",
    type=float,
    callback=_finite,
    metavar="X",
    help="Doubles may differ by this share.  [default: 1e-9]",
)
@click.option(
    "--absolute",
    type=float,
    callback=_finite,
    metavar="X",
    help="Doubles may differ by this much.  [default: 0]",
)
@click.option("--all", "shows_all", is_flag=True, help="Show the rows of every table that differs.")
@click.option(
    "--tables", "of_tables", is_flag=True, help="Of two traces, compare the tables and not the models."
)
@click.option("--strict", is_flag=True, help="Also fail where a run lacks a table.")
@options.examples_option
@options.memory_option
@options.reporting("text", "json")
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
    of_tables: bool,
    strict: bool,
    examples: int,
    memory_limit: str | None,
    format: str,
    output: Path | None,
) -> None:
    """Find the first step, field and rows at which two runs part.

    LEFT and RIGHT are folders with one file for each table, in any formats, or two single files. Of two
    traces that fit models, it says why the models differ, or why they do not.
    """
    from pipeproof.transforms.schema import Tolerance
    from pipeproof.verification.diff import text
    from pipeproof.verification.diff.runs import DiffOptions, diff_runs

    if settings and not model:
        raise PipeproofError("--set gives a value to a model's parameter, and there is no --model")
    as_json = format == "json"
    is_of_tables = any(
        [of_tables, model, keys, order, dialects, shows_all, relative is not None, absolute is not None]
    )
    if not is_of_tables and (models := _diff_of_models(left, right, memory_limit)):
        options.emit(
            models.to_json() if as_json else models.to_text() if output else models.to_text(options.paint),
            output,
        )
        if output:
            click.echo(models.summary(), err=True)
        raise SystemExit(models.exit_code)
    plan = options.load_plan(model, settings) if model else None
    chosen = DiffOptions(
        Tolerance(relative, absolute), order, keys, examples, memory_limit, parse_dialects(dialects)
    )
    diff = diff_runs(left, right, plan, chosen)
    for note in diff.notes:
        options.note(note)
    if as_json:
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
