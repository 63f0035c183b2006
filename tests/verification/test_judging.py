"""The rules for jobs, row order, tolerance, absent tables and the user's own contracts."""

import math

import numpy as np
import pandas as pd
import pytest

from pipeproof.verification.text_report import render_text
from tests.pipelines import failed_steps, failures, plan_of, table, verified

FILL = "- name: s\n  impute: {field: x, value: 0}\n"


def statuses(report, step="s"):
    return {(each.field, each.name): each.status for each in report.conditions if each.step == step}


def test_a_fault_is_blamed_once_and_not_on_later_steps():
    plan = plan_of(FILL + "- name: twice\n  derive: {derived: y, expression: x * 2}")
    report = verified(
        plan, {"t": table(x=[1, None]), "s": table(x=[1, 5]), "twice": table(x=[1, 5], y=[2, 10])}
    )

    assert failures(report) == {("s", "x", "imputedMissing"): 1}


def test_a_field_that_the_step_does_not_write_must_stay():
    report = verified(
        plan_of(FILL), {"t": table(x=[None, 1], y=["a", "b"]), "s": table(y=["a", "B"], x=[0, 1])}
    )

    assert failures(report) == {("s", "y", "unchanged"): 1}
    assert report.failures[0].examples == [{"row": 2, "before": "b", "expected": "b", "after": "B"}]


def test_a_lost_and_a_surplus_field_are_named():
    report = verified(plan_of(FILL), {"t": table(x=[None, 1], y=[1, 2]), "s": table(x=[0, 1], z=[1, 2])})

    assert failures(report) == {("s", None, "fields"): 2}
    assert report.failures[0].examples == [{"value": "y"}, {"value": "z"}]


def test_a_lost_row_is_named_and_the_rows_after_it_still_pair_up():
    report = verified(plan_of(FILL), {"t": table(x=[7, None, 8, 9]), "s": table(x=[7, 8, 9])})

    assert failures(report) == {("s", None, "rowCount"): 1}
    assert report.failures[0].examples == [{"row": 2, "table": "t", "cells": {"x": 0}}]


def test_a_cell_that_does_not_fit_its_type_is_a_violation_and_later_steps_are_judged_on_it():
    plan = plan_of(FILL + "- name: kept\n  rowFilter: {field: x, drop: {values: 0}}")
    report = verified(
        plan, {"t": table(x=[1, None, 3]), "s": table(x=[1, 0, 2.5]), "kept": table(x=[1, 2.5])}
    )

    assert failures(report)["s", "x", "types"] == 1
    assert failed_steps(report) == {"s"}


