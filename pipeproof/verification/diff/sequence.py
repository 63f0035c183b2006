"""In what order the tables of a run were made, where no model says."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from pipeproof.verification.diff.outcome import TableDiff

Basis = Literal["run.json", "names", "times", "content"]
_NUMBERED = re.compile(r"(?:[^\W\d_]+[ _.-]?)?(\d+)")


def in_sequence(
    tables: Sequence[TableDiff], runs: Sequence[Mapping[str, Path]], records: Sequence[Mapping[str, Any]]
) -> tuple[list[TableDiff], Basis]:
    """By the best evidence there is. Tables that only one run has come last."""
    common = {table.name: table for table in tables if table.status != "skipped"}
    names = list(common)
    evidence: list[tuple[list[str] | None, Basis]] = [
        *((_as_recorded(names, record), "run.json") for record in records),
        (_by_number(names), "names"),
        (_by_time(names, runs), "times"),
    ]
    found = next(((order, basis) for order, basis in evidence if order is not None), None)
    ordered = [common[name] for name in found[0]] if found else sorted(common.values(), key=_lateness)
    return [*ordered, *(each for each in tables if each.name not in common)], found[1] if found else "content"


def _as_recorded(names: list[str], record: Mapping[str, Any]) -> list[str] | None:
    listed = record.get("tables")
    if not isinstance(listed, dict | list):
        return None
    entries = (each.get("name") if isinstance(each, dict) else each for each in listed)
    order = list(dict.fromkeys(each for each in entries if isinstance(each, str) and each in names))
    is_alphabetical = len(order) > 3 and order == sorted(order)  # as a writer that sorts keys leaves them
    return order if len(order) == len(names) and not is_alphabetical else None


def _by_number(names: list[str]) -> list[str] | None:
    """Such as `01_raw` and `02_clean`, or `step9` and `step10`."""
    numbers = {name: int(match[1]) for name in names if (match := _NUMBERED.match(name))}
    return sorted(names, key=numbers.__getitem__) if len(set(numbers.values())) == len(names) else None


def _by_time(names: list[str], runs: Sequence[Mapping[str, Path]]) -> list[str] | None:
    """Only if both runs agree. Files that were copied or checked out are dated by the alphabet."""
    times = [{name: run[name].stat().st_mtime_ns for name in names} for run in runs]
    order = sorted(names, key=times[0].__getitem__)
    is_rising = all(each[early] < each[late] for each in times for early, late in pairwise(order))
    is_alphabetical = order in (sorted(names), sorted(names, key=str.casefold))
    return order if is_rising and not is_alphabetical else None


def _lateness(table: TableDiff) -> tuple[int, int, int, int]:
    """A difference spreads as it goes on, while steps mostly drop rows, fill gaps and drop fields."""
    return len(table.differences), -max(rows or 0 for rows in table.rows), -table.gaps, -table.fields
