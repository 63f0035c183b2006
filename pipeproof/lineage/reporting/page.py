"""The report as one page that needs no other file, and holds no cell of the data."""

from __future__ import annotations

from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import jinja2

from pipeproof.lineage.findings import ADVICE
from pipeproof.lineage.graph import Frame, Operation
from pipeproof.lineage.reporting import drawing, text
from pipeproof.lineage.reporting.report import Model, Report
from pipeproof.verification.html.page import templates

_MOST_STEPS = 200
_MOST_DRAWN = 40


def render_html(report: Report) -> str:
    shared = templates()
    assert shared.loader
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(__package__, "templates"), shared.loader])
    numbered = list(enumerate(report.models, 1))
    groups = [
        list(group)
        for _, group in groupby(
            numbered, lambda pair: (pair[1].fits[0].features, text.facts_of(report, pair[1]))
        )
    ]
    return (
        shared.overlay(loader=loader)
        .get_template("lineage.html.jinja")
        .render(
            report=report,
            title=Path(report.graph.script).name,
            groups=groups,
            most_drawn=_MOST_DRAWN,
            advice=ADVICE,
            drawing=drawing,
            text=text,
            steps=lambda model: _steps(report, model),
            version=version("pipeproof"),
        )
    )


def _steps(report: Report, model: Model) -> list[tuple[Operation, Frame]]:
    """The last operation of each line on the way to a model."""
    graph = report.graph
    by_line = {
        (each.file, each.line): each for each in graph.history(*drawing.frames_of(model)) if each.outputs
    }
    return [(each, graph.frames[each.outputs[0]]) for each in by_line.values()][-_MOST_STEPS:]
