"""`trace/graph.jsonl`: the graph, as one record a line.

It is written while the script runs, so whatever ends the script, the lines so far are a graph.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.lineage.graph import Column, Fit, Frame, Graph, Lineage, Operation, Origin, Source, Use
from pipeproof.lineage.parquet import read_frame, write_frame
from pipeproof.lineage.rows import StoredLink, StoredRows

NAME = "trace/graph.jsonl"
_INLINE_ROWS = 200  # a longer link has a Parquet file of its own


class JournalWriter:
    def __init__(self, folder: Path, clean: Callable[[Lineage], Lineage]) -> None:
        self._folder, self._clean = folder, clean
        self._file = (folder / NAME).open("ab", buffering=0)  # so that a forked process has nothing to flush
        self._lines: list[str] = []
        self._lineages: dict[Lineage, int] = {}

    def _add(self, kind: str, content: dict[str, Any], *, flush: bool = False) -> None:
        self._lines.append(json.dumps({kind: content}, separators=(",", ":"), default=str) + "\n")
        if flush:
            lines, self._lines = self._lines, []
            self._file.write("".join(lines).encode())

    def _columns(self, columns: list[Column]) -> list[tuple[str, int]]:
        for lineage in {id(column.lineage): column.lineage for column in columns}.values():
            if lineage not in self._lineages:
                self._lineages[lineage] = len(self._lineages)
                self._add(
                    "lineage", {name: sorted(each) for name, each in vars(self._clean(lineage)).items()}
                )
        return [(name, self._lineages[lineage]) for name, lineage in columns]

    def frame(self, frame: Frame) -> None:
        self._add("frame", vars(frame) | {"columns": self._columns(frame.columns)})

    def operation(self, operation: Operation) -> None:
        """Comes after the records that belong to it."""
        self._add("operation", vars(operation), flush=True)

    def source(self, source: Source) -> None:
        self._add("source", vars(source))

    def fit(self, fit: Fit) -> None:
        self._add(
            "fit", vars(fit) | {"features": self._columns(fit.features), "labels": self._columns(fit.labels)}
        )

    def use(self, fit: int, use: Use) -> None:
        self._add("use", {"fit": fit, **vars(use)})

    def change(self, kind: str, id: int, **fields: Any) -> None:
        self._add("change", {"of": kind, "id": id, **fields}, flush=True)

    def note(self, text: str, details: str | None = None) -> None:
        self._add("note", {"text": text, "details": details}, flush=True)

    def rows(self, rows: StoredRows) -> None:
        links = []
        for place, link in enumerate(rows.links):
            ends = {"row": link.rows, "parent_row": link.parent_rows}
            listed = {name: end for name, end in ends.items() if not isinstance(end, int)}
            if listed and link.count > _INLINE_ROWS:
                import pandas as pd

                write_frame(pd.DataFrame(listed, copy=False), _link_path(self._folder, rows.id, place))
                ends |= dict.fromkeys(listed)
            else:
                ends |= {name: end.tolist() for name, end in listed.items()}
            links.append([link.parent, link.how, link.count, *ends.values()])
        self._add("rows", vars(rows) | {"links": links})

    def close(self, saving: float) -> None:
        """`saving` is the CPU time that writing the tables took."""
        modules = sorted({name.partition(".")[0] for name in list(sys.modules)} - sys.stdlib_module_names)
        self._add("end", {"modules": modules, "saving": saving}, flush=True)


def _link_path(folder: Path, rows: int, place: int) -> Path:
    return folder / "trace" / "links" / f"{int(rows)}-{place}.parquet"


@dataclass
class Journal:
    graph: Graph
    row_sets: list[StoredRows] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    end: dict[str, Any] = field(default_factory=dict)


def read_journal(folder: Path, script: str) -> Journal:
    journal, path = Journal(Graph(script, traced=True)), folder / NAME
    lineages: list[Lineage] = []
    number = 0
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                if line.endswith(b"\n"):  # or else the process was killed while it wrote
                    ((kind, content),) = json.loads(line).items()
                    _take(journal, lineages, folder, kind, content)
    except OSError as error:
        raise PipeproofError(f"cannot read the trace: {error.strerror}", Position(str(path))) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise PipeproofError(
            "this trace is damaged", Position(str(path), number), "Trace the script again."
        ) from None
    return _without_loose_ends(journal)


def _take(
    journal: Journal, lineages: list[Lineage], folder: Path, kind: str, content: dict[str, Any]
) -> None:
    def resolve(*names: str) -> None:
        for name in names:
            content[name] = [Column(column, lineages[lineage]) for column, lineage in content[name]]

    graph = journal.graph
    match kind:
        case "lineage":
            origins, possible = (
                frozenset(Origin(*o) for o in content[name]) for name in ("origins", "possible")
            )
            lineages.append(Lineage(origins, possible, frozenset(content["unknown"])))
        case "frame":
            resolve("columns")
            graph.frames.append(Frame(**content))
        case "operation":
            content["span"] = tuple(content["span"])
            graph.operations.append(Operation(**content))
        case "source":
            graph.sources.append(Source(**content))
        case "fit":
            resolve("features", "labels")
            graph.fits.append(Fit(**content))
        case "use":
            graph.fits[content.pop("fit")].uses.append(Use(**content))
        case "change":
            changed = graph.frames if content.pop("of") == "frame" else graph.fits
            vars(changed[content["id"]]).update(content)
        case "rows":
            links = content["links"] = [StoredLink(*link) for link in content["links"]]
            for place, link in enumerate(links):
                if link.rows is None or link.parent_rows is None:
                    link.load = partial(_read_link, _link_path(folder, content["id"], place))
            journal.row_sets.append(StoredRows(**content))
        case "note":
            journal.notes.append(content["text"])
        case "end":
            journal.end = content


def _read_link(path: Path) -> Any:
    try:
        return read_frame(path)
    except Exception:  # each reader of Parquet has its own errors
        message = "this part of the trace is absent or damaged"
        raise PipeproofError(message, Position(str(path)), "Trace the script again.") from None


def _without_loose_ends(journal: Journal) -> Journal:
    graph, count = journal.graph, len(journal.graph.operations)
    graph.frames = [frame for frame in graph.frames if frame.operation < count]
    graph.sources = [source for source in graph.sources if source.frame < len(graph.frames)]
    graph.fits = [fit for fit in graph.fits if fit.operation < count]
    for fit in graph.fits:
        fit.uses = [use for use in fit.uses if use.operation < count]
    return journal
