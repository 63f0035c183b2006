"""Results worked out by hand, for the meanings on which tools disagree."""

import datetime

import pytest

from tests.pipelines import failed_steps, failures, plan_of, table, verified

GROUPS = {"g": ["a", "a", "b", "b", None, None], "x": [1, None, 10, None, 4, None]}
LEFT, RIGHT = {"k": [1, 2, None], "v": ["a", "b", "c"]}, {"k": [1, 1, 3, None], "v": ["p", "q", "r", "s"]}
SALES = {"k": ["a", "b", "a", "a", "a"], "y": [1, 1, 2, 2, 2], "v": [3, None, 1, 3, 1]}


def stat(using, a, b, more=""):
    return (
        f"aggregate: {{by: k, compute: {{r: {{field: v, using: {using}}}}}{more}}}",
        SALES,
        {"k": ["b", "a"], "r": [b, a]},
    )


def on_x(step, before, after):
    return step, {"x": before}, {"x": after}


CASES = [
    ("impute: {field: x, using: mean, groupBy: g}", GROUPS, GROUPS | {"x": [1, 1, 10, 10, 4, 4]}),
    ("impute: {field: x, using: next, groupBy: g, ends: leave}", GROUPS, GROUPS),
    ("impute: {field: k, using: max, learnFrom: u}", LEFT, LEFT | {"k": [1, 2, 3]}),
    on_x("impute: {field: x, using: midpoint}", [1, None, None, 4], [1, 2.5, 2.5, 4]),
    on_x("impute: {field: x, using: interpolation, rounding: halfEven}", [2, None, 3], [2, 2, 3]),
    on_x("impute: {field: x, using: mostFrequent, ties: earliest}", [*"abba", None], [*"abbab"]),
    on_x("impute: {field: x, using: mostFrequent, ties: first}", [*"baab", None], [*"baabb"]),
    on_x('rowFilter: {drop: {where: "x.mod(2) = 0"}}', [1, 2, None], [1, None]),
    on_x('rowFilter: {keep: {rows: [1, 2]}, orderBy: x}', [3, 1, 2], [1, 2]),
    on_x("mapping: {field: x, map: {1: one}, type: string}", [1, 2, None], ["one", "2", None]),
    on_x("replaceOutliers: {field: x, q1: 2, q3: 3, rounding: inward}", [0, 2, 9], [1, 2, 4]),
    on_x("replaceOutliers: {field: x, q1: 2, q3: 3, using: mean, among: inliers}", [1, 2, 9], [1, 2, 1.5]),
    on_x("replaceOutliers: {field: x, using: missing}", [2**53 + 1], [2**53 + 1]),
    on_x("round: {field: x, digits: 2}", [0.125, -2.5, 1e300], [0.13, -2.5, 1e300]),
    on_x("round: {field: x, digits: -1, rounding: halfEven}", [15, 25, -25, 2**60 + 9], [20, 20, -20, 2**60 + 4]),
    on_x("normalize: {field: x, min: -1}", [2, 4, None, 6], [-1, 0, None, 1]),
    on_x("normalize: {field: x, using: robust}", [1, 2, 3, 4, 9], [-1, -0.5, 0, 0.5, 3]),
    on_x("normalize: {field: x, using: zScore}", [0.1, 0.1, 0.1], [0.0, 0.0, 0.0]),
    on_x("normalize: {field: x, using: decimal}", [-1000, 5], [-1, 0.005]),
    on_x("cast: {field: x, type: double, decimal: ',', thousands: '.'}", ["1.234,5", None], [1234.5, None]),
    on_x("cast: {field: x, type: string, wholeNumbers: bare}", [1.0, 2.5], ["1", "2.5"]),
    on_x("cast: {field: x, type: integer, strict: true, bits: 32, default: 0}", ["7", "7.0", "3000000000"], [7, 0, 0]),
    on_x("cast: {field: x, type: boolean}", ["True", "0"], [True, False]),
    on_x("cast: {field: x, type: date}", [datetime.datetime(2024, 1, 2, 3)], [datetime.date(2024, 1, 2)]),
    on_x("derive: {derived: x, expression: \"u->select(r | r.k = x)->size()\"}", [1, 2], [2, 0]),
    on_x("derive: {derived: x, type: dateTime, expression: x}", ["2024-01-02 10:00"], [datetime.datetime(2024, 1, 2, 10)]),
    on_x("sort: {by: {field: x, descending: true, missingFirst: true}}", [1, None, 2], [None, 2, 1]),
    on_x("deduplicate: {keep: none}", [1, None, 2, None], [1, 2]),
    ("deduplicate: {by: k, keep: last}", SALES, {"k": ["b", "a"], "y": [1, 2], "v": [None, 1]}),
    ("rename: {map: {k: v, v: k}}", LEFT, {"v": LEFT["k"], "k": LEFT["v"]}),
    ("oneHot: {field: x, missing: category}", {"x": ["b", None]}, {"x_b": [1, 0], "x_nan": [0, 1]}),
    ("oneHot: {field: x}", {"x": ["S", "L "]}, {"x_L ": [0, 1], "x_S": [1, 0]}),
    ("oneHot: {field: x}", {"x": [True, False]}, {"x_False": [0, 1], "x_True": [1, 0]}),
    ("oneHot: {field: x}", {"x": [18, None]}, {"x_18.0": [1, 0]}),
    ("custom: {adds: {p: {type: double, range: [0, 1]}}}\n  post: {any: 'true'}", {"x": [1]}, {"x": [1], "p": [0.5]}),
    ("join: {with: u, on: k, how: semi}", LEFT, {"k": [1], "v": ["a"]}),
    ("join: {with: u, on: k, how: anti}", LEFT, {"k": [None, 2], "v": ["c", "b"]}),
    ("join: {with: u, on: k, how: left, match: last}", LEFT, LEFT | {"v_right": ["q", None, None]}),
    (
        "join: {with: u, on: k, how: full, missingKeys: match}",
        LEFT,
        {"k": [3, 1, 1, 2, None], "v": [None, "a", "a", "b", "c"], "v_right": ["r", "p", "q", None, "s"]},
    ),
    ("union: {with: u}", {"k": [0.5]}, {"k": [0.5, 1, 1, 3, None], "v": [None, *"pqrs"]}),
    stat("count", 4, 0),
    stat("distinct", 2, 0),
    stat("median", 2, None),
    stat("variance", 1, None, ", ddof: 0"),
    stat("mode", 1, None),
    stat("firstMode", 3, None),
    stat("last", 1, None),
    stat("concatenateDistinct", "3|1", "", ", separator: '|'"),
    ("aggregate: {compute: {n: size}}", SALES, {"n": [5]}),
    ("pivot: {by: k, columns: y, values: v, using: sum, fill: 0}", SALES, {"k": ["a", "b"], "1": [3, None], "2": [5, 0]}),
    ("custom: {adds: {p: double}, changes: k}\n  post: {small: 'output->forAll(p < 1)'}", LEFT, LEFT | {"p": [0.1, 0.2, 0.3]}),
]  # fmt: skip


