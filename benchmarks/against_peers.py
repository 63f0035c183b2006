"""The paper's eight steps on a large table: pipeproof beside the same checks written by hand.

    python benchmarks/against_peers.py [--rows N] [--repeats N] [--keep FOLDER] [CASE]...

Needs the paper's model in ../shared, and `pip install polars 'pandera[polars]'`.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from measuring import Command, compare, data_folder, paper_run, run, verifying

PEERS = {"Polars, streaming": "by_polars", "DuckDB SQL": "by_duckdb", "pandera on Polars": "by_pandera"}
CASES = {
    "parquet": ("parquet",),
    "writers": ("mixed",),
    "varied": ("parquet", "--varied"),
    "failing": ("parquet", "--spoiled"),
    "csv": ("csv",),
}


def peer(module: str, folder: Path) -> Command:
    return [sys.executable, "-m", f"peers.{module}", folder]


def show_agreement(folder: Path) -> None:
    conditions = json.loads(run(verifying(folder, "--format", "json"), exit_code=1)[1])["conditions"]
    ours = {
        f"{each['step']}.{each.get('target', each['field'])}": each["violations"]
        for each in conditions
        if (each["status"], each["kind"]) == ("failed", "inv")
    }
    for name, module in PEERS.items():
        if (theirs := json.loads(run(peer(module, folder), exit_code=1)[1])) != ours:
            sys.exit(f"{name} finds {theirs}, and pipeproof {ours}")
    print(f"\nAll find the same wrong cells: {ours}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the tables here, for the next run")
    arguments = parser.parse_args()
    with data_folder(arguments.keep) as home:
        for case in arguments.cases:
            folder = paper_run(home, arguments.rows, *CASES[case])
            commands = {name: peer(module, folder) for name, module in PEERS.items()}
            commands["pipeproof"] = verifying(folder)
            if case == "failing":
                show_agreement(folder)
            elif case in ("parquet", "csv"):
                commands["only reading, with Polars"] = peer("reading", folder)
            else:
                commands["pipeproof --sample 10000"] = verifying(folder, "--sample", 10_000)
            compare(f"{case}, {arguments.rows:,} rows", commands, arguments.repeats, int(case == "failing"))


if __name__ == "__main__":
    main()
