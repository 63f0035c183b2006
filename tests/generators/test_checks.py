"""The file of checks must say what `verify` says, with nothing but DuckDB."""

import json
import os
import subprocess
import sys

import pytest

from pipeproof.importers import load_model
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import verify
from tests.generators.checks_runs import change_one_cell, checks, verdicts, with_status
from tests.generators.random_pipelines import HOSTILE, plan_of_case, random_case
from tests.generators.sql_runs import run, saved
from tests.pipelines import failures, plan_of, table


@pytest.fixture(scope="module")
def papers_checks(shared, tmp_path_factory):
    return checks(
        make_plan(load_model(shared / "paper/pipeline.yaml")), {}, tmp_path_factory.mktemp("checks")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param("right", marks=pytest.mark.slow), "first", pytest.param("patched", marks=pytest.mark.slow)],
)
def test_the_papers_runs(papers_checks, shared, name):
    expected = json.loads((shared / "paper/runs/expected.json").read_text()).get(name, [])
    found = verdicts(papers_checks, shared / "paper/runs" / name)
    failed = {
        (step, field, name): each.violations for step, field, name, each in found if each.status == "failed"
    }
    assert set(failed) == {(each["step"], each["field"], each["name"]) for each in expected}
    for each in expected:
        assert (
            "violations" not in each
            or failed[each["step"], each["field"], each["name"]] == each["violations"]
        )
    assert with_status(found, "skipped") == set()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_it_agrees_with_verify_on_random_runs(tmp_path, seed):
    model, tables = random_case(seed)
    plan, paths, folder = plan_of_case(model), saved(tables, tmp_path / "in"), tmp_path / "run"
    names, module = run(plan, paths, folder), checks(plan, paths, tmp_path)
    found = verdicts(module, folder)
    assert with_status(found, "passed") and not with_status(found, "failed")
    change_one_cell(folder / f"{names[-1]}.parquet", seed)
    assert with_status(verdicts(module, folder), "failed") == set(failures(verify(plan, folder, paths)))


def judged(tmp_path, steps, today="k,x\na,1\nb,\nc,3\n", **files):
    """For each status, the names of the conditions that have it."""
    (tmp_path / "t.csv").write_text(today)
    module = checks(plan_of(steps), {"t": tmp_path / "t.csv"}, tmp_path)
    (tmp_path / "run").mkdir(exist_ok=True)
    for name, content in files.items():
        if isinstance(content, str):
            (tmp_path / "run" / f"{name}.csv").write_text(content)
        else:
            saved({name: content}, tmp_path / "run")
    found = verdicts(module, tmp_path / "run")
    return {
        status: {name for _, _, name in with_status(found, status)}
        for status in ("failed", "warning", "skipped")
    }


FILL = "- {name: s, impute: {field: x, value: 0}}"


@pytest.mark.parametrize(
    ("content", "failed"),
    [
        ("k,x\na,1\nb,0\nc,3\n", set()),
        ("\ufeff;x;k\r\n0;1,0;a\r\n1;0,0;b\r\n2;3,0;c\r\n", set()),
        ("k,x\nc,3\na,1\nb,0\n", {"order"}),
        ("k,x\na,1\nc,3\n", {"rowCount"}),
        ("k,x\na,1\nb,2\nc,3\n", {"imputedMissing"}),
        ("k,x\nA,1\nb,0\nc,3\n", {"unchanged"}),
        ("k,x,y\na,1,\nb,0,\nc,3,\n", {"fields"}),
        ("k\na\nb\nc\n", {"fields"}),
        ("k,x\na,1\nb,zero\nc,3\n", {"types", "imputedMissing", "noMissing"}),
    ],
)
def test_each_fault_fails_its_own_condition(tmp_path, content, failed):
    assert judged(tmp_path, FILL, s=content)["failed"] == failed


def test_a_removed_field_that_is_still_there(tmp_path):
    found = judged(tmp_path, "- {name: s, removeDataField: {field: x}}", s="k,x\na,1\nb,\nc,3\n")
    assert found["failed"] == {"removed", "fields"}


