"""A file of JSON Lines that gets each violation exactly once, wherever the monitor is killed."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import BinaryIO

from pipeproof.errors import PipeproofError, Position
from pipeproof.monitor.reports import entry_line
from pipeproof.monitor.store import Store

_BLOCK = 1 << 16


def append(path: Path, store: Store, seqs: range) -> None:
    """Adds these entries. A file that has some of this state's goes on from its own last one instead."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            last, torn = _tail(file)
            written = _seq_of(last, store)
            for entry in store.entries(range(written + 1 if written else seqs.start, seqs.stop)):
                line = entry_line(entry).encode()
                file.write(line[len(torn) :] if line.startswith(torn) else b"\n" + line)
                torn = b""
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise PipeproofError(f"cannot write the file: {error.strerror}", Position(str(path))) from None


def _tail(file: BinaryIO) -> tuple[bytes, bytes]:
    """The last whole line, and what follows it."""
    size, length = file.seek(0, os.SEEK_END), _BLOCK
    while True:
        file.seek(max(0, size - length))
        *lines, torn = file.read().split(b"\n")
        if len(lines) > 1 or length >= size:
            return lines[-1] if lines else b"", torn
        length *= 4


def _seq_of(line: bytes, store: Store) -> int:
    """0 for a line that does not come from this state."""
    try:
        seq = int(json.loads(line)["seq"])
        is_own = any(entry_line(each).encode() == line + b"\n" for each in store.entries(range(seq, seq + 1)))
    except (ValueError, KeyError, TypeError, OverflowError):
        return 0
    return seq if is_own else 0
