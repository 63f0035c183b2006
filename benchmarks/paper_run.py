"""Verifies the paper's run, whole process, as it is and with ten times the rows.

    python benchmarks/paper_run.py [FACTOR]...

The peer is a process that only reads the same files with pandas. Needs the paper's data in ../shared.
"""

from __future__ import annotations

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PAPER = Path(__file__).resolve().parents[2] / "shared/paper"
PIPEPROOF = [sys.executable, "-m", "pipeproof"]
READ = """
import sys, pandas
pandas.read_csv(sys.argv[1], sep="|", decimal=",")
for path in sys.argv[2:]:
    pandas.read_csv(path, sep="|" if "|" in pandas.read_csv(path, nrows=0).columns[0] else ",")
"""
REPEATS = 5


def seconds(command: list[str | Path], exit_code: int) -> tuple[float, float]:
    """Wall and CPU time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode != exit_code:
        sys.exit(f"unexpected exit code {run.returncode}\n{run.stdout[-500:]}{run.stderr[-500:]}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(label: str, model: Path, run: Path, exit_code: int) -> None:
    files = [model.with_name("students.csv"), *run.glob("*.csv*")]
    commands = [([*PIPEPROOF, "verify", model, run], exit_code), ([sys.executable, "-c", READ, *files], 0)]
    samples = [[seconds(*command) for command in commands] for _ in range(REPEATS)]
    wall, cpu, reading = (
        statistics.median(each[who][what] for each in samples) for who, what in [(0, 0), (0, 1), (1, 0)]
    )
    print(f"{label:>16} {wall:7.2f} {cpu:7.2f} {reading:10.2f} {wall / reading:6.1f}", flush=True)


def main() -> None:
    if not PAPER.is_dir():
        sys.exit(f"{PAPER} is absent")
    print(f"{'run':>16} {'wall s':>7} {'CPU s':>7} {'reading s':>10} {'ratio':>6}")
    compare("right", PAPER / "pipeline.yaml", PAPER / "runs/right", 0)
    compare("first (fails)", PAPER / "pipeline.yaml", PAPER / "runs/first", 1)
    header, *rows = (PAPER / "students.csv").read_bytes().splitlines()
    for factor in [int(each) for each in sys.argv[1:]] or [1, 10]:
        with tempfile.TemporaryDirectory() as folder:
            model, run = Path(shutil.copy(PAPER / "pipeline.yaml", folder)), Path(folder, "run")
            model.with_name("students.csv").write_bytes(b"\n".join([header, *rows * factor, b""]))
            seconds([*PIPEPROOF, "run", model, "-o", run], 0)
            compare(f"{len(rows) * factor:,} rows", model, run, 0)


if __name__ == "__main__":
    main()
