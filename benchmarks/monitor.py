"""The monitor on the scooter rental with all its rules: its speed, its memory, and what it costs the writers.

    python benchmarks/monitor.py [SCALE]

Times are of whole processes. The peer for speed is a script with the same rules written by hand in Python,
which keeps nothing on disk. The peer for the writers is the same work with no capture. PostgreSQL is measured
where its server and the development dependencies are installed.
"""

from __future__ import annotations

import json
import os
import random
import runpy
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DEMO = ROOT / "pipeproof/demos/monitor"
APP = SimpleNamespace(**runpy.run_path(str(DEMO / "app.py")))
MONITOR = [sys.executable, "-m", "pipeproof", "monitor"]
MODEL = DEMO / "process.yaml"
REPEATS = 3
BY_HAND = """
import json, sys
from datetime import datetime
last, faults, devices = {}, 0, {f"S{n}" for n in range(50)}
when = lambda text: text and datetime.fromisoformat(text)
for line in open(sys.argv[1]):
    event = json.loads(line)
    now, new = when(event["time"]), event["row"]
    since, old = last.get(new["id"], (None, None))
    last[new["id"]], way = (now, new), (old and old["status"], new["status"])
    if way == (None, "riding"):
        holds = [new["deviceCode"] in devices, when(new["startTime"]) < now, new["startLocation"]]
    elif way in (("riding", "pause"), ("pause", "riding"), ("riding", "finished")):
        holds = [new[name] == old[name] for name in ("deviceCode", "startTime", "startLocation")]
        if way[0] == "pause":
            holds += [new["pauseMinutes"] > old["pauseMinutes"], (now - since).total_seconds() <= 1800]
            holds += [not new.get("finishTime") and not new.get("finishLocation")]
        else:
            holds += [new["pauseMinutes"] == old["pauseMinutes"]]
        if way[1] == "finished":
            holds += [new["finishLocation"], when(new["finishTime"]) > when(new["startTime"])]
    else:
        holds = [False]
    faults += sum(not each for each in holds)
print(json.dumps({"violations": [0] * faults}))
"""


