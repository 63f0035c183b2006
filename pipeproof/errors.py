"""Faults in the user's input. A contract that does not hold is a result, never an exception."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pipeproof.texts import blanked

_EXCERPT_WIDTH = 120


@dataclass(frozen=True)
class Position:
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    source_line: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return ":".join([self.file, *(str(part) for part in (self.line, self.column) if part)])

    def excerpt(self) -> list[str]:
        """The source line, cut to fit a terminal, with a caret under the column."""
        if not self.source_line.strip():
            return []
        start = max(0, self.column - _EXCERPT_WIDTH + 20)
        shown = blanked(self.source_line[start : start + _EXCERPT_WIDTH].rstrip())
        return [shown, " " * (self.column - 1 - start) + "^"] if self.column else [shown]


class PipeproofError(Exception):
    """The input cannot be used. Says where, why and, if it can, what to do."""

    def __init__(self, message: str, position: Position | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self.hint = hint

    def __str__(self) -> str:
        lines = [f"{self.position}: error: {self.message}" if self.position else f"error: {self.message}"]
        if self.position:
            lines += [f"    {line}" for line in self.position.excerpt()]
        if self.hint:
            lines.append(f"  {self.hint}")
        return "\n".join(lines)


class ErrorList(PipeproofError):
    """Several independent faults, reported together."""

    def __init__(self, errors: Sequence[PipeproofError]) -> None:
        super().__init__(errors[0].message, errors[0].position, errors[0].hint)
        self.errors = list(errors)

    def __str__(self) -> str:
        return "\n".join(dict.fromkeys(map(str, self.errors)))


def raise_all(errors: Sequence[PipeproofError]) -> None:
    if errors:
        raise errors[0] if len(errors) == 1 else ErrorList(errors)


def refuse_newer(what: str, found: object, known: int, position: Position | None = None) -> None:
    """`found` is the version that a stored format says it has."""
    if isinstance(found, int) and found > known:
        message = f"{what} has format {found}, and this release reads up to {known}"
        raise PipeproofError(message, position, "Upgrade pipeproof.")


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else None
