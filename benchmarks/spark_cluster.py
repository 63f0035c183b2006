"""The paper's pipeline, verified on a standalone Spark master with two workers, beside DuckDB.

    python benchmarks/spark_cluster.py [ROWS] [--spoiled]

Needs Java 17 and ../shared. The master and the workers listen on loopback alone, and are stopped at the end.
Times are of the whole command, so Spark's include the start of its driver and its executors.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyspark
from paper_data import MODEL, write_run

HOST = "127.0.0.1"
WORKERS = 2


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return int(listener.getsockname()[1])


def status(port: int) -> dict[str, Any]:
    """What the master says of its workers and applications. Its page cannot be switched off."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{HOST}:{port}/json/", timeout=10) as answer:
        return dict(json.load(answer))


def await_workers(port: int, count: int) -> None:
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            if status(port)["aliveworkers"] >= count:
                return
        time.sleep(0.5)
    raise SystemExit("the cluster did not start")


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """Gives the master's URL."""
    home, port, page = Path(pyspark.__file__).parent, free_port(), free_port()
    url = f"spark://{HOST}:{port}"
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    with ExitStack() as stack:

        def start(role: str, *arguments: object) -> None:
            command = [
                home / "bin/spark-class",
                f"org.apache.spark.deploy.{role}",
                "--host",
                HOST,
                *arguments,
            ]
            process = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)

        start("master.Master", "--port", port, "--webui-port", page)
        await_workers(page, 0)
        for number in range(WORKERS):
            places = "--webui-port", free_port(), "--work-dir", folder / f"worker{number}"
            start("worker.Worker", "--cores", 1, "--memory", "2g", *places, url)
        await_workers(page, WORKERS)
        yield url


def verify(run: Path, *options: str) -> tuple[float, list[tuple[object, ...]]]:
    """The seconds that it took, and each condition's verdict and count."""
    command = [
        sys.executable,
        "-m",
        "pipeproof",
        "verify",
        str(MODEL),
        str(run),
        "--format",
        "json",
        *options,
    ]
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": "--executor-memory 2g pyspark-shell"}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if not done.stdout:
        raise SystemExit(done.stderr)
    keys = ("step", "field", "name", "status", "violations")
    return seconds, [tuple(each[key] for key in keys) for each in json.loads(done.stdout)["conditions"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=200_000)
    parser.add_argument("--spoiled", action="store_true", help="verify a run that has faults")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        write_run(run, arguments.rows, spoiled=arguments.spoiled)
        alone, expected = verify(run)
        with cluster(Path(scratch)) as url:
            spread, found = verify(run, "--engine", "spark", "--master", url)
            used = sum(any(each.glob("app-*/*")) for each in Path(scratch).glob("worker*"))
    failed = sum(each[3] == "failed" for each in found)
    print(f"{arguments.rows:,} rows, {len(found)} conditions, {failed} failed, executors on {used} workers")
    print(f"DuckDB {alone:7.1f} s")
    print(f"Spark  {spread:7.1f} s   {spread / alone:.0f} times DuckDB's")
    if found != expected:
        raise SystemExit(f"the verdicts differ: {set(found) ^ set(expected)}")
    print("The verdicts and the counts are the same.")


if __name__ == "__main__":
    main()
