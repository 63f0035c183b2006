"""Which rows a table holds, as the way by which it got them. No row is ever seen."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from pipeproof.lineage.overlap import Overlap


class Step(NamedTuple):
    """Equal steps from equal rows give equal rows."""

    kind: str  # new, under, split, sample, slice, filter, sort or copy
    key: Hashable
    part: Hashable = None


Rows: TypeAlias = tuple[Step, ...]


def under(parts: list[Rows], key: int) -> Rows:
    """The rows of several tables. Where two of them share rows, the result holds copies."""
    rows = (Step("under", tuple(parts)),)
    repeats = any(_holds(a, b) for i, a in enumerate(parts) for j, b in enumerate(parts) if i != j)
    return (*rows, Step("copy", key)) if repeats or any(map(_has_copies, parts)) else rows


def compare(first: Rows, second: Rows) -> Overlap | None:
    """None where the script gives no reason to think that they share a row."""
    if not first or not second:
        return None
    holds, is_held = _holds(first, second), _holds(second, first)
    if holds or is_held:
        return Overlap(True, all_of_first=is_held, all_of_second=holds)
    for whole, other in (first, second), (second, first):
        if (
            whole[0].kind == "under"
            and whole[0] != other[0]
            and any(_holds(part, other) or _holds(other, part) for part in _parts(whole))
        ):
            return Overlap(len(_narrowing(whole)) == 1)
    shared = next((at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), 0)
    if not shared:
        return None
    a, b = first[shared], second[shared]
    if a.kind == b.kind == "slice" and a.key == b.key:
        return Overlap(len(first) == len(second) == shared + 1) if _meet(a.part, b.part) else None
    is_random = {a.kind, b.kind} <= {"split", "sample"}
    if (is_random and a.key != b.key) or (a.kind == "split" and _has_copies(first[:shared])):
        return Overlap(False)
    return None


def _narrowing(rows: Rows) -> Rows:
    """Without the last steps, as far as they lose no row."""
    while rows and rows[-1].kind in ("sort", "copy"):
        rows = rows[:-1]
    return rows


def _holds(whole: Rows, part: Rows) -> bool:
    whole = _narrowing(whole)
    if not whole:
        return False
    if part[: len(whole)] == whole:
        return True
    if len(whole) == 1 and any(_holds(each, part) for each in _parts(whole)):
        return True
    return bool(_parts(part)) and all(_holds(whole, each) for each in _parts(part))


def _parts(rows: Rows) -> tuple[Rows, ...]:
    return rows[0].key if rows and rows[0].kind == "under" and isinstance(rows[0].key, tuple) else ()


def _has_copies(rows: Rows) -> bool:
    return any(step.kind == "copy" for step in rows)


def _meet(first: Hashable, second: Hashable) -> bool:
    """Whether two slices, which count from the same end, share a place."""
    assert isinstance(first, tuple) and isinstance(second, tuple)
    return bool(max(first[0], second[0]) < min(first[1], second[1]))
