from __future__ import annotations

from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.lineage_options import bytes_in, knowledge_option


@click.command("trace")
@click.argument("script", type=options.PATH)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
@click.option("-o", "--output", type=options.PATH, required=True, metavar="RUN", help="The folder to write.")
@click.option(
    "--model", type=options.PATH, metavar="MODEL", help="Verify the script's frames against this model."
)
@options.set_option
@knowledge_option
@click.option("--no-tables", is_flag=True, help="Keep the lineage, and none of the data.")
@click.option(
    "--memory-limit",
    default="1GB",
    show_default=True,
    metavar="SIZE",
    help="How much of the tables to hold before writing them.",
)
def command(
    script: Path,
    arguments: tuple[str, ...],
    output: Path,
    model: Path | None,
    settings: tuple[str, ...],
    knowledge: tuple[Path, ...],
    no_tables: bool,
    memory_limit: str,
) -> None:
    """Run a Python script or notebook as it is, and keep the lineage of its data.

    The script's output and exit code are its own. Read the result with `pipeproof lineage RUN`.
    """
    from pipeproof.errors import PipeproofError
    from pipeproof.lineage.tracing.launch import trace_script

    if model and no_tables:
        raise PipeproofError("--model needs the tables", hint="Leave out --no-tables.")
    if settings and not model:
        raise PipeproofError(
            "--set is for the parameters of --model", hint="The script's arguments go after --."
        )
    plan = options.load_plan(model, settings) if model else None  # first, so that a faulty model costs no run
    budget = bytes_in(memory_limit)
    trace = trace_script(script, output, arguments, knowledge=knowledge, tables=not no_tables, budget=budget)
    for text in trace.notes:
        options.note(text)
    if trace.status != "complete":
        options.note(f"the script did not finish, so the trace in {output} is partial")
    verdict = 0
    if not no_tables and trace.status != "interrupted":
        from pipeproof.cli.recovering import after_trace

        try:
            verdict = after_trace(trace, plan)
        except PipeproofError as error:
            if plan and not trace.exit_code:
                raise
            options.note(error.message)  # the exit code stays the script's
    click.get_current_context().exit(trace.exit_code or verdict)
