"""The statements with a comment are the faulty ones."""

import json
import shutil
from pathlib import Path

import pytest

from pipeproof.cli import options
from pipeproof.lineage.recovery.candidates import Candidates
from pipeproof.lineage.recovery.checking import check
from pipeproof.lineage.snapshots import Snapshots
from pipeproof.tables.database import Database

START = "import pandas as pd\ndf = pd.read_csv('orders.csv')\n"
MODEL = """pipeproof: 1
inputs: {orders: orders.csv}
steps:
  - {name: filled, impute: {field: amount, using: median}}
  - {name: rounded, round: {field: amount, rounding: halfEven}}
  - {name: many, rowFilter: {field: qty, keep: {range: "[3, inf)"}}}
"""
FILL = "df['amount'] = df['amount'].fillna(df['amount'].median())\n"
ROUND = "df['amount'] = df['amount'].round()\n"
FILTER = "df = df[df.qty >= 3]\n"
WRONG_FILL = "df['amount'] = df['amount'].fillna(0)  # filled\n"
WRONG_FILTER = "df = df[df.qty > 3]  # many\n"


def checked(traced, files, code, model=MODEL):
    trace = traced(START + code, {**files, "model.yaml": model})
    with Database() as database:
        outcome = check(
            options.load_plan(Path("model.yaml"), ()), Candidates(Snapshots(trace, database), Path())
        )
    return trace, outcome


def slow(code, id):
    return pytest.param(code, id=id, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(
            WRONG_FILL + "seen = df.describe()\n" + ROUND + WRONG_FILTER + "df = df.head()", id="two faults"
        ),
        pytest.param(FILL + ROUND + FILTER + "df = df.head()", id="right"),
        slow(
            "df['amount'] = df['amount'].fillna(df['amount'].median()).round()\n" + FILTER,
            "two steps at once",
        ),
        slow(FILL + FILTER + ROUND, "another order"),
        slow(FILL + WRONG_FILTER + ROUND, "another order, and a fault"),
        slow(
            "df['m'] = df['amount'].median()\ndf['amount'] = df['amount'].fillna(df['m'])\n"
            + ROUND
            + "del df['m']\n"
            + FILTER,
            "a helper",
        ),
        slow(FILL + ROUND + "df['shop'] = 0  # many\n" + FILTER, "a stray write"),
    ],
)
def test_faults_are_found_at_their_lines(traced, orders, code):
    trace, outcome = checked(traced, orders, code)
    lines = enumerate(trace.script_text.split("\n"), 1)
    faults = {(number, line.partition("# ")[2]) for number, line in lines if "# " in line}
    assert {(each.position.line, each.verdict.step) for each in outcome.blames} == faults
    assert outcome.report.exit_code() == int(bool(faults))


@pytest.mark.slow
def test_a_step_that_the_script_leaves_out_fails(traced, orders):
    _, outcome = checked(traced, orders, ROUND + FILTER)
    assert {(each.verdict.step, each.is_omitted) for each in outcome.blames} == {("filled", True)}


@pytest.mark.slow
@pytest.mark.parametrize(("share", "code"), [(0.25, 0), (0.5, 1)])
def test_features_and_labels_that_are_split_apart_match_one_split(traced, orders, share, code):
    pytest.importorskip("sklearn")
    script = f"from sklearn.model_selection import train_test_split as split\na, b, c, d = split(df.drop(columns='member'), df.member, test_size={share})"
    model = "pipeproof: 1\ninputs: {orders: orders.csv}\nsteps: [{name: parts, split: {fraction: 0.75}}]"
    _, outcome = checked(traced, orders, script, model)
    assert outcome.report.exit_code() == code
    assert {each.position.line for each in outcome.blames} == ({4} if code else set())
    assert "fields" not in {each.name for each in outcome.report.failures}


@pytest.mark.slow
def test_the_demo_has_its_two_mistakes_named(cli, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    result = cli("trace", "pipeline.py", "-o", "run", "--model", "model.yaml")
    lines = Path("pipeline.py").read_text().split("\n")
    faulty = [number for number, line in enumerate(lines, 1) if ".interpolate(" in line or "pd.cut(" in line]
    named = [int(line.split(":")[1]) for line in result.stdout.split("\n") if line.startswith("pipeline.py:")]
    assert (result.exit_code, named) == (1, faulty)
    report = json.loads(Path("run/trace/report.json").read_text())
    assert sorted({each["line"] for each in report["conditions"] if each["status"] == "failed"}) == faulty
    assert cli("verify", "run/pipeline.yaml", "run").exit_code == 0


@pytest.mark.slow
def test_text_that_is_mapped_and_parsed_at_once_raises_no_alarm(traced):
    steps = "steps: [{name: mapped, mapping: {field: zone, map: {N: '0'}}}, {name: parsed, parseInt: {field: zone}}]"
    code = "df['zone'] = df['zone'].replace({'N': '0'}).astype(int)"
    _, outcome = checked(
        traced,
        {"orders.csv": "id,zone\n1,N\n2,07\n"},
        code,
        f"pipeproof: 1\ninputs: {{orders: orders.csv}}\n{steps}",
    )
    assert (outcome.report.exit_code(), list(outcome.matched)) == (0, ["parsed"])


def test_a_frame_that_is_saved_needs_no_name(traced, orders):
    model = MODEL.partition("  - ")[0] + "  - {name: sizes, aggregate: {by: qty, compute: {n: size}}}\n"
    _, outcome = checked(
        traced, orders, "df.groupby('qty').agg(n=('qty', 'size')).to_csv('sizes.csv')", model
    )
    assert outcome.report.passed and outcome.report.steps[0].is_checked
