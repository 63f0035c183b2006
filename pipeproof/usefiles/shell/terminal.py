"""Reads commands from standard input: at a terminal with a prompt, history and completion."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.ocl import library
from pipeproof.ocl.calls import TYPE_FILTERS, TYPE_TESTS
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.types import CollectionType, TupleType, Type
from pipeproof.usefiles import scripts
from pipeproof.usefiles.model import UseClass
from pipeproof.usefiles.session import Session
from pipeproof.usefiles.shell import info
from pipeproof.usefiles.shell.commands import HELP, Shell

_HISTORY_LENGTH = 1_000
_STATEMENTS = ("create", "new", "destroy", "insert", "into", "delete", "from", "between", "openter", "opexit")
_BEFORE_MEMBER = re.compile(r"([\w$]+(?:(?:\.|->)[\w$]+(?:\([^()]*\))?)*)(\.|->|::)\Z")


def interact(shell: Shell) -> None:
    if not sys.stdin.isatty():
        return shell.run_lines(_piped_lines(), "<input>")
    with _line_editing(shell):
        while True:
            try:
                return shell.run_lines(_typed_lines(), "<input>")
            except KeyboardInterrupt:
                shell.output.line("\nInterrupted. Leave with 'exit' or Ctrl-D.")


def _piped_lines() -> Iterator[str]:
    """Another program may wait for each answer before it sends the next line."""
    while True:
        sys.stdout.flush()
        if not (line := sys.stdin.readline()):
            return
        yield line.rstrip("\r\n").removeprefix("\ufeff")


def _typed_lines() -> Iterator[str]:
    is_in_block = False
    while True:
        try:
            line = input("> " if is_in_block else "use> ")
        except EOFError:
            print()
            return
        is_in_block = line.strip() != "." if is_in_block else line.strip() == "\\"
        yield line


@contextmanager
def _line_editing(shell: Shell) -> Iterator[None]:
    try:
        import readline
    except ImportError:  # Windows, whose console edits lines itself
        yield
        return

    def complete(word: str, index: int) -> str | None:
        found = completions(shell.session, readline.get_line_buffer()[: readline.get_begidx()], word)
        return found[index] if index < len(found) else None

    readline.set_completer(complete)
    readline.set_completer_delims(" \t!?:.>-(){}[],;=<+*|#@/'\"")
    readline.parse_and_bind(
        "bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete"
    )
    readline.set_history_length(_HISTORY_LENGTH)
    with suppress(OSError, RuntimeError):
        readline.read_history_file(_history_file())
    try:
        yield
    finally:
        with suppress(OSError, RuntimeError):
            _history_file().parent.mkdir(parents=True, exist_ok=True)
            readline.write_history_file(_history_file())


def _history_file() -> Path:
    return (
        Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        / "pipeproof"
        / "use-history"
    )


def completions(session: Session, before: str, word: str) -> list[str]:
    """The ways to finish a word that follows the text `before`."""
    command = scripts.Command.read(before, "", 1)
    if command.verb in scripts.OPENING:
        return _file_names(command.rest.removeprefix(" -q").strip(), word)
    return sorted({each for each in _candidates(session, command) if each.startswith(word)})


def _file_names(before: str, word: str) -> list[str]:
    """Since `.` and `-` end a word, `before` may hold the start of the name."""
    folder, slash, start = before.rpartition("/")
    try:
        names = [path.name + "/" * path.is_dir() for path in Path(folder + slash).iterdir()]
    except OSError:
        return []
    return sorted(name[len(start) :] for name in names if name.startswith(start + word))


def _candidates(session: Session, command: scripts.Command) -> list[str]:
    model = session.model
    if command.verb in ("", "help"):
        return [name for name in HELP if name.isalpha()]
    if command.verb == "info":
        return list(model.classes if command.rest.strip() else info.TOPICS)
    match = _BEFORE_MEMBER.search(command.rest)
    if command.verb in ("check", "constraints"):
        return [name.removeprefix(match[0] if match else "") for name in model.invariants]
    if match is None:
        words = _STATEMENTS if command.verb == "!" else ()
        return [*session.machine.frame, *model.classes, *model.enums, *model.associations, *words]
    source, connector = match.groups()
    if connector == "::":
        return list(model.enums[source].literals) if source in model.enums else []
    if source in model.classes:
        return ["allInstances()"]
    try:
        return _members(session.compile(source).type, connector)
    except PipeproofError:
        return []


def _members(owner: Type, connector: str) -> list[str]:
    if isinstance(owner, CollectionType):
        if connector == ".":
            return _members(owner.element, connector)
        return [*library.names_for(owner, USE), *library.ITERATORS, "iterate", *TYPE_FILTERS]
    names = [*library.names_for(owner, USE), *TYPE_TESTS]
    if isinstance(owner, UseClass):
        return [*names, *(name for each in owner.ancestry for name in (*each.features, *each.operations))]
    return [*names, *(dict(owner.parts) if isinstance(owner, TupleType) else ())]
