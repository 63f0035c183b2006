"""The `check` and `constraints` commands."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import make_collection
from pipeproof.usefiles.model import Invariant
from pipeproof.usefiles.reader import load_invariants
from pipeproof.usefiles.scripts import Command
from pipeproof.usefiles.session import Session
from pipeproof.usefiles.shell.output import Output, counted, one_line

_FLAGS = {
    "+d": ("is_active", False),
    "-d": ("is_active", True),
    "+n": ("is_negated", True),
    "-n": ("is_negated", False),
}


def _invariants(session: Session, names: Sequence[str], command: Command) -> list[Invariant]:
    known = session.model.invariants
    for name in names:
        if name not in known:
            same = next((f"Did you mean {each!r}?" for each in known if each.endswith(f"::{name}")), None)
            raise PipeproofError(
                f"there is no invariant {name!r}", command.position, same or did_you_mean(name, known)
            )
    return [known[name] for name in sorted(set(names) or known)]


def check(session: Session, output: Output, command: Command) -> bool:
    """Whether the structure is valid and no invariant fails."""
    words = command.rest.split()
    options = {word for word in words if word in ("-v", "-d", "-a")}
    invariants = _invariants(session, [word for word in words if word not in options], command)

    output.line("checking structure...")
    start, is_valid = time.perf_counter(), True
    for violation in session.check_structure():
        output.line(violation)
        is_valid = False
    output.line(f"checked structure in {(time.perf_counter() - start) * 1000:.0f}ms.")

    output.line("checking invariants...")
    start, active = time.perf_counter(), [each for each in invariants if each.is_active]
    failures = sum(_fails(session, output, number, each, options) for number, each in enumerate(active, 1))
    seconds = time.perf_counter() - start
    output.line(
        f"checked {counted(len(active), 'invariant')} in {seconds:.3f}s, {counted(failures, 'failure')}."
    )
    return is_valid and not failures


def _fails(session: Session, output: Output, number: int, invariant: Invariant, options: set[str]) -> bool:
    result = session.check_invariant(invariant, find_all="-d" in options)
    verdict = {True: "OK.", False: "FAILED.", None: "N/A"}[result.holds]
    output.line(f"checking invariant ({number}) `{invariant}': {verdict}")
    if result.fault:
        output.line(f"  {result.fault.message}")
    if result.holds is not False:
        return False
    output.line("  -> false : Boolean")
    if "-v" in options:
        output.line(f"  {invariant.name}: {one_line(invariant.text)}")
    if "-d" in options:
        output.line(f"Instances of {invariant.context} violating the invariant:")
        output.line(f"  -> {session.format(make_collection(Kind.SET, result.violators))}")
    return True


def constraints(session: Session, output: Output, command: Command, folder: Path) -> None:
    action, *words = command.rest.split() or [""]
    if action == "-load":
        path, _ = Command(action, command.rest.partition(action)[2], command.position).path(folder)
        added = load_invariants(path, session.model, output.warning)
        output.line("Added invariants:")
        output.line(", ".join(map(str, added)) or "(none)")
    elif action == "-loaded":
        loaded = [name for name, each in session.model.invariants.items() if each.is_loaded]
        output.line("\n".join(loaded) or "(no loaded invariants)")
    elif action == "-unload":
        for invariant in _invariants(session, words, command):
            if invariant.is_loaded:
                del session.model.invariants[str(invariant)]
    elif action == "-flags":
        flags = [_FLAGS[word] for word in words if word in _FLAGS]
        for invariant in _invariants(session, [word for word in words if word not in _FLAGS], command):
            for attribute, value in flags:
                setattr(invariant, attribute, value)
            if not flags:
                marks = ("" if invariant.is_active else " (disabled)") + (
                    " (negated)" if invariant.is_negated else ""
                )
                output.line(f"{invariant}{marks}")
    else:
        raise PipeproofError("expected -load, -loaded, -unload or -flags", command.position)
