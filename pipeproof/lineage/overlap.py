"""What two frames' rows have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Overlap:
    certain: bool
    all_of_first: bool = False
    all_of_second: bool = False
    rows: int | None = None
    """How many of the second's, where they were counted."""


# Takes the ids of two frames, and gives None if no shared row is known.
CompareRows: TypeAlias = Callable[[int, int], Overlap | None]
