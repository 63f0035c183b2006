"""Publicly reported silent faults: the right table passes, and the wrong one fails at its step."""

import datetime
import math
from dataclasses import dataclass

import pytest

from tests.pipelines import failed_steps, failures, plan_of, table, verified

NAN = math.nan


@dataclass
class Case:
    steps: str
    given: dict
    right: dict
    wrong: dict
    cause: str | None = None


def one(step, before, right, wrong, cause=None, **more):
    """One step on one table, each given by its columns."""
    tables = {"t": table(**before)} | {name: table(**columns) for name, columns in more.items()}
    return Case(f"- name: s\n  {step}", tables, {"s": table(**right)}, {"s": table(**wrong)}, cause)


def on_x(step, before, right, wrong, cause=None):
    return one(step, {"x": before}, {"x": right}, {"x": wrong}, cause)


def day(month, number):
    return datetime.date(2021, month, number)


BIG = 2**53
EQUAL_WIDTH = ", ".join(f'{k}: "{"(" if k else "["}{30 * k / 22}, {30 * (k + 1) / 22}]"' for k in range(22))
CASES = {
    "D01 leading gap": on_x(
        "impute: {field: x, using: interpolation}",
        [None, 10, None, 30], [10, 10, 20, 30], [None, 10, 20, 30], "before the first known value",
    ),
    "D02 uneven steps": one(
        "impute: {field: x, using: interpolation, along: t}",
        {"t": [0, 1, 10], "x": [0, None, 100]},
        {"t": [0, 1, 10], "x": [0, 10, 100]}, {"t": [0, 1, 10], "x": [0, 50, 100]},
    ),
    "D03 fill on a copy": on_x("impute: {field: x, value: 0}", [5, None, 7], [5, 0, 7], [5, None, 7], "no effect"),
    "D04 NaN is a gap": on_x("impute: {field: x, using: next}", [2, NAN, None, 6], [2, 6, 6, 6], [2, NAN, 6, 6]),
    "D05 tied modes": on_x(
        "impute: {field: x, using: mostFrequent, ties: smallest}",
        ["red", "blue", "red", "blue", None],
        ["red", "blue", "red", "blue", "blue"], ["red", "blue", "red", "blue", "red"], "ties: any",
    ),
    "D06 a gap spelled out": Case(
        "- name: s\n  cast: {field: x, type: string}\n- name: filled\n  impute: {field: x, value: unknown}",
        {"t": table(x=["Oslo", None])},
        {"s": table(x=["Oslo", None]), "filled": table(x=["Oslo", "unknown"])},
        {"s": table(x=["Oslo", "nan"]), "filled": table(x=["Oslo", "nan"])}, "spelled out as a word",
    ),
    "D07 null in a filter": one(
        "rowFilter: {field: status, drop: {values: void}}",
        {"id": [1, 2, 3], "status": ["ok", "void", None]},
        {"id": [1, 3], "status": ["ok", None]}, {"id": [1], "status": ["ok"]}, "comparison with null",
    ),
    "D08 NaN in a filter": on_x(
        'rowFilter: {field: x, keep: {range: "[50, inf)"}}', [70, NAN, 30], [70.0], [70, NAN], "NaN greater"
    ),
    "D09 other values": on_x(
        "mapping: {field: x, map: {Y: yes, N: no}}",
        ["Y", "N", "maybe"], ["yes", "no", "maybe"], ["yes", "no", None], "not in the map became missing",
    ),
    "D10 rounding cast": on_x(
        "parseInt: {field: x, rounding: truncate}", [2.9, -3.6, 4.2], [2, -3, 4], [3, -4, 4], "rounding: halfAway"
    ),
    "D11 ids as floats": on_x(
        "parseInt: {field: x}",
        [str(BIG + 1), None, str(BIG + 3)], [BIG + 1, None, BIG + 3], [BIG, None, BIG + 4], "floating point",
    ),
    "D12 NA is text": on_x(
        "select: {field: x}",
        ["NA", "None", None, "FR"], ["NA", "None", None, "FR"], [None, None, None, "FR"], "read as missing",
    ),
    "D13 leading zeros": on_x(
        "select: {field: x}", ["00420", "08001"], ["00420", "08001"], [420, 8001], "read as a number"
    ),
    "D14 day first": on_x(
        'cast: {field: x, type: date, format: "%d/%m/%Y"}',
        ["04/02/2021", "25/02/2021"], [day(2, 4), day(2, 25)], [day(4, 2), day(2, 25)], "Day and month",
    ),
    "D15 lowest edge": on_x(
        'discretize: {field: x, bins: {low: "[0, 10]", high: "(10, 20]"}}',
        [0, 4, 10, 20], ["low", "low", "low", "high"], [None, "low", "low", "high"], "include_lowest",
    ),
    "D16 closed side": on_x(
        'discretize: {field: x, bins: {child: "[0, 18)", adult: "[18, 65)", senior: "[65, 120)"}}',
        [17, 18, 64, 65],
        ["child", "adult", "adult", "senior"], ["child", "child", "adult", "adult"], "closed on the other side",
    ),
    "D17 computed edge": on_x(
        f"discretize: {{field: x, type: integer, bins: {{{EQUAL_WIDTH}}}}}", [0, 15, 30], [0, 10, 21], [0, 11, 21]
    ),
    "D18 quartiles": on_x(
        "replaceOutliers: {field: x}", [1, 2, 3, 4, 5, 9], [1, 2, 3, 4, 5, 8.5], [1, 2, 3, 4, 5, 9], "quantileType"
    ),
    "D19 NaN in z-scores": on_x(
        "replaceOutliers: {field: x, deviations: 2, using: median}",
        [10] * 8 + [100, NAN], [10] * 9 + [NAN], [10] * 8 + [100, NAN], "no effect",
    ),
    "D20 n or n - 1": on_x(
        "normalize: {field: x, using: zScore}", [2, 4, 6], [-1, 0, 1], [-(1.5**0.5), 0, 1.5**0.5], "ddof: 0"
    ),
    "D21 leaked range": one(
        "normalize: {field: x, learnFrom: train}",
        {"x": [20]}, {"x": [2]}, {"x": [1]}, "learnt from these rows too", train={"x": [0, 5, 10]},
    ),
    "D22 halves": on_x("round: {field: x}", [4.5, 5.5, -6.5], [5, 6, -7], [4, 6, -6], "rounding: halfEven"),
    "D23 overlapping parts": Case(
        "- name: s\n  split: {fraction: 0.7}",
        {"t": table(id=list(range(1, 11)))},
        {"train": table(id=[1, 2, 3, 4, 6, 7, 8, 9]), "test": table(id=[5, 10])},
        {"train": table(id=[1, 2, 3, 4, 5, 6, 8]), "test": table(id=[5, 10])}, "in both tables",
    ),
    "D24 oversampled before the split": Case(
        "- name: s\n  split: {fraction: 0.8}\n- name: even\n  imbalancedTreatment: {field: c, using: oversample}",
        {"t": table(id=[1, 2, 3, 4, 5], c=[0, 0, 0, 0, 1])},
        {
            "train": table(id=[1, 2, 4, 5], c=[0, 0, 0, 1]), "test": table(id=[3], c=[0]),
            "even": table(id=[1, 2, 4, 5, 5, 5], c=[0, 0, 0, 1, 1, 1]),
        },
        {
            "train": table(id=[1, 2, 4, 5, 5, 5], c=[0, 0, 0, 1, 1, 1]), "test": table(id=[3, 5], c=[0, 1]),
            "even": table(id=[1, 2, 4, 5, 5, 5], c=[0, 0, 0, 1, 1, 1]),
        },
        "in both tables",
    ),
    "D25 missing keys": one(
        "join: {with: r, on: k}",
        {"id": [1, 2], "k": ["a", None]},
        {"id": [1], "k": ["a"], "v": [10]}, {"id": [1, 2], "k": ["a", None], "v": [10, 99]},
        "Missing keys were matched", r={"k": ["a", None], "v": [10, 99]},
    ),
    "D26 fan-out": Case(
        "- name: s\n  join: {with: r, on: sku, expect: manyToOne}",
        {"t": table(id=[1, 2], sku=["p", "q"])},
        {"r": table(sku=["p", "q"], price=[5, 8]), "s": table(id=[1, 2], sku=["p", "q"], price=[5, 8])},
        {
            "r": table(sku=["p", "p", "q"], price=[5, 6, 8]),
            "s": table(id=[1, 1, 2], sku=["p", "p", "q"], price=[5, 6, 8]),
        },
        "fans out",
    ),
    "D27 missing group": one(
        "aggregate: {by: k, compute: {v: {using: sum, field: v}}}",
        {"k": ["n", None, "n"], "v": [1, 5, 2]},
        {"k": ["n", None], "v": [3, 5]}, {"k": ["n"], "v": [3]}, "dropna=False",
    ),
    "D28 empty sum": one(
        "aggregate: {by: k, compute: {v: {using: sum, field: v}}}",
        {"k": ["a", "a", "b"], "v": [3, 4, None]},
        {"k": ["b", "a"], "v": [None, 7]}, {"k": ["a", "b"], "v": [7, 0]}, "emptySum: zero",
    ),
    "D29 unstable sort": one(
        "sort: {by: k}",
        {"id": [1, 2, 3, 4], "k": [2, 2, 1, 1]},
        {"id": [3, 4, 1, 2], "k": [1, 1, 2, 2]}, {"id": [4, 3, 2, 1], "k": [1, 1, 2, 2]}, "not stable",
    ),
    "D30 categories of the batch": one(
        "oneHot: {field: size, learnFrom: train, dropFirst: true}",
        {"size": ["M", "S"]}, {"size_M": [1, 0], "size_S": [0, 1]}, {"size_M": [0, 0], "size_S": [0, 1]},
        train={"size": ["S", "L", "M"]},
    ),
    "labels that differ by a space": on_x(
        'discretize: {field: x, bins: {low: "[0, 5)", high: "[5, 9)"}}',
        [1, 6], ["low", "high"], ["low", " high"], "only by spaces",
    ),
    "reordered rows": on_x("impute: {field: x, value: 0}", [1, None, 2], [1, 0, 2], [2, 1, 0], "order: any"),
}  # fmt: skip


def _plan(case):
    written = {"s", "filled", "even", "test", *(["train"] if "split" in case.steps else [])}
    return plan_of(case.steps, [name for name in case.given | case.right if name not in written])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_right_table_passes_and_the_wrong_one_fails_at_its_step(case):
    right = verified(_plan(case), case.given | case.right)
    wrong = verified(_plan(case), case.given | case.wrong)

    assert (failures(right), right.complete) == ({}, True)
    assert failed_steps(wrong) == {"s"}
    if case.cause:
        assert case.cause in " ".join(f"{each.message} {each.cause}" for each in wrong.failures)


def test_every_reported_divergence_has_a_case(shared):
    rows = [
        line[2:5] for line in (shared / "DIVERGENCES.md").read_text().splitlines() if line.startswith("| D")
    ]

    assert rows == [name[:3] for name in CASES if name.startswith("D")]