class TestJobs:
    STEPS = """
- name: s
  job:
    - impute: {field: x, using: mean}
    - job:
        - rowFilter: {field: x, keep: {range: "[2, inf)"}}
        - discretize: {field: x, bins: {low: "[2, 4)", high: "[4, 9]"}}
"""
    GIVEN = table(id=[1, 2, 3, 4], x=[1, None, 2, 6])

    def test_conditions_on_values_that_were_never_saved_are_skipped(self):
        report = verified(
            plan_of(self.STEPS), {"t": self.GIVEN, "s": table(id=[2, 3, 4], x=["low", "low", "high"])}
        )

        assert (report.passed, report.complete) == (True, False)
        assert {each.name for each in report.having("skipped")} == {"noMissing", "imputedMissing", "noValues"}
        assert [each.position for each in report.conditions if each.name == "values"] == [2, 3]

    def test_a_field_is_judged_against_the_composition(self):
        report = verified(
            plan_of(self.STEPS), {"t": self.GIVEN, "s": table(id=[2, 3, 4], x=["high", "low", "high"])}
        )

        [values] = [each for each in report.failures if each.name == "values"]
        assert values.examples == [
            {"row": 1, "inputRow": 2, "before": 3.0, "expected": "low", "after": "high"}
        ]

    def test_a_wrong_field_is_not_blamed_again_on_what_is_derived_from_it(self):
        plan = plan_of(
            "- name: s\n  job: [impute: {field: x, value: 0}, derive: {derived: y, expression: x + 1}]"
        )
        report = verified(plan, {"t": table(x=[None, 1]), "s": table(x=[5, 1], y=[6, 2])})

        assert failures(report) == {("s", "x", "imputedMissing"): 1}

    @pytest.mark.parametrize(("label", "passes"), [("low", True), ("high", True), (None, False)])
    def test_a_computed_value_on_an_edge_may_fall_on_either_side(self, label, passes):
        job = '[impute: {field: x, using: mean}, discretize: {field: x, bins: {low: "[0, 0.2)", high: "[0.2, 1]"}}]'
        tables = {"t": table(x=[0.1, 0.3, None]), "s": table(x=["low", "high", label])}

        assert verified(plan_of(f"- name: s\n  job: {job}"), tables).passed == passes

    def test_a_value_that_was_given_on_that_edge_may_not(self):
        job = '[impute: {field: x, using: mean}, discretize: {field: x, bins: {low: "[0, 0.2)", high: "[0.2, 1]"}}]'
        tables = {"t": table(x=[0.2, 0.8, None]), "s": table(x=["low", "high", "high"])}

        assert not verified(plan_of(f"- name: s\n  job: {job}"), tables).passed

    def test_a_draw_in_the_middle_cannot_be_judged(self):
        job = "[deduplicate: {by: k, keep: any}, round: {field: x}]"
        report = verified(
            plan_of(f"- name: s\n  job: {job}"),
            {"t": table(k=[1, 1, 2], x=[0.1, 1.2, 2.3]), "s": table(k=[2, 1], x=[2, 1])},
        )

        assert failures(report) == {}
        assert statuses(report)[None, "complete"] == statuses(report)["x", "rounded"] == "skipped"

    def test_every_copy_that_a_later_join_makes_is_judged(self):
        plan = plan_of("- name: s\n  job: [impute: {field: x, value: 0}, join: {with: u, on: k}]", ["t", "u"])
        tables = {"t": table(k=[1, 2], x=[None, 4]), "u": table(k=[1, 1], v=[7, 8])}

        assert verified(plan, tables | {"s": table(k=[1, 1], x=[0, 0], v=[8, 7])}).passed
        wrong = verified(plan, tables | {"s": table(k=[1, 1], x=[0, 3], v=[7, 8])})
        assert failures(wrong) == {("s", "x", "imputedMissing"): 1}


class TestOrder:
    TABLES = {"t": table(id=[1, 2, 3], x=[5, None, 7]), "s": table(id=[3, 1, 2], x=[7, 5, 0])}  # noqa: RUF012

    def test_a_pure_reordering_is_reported_once(self):
        assert failures(verified(plan_of(FILL), self.TABLES)) == {("s", None, "order"): 1}

    def test_it_passes_where_the_step_or_the_model_allows_any_order(self):
        assert verified(plan_of(FILL + "  order: any"), self.TABLES).passed
        assert verified(plan_of(FILL, order="any"), self.TABLES).passed

    def test_ids_pair_rows_whose_other_cells_are_all_wrong(self):
        plan = plan_of(FILL + "  order: any", {"t": {"fields": {"id": {"id": True}}}})
        report = verified(plan, self.TABLES | {"s": table(id=[3, 1, 2], x=[5, 7, 0])})

        assert failures(report) == {("s", "x", "imputedMissing"): 2}
        assert report.failures[0].examples[0]["key"] == {"id": 3}

    def test_a_step_that_needs_an_order_is_skipped_without_one_and_checked_with_order_by(self):
        tables = self.TABLES | {"s": table(id=[3, 1, 2], x=[7, 5, 7])}
        skipped = verified(plan_of("- name: s\n  impute: {field: x, using: previous}", order="any"), tables)
        ordered = verified(
            plan_of("- name: s\n  impute: {field: x, using: previous, orderBy: id}", order="any"), tables
        )

        assert statuses(skipped)["x", "imputedMissing"] == "skipped"
        assert "orderBy" in skipped.having("skipped")[0].message
        assert failures(ordered) == {("s", "x", "imputedMissing"): 1}

    @pytest.mark.parametrize(("ids", "passes"), [([2, 1, 3], True), ([1, 2, 3], True), ([1, 3, 2], False)])
    def test_a_sort_is_checked_even_where_any_order_will_do(self, ids, passes):
        keys = {1: "a", 2: "a", 3: "b"}
        tables = {
            "t": table(id=[3, 1, 2], k=["b", "a", "a"]),
            "s": table(id=ids, k=[keys[each] for each in ids]),
        }
        report = verified(plan_of("- name: s\n  sort: {by: k}", order="any"), tables)

        assert list(failures(report)) == ([] if passes else [("s", None, "order")])

    def test_equal_rows_do_not_make_a_filter_seem_out_of_order(self):
        plan = plan_of("- name: s\n  rowFilter: {field: x, drop: {values: z}}")
        report = verified(plan, {"t": table(x=["a", "b", "a", "z"]), "s": table(x=["b", "a"])})

        assert failures(report) == {("s", None, "rowCount"): 1}


