"""Starts the script's process, and completes the run once it has ended."""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.lineage import storing
from pipeproof.lineage.knowledge import load_knowledge
from pipeproof.lineage.scripts import read_script
from pipeproof.lineage.trace import Trace
from pipeproof.lineage.tracing.child import Job

DEFAULT_BUDGET = 10**9
_START = "from pipeproof.lineage.tracing.child import main; main()"


def trace_script(
    script: Path,
    folder: Path,
    arguments: Sequence[str] = (),
    *,
    knowledge: Iterable[Path] = (),
    tables: bool = True,
    budget: int = DEFAULT_BUDGET,
    cwd: Path | None = None,
) -> Trace:
    """The script's input and output are those of this process. A notebook runs in its own folder."""
    source = read_script(script)
    _ = source.tree  # a script that cannot run does not cost the earlier trace
    entries = list(load_knowledge(knowledge))
    cwd = cwd or (script.parent if source.cell_starts else Path())
    is_here = cwd.resolve() == Path.cwd()
    moved = type(source)(script.absolute(), source.text, source.cell_starts, source.skipped)
    argv = [str(script if is_here else script.absolute()), *arguments]
    try:
        run = storing.begin_run(folder, source, arguments, cwd)
        with tempfile.TemporaryDirectory(prefix="pipeproof-") as scratch:
            job = Path(scratch) / "job"
            job.write_bytes(
                pickle.dumps(Job(moved, argv, folder.absolute(), entries, budget if tables else None))
            )
            # -P keeps the current folder, where a file may shadow a module of ours, off the path.
            with (
                subprocess.Popen([sys.executable, "-P", "-c", _START, job], cwd=cwd) as child,
                _deferring_to(child),
            ):
                code = child.wait()
        return storing.end_run(folder, run, 128 - code if code < 0 else code, is_killed=code < 0)
    except OSError as error:
        raise PipeproofError(
            f"cannot write the run: {error.strerror or error}", Position(str(folder))
        ) from None


@contextmanager
def _deferring_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """The script decides what a signal means."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def pass_on(number: int, _: Any) -> None:
        if number != signal.SIGINT or not _is_in_foreground():  # a terminal sends Ctrl-C to both
            child.send_signal(number)

    earlier = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    import os

    if os.name == "nt":
        return True
    try:
        with open(os.ctermid()) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
