"""A library as files, as a folder and as an archive."""

from __future__ import annotations

import gzip
import importlib
import io
import json
import re
import tarfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean, refuse_newer
from pipeproof.files import read_text, replacing
from pipeproof.streams.records.avro import plain_names
from pipeproof.streams.records.model import RecordModel

TARGETS = ("dim-python", "dim-java", "dim-typescript")
FIRST_VERSION = "1.0.0"
MANIFEST = ".pipeproof-library.json"
"""Lists the generated files, which alone a later generation may replace or remove."""
FORMAT = 1

_OWN_FOLDER = "Give the library a folder of its own."
_NUMBER = "(?:0|[1-9][0-9]{0,8})"


@dataclass(frozen=True)
class Archive:
    filename: str
    content: bytes
    media_type: str = "application/gzip"


def library_files(model: RecordModel, target: str, version: str = FIRST_VERSION) -> dict[str, str]:
    """The text of each file, by its path within the library."""
    if target not in TARGETS:
        hint = did_you_mean(target, TARGETS) or f"There are: {', '.join(TARGETS)}."
        raise PipeproofError(f"there is no library target {target!r}", hint=hint)
    if not re.fullmatch(rf"{_NUMBER}(\.{_NUMBER}){{0,2}}", version):
        raise PipeproofError(f"{version!r} is no version", hint="Write it like 1.2.0.")
    language = importlib.import_module(f"{__package__}.{target.removeprefix('dim-')}")
    files: dict[str, str] = language.files(model, version + ".0" * (2 - version.count(".")))
    manifest = {"format": FORMAT, "target": target, "files": sorted(files)}
    return {**files, MANIFEST: json.dumps(manifest, indent=1) + "\n"}


def library_archive(model: RecordModel, target: str, version: str = FIRST_VERSION) -> Archive:
    """The sources as a `.tar.gz`. The same model always gives the same bytes."""
    files = library_files(model, target, version)
    name = f"{plain_names([model.name])[model.name].lower()}-{target.removeprefix('dim-')}-{version}"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, text in sorted(files.items()):
            member, content = tarfile.TarInfo(f"{name}/{path}"), text.encode()
            member.size, member.mtime = len(content), 946_684_800  # a wheel can hold no date before 1980
            archive.addfile(member, io.BytesIO(content))
    return Archive(f"{name}.tar.gz", gzip.compress(packed.getvalue(), mtime=0))


def write_library(files: dict[str, str], folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise PipeproofError("this is a file, and a library needs a folder", Position(str(folder)))
    earlier = _generated_in(folder, json.loads(files[MANIFEST])["target"])
    for name in files:
        if name not in earlier and (folder / name).exists():
            message = "this file is not from a generated library, and would be overwritten"
            raise PipeproofError(message, Position(str(folder / name)), _OWN_FOLDER)
    with ExitStack() as all_or_none:
        for name, text in files.items():
            all_or_none.enter_context(replacing(folder / name)).write_bytes(text.encode())
    for stale in (folder / name for name in earlier - files.keys()):
        with suppress(OSError):
            if stale.resolve().is_relative_to(folder.resolve()):
                stale.unlink()


def _generated_in(folder: Path, target: str) -> set[str]:
    path = folder / MANIFEST
    if not path.is_file():
        return set()
    try:
        manifest = json.loads(read_text(path))
        refuse_newer("the library", manifest["format"], FORMAT, Position(str(path)))
        if manifest["target"] != target:
            message = f"this folder holds a {manifest['target']} library"
            raise PipeproofError(message, Position(str(folder)), _OWN_FOLDER)
        return {MANIFEST, *map(str, manifest["files"])}
    except (ValueError, LookupError, TypeError):
        raise PipeproofError("this file is damaged", Position(str(path)), "Use an empty folder.") from None