@pytest.mark.parametrize(
    ("saved", "declared", "settings", "passes"),
    [
        (1000.0000005, {}, {}, True),
        (1000.000002, {}, {}, False),
        (1000.0005, {"type": "float"}, {}, True),
        (1000.002, {"type": "float"}, {}, False),
        (1000.4, {}, {"tolerance": {"absolute": 0.5}}, True),
        (1000.4, {"tolerance": {"absolute": 0.1}}, {"tolerance": {"absolute": 0.5}}, False),
        (1009.0, {}, {"tolerance": {"relative": 0.01}}, True),
        (math.inf, {}, {"tolerance": {"relative": 0.01}}, False),
    ],
)
def test_tolerance(saved, declared, settings, passes):
    plan = plan_of("- name: s\n  select: {field: x}", {"t": {"fields": {"x": declared}}}, **settings)

    assert (
        verified(plan, {"t": table(x=[1000.0, math.inf]), "s": table(x=[saved, math.inf])}).passed == passes
    )


def test_integers_are_exact_whatever_the_model_tolerates():
    plan = plan_of("- name: s\n  select: {field: x}", tolerance={"relative": 0.5})

    assert not verified(plan, {"t": table(x=[2**53 + 1]), "s": table(x=[2**53])}).passed


def test_a_computed_zero_may_carry_the_noise_of_its_field():
    plan = plan_of("- name: s\n  normalize: {field: x, using: zScore}")

    assert verified(plan, {"t": table(x=[1, 2, 3]), "s": table(x=[-1, 3e-16, 1])}).passed
    assert not verified(plan, {"t": table(x=[1, 2, 3]), "s": table(x=[-1, 1e-10, 1])}).passed


class TestTiedModes:
    STEP = "- name: s\n  impute: {field: x, using: mostFrequent}\n"
    GIVEN = table(x=["a", "b", None, None])

    @pytest.mark.parametrize(("filled", "passes"), [("aa", True), ("bb", True), ("ab", False), ("cc", False)])
    def test_any_mode_will_do_but_only_one(self, filled, passes):
        assert (
            verified(plan_of(self.STEP), {"t": self.GIVEN, "s": table(x=["a", "b", *filled])}).passed
            == passes
        )

    def test_an_absent_table_is_computed_only_where_no_tie_occurs(self):
        plan = plan_of(self.STEP + "- name: last\n  select: {field: x}")
        tied = verified(plan, {"t": self.GIVEN, "last": table(x=list("abbb"))})
        untied = verified(plan, {"t": table(x=["a", "a", None]), "last": table(x=list("aab"))})

        assert statuses(tied, "last")["x", "unchanged"] == "skipped"
        assert failures(untied) == {("last", "x", "unchanged"): 1}
        assert untied.failures[0].suspects == ["s", "last"]
        assert set(statuses(untied).values()) == {"skipped"}


def test_an_absent_table_still_fails_a_precondition_that_its_input_breaks():
    report = verified(plan_of("- name: s\n  parseInt: {field: x}"), {"t": table(x=["1", "two"])})

    assert failures(report) == {("s", "x", "parsable"): 1}


