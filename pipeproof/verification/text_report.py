"""The report for a terminal: a grid of the steps, then each failure in a sentence, with some of its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import ROUND_CEILING, Context
from itertools import groupby

from pipeproof.texts import counted, printable, shortened
from pipeproof.verification.report import Example, Report, StepReport, Verdict

Paint = Callable[[str, str], str]
_MARKS = {"failed": "FAILED", "warning": "warning", "skipped": "skipped", "passed": "ok"}
_COLOURS = {"failed": "red", "warning": "yellow", "skipped": "bright_black", "passed": "green"}
_COLUMNS = {"pre": "pre", "post": "post", "inv": "invariants"}
_MOST_LISTED = 3


def cell_text(cell: object) -> str:
    if cell is None:
        return "missing"
    if isinstance(cell, str):
        return f'"{printable(cell)}"'
    return str(cell).lower() if isinstance(cell, bool) else printable(str(cell))


def summary(report: Report) -> str:
    steps = f"{report.checked_steps} of {counted(len(report.steps), 'step')} checked"
    tally = Counter(verdict.status for verdict in report.conditions)
    parts = [f"{tally['failed']:,} failed"] * bool(tally["failed"]) + [f"{tally['passed']:,} passed"]
    parts += [counted(tally["warning"], "warning")] * bool(tally["warning"])
    parts += [f"{tally['skipped']:,} skipped"] * bool(tally["skipped"])
    bound = sample_text(report)
    return f"{_outcome(report)}: {steps}. Conditions: {', '.join(parts)}.{bound and ' '}{bound}"


def _outcome(report: Report) -> str:
    if not report.passed:
        return "FAILED" if report.failures else "NOTHING CHECKED"
    return "NO FAULT IN THE SAMPLE" if report.sample else "PASSED"


def sample_text(report: Report) -> str:
    if not (sample := report.sample):
        return ""
    conditions = counted(sum(bool(each.sampled) for each in report.conditions), "condition")
    percent = Context(prec=2, rounding=ROUND_CEILING).create_decimal(100 * sample["bound"]).normalize()
    return (
        f"{conditions} saw only {counted(sample['rows'], 'random row')} (seed {sample['seed']}): for each, "
        f"at most {percent:f}% of rows violate, at {sample['confidence']:.0%} confidence."
    )


def example_columns(examples: Sequence[Example]) -> list[dict[str, object]]:
    """Each example as one flat row, under the headings that a reader sees."""
    rows = []
    for example in examples:
        row: dict[str, object] = {key: example[key] for key in ("table", "row", "value") if key in example}
        row |= {"input row": example["inputRow"]} if "inputRow" in example else {}
        row |= {f"{name} (before)": cell for name, cell in example.get("earlier", {}).items()}
        row |= {
            f"{name} " if name in _OWN_HEADINGS else name: cell
            for name, cell in (example.get("cells") or example.get("key", {})).items()
        }
        rows.append(
            row
            | {
                key: example[key]
                for key in ("before", "expected", "after")
                if key in example and "cells" not in example
            }
        )
    return rows


_OWN_HEADINGS = ("table", "row", "value", "input row", "before", "expected", "after")


def example_table(verdict: Verdict) -> list[list[str]]:
    """The headings, then a line of printable cells for each example."""
    rows = example_columns(verdict.examples)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    headings.sort(key=lambda heading: heading != "table")

    def text(row: dict[str, object], heading: str) -> str:
        if heading == "table":
            return printable(str(row.get(heading, verdict.table or verdict.step)))
        return cell_text(row[heading]) if heading in row else ""

    return [list(map(printable, headings)), *([text(row, each) for each in headings] for row in rows)]


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)) for line in lines]


def failure_text(report: Report, verdict: Verdict) -> str:
    """One failure or warning, without the line that names its place."""
    return "\n".join(list(_Text(report, lambda text, colour: text)._failure([verdict]))[1:])


def render_text(report: Report, paint: Paint = lambda text, colour: text) -> str:
    return "".join(f"{line.rstrip()}\n" for line in _Text(report, paint).lines())


class _Text:
    def __init__(self, report: Report, paint: Paint) -> None:
        self.report, self.paint = report, paint

    def lines(self) -> Iterator[str]:
        report = self.report
        yield from self._grid()
        for _, group in groupby(
            report.failures, lambda each: (each.step, each.position, each.field, each.target, each.table)
        ):
            yield ""
            yield from self._failure(list(group))
        warnings = [
            f"{place_of(each)}: {each.message}{_extent(each)} [{each.name}]"
            for each in report.having("warning")
        ]
        yield from self._section("Warnings", "warning", [*report.warnings, *warnings])
        yield from self._section("Skipped", "skipped", skipped_lines(report.having("skipped")))
        interpreted = (
            f"{place_of(each)}: {each.interpreted} [{each.name}]"
            for each in report.conditions
            if each.interpreted
        )
        yield from self._section("Interpreted, not compiled to SQL", "skipped", interpreted)
        yield ""
        yield self.paint(summary(report), "red" if not report.passed else "green")

    def _grid(self) -> Iterator[str]:
        sizes = {table.name: table.rows for table in self.report.tables}
        rows = [["step", "does", "rows", *_COLUMNS.values()]]
        colours = [["bold"] * len(rows[0])]
        for step in self.report.steps:
            cells = [_tally([each for each in step.verdicts if each.kind == kind]) for kind in _COLUMNS]
            size = " + ".join(f"{sizes[name]:,}" if name in sizes else "-" for name in step.tables)
            rows.append([printable(step.name), what_it_does(step), size, *(text for text, _ in cells)])
            colours.append(["", "", "", *(colour for _, colour in cells)])
        widths = [max(len(row[place]) for row in rows) for place in range(len(rows[0]))]
        for row, tints in zip(rows, colours, strict=True):
            padded = [
                cell.rjust(w) if place == 2 else cell.ljust(w)
                for place, (cell, w) in enumerate(zip(row, widths, strict=True))
            ]
            yield "  ".join(
                self.paint(cell, tint) if tint else cell for cell, tint in zip(padded, tints, strict=True)
            )

    def _failure(self, verdicts: list[Verdict]) -> Iterator[str]:
        """The conditions on one field often break on the same rows, which are then shown once."""
        yield f"{self.paint('FAILED', 'red')} {self.paint(place_of(verdicts[0]), 'bold')}"
        verdicts = sorted(verdicts, key=lambda each: each.kind != "inv")
        is_one_field = verdicts[0].field is not None
        shown: list[list[Example]] = []
        causes: set[str | None] = {None}
        for verdict in verdicts:
            names = ", ".join(printable(str(each["value"])) for each in verdict.examples if "value" in each)
            listed = (
                f": {names}{', and more' * (verdict.violations > len(verdict.examples))}"
                if names
                else _extent(verdict)
            )
            yield f"  {printable(sentence_of(verdict))}{listed}. [{verdict.name}]"
            if verdict.cause not in causes:
                yield f"  Likely cause: {printable(verdict.cause or '')}"
                causes.add(verdict.cause)
            if (
                verdict.examples
                and not names
                and verdict.examples not in shown
                and not (is_one_field and shown)
            ):
                yield from self._table(verdict)
                shown.append(verdict.examples)
        if verdicts[0].suspects:
            steps = printable(", ".join(verdicts[0].suspects))
            yield f"  Earlier tables were not saved, so the fault is in one of these steps: {steps}."

    def _table(self, verdict: Verdict) -> Iterator[str]:
        header, *rows = aligned([list(map(shortened, line)) for line in example_table(verdict)])
        yield "    " + self.paint(header, "bright_black")
        yield from (f"    {row}" for row in rows)

    def _section(self, title: str, status: str, lines: Iterable[str]) -> Iterator[str]:
        if lines := list(lines):
            yield ""
            yield self.paint(title, _COLOURS[status])
            yield from (f"  {printable(line)}" for line in lines)


def sentence_of(verdict: Verdict) -> str:
    message = verdict.message or ""
    starts_with_name = any(name and message.startswith(name) for name in (verdict.field, verdict.target))
    return message if starts_with_name else message[:1].upper() + message[1:]


def _extent(verdict: Verdict) -> str:
    return f" ({counted(verdict.violations, 'row')})" if verdict.counts_rows else ""


def place_of(verdict: Verdict) -> str:
    step = f"{verdict.step}/{verdict.table}" if verdict.table else verdict.step
    return printable(f"{step}, {verdict.field}" if verdict.field else step)


def what_it_does(step: StepReport) -> str:
    kinds = list(dict.fromkeys(step.transformations))
    return ", ".join(kinds) if len(kinds) <= 2 else f"{kinds[0]} and {len(kinds) - 1} more"


def _tally(verdicts: Sequence[Verdict]) -> tuple[str, str]:
    for status, mark in _MARKS.items():
        if count := sum(verdict.status == status for verdict in verdicts):
            mark = "sample ok" if status == "passed" and any(each.sampled for each in verdicts) else mark
            return mark if count == len(verdicts) else f"{mark} {count}/{len(verdicts)}", _COLOURS[status]
    return "-", ""


def skipped_lines(verdicts: Sequence[Verdict]) -> Iterator[str]:
    names: dict[tuple[str, str | None], list[str]] = {}
    for verdict in verdicts:
        names.setdefault((verdict.step, verdict.message), []).append(verdict.name)
    for (step, reason), some in names.items():
        distinct = list(dict.fromkeys(some))
        which = ", ".join(distinct) if len(distinct) <= _MOST_LISTED else counted(len(some), "condition")
        yield f"{step}: {reason} [{which}]"
