"""`pipeproof run`, and the run that it leaves."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.generators.test_pandas import PEOPLE, assert_passes, elsewhere, write_model  # noqa: F401

STEPS = "- {name: a, impute: {field: age, value: '${fill}'}}\n- {name: b, split: {count: 3, seed: 7}}"
HEAD = "params: {fill: 0}\ninputs: {t: {path: t.csv}}"


def contents(folder="run"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(("engine", "format"), [("pandas", "csv"), ("pandas", "parquet"), ("duckdb", "csv")])
def test_a_run_passes_and_says_what_made_it(cli, engine, format):
    write_model(STEPS, HEAD)
    result = cli("run", "m.yaml", "-o", "run", "--set", "fill=9", "--engine", engine, "--format", format)
    assert result.stdout == "Wrote 3 tables to run.\n"
    assert_passes(cli, "--set", "fill=9")
    record = json.loads(Path("run/run.json").read_text())
    assert (record["format"], record["params"], record["seeds"]) == (1, {"fill": "9"}, {"b": 7})
    assert engine in record["packages"]
    files = {"t": Path("t.csv")} | {name: Path(f"run/{name}.{format}") for name in ("a", "train", "test")}
    assert record["tables"] == {
        name: hashlib.sha256(at.read_bytes()).hexdigest() for name, at in files.items()
    }


def test_a_second_run_replaces_the_first_and_nothing_else(cli):
    write_model(STEPS, HEAD)
    cli("run", "m.yaml", "-o", "run")
    first = contents()
    cli("run", "m.yaml", "-o", "run")
    assert contents() == first
    Path("run/notes.md").write_text("mine")
    cli("run", "m.yaml", "-o", "run", "--format", "parquet")
    assert set(contents()) == {"a.parquet", "train.parquet", "test.parquet", "run.json", "notes.md"}
    Path("run/a.parquet").write_text("edited")
    before = contents()
    assert cli("run", "m.yaml", "-o", "run").exit_code == 2
    assert contents() == before


def test_a_run_never_overwrites_what_it_reads(cli):
    write_model("- {name: t, sort: {by: age}}", "inputs: {people: {path: t.csv}}")
    result = cli("run", "m.yaml", "-o", ".")
    assert (result.exit_code, Path("t.csv").read_text()) == (2, PEOPLE)


@pytest.mark.parametrize(
    ("step", "head", "message"),
    [
        ("parseInt: {field: note}", "{path: t.csv}", "m.yaml:5:3: error: the step 'b' failed"),
        ("sort: {by: agee}", "{path: t.csv}", "Did you mean 'age'?"),
        ("sort: {by: age}", "{path: t.csv, fields: {size: integer}}", "row 1 of column 'size' holds 'S'"),
        ("sort: {by: age}", "{}", "--table t=FILE"),
        ("custom: {function: 'absent_module:f'}", "{path: t.csv}", "No module named 'absent_module'"),
        ("join: {with: t, on: size, expect: manyToOne}", "{path: t.csv}", "{'size': 'L'}"),
    ],
)
def test_a_failure_leaves_nothing(cli, step, head, message):
    write_model(f"- {{name: a, sort: {{by: id}}}}\n- {{name: b, {step}}}", f"inputs: {{t: {head}}}")
    result = cli("run", "m.yaml", "-o", "run")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["m.yaml", "t.csv"]


def test_what_cannot_run_is_skipped_unless_its_table_is_given(cli):
    steps = """
    - {name: joined, join: {with: extra, on: id}}
    - {name: odd, from: t, optional: true, round: {field: size}}
    - {name: first, from: t, sort: {by: id}}
    - {name: byHand, custom: {rows: some}}
    - {name: last, impute: {field: age, value: 1}}
    """
    write_model(steps, "inputs: {t: {path: t.csv}, extra: {path: gone.csv, optional: true}}")
    result = cli("run", "m.yaml", "-o", "run")
    assert [line.split("'")[1] for line in result.stderr.splitlines()] == ["joined", "odd", "byHand", "last"]
    Path("picked.csv").write_text("id,size,age,note\n2,L,,x\n")
    cli("run", "m.yaml", "-o", "run", "--table", "byHand=picked.csv")
    assert Path("run/last.csv").read_text() == "id,size,age,note\n2,L,1,x\n"
    assert "3 of 5 steps checked" in cli("verify", "m.yaml", "run").stdout


def test_fields_that_a_function_adds_are_known_to_later_steps(cli):
    Path("adding_of_test.py").write_text(
        "def add(df):\n    print('hi')\n    return df.assign(x=[1, None, 3, 8])"
    )
    write_model("""
    - {name: a, custom: {function: adding_of_test.add, open: true}}
    - {name: b, impute: {field: x, using: mean}}
    """)
    assert cli("run", "m.yaml", "-o", "run").stdout == "Wrote 2 tables to run.\n"
    assert Path("run/b.csv").read_text().splitlines()[2] == "2,L,,x,4.0"


def test_a_database_is_an_input_too(cli):
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute("CREATE TABLE t AS SELECT 1 AS n UNION SELECT NULL")
    write_model("- {name: s, impute: {field: n, value: 5}}", "inputs: {t: {path: 'sqlite:///t.db?table=t'}}")
    assert cli("run", "m.yaml", "-o", "run").exit_code == 0
    assert_passes(cli)
    assert "the script cannot read it" in cli("generate", "pandas", "m.yaml").stderr


def test_later_steps_see_what_csv_keeps(cli):
    write_model("""
    - {name: a, mapping: {field: size, map: {S: ""}}}
    - {name: b, impute: {field: size, value: none}}
    """)
    assert "empty text in 'size' becomes missing" in cli("run", "m.yaml", "-o", "run").stderr
    assert_passes(cli)