class TestOwnContracts:
    TABLES = {  # noqa: RUF012
        "t": table(**{"odd name": [17, 30, 12], "x": [1, None, None]}),
        "s": table(**{"odd name": [17, 30, 12], "x": [1, 0, 0]}),
        "u": table(x=[0]),
    }

    def verdict(self, kind, text):
        step = {"name": "s", "impute": {"field": "x", "value": 0}, kind: {"mine": text}}
        report = verified(plan_of([step], ["t", "u"]), self.TABLES)
        return next(each for each in report.conditions if each.name == "mine")

    @pytest.mark.parametrize(
        ("kind", "text", "rows"),
        [
            ("pre", "input->forAll(r | r._'odd name' >= 18)", [1, 3]),
            ("pre", "input->select(r | r.x = null)->forAll(_'odd name' >= 18)", [3]),
            ("pre", "not input->exists(r | r.x = 1) and input->notEmpty()", [1]),
            ("post", "output->isUnique(r | r.x)", [2, 3]),
            ("post", "output.x->excludes(1)", [1]),
            ("post", "let known = u.x in output->forAll(r | known->includes(r.x))", [1]),
            ("post", "pairs->select(p | p.before.x <> p.after.x)->isEmpty()", [2, 3]),
            ("post", "output->forAll(a, b | a.x <= b.x)", [1]),
        ],
    )
    def test_the_rows_are_found_without_the_contract_saying_how(self, kind, text, rows):
        verdict = self.verdict(kind, text)

        assert (verdict.kind, verdict.status, verdict.violations) == (kind, "failed", len(rows))
        assert [example["row"] for example in verdict.examples] == rows

    def test_one_that_holds_passes_and_one_that_is_undefined_fails(self):
        assert (
            self.verdict("post", "pairs->select(p | p.before.x <> p.after.x)->size() < input->size()").status
            == "passed"
        )
        assert self.verdict("pre", "input.x->sum() > 0").status == "failed"


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("", "failed"),
        ("  severity: warning", "warning"),
        ("  tolerate: 1", "failed"),
        ("  tolerate: 2", "warning"),
        ("  tolerate: 49%", "failed"),
        ("  tolerate: 50%", "warning"),
        ("  conditions: {imputedMissing: off}", "skipped"),
        ("  severity: off\n  conditions: {imputedMissing: error}", "failed"),
        ("  conditions: {imputedMissing: {tolerate: 2}}", "warning"),
    ],
)
def test_severity_and_tolerated_violations(keys, status):
    report = verified(plan_of(FILL + keys), {"t": table(x=[None, None, 1, 2]), "s": table(x=[9, 9, 1, 2])})

    assert statuses(report)["x", "imputedMissing"] == status


def test_values_of_a_private_field_appear_in_no_report():
    steps = "- name: s\n  derive: {derived: copy, expression: name + '!'}\n  post: {short: 'output.name->asSet()->forAll(n | n.size() < 2)'}"
    plan = plan_of(steps, {"t": {"fields": {"name": {"tags": ["pii"]}}}})
    report = verified(
        plan, {"t": table(name=["Secret", "Secret2"]), "s": table(name=["Secret3"], copy=["Secret4"])}
    )

    assert len(report.failures) > 1
    assert "Secret" not in report.to_json() + render_text(report)


def test_a_private_field_stays_masked_where_a_step_fails_to_remove_it():
    plan = plan_of(
        "- name: s\n  removeDataField: {field: name}", {"t": {"fields": {"name": {"tags": ["pii"]}}}}
    )
    report = verified(
        plan, {"t": table(name=["Secret"], x=[1]), "s": table(name=["Secret", "Secret"], x=[1, 2])}
    )

    assert ("s", None, "rowCount") in failures(report)
    assert "Secret" not in report.to_json()


def test_cell_text_cannot_steer_the_terminal():
    report = verified(
        plan_of("- name: s\n  select: {field: x}"), {"t": table(x=["a"]), "s": table(x=["\x1b[2J\n"])}
    )

    assert '"\\x1b[2J\\n"' in render_text(report)


class TestComputedValuesThatWereNeverSaved:
    HAVING = """
- name: s
  job:
    - aggregate: {by: k, compute: {v: {using: sum, field: v}}}
    - rowFilter: {field: v, keep: {TEST}}
"""
    GIVEN = table(k=[1, 1, 1, 2, 3], v=[0.1, 0.2, 0.3, 5.0, 0.5])

    @pytest.mark.parametrize(
        ("saved", "failed", "warned"),
        [
            ({"k": [1, 2], "v": [0.6, 5]}, set(), set()),
            ({"k": [2], "v": [5]}, set(), {"edge"}),
            ({"k": [1], "v": [0.6]}, {"rowCount"}, set()),
            ({"k": [1, 2], "v": [0.6, 500]}, {"aggregated"}, set()),
            ({"k": [1, 2, 3], "v": [0.6, 5, 0.5]}, {"rowCount", "noValues"}, set()),
        ],
    )
    @pytest.mark.parametrize("test", ['range: "[0.6, inf)"', "where: v >= 0.6"])
    def test_only_the_rows_on_a_filters_edge_may_go_either_way(self, test, saved, failed, warned):
        report = verified(plan_of(self.HAVING.replace("TEST", test)), {"t": self.GIVEN, "s": table(**saved)})

        assert [{each.name for each in report.having(status)} for status in ("failed", "warning")] == [
            failed,
            warned,
        ]

    @pytest.mark.parametrize(("keys", "passes"), [([2, 3, 1], True), ([1, 2, 3], True), ([4, 1, 2], False)])
    def test_totals_that_tie_but_for_noise_may_sort_either_way(self, keys, passes):
        job = "[aggregate: {by: k, compute: {v: {using: sum, field: v}}}, sort: {by: [v, k]}]"
        given = table(k=[1, 1, 1, 2, 3, 3, 3, 4], v=[0.1, 0.2, 0.3, 0.6, 0.3, 0.2, 0.1, 9])
        keys = [*keys, *({1, 2, 3, 4} - set(keys))]
        saved = table(k=keys, v=[9 if key == 4 else 0.6 for key in keys])

        assert verified(plan_of(f"- name: s\n  job: {job}"), {"t": given, "s": saved}).passed == passes


