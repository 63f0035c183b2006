"""What all the hooks of a rewritten script share. Nothing here imports NumPy before the script does.

Tables and arrays are followed as objects, by the tracker. Plain values (numbers, text, lists) are followed by
the variables and expressions that hold them: that is their *trail*.
"""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.tracing.scopes import Variable

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

# How often a statement is watched while it makes no table, before it runs plainly.
PATIENCE = 100
_PATIENCE_FOR_BRANCHES = 5_000
_PATIENCE_WHEN_KNOWN = 3


@contextmanager
def unwarned() -> Iterator[None]:
    """Unlike `catch_warnings`, this does not make Python forget which warnings it has shown."""
    module: Any = warnings
    filters, module.filters = module.filters, [("ignore", None, Warning, None, 0)]
    try:
        yield
    finally:
        module.filters = filters


def joined(trails: Iterable[Lineage | None]) -> Lineage | None:
    found = [trail for trail in trails if trail]
    return None if not found else found[0] if len(found) == 1 else Lineage.union(found)


def blurred(trail: Lineage | None) -> Lineage | None:
    """For one part of a value that several columns went into: which of them are in this part is not known."""
    if trail is None or not trail.is_mixed:
        return trail
    return Lineage(frozenset(), trail.origins | trail.possible, trail.unknown)


@dataclass(frozen=True)
class Place:
    span: tuple[int, int, int, int]
    text: Callable[[], str]
    file: str | None = None
    cell: int | None = None


@dataclass
class Feed:
    """The sites and variables whose values make up an expression's."""

    sites: list[Site] = field(default_factory=list)
    names: list[Variable] = field(default_factory=list)
    parts: list[Feed] = field(default_factory=list)  # of a tuple, list or dict that is written out

    def include(self, other: Feed) -> None:
        self.sites += other.sites
        self.names += other.names

    @staticmethod
    def joining(*feeds: Feed) -> Feed:
        return Feed([s for feed in feeds for s in feed.sites], [n for feed in feeds for n in feed.names])


class Watcher:
    def __init__(self, make_tracker: Callable[[Watcher], Tracker]) -> None:
        self._make_tracker = make_tracker
        self.tracker: Tracker | None = None
        self.files: set[str] = set()
        self.trails: dict[Variable, Lineage | None] = {}
        # By the id of a Python frame: a frame is in one call at a time.
        self.pending: dict[int, Any] = {}
        self.cold: set[Guard] = set()
        self.lock = threading.RLock()
        self.busy: int | None = (
            None  # the thread in which the tracker is at work, and may call the script back
        )
        self.is_on = True

    def started(self) -> Tracker | None:
        if self.tracker is None and "numpy" in sys.modules:
            with self.lock, unwarned():
                self.tracker = self.tracker or self._make_tracker(self)
        return self.tracker

    def trail(self, feed: Feed) -> Lineage | None:
        return joined([*(site.trail for site in feed.sites), *map(self.trails.get, feed.names)])

    def condition(self, feed: Feed) -> Lineage | None:
        """What an `if` is certain to have read. That it names a table, as in `df is None`, says nothing."""
        trail = self.trail(feed)
        return Lineage(trail.origins) if trail and trail.origins else None

    def parts(self, feed: Feed) -> list[Lineage | None] | None:
        """The trail of each item, where they are known apart."""
        if feed.parts:
            return list(map(self.trail, feed.parts))
        return feed.sites[0].parts if len(feed.sites) == 1 and not feed.names else None

    @staticmethod
    def rows(feed: Feed) -> Any:
        return feed.sites[0].rows if len(feed.sites) == 1 and not (feed.names or feed.parts) else None

    def extend(self, variable: Variable | None, trail: Lineage | None) -> None:
        if variable and trail:
            self.trails[variable] = joined([self.trails.get(variable), trail])

    def rearm(self, guards: Iterable[Guard] | None = None) -> None:
        for guard in list(self.cold) if guards is None else self.cold.intersection(guards):
            self.cold.discard(guard)
            guard.rearmed += 1
            guard.on, guard.patience = True, PATIENCE if guard.rearmed < 20 else _PATIENCE_WHEN_KNOWN

    def caller_of(self, frame: FrameType) -> Any:
        """The pending call of the script that this function runs for, directly or through a library."""
        outer = frame.f_back
        while outer and outer.f_code.co_filename not in self.files:
            outer = outer.f_back
        call = self.pending.get(id(outer))
        if outer and call and call.site.place.span[0] <= outer.f_lineno <= call.site.place.span[2]:
            return call
        return None


class Guard:
    """Says whether a statement runs with its hooks."""

    __slots__ = ("on", "patience", "rearmed", "runs", "sites", "watcher")

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.on, self.patience, self.runs, self.rearmed = True, PATIENCE, 0, 0
        self.sites: list[Site] = []

    def admits(self) -> bool:
        watcher = self.watcher
        if not watcher.is_on or watcher.busy == threading.get_ident():
            return False
        self.runs += 1
        self.patience -= 1
        if self.patience < 0 and (self.runs > _PATIENCE_FOR_BRANCHES or all(s.runs for s in self.sites)):
            self.on = False
            watcher.cold.add(self)
        return self.on

    def __reduce__(self) -> tuple[Any, ...]:
        return SimpleNamespace, (), {"on": False}


class Unpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


class Site(Unpickled):
    """A place in the script that reports."""

    def __init__(self, watcher: Watcher, guard: Guard, place: Place) -> None:
        self.watcher, self.guard, self.place = watcher, guard, place
        self.runs = 0
        self.recorded = 0  # operations in the graph
        self.last_operation = 0
        # Of its latest value:
        self.trail: Lineage | None = None
        self.parts: list[Lineage | None] | None = None
        self.rows: Any = None  # if it has an item for each row of a table
