"""Where a table is: a path, or the URL of a database."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from pipeproof.errors import PipeproofError, Position
from pipeproof.tables.dialect import Dialect

_SCHEME = re.compile(r"([A-Za-z]\w+)(?:[+:]\w+)?://")
_FILE_SCHEMES = ("duckdb", "sqlite")


@dataclass(frozen=True)
class Url:
    label: str
    """The URL without its user, its password and its parameters."""
    dialect: Dialect
    path: Path | None = None
    server: str = field(default="", repr=False)
    """What libpq needs to connect."""


def is_url(location: object) -> bool:
    return isinstance(location, str) and _SCHEME.match(location) is not None


def member_of(path: Path) -> tuple[Path, str] | None:
    """For `archive!/name`: the archive, and the name in it. A real file of that name goes first."""
    archive, mark, name = path.as_posix().partition("!/")
    return (Path(archive), name) if mark and os.path.isfile(archive) and not os.path.exists(path) else None  # noqa: PTH110, PTH113


def is_absent(location: object) -> bool:
    """Whether it is a path at which there is nothing."""
    if not isinstance(location, str | os.PathLike) or is_url(location):
        return False
    return not os.path.exists(location) and member_of(Path(location)) is None  # noqa: PTH110


def resolve_location(location: str, folder: Path) -> str | Path:
    """A location that a model states, with a relative path taken from the model's folder."""
    if not is_url(location):
        return folder / location
    scheme, _, rest = location.partition(":///")
    if scheme not in _FILE_SCHEMES or rest.startswith("/"):
        return location
    return f"{scheme}:///{quote(folder.as_posix())}/{rest}"


def portable_location(location: str, folder: Path) -> tuple[str, Dialect]:
    """A location as a model in this folder states it, without credentials, and the options of its URL."""
    url = parse_url(location) if is_url(location) else Url(location, Dialect(), Path(location))
    if url.path is None:
        return url.label, url.dialect
    path = url.path.parent.resolve() / url.path.name
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix(), url.dialect
    except ValueError:  # on another drive
        return path.as_posix(), url.dialect


def parse_url(text: str) -> Url:
    start = _SCHEME.match(text)
    assert start is not None
    scheme, rest = start[1].lower(), text[start.end() :]
    address, _, parameters = rest.partition("?")
    options, others = {}, []
    for parameter in filter(None, parameters.split("&")):
        key, _, value = parameter.partition("=")
        if key in ("table", "query"):
            options[key] = unquote(value)
        else:
            others.append(parameter)
    dialect = Dialect.from_options(options)
    if scheme in _FILE_SCHEMES:
        label = f"{scheme}://{address}"
        if others or not address.startswith("/"):
            hint = (
                f"Write it as {scheme}:///relative/path?table=NAME, with four slashes for an absolute path."
            )
            raise PipeproofError("this URL is not understood", Position(f"{scheme}://..."), hint)
        return Url(label, dialect.merged(Dialect(format=scheme)), Path(unquote(address[1:])))
    if scheme not in ("postgres", "postgresql"):
        hint = "A table is a local file or folder, or has a duckdb, sqlite or postgresql URL."
        raise PipeproofError("this kind of URL is not supported", Position(f"{scheme}://..."), hint)
    if "@" in re.sub(r"^[^/?@]*@", "", rest):  # where a password ends is unclear, so none of it may be shown
        hint = "Write @ as %40, / as %2F and ? as %3F within a value. Better still, set PGPASSWORD."
        raise PipeproofError("this URL is ambiguous", Position(f"{scheme}://..."), hint)
    server = f"postgresql://{address}" + ("?" + "&".join(others) if others else "")
    return Url(f"postgresql://{address.rpartition('@')[2]}", dialect, server=server)
