"""The local file that a URI stands for. Nothing is ever fetched."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import unquote

_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:")
_IN_WORKSPACE = re.compile(r"(?:platform:/(?:resource|plugin))?/([^/].*)")
is_sealed = ContextVar("is_sealed", default=False)
"""While it is set, no URI stands for a file: an uploaded model must not reach those of the server."""


def is_remote(uri: str) -> bool:
    if uri.startswith("file:"):
        uri = re.sub("^file:(//(?=/))?", "", uri)
    elif _SCHEME.match(uri):
        return not uri.startswith("platform:")
    return unquote(uri).replace("\\", "/").startswith("//")


def local_file(uri: str, referrer: Path) -> Path | None:
    """Only a regular file counts: reading a pipe or a device might never end."""
    if is_remote(uri) or is_sealed.get():
        return None
    return next((path for path in _candidates(unquote(uri), referrer) if os.path.isfile(path)), None)  # noqa: PTH113


def _candidates(location: str, referrer: Path) -> Iterator[Path]:
    location = re.sub("^file:(//(?=/))?", "", location)
    if not location.startswith("platform:"):
        yield Path(os.path.normpath(referrer.parent / location))
    if in_workspace := _IN_WORKSPACE.fullmatch(location):
        # Eclipse's workspace is unknown: try each folder above as the workspace, then as the project.
        folders = referrer.resolve().parents
        yield from (folder / in_workspace[1] for folder in folders)
        yield from (folder / in_workspace[1].partition("/")[2] for folder in folders)
        yield referrer.parent / Path(location).name
