import json
import os
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reports.samples import AWKWARD, SECRET, model


@pytest.fixture
def diff(cli):
    def diff(*arguments):
        result = cli("diff", *arguments, "--format", "json")
        report = json.loads(result.stdout)
        assert result.exit_code == (0 if report["same"] else 1)
        return report

    return diff


@pytest.fixture
def compare(diff, write):
    """Two tables, each the text of a CSV file or the columns of a Parquet file."""

    def compare(left, right, *flags):
        names = []
        for side, table in (("a", left), ("b", right)):
            names.append(f"{side}.{'csv' if isinstance(table, str) else 'parquet'}")
            write({names[-1]: table}) if isinstance(table, str) else pq.write_table(
                pa.table(table), names[-1]
            )
        [table] = diff(*names, *flags)["tables"]
        return [(each["kind"], each["field"] or each["side"], each["rows"]) for each in table["differences"]]

    return compare


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("x,y\n1,a\n2,b\n", "y;x\r\na;1,0\r\nb;2,0\r\n"),
        ("x,y\n1,\n,b\n", {"x": [1.0, float("nan")], "y": ["", "b"]}),
        ("x\n0.1\n0.7\n", {"x": pa.array([0.1, 0.7], pa.float32())}),
        ("x\n0.30000000000000004\ninf\n", "x\n0.3\ninf\n"),
        ("x\n1.2\n0.0\n-1.2\n", "x\n1.2\n1e-17\n-1.2\n"),
        ("x\n1\n2\n", "x\n1.0000000000001\n2\n"),
        ("x\n1\n0\n", {"x": [True, False]}),
        ("x\nTRUE\nfalse\n", {"x": [True, False]}),
        ("x\n31.12.2024\n", {"x": [datetime(2024, 12, 31)]}),
        ("x\n2024-12-31\n", {"x": ["2024-12-31"]}),
        ("x\n2024-12-31T01:00:00+01:00\n", {"x": [datetime(2024, 12, 31)]}),
        ("x\n1.10\n12\n", {"x": ["1.10", "12"]}),
        ("k,x\n1,\n", {"k": [1], "x": pa.array([None], pa.date32())}),
        (",x\n5,1\n9,2\n", "x\n1\n2\n"),
        ("x,X\n", "x,X\n"),
    ],
)
def test_the_same_table_in_two_spellings(compare, left, right):
    assert compare(left, right) == compare(right, left) == []


@pytest.mark.parametrize(
    ("left", "right", "rows"),
    [
        ("x\n007\n12\n", "x\n7\n12\n", 1),
        ({"x": ["1.10", "12"]}, "x\n1.1\n12\n", 1),
        ("x\n9007199254740993\n", {"x": [9007199254740992.0]}, 1),
        ("x\n10000000001\n", "x\n10000000002.0\n", 1),
        ("x\n1\n2\n3\n", "x\n1.0\n#DIV/0!\n3.0\n", 1),
        ("x\n1.5\n2.5\n1e20\n", "x\n1.6\n2.5\n1e20\n", 1),
        ("x\n1e-15\n2e-15\n", "x\n1e-15\n3e-15\n", 1),
        ("x\ninf\n1.5\n1.5\n", "x\n-inf\ninf\n1.5\n", 2),
        ("x\na\nb\n", 'x\n"a "\nB\n', 2),
        ({"x": ["", "a"]}, {"x": [None, "a"]}, 1),
        ({"x": [date(2024, 1, 1)]}, {"x": [datetime(2024, 1, 1, 5)]}, 1),
        ("k,x\n1,\n2,\n", "k,x\n1,5\n2,\n", 1),
    ],
)
def test_cells_that_differ(compare, left, right, rows):
    assert compare(left, right) == compare(right, left) == [("values", "x", rows)]


def test_fields_types_rows_and_order(compare):
    table = "k,x,y\n1,a,p\n2,b,q\n3,c,r\n"
    assert compare(table, "k,x,z\n1,a,p\n2,b,q\n3,c,r\n") == [("field", "y", None), ("field", "z", None)]
    assert compare({"x": ["1"]}, {"x": [1]}) == [("type", "x", None)]
    assert compare(table, "k,x,y\n1,a,p\n3,c,r\n") == [("rows", "left", 1)]
    assert compare("k,x,y\n", table) == [("rows", "right", 3)]
    assert compare(table, "k,x,y\n2,b,q\n3,c,R\n") == [("rows", "left", 1), ("values", "y", 1)]
    assert compare(table, "k,x,y\n3,c,r\n1,a,p\n2,b,q\n") == [("order", None, 1)]
    assert compare(table, "k,x,y\n3,c,r\n1,a,p\n2,b,q\n", "--order", "any") == []
    assert compare("x\na\na\nb\n", "x\na\nb\nb\n", "--order", "any") == [("values", "x", 1)]


def test_a_key_decides_which_rows_are_one(compare):
    left, right = "k,x,y\n1,a,p\n2,b,q\n", "k,x,y\n1,a,p\n3,b,q\n"
    assert compare(left, right) == [("values", "k", 1)]
    assert compare(left, right, "--key", "k") == [("rows", "left", 1), ("rows", "right", 1)]


def test_tolerance(compare):
    assert compare("x\n1.00\n100.5\n", "x\n1.004\n100.6\n", "--absolute", "0.005") == [("values", "x", 1)]
    assert compare("x\n1.00\n100.5\n", "x\n1.004\n100.6\n", "--relative", "0.005") == []
    assert compare("x\n1\n", "x\n2\n", "--absolute", "5") == [("values", "x", 1)]


