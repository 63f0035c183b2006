"""The rows of a frame, as links to the rows of those that it was made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeproof.lineage.rows import COPY, LOOKUP, SUMMARY


@dataclass(eq=False)
class Link:
    """As `StoredLink`, with the parent itself."""

    parent: RowSet
    how: str
    count: int
    rows: Any = 0
    parent_rows: Any = 0


@dataclass(eq=False)
class RowSet:
    size: int
    links: list[Link] = field(default_factory=list, repr=False)
    summarises: list[RowSet] = field(default_factory=list, repr=False)  # every row comes from all of theirs
    is_known: bool = True
    source: str | None = None
    id: int | None = None


def unknown_rows(size: int) -> RowSet:
    return RowSet(size, is_known=False)


def link(parent: RowSet, places: Any, how: str = COPY) -> Link:
    """`places` has the parent's row for each row, or -1."""
    places = np.asarray(places)
    if len(places) and places.min() < 0:
        rows = np.flatnonzero(places >= 0)
        return Link(parent, how, len(rows), _small(rows), _small(places[rows]))
    if not len(places) or (places[-1] - places[0] == len(places) - 1 and (np.diff(places) == 1).all()):
        return Link(parent, how, len(places), 0, int(places[0]) if len(places) else 0)
    return Link(parent, how, len(places), 0, _small(places))


def _small(places: Any) -> Any:
    return places.astype(np.int32 if not len(places) or places.max() < 2**31 else np.int64)


def taken(parent: RowSet, places: Any) -> RowSet:
    if isinstance(places, range) and places.step == 1:
        made = Link(parent, COPY, len(places), 0, places.start)
    else:
        made = link(parent, places)
    is_same = made.count == len(places) == parent.size and isinstance(made.parent_rows, int)
    return parent if is_same else RowSet(len(places), [made])


def grouped(parent: RowSet, groups: Any, size: int) -> RowSet:
    """`groups` has the row that each of the parent's goes into, or -1."""
    members = link(parent, groups)
    return RowSet(size, [Link(parent, SUMMARY, members.count, members.parent_rows, members.rows)])


def stacked(parts: Iterable[RowSet]) -> RowSet:
    result = RowSet(0)
    for part in parts:
        result.links.append(Link(part, COPY, part.size, result.size))
        result.size += part.size
    return result


def beside(main: RowSet, others: Iterable[RowSet]) -> RowSet:
    """Of the same size. The rows are those of `main`, with values from the others."""
    new = [each for each in dict.fromkeys(others) if not _includes(main, each)]
    if not new:
        return main
    if len(new) == 1 and _includes(new[0], main):
        return new[0]
    return RowSet(main.size, [Link(main, COPY, main.size), *(Link(each, LOOKUP, main.size) for each in new)])


def _includes(whole: RowSet, part: RowSet, depth: int = 20) -> bool:
    if whole is part:
        return True
    is_plain = part.links and part.is_known and not part.summarises
    if is_plain and len(whole.links) == len(part.links) and all(map(_are_equal, whole.links, part.links)):
        return True
    inner = (each.parent for each in whole.links if _is_whole(each, whole))
    return depth > 0 and any(
        _includes(each, part, depth - 1 if at == 0 else 0) for at, each in enumerate(inner)
    )


def _is_whole(link: Link, of: RowSet) -> bool:
    is_run = isinstance(link.rows, int) and isinstance(link.parent_rows, int)
    return is_run and link.count == of.size == link.parent.size


def _are_equal(one: Link, other: Link) -> bool:
    return (
        (one.parent, one.count) == (other.parent, other.count)
        and np.array_equal(one.rows, other.rows)
        and np.array_equal(one.parent_rows, other.parent_rows)
    )
