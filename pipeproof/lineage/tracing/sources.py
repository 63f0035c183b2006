"""Where data enters the script: files, queries, built-in data sets and tables that it makes itself."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage, Origin, Source
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import Outputs
from pipeproof.lineage.tracing.values import PANDAS, State, extent, is_table, name_of, names_in

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.recording import Recorder

# Two reads of one place give the same rows only if they agree on these.
_PICKING_ROWS = (
    "skiprows",
    "header",
    "sheet_name",
    "key",
    "params",
    "filters",
    "where",
    "comment",
    "skip_header",
)
_SECRET = re.compile(r"(?<=://)[^/@\s]*@|(?<=\?)\S*$")


def without_secrets(text: str) -> str:
    return _SECRET.sub("", text) if re.match(r"[\w+]+://", text) else text


@dataclass
class Chunks:
    """A reader that gives a file in parts."""

    call: Call
    offset: int = 0


class Sources:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._rows: dict[object, RowSet] = {}
        self._names: set[str] = set()
        self._written: dict[object, State] = {}
        self._digests: dict[object, str] = {}

    def wrote(self, call: Call) -> None:
        """So that lineage goes on where the script reads its own file back."""
        if (version := _version(call.get("path"))) and call.get("mode", "w") == "w":
            self._written[version] = call.main

    def read(self, call: Call, result: Any, chunks: Chunks | None = None) -> Outputs:
        given = call.get("path")
        path: Any = getattr(given, "name", None) if hasattr(given, "read") else given
        version = _version(path)
        if (written := self._written.get(version)) and isinstance(result, pd.DataFrame) and not chunks:
            call.states[id(call.get("path"))] = written
            return [(result, _read_back(call, written, result))]
        is_named = isinstance(path, str | os.PathLike) or type(path).__name__ == "TextClause"
        is_bunch = bool(call.entry and call.entry.returns == "bunch")
        name = without_secrets(" ".join(str(path).split())) if is_named else call.name.rpartition(".")[2]
        if not is_named and not is_bunch:
            name = f"{name} at line {call.site.place.span[0]}"
        key = (version or name, repr([call.get(each) for each in _PICKING_ROWS]) if is_named else None)
        location = str(Path(path).resolve()) if version else None
        if is_bunch:
            return self._bunch(call, name, result)
        parts = [("", result)] if is_table(result) else result.items() if isinstance(result, dict) else ()
        outputs = []
        for part, table in parts:
            is_repeatable = bool(version or chunks)
            rows = self._source(
                call, f"{name}#{part}" if part != "" else name, (key, part) if is_repeatable else None
            )
            if version and rows.source and (source := self.recorder.pending_source(rows.source)):
                source.location, source.fingerprint = location, self._digest(path, version)
            start, size = chunks.offset if chunks else 0, extent(table)[0]
            if chunks or rows.size not in (0, size):
                rows = self._part(rows, start, size)
            rows.size = size
            outputs.append((table, self._state(table, self._name_of(rows), rows)))
            if chunks:
                chunks.offset += size
        return outputs

    def _part(self, rows: RowSet, start: int, size: int) -> RowSet:
        """A read in chunks, or with `nrows`, sees a run of the source's rows."""
        whole = RowSet(start + size, source=rows.source)
        return RowSet(size, [rowsets.Link(whole, "copy", size, 0, start)])

    @staticmethod
    def _name_of(rows: RowSet) -> str:
        return rows.source or rows.links[0].parent.source or ""

    def made(self, call: Call, value: Any, name: str, column: str | None = None) -> State:
        """`column` names the only one of a flat array."""
        rows = self._source(call, name, None)
        rows.size = extent(value)[0]
        names = [column] if column and extent(value)[1] == 1 else None
        return self._state(value, self._name_of(rows), rows, names)

    def _source(self, call: Call, name: str, key: object) -> RowSet:
        if key is not None and key in self._rows:
            return self._rows[key]
        unique, count = name, 1
        while unique in self._names:
            count += 1
            unique = f"{name} ({count})" if count < 1000 else f"{name} ({len(self._names)})"
        self._names.add(unique)
        self.recorder.expect_source(Source(unique, -1, call.site.place.span[0]))
        rows = self._rows[key] = RowSet(0, source=unique)
        return rows

    def _digest(self, path: Any, version: object) -> str:
        if version not in self._digests:
            with Path(path).open("rb") as file:
                self._digests[version] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[version]

    @staticmethod
    def _state(value: Any, source: str, rows: RowSet, names: Sequence[str] | None = None) -> State:
        def of(name: str) -> Lineage:
            return Lineage(frozenset({Origin(source, name)}))

        names = names_in(value) or names or [str(at) for at in range(extent(value)[1])]
        labels = value.index.names if isinstance(value, PANDAS) else []
        levels = [Lineage() if label is None else of(name_of(label)) for label in labels]
        return state_for(value, [Column(name, of(name)) for name in names], rows, levels)

    def _bunch(self, call: Call, name: str, result: Any) -> Outputs:
        """scikit-learn's data sets: the features, the target and perhaps a frame of both."""
        is_pair = isinstance(result, tuple)
        data, target = result[:2] if is_pair else (result.get("data"), result.get("target"))
        described = result
        if is_pair and call.name.rpartition(".")[2].startswith("load_"):
            described = call.replay({}, return_X_y=False)
        features = described.get("feature_names") if isinstance(described, dict) else None
        rows = self._source(call, name, name)
        rows.size = extent(data)[0]
        targets = ["target"] if np.ndim(target) == 1 else [f"target{at}" for at in range(extent(target)[1])]
        named = [(data, None if features is None else list(map(str, features))), (target, targets)]
        named += [] if is_pair else [(result.get("frame"), None)]
        source = self._name_of(rows)
        return [(table, self._state(table, source, rows, names)) for table, names in named if is_table(table)]


def _version(path: Any) -> object:
    """Changes when the file does. None for anything but a plain file."""
    try:
        status = Path(path).expanduser().stat()
    except (OSError, TypeError, ValueError, RuntimeError):
        return None
    return (
        (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns) if Path(path).is_file() else None
    )


def _read_back(call: Call, written: State, result: Any) -> State:
    if written.rows is None:
        raise Unknown
    lineages = [
        written.named(name) or (written.level(0) if name == "Unnamed: 0" else call.unknown)
        for name in names_in(result) or ()
    ]
    is_whole = len(result) == written.rows.size
    levels = [written.named(name) or Lineage() for name in result.index.names]
    return state_for(
        result, lineages, written.rows if is_whole else rowsets.unknown_rows(len(result)), levels
    )