def test_rows_are_paired_where_their_order_is_free(tmp_path):
    steps = "- {name: s, aggregate: {by: k, compute: {rows: size}}}"
    assert judged(tmp_path, steps, s="k,rows\nc,1\na,1\nb,1\n")["failed"] == set()
    assert judged(tmp_path, steps, s="k,rows\nc,1\na,2\nb,1\n")["failed"] == {"aggregated"}


def test_any_draw_passes_and_a_leak_fails(tmp_path):
    steps = "- {name: s, split: {count: 2}}"
    assert judged(tmp_path, steps, train="k,x\nc,3\na,1\n", test="k,x\nb,\n")["failed"] == set()
    assert judged(tmp_path, steps, train="k,x\nc,3\na,1\n", test="k,x\na,1\n")["failed"] == {
        "disjoint",
        "complete",
    }


def test_only_csv_may_lose_an_empty_text(tmp_path):
    steps = "- {name: s, mapping: {field: k, map: {a: ''}}}"
    assert judged(tmp_path, steps, s="k,x\n,1\nb,\nc,3\n")["failed"] == set()
    (tmp_path / "run/s.csv").unlink()
    assert judged(tmp_path, steps, s=table(k=[None, "b", "c"], x=[1, None, 3]))["failed"] == {"mapValue"}


def test_own_conditions_and_leniency(tmp_path):
    steps = """
      - name: s
        impute: {field: x, value: 0}
        post:
          positive: output->forAll(r | r.x > 0)
          small: output->forAll(r | r.x < 3)
          odd: output->forAll(r | r.k.characters()->reverse()->notEmpty())
        conditions: {positive: {tolerate: 1}, noMissing: "off"}
    """
    found = judged(tmp_path, steps, s="k,x\na,1\nb,0\nc,3\n")
    assert found == {"failed": {"small"}, "warning": {"positive"}, "skipped": {"odd", "noMissing"}}


def test_what_it_cannot_know_is_skipped(tmp_path):
    found = judged(tmp_path, "- {name: s, oneHot: {field: k}}", t="k,x\nz,1\n", s="x,k_z\n1,1\n")
    assert found["failed"] == set() and {"encoded", "fields"} <= found["skipped"]


def test_it_runs_under_pytest_without_pipeproof(cli, tmp_path):
    job = [{"derive": {"derived": name, "expression": "x"}} for name in HOSTILE]
    steps = [{"name": 'a """', "job": job}, {"name": "b", "sort": {"by": "x"}}]
    model = {"pipeproof": 1, "name": '"""\n', "inputs": {"t": "t.csv"}, "steps": steps}
    (tmp_path / "m.yaml").write_text(json.dumps(model, ensure_ascii=False), "utf-8")
    (tmp_path / "t.csv").write_text("x\n1\n")
    (tmp_path / "conftest.py").write_text("import sys\nsys.modules.update(pipeproof=None, pandas=None)\n")
    saved({'a """': table(x=[1], **{name: [1 + (name == "it's")] for name in HOSTILE})}, tmp_path / "run")
    (tmp_path / "empty").mkdir()
    cli("generate", "checks", tmp_path / "m.yaml", "--run", tmp_path / "run", "-o", tmp_path / "t/test_m.py")

    def outcome(**environment):
        command = [sys.executable, "-m", "pytest", "-q", "-rsf", "t"]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        ).stdout

    found = outcome()
    assert "\n1 failed, " in found
    assert "it's does not hold what its expression gives: 1 of 1 rows, first 1" in found
    assert "the run has no table 'b'" in found
    assert "could be checked" in outcome(PIPEPROOF_RUN="empty")


def test_sparse_fields_are_those_of_the_runs_own_input(tmp_path):
    steps = "- {name: s, removeSparseFields: {count: 1}}"
    assert judged(tmp_path, steps, s="k,x\na,1\nb,\nc,3\n")["failed"] == {"removed", "fields"}
    found = judged(tmp_path, steps, t="k,x\na,1\n", s="k,x\na,1\n")
    assert found["failed"] == set() and "removed" in found["skipped"]


def test_a_category_may_be_spelled_as_pandas_does(tmp_path):
    found = judged(tmp_path, "- {name: s, oneHot: {field: x}}", s="k,x_1.0,x_3.0\na,1,0\nb,0,0\nc,0,1\n")
    assert found["failed"] == found["skipped"] == set()
