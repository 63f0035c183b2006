"""Events as JSON Lines: `{"time": "2026-01-05T10:00:00Z", "row": {...}}`."""

from __future__ import annotations

import codecs
import gzip
import hashlib
import io
import json
import os
import select
import stat
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any, BinaryIO, cast

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.monitor.changes import IN_FLIGHT, Agent, Batch, Bookmark, Change, Malformed, Note
from pipeproof.monitor.process import Process
from pipeproof.monitor.times import now, read_instant

_CHUNK, _LONGEST_LINE = 1 << 19, 1 << 26
_SIGNED = 256  # bytes before the bookmark, by which a file is known again
_PAUSE = 0.05
_UTF16 = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_OPERATIONS = (None, "insert", "update", "delete", "snapshot")
_decode = json.JSONDecoder().decode


class EventsAgent(Agent):
    kind = "events"

    def __init__(
        self, path: Path, process: Process, note: Note, *, follows: bool = False, resumes: bool = False
    ) -> None:
        """`resumes` says that a later run will read on, so a line that is half written is left to it."""
        self.label = "<stdin>" if str(path) == "-" else str(path)
        self._path, self._note, self._follows, self._resumes = path, note, follows, resumes
        self._fields, self._unseen = set(process.schema.names), set(process.schema.names)
        self._undeclared: set[str] = set()
        self._file: BinaryIO | None = None
        self._is_pipe = self._is_idle = False
        self._offset = self._line = 0
        self._recent = self._rest = b""
        self._latest: int | None = None
        self._last: list[int] | None = None  # the time of the last event, and when it was read

    def _error(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, Position(self.label), hint)

    def open(self, bookmark: Bookmark) -> None:
        try:
            self._open_file()
            if bookmark:
                self._resume(bookmark)
        except (OSError, EOFError, zlib.error) as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> PipeproofError:
        return self._error(f"cannot read the file: {getattr(error, 'strerror', None) or error}")

    def _open_file(self) -> None:
        self.close()
        self._offset, self._line, self._recent, self._rest = 0, 0, b"", b""
        if str(self._path) == "-":
            self._file, self._is_pipe = sys.stdin.buffer, True
            return
        self._file = file = self._path.open("rb")
        self._is_pipe = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        if not self._is_pipe and file.peek(2).startswith(b"\x1f\x8b"):
            file.close()
            self._file = cast(BinaryIO, gzip.open(self._path))  # noqa: SIM115
        elif not (self._is_pipe or self._follows) and file.peek(2).startswith(_UTF16):  # as PowerShell writes
            self._file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
            with io.TextIOWrapper(file, "utf-16", "replace") as text:
                self._file.writelines(line.encode() for line in text)
            self._file.seek(0)

    def _resume(self, bookmark: Bookmark) -> None:
        self._latest, self._last = bookmark["latest"], bookmark["last"]
        if self._is_pipe or not bookmark["offset"]:
            return
        recent = self._before(bookmark["offset"])
        if _digest(recent) == bookmark["digest"]:
            self._offset, self._line, self._recent = bookmark["offset"], bookmark["line"], recent
        else:
            self._note(f"{self.label} is not the file that was read last, so it is read from its start")
            self._open_file()

    def _before(self, offset: int) -> bytes:
        assert self._file
        self._file.seek(max(0, offset - _SIGNED))
        return self._file.read(min(offset, _SIGNED))

    def read(self) -> Batch:
        try:
            chunk = self._read_chunk()
        except (OSError, EOFError, zlib.error) as error:
            raise self._unreadable(error) from None
        is_end = chunk == b"" and (self._is_pipe or not self._follows)
        items = self._items(self._whole_lines(chunk or b"", is_end))
        self._is_idle = not chunk
        bookmark = {
            "offset": self._offset,
            "line": self._line,
            "digest": _digest(self._recent),
            "latest": self._latest,
            "last": self._last,
        }
        if chunk:
            return Batch(items, bookmark)
        self._name_unseen_fields(is_end)
        return Batch(items, bookmark, self._latest if is_end else self._running_clock(), True, is_end)

    def _running_clock(self) -> int | None:
        """The events' own time, which goes on from the last one while none comes."""
        if self._last is None:
            return None
        return self._last[0] + now() - self._last[1] - IN_FLIGHT

    def _read_chunk(self) -> bytes | None:
        """Empty at the end of the file, and None while a pipe has nothing."""
        assert self._file
        if self._is_pipe:
            is_silent = (
                self._follows and os.name == "posix" and not select.select([self._file], [], [], _PAUSE)[0]
            )
            return None if is_silent else cast(bytes, cast(Any, self._file).read1(_CHUNK))
        if self._is_idle:
            time.sleep(_PAUSE)
        if not self._follows or isinstance(self._file, gzip.GzipFile):
            return self._file.read(_CHUNK)
        if self._before(self._offset + len(self._rest)) != (self._recent + self._rest)[-_SIGNED:]:
            return self._start_again("was cut short")
        chunk = self._file.read(_CHUNK)
        if chunk or not self._is_rotated():
            return chunk
        return b"\n" if self._rest else self._start_again("was replaced")  # its last line may have no end

    def _is_rotated(self) -> bool:
        """The writer keeps to the old file until the new one has something."""
        assert self._file
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return False
        own = os.fstat(self._file.fileno())
        return named.st_size > 0 and not os.path.samestat(named, own) and self._file.tell() >= own.st_size

    def _start_again(self, reason: str) -> bytes:
        self._note(f"{self.label} {reason}, so it is read from its start")
        self._open_file()
        assert self._file
        return self._file.read(_CHUNK)

    def _whole_lines(self, chunk: bytes, is_end: bool) -> list[bytes]:
        data = self._rest + chunk
        if not self._offset and data.startswith(_UTF16):
            raise self._error("a stream in UTF-16 cannot be followed", "Write it as UTF-8.")
        end = data.rfind(b"\n") + 1
        if is_end and data.strip():
            end = len(data)
            if self._resumes and not self._is_pipe and isinstance(_event(data, 0), Malformed):
                self._note(
                    f"line {self._line + 1} of {self.label} has no end yet, and is left to the next run"
                )
                end = 0
        if len(data) - end > _LONGEST_LINE:
            raise self._error(f"line {self._line + 1} is longer than {_LONGEST_LINE >> 20} MB")
        whole, self._rest = data[:end], data[end:]
        continues = self._recent[-1:] not in (b"", b"\n")  # an earlier run took a line that had no end
        self._line -= bool(whole) and continues
        self._offset += end
        self._recent = (self._recent + whole[-_SIGNED:])[-_SIGNED:]
        return whole.splitlines()

    def _items(self, lines: list[bytes]) -> list[Change | Malformed]:
        items = [_event(line, number) for number, line in enumerate(lines, self._line + 1) if line.strip()]
        self._line += len(lines)
        if changes := [each for each in items if isinstance(each, Change)]:
            latest = max(each.time for each in changes)
            self._latest = latest if self._latest is None else max(latest, self._latest)
            self._last = [changes[-1].time, now()]
        if self._unseen:
            keys = set().union(*(each.row for each in changes))
            self._unseen -= keys
            self._undeclared = keys.difference(self._fields) or self._undeclared
        return items

    def _name_unseen_fields(self, is_end: bool) -> None:
        """A misspelt field would be missing throughout, and `a = a@pre` would hold of it."""
        for name in sorted(self._unseen) if self._unseen != self._fields else ():
            hint = did_you_mean(name, self._undeclared)
            if hint or is_end:
                self._note(f"no event has the field {name!r}, so it is missing. {hint or ''}".strip())
                self._unseen.remove(name)

    def close(self) -> None:
        if self._file and str(self._path) != "-":
            self._file.close()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _event(line: bytes, number: int) -> Change | Malformed:
    try:
        event = _decode(line.removeprefix(codecs.BOM_UTF8).decode())
    except UnicodeDecodeError:
        return Malformed("it is not UTF-8", number)
    except json.JSONDecodeError as error:
        return Malformed(f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})", number)
    except (ValueError, RecursionError):
        return Malformed("it has a value that is too large", number)
    if not isinstance(event, dict) or not isinstance(row := event.get("row"), dict):
        return Malformed('it has no "row" with fields', number)
    written, operation = event.get("time"), event.get("op")
    if not isinstance(written, str) or (instant := read_instant(written)) is None:
        return Malformed('it has no "time" such as "2026-01-05T10:00:00Z"', number)
    if operation not in _OPERATIONS:
        return Malformed(f'its "op" is none of {", ".join(filter(None, _OPERATIONS))}', number)
    return Change(operation, instant, row, place=number)
