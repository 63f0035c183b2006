from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeproof import texts
from pipeproof.cli import options
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError, Position

if TYPE_CHECKING:
    from pipeproof.api.result import Format
    from pipeproof.verification.report import Report


@click.command("verify")
@click.argument("model", type=options.PATH)
@click.argument("run", type=options.PATH, required=False)
@options.table_option
@options.set_option
@dialect_option
@options.engine_option("duckdb", "interpreter", "spark", help="What evaluates the OCL.")
@options.master_option
@click.option("--strict", is_flag=True, help="Also fail on warnings, and on skipped or sampled conditions.")
@options.examples_option
@options.memory_option
@click.option(
    "--sample", metavar="SIZE", help="Ask row-by-row conditions of a random sample only, such as 10000 or 1%."
)
@click.option(
    "--seed", type=int, metavar="N", default=0, show_default=True, help="Decides which rows --sample takes."
)
@click.option("--failures", type=options.PATH, metavar="DIR", help="Save every violating row in this folder.")
@options.reporting("text", "json", "html", "junit")
def command(
    model: Path,
    run: Path | None,
    tables: tuple[str, ...],
    settings: tuple[str, ...],
    dialects: tuple[str, ...],
    engine: str,
    master: str | None,
    strict: bool,
    examples: int,
    memory_limit: str | None,
    sample: str | None,
    seed: int,
    failures: Path | None,
    format: Format,
    output: Path | None,
) -> None:
    """Check the tables of a run against a model.

    RUN is a folder with one file for each step, named after it, such as imputed.csv.
    """
    from pipeproof.api.result import Result
    from pipeproof.api.verifying import verify_and_save
    from pipeproof.execution.sampling import Sample
    from pipeproof.verification import text_report
    from pipeproof.verification.html.distributions import Distributions
    from pipeproof.verification.progress import progress
    from pipeproof.verification.verifier import Options

    _refuse_mix_ups(model, run)
    plan = options.load_plan(model, settings)
    distributions = Distributions(plan)
    with progress(len(plan.steps)) as begin:
        chosen = Options(
            engine=engine,
            examples=examples,
            memory_limit=memory_limit,
            sample=None if sample is None else Sample.of(sample, seed),
            dialects=parse_dialects(dialects),
            fingerprints=format in ("json", "html"),
            observers=[distributions.on_failure] if format == "html" else [],
            on_step=lambda step: begin(step.name),
        )
        report = verify_and_save(plan, run, options.table_locations(tables), chosen, failures, master)
    for table in report.tables:
        for note in table.notes:
            options.note(texts.printable(f"{table.source}: {note}"))
    if format == "text" and not output:
        options.emit(text_report.render_text(report, options.paint), None)
    else:
        options.emit(Result(report, distributions.panels).render(format, strict=strict), output)
    if failures and (report.failures or report.having("warning")):
        options.note(f"the violating rows are in {failures}")
    if output:
        click.echo(text_report.summary(report), err=True)
    if report.exit_code() == 2:
        hint = texts.printable(_why_nothing_was_checked(report))
        click.echo(f"error: nothing could be checked\n  {hint}", err=True)
    raise SystemExit(report.exit_code(strict))


def _refuse_mix_ups(model: Path, run: Path | None) -> None:
    if not (run and run.is_file()):
        return
    if model.is_dir() and not (model / "workflow.knime").is_file():
        hint = f"The model comes first: pipeproof verify {run} {model}"
        raise PipeproofError("this is a folder, and not a model", Position(str(model)), hint)
    hint = f"Give its folder, or name the table: --table {run.name.partition('.')[0]}={run}"
    raise PipeproofError("this is a file, and a run is a folder", Position(str(run)), hint)


def _why_nothing_was_checked(report: Report) -> str:
    names = [name for step in report.steps for name in step.tables]
    if not names:
        return "The model has no steps."
    if any(table.name in names for table in report.tables):
        return "See why under Skipped."
    return f"Give a RUN folder that holds the steps' tables, such as {'.csv, '.join(names[:2])}.csv."
