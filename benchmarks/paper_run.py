"""Starting up, and the paper's own runs of 5,160 rows, beside a process that only reads them with pandas.

    python benchmarks/paper_run.py

Needs the paper's data in ../shared.
"""

from __future__ import annotations

import sys

from measuring import PAPER, PIPEPROOF, compare, data_folder, verifying

READ = """
import sys, pandas
pandas.read_csv(sys.argv[2], sep="|", decimal=",")
for path in sys.argv[3:]:
    pandas.read_csv(path, sep="|" if "|" in pandas.read_csv(path, nrows=0).columns[0] else ",")
sys.exit(int(sys.argv[1]))
"""
REPEATS = 7


def main() -> None:
    with data_folder(None):
        starts = {"python -c 'import click'": [sys.executable, "-c", "import click"]}
        compare("starting", starts | {"pipeproof --help": [*PIPEPROOF, "--help"]}, REPEATS)
        for name, exit_code in (("right", 0), ("first", 1)):
            run = PAPER / "runs" / name
            reading = [sys.executable, "-c", READ, exit_code, PAPER / "students.csv", *run.glob("*.csv*")]
            commands = {"only reading, with pandas": reading, "pipeproof": verifying(run)}
            compare(f"the paper's {name} run", commands, REPEATS, exit_code)


if __name__ == "__main__":
    main()
