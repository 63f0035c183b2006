import csv
import json
from pathlib import Path

import duckdb
import pytest

import pipeproof
from pipeproof.verification.verifier import Verifier
from tests.reports.samples import AWKWARD, AWKWARD_FIELD, AWKWARD_TEXTS, SECRET, model

KEYED = "{id: {id: true}, x: {type: integer}}"
IMPUTE = {
    "m.yaml": model("  - {name: s, impute: {field: x, value: 0}}", KEYED),
    "t.csv": "x,row,id\n,a,11\n5,b,12\n,c,13\n",
    "run/s.csv": "x,row,id\n0,a,11\n5,b,12\n7,c,13\n",
}


def lines(name):
    return Path("bad", name).read_text(encoding="utf-8-sig").splitlines()


def contents():
    return {path.name: path.read_bytes() for path in Path("bad").iterdir()}


@pytest.mark.parametrize("engine", ["duckdb", "interpreter"])
def test_a_row_comes_with_its_key_and_the_expected_value(cli, write, engine):
    write(IMPUTE | {"run/s.csv": "x,row,id\n7,c,13\n0,a,11\n5,b,12\n"})
    assert cli("verify", "m.yaml", "run", "--failures", "bad", "--engine", engine).exit_code == 1
    assert lines("s-x-imputedMissing.csv") == [
        "table,row,input row,before,expected,after,id,x,row (field)",
        "s,1,3,,0,7,13,7,c",
    ]


def test_every_file_has_as_many_rows_as_its_condition_has_violations(cli, demo, write):
    cli("verify", demo / "model.yaml", demo / "run", "--failures", "bad", "--examples", "0")
    listed = json.loads(Path("bad/failures.json").read_text())["conditions"]
    assert {each["file"] for each in listed} - {None} == contents().keys() - {"failures.json"}
    assert [len(lines(each["file"])) - 1 for each in listed if each["file"]] == [
        each["violations"] for each in listed if each["countsRows"]
    ]
    assert len(listed) >= 3


def test_lost_and_surplus_rows_name_their_tables(cli, write):
    write(
        {
            "m.yaml": model("  - {name: s, rowFilter: {field: x, keep: {range: '[2, 9]'}}}", KEYED),
            "t.csv": "id,x,y\n11,1,a\n12,2,b\n13,3,c\n14,4,d\n",
            "run/s.csv": "id,x,y\n11,1,a\n12,2,b\n13,3,c\n",
        }
    )
    cli("verify", "m.yaml", "run", "--failures", "bad")
    assert lines("s-rowCount.csv") == ["table,row,id,x,y", "t,4,14,4,d", "s,1,11,1,a"]


def test_cells_that_do_not_fit_their_type_are_saved_as_they_were_written(cli, write):
    write(IMPUTE | {"t.csv": "x,id\nfive,11\n", "run/s.csv": "x,id\nsix,11\n"})
    cli("verify", "m.yaml", "run", "--failures", "bad")
    assert lines("t-x-types.csv") == ["table,row,id,x", "t,1,11,five"]


def test_tolerated_rows_are_saved_too(cli, write):
    write(IMPUTE | {"m.yaml": model("  - {name: s, tolerate: 1, impute: {field: x, value: 0}}", KEYED)})
    assert cli("verify", "m.yaml", "run", "--failures", "bad").exit_code == 0
    [entry] = json.loads(Path("bad/failures.json").read_text())["conditions"]
    assert (entry["status"], len(lines(entry["file"]))) == ("warning", 2)


def test_many_violations_are_all_saved_and_leave_the_page_small(write):
    write({"m.yaml": IMPUTE["m.yaml"]})
    rows = 200_000
    for name, value in (("t", "NULL::INTEGER"), ("s", "range + 1")):
        duckdb.sql(f"COPY (SELECT range AS id, {value} AS x FROM range({rows})) TO '{name}.parquet'")
    result = pipeproof.verify("m.yaml", tables={"t": "t.parquet", "s": "s.parquet"}, failures="bad")
    saved = lines("s-x-imputedMissing.csv")
    assert (len(saved), saved[-1]) == (rows + 1, f"s,{rows},{rows},,0,{rows},{rows - 1},{rows}")
    assert len(result.render("html")) < 30_000


def test_a_spreadsheet_runs_no_cell(cli, write):
    write(AWKWARD)
    cli("verify", "m.yaml", "run", "--failures", "bad")
    [path] = Path("bad").glob("*.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    wanted = [f"'{text}" if text == "=1+1" else text for text in AWKWARD_TEXTS]
    assert [row["after"] for row in rows] == [row[f"'{AWKWARD_FIELD}"] for row in rows] == wanted


def test_private_values_are_masked(cli, write):
    write(SECRET)
    cli("verify", "m.yaml", "run", "--failures", "bad")
    assert {"adults-pin-types.csv", "adults-short.csv", "filled-age-unchanged.csv"} <= contents().keys()
    assert [name for name, data in contents().items() if b"secret" in data or b"98765" in data] == []
    assert lines("filled-age-unchanged.csv")[1] == "filled,3,3,40,40,41,3,***,41,***"


def test_a_private_field_that_should_be_gone_is_masked(cli, write):
    step = "  - name: s\n    job: [{removeDataField: {field: email}}, {impute: {field: x, value: 0}}]"
    table = "email,x\nsecret,\n"
    write({"m.yaml": model(step, "{email: {tags: [pii]}, x: integer}"), "t.csv": table, "run/s.csv": table})
    assert "secret" not in cli("verify", "m.yaml", "run", "--failures", "bad").output
    assert lines("s-x-noMissing.csv")[1] == "s,1,1,,0,,***,"


def test_only_the_files_of_the_last_verification_are_replaced(cli, write):
    write(IMPUTE | {"bad/mine.csv": "mine", "bad/S-x-imputedMissing.csv": "mine too"})
    cli("verify", "m.yaml", "run", "--failures", "bad")
    assert "s-x-imputedMissing-2.csv" in contents()
    write({"run/s.csv": "x,row,id\n0,a,11\n5,b,12\n0,c,13\n"})
    assert cli("verify", "m.yaml", "run", "--failures", "bad").exit_code == 0
    assert contents().keys() == {"failures.json", "mine.csv", "S-x-imputedMissing.csv"}


@pytest.mark.parametrize(("file", "reason"), [("bad", "it is a file"), ("bad/failures.json", "not a list")])
def test_what_is_in_the_way_is_left_alone(cli, write, file, reason):
    write(IMPUTE | {file: "mine"})
    result = cli("verify", "m.yaml", "run", "--failures", "bad")
    assert (result.exit_code, reason in result.stderr, Path(file).read_text()) == (2, True, "mine")


def test_ctrl_c_leaves_everything_as_it_was(cli, write, monkeypatch):
    write(IMPUTE)
    cli("verify", "m.yaml", "run", "--failures", "bad")
    before, verify_step = contents(), Verifier.verify_step
    write({"run/s.csv": "x,row,id\n8,a,11\n5,b,12\n9,c,13\n"})

    def interrupted(verifier, step):
        verify_step(verifier, step)
        raise KeyboardInterrupt

    monkeypatch.setattr(Verifier, "verify_step", interrupted)
    for folder in ("bad", "new"):
        assert cli("verify", "m.yaml", "run", "--failures", folder, "-o", "r.html").exit_code == 130
    assert contents() == before
    assert sorted(path.name for path in Path().iterdir()) == ["bad", "m.yaml", "run", "t.csv"]
