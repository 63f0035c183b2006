"""Where the violations of `monitor` go, and when."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import click

from pipeproof import files
from pipeproof.cli import UNUSABLE_INPUT, options
from pipeproof.errors import PipeproofError
from pipeproof.monitor import journal, reports
from pipeproof.monitor.process import Process
from pipeproof.monitor.reports import Report
from pipeproof.monitor.store import Store

_REWRITTEN_EVERY = 2.0  # seconds


@dataclass(frozen=True)
class Output:
    format: str
    path: Path | None
    strict: bool

    def write(self, report: Report) -> None:
        pieces = self._pieces(report)
        if self.path is None:
            for piece in pieces:
                click.echo(piece, nl=False)
            return
        with (
            files.replacing(self.path) as scratch,
            scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            file.writelines(pieces)

    def _pieces(self, report: Report) -> Iterable[str]:
        match self.format:
            case "json":
                return reports.as_json(report)
            case "jsonl":
                return map(reports.entry_line, report.store.entries(report.seqs))
            case "html":
                from pipeproof.monitor.page import as_html

                return [as_html(report)]
        return reports.as_text(report, reports.plain if self.path else options.paint)

    def conclude(self, report: Report) -> int:
        """The exit code, and a summary where standard output has none."""
        if self.path or (report.malformed and self.format != "text"):
            click.echo(report.summary(), err=True)
        if report.is_void:
            hint = 'Each line is one event: {"time": "2026-01-05T10:00:00Z", "row": {...}}'
            click.echo(f"error: no event could be read\n  {hint}", err=True)
            return UNUSABLE_INPUT
        return int(bool(report.violations or (self.strict and report.malformed)))


class Publisher:
    """Hands on what the store has gained. An entry counts as reported only once it is out."""

    def __init__(self, output: Output, process: Process, store: Store, follows: bool) -> None:
        if follows and output.format == "html" and not output.path:
            raise PipeproofError("a page that follows the process needs a file", hint="Name it with -o.")
        self._output, self._process, self._store, self._follows = output, process, store, follows
        self._first = self._next = int(store.fact("reported", 0)) + 1
        is_file = output.path is not None and (output.path.is_file() or not output.path.exists())
        self._journal = output.path if output.format == "jsonl" and is_file else None
        self._is_live = follows and (output.path is None or not is_file)
        self._rewritten_at = float("-inf")
        if self._journal and store.path is None:
            files.write_text(self._journal, "")
        elif self._journal:
            journal.append(self._journal, store, range(self._first, self._first))

    def after_batch(self) -> None:
        fresh = range(self._next, self._store.last_seq() + 1)
        if self._journal and fresh:
            journal.append(self._journal, self._store, fresh)
        elif self._is_live and fresh:
            self._print(fresh)
        elif self._follows and not (self._journal or self._is_live) and self._is_stale(fresh):
            self._output.write(self._whole())
            self._rewritten_at = time.monotonic()
        else:
            return
        self._mark(fresh)

    def _is_stale(self, fresh: range) -> bool:
        waited = time.monotonic() - self._rewritten_at
        return waited > _REWRITTEN_EVERY * (1 if fresh else 30)

    def _print(self, seqs: range) -> None:
        """JSON that has no end is JSON Lines."""
        is_text, name = self._output.format == "text", self._process.name
        with click.open_file(self._output.path or "-", "a") as file:
            for entry in self._store.entries(seqs):
                text = (
                    reports.entry_text(entry, name, options.paint) if is_text else reports.entry_line(entry)
                )
                click.echo(text, file, nl=False)

    def _mark(self, seqs: range) -> None:
        if seqs:
            self._next = seqs.stop
            self._store.set_facts(reported=seqs[-1])
            self._store.commit()

    def _whole(self) -> Report:
        return whole_report(self._process, self._store)

    def finish(self, changes: int) -> int:
        """Standard output and the exit code tell of this run. A file that is rewritten tells of all runs."""
        own = Report(self._process, self._store, range(self._first, self._store.last_seq() + 1), changes)
        if self._journal or self._is_live:
            self.after_batch()
        else:
            self._output.write(self._whole() if self._output.path else own)
            self._mark(own.seqs)
        if self._is_live and self._output.format == "text" and not self._output.path:
            click.echo(own.summary())
        if self._first > 1:
            options.note(f"the state has {self._first - 1:,} more from earlier runs: see `monitor report`")
        return self._output.conclude(own)


def whole_report(process: Process, store: Store) -> Report:
    return Report(process, store, range(1, store.last_seq() + 1), store.fact("changes", 0))
