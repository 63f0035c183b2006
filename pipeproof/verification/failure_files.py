"""Saves every violating row: a CSV file for each condition, and `failures.json`, which lists them.

The rows go from the database to the file without passing through Python.
"""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, refuse_newer
from pipeproof.execution.engines import Question
from pipeproof.execution.objects import TableObject
from pipeproof.execution.run_tables import Loaded
from pipeproof.execution.views import Unavailable, View
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.model import Class, Model
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.verification.examples import MASK
from pipeproof.verification.judge import Failure
from pipeproof.verification.report import Report, Verdict
from pipeproof.verification.witnesses import ROWS, Witness

FORMAT = 1
INDEX = "failures.json"
_LONGEST_NAME_PART = 50
_CHANGE = {
    "input row": "input.pairedRow(inputRow(j))",
    "before": "before(j)",
    "expected": "wanted(j)",
    "after": "after(j)",
}
_OWN_HEADINGS = ("table", "row", *_CHANGE)


@dataclass(frozen=True)
class _Rows:
    """The SQL of each cell under its heading, over `source`, in which `picked.n` is the order."""

    cells: dict[str, str]
    source: str


@contextmanager
def failure_files(folder: Path, write_table: Callable[..., None]) -> Iterator[FailureFiles]:
    """The folder changes only when `publish` is called."""
    is_new = not folder.exists()
    try:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            staging = tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=folder)
        with staging as name:
            yield FailureFiles(folder, Path(name), write_table)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "it is a file" if folder.is_file() else error.strerror
        raise PipeproofError(f"cannot write into the folder: {reason}", Position(str(folder))) from None


class FailureFiles:
    def __init__(self, folder: Path, staging: Path, write_table: Callable[..., None]) -> None:
        self._folder, self._staging, self._write_table = folder, staging, write_table
        self._earlier = _listed_files(folder)
        self._staged: dict[Hashable, Path] = {}
        self._private: set[str] = set()
        """By name, since a field that a step should have removed comes back without its tags."""

    def on_failure(self, failure: Failure) -> None:
        witnesses = [witness for witness in failure.offences.witnesses if witness.table]
        if parts := [self._offenders(failure, witness) for witness in witnesses]:
            self._stage(_key(failure.verdict), failure.offences.engine.database, parts)

    def on_table(self, loaded: Loaded) -> None:
        view, table = loaded.view, loaded.table
        self._private.update(field.name for field in view.schema if field.is_private)
        for name in table.misfits:
            cells, rows = self._cells_of(view)
            cells[_heading(name)] = _masked("picked.text", name in self._private)
            source = f"({table.misfit_cells_sql(name)}) AS picked JOIN ({rows}) AS whole USING (n)"
            own = {"table": table.database.literal(view.name), "row": "picked.n"}
            self._stage((view.name, name), table.database, [_Rows(own | cells, source)])

    def publish(self, report: Report) -> None:
        """Replaces the files of an earlier call, and no others."""
        with _writing(self._folder):
            taken = {each.name.casefold() for each in self._folder.iterdir() if each not in self._earlier}
            entries, moves = [], {}
            for verdict in (each for each in report.conditions if each.status in ("failed", "warning")):
                name = None
                if staged := self._staged.pop(_key(verdict), None):
                    name = _free_name(verdict, taken)
                    moves[staged] = self._folder / name
                described = {key: value for key, value in verdict.as_json().items() if key != "examples"}
                entries.append({"file": name, **described})
            index = self._staging / INDEX
            index.write_text(json.dumps({"format": FORMAT, "conditions": entries}, indent=1) + "\n")
            for stale in self._earlier:
                stale.unlink(missing_ok=True)
            for staged, target in {index: self._folder / INDEX, **moves}.items():
                staged.replace(target)

    def _offenders(self, failure: Failure, witness: Witness) -> _Rows:
        check, offences = failure.check, failure.offences
        engine, slots = offences.engine, check.subject.slots
        assert witness.table
        table: TableObject = engine.value(Question(witness.table, offences.scope))
        self._private.update(
            f.name for view in engine.world.tables.values() for f in view.schema if f.is_private
        )
        # A row that was never saved is known by its number in the step's input, as in the examples.
        asked = {"row": "j" if table.view.name in offences.saved else "table.pairedRow(j)"}
        types, hides = [DataType.INTEGER] * 2, False
        if check.compares_cells and table is slots.get("output"):
            fields = [(slots.get(role) or slots["target"]).field for role in ("source", "target", "result")]
            asked |= _CHANGE
            types += [DataType.INTEGER, *(DataType.STRING if f.is_blank else f.type for f in fields)]
            hides = any(field.is_private for field in fields)
        body = _collector(check.subject.cls, table.cls, ("j", *asked.values()))
        question = Question(
            tree.Let(body.type, "picked", witness.offenders, body), {**offences.scope, "table": table}
        )
        picked = engine.store(question, types).name
        own = {
            heading: _masked(f"picked.c{place}", hides and not heading.endswith("row"))
            for place, heading in enumerate(asked, 1)
        }
        cells, rows = self._cells_of(table.view)
        source = f"{picked} AS picked LEFT JOIN ({rows}) AS whole ON whole.n = picked.c0"
        return _Rows({"table": engine.database.literal(table.view.name), **own, **cells}, source)

    def _cells_of(self, view: View) -> tuple[dict[str, str], str]:
        """The fields, with the key first, and a query for them that is to be called `whole`."""
        fields = sorted(view.schema, key=lambda field: not field.is_id)
        fields = [field for field in fields if view_has_cells(view, field.name)]
        cells = {
            _heading(field.name): _masked(f"whole.c{place}", field.is_private or field.name in self._private)
            for place, field in enumerate(fields)
        }
        return cells, view.select_sql([field.name for field in fields])

    def _stage(self, key: Hashable, database: Database, parts: Sequence[_Rows]) -> None:
        headings = list(dict.fromkeys(heading for part in parts for heading in part.cells))
        selects = []
        for number, part in enumerate(parts):
            texts = (database.cast(part.cells.get(each, "NULL"), DataType.STRING) for each in headings)
            cells = (f"{text} AS c{place}" for place, text in enumerate(texts))
            selects.append(f"SELECT {number} AS part, picked.n, {', '.join(cells)} FROM {part.source}")
        listed = ", ".join(f"c{place}" for place in range(len(headings)))
        query = f"SELECT {listed} FROM ({' UNION ALL '.join(selects)}) ORDER BY part, n"
        path = self._staging / f"{database.new_name('rows')}.csv"
        self._write_table(database, query, headings, path, for_spreadsheets=True)
        self._staged[key] = path


