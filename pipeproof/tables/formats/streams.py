"""Opening a text file, however it is compressed and encoded."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from pipeproof.errors import PipeproofError, Position
from pipeproof.tables.dialect import option_hint
from pipeproof.tables.limits import MAX_LINE_LENGTH, check_expansion, line_too_long

_CHUNK = 1 << 18
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY&SY": "bzip2",
    rb"\xfd7zXZ\0": "xz",
    rb"PK\x03\x04": "zip",
    rb"\x28\xb5\x2f\xfd": "zstd",
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class TextFile:
    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path = path
        self.label = label
        with path.open("rb") as file:
            start = file.read(10)
        self.compression = next(
            (name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None
        )
        self._is_stated = encoding is not None
        with self._bytes() as stream:
            start = stream.read(_CHUNK)
        self.encoding = "utf-8" if encoding == "utf-8-sig" else encoding or _encoding_of(start)
        if not encoding and self.encoding in ("utf-8", "cp1252") and _is_binary(start, self.encoding):
            hint = option_hint("format=NAME", "encoding=NAME")
            raise PipeproofError("this is not a table in a known format", Position(label), hint)

    @property
    def notes(self) -> list[str]:
        is_guessed = self.encoding == "cp1252" and not self._is_stated
        return ["the file is not UTF-8, and is read as Windows-1252"] if is_guessed else []

    def lines(self) -> Generator[str]:
        """Each line with its end, whichever that is."""
        size = 0
        packed = self.path.stat().st_size
        with self._bytes() as stream:
            text = io.TextIOWrapper(stream, self.encoding, newline="")
            try:
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
                    if len(line) > MAX_LINE_LENGTH:
                        raise line_too_long(Position(self.label, number))
                    size += len(line)
                    if self.compression:
                        check_expansion(packed, size, Position(self.label))
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError:
                raise self._encoding_error() from None

    def chunks(self) -> Iterator[str]:
        size = 0
        with self._bytes() as stream:
            text = io.TextIOWrapper(stream, self.encoding)
            try:
                while chunk := text.read(_CHUNK):
                    yield chunk if size else chunk.removeprefix("\ufeff")
                    size += len(chunk)
                    check_expansion(self.path.stat().st_size, size, Position(self.label))
            except UnicodeError:
                raise self._encoding_error() from None

    def check_encoding(self) -> None:
        """Reads on, since a file that starts as plain ASCII may yet turn out not to be UTF-8."""
        if self.encoding != "utf-8" or self._is_stated:
            return
        size = 0
        with self._bytes() as stream:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                check_expansion(self.path.stat().st_size, size, Position(self.label))
                if not chunk.isascii():
                    self.encoding = "utf-8" if _has_utf8(chunk + stream.read(4)) else "cp1252"
                    return

    def _encoding_error(self) -> PipeproofError:
        with self._bytes() as stream:
            text = io.TextIOWrapper(stream, self.encoding, errors="replace")
            lines = enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH), ""), 1)
            try:
                number = next((number for number, line in lines if "\ufffd" in line), 0)
            except UnicodeError:
                number = 0
        message = f"this is not {self.encoding} text"
        return PipeproofError(message, Position(self.label, number), option_hint("encoding=NAME"))

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                yield stack.enter_context(self._open(stack))
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            message = f"the {self.compression} file is damaged or cut short: {error}"
            raise PipeproofError(message, Position(self.label)) from None

    def _open(self, stack: ExitStack) -> IO[bytes]:
        match self.compression:
            case None:
                return self.path.open("rb")
            case "gzip":
                with self.path.open("rb") as file:
                    packed = file.seek(max(0, self.path.stat().st_size - 4))
                    stated = int.from_bytes(file.read(), "little")
                if stated < packed * 1032:  # more than deflate can reach is the end of a damaged file
                    check_expansion(packed, stated, Position(self.label))
                return cast("IO[bytes]", gzip.open(self.path))
            case "bzip2":
                return bz2.open(self.path)
            case "xz":
                return lzma.open(self.path)
            case "zip":
                return self._only_member(stack.enter_context(zipfile.ZipFile(self.path)))
        raise PipeproofError(
            "zstd compression is not supported", Position(self.label), "Unpack the file first."
        )

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        members = [
            each
            for each in archive.infolist()
            if not each.is_dir() and not re.search(r"(^|/)\.", each.filename)
        ]
        if len(members) != 1:
            message = f"the archive holds {len(members)} files, and a table is one"
            raise PipeproofError(message, Position(self.label), "Unpack it first.")
        check_expansion(self.path.stat().st_size, members[0].file_size, Position(self.label))
        try:
            return archive.open(members[0])
        except (RuntimeError, NotImplementedError):
            message = "the archive is encrypted, or packed in an unknown way"
            raise PipeproofError(message, Position(self.label), "Unpack it first.") from None


def _encoding_of(start: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = (start[offset:200:2].count(0) for offset in (0, 1))
    if max(even, odd) > len(start[:200]) / 4 > min(even, odd) * 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8" if _has_utf8(start[:-3] if len(start) == _CHUNK else start) else "cp1252"


def _is_binary(start: bytes, encoding: str) -> bool:
    """A cell of real text may hold a NUL, but a header does not."""
    return b"\0" in (start.partition(b"\n")[0] if encoding == "utf-8" else start)


def _has_utf8(data: bytes) -> bool:
    """Whether the bytes are ASCII or mostly UTF-8. A stray byte in such a file is a fault, to be reported."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    return broken * 2 <= len(text) - len(text.encode("ascii", errors="ignore"))
