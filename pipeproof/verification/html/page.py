"""Fills the page's template. Its size grows with steps and failures, and never with rows or passed fields."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from textwrap import dedent

import jinja2

from pipeproof import texts
from pipeproof.verification import text_report
from pipeproof.verification.html import diagram
from pipeproof.verification.html.distributions import Bar, Panel, subject_of
from pipeproof.verification.report import Report, Status, Verdict

MOST_ROWS = 1000
_STATUSES: tuple[Status, ...] = ("failed", "warning", "skipped", "passed")
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Finding:
    """The conditions that broke on one field, or one that is about a whole table."""

    anchor: str
    verdicts: list[Verdict]
    panels: Sequence[Panel]

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(verdict.cause for verdict in self.verdicts if verdict.cause))

    def rows_of(self, verdict: Verdict) -> list[list[str]]:
        """Empty where an earlier condition has shown the same ones."""
        first = next(each for each in self.verdicts if each.examples == verdict.examples)
        return (
            text_report.example_table(verdict)[: MOST_ROWS + 1]
            if verdict.examples and first is verdict
            else []
        )


@dataclass(frozen=True)
class Chip:
    """All the conditions of a step that have one name and one status."""

    name: str
    status: str
    count: int
    detail: str
    anchor: str | None
    field: str | None
    """Of the first, unless it passed."""


def render_html(
    report: Report, panels: Mapping[Hashable, Sequence[Panel]] | None = None, *, is_framed: bool = False
) -> str:
    findings = {status: _findings(report, status, panels or {}) for status in _STATUSES[:2]}
    anchors = {
        id(verdict): finding.anchor
        for some in findings.values()
        for finding in some
        for verdict in finding.verdicts
    }
    inputs: dict[str, list[Verdict]] = {}
    for verdict in report.input_verdicts:
        inputs.setdefault(verdict.step, []).append(verdict)
    template = templates().get_template("page.html.jinja")
    return template.render(
        is_framed=is_framed,
        report=report,
        outcome="failed" if report.failures else "passed" if report.passed else "skipped",
        tally={status: len(report.having(status)) for status in _STATUSES},
        diagram=diagram.lay_out(report),
        inputs=inputs,
        chips=lambda verdicts, kind: _chips([each for each in verdicts if each.kind == kind], anchors),
        findings=findings,
        skipped=list(text_report.skipped_lines(report.having("skipped"))),
        interpreted=[verdict for verdict in report.conditions if verdict.interpreted],
        version=version("pipeproof"),
    )


def _findings(report: Report, status: Status, panels: Mapping[Hashable, Sequence[Panel]]) -> list[Finding]:
    groups: dict[Hashable, list[Verdict]] = {}
    for verdict in report.having(status):
        groups.setdefault(subject_of(verdict), []).append(verdict)
    return [
        Finding(
            f"{status}-{number}",
            sorted(verdicts, key=lambda each: each.kind != "inv"),
            panels.get(subject, ()),
        )
        for number, (subject, verdicts) in enumerate(groups.items(), 1)
    ]


def _chips(verdicts: Sequence[Verdict], anchors: Mapping[int, str]) -> list[Chip]:
    groups: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda each: _STATUSES.index(each.status)):
        groups.setdefault((verdict.name, verdict.status), []).append(verdict)
    chips = []
    for (name, status), some in groups.items():
        fields = [each.field for each in some if each.field]
        about = ", ".join([*fields[:8], *["..."] * (len(fields) > 8)])
        detail = ": ".join(filter(None, [status, about, some[0].message if status == "skipped" else None]))
        field = None if status == "passed" else some[0].field
        chips.append(Chip(name, status, len(some), detail, anchors.get(id(some[0])), field))
    return chips


def _shown(value: object) -> object:
    """Whatever the template prints. A control character, such as one that reverses text, is spelled out."""
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    text = value if len(value) <= _LONGEST_TEXT else f"{value[:_LONGEST_TEXT]}…"
    return texts.printable(text)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _lines(ocl: str) -> list[str]:
    first, _, rest = ocl.expandtabs().strip().partition("\n")
    return [first, *(f"  {line}" for line in dedent(rest).splitlines())]


def _share(count: int, most: int) -> float:
    """A percentage. A few rows among a million still show."""
    return max(round(100 * count / most, 1), 1.5) if count else 0


def _largest(*groups: Iterable[Sequence[Bar]]) -> int:
    bars = (bar for group in groups for some in group for bar in some)
    return max((max(bar.count, bar.expected or 0) for bar in bars), default=0)


def _plain(value: object) -> str:
    """A value of `run.json`, which anybody may have written."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": texts.counted,
        "cut": _cut,
        "does": text_report.what_it_does,
        "lines": _lines,
        "number": "{:,}".format,
        "place": text_report.place_of,
        "sample_text": text_report.sample_text,
        "plain": _plain,
        "sentence": text_report.sentence_of,
    }
    environment.globals |= {"box_width": diagram.BOX_WIDTH, "box_height": diagram.BOX_HEIGHT}
    environment.globals |= {"share": _share, "largest": _largest}
    return environment