def with_last_cell_changed(columns):
    name, cells = list(columns.items())[-1]
    known = next(cell for cell in cells if cell is not None)
    other = {
        bool: not cells[-1],
        str: "other",
        datetime.date: datetime.date.min,
        datetime.datetime: datetime.datetime.max,
    }.get(type(known), 77)
    return columns | {name: [*cells[:-1], other]}


@pytest.mark.parametrize(("step", "before", "after"), CASES, ids=[case[0][:60] for case in CASES])
def test_the_stated_meaning_passes_and_another_cell_fails(step, before, after):
    plan, given = plan_of(f"- name: s\n  {step}", ["t", "u"]), {"t": table(**before), "u": table(**RIGHT)}
    right = verified(plan, given | {"s": table(**after)})

    assert (failures(right), right.complete) == ({}, True)
    assert failed_steps(
        verified(plan, given | {"s": table(**with_last_cell_changed(after))}, ["duckdb"])
    ) == {"s"}


def test_invalid_values_are_those_that_the_declaration_rules_out():
    fields = {"x": {"range": "[0, 100]", "invalid": [99]}}
    plan = plan_of("- name: s\n  impute: {field: x, of: invalid, using: mean}", {"t": {"fields": fields}})
    given = {"t": table(x=[2, 4, -1, 99, None])}

    assert verified(plan, given | {"s": table(x=[2, 4, 3, 3, None])}).passed
    wrong = verified(plan, given | {"s": table(x=[2, 4, 3, 99, None])})
    assert failures(wrong) == {("s", "x", "noInvalid"): 1, ("s", "x", "imputedInvalid"): 1}