def view_has_cells(view: View, name: str) -> bool:
    try:
        view.select_sql([name])
    except Unavailable:
        return False
    return True


@lru_cache(maxsize=128)
def _collector(subject: Class, table: Class, parts: tuple[str, ...]) -> tree.Expression:
    listed = ", ".join(f"c{place} = {part}" for place, part in enumerate(parts))
    return compile_expression(
        f"picked->collect(j | Tuple{{{listed}}})",
        Position("<failures>"),
        Model(""),
        {"self": subject, "picked": ROWS, "table": table},
    )


def _key(verdict: Verdict) -> Hashable:
    if verdict.name == "types" and verdict.ocl is None:
        return verdict.table or verdict.step, verdict.field
    return (
        verdict.step,
        verdict.position,
        verdict.table,
        verdict.field,
        verdict.target,
        verdict.kind,
        verdict.name,
    )


def _heading(field: str) -> str:
    return f"{field} (field)" if field.replace(" (field)", "") in _OWN_HEADINGS else field


def _masked(cell: str, hides: bool) -> str:
    return f"CASE WHEN {cell} IS NOT NULL THEN '{MASK}' END" if hides else cell


def _free_name(verdict: Verdict, taken: set[str]) -> str:
    """Safe on every file system, also on one that ignores case."""
    parts = filter(None, [verdict.table or verdict.step, verdict.field, verdict.name])
    cut = (re.sub(r"\W+", "_", part).encode()[:_LONGEST_NAME_PART].decode(errors="ignore") for part in parts)
    stem = "-".join(cut)
    name, number = f"{stem}.csv", 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}.csv"
    taken.add(name.casefold())
    return name


def _listed_files(folder: Path) -> set[Path]:
    index = folder / INDEX
    if not index.exists():
        return set()
    try:
        content = json.loads(index.read_bytes())
        refuse_newer("the list of failures", content["format"], FORMAT, Position(str(index)))
        names = {entry["file"] for entry in content["conditions"]}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        message = "this file would be replaced, and it is not a list of failures"
        raise PipeproofError(message, Position(str(index)), "Choose another folder.") from None
    return {path for path in folder.glob("*.csv") if path.name in names}
