"""The four uses of a trace: compliance, linting, versioning and poisoning."""

from __future__ import annotations

import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from pipeproof.cli import UNUSABLE_INPUT, options
from pipeproof.errors import PipeproofError

_TOUR = {
    "Compliance and linting: does personal data reach the model, and is its test a fair one?": [
        "trace train.py -o run",
        "lineage run --tag postcode=pii",
    ],
    "Versioning: the least age goes from 18 to 21, and then to 30. Is it still the same model?": [
        "trace train.py -o run-21 -- 21",
        "diff run run-21",
        "trace train.py -o run-30 -- 30",
        "diff run run-30",
    ],
    "Poisoning: the north branch is trusted. Do the rows of another make the model worse on its loans?": [
        "lineage run --poisoning branch --trusted north",
    ],
}


def show(folder: Path) -> None:
    if find_spec("sklearn") is None:
        click.echo("\nThe demo's script needs scikit-learn. Run `pip install scikit-learn`, and then:\n")
        click.echo("".join(f"    pipeproof {line}\n" for lines in _TOUR.values() for line in lines))
        return
    for question, lines in _TOUR.items():
        click.echo(f"\n{options.paint(f'# {question}', 'bold')}")
        for line in lines:
            click.echo(f"\n$ pipeproof {line}")
            click.echo(_output_of(line, folder), nl=False)
    click.echo()


def _output_of(line: str, folder: Path) -> str:
    # -P: a file in the folder must not take the place of a library.
    command = [sys.executable, "-P", "-m", "pipeproof", *shlex.split(line)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode >= UNUSABLE_INPUT or (done.returncode and line.startswith("trace")):
        raise PipeproofError(f"`pipeproof {line}` failed", hint=done.stderr.strip().rpartition("\n")[2])
    return done.stdout
