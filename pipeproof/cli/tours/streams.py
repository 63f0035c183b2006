from __future__ import annotations

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import click

from pipeproof import demos
from pipeproof.cli.commands.catalog import command as catalog
from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.streams.channels.local_broker import LocalBroker

_DELIVERED = f"{demos.RUN}/ledger.jsonl"


def show(folder: Path) -> None:
    for package in ("nats", "sqlalchemy"):
        import_extra(package, "streams")
    run = folder.resolve() / demos.RUN
    broker, shell = LocalBroker(run / "broker"), _Shell(run / "catalog.db")
    shutil.rmtree(run, ignore_errors=True)
    with broker, contextlib.chdir(folder):
        shell.variables["NATS_PORT"] = str(broker.port)
        click.echo(f"$ nats-server -js -a 127.0.0.1 -p {broker.port} -sd {demos.RUN}/broker &")
        _tour(shell, broker.url)
    environment = run / "env"
    environment.touch(0o600)
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in shell.variables.items()]
    environment.write_text("".join(lines), encoding="utf-8")


def _tour(shell: _Shell, url: str) -> None:
    _heading("A catalog, and a token for each application")
    click.echo(f"$ export PIPEPROOF_CATALOG={demos.RUN}/catalog.db PIPEPROOF_TOKEN")
    shell.assign("PIPEPROOF_TOKEN", "init")
    for application in ("trading", "ledger", "quality"):
        shell.assign(application.upper(), f"app add {application}")

    _heading("The model becomes the contract of a channel, and the ledger takes a view of it")
    shell.run("register settlement.use")
    shell.run(f"channel add settlements Settlements --transport {url} --encoding json --provider trading")
    shell.run("view add settlements id settlement --consumer ledger")
    shell.run("grant settlements quality processor")

    _heading("Both sides validate")
    shell.run("publish settlements trades.jsonl --token $TRADING")
    click.echo(f"$ python legacy.py {url}")
    done = subprocess.run(
        [sys.executable, "-P", "legacy.py", url], capture_output=True, text=True, check=False
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise PipeproofError(f"the script failed: {cause}", Position("legacy.py"))
    shell.run(f"consume settlements -o {_DELIVERED} --token $LEDGER")
    click.echo(f"$ head -1 {_DELIVERED}")
    click.echo(Path(_DELIVERED).read_text(encoding="utf-8").partition("\n")[0])

    _heading("The quality processor stores the exceptions, and keeps the score")
    shell.run("process --token $QUALITY")
    shell.run("scores settlements")
    click.echo()


def _heading(text: str) -> None:
    click.secho(f"\n# {text}", bold=True)


class _Shell:
    """Shows each command of `pipeproof catalog`, and runs it here, on the demo's own catalog."""

    def __init__(self, location: Path) -> None:
        self.variables = {"PIPEPROOF_CATALOG": os.fspath(location)}

    def run(self, line: str) -> None:
        click.echo(f"$ pipeproof catalog {line}")
        with contextlib.redirect_stderr(sys.stdout):
            self._invoke(line)

    def assign(self, name: str, line: str) -> None:
        click.echo(f"$ {name}=$(pipeproof catalog {line})")
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
            self._invoke(line)
        self.variables[name] = output.getvalue().strip()

    def _invoke(self, line: str) -> None:
        words = Template(line).substitute(self.variables).split()
        words += ["--catalog", self.variables["PIPEPROOF_CATALOG"]]
        if "--token" not in words and "PIPEPROOF_TOKEN" in self.variables:
            words += ["--token", self.variables["PIPEPROOF_TOKEN"]]
        with contextlib.suppress(SystemExit):  # 1, for the records that are meant to be rejected
            catalog.main(words, standalone_mode=False)
