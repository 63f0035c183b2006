"""A stored trace: its graph, its tables, and the lineage of its rows. Rows count from 0."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.files import read_text, write_text
from pipeproof.lineage.journal import read_journal
from pipeproof.lineage.parquet import read_frame
from pipeproof.lineage.rows import Pairs, RowGraph, Rows, StoredRows

FORMAT = 1
RUN_FILE = "run.json"
SCRIPT_FILE = "trace/script.py"


class Trace:
    def __init__(self, folder: Path, run: dict[str, Any]) -> None:
        self.folder, self.run = folder, run
        self.journal = read_journal(folder, run["script"]["path"])
        self.graph = self.journal.graph
        self.saving_seconds = float(self.journal.end.get("saving", 0))  # of CPU, for writing tables
        # The last set stands for the rows of a value that has none.
        self._rows = RowGraph([*self.journal.row_sets, StoredRows(len(self.journal.row_sets), 0)])

    @property
    def status(self) -> str:
        """`complete`, `failed` or `interrupted`."""
        return str(self.run["status"])

    @property
    def exit_code(self) -> int | None:
        return self.run.get("exit_code")

    @property
    def notes(self) -> list[str]:
        return self.journal.notes

    @property
    def script_text(self) -> str:
        return read_text(self.folder / SCRIPT_FILE)

    def table_path(self, frame: int) -> Path | None:
        path = self.folder / "trace" / "frames" / f"{int(frame)}.parquet"
        return path if self.graph.frames[frame].table and path.is_file() else None

    def table(self, frame: int) -> Any:
        """A pandas frame, or None if no snapshot was kept."""
        path = self.table_path(frame)
        try:
            return read_frame(path) if path else None
        except Exception:  # each reader of Parquet has its own errors
            raise PipeproofError(
                "this table is damaged", Position(str(path)), "Trace the script again."
            ) from None

    def add_tables(self, fingerprints: Mapping[str, str]) -> None:
        """Makes these files of the folder the run's own, for a later trace to replace."""
        self.run["tables"] |= fingerprints
        self.save()

    def save(self) -> None:
        write_text(self.folder / RUN_FILE, json.dumps(self.run, indent=1) + "\n")

    def backward(self, frame: int, rows: Iterable[int] | None = None) -> Rows:
        """The rows of the sources that these rows come from."""
        return self._rows.backward(self._row_set(frame), rows)

    def forward(self, source: str, rows: Iterable[int], frame: int) -> Any:
        """The rows of the frame that these rows of a source reach."""
        return self._rows.forward(self._known(source), rows, self._row_set(frame))

    def pairs(self, frame: int, source: str) -> Pairs:
        """Each row of the frame beside each row of the source that it comes from."""
        self._known(source)
        return self._rows.pairs(self._row_set(frame), lambda rows: rows.source == source)

    def pairs_between(self, frame: int, earlier: int) -> Pairs:
        return self._rows.pairs(self._row_set(frame), lambda rows: rows.id == self._row_set(earlier))

    def shared_rows(self, one: int, other: int) -> Any:
        """The rows of `other` that are in `one` too. One that both only looked up does not count."""
        return self._rows.shared(self._row_set(one), self._row_set(other))

    def _row_set(self, frame: int) -> int:
        found = self.graph.frames[frame].row_set
        return len(self.journal.row_sets) if found is None else found

    def _known(self, source: str) -> str:
        names = [each.name for each in self.graph.sources]
        if source not in names:
            hint = did_you_mean(source, names) or f"It has: {', '.join(names)}."
            raise PipeproofError(f"the trace has no source {source!r}", hint=hint)
        return source


def run_file_of(folder: Path) -> dict[str, Any] | None:
    """That of a trace, in any format."""
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return run if isinstance(run, dict) and "trace" in run else None


def is_trace(folder: Path) -> bool:
    return run_file_of(folder) is not None or (folder / "trace" / "graph.jsonl").is_file()


def read_trace(folder: Path) -> Trace:
    run, position = run_file_of(folder), Position(str(folder / RUN_FILE))
    if run is None and not is_trace(folder):
        raise PipeproofError("this is not a trace", Position(str(folder)), "Make one with `pipeproof trace`.")
    try:
        if run and run["trace"] > FORMAT:
            message = f"this trace has format {run['trace']}, and this release reads up to {FORMAT}"
            raise PipeproofError(message, position, "Upgrade pipeproof.")
        if run and run["status"] and isinstance(run["tables"], dict):
            return Trace(folder, run)
    except (LookupError, TypeError):
        pass
    raise PipeproofError("this trace is damaged", position, "Trace the script again.")
