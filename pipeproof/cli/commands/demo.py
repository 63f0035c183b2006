from __future__ import annotations

import shlex
from pathlib import Path

import click

from pipeproof import demos
from pipeproof.cli import options


@click.command("demo", epilog=f"NAME is one of: {', '.join(demos.names())}.")
@click.argument("name", default=demos.DEFAULT)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="DIR",
    help="The folder to write.  [default: pipeproof-demo, or pipeproof-demo-NAME]",
)
def command(name: str, output: Path | None) -> None:
    """Write an example to a folder, run it and verify it."""
    from pipeproof.verification import text_report
    from pipeproof.verification.verifier import Options, verify

    output = output or Path("pipeproof-demo" if name == demos.DEFAULT else f"pipeproof-demo-{name}")
    demos.write(name, output)
    click.echo(f"$ cd {shlex.quote(str(output))}\n$ python {demos.SCRIPT} {demos.RUN}")
    demos.run_script(output)
    click.echo(f"$ pipeproof verify {demos.MODEL} {demos.RUN}\n")
    report = verify(options.load_plan(output / demos.MODEL, ()), output / demos.RUN, {}, Options())
    click.echo(text_report.render_text(report, options.paint))
    click.echo(demos.advice(output), nl=False)
