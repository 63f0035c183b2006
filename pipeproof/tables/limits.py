"""How large an input may be. The number of rows has no limit."""

from __future__ import annotations

from pipeproof.errors import PipeproofError, Position

MAX_COLUMNS = 20_000
MAX_LINE_LENGTH = 16 << 20
MAX_NESTING = 64
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 1 << 30


def check_columns(count: int, position: Position) -> None:
    if count > MAX_COLUMNS:
        raise PipeproofError(f"the table has {count:,} columns, and the limit is {MAX_COLUMNS:,}", position)


def check_expansion(packed: int, unpacked: int, position: Position) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, packed * MAX_EXPANSION):
        message = f"the file unpacks to more than {MAX_EXPANSION} times its size, which is the limit"
        raise PipeproofError(message, position, "If that is as it should be, unpack it first.")


def line_too_long(position: Position) -> PipeproofError:
    return PipeproofError(f"the row is longer than the limit of {MAX_LINE_LENGTH >> 20} MiB", position)
