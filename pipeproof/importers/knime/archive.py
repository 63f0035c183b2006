"""The files of a workflow, in a `.knwf` archive or a folder. Nothing is unpacked to disk."""

from __future__ import annotations

import lzma
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeproof.errors import PipeproofError, Position

WORKFLOW_FILE = "workflow.knime"
MOST_MEMBERS = 100_000
MOST_UNPACKED = 1 << 30
MOST_GROWTH = 200
MOST_IN_ONE_FILE = 32 << 20
MOST_IN_SETTINGS = 256 << 20

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError)


class Files:
    """Names are relative to the folder that holds `workflow.knime`, with `/` between their parts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.resolve().name
        self._bytes_read = 0

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def location(self, name: str) -> str:
        """The path by which a model beside the workflow names one of its files."""
        return f"{self.path.name or '.'}/{name}"

    def position(self, name: str, line: int = 0) -> Position:
        return Position(str(self.path / name), line)

    def within(self, folder: str, name: str) -> str:
        """A file that a settings file in `folder` names."""
        joined = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
        if _leaves_folder(name) or "\0" in name:
            raise self.refusal(f"the path {name!r} leaves the workflow's folder")
        return joined

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise self.refusal(f"the workflow is damaged: it lacks {name!r}")
        try:
            data = self._read(name, MOST_IN_ONE_FILE + 1)
        except _DAMAGE as error:
            raise self.refusal(f"the workflow is damaged: cannot read {name!r}: {error}") from None
        self._bytes_read += len(data)
        if len(data) > MOST_IN_ONE_FILE:
            raise self.refusal(f"{name!r} is larger than the limit of {MOST_IN_ONE_FILE >> 20} MiB")
        if self._bytes_read > MOST_IN_SETTINGS:
            raise self.refusal(f"the settings are larger than the limit of {MOST_IN_SETTINGS >> 20} MiB")
        return data

    def refusal(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, Position(str(self.path)), hint)

    def _read(self, name: str, size: int) -> bytes:
        if not (self.path / name).resolve().is_relative_to(self.path.resolve()):
            raise self.refusal(f"the link {name!r} leaves the workflow's folder")
        with (self.path / name).open("rb") as file:
            return file.read(size)


class _Archive(Files):
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        super().__init__(path)
        self._archive = archive
        self._members = {each.filename.replace("\\", "/"): each for each in archive.infolist()}
        self._check(archive.infolist())
        self._top = self._top_folder()
        self.name = posixpath.basename(self._top.rstrip("/")) or path.stem

    def _check(self, members: list[zipfile.ZipInfo]) -> None:
        if len(members) > MOST_MEMBERS:
            raise self.refusal(f"the archive has more than the limit of {MOST_MEMBERS:,} files")
        for member in members:
            if _leaves_folder(member.filename):
                raise self.refusal(f"the path {member.filename!r} leaves the archive's folder")
        limit = max(MOST_UNPACKED, MOST_GROWTH * self.path.stat().st_size)
        # An unpacker stops at the stated size, so a false one cannot get past this.
        if sum(member.file_size for member in members) > limit:
            stated = f"{MOST_UNPACKED >> 30} GiB, or {MOST_GROWTH} times its size if that is more"
            raise self.refusal(f"the archive expands past the limit of {stated}")

    def _top_folder(self) -> str:
        found = [name for name in self._members if posixpath.basename(name) == WORKFLOW_FILE]
        folders = sorted((name.removesuffix(WORKFLOW_FILE) for name in found), key=len)
        if not folders:
            raise self.refusal(f"this is no KNIME workflow: the archive has no {WORKFLOW_FILE}")
        if not all(folder.startswith(folders[0]) for folder in folders):
            raise self.refusal("the archive holds several workflows", "Export one from KNIME, as a .knwf.")
        return folders[0]

    def has(self, name: str) -> bool:
        return self._top + name in self._members

    def location(self, name: str) -> str:
        return f"{self.path.name}!/{self._top}{name}"

    def position(self, name: str, line: int = 0) -> Position:
        return Position(f"{self.path}!/{self._top}{name}", line)

    def _read(self, name: str, size: int) -> bytes:
        member = self._members[self._top + name]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # The other unpackers cannot be held to a size.
            raise self.refusal(f"{name!r} is packed by a method that KNIME does not use")
        with self._archive.open(member) as file:
            return file.read(size)


def _leaves_folder(name: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", name)) or ".." in re.split(r"[/\\]", name)


@contextmanager
def open_workflow(path: Path) -> Iterator[Files]:
    if path.is_dir():
        yield Files(path)
        return
    try:
        archive = zipfile.ZipFile(path)
    except (FileNotFoundError, PermissionError) as error:
        raise PipeproofError(f"cannot read the file: {error.strerror}", Position(str(path))) from None
    except _DAMAGE as error:
        message = f"the archive is damaged, or is no .knwf file: {error}"
        raise PipeproofError(message, Position(str(path)), "Export it from KNIME again.") from None
    with archive:
        yield _Archive(path, archive)
