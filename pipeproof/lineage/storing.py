"""The folder of a trace, before and after its script has run."""

from __future__ import annotations

import hashlib
import json
import platform
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import write_text
from pipeproof.lineage import journal
from pipeproof.lineage.parquet import write_frame
from pipeproof.lineage.scripts import Script
from pipeproof.lineage.trace import FORMAT, RUN_FILE, SCRIPT_FILE, Trace, run_file_of

MODEL_FILE = "pipeline.yaml"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
_LIBRARIES = ("pandas", "numpy", "scipy", "sklearn", "imblearn", "xgboost", "lightgbm", "pyarrow")


def begin_run(folder: Path, script: Script, arguments: Sequence[str], cwd: Path) -> dict[str, Any]:
    """Replaces an earlier trace. Until `end_run`, the folder reads as an interrupted one."""
    _clear(folder, script.path)
    (folder / "trace").mkdir(parents=True)
    (folder / journal.NAME).touch()
    write_text(folder / SCRIPT_FILE, script.text)
    run = {
        "format": 1,
        "trace": FORMAT,
        "engine": "trace",
        "script": {"path": str(script.path), "fingerprint": hashlib.sha256(script.text.encode()).hexdigest()},
        "arguments": list(arguments),
        "directory": str(cwd.resolve()),
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "packages": {},
        "status": "interrupted",
        "exit_code": None,
        "tables": {},
    }
    write_text(folder / RUN_FILE, json.dumps(run, indent=1) + "\n")
    return run


def _clear(folder: Path, script: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise PipeproofError("this is a file, and a run is a folder", Position(str(folder)))
    earlier = run_file_of(folder)
    if earlier is None:
        for path in (folder / name for name in (RUN_FILE, "trace", MODEL_FILE)):
            if path.exists():
                hint = "Move it, or choose another folder with -o."
                raise PipeproofError(
                    "a trace would replace this, and no trace wrote it", Position(str(path)), hint
                )
        return
    if script.resolve().is_relative_to((folder / "trace").resolve()):
        raise PipeproofError(
            "the trace would replace its own script", Position(str(script)), "Choose another -o."
        )
    tables = earlier["tables"] if isinstance(earlier.get("tables"), dict) else {}
    for path in folder.glob("*.parquet"):
        if path.stem in tables:
            with path.open("rb") as file:
                is_ours = hashlib.file_digest(file, "sha256").hexdigest() == tables[path.stem]
            if is_ours:
                path.unlink()
    (folder / MODEL_FILE).unlink(missing_ok=True)
    shutil.rmtree(folder / "trace", ignore_errors=True)


def end_run(folder: Path, run: dict[str, Any], exit_code: int, *, is_killed: bool) -> Trace:
    is_interrupted = is_killed or exit_code == 128 + signal.SIGINT
    run |= {
        "status": "interrupted" if is_interrupted else "failed" if exit_code else "complete",
        "exit_code": exit_code,
    }
    trace = Trace(folder, run)
    run["packages"] = _versions(trace.journal.end.get("modules", ()))
    run["sources"] = {source.name: source.fingerprint for source in trace.graph.sources}
    trace.save()
    start = time.process_time()
    _write_columns(trace)
    _write_rows(trace)
    trace.saving_seconds += time.process_time() - start
    return trace


def _versions(modules: Iterable[str]) -> dict[str, str]:
    """Asking which distribution has each module takes long, so only the described libraries are named."""
    versions = {"pipeproof": metadata.version("pipeproof")}
    for module in _LIBRARIES:
        name = _DISTRIBUTIONS.get(module, module)
        for distribution in (name, f"{name}-cpu") if module in modules else ():
            if found := next(iter(metadata.distributions(name=distribution, path=sys.path)), None):
                versions[name] = found.version
    return versions


def _write_columns(trace: Trace) -> None:
    """For other tools: which column of which source reaches which column of each model."""
    import pandas as pd

    found = [
        (fit.id, fit.line, role, column.name, *origin, origin in column.lineage.origins)
        for fit in trace.graph.models
        for role, columns in (("feature", fit.features), ("label", fit.labels))
        for column in columns
        for origin in sorted(column.lineage.origins | column.lineage.possible)
    ]
    types = {
        "model": int,
        "line": int,
        **dict.fromkeys(("role", "column", "source", "source_column"), "string"),
    }
    table = pd.DataFrame(found, columns=[*types, "certain"]).astype(types | {"certain": bool})
    write_frame(table, trace.folder / "trace" / "columns.parquet")


def _write_rows(trace: Trace) -> None:
    """And which row of which source each training row comes from. Here, as in reports, rows count from 1."""
    import pandas as pd

    known: dict[tuple[int | None, str], Any] = {}
    for fit in trace.graph.models:
        frame = fit.feature_frame if fit.feature_frame is not None else fit.label_frame
        if frame is None:
            continue
        parts = []
        for source in trace.graph.sources:
            key = trace.graph.frames[frame].row_set, source.name
            known = known if key in known or len(known) < 20 else {}
            rows, source_rows = known[key] = known.get(key) or trace.pairs(frame, source.name)
            if len(rows):
                parts.append(
                    pd.DataFrame({"row": rows + 1, "source": source.name, "source_row": source_rows + 1})
                )
        if parts:
            write_frame(
                pd.concat(parts, ignore_index=True), trace.folder / "trace" / "rows" / f"{fit.id}.parquet"
            )
