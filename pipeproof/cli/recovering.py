"""What `trace` does once the script has ended: it recovers a model, and verifies against the user's."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from pipeproof import texts
from pipeproof.cli import options
from pipeproof.files import write_text
from pipeproof.lineage.recovery.run import MODEL, complete_run
from pipeproof.verification import text_report

if TYPE_CHECKING:
    from pipeproof.lineage.trace import Trace
    from pipeproof.transforms.plan import Plan

REPORT = "trace/report.json"


def after_trace(trace: Trace, plan: Plan | None = None) -> int:
    """The exit code of the verification, and 0 without a model."""
    outcome = complete_run(trace, plan)
    if recovered := outcome.recovered:
        steps = texts.counted(recovered.steps, "step")
        options.note(f"{trace.folder / MODEL} has {steps}, {recovered.custom_steps or 'none'} of them custom")
    if not (checked := outcome.checked):
        return 0
    finite = json.loads(json.dumps(checked.as_json()), parse_constant=lambda name: str(float(name)))
    write_text(trace.folder / REPORT, json.dumps(finite, indent=1, ensure_ascii=False) + "\n")
    *body, summary = text_report.render_text(checked.report, options.paint).splitlines()
    blames = list(checked.lines())
    click.echo("\n".join([*body, *blames, *[""] * bool(blames), summary]))
    return checked.report.exit_code()
