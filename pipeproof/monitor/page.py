"""The HTML report. It counts every violation, and shows the latest."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version

import jinja2

from pipeproof.monitor import reports
from pipeproof.monitor.process import WITHIN
from pipeproof.monitor.reports import Report
from pipeproof.verification.html.page import templates
from pipeproof.verification.text_report import cell_text

MOST_SHOWN = 500


def as_html(report: Report) -> str:
    transitions = report.process.transitions
    checks = {
        each.name: [*(r.name for r in each.rules), *[WITHIN] * bool(each.within)] for each in transitions
    }
    own = {f"{transition}.{name}" for transition, names in checks.items() for name in names}
    counts = report.counts_by_switch()
    return _template().render(
        report=report,
        outcome="failed" if report.violations else "skipped" if report.is_void else "passed",
        checks=checks,
        elsewhere=[name for name in counts if name not in own],
        counts=counts,
        violations=report.store.latest(report.seqs, MOST_SHOWN, malformed=False),
        malformed=report.store.latest(report.seqs, MOST_SHOWN, malformed=True),
        version=version("pipeproof"),
    )


@cache
def _template() -> jinja2.Template:
    shared = templates()
    assert shared.loader
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(__package__, "templates"), shared.loader])
    helpers = {"subject_of": reports.subject_of, "place_of": reports.place_of, "fields_of": reports.fields_of}
    return shared.overlay(loader=loader).get_template(
        "monitor.html.jinja", globals=helpers | {"cell": cell_text}
    )
