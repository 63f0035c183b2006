"""A column as the bytes that a file holds, so that two can be found equal without being decoded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_BLOCK = 1 << 17


class Chunk(NamedTuple):
    start: int
    size: int
    description: tuple[object, ...]
    """How it is compressed, and how many rows it holds."""


@dataclass(frozen=True)
class Encoded:
    path: Path
    description: tuple[object, ...]
    """The type, as the file states it."""
    chunks: Callable[[], Sequence[Chunk]]
    conversion: str = ""
    """What is done to the decoded cells."""

    def equals(self, other: Encoded) -> bool:
        """False means only that the bytes do not show it."""
        if (self.description, self.conversion) != (other.description, other.conversion):
            return False
        ours, theirs = self.chunks(), other.chunks()
        if [chunk[1:] for chunk in ours] != [chunk[1:] for chunk in theirs]:
            return False
        try:
            with self.path.open("rb", buffering=0) as left, other.path.open("rb", buffering=0) as right:
                for one, another in zip(ours, theirs, strict=True):
                    left.seek(one.start)
                    right.seek(another.start)
                    for offset in range(0, one.size, _BLOCK):
                        size = min(_BLOCK, one.size - offset)
                        if len(block := left.read(size)) < size or block != right.read(size):
                            return False
        except OSError:  # decoding will say what is wrong
            return False
        return all(chunk.size > 0 for chunk in ours)