def runs(names, wrong):
    return {
        f"{side}/{name}.csv": f"k,x\n1,{int(side == 'b' and name in wrong)}\n"
        for side in "ab"
        for name in names
    }


def test_without_a_model_the_order_comes_from_the_best_evidence(diff, write):
    def first():
        report = diff("a", "b")
        return report["first"]["table"], report["orderedBy"]

    write(runs(["raw", "mid", "end"], ["mid", "end"]))
    for side in "ab":
        for time, name in enumerate(["raw", "mid", "end"]):
            os.utime(f"{side}/{name}.csv", (time, time))
    assert first() == ("mid", "times")
    write({"a/end.csv": "k,x,y\n1,0,0\n", "b/end.csv": "k,x,y\n1,1,1\n"})
    os.utime("b/end.csv", (0, 0))
    assert first() == ("mid", "content")
    write({"b/run.json": '{"tables": [{"name": "raw"}, {"name": "end"}, {"name": "mid"}]}'})
    assert first() == ("end", "run.json")


def test_numbered_names_give_the_order(diff, write):
    write(runs(["step10_a", "step9_z", "step1"], ["step10_a", "step9_z"]))
    assert diff("a", "b")["first"]["table"] == "step9_z"


def test_a_model_gives_order_types_keys_and_tolerance(diff, write):
    steps = (
        "  - {name: z, tolerance: {absolute: 0.01}, impute: {field: x, using: mean}}\n"
        "  - {name: y, order: any, removeDataField: {field: x}}"
    )
    write(
        {
            "m.yaml": model(steps, "{k: {id: true}, code: string}"),
            "t.csv": "k,code,x\n1,1.10,1.5\n2,2,\n",
            "a/z.csv": "k,code,x\n1,1.10,1.5\n2,2,1.5\n",
            "b/z.csv": "k,code,x\n1,1.1,1.5\n2,2,1.501\n",
            "a/y.csv": "k,code\n1,1.10\n2,2\n",
            "b/y.csv": "k,code\n2,2\n1,1.10\n",
        }
    )
    report = diff("a", "b", "--model", "m.yaml")
    assert [(each["name"], len(each["differences"])) for each in report["tables"]] == [("z", 1), ("y", 0)]
    assert report["first"]["examples"] == [
        {"leftRow": 1, "rightRow": 1, "key": {"k": 1}, "left": "1.10", "right": "1.1"}
    ]


@pytest.mark.parametrize("has_input", [True, False])
def test_private_values_are_masked(cli, write, has_input):
    write(SECRET | {"b/filled.csv": SECRET["t.csv"], "b/adults.csv": SECRET["t.csv"]})
    if not has_input:
        Path("t.csv").unlink()
    output = cli("diff", "run", "b", "--model", "m.yaml", "--all").output
    assert "***" in output
    assert "secret" not in output
    assert "98765" not in output


def test_cells_stay_text_in_a_terminal(cli, write):
    write(AWKWARD)
    output = cli("diff", "t.csv", "run/s.csv").stdout
    assert r"\x1b[2J" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_package_versions_that_differ_are_listed(cli, diff, write):
    write(runs(["t"], []))
    write({"a/run.json": '{"packages": {"pandas": "2.2", "numpy": "2", "six": "1"}, "seeds": 4}'})
    write({"b/run.json": '{"packages": ["pandas==3.0", {"name": "numpy", "version": "2"}], "seeds": 4}'})
    report = diff("a", "b")
    assert report["packages"] == {
        "pandas": {"left": "2.2", "right": "3.0"},
        "six": {"left": "1", "right": None},
    }
    assert (report["same"], report["seeds"]) == (True, {})
    assert "pandas: 2.2 -> 3.0" in cli("diff", "a", "b").stdout


def test_what_is_not_compared_is_said(cli, write):
    write(
        runs(["t"], [])
        | {"a/more.csv": "x\n1\n", "a/plots/p.png": "\0", "b/plots/p.png": "\0", "c/u.csv": "x\n"}
    )
    result = cli("diff", "a", "b")
    assert (result.exit_code, cli("diff", "a", "b", "--strict").exit_code) == (0, 1)
    assert "only the left run has it" in result.stdout
    assert "1 of 3 tables compared" in result.stdout
    assert cli("diff", "a", "c").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "nowhere"], "nowhere: error: cannot read the run"),
        (["a/t.csv", "a/u.csv"], "a/u.csv: error: cannot read the file"),
        (["a", "b/t.csv"], "two folders or two files"),
        (["a", "b", "--key", "kk"], "Did you mean 'k'?"),
        (["a", "b", "--dialect", "u:skip=1"], "unknown table 'u'"),
        (["a", "b", "--set", "x=1"], "no --model"),
        (["a", "b", "--relative", "nan"], "from 0 upwards"),
    ],
)
def test_unusable_input(cli, write, arguments, message):
    write(runs(["t"], []))
    result = cli("diff", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.slow
def test_the_papers_migration(diff, shared):
    paper = shared / "paper"
    first = diff(paper / "runs/first", paper / "runs/right", "--model", paper / "pipeline.yaml")["first"]
    assert (first["step"], first["field"]) == ("imputed", "satscore")
    assert [each["leftRow"] for each in first["examples"]] == [1, 2, 3, 4]
