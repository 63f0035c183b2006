from __future__ import annotations

import shlex
from pathlib import Path

import click

from pipeproof import demos
from pipeproof.cli import options, tours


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
    """Write an example to a folder, run it, and say what to try next."""
    output = output or Path("pipeproof-demo" if name == demos.DEFAULT else f"pipeproof-demo-{name}")
    demos.write(name, output)
    click.echo(f"$ cd {shlex.quote(str(output))}")
    tours.show(name, output)
    click.echo(demos.advice(output), nl=False)
