"""The process in which the script runs, as if by `python SCRIPT`."""

from __future__ import annotations

import ast
import atexit
import builtins
import contextlib
import linecache
import os
import pickle
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.knowledge.entries import Entry
from pipeproof.lineage.scripts import Script
from pipeproof.lineage.tracing.rewriting import compile_traced
from pipeproof.lineage.tracing.watching import Place, Watcher, unwarned

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

_OWN_FOLDER = str(Path(__file__).parent)
_LONGEST_CODE = 300


@dataclass
class Job:
    script: Script
    argv: list[str]
    folder: Path
    entries: list[Entry]
    budget: int | None  # bytes for snapshots, or None to keep none


def make_tracker(job: Job, watcher: Watcher) -> Tracker:
    from pipeproof.lineage.journal import JournalWriter
    from pipeproof.lineage.tracing.recording import Recorder
    from pipeproof.lineage.tracing.snapshots import Snapshots
    from pipeproof.lineage.tracing.tracker import Tracker
    from pipeproof.lineage.tracing.values import real

    journal = JournalWriter(job.folder, real)
    return Tracker(
        watcher, Knowledge(job.entries), Recorder(journal, Snapshots(job.folder, journal, job.budget))
    )


def compiled(script: Script, file: str, label: str | None, watcher: Watcher) -> CodeType:
    lines = [line.encode(errors="replace") for line in script.text.split("\n")]

    def text_at(line: int, column: int, end_line: int, end_column: int) -> str:
        part = lines[line - 1 : end_line]
        part[-1] = part[-1][:end_column]
        part[0] = part[0][column:]
        text = " ".join(each.decode(errors="replace").strip() for each in part)
        return text if len(text) <= _LONGEST_CODE else f"{text[:_LONGEST_CODE]}..."

    def place(node: Any) -> Place:
        span = node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
        return Place(span, cache(partial(text_at, *span)), label, script.cell_of(node.lineno))

    compile(script.text, file, "exec", dont_inherit=True)  # for its warnings and its errors
    with unwarned():
        tree = ast.parse(script.text, file)
    watcher.files.add(file)
    return compile_traced(tree, file, place, watcher)


class _Loader(SourceFileLoader):
    watcher: Watcher
    label: str

    def get_code(self, fullname: str) -> CodeType:
        return compiled(
            Script(Path(self.path), self.get_source(fullname) or ""), self.path, self.label, self.watcher
        )


class _Neighbours:
    """Finds the modules beside the script, which are traced with it."""

    def __init__(self, home: Path, watcher: Watcher) -> None:
        self.home, self.watcher = home, watcher

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        top = self.home / name.partition(".")[0]
        if top.name == "pipeproof" or not (top.is_dir() or top.with_suffix(".py").is_file()):
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and type(spec.loader) is SourceFileLoader):
            return None
        file = Path(spec.origin)
        if not (file.is_relative_to(top) or file == top.with_suffix(".py")):
            return None
        loader = spec.loader = _Loader(name, spec.origin)
        loader.watcher, loader.label = self.watcher, file.relative_to(self.home).as_posix()
        return spec


def _without_hooks(error: BaseException | None, seen: set[int]) -> None:
    """Takes the tracer's frames out of a traceback."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    kept: list[TracebackType] = []
    entry = error.__traceback__
    while entry:
        file = entry.tb_frame.f_code.co_filename
        if not (file.startswith(_OWN_FOLDER) or file.startswith("<frozen importlib")):
            kept.append(entry)
        entry = entry.tb_next
    for outer, inner in zip(kept, [*kept[1:], None], strict=False):
        outer.tb_next = inner
    error.__traceback__ = kept[0] if kept else None
    _without_hooks(error.__cause__, seen)
    _without_hooks(error.__context__, seen)


def finish(watcher: Watcher, process: int) -> None:
    if os.getpid() != process or not watcher.is_on:
        return
    watcher.is_on = False
    if tracker := watcher.tracker:
        recorder = tracker.recorder
        with (
            watcher.lock,
            unwarned(),
            contextlib.suppress(KeyboardInterrupt),
        ):  # a second Ctrl-C gives up the tables
            recorder.finish()
        recorder.journal.close(recorder.snapshots.seconds)


def _die_of(number: int, watcher: Watcher, process: int) -> None:
    finish(watcher, process)
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _main_module(script: Script, file: str) -> ModuleType:
    module = ModuleType("__main__")
    names = vars(module)
    names.update(__annotations__={}, __builtins__=builtins)
    if script.cell_starts:
        from pipeproof.lineage.tracing import notebooks

        linecache.cache[file] = len(script.text), None, script.text.splitlines(keepends=True), file
        notebooks.prepare()
    else:
        names.update(__file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file))
    return module


def main() -> None:
    with Path(sys.argv[1]).open("rb") as given:
        job: Job = pickle.load(given)
    watcher, process = Watcher(partial(make_tracker, job)), os.getpid()
    file, home = str(job.script.path.absolute()), job.script.path.resolve().parent
    module = _main_module(job.script, file)
    sys.argv[:] = job.argv
    sys.path.insert(0, str(home))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Neighbours(home, watcher))
    sys.modules["__main__"] = module
    atexit.register(finish, watcher, process)  # the first to be registered runs last
    signal.signal(signal.SIGTERM, lambda number, _: _die_of(number, watcher, process))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(setattr, watcher, "is_on", False))
    try:
        exec(compiled(job.script, file, None, watcher), vars(module))
    except SystemExit:
        raise
    except BaseException as error:
        _without_hooks(error, set())
        if job.script.cell_starts and sys.excepthook is sys.__excepthook__:
            import traceback

            traceback.print_exception(error)  # the built-in hook would show lines of the JSON
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1)
