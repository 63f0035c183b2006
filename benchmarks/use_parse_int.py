"""The paper's ParseInt contract, as its authors wrote it, over generated SOIL of growing size.

    python benchmarks/use_parse_int.py [ROWS]...

The contract looks up each input row among the output rows, which a scan makes quadratic. With USE_COMMAND
set, real USE runs the same files, up to 10,000 rows. Needs the paper's model in ../shared.
"""

from __future__ import annotations

import os
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MODEL = Path(__file__).resolve().parents[2] / "shared/paper/use/DataProcessing_PMML.use"
SIZES = (516, 5_160, 51_600)
LARGEST_FOR_USE = 10_000


def script(rows: int, wrong_row: int | None = None) -> Iterator[str]:
    """In the shape of the authors' own scripts: four statements for each cell."""
    for table in ("input", "output"):
        field = f"TERRITORY_{table}"
        yield from (f"!create {table}:DataDictionary", f"!{table}.rows:={rows}")
        yield from (f"!create {field}:Continuous", f"!{field}.name:='TERRITORY'")
        yield f"!insert({table},{field}) into DataDictDataField"
        for row in range(rows):
            cell = f"data_{table}_{row}"
            value = "wrong" if (table, row) == ("output", wrong_row) else row % 9
            yield from (f"!create {cell}:Data", f"!{cell}.value:='{value}'", f"!{cell}.index:={row}")
            yield f"!insert({field},{cell}) into DataOfDataField"
    yield from ("!create parseInt:Transformation", "!create field:Field")
    yield from ("!insert(parseInt, input) into InputPort", "!insert(parseInt, output) into OutputPort")
    yield "!insert(parseInt, field) into ParameterField"
    yield "!insert(field, TERRITORY_input) into FieldDataField"
    yield "!parseInt.validateParseInt()"


def measure(command: list[str], rows: int, wrong_row: int | None = None) -> float:
    """CPU seconds for the whole run, from starting the program to the verdict."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parse_int.soil")
        path.write_text("\n".join(script(rows, wrong_row)) + "\n")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        arguments = [*command, "-nogui", str(MODEL), str(path)]
        run = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if ("inv_parsed" in run.stdout) != (wrong_row is not None) or (run.stderr and wrong_row is None):
        sys.exit(f"{command[0]} gave the wrong verdict on {rows} rows\n{run.stderr[:500]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    if not MODEL.exists():
        sys.exit(f"{MODEL} is absent")
    ours, peer = [sys.executable, "-m", "pipeproof", "use"], shlex.split(os.environ.get("USE_COMMAND", ""))
    measure(ours, 100, wrong_row=99)  # shows that the contract can fail, and fills the parser's cache
    print(f"{'rows':>8} {'pipeproof s':>12} {'ms per row':>11} {'USE s':>8} {'USE / pipeproof':>16}")
    for rows in [int(each) for each in sys.argv[1:]] or SIZES:
        seconds = measure(ours, rows)
        line = f"{rows:>8,} {seconds:>12.2f} {1000 * seconds / rows:>11.3f}"
        if peer and rows <= LARGEST_FOR_USE:
            theirs = measure(peer, rows)
            line += f" {theirs:>8.2f} {theirs / seconds:>16.1f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
