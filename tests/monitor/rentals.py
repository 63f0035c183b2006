"""The models, events and running monitors that the tests share."""

import json
import runpy
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from pipeproof import demos

DEMO = Path(demos.__file__).parent / "monitor"
APP = SimpleNamespace(**runpy.run_path(str(DEMO / "app.py")))
MODEL = """\
pipeproof: 1
process: rental
object:
  table: rentals
  id: id
  fields: {id: {type: integer}, status: {type: string}, pauseMinutes: {type: integer}, deviceCode: {type: string}}
transitions:
  - {name: start, to: riding, when: "status = 'riding'"}
  - {name: pause, from: riding, to: paused, when: "status = 'pause'",
     post: {sameDevice: "deviceCode = deviceCode@pre"}}
  - {name: resume, from: paused, to: riding, when: "status = 'riding'", within: 30m,
     post: {counted: "pauseMinutes > pauseMinutes@pre"}}
  - {name: finish, from: riding, to: finished, when: "status = 'finished'"}
"""
DEVICES = """\
references:
  devices: {fields: {code: string}}
invariants:
  known: "devices->exists(d | d.code = deviceCode)"
"""


def at(minute):
    return (datetime(2026, 1, 5, 10) + timedelta(minutes=minute)).isoformat() + "Z"


def event(minute, id, status, minutes=0, device="S1", op=None, **more):
    row = {"id": id, "status": status, "pauseMinutes": minutes, "deviceCode": device, **more}
    return json.dumps({"time": at(minute), "row": row} | ({"op": op} if op else {}))


def append(path, *lines):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def triples(entries):
    return [(each["object"], each["transition"], each["name"]) for each in entries]


def found(result):
    assert result.exit_code in (0, 1), result.output
    violations = json.loads(result.stdout)["violations"]
    assert result.exit_code == bool(violations)
    return triples(violations)


def logged(path):
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.02)


@contextmanager
def following(*arguments):
    """A monitor in a process of its own, once it has begun. It is killed at the end, if it still runs."""
    command = [sys.executable, "-m", "pipeproof", "monitor", *map(str, arguments), "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "note: following" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process
        finally:
            process.kill()
