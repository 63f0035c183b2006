"""Keeps a model's relative paths right when it is written to another folder."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath
from urllib.parse import quote, unquote

from pipeproof.errors import PipeproofError
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import Document
from pipeproof.metamodel.outline import Entries, Scalar, as_entries, as_text
from pipeproof.metamodel.to_outline import to_outline
from pipeproof.tables.locations import is_url
from pipeproof.transforms.params import fill


def relocate(document: Document, path: Path) -> None:
    """Makes `document` the model of a file at `path`, which names the same tables and folders."""
    old, new = document.folder.resolve(), path.parent.resolve()
    document.path = path
    if old == new:
        return
    declared = as_entries(to_outline(document).get("params")).entries
    defaults = {
        name: node.get("default") if isinstance(node, Entries) else node for name, node in declared.items()
    }

    def moved(location: str) -> str:
        usual: str | None
        try:
            usual = as_text(fill(Scalar(location), {name: node for name, node in defaults.items() if node}))
        except PipeproofError:
            usual = None if location.startswith("${") else location
        if usual is None or (location.startswith("${") and is_url(usual)):
            document.notes.append(
                f"the path {location!r} is kept as it is: a relative one now starts at {new}"
            )
        return location if usual is None else moved_location(location, usual, old, new)

    for table in document.pipeline.inputs:
        table.path = table.path and moved(table.path)
    for setting in document.pipeline.settings:
        if setting.name == "library":
            for folder in setting.members if isinstance(setting, classes.ParameterGroup) else [setting]:
                if isinstance(folder, classes.PrimitiveValue) and folder.value:
                    folder.value = moved(folder.value)


def moved_location(location: str, usual: str, old: Path, new: Path) -> str:
    """`usual` is the location with the defaults of its parameters filled in."""
    if not is_url(usual):
        is_absolute = usual.startswith("/") or PureWindowsPath(usual).is_absolute()
        return location if is_absolute else _relative(location, old, new)
    scheme, _, rest = location.partition(":///")
    if scheme not in ("duckdb", "sqlite") or usual.partition(":///")[2].startswith("/"):
        return location
    file, mark, options = rest.partition("?")
    return f"{scheme}:///{quote(_relative(unquote(file), old, new), safe='/${}')}{mark}{options}"


def _relative(location: str, old: Path, new: Path) -> str:
    start, base = (str(folder).replace("${", "$${") for folder in (old, new))
    try:
        return Path(os.path.relpath(Path(start, location), base)).as_posix()
    except ValueError:  # on another drive
        return Path(start, location).as_posix()