class Run(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    changes: int


def judged(command: list[Any], faults: int) -> Run:
    """Runs a process, which must report exactly so many violations."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if len(report["violations"]) != faults:
        sys.exit(f"{len(report['violations'])} violations were reported, and {faults} were seeded")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - start, cpu, megabytes, report.get("changes", 0))


def write_events(path: Path, changes: int, open_objects: int) -> int:
    """Rides that overlap, so many at a time. Says how many faults it has seeded."""
    chance, faults, started = random.Random(0), 0, 0

    def ride(id: int) -> Iterator[dict[str, Any]]:
        nonlocal faults
        bug, row = APP.BUGS[id // 100 % len(APP.BUGS)] if id % 100 == 0 else None, {}
        faults += bool(bug)
        for cells in APP.steps(id, f"S{id % APP.DEVICES}", bug, chance):
            yield (row := row | cells)

    rides: list[Iterator[dict[str, Any]]] = []
    with path.open("w") as file:
        while rides or changes > 0:
            while changes > 0 and len(rides) < open_objects:
                rides.append(ride(started := started + 1))
            place = chance.randrange(len(rides))
            if row := next(rides[place], None):
                changes -= 1
                file.write(json.dumps({"time": APP.moment(0), "row": row}) + "\n")
            else:
                rides[place] = rides[-1]
                rides.pop()
    return faults


def replays(folder: Path, scale: float) -> None:
    events, devices = folder / "events.jsonl", folder / "devices.csv"
    devices.write_text("code\n" + "".join(f"S{number}\n" for number in range(APP.DEVICES)))
    print("  changes    open  a second   a CPU s    MB  by hand, MB  time ratio")
    for number, (changes, open_objects) in enumerate([(75e3, 1000), (300e3, 1000), (50e3, 20_000)]):
        faults = write_events(events, int(changes * scale), int(open_objects * scale))
        options = ["--table", f"devices={devices}", "--state", folder / f"{number}.db", "--format", "json"]
        ours = judged([*MONITOR, MODEL, "--events", events, *options], faults)
        peer = judged([sys.executable, "-c", BY_HAND, events], faults)
        print(
            f"{ours.changes:9,} {int(open_objects * scale):7,} {ours.changes / ours.seconds:9,.0f} "
            f"{ours.changes / ours.cpu:9,.0f} {ours.megabytes:5.0f} {peer.megabytes:12.0f} "
            f"{ours.seconds / peer.seconds:11.1f}",
            flush=True,
        )


@contextmanager
def connected(location: str) -> Iterator[tuple[Any, Callable[[str, Any], Any]]]:
    """Commits do not wait for the disk, which would hide what the capture costs."""
    connection: Any
    if "://" in location:
        import psycopg

        connection, mark = psycopg.connect(location), "%s"
    else:
        connection, mark = sqlite3.connect(location, timeout=120), "?"
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    with closing(connection):
        yield connection, lambda sql, values: connection.execute(sql.replace("?", mark), values)


def write(location: str, writer: int, seed: int, rides: int, per_commit: int) -> tuple[int, int]:
    """How many statements one writer has run, and how many faults it has made."""
    faults: list[Any] = []
    work = [statement for statement, is_committed in APP.work(writer, seed, rides, faults) if is_committed]
    with connected(location) as (connection, execute):
        for number, statement in enumerate(work, 1):
            execute(*statement)
            if number % per_commit == 0:
                connection.commit()
        connection.commit()
    return len(work), len(faults)


def database(name: str, location: str, folder: Path, scale: float) -> None:
    capture = [MODEL, "--database", location]
    watch = [*MONITOR, *capture, "--state", folder / f"{name}.state.db", "--format", "json"]
    seeds = iter(range(2, 100))
    with connected(location) as (connection, execute):
        for statement in APP.creation():
            execute(*statement)
        connection.commit()

    def load(rides: float, per_commit: int = 1) -> tuple[float, int]:
        """Statements a second, of four writers together, and their faults."""
        seed, start = next(seeds), time.perf_counter()
        jobs = [
            pool.submit(write, location, n, seed, int(rides * scale), per_commit) for n in range(APP.WRITERS)
        ]
        statements, faults = map(sum, zip(*(job.result() for job in jobs), strict=True))
        return statements / (time.perf_counter() - start), faults

    def set_up() -> None:
        subprocess.run([*MONITOR, "setup", *watch[len(MONITOR) : -2]], check=True, capture_output=True)

    rates = []
    with ProcessPoolExecutor(APP.WRITERS) as pool:
        set_up()
        run = judged(watch, load(4000, per_commit=20)[1])
        for _ in range(REPEATS):
            subprocess.run([*MONITOR, "remove", *capture], check=True, capture_output=True)
            plain = load(400)[0]
            set_up()
            with subprocess.Popen(
                [*watch, "--follow"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as monitor:
                assert monitor.stderr
                monitor.stderr.readline()
                watched = load(400)[0]
                monitor.terminate()
            rates.append((plain, load(400)[0] / plain, watched / plain))
    plain, captured, watched = map(statistics.median, zip(*rates, strict=True))
    print(
        f"{name:>10} {run.changes:9,} {run.changes / run.seconds:9,.0f} {run.changes / run.cpu:9,.0f} "
        f"{run.megabytes:5.0f} {plain:13,.0f} {captured:9.2f} {watched:10.2f}",
        flush=True,
    )


def main() -> None:
    scale = float(sys.argv[1]) if sys.argv[1:] else 1.0
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        print("Replaying a file of events, with a state on disk")
        replays(folder, scale)
        print(
            "\nCatching up with a database; then four writers' commits a second, and the share that is left"
        )
        print("             changes  a second   a CPU s    MB plain commits  captured  monitored")
        database("SQLite", str(folder / "rentals.db"), folder, scale)
        sys.path.insert(0, str(ROOT))
        try:
            import pytest

            from tests.postgres import server
        except ImportError as error:
            sys.exit(f"PostgreSQL is left out: {error}")
        try:
            url = stack.enter_context(server(wal_level="logical", fsync="off"))
        except pytest.skip.Exception as reason:
            sys.exit(f"PostgreSQL is left out: {reason}")
        database("PostgreSQL", url, folder, scale)


if __name__ == "__main__":
    main()
