"""A file that gets each record once, also if its writer is killed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeproof import files
from pipeproof.errors import PipeproofError, Position, refuse_newer

FORMAT = 1


class FileSink:
    """Until `finish`, FILE.position says how much of the file is sound, and where on the channel that is."""

    def __init__(self, path: Path, file: BinaryIO, channel: str) -> None:
        self._file, self._channel = file, channel
        self._mark = path.with_name(f"{path.name}.position")
        self.position: str | None = None
        size = file.seek(0, os.SEEK_END)
        if self._mark.exists():
            sound, self.position = self._read_mark()
            size = file.truncate(min(size, sound))
        if size:
            file.seek(size - 1)
            if file.read(1) != b"\n":
                file.write(b"\n")

    def append(self, lines: bytes, position: str) -> None:
        if position == self.position and not lines:
            return
        self._file.write(lines)
        self._file.flush()
        os.fsync(self._file.fileno())
        size = self._file.seek(0, os.SEEK_END)
        mark = {"format": FORMAT, "channel": self._channel, "bytes": size, "position": position}
        files.write_text(self._mark, json.dumps(mark) + "\n")
        self.position = position

    def finish(self) -> None:
        """For when the broker has the position."""
        self._mark.unlink(missing_ok=True)

    def _read_mark(self) -> tuple[int, str]:
        place = Position(str(self._mark))
        try:
            mark = json.loads(files.read_text(self._mark))
            refuse_newer("the position", mark["format"], FORMAT, place)
            if mark["channel"] != self._channel:
                hint = "Finish that one first, or choose another file."
                raise PipeproofError(f"a reading of {mark['channel']} was broken off here", place, hint)
            return int(mark["bytes"]), str(mark["position"])
        except (ValueError, TypeError, KeyError):
            raise PipeproofError("this is not a position on a channel", place, "Move it away.") from None


@contextmanager
def open_sink(path: Path, channel: str) -> Iterator[FileSink]:
    if path.exists() and not path.is_file():
        raise PipeproofError(
            "this is not a file", Position(str(path)), "Without -o, records go to standard output."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield FileSink(path, file, channel)
    except BlockingIOError:
        raise PipeproofError("another consumer is writing to this file", Position(str(path))) from None
    except OSError as error:
        raise PipeproofError(f"cannot write the file: {error.strerror}", Position(str(path))) from None
