"""Compares two runs, table by table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.sources import find_tables, open_source, table_name
from pipeproof.texts import counted
from pipeproof.transforms.plan import Plan
from pipeproof.transforms.schema import Tolerance
from pipeproof.verification.diff.comparison import SIDES, Comparison
from pipeproof.verification.diff.outcome import RunDiff, TableDiff
from pipeproof.verification.diff.sequence import in_sequence
from pipeproof.verification.diff.tasks import Task, tasks_of
from pipeproof.verification.progress import progress
from pipeproof.verification.verifier import read_run_file

_SECTIONS = ("platform", "packages", "params", "seeds")


@dataclass(frozen=True)
class DiffOptions:
    """What is given here goes before what the model says."""

    tolerance: Tolerance = Tolerance()  # noqa: RUF009
    order: str | None = None
    keys: Sequence[str] = ()
    examples: int = 5
    memory_limit: str | None = None
    dialects: Mapping[str | None, Dialect] = field(default_factory=dict)


def diff_runs(left: Path, right: Path, plan: Plan | None, options: DiffOptions) -> RunDiff:
    """Each is a folder of tables, or both are single files."""
    notes: list[str] = []
    runs = _tables_of([left, right], plan, notes)
    records = [(read_run_file(run, notes) if run.is_dir() else None) or {} for run in (left, right)]
    fields: list[str] = []
    of_reading: dict[str, list[str]] = {}
    with Database(options.memory_limit) as database:
        if plan:
            tasks = list(tasks_of(plan, runs, database, options.dialects))
        else:
            tasks = [Task(TableDiff(name, name)) for name in runs[0] | runs[1]]
            _check_names("--dialect", "table", filter(None, options.dialects), list(runs[0] | runs[1]))
        with progress(len(tasks)) as begin:
            for task in tasks:
                begin(task.diff.name)
                paths = {
                    side: run[task.diff.name]
                    for side, run in zip(SIDES, runs, strict=True)
                    if task.diff.name in run
                }
                if len(paths) < 2:
                    task.diff.notes = [
                        f"only the {next(iter(paths))} run has it" if paths else "neither run has it"
                    ]
                    continue
                try:
                    fields += _compare(task, list(paths.values()), database, options, of_reading)
                except PipeproofError as error:
                    if plan or len(tasks) == 1 or not all(map(_may_be_no_table, paths.values())):
                        raise
                    task.diff.rows, task.diff.notes = (None, None), [f"not read: {error.message}"]
    for first, *others in of_reading.values():
        notes.append(first + f" (and likewise in {counted(len(others), 'other file')})" * bool(others))
    _check_names("--key", "field", options.keys, fields)
    result = RunDiff(
        (str(left), str(right)), [task.diff for task in tasks], "model", _changes(*records), notes
    )
    if not plan:
        result.tables, result.ordered_by = in_sequence(result.tables, runs, records)
    if any(records) and not all(records):
        notes.append("only one run has a run.json, so their package versions cannot be compared")
    return result


def _tables_of(paths: Sequence[Path], plan: Plan | None, notes: list[str]) -> list[dict[str, Path]]:
    if any(path.exists() and not path.is_dir() for path in paths):
        if any(path.is_dir() for path in paths):
            raise PipeproofError(
                "one is a folder and the other a file", hint="Give two folders or two files."
            )
        names = [table_name(str(path)) for path in paths]
        known = [name for name in names if not plan or name in plan.table_names]
        if not known:
            hint = "Name one of the files after its step, or leave out --model."
            raise PipeproofError(f"the model has no table {names[0]!r}", hint=hint)
        return [{known[0]: path} for path in paths]
    runs = []
    for path in paths:
        names = plan.table_names if plan else [table_name(each.name) for each in find_tables(path, ())[1]]
        found, strays = find_tables(path, names)
        notes += [f"{stray} is {'no table of the model' if plan else 'no table'}" for stray in strays]
        runs.append(found)
    return runs


def _compare(
    task: Task, paths: Sequence[Path], database: Database, options: DiffOptions, notes: dict[str, list[str]]
) -> list[str]:
    """Fills in the task's outcome. Returns the names of the fields that were compared."""
    stated = [options.dialects.get(key, Dialect()) for key in (None, task.diff.name)]
    sources = [open_source(database, path, reduce(Dialect.merged, stated, task.dialect)) for path in paths]
    terms = replace(
        task.terms,
        tolerance=options.tolerance.over(task.terms.tolerance),
        order=options.order or task.terms.order,
        keys=options.keys,
        examples=options.examples,
    )
    comparison = Comparison(sources, terms)
    for source, table in zip(sources, comparison.tables, strict=True):
        for note in table.notes:
            if not any(repr(name) in note for name in terms.private):
                # A column passes through many tables, and what is said of it differs only in the counts.
                notes.setdefault(re.sub(r" \d[\d,]*", "", note), []).append(f"{source.label}: {note}")
    comparison.fill(task.diff)
    return [each.name for each in comparison.fields]


def _may_be_no_table(path: Path) -> bool:
    """Such as a log, a file of metrics or a folder of plots."""
    return path.is_dir() or path.suffix.lower() in (".txt", ".json", ".zip", ".db")


def _check_names(option: str, noun: str, given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if known and name not in known:
            raise PipeproofError(
                f"{option} names the unknown {noun} {name!r}", hint=did_you_mean(name, known)
            )


def _changes(left: Mapping[str, Any], right: Mapping[str, Any]) -> dict[str, dict[str, tuple[Any, Any]]]:
    changes = {}
    for section in _SECTIONS:
        ours, theirs = (
            _entries(section, record.get(section)) if left and right else {} for record in (left, right)
        )
        pairs = {name: (ours.get(name), theirs.get(name)) for name in sorted(ours | theirs)}
        changes[section] = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return changes


def _entries(section: str, content: Any) -> dict[str, Any]:
    """Other writers list packages as `pip freeze`, `pip list` or conda does."""
    if isinstance(content, dict):
        return content
    if not (section == "packages" and isinstance(content, list)):
        return {} if content is None else {section: content}
    entries = {}
    for each in content:
        if isinstance(each, dict):
            entries[str(each.get("name"))] = each.get("version")
        else:
            name, _, version = str(each).replace("==", "=").partition("=")
            entries[name.strip()] = version.strip()
    return entries
