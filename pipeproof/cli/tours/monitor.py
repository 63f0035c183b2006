from __future__ import annotations

import json
import random
import shlex
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click

from pipeproof import demos, files
from pipeproof.cli import options
from pipeproof.errors import PipeproofError, Position
from pipeproof.monitor.reports import entry_text
from pipeproof.texts import counted

_DATABASE, _STATE, _LOG = (f"{demos.RUN}/{name}" for name in ("rentals.db", "state.db", "violations.jsonl"))
_CAPTURE = f"process.yaml --database {_DATABASE} --state {_STATE}"
_WATCH = f"pipeproof monitor {_CAPTURE} -o {_LOG}"


def show(folder: Path) -> None:
    (folder / demos.RUN).mkdir(exist_ok=True)
    for name in (_DATABASE, _STATE, _LOG):
        for ending in ("", "-wal", "-shm"):
            (folder / f"{name}{ending}").unlink(missing_ok=True)
    _run(folder, f"python app.py create {_DATABASE}")
    printed = _run(folder, f"pipeproof monitor setup {_CAPTURE}").splitlines()
    click.echo("\n".join([*(f"{line} ..." for line in printed if line.startswith("CREATE")), printed[-1]]))
    seeded, kills = _ride_and_kill(folder)
    _run(folder, _WATCH)
    entries = [json.loads(line) for line in files.read_text(folder / _LOG).splitlines()]
    click.echo("\nThe first two of its violations:\n")
    click.echo("".join(entry_text(each, "rental", options.paint) for each in entries[:2]), nl=False)
    reported = Counter((each.get("object"), each.get("transition"), each["name"]) for each in entries)
    made = Counter(map(tuple, seeded))
    click.echo(
        f"The writers made {counted(made.total(), 'fault')}, "
        f"and the monitor was killed {counted(kills, 'time')}.\n"
        f"It reported {reported.total()}: {(made - reported).total()} missed, "
        f"{(reported - made).total()} false or repeated.\n"
    )
    click.echo("A file of events is judged alike. This one has a torn line, and a pause that never ends.\n")
    click.echo(
        _run(folder, "pipeproof monitor process.yaml --events events.jsonl --table devices=devices.csv")
    )


def _start(folder: Path, command: str) -> subprocess.Popen[str]:
    program, *arguments = shlex.split(command)
    # -P: a file in the folder must not take the place of a library.
    line = [sys.executable, "-P", *["-m", "pipeproof"] * (program == "pipeproof"), *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(line, cwd=folder, stdout=pipe, stderr=pipe, text=True, errors="replace")


def _output(folder: Path, process: subprocess.Popen[str]) -> str:
    """Exit code 1 says that there are violations, which is what the demo is for."""
    output, errors = process.communicate()
    if process.returncode not in (0, 1) or "Traceback" in errors:
        cause = errors.strip().rpartition("\n")[2].strip()
        raise PipeproofError(f"a command of the demo failed: {cause}", Position(str(folder)))
    return output


def _run(folder: Path, command: str) -> str:
    click.echo(f"$ {command}")
    return _output(folder, _start(folder, command))


def _ride_and_kill(folder: Path) -> tuple[list[Any], int]:
    """The faults that the writers made, and how often the monitor was killed meanwhile."""
    ride, chance, kills = f"python app.py ride {_DATABASE}", random.Random(1), 0
    click.echo(f"$ {ride} &    # four writers, with rollbacks")
    click.echo(f"$ {_WATCH} --follow    # killed with SIGKILL, again and again")
    with _start(folder, ride) as writers:
        while writers.poll() is None:
            with _start(folder, f"{_WATCH} --follow") as monitor:
                try:
                    assert monitor.stderr
                    monitor.stderr.readline()  # it says when it has begun
                    time.sleep(chance.uniform(0, 0.4))
                finally:
                    monitor.kill()
            kills += 1
        return json.loads(_output(folder, writers)), kills
