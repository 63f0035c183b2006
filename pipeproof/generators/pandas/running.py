"""`run`: computes a run beside its folder, and moves it in once it is whole."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution import run_file
from pipeproof.execution.run_tables import RunTables
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.source import digest_of
from pipeproof.tables.sources import find_tables, is_url, table_name

_PACKAGES = {"pandas": ("pandas", "numpy", "duckdb"), "duckdb": ("duckdb",), "spark": ("pyspark",)}

Compute = Callable[[RunTables, Path, str, Callable[[str], None]], list[str]]


def make_run(
    tables: RunTables,
    folder: Path,
    engine: str,
    suffix: str,
    note: Callable[[str], None],
    compute: Compute | None = None,
) -> list[str]:
    """Returns the names of the tables that were computed. `compute` is for an engine from a higher layer."""
    if folder.exists() and not folder.is_dir():
        raise PipeproofError("this is a file, and a run is a folder", Position(str(folder)))
    try:
        # On the same disk, so that moving is renaming.
        home = next(each for each in (folder, *folder.absolute().parents) if each.is_dir())
        with tempfile.TemporaryDirectory(prefix=".pipeproof-", dir=home) as scratch:
            return _make(tables, Path(scratch), folder, engine, suffix, note, compute)
    except OSError as error:
        raise PipeproofError(
            f"cannot write the run: {error.strerror or error}", Position(str(folder))
        ) from None


def _make(
    tables: RunTables,
    scratch: Path,
    folder: Path,
    engine: str,
    suffix: str,
    note: Callable[[str], None],
    compute: Compute | None,
) -> list[str]:
    if compute:
        written = compute(tables, scratch, suffix, note)
    elif engine == "duckdb":
        from pipeproof.generators.sql import run_sql

        written = run_sql(tables, scratch, suffix, note)
    else:
        from pipeproof.generators.pandas.runner import run_pandas

        written = run_pandas(tables, scratch, suffix, note)
    if not written:
        raise PipeproofError("no step could be run")
    fingerprints = _sources(tables, scratch, folder) | {
        n: digest_of(scratch / f"{n}{suffix}") for n in written
    }
    stale = _stale_files(tables, scratch, folder, written)
    run_file.write_run_file(scratch, tables.plan, engine, _PACKAGES[engine], fingerprints)
    folder.mkdir(parents=True, exist_ok=True)
    for path in stale:
        path.unlink()
    for path in sorted(scratch.iterdir(), key=lambda each: each.name == run_file.NAME):
        path.replace(folder / path.name)
    return written


def _locations(tables: RunTables) -> dict[str, object]:
    inputs = {name: tables.locate(input) for name, input in tables.plan.inputs.items()}
    return {name: at for name, at in (inputs | tables.locations).items() if at is not None}


def _path_of(location: object) -> Path | None:
    return Path(location) if isinstance(location, str | os.PathLike) and not is_url(location) else None


def _sources(tables: RunTables, scratch: Path, folder: Path) -> dict[str, str]:
    """Fingerprints what was read. A file given with --table is copied, so that `verify` finds it."""
    fingerprints = {}
    for name, location in _locations(tables).items():
        path = _path_of(location)
        if path and path.is_file():
            fingerprints[name] = digest_of(path)
            copy = name + (path.name.removeprefix(table_name(path.name)) or ".csv")
            is_there = (folder / copy).resolve() == path.resolve()
            if name in tables.locations and not is_there and Path(copy).name == copy:
                shutil.copyfile(path, scratch / copy)
        elif path is None or path.is_dir():
            stated = tables.plan.inputs[name].dialect if name in tables.plan.inputs else Dialect()
            for key in (None, name):
                stated = stated.merged(tables.dialects.get(key, Dialect()))
            fingerprints[name] = tables.open(location, stated).fingerprint()
    return fingerprints


def _stale_files(tables: RunTables, scratch: Path, folder: Path, written: list[str]) -> list[Path]:
    """What an earlier run left that this one does not replace. Nothing else is ever removed."""
    if not folder.is_dir():
        return []
    recorded, stale = run_file.recorded_fingerprints(folder), []
    sources = {path.resolve() for each in _locations(tables).values() if (path := _path_of(each))}
    for name, path in find_tables(folder, tables.plan.table_names)[0].items():
        is_replaced = (scratch / path.name).exists()
        is_ours = path.is_file() and recorded.get(name) == digest_of(path)
        if path.resolve() in sources:
            if is_replaced:
                raise PipeproofError("the run would overwrite a table that it reads", Position(str(path)))
        elif is_ours:
            stale += [path] * (not is_replaced)
        elif not (is_replaced and name in written and path.is_file()):
            message = f"`verify` would take this for the run's table {name!r}, and no run wrote it"
            raise PipeproofError(message, Position(str(path)), "Move it, or choose another folder with -o.")
    return stale
