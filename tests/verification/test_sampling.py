import json

import numpy as np
import pandas as pd
import pytest

from pipeproof.execution.sampling import Sample, bound
from pipeproof.verification.verifier import Options, verify
from tests.pipelines import failures, plan_of

STEP = "- {name: s, impute: {field: x, using: mean}}"
BEFORE = pd.DataFrame({"x": [None if n % 3 == 0 else float(n * n) for n in range(2000)], "k": range(2000)})
AFTER = BEFORE.fillna(BEFORE.x.mean())


def sampled(after, size=100, seed=0, step=STEP):
    return verify(plan_of(step), None, {"t": BEFORE, "s": after}, Options(sample=Sample.of(size, seed)))


def test_statistics_come_from_the_whole_table_and_the_pass_is_not_complete():
    report = sampled(AFTER)
    assert (report.passed, report.complete, report.exit_code(), report.exit_code(strict=True)) == (
        True,
        False,
        0,
        1,
    )
    assert {each.name for each in report.conditions if each.sampled} == {
        "noMissing",
        "imputedMissing",
        "unchanged",
    }
    assert failures(sampled(BEFORE.fillna(BEFORE.x[:1000].mean()))) == {("s", "x", "imputedMissing"): 667}


def test_just_the_sampled_rows_are_seen_and_a_fault_is_then_counted_in_full():
    taken = Sample(100, seed=5).rows(2000)
    wrong = AFTER.assign(k=np.where(AFTER.k.isin([row - 1 for row in taken]), AFTER.k, -1))
    assert sampled(wrong, seed=5).passed
    wrong.loc[taken[-1] - 1, "k"] = -1
    assert failures(sampled(wrong, seed=5)) == {("s", "k", "unchanged"): 1901}


def test_a_search_for_a_row_is_never_sampled():
    step = """- {name: s, impute: {field: x, using: mean}, post: {one: "output->exists(r | r.k = 7)",
    few: "output->select(r | r.k < 5)->size() = 5", some: "not output->forAll(r | r.k <> 7)"}}"""
    own = [each for each in sampled(AFTER, 3, step=step).conditions if each.name in ("one", "few", "some")]
    assert [(each.status, each.sampled) for each in own] == [("passed", None)] * 3


def test_a_sample_of_every_row_is_a_full_check():
    assert sampled(AFTER, 2000).complete


@pytest.mark.parametrize("wrong_rows", ["first", "last", "spread"])
def test_a_table_just_past_the_bound_slips_through_at_most_one_time_in_twenty(wrong_rows):
    total, size, trials = 50_000, 200, 3000
    count = int(bound(size) * total) + 1
    wrong = {
        "first": range(1, count + 1),
        "last": range(total - count + 1, total + 1),
        "spread": range(1, 60 * count, 60),
    }
    missed = sum(set(Sample(size, seed).rows(total)).isdisjoint(wrong[wrong_rows]) for seed in range(trials))
    assert abs(missed / trials - 0.05) < 3 * (0.05 * 0.95 / trials) ** 0.5


@pytest.mark.parametrize("format", ["text", "json", "html", "junit"])
def test_every_report_states_the_bound(cli, demo, tmp_path, format):
    assert cli("run", demo / "model.yaml", "-o", tmp_path).exit_code == 0
    result = cli("verify", demo / "model.yaml", tmp_path, "--sample", 30, "--format", format)
    assert result.exit_code == 0
    if format == "json":
        report = json.loads(result.stdout)
        assert report["complete"] is False
        assert report["sample"] == {
            "rows": 30,
            "seed": 0,
            "bound": pytest.approx(0.09503, 1e-3),
            "confidence": 0.95,
        }
    else:
        assert "at most 9.6% of rows violate, at 95% confidence" in result.stdout
        assert "PASSED" not in result.stdout and ">Passed<" not in result.stdout


@pytest.mark.parametrize(
    ("size", "rows"), [("10_000", 10_000), ("1e3", 1000), ("0.01", 2000), ("0.5%", 1000), (7, 7)]
)
def test_sizes(size, rows):
    assert Sample.of(size).count(200_000) == rows


@pytest.mark.parametrize("size", ["0", "-5", "1.5", "150%", "many", "nan"])
def test_what_is_no_size(cli, demo, size):
    result = cli("verify", demo / "model.yaml", demo / "run", "--sample", size)
    assert (result.exit_code, "no size of a sample" in result.stderr) == (2, True)