CLASSES = {"id": list(range(12)), "c": [0] * 8 + [1] * 4, "x": [float(n % 5) for n in range(12)]}


def rows(*ids, extra=()):
    listed = [*([cells[n] for cells in CLASSES.values()] for n in ids), *extra]
    return table(**{name: [row[place] for row in listed] for place, name in enumerate(CLASSES)})


@pytest.mark.parametrize(
    ("step", "saved", "broken"),
    [
        ("split: {fraction: 0.75, stratify: c}", {"train": rows(9, 0, 1, 2, 3, 4, 5, 8, 10), "test": rows(6, 7, 11)}, set()),
        ("split: {fraction: 0.75, stratify: c}", {"train": rows(*range(9)), "test": rows(9, 10, 11)}, {"stratified"}),
        ("split: {fraction: 0.75}", {"train": rows(*range(6)), "test": rows(*range(6, 12))}, {"size", "rest"}),
        ("split: {fraction: 0.75, sizes: about}", {"train": rows(*range(6)), "test": rows(*range(6, 12))}, set()),
        ("split: {fraction: 0.75}", {"train": rows(*range(9)), "test": rows(9, 10)}, {"complete"}),
        ("split: {fraction: 0.75}", {"train": rows(*range(9)), "test": rows(8, 10, 11)}, {"complete", "disjoint"}),
        ("split: {count: 2, using: first}", {"train": rows(0, 2), "test": rows(1, *range(3, 12))}, {"first"}),
        ("split: {count: 2}\n  order: same", {"train": rows(2, 0), "test": rows(1, *range(3, 12))}, {"order"}),
        ("imbalancedTreatment: {field: c}", {"s": rows(8, 9, 10, 11, 0, 7, 3, 2)}, set()),
        ("imbalancedTreatment: {field: c}", {"s": rows(8, 9, 10, 11, 0, 7, 3)}, {"balanced"}),
        ("imbalancedTreatment: {field: c}", {"s": rows(8, 9, 10, 11, 0, 7, 3, 3)}, {"fromInput"}),
        ("imbalancedTreatment: {field: c, using: oversample}", {"s": rows(*range(12), 8, 8, 8, 11)}, set()),
        ("imbalancedTreatment: {field: c, using: oversample}", {"s": rows(*range(11), *[8] * 5)}, {"originals"}),
        ("imbalancedTreatment: {field: c, using: smote}", {"s": rows(*range(12), extra=[(8.5, 1, 3.5)] * 4)}, set()),
        ("imbalancedTreatment: {field: c, using: smote}", {"s": rows(*range(12), extra=[(8.5, 1, 4.5)] * 4)}, {"synthetic"}),
        ("deduplicate: {by: c, keep: any}", {"s": rows(9, 3)}, set()),
        ("deduplicate: {by: c, keep: any}", {"s": rows(2, 3)}, {"unique", "complete"}),
    ],
)  # fmt: skip
def test_what_holds_for_every_draw(step, saved, broken):
    report = verified(plan_of(f"- name: s\n  {step}"), {"t": table(**CLASSES)} | saved)

    assert ({each.name for each in report.failures}, report.complete) == (broken, True)


def test_an_opaque_step_without_a_contract_says_what_was_not_checked():
    report = verified(
        plan_of("- name: s\n  custom: {rows: any, open: true}"),
        {"t": table(x=[1]), "s": table(x=[2, 3], y=[1, 1])},
    )

    assert [each.name for each in report.having("skipped")] == ["values"]
    assert report.exit_code() == 0 != report.exit_code(strict=True)


def test_a_field_that_a_later_part_of_the_job_widens_is_compared_as_widened():
    job = "[impute: {field: x, value: 1}, imbalancedTreatment: {field: c, using: smote}]"
    tables = {"t": table(x=[2**53 + 1, None], c=[0, 1]), "s": table(x=[2.0**53, 1.0], c=[0, 1])}

    assert failures(verified(plan_of(f"- name: s\n  job: {job}"), tables)) == {}
