"""How time and memory grow with rows, columns and steps. Each size is a ratio to a tenth of it.

    python benchmarks/growth.py [--keep FOLDER] [rows|columns|steps]...

All run under `--memory-limit 1GB`. `rows` needs the paper's model in ../shared, and 12 GB to make its tables.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from measuring import PIPEPROOF, Command, compare, data_folder, paper_run, run, verifying

LIMIT = ("--memory-limit", "1GB")
TABLE = """
import sys, numpy, pandas
path, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random = numpy.random.default_rng(0)
cells = numpy.where(random.random((rows, columns)) < 0.1, numpy.nan, random.random((rows, columns)))
pandas.DataFrame(cells).add_prefix("c").to_parquet(path)
"""


def generated(folder: Path, rows: int, columns: int, steps: list[dict[str, object]]) -> Command:
    """A table of random numbers with gaps, and the run that `pipeproof run` makes of it."""
    model = folder / "model.yaml"
    if not (folder / "run").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run([PIPEPROOF[0], "-c", TABLE, folder / "t.parquet", rows, columns])
        named = [{"name": f"s{number}", **step} for number, step in enumerate(steps)]
        model.write_text(json.dumps({"pipeproof": 1, "inputs": {"t": {"path": "t.parquet"}}, "steps": named}))
        run([*PIPEPROOF, "run", model, "-o", folder / "run", "--format", "parquet"])
    return [*PIPEPROOF, "verify", model, folder / "run", *LIMIT]


def by_rows(home: Path, rows: int) -> Command:
    return verifying(paper_run(home, rows, "parquet"), *LIMIT)


def by_columns(home: Path, columns: int) -> Command:
    """One step writes every column, one filters, and one writes a single column."""
    steps = [
        {"impute": {"field": {"type": "numeric"}, "using": "mean"}},
        {"rowFilter": {"field": "c0", "keep": {"range": [0.1, 1]}}},
        {"derive": {"derived": "sum", "expression": "c0 + c1"}},
    ]
    return generated(home / f"columns-{columns}", 10_000, columns, steps)


def by_steps(home: Path, count: int) -> Command:
    def step(number: int) -> dict[str, object]:
        field = f"c{number % 11}"
        return [
            {"derive": {"derived": field, "expression": f"{field} + 1"}},
            {"impute": {"field": field, "using": "mean"}},
            {"rowFilter": {"field": field, "drop": {"range": [-2, -1]}}},
            {"round": {"field": field, "digits": 6}},
        ][number % 4]

    return generated(home / f"steps-{count}", 10_000, 11, [step(number) for number in range(count)])


CASES: dict[str, tuple[Callable[[Path, int], Command], int]] = {
    "rows": (by_rows, 20_000_000),
    "columns": (by_columns, 2_000),
    "steps": (by_steps, 500),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the tables here, for the next run")
    arguments = parser.parse_args()
    with data_folder(arguments.keep) as home:
        for case in arguments.cases:
            make, size = CASES[case]
            compare(case, {f"{n:,}": make(home, n) for n in (size // 10, size // 2, size)}, repeats=1)


if __name__ == "__main__":
    main()
