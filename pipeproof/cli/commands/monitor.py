from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import catalog_option, token_option
from pipeproof.cli.dialect_option import dialect_option, parse_dialects
from pipeproof.errors import PipeproofError, did_you_mean

if TYPE_CHECKING:
    from pipeproof.cli.monitoring import Subject

_model = click.argument("model", metavar="PROCESS", type=options.PATH)
_state = click.option(
    "--state",
    type=options.PATH,
    metavar="FILE",
    help="The SQLite file of the objects and the violations.  [default: beside the model, as NAME.state.db]",
)
_reporting = options.reporting("text", "json", "jsonl", "html")
_DATABASE_HELP = "A SQLite file, or a postgresql:// URL."
_database = click.option("--database", metavar="FILE|URL", help=_DATABASE_HELP)
_needed_database = click.option("--database", metavar="FILE|URL", required=True, help=_DATABASE_HELP)
_strict = click.option("--strict", is_flag=True, help="Also fail on malformed events.")
_dry_run = click.option("--dry-run", is_flag=True, help="Print the statements, and run none.")
_rules = click.argument("rules", metavar="RULE...", nargs=-1, required=True)


def _references(function: Any) -> Any:
    return options.table_option(dialect_option(function))


def _subject(model: Path, state: Path | None, tables: tuple[str, ...], dialects: tuple[str, ...]) -> Subject:
    from pipeproof.cli.monitoring import Subject
    from pipeproof.monitor.process import read_process

    return Subject(
        read_process(model, options.table_locations(tables), parse_dialects(dialects)), model, state
    )


class _Monitor(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`monitor PROCESS` is short for `monitor run PROCESS`."""
        is_short = args and args[0] not in (*self.commands, *ctx.help_option_names)
        if is_short and args[0].isalpha() and not Path(args[0]).exists():
            hint = did_you_mean(args[0], self.commands)
            raise PipeproofError(f"there is no command and no file {args[0]!r}", hint=hint)
        return super().parse_args(ctx, ["run", *args] if is_short else args)


@click.group("monitor", cls=_Monitor, subcommand_metavar="[COMMAND] PROCESS [ARGS]...")
def command() -> None:
    """Check each change of a running process's objects.

    \b
    pipeproof monitor PROCESS --events FILE [--follow] [--format json]
    pipeproof monitor setup PROCESS --database FILE|URL
    pipeproof monitor PROCESS --database FILE|URL [--follow]

    Without a command, it is `run`: see `pipeproof monitor run --help`.
    """


@command.command("run")
@_model
@click.option(
    "--events", type=options.PATH, metavar="FILE", help="JSON Lines of events, or - for standard input."
)
@_database
@click.option("--channel", metavar="CHANNEL", help="A channel of the catalog, whose records are the rows.")
@catalog_option
@token_option
@click.option("--follow", is_flag=True, help="Keep waiting for changes, until Ctrl-C or SIGTERM.")
@click.option(
    "--adopt",
    is_flag=True,
    help="Take an object whose first event is in mid-life for one that existed before.",
)
@click.option(
    "--state",
    type=options.PATH,
    metavar="FILE",
    help="The SQLite file from which a later run resumes.  "
    "[default: none for --events, and else beside the model, as NAME.state.db]",
)
@_references
@_strict
@_reporting
def _run(
    events: Path | None,
    database: str | None,
    channel: str | None,
    location: str,
    token: str | None,
    follow: bool,
    adopt: bool,
    strict: bool,
    format: str,
    output: Path | None,
    **subject: Any,
) -> None:
    """Judge the changes that have been made, or follow them."""
    from pipeproof.cli.monitor_output import Output
    from pipeproof.cli.monitoring import Source, run

    source = Source(events, database, channel, location, token)
    raise SystemExit(
        run(_subject(**subject), source, Output(format, output, strict), follows=follow, adopts=adopt)
    )


@command.command("setup")
@_model
@_needed_database
@_dry_run
@_state
@_references
def _setup(database: str, dry_run: bool, **subject: Any) -> None:
    """Start capturing a database's changes, and adopt its objects."""
    from pipeproof.cli.monitoring import set_up

    set_up(_subject(**subject), database, dry_run)


@command.command("remove")
@_model
@_needed_database
@_dry_run
@_references
def _remove(database: str, dry_run: bool, **subject: Any) -> None:
    """Stop capturing, and leave the database as it was."""
    from pipeproof.cli.monitoring import remove

    remove(_subject(state=None, **subject), database, dry_run)


@command.command("enable")
@_model
@_rules
@_state
@_references
def _enable(rules: tuple[str, ...], **subject: Any) -> None:
    """Switch rules on, also while the monitor runs."""
    from pipeproof.cli.monitoring import switch

    switch(_subject(**subject), rules, is_on=True)


@command.command("disable")
@_model
@_rules
@_state
@_references
def _disable(rules: tuple[str, ...], **subject: Any) -> None:
    """Switch rules off, also while the monitor runs.

    A RULE is TRANSITION.NAME, or a bare NAME for every rule that has it.
    """
    from pipeproof.cli.monitoring import switch

    switch(_subject(**subject), rules, is_on=False)


@command.command("status")
@_model
@_database
@_state
@_references
def _status(database: str | None, **subject: Any) -> None:
    """List the rules, and say what the database retains."""
    from pipeproof.cli.monitoring import status

    status(_subject(**subject), database)


@command.command("report")
@_model
@_state
@_references
@_strict
@_reporting
def _report(strict: bool, format: str, output: Path | None, **subject: Any) -> None:
    """Print all the violations that a state holds."""
    from pipeproof.cli.monitor_output import Output
    from pipeproof.cli.monitoring import report

    raise SystemExit(report(_subject(**subject), Output(format, output, strict)))
