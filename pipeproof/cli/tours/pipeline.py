from __future__ import annotations

from pathlib import Path

import click

from pipeproof import demos
from pipeproof.cli import options
from pipeproof.verification import text_report
from pipeproof.verification.verifier import verify


def show(folder: Path) -> None:
    click.echo(f"$ python {demos.SCRIPT} {demos.RUN}")
    demos.run_script(folder)
    click.echo(f"$ pipeproof verify {demos.MODEL} {demos.RUN}\n")
    report = verify(options.load_plan(folder / demos.MODEL, ()), folder / demos.RUN)
    click.echo(text_report.render_text(report, options.paint))
