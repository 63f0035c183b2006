"""The knowledge base: what each call does to columns and to rows. It drives both analyses."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

from pipeproof.lineage.knowledge.entries import Entry

__all__ = ["Entry", "Knowledge", "load_knowledge"]

# Classes that share their methods are described once, under the name on the right.
_OWNERS = {
    "pandas.DataFrameGroupBy": "pandas.GroupBy",
    "pandas.SeriesGroupBy": "pandas.GroupBy",
    "pandas.BaseWindow": "pandas.Window",
    "pandas.Properties": "pandas.DatetimeProperties",
    "pandas.CategoricalAccessor": "pandas.DatetimeProperties",
    "pandas.ExtensionArray": "numpy.ndarray",
    "scipy._spbase": "numpy.ndarray",
}


class Knowledge:
    """Every lookup gives None for what nobody has described."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {entry.name: entry for entry in entries}
        self._by_last_name: dict[str, list[Entry]] = {}
        for entry in self._entries.values():
            self._by_last_name.setdefault(entry.name.rpartition(".")[2], []).append(entry)
        self._owners: dict[type, tuple[str, ...]] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def named(self, name: str) -> Entry | None:
        """By the name that a script imports it under: `pandas.read_csv`, `pandas.DataFrame.dropna`."""
        return self._entries.get(name)

    def of_callable(self, function: object) -> Entry | None:
        """For a live function or class."""
        name = getattr(function, "__name__", None)
        for entry in self._by_last_name.get(name, ()) if isinstance(name, str) else ():
            module = sys.modules.get(entry.name.rpartition(".")[0])
            if module and vars(module).get(str(name)) is function:
                return entry
        return None

    def of_estimator(self, estimator: object) -> Entry | None:
        """For a live object's class. A model's subclass is a model; other subclasses are unknown."""
        for cls in type(estimator).__mro__:
            entry = self.of_callable(cls)
            if entry and entry.kind:
                return entry if cls is type(estimator) or entry.kind == "model" else None
        return None

    def of_member(self, receiver: object, name: str) -> Entry | None:
        """For a method or attribute of a live object."""
        if type(receiver) not in self._owners:
            self._owners[type(receiver)] = tuple(self._owner_names(receiver))
        for owner in self._owners[type(receiver)]:
            if entry := self._entries.get(f"{owner}.{name}"):
                return entry
        return None

    def _owner_names(self, receiver: object) -> Iterator[str]:
        for cls in type(receiver).__mro__:
            name = f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"
            yield _OWNERS.get(name, name)
            yield f"{cls.__module__}.{cls.__name__}"
        if entry := self.of_estimator(receiver):
            yield entry.name
            yield "splitter" if entry.kind == "splitter" else "estimator"


def _read(paths: Iterable[Path]) -> tuple[Entry, ...]:
    # A traced script is handed the entries, and should not pay for importing the YAML reader.
    from pipeproof.lineage.knowledge.reading import read_entries

    return tuple(entry for path in paths for entry in read_entries(path))


@cache
def _built_in() -> tuple[Entry, ...]:
    from pipeproof.ocl.parsetables import remembered

    folder = Path(__file__).parent
    files = sorted(folder.glob("*.yaml"))
    identity = repr([path.read_bytes() for path in (*files, folder / "entries.py", folder / "reading.py")])
    return cast("tuple[Entry, ...]", remembered(identity, cast(Any, lambda: _read(files))))


def load_knowledge(extra: Iterable[Path] = ()) -> Knowledge:
    """What is built in, and then the user's files, whose entries replace those of the same name."""
    return Knowledge([*_built_in(), *_read(extra)])
