"""Stored violations as text, JSON and JSON Lines. They come piece by piece, as there may be millions."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pipeproof.monitor.process import Process
from pipeproof.monitor.store import Store
from pipeproof.monitor.violations import MALFORMED, Entry
from pipeproof.texts import counted, printable, shortened
from pipeproof.verification.text_report import Paint, aligned, cell_text

FORMAT = 1


def plain(text: str, colour: str) -> str:
    return text


@dataclass(frozen=True)
class Report:
    process: Process
    store: Store
    seqs: range
    """The numbers of the stored entries that it covers."""
    changes: int

    @cached_property
    def tally(self) -> dict[tuple[str | None, str], int]:
        return self.store.tally(self.seqs)

    @property
    def malformed(self) -> int:
        return self.tally.get((None, MALFORMED), 0)

    @property
    def violations(self) -> int:
        return sum(self.tally.values()) - self.malformed

    @property
    def is_void(self) -> bool:
        """There were events, and none could be read."""
        return bool(self.malformed) and not self.changes and not self.violations

    @cached_property
    def off(self) -> list[str]:
        stored = self.store.switches()
        return [rule for rule, is_on in self.process.switches().items() if not stored.get(rule, is_on)]

    def counts_by_switch(self) -> dict[str, int]:
        """The violations of each rule that the model has now."""
        counts = dict.fromkeys(self.process.switches(), 0)
        for (transition, name), count in self.tally.items():
            if switch := next((each for each in (f"{transition}.{name}", name) if each in counts), None):
                counts[switch] += count
        return counts

    def entries(self, malformed: bool | None = None) -> Iterator[Entry]:
        return self.store.entries(self.seqs, by_time=True, malformed=malformed)

    def summary(self) -> str:
        outcome = "FAILED" if self.violations else "NOTHING CHECKED" if self.is_void else "PASSED"
        parts = [f"{outcome}: {counted(self.violations, 'violation')} in {counted(self.changes, 'change')}."]
        parts += [f"Passed over: {counted(self.malformed, 'malformed event')}."] * bool(self.malformed)
        parts += [f"Switched off: {', '.join(self.off)}."] * bool(self.off)
        return printable(" ".join(parts))


def as_text(report: Report, paint: Paint = plain) -> Iterator[str]:
    for entry in report.entries():
        yield entry_text(entry, report.process.name, paint)
    yield f"{report.summary()}\n"


def as_json(report: Report) -> Iterator[str]:
    head = {
        "format": FORMAT,
        "process": report.process.name,
        "passed": not (report.violations or report.is_void),
        "complete": not (report.malformed or report.off),
        "changes": report.changes,
        "off": report.off,
    }
    yield _json(head).removesuffix("}")
    for key, entries in (("violations", report.entries(False)), ("malformed", report.entries(True))):
        yield f',\n "{key}": ['
        for number, entry in enumerate(entries):
            yield f"{',' * bool(number)}\n  {_json(entry)}"
        yield "]"
    yield "}\n"


def entry_line(entry: Entry) -> str:
    return _json(entry | {"format": FORMAT}) + "\n"


def _json(value: object) -> str:
    """A lone surrogate, which JSON can spell and UTF-8 cannot, stays an escape."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def subject_of(entry: Entry, process: str) -> str:
    if entry["name"] == MALFORMED:
        return "event"
    names = entry["object"] if isinstance(entry["object"], list) else [entry["object"]]
    return f"{process} {'/'.join(map(str, names))}"


def place_of(entry: Entry) -> str:
    places = [f"{key} {entry[key]}" for key in ("line", "record") if key in entry]
    return ", ".join([*filter(None, [entry.get("time")]), *places])


def fields_of(entry: Entry) -> list[str]:
    """Those that the violation is about, and those that the change touched."""
    before, after = entry["before"], entry["after"]
    if before and after:
        return [name for name in after if name in entry["fields"] or before.get(name) != after[name]]
    return entry["fields"] or [name for name, cell in (before or after).items() if cell is not None]


def entry_text(entry: Entry, process: str, paint: Paint = plain) -> str:
    if entry["name"] == MALFORMED:
        place = place_of(entry) or "event"
        return f"{paint(MALFORMED, 'yellow')} {printable(place)}: {printable(entry['message'])}\n\n"
    heading = ", ".join(filter(None, [subject_of(entry, process), entry["transition"]]))
    lines = [f"{entry['message']} [{entry['name']}]"]
    lines += [" ".join(entry["ocl"].split())] if entry["ocl"] else []
    sides = [side for side in ("before", "after") if entry[side]]
    if fields := fields_of(entry):
        rows = [[printable(name), *(shortened(cell_text(entry[s][name])) for s in sides)] for name in fields]
        lines += aligned([["", *sides], *rows])
    head = f"{paint('FAILED', 'red')} {paint(printable(heading), 'bold')}, at {printable(place_of(entry))}"
    return "".join(_indented(head, map(printable, lines)))


def _indented(head: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"{head}\n"
    yield from (f"  {line}\n" for line in lines)
    yield "\n"
