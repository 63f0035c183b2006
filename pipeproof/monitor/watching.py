"""Connects an agent to the controller."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.monitor.agents.capture import Capture, Plan
from pipeproof.monitor.changes import Agent, Note
from pipeproof.monitor.controller import Controller
from pipeproof.monitor.process import Process
from pipeproof.monitor.store import Store
from pipeproof.tables.locations import is_url, parse_url


def open_capture(location: str, process: Process, note: Note) -> Capture:
    """`location` is a SQLite file, or a `sqlite` or `postgresql` URL."""
    from pipeproof.monitor.agents.sqlite import SqliteCapture

    if not is_url(location):
        return SqliteCapture(Path(location), process, note)
    url = parse_url(location)
    if url.dialect.format == "duckdb" or url.dialect.table or url.dialect.query:
        hint = "Give a SQLite file or a PostgreSQL URL. The model names the tables."
        raise PipeproofError("this cannot be watched", Position(url.label), hint)
    if url.path:
        return SqliteCapture(url.path, process, note)
    import_extra("psycopg", "postgres", url.label)
    from pipeproof.monitor.agents.postgres import PostgresCapture

    return PostgresCapture(url, process, note)


def check_kind(store: Store, agent: Agent) -> None:
    """Only the agent that made a bookmark can read it."""
    if (kind := store.fact("agent", agent.kind)) != agent.kind:
        raise store.error(f"this state follows {kind}, and not {agent.kind}", "Give --state another file.")


def set_up(capture: Capture, plan: Plan, process: Process, store: Store) -> int | None:
    """Runs the plan. Says how many objects were adopted, if it starts anew."""
    controller = Controller(process, store)
    with capture.set_up(plan) as snapshot:
        if snapshot is None:
            return None
        store.set_facts(agent=capture.kind)
        return controller.adopt(snapshot)


def start(agent: Agent, controller: Controller, store: Store) -> None:
    check_kind(store, agent)
    agent.open(controller.bookmark)
    store.set_facts(agent=agent.kind)
    store.commit()


def watch(
    agent: Agent, controller: Controller, *, follows: bool, is_stopped: Callable[[], bool]
) -> Iterator[None]:
    """Yields whenever a batch has been judged and stored."""
    while not is_stopped():
        batch = agent.read()
        controller.handle(batch)
        agent.acknowledge(batch.bookmark)
        is_over = batch.is_end or (batch.is_last and not follows)
        if is_over:
            controller.finish(batch.clock)
        yield
        if is_over:
            return
