"""Row lineage as it is stored, and the questions that it answers. Rows count from 0."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

import numpy as np

# How a row comes from another:
COPY = "copy"  # it is that row, perhaps with other columns
LOOKUP = "lookup"  # it takes values from that row
SUMMARY = "summary"  # that row is one of a group
_EVERY_WAY = (COPY, LOOKUP, SUMMARY)

Pairs = tuple[Any, Any]


@dataclass
class StoredLink:
    """Row `rows[i]` comes from the parent's `parent_rows[i]`. A number stands for a run that starts there."""

    parent: int
    how: str
    count: int
    rows: Any
    parent_rows: Any
    load: Callable[[], Any] | None = None  # gives a table of those that are None

    def ends(self) -> Pairs:
        if self.load:
            table, self.load = self.load(), None
            self.rows = table["row"].to_numpy() if self.rows is None else self.rows
            self.parent_rows = (
                table["parent_row"].to_numpy() if self.parent_rows is None else self.parent_rows
            )
        rows, parent_rows = (
            np.arange(end, end + self.count) if isinstance(end, int) else np.asarray(end, np.int64)
            for end in (self.rows, self.parent_rows)
        )
        return rows, parent_rows


@dataclass
class StoredRows:
    """A set of rows. Its parents have lower ids."""

    id: int
    size: int
    links: list[StoredLink] = field(default_factory=list)
    summarises: list[int] = field(default_factory=list)  # every row comes from all of theirs
    is_known: bool = True
    source: str | None = None


@dataclass
class Rows:
    by_source: dict[str, Any]
    complete: bool  # False where an unknown call hides some


class RowGraph:
    def __init__(self, sets: list[StoredRows]) -> None:
        self.sets = sets

    def backward(self, start: int, rows: Iterable[int] | None = None) -> Rows:
        masks = self._reached(start, rows, _EVERY_WAY)
        complete = all(self.sets[each].is_known for each in masks)
        return Rows(self._by_source(masks), complete)

    def forward(self, source: str, rows: Iterable[int], end: int) -> Any:
        return self._carried(self._at_source(end, {source: _numbers(rows)}), end, _EVERY_WAY)

    def shared(self, one: int, other: int) -> Any:
        masks = self._reached(one, None, (COPY,))
        return self._carried(masks | self._at_source(other, self._by_source(masks)), other, (COPY,))

    def pairs(self, start: int, is_end: Callable[[StoredRows], bool]) -> Pairs:
        """Groups are entered only where no row comes from the end directly: they would pair all with all."""
        found = self._pairs(start, is_end, (COPY, LOOKUP))
        return found if len(found[0]) else self._pairs(start, is_end, _EVERY_WAY)

    def _lineage_of(self, start: int) -> Iterator[StoredRows]:
        """The set and its ancestors, each before its parents."""
        waiting, seen = [-start], {start}
        while waiting:
            yield (each := self.sets[-heappop(waiting)])
            for parent in {*(link.parent for link in each.links), *each.summarises} - seen:
                seen.add(parent)
                heappush(waiting, -parent)

    def _reached(self, start: int, rows: Iterable[int] | None, ways: Collection[str]) -> dict[int, Any]:
        masks = {start: np.full(self.sets[start].size, rows is None)}
        if rows is not None:
            masks[start][_numbers(rows)] = True
        for each in self._lineage_of(start):
            if each.id not in masks:
                continue
            for link in each.links:
                if link.how in ways:
                    own, theirs = link.ends()
                    self._mark(masks, link.parent, theirs[masks[each.id][own]])
            for parent in each.summarises if SUMMARY in ways else ():
                self._mark(masks, parent, np.arange(self.sets[parent].size))
            if each.links and each.is_known and not each.source and SUMMARY in ways:
                del masks[each.id]  # a loop leaves a long chain of them
        return masks

    def _mark(self, masks: dict[int, Any], target: int, rows: Any) -> None:
        if len(rows):
            masks.setdefault(target, np.zeros(self.sets[target].size, bool))[rows] = True

    def _by_source(self, masks: dict[int, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for place in sorted(masks):
            if (source := self.sets[place].source) and len(rows := np.flatnonzero(masks[place])):
                found[source] = np.union1d(found[source], rows) if source in found else rows
        return found

    def _at_source(self, end: int, rows: dict[str, Any]) -> dict[int, Any]:
        masks: dict[int, Any] = {}
        for each in self._lineage_of(end):
            if each.source and (given := rows.get(each.source)) is not None:
                self._mark(masks, each.id, given[(given >= 0) & (given < each.size)])
        return masks

    def _carried(self, masks: dict[int, Any], end: int, ways: Collection[str]) -> Any:
        for each in reversed(list(self._lineage_of(end))):
            for link in each.links:
                if link.how in ways and link.parent in masks:
                    own, theirs = link.ends()
                    self._mark(masks, each.id, own[masks[link.parent][theirs]])
            if SUMMARY in ways and any(parent in masks for parent in each.summarises):
                self._mark(masks, each.id, np.arange(each.size))
        return np.flatnonzero(masks.get(end, []))

    def _pairs(self, start: int, is_end: Callable[[StoredRows], bool], ways: Collection[str]) -> Pairs:
        lineage = list(self._lineage_of(start))
        useful: set[int] = set()
        for each in reversed(lineage):
            parents = [link.parent for link in each.links if link.how in ways] + each.summarises * (
                SUMMARY in ways
            )
            if is_end(each) or useful.intersection(parents):
                useful.add(each.id)
        arrived = {start: [(np.arange(self.sets[start].size),) * 2]}
        found = []
        for each in lineage:
            if each.id not in useful or each.id not in arrived:
                continue
            rows, own = _distinct(arrived.pop(each.id))
            if is_end(each):
                found.append((rows, own))
                continue
            for link in each.links:
                if link.how in ways and link.parent in useful:
                    arrived.setdefault(link.parent, []).append(_followed(rows, own, link, each.size))
            for parent in useful.intersection(each.summarises if SUMMARY in ways else ()):
                distinct, size = np.unique(rows), self.sets[parent].size
                arrived.setdefault(parent, []).append(
                    (distinct.repeat(size), np.tile(np.arange(size), len(distinct)))
                )
        return _distinct([*found, (np.zeros(0, np.int64),) * 2])


def _numbers(rows: Iterable[int]) -> Any:
    return np.asarray(rows if isinstance(rows, np.ndarray) else list(rows), np.int64)


def _followed(rows: Any, own: Any, link: StoredLink, size: int) -> Pairs:
    starts, ends = link.ends()
    counts = np.bincount(starts, minlength=size)
    if counts.max(initial=0) <= 1:
        table = np.full(size, -1)
        table[starts] = ends
        is_linked = (found := table[own]) >= 0
        return rows[is_linked], found[is_linked]
    ends, firsts, repeats = ends[np.argsort(starts, kind="stable")], np.cumsum(counts) - counts, counts[own]
    within = np.arange(repeats.sum()) - (np.cumsum(repeats) - repeats).repeat(repeats)
    return rows.repeat(repeats), ends[firsts[own].repeat(repeats) + within]


def _distinct(parts: list[Any]) -> Pairs:
    rows, others = (np.concatenate([part[side] for part in parts]) for side in (0, 1))
    if (np.diff(rows) > 0).all():
        return rows, others
    width = int(others.max()) + 1
    keys = np.sort(rows * width + others)
    return np.divmod(keys[np.r_[True, np.diff(keys) > 0]], width)
