import json

import pytest


def verify_run(cli, shared, run, *options):
    return cli("verify", shared / "paper/pipeline.yaml", shared / "paper/runs" / run, *options)


@pytest.mark.parametrize(
    ("run", "engine"),
    [
        ("first", "duckdb"),
        ("patched", "duckdb"),
        ("right", "duckdb"),
        pytest.param("first", "interpreter", marks=pytest.mark.slow),
    ],
)
def test_exactly_the_expected_conditions_fail(cli, shared, run, engine):
    expected = json.loads((shared / "paper/runs/expected.json").read_text())[run]
    result = verify_run(cli, shared, run, "--format", "json", "--engine", engine)
    report = json.loads(result.stdout)
    failed = {(c["step"], c["field"], c["name"]): c for c in report["conditions"] if c["status"] == "failed"}

    assert set(failed) == {(each["step"], each["field"], each["name"]) for each in expected}
    for each in expected:
        if "violations" in each:
            assert failed[each["step"], each["field"], each["name"]]["violations"] == each["violations"]
    assert (result.exit_code, report["passed"], report["complete"]) == (
        int(bool(expected)),
        not expected,
        True,
    )
    warned = [(c["step"], c["field"], c["name"]) for c in report["conditions"] if c["status"] == "warning"]
    assert warned == [("clipped", "Instate", "outliers")]
    if run == "first":
        gaps = failed["imputed", "satscore", "noMissing"]
        assert (gaps["position"], gaps["transformation"], gaps["kind"]) == (8, "impute", "post")
        assert gaps["examples"][0] == {"row": 1, "before": None, "expected": 1090.0, "after": None}


def test_the_terminal_report_names_both_faults_with_their_rows(cli, shared):
    text = verify_run(cli, shared, "first").stdout

    assert "satscore still has missing values (4 rows). [noMissing]" in text
    assert "Only the gaps before the first known value are left" in text
    assert "Values of TOTAL_CONTACTS are not in the bin that their interval gives (1,744 rows)" in text
    assert '149  1160.0  "76-93 Percentile"  "55-75 Percentile"' in text
    assert text.endswith("FAILED: 8 of 8 steps checked. Conditions: 15 failed, 256 passed, 1 warning.\n")


@pytest.mark.parametrize(("run", "code"), [("right", 0), ("first", 1)])
def test_the_last_table_alone_is_enough(cli, shared, run, code):
    last = shared / "paper/runs" / run / "binned.csv.gz"
    result = cli("verify", shared / "paper/pipeline.yaml", "--table", f"binned={last}")

    assert result.exit_code == code
    assert "1 of 8 steps checked" in result.stdout
    assert ("the fault is in one of these steps: imputed, filtered," in result.stdout) == bool(code)
