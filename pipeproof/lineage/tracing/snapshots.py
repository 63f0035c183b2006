"""Copies of the script's tables, held in memory up to a budget and then written to the run."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pipeproof.lineage.graph import Frame
from pipeproof.lineage.journal import JournalWriter
from pipeproof.lineage.parquet import write_frame
from pipeproof.lineage.tracing.values import PANDAS, is_sparse, name_of

_DENSE_CELLS = 5_000_000
_WIDEST = 2000


class Snapshots:
    """With copy-on-write, a shallow copy of a frame costs nothing until the script changes the frame."""

    def __init__(self, folder: Path, journal: JournalWriter, budget: int | None) -> None:
        self.folder, self.journal, self.budget = folder, journal, budget
        copies_on_write = (
            int(pd.__version__.partition(".")[0]) >= 3 or pd.get_option("mode.copy_on_write") is True
        )
        self.is_exposed = not copies_on_write
        self.seconds = 0.0  # of CPU, spent writing
        self._held: dict[int, tuple[Frame, Any]] = {}
        self._taken: set[int] = set()
        self._bytes = 0

    def take(self, frame: Frame, value: Any) -> None:
        if self.budget is None or frame.id in self._taken or not _is_storable(value):
            return
        self._taken.add(frame.id)
        size = _bytes_of(value)
        if self._bytes + size > self.budget:
            self.save()
        if size > self.budget:
            self._write(frame, value)
            return
        copy = value.copy(deep=self.is_exposed) if isinstance(value, PANDAS) else value.copy()
        self._held[frame.id] = frame, copy
        self._bytes += size

    def expose(self) -> None:
        """The script can write to a frame's memory, behind the back of copy-on-write."""
        if not self.is_exposed:
            self.is_exposed = True
            self.save()

    def save(self, only: Collection[int] | None = None) -> None:
        while self._held:
            frame, value = self._held.pop(next(iter(self._held)))
            if only is None or frame.id in only:
                self._write(frame, value)
        self._bytes = 0

    def _write(self, frame: Frame, value: Any) -> None:
        start = time.process_time()
        name = f"trace/frames/{frame.id}.parquet"
        try:
            write_frame(_as_frame(frame, value), self.folder / name)
            self.journal.change("frame", frame.id, table=name)
        except Exception as error:  # a full disk or an odd cell must not stop the script
            self.journal.note(
                f"the table of frame {frame.id} could not be saved: {getattr(error, 'message', error)}"
            )
        self.seconds += time.process_time() - start


def _is_storable(value: Any) -> bool:
    shape: Sequence[int] = (len(value),) if isinstance(value, list) else value.shape
    if len(shape) > 2 or (len(shape) == 2 and not 0 < shape[1] <= _WIDEST):
        return False
    return not is_sparse(value) or math.prod(shape) <= _DENSE_CELLS


def _bytes_of(value: Any) -> int:
    """Memory that versions share counts for each, so this errs on the safe side."""
    if isinstance(value, pd.DataFrame):
        is_small = len(value) < 10_000  # asking takes longer than such a frame is worth
        return 16 * int(value.size) if is_small else int(value.memory_usage(index=False).sum())
    if isinstance(value, list):
        return 8 * len(value)
    return 12 * int(value.nnz) if is_sparse(value) else int(value.nbytes)


def _as_frame(frame: Frame, value: Any) -> Any:
    names = [column.name for column in frame.columns]
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray) or (
        isinstance(value, list) and len(names) == 1
    ):
        table = pd.Series(value).to_frame()
    else:
        table = pd.DataFrame(value.toarray() if is_sparse(value) else value, copy=False)
    cells = [column.reset_index(drop=True) for _, column in table.items()]
    levels = [
        (name_of(label), pd.Series(table.index.get_level_values(at)))
        for at, label in enumerate(table.index.names)
        if label is not None and name_of(label) not in names
    ]
    found: dict[str, Any] = {}
    for name, column in [*levels, *zip(names, cells, strict=True)]:
        while name in found:
            name += "'"
        found[name] = column
    return pd.DataFrame(found, copy=False)