@pytest.mark.parametrize(
    ("then", "ids", "code"),
    [
        ("rowFilter: {keep: {rows: [1, 2]}}", [3, 2], 0),
        ("rowFilter: {keep: {rows: [1, 2]}}", [3, 1], 1),
        ("rowFilter: {keep: {rows: [1, 1]}}", [3], 2),
        ("deduplicate: {by: k}", [3, 2], 0),
        ("deduplicate: {by: k}", [2, 1], 1),
    ],
)
def test_what_follows_an_unstable_sort_is_exact_unless_a_tie_matters(then, ids, code):
    rows = {1: ("a", 9), 2: ("b", 5), 3: ("a", 5)}

    def of(some):
        return table(id=list(some), k=[rows[each][0] for each in some], q=[rows[each][1] for each in some])

    report = verified(
        plan_of(f"- name: s\n  job: [sort: {{by: q, ties: any}}, {then}]"), {"t": of(rows), "s": of(ids)}
    )

    assert report.exit_code() == code


def test_a_huge_value_does_not_blind_the_cells_that_are_only_copied():
    plan = plan_of("- name: s\n  impute: {field: a, using: median}")

    assert not verified(
        plan, {"t": table(a=[1.5, 1e36, None, 2.5]), "s": table(a=[77, 1e36, 2.5, 2.5])}
    ).passed


def test_the_noise_allowed_in_a_derived_cell_is_that_of_its_own_terms():
    singles = [pd.Series(cells, dtype="float32") for cells in ([2e6, 0.5], [4e6, 3])]
    doubled = plan_of("- name: s\n  derive: {derived: v, expression: v + v}")
    residual = plan_of("- name: s\n  derive: {derived: a, expression: a + b - b - a}")

    assert not verified(doubled, {"t": table(v=singles[0]), "s": table(v=singles[1])}).passed
    assert verified(residual, {"t": table(a=[0.1], b=[7.7]), "s": table(a=[0.0], b=[7.7])}).passed


def test_single_precision_carries_into_what_is_computed_from_it():
    x = pd.Series(np.random.default_rng(0).normal(5, 2, 200), dtype="float32")
    job = "[derive: {derived: y, expression: x * 1.1}, normalize: {field: x, using: zScore}]"
    tables = {"t": table(x=x), "s": table(x=(x - x.mean()) / x.std(), y=x * 1.1)}

    assert verified(plan_of(f"- name: s\n  job: {job}"), tables).passed


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("at < '2024-03-01 12:00'", [0, 1]),
        ("at = '2024-03-01'", [0]),
        ("day < at", [0, 1, 2]),
        ("at.hour() = 9", [1]),
    ],
)
def test_times_in_expressions_are_instants_in_the_fields_zone(where, kept):
    times = pd.to_datetime(["2024-03-01 00:00", "2024-03-01 09:00", "2024-03-01 12:00"]).tz_localize(
        "America/Lima"
    )
    frame = pd.DataFrame({"at": times, "day": times.date})
    fields = {"at": {"type": "dateTime", "timezone": "America/Lima"}}
    plan = plan_of([{"name": "s", "rowFilter": {"keep": {"where": where}}}], {"t": {"fields": fields}})

    assert failures(verified(plan, {"t": frame, "s": frame.iloc[kept].reset_index(drop=True)})) == {}
