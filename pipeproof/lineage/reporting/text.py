"""The report for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from pipeproof.lineage.findings import ADVICE, Finding
from pipeproof.lineage.graph import Lineage, Operation
from pipeproof.lineage.reporting.report import Model, Report
from pipeproof.texts import counted, printable

if TYPE_CHECKING:
    from pipeproof.lineage.row_queries import Answer

_MOST_LISTED = 40


def render_text(report: Report, paint: Callable[[str, str], str] = lambda text, colour: text) -> str:
    blocks = []
    for facts, models in groupby(report.models, lambda model: facts_of(report, model)):
        headings = [
            paint(printable(f"{place_of(model.operation)}: {model.name}"), "bold") for model in models
        ]
        blocks.append([*headings, *(printable(f"  {name:<9} {text}") for name, text in facts)])
    blocks += [
        [
            printable(
                f"{place_of(each)}: unknown. {each.call} is not in the knowledge base, and may train a model."
            )
        ]
        for each in report.unknown_learners
    ]
    if report.answers:
        blocks.append([printable(sentence_of(answer)) for answer in report.answers])
    for finding, places in alike(report):
        word = paint("FAILED", "red") if finding.certain else paint("POSSIBLE", "yellow")
        heading = printable(f"{finding.rule}, {places}")
        blocks.append([f"{word} {heading}", f"  {printable(finding.message)}", f"  {ADVICE[finding.rule]}"])
    return "\n\n".join("\n".join(block) for block in [*blocks, [summary(report)]]) + "\n"


def alike(report: Report) -> list[tuple[Finding, str]]:
    """Findings that differ only in their place are shown once, with all their places."""
    groups: dict[object, list[Finding]] = {}
    for finding in report.findings:
        groups.setdefault((finding.rule, finding.certain, finding.message), []).append(finding)
    return [(some[0], listing([place_of(each) for each in some])) for some in groups.values()]


def summary(report: Report) -> str:
    certain = sum(finding.certain for finding in report.findings)
    possible = len(report.findings) - certain
    parts = [counted(certain, "certain finding")] * bool(certain) + [
        counted(possible, "possible finding")
    ] * bool(possible)
    advice = (
        " `pipeproof trace` settles what the text leaves open."
        if possible and not report.graph.traced
        else ""
    )
    return f"{counted(len(report.models), 'model')}, {', '.join(parts) or 'no findings'}.{advice}"


def place_of(located: Operation | Finding) -> str:
    line = f"{located.file}, line {located.line}" if located.file else f"line {located.line}"
    return f"{line} (cell {located.cell})" if located.cell else line


def facts_of(report: Report, model: Model) -> list[tuple[str, str]]:
    def columns(lineage: Lineage) -> str:
        sure = report.names(lineage.origins)
        possible = [name for name in report.names(lineage.possible) if name not in sure]
        parts = [
            listing(sure),
            "unknown" if lineage.unknown else "",
            f"perhaps {listing(possible)}" if possible else "",
        ]
        return "; ".join(filter(None, parts)) or "none"

    reaching = model.reaching
    sources = [
        name for name in report.sources if any(o.source == name for o in reaching.origins | reaching.possible)
    ]
    tags = [
        f"{tag}: {listing([n if sure else f'perhaps {n}' for n, sure in names.items()])}"
        for tag, names in model.tags.items()
    ]
    tags += [f"{tag}: {counted(count, 'row')}" for tag, count in model.tagged_rows.items()]
    left_out = [name for name in report.left_out(model) if name not in report.names(model.labels.origins)]
    facts = [
        ("features", columns(model.features)),
        ("labels", columns(model.labels)),
        ("left out", listing(left_out)),
        (
            "from",
            listing(sources)
            + (f" ({counted(model.rows, 'training row')})" if model.rows is not None else ""),
        ),
        ("tags", "; ".join(tags)),
        ("unknown", listing([f"{each.call} on {place_of(each)}" for each in report.unknown(model)])),
    ]
    return [(name, text.strip()) for name, text in facts if text]


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def sentence_of(answer: Answer) -> str:
    training = f"training {_rows(answer.training_rows)} of line {answer.model}"
    source = f"{answer.source} {_rows(answer.source_rows)}"
    if not answer.training_rows:
        training = f"no training row of line {answer.model}"
    sentence = f"{training} <- {source}" if answer.direction == "backward" else f"{source} -> {training}"
    return sentence if answer.complete else f"{sentence}; an unknown call may hide more"


def _rows(rows: Sequence[int]) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {listing(list(_runs(rows)))}" if rows else "rows"


def _runs(rows: Sequence[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        first, *rest = (row for _, row in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
