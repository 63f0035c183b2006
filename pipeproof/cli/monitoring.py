"""What the `monitor` commands do."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from pipeproof.cli import options
from pipeproof.cli.monitor_output import Output, Publisher, whole_report
from pipeproof.errors import PipeproofError, Position
from pipeproof.monitor import watching
from pipeproof.monitor.agents.capture import Plan
from pipeproof.monitor.agents.events import EventsAgent
from pipeproof.monitor.changes import Agent
from pipeproof.monitor.controller import Controller
from pipeproof.monitor.process import Process
from pipeproof.monitor.store import Store, open_store
from pipeproof.monitor.times import report_text
from pipeproof.texts import counted, printable


@dataclass(frozen=True)
class Subject:
    process: Process
    model: Path
    given_state: Path | None

    @property
    def state(self) -> Path:
        return self.given_state or self.model.with_name(f"{self.model.stem}.state.db")

    @contextmanager
    def existing_store(self) -> Iterator[Store]:
        if not self.state.is_file():
            hint = "Give the --state that the monitor runs with. With --events, it has one only if given one."
            raise PipeproofError("there is no such state", Position(str(self.state)), hint)
        with open_store(self.state) as store:
            store.claim(self.process.name)
            yield store


@dataclass(frozen=True)
class Source:
    events: Path | None
    database: str | None
    channel: str | None
    catalog: str | None
    token: str | None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.events, self.database, self.channel)) != 1:
            raise PipeproofError(
                "the monitor needs one source", hint="Give --events, --database or --channel."
            )

    def open(self, process: Process, follows: bool, resumes: bool) -> Agent:
        if self.database is not None:
            return watching.open_capture(self.database, process, options.note)
        for reference in process.references:
            if reference.location is None:
                hint = f"Give it a `path` in the model, or --table {reference.name}=PATH."
                raise PipeproofError(
                    f"the rows of the reference table {reference.name!r} are needed", hint=hint
                )
        if self.events is not None:
            return EventsAgent(self.events, process, options.note, follows=follows, resumes=resumes)
        from pipeproof.cli.monitor_channel import ChannelAgent

        return ChannelAgent(self.channel or "", process, self.catalog, self.token)


def run(subject: Subject, source: Source, output: Output, *, follows: bool, adopts: bool) -> int:
    process, state = subject.process, subject.given_state if source.events else subject.state
    database = Path(source.database) if source.database else None
    _keep_apart(model=subject.model, events=source.events, database=database, state=state, output=output.path)
    with (
        closing(source.open(process, follows, resumes=state is not None)) as agent,
        open_store(
            state if not source.database or subject.state.exists() else None, is_exclusive=True
        ) as store,
        _stop_signals(follows) as is_stopped,
    ):
        controller = Controller(process, store, adopts=adopts)
        watching.start(agent, controller, store)
        publisher = Publisher(output, process, store, follows)
        if follows:
            options.note(f"following {agent.label}; Ctrl-C stops it")
        try:
            for _ in watching.watch(agent, controller, follows=follows, is_stopped=is_stopped):
                publisher.after_batch()
        except PipeproofError:
            store.rollback()
            if store.last_seq() > store.fact("reported", 0):
                publisher.finish(controller.changes)
            raise
        if controller.strangers and not adopts:
            count = counted(controller.strangers, "object")
            options.note(f"{count} began in mid-life. If they are older than the events, give --adopt")
        if source.events and controller.time is None and not store.last_seq():
            options.note(f"{agent.label} has no events")
        return publisher.finish(controller.changes)


def _keep_apart(**paths: Path | None) -> None:
    """The output or the state must not take the place of something that is read."""
    seen: dict[Path, str] = {}
    for role, path in paths.items():
        if path and str(path) != "-" and (other := seen.setdefault(path.resolve(), role)) != role:
            raise PipeproofError(
                f"this file is given both as the {other} and as the {role}", Position(str(path))
            )


@contextmanager
def _stop_signals(follows: bool) -> Iterator[Callable[[], bool]]:
    """A monitor that follows ends by a signal: the first lets it finish its batch, and a second does not."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    is_able = follows and threading.current_thread() is threading.main_thread()
    former = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM) if is_able}
    try:
        yield lambda: bool(received)
    finally:
        for each, handler in former.items():
            signal.signal(each, handler)


def set_up(subject: Subject, database: str, dry_run: bool) -> None:
    _keep_apart(model=subject.model, database=Path(database), state=subject.state)
    state = None if dry_run and not subject.state.exists() else subject.state
    with (
        closing(watching.open_capture(database, subject.process, options.note)) as capture,
        open_store(state, is_exclusive=not dry_run) as store,
    ):
        store.claim(subject.process.name)
        watching.check_kind(store, capture)
        plan, earlier = capture.plan_setup(store.fact("bookmark")), store.last_seq()
        if not _announce(plan, capture.label, dry_run, "The capture is already set up."):
            return
        adopted = watching.set_up(capture, plan, subject.process, store)
        outcome = "" if adopted is None else f" Adopted {counted(adopted, 'object')} into {subject.state}."
        click.echo(f"-- Done.{printable(outcome)}")
        if found := store.last_seq() - earlier:
            options.note(f"they have {counted(found, 'violation')} already, which the monitor will report")


def remove(subject: Subject, database: str, dry_run: bool) -> None:
    with closing(watching.open_capture(database, subject.process, options.note)) as capture:
        plan = capture.plan_removal()
        if _announce(plan, capture.label, dry_run, "There is no capture to remove."):
            capture.remove(plan)
            click.echo("-- Done.")


def _announce(plan: Plan, label: str, dry_run: bool, if_empty: str) -> bool:
    """Prints what will change, and says whether to go on."""
    if not plan.statements:
        click.echo(f"-- {if_empty}")
        return False
    click.echo(f"-- In {printable(label)}, this {'would run' if dry_run else 'runs'}:")
    for statement in plan.statements:
        click.echo(f"{options.for_terminal(statement)};")
    for warning in plan.warnings:
        click.echo(f"warning: {printable(warning)}.", err=True)
    return not dry_run


def switch(subject: Subject, names: Sequence[str], *, is_on: bool) -> None:
    rules = list(dict.fromkeys(rule for name in names for rule in subject.process.switches_called(name)))
    with subject.existing_store() as store:
        store.switch(rules, is_on)
        store.commit()
    click.echo(printable(f"Switched {'on' if is_on else 'off'}: {', '.join(rules)}."))


def status(subject: Subject, database: str | None) -> None:
    process = subject.process
    with subject.existing_store() as store:
        whole, time = whole_report(process, store), store.fact("time")
        periods = {rule.switch: f"every {rule.every_text}" for rule in process.invariants if rule.every}
        counts = whole.counts_by_switch()
        width = max(map(len, counts))
        for rule, count in counts.items():
            broken = counted(count, "violation") if count else ""
            facts = ", ".join(filter(None, [periods.get(rule), broken]))
            click.echo(
                printable(f"{rule:{width}}  {'off' if rule in whole.off else 'on ':3}  {facts}".rstrip())
            )
        click.echo(whole.summary() + (f" The last was at {report_text(time)}." if whole.changes else ""))
        if database:
            with closing(watching.open_capture(database, process, options.note)) as capture:
                watching.check_kind(store, capture)
                click.echo(printable(capture.backlog(store.fact("bookmark"))))


def report(subject: Subject, output: Output) -> int:
    _keep_apart(model=subject.model, state=subject.state, output=output.path)
    with subject.existing_store() as store:
        whole = whole_report(subject.process, store)
        output.write(whole)
        return output.conclude(whole)
