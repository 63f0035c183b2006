"""What an agent hands to the controller."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from pipeproof.monitor.times import SECOND

Row: TypeAlias = Mapping[str, Any]
"""Cells as the source spells them."""
Bookmark: TypeAlias = Any
"""A place in a source. It is JSON, which only its agent reads."""
Operation: TypeAlias = Literal["insert", "update", "delete", "truncate", "snapshot"]
Note: TypeAlias = Callable[[str], None]

IN_FLIGHT = SECOND
"""How long a change may take from getting its time to being seen."""


@dataclass(slots=True)
class Change:
    operation: Operation | None
    """None where the source does not tell a new row from a changed one."""
    time: int
    row: Row
    """The whole new version. Of a deleted row, at least what identifies it."""
    reference: str | None = None
    """The reference table that changed. None for the objects."""
    key: str | None = None
    """What identifies a row of a reference table. None where only its cells do."""
    former: Row | None = None
    """Of an object whose id was changed, the id until then."""
    place: int | str | None = None
    """Its line in a file, or its name in a channel."""


@dataclass(slots=True)
class Malformed:
    cause: str
    place: int | str | None = None


@dataclass
class Batch:
    items: list[Change | Malformed]
    bookmark: Bookmark
    """Just after the items."""
    clock: int | None = None
    """No change is still to come that was made before this time. None if that is not known."""
    is_last: bool = False
    """The source has no more for now."""
    is_end: bool = False
    """It never will."""
    splits_transactions: bool = False
    """Only the end of a last batch is sure not to lie inside a transaction."""


@dataclass
class Snapshot:
    """The rows of all watched tables at one moment, reference tables first."""

    rows: Iterator[Change]
    bookmark: Bookmark
    time: int


class Agent(ABC):
    kind: str
    label: str
    """Names the source in messages. It never holds a credential."""

    @abstractmethod
    def open(self, bookmark: Bookmark) -> None:
        """Gets ready to read on from there, or from the start if it is None."""

    @abstractmethod
    def read(self) -> Batch:
        """The next changes. After a last batch, it waits a moment for more."""

    def acknowledge(self, bookmark: Bookmark) -> None:  # noqa: B027
        """All up to there is stored, so the source may drop it."""

    @abstractmethod
    def close(self) -> None: ...
