import os
import textwrap
from functools import cache, partial
from pathlib import Path

import pytest

from pipeproof.lineage import storing
from pipeproof.lineage.knowledge import load_knowledge
from pipeproof.lineage.scripts import read_script
from pipeproof.lineage.tracing import child
from pipeproof.lineage.tracing.launch import DEFAULT_BUDGET
from pipeproof.lineage.tracing.watching import Watcher


@cache
def _entries(*files):
    return list(load_knowledge(files))


@pytest.fixture
def traced(tmp_path, monkeypatch):
    """Traces code in this process, which saves importing the libraries. `trace.variables` has its globals."""

    def run(code, files=None, arguments=(), *, run="run", budget=DEFAULT_BUDGET, knowledge=()):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["script.py", *arguments])
        for name, text in {**(files or {}), "script.py": textwrap.dedent(code).lstrip("\n")}.items():
            Path(name).write_text(text, encoding="utf-8")
        script, folder = read_script(Path("script.py")), tmp_path / run
        facts = storing.begin_run(folder, script, arguments, tmp_path)
        watcher = Watcher(
            partial(child.make_tracker, child.Job(script, [], folder, _entries(*knowledge), budget))
        )
        variables = {"__name__": "__main__"}
        try:
            exec(child.compiled(script, str(tmp_path / "script.py"), None, watcher), variables)
        finally:
            child.finish(watcher, os.getpid())
        trace = storing.end_run(folder, facts, 0, is_killed=False)
        trace.variables = variables
        return trace

    return run
