"""Whole processes, measured in turns, so that a slow minute of the machine hits all alike."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PAPER = HERE.resolve().parents[1] / "shared/paper"
PIPEPROOF = [sys.executable, "-m", "pipeproof"]
Command = Sequence[object]


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float


def run(command: Command, exit_code: int = 0) -> tuple[Cost, str]:
    with tempfile.TemporaryFile("w+") as notes:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), cwd=HERE, stdout=subprocess.PIPE, stderr=notes, text=True
        )
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        cost = Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e6)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != exit_code:
            notes.seek(0)
            sys.exit(f"{command} exited with {child.returncode}\n{output[-1000:]}{notes.read()[-1000:]}")
    return cost, output


def compare(title: str, commands: Mapping[str, Command], repeats: int, exit_code: int = 0) -> None:
    """Prints medians, and each CPU time as a ratio to that of the first command."""
    turns = [[run(command, exit_code)[0] for command in commands.values()] for _ in range(repeats)]
    costs = [
        Cost(*map(statistics.median, zip(*samples, strict=True))) for samples in zip(*turns, strict=True)
    ]
    print(f"\n{title:<32} {'CPU s':>7} {'ratio':>6} {'wall s':>7} {'peak GB':>8}")
    for name, cost in zip(commands, costs, strict=True):
        ratio = cost.cpu / costs[0].cpu
        print(f"  {name:<30} {cost.cpu:7.2f} {ratio:6.2f} {cost.wall:7.2f} {cost.gigabytes:8.2f}", flush=True)


@contextmanager
def data_folder(kept: Path | None) -> Iterator[Path]:
    if not PAPER.is_dir():
        sys.exit(f"{PAPER} is absent")
    with tempfile.TemporaryDirectory() as scratch:
        yield (kept or Path(scratch)).resolve()


def paper_run(folder: Path, rows: int, format: str, *flags: str) -> Path:
    """Made by another process, since a child's peak memory starts at that of its parent."""
    path = folder / "-".join([format, str(rows), *(flag.strip("-") for flag in flags)])
    if not (path / "binned.csv").exists() and not (path / "binned.parquet").exists():
        run([sys.executable, "paper_data.py", path, rows, format, *flags])
    return path


def verifying(folder: Path, *flags: object) -> Command:
    return [*PIPEPROOF, "verify", PAPER / "pipeline.yaml", folder, *flags]
