"""No fast path changes a verdict or a count. The interpreter, which takes none, is the judge."""

import os
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from pipeproof.ocl.sql.shortcuts import aligning, tallies
from pipeproof.tables.database import Database
from tests.pipelines import failed_steps, failures, plan_of, table, verified
from tests.verification import reference

SEEDS = range(int(os.environ.get("PIPEPROOF_SEEDS", 1)))
WRITERS = {
    "same bytes": lambda rows, path: pq.write_table(rows, path, row_group_size=4),
    "other bytes": lambda rows, path: pq.write_table(rows, path, row_group_size=5, compression="zstd"),
    "csv": pyarrow.csv.write_csv,
}


@pytest.fixture
def eager(monkeypatch):
    """Takes every shortcut, however small and varied the table."""
    monkeypatch.setattr(aligning, "LEAST_ROWS", 1)
    monkeypatch.setattr(tallies, "MOST_DISTINCT_SHARE", 1)


@pytest.fixture
def queries(monkeypatch):
    asked, fetch = [], Database.fetch
    monkeypatch.setattr(Database, "fetch", lambda self, sql: asked.append(sql) or fetch(self, sql))
    return asked


@pytest.fixture
def saved(tmp_path):
    def save(before, after, writer="same bytes"):
        paths = {"t": tmp_path / "t.parquet", "s": tmp_path / ("s.csv" if writer == "csv" else "s.parquet")}
        WRITERS["same bytes"](before, paths["t"])
        WRITERS[writer](after, paths["s"])
        return paths

    return save


def changed(rows, name, place, cell):
    cells = rows[name].to_pylist()
    assert cells[place] != cell
    cells[place] = cell
    return rows.set_column(rows.schema.get_field_index(name), name, pa.array(cells, rows[name].type))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("transformation", reference.TRANSFORMATIONS, ids=lambda each: each.__name__)
def test_one_changed_cell_is_found_after_each_transformation(eager, saved, transformation, seed):
    random = Random(f"shortcuts {transformation.__name__} {seed}")
    before = reference.random_frame(random)
    step, after = transformation(random, before)
    plan = plan_of(
        [{"name": "s", **step}], {"t": {"fields": {n: {"type": t} for n, t in before.types.items()}}}
    )
    assert failures(verified(plan, saved(before.arrow(), after.arrow()))) == {}
    for writer in ("same bytes", "other bytes") if after.rows else ():
        wrong = reference.with_a_changed_cell(random, after)
        assert failed_steps(verified(plan, saved(before.arrow(), wrong.arrow(), writer))) == {"s"}


BEFORE = table(
    x=[None, 1.0, None, None, 4.0, 4.0, None, 6.0, None, None],
    k=[1, 1, 2, 9, 1, 1, 2, 9, 1, 2],
    w=["a", "a", None, "b", "a", "a", "c", "b", "a", "a"],
)
PATHS = {
    "neighbours": (
        "impute: {field: x, using: interpolation}",
        BEFORE.set_column(0, "x", [[1.0, 1.0, 2.0, 3.0, 4.0, 4.0, 5.0, 6.0, 6.0, 6.0]]),
        "AS is_first",
    ),
    "tallies": ("impute: {field: w, using: mostFrequent}", changed(BEFORE, "w", 2, "a"), 'AS "min"'),
    "ranks": (
        "impute: {field: x, using: median}",
        BEFORE.set_column(0, "x", BEFORE["x"].fill_null(4.0)),
        "PRECEDING",
    ),
    "filter": (
        "rowFilter: {field: k, drop: {values: [9]}}",
        BEFORE.take([0, 1, 2, 4, 5, 6, 8, 9]),
        "ANTI JOIN",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("path", PATHS)
def test_each_fast_path_sees_a_change_in_each_column_and_row_group(eager, saved, queries, path, writer):
    step, after, mark = PATHS[path]
    plan = plan_of(f"- {{name: s, {step}}}")
    assert failures(verified(plan, saved(BEFORE, after, writer))) == {}
    assert any(mark in sql for sql in queries)
    for (name, cell), place in zip(
        {"x": 7.5, "k": None, "w": "z"}.items(), Random(path + writer).sample([0, 4, -1], 3), strict=True
    ):
        report = verified(plan, saved(BEFORE, changed(after, name, place, cell), writer), ["duckdb"])
        assert {(each.field, each.violations) for each in report.failures} == {(name, 1)}
        assert report.failures[0].examples[0]["row"] == place % len(after) + 1


def test_equal_bytes_are_not_decoded(saved, queries):
    plan = plan_of("- {name: s, removeDataField: {field: k}}")
    assert verified(plan, saved(BEFORE, BEFORE.drop("k")), ["duckdb"]).passed
    assert not [sql for sql in queries if "DISTINCT FROM" in sql]


def test_equal_bytes_of_another_type_are_another_value(saved):
    before, after = (table(d=pa.array([1000, 2000], pa.timestamp(unit)), k=[1, 2]) for unit in ("ms", "us"))
    report = verified(plan_of("- {name: s, removeDataField: {field: k}}"), saved(before, after.drop("k")))
    assert failures(report) == {("s", "d", "unchanged"): 2}


def test_a_tally_keeps_the_two_zeros_apart_in_text(eager, saved):
    before = table(x=[0.0, -0.0, 0.0, -0.0])
    plan = plan_of("- {name: s, derive: {derived: y, expression: x.toString()}}")
    assert verified(plan, saved(before, before.append_column("y", [["0.0", "-0.0"] * 2]))).passed
    assert failures(verified(plan, saved(before, before.append_column("y", [["0.0"] * 4])))) != {}


def test_a_field_without_any_donor(eager, saved):
    before = table(x=pa.array([None] * 5, pa.float64()), k=range(5))
    plan = plan_of("- {name: s, impute: {field: x, using: previous}}")
    assert failures(verified(plan, saved(before, before))) == {}


def test_conditions_share_their_scans(queries):
    before = table(**{f"c{n}": [1.0, None, 3.0] for n in range(12)})
    after = table(**{name: [1.0, 0.0, 3.0] for name in before.column_names})
    report = verified(
        plan_of("- {name: s, impute: {field: {type: numeric}, value: 0}}"),
        {"t": before, "s": after},
        ["duckdb"],
    )
    assert len(report.having("passed")) > 36
    assert sum("FILTER" in sql for sql in queries) <= 3


@pytest.mark.parametrize("fault", ["cell", "order"])
def test_a_large_table_is_searched_for_moved_rows_only_if_they_could_explain_it(queries, fault):
    rows = np.arange(24_000)
    before = pd.DataFrame({"day": rows // 4, "shop": rows // 8, "x": rows})
    after = before.assign(x=rows * 2)
    after.loc[[8, 9], "x"] = [18, 16] if fault == "order" else [18, 18]
    report = verified(
        plan_of("- {name: s, derive: {derived: x, expression: x * 2}}"), {"t": before, "s": after}, ["duckdb"]
    )
    assert [(each.name == "order", each.violations) for each in report.failures] == [(fault == "order", 1)]
    assert any("hash(" in sql for sql in queries) == (fault == "order")


def test_a_table_lives_until_the_last_expression_that_names_it():
    steps = """
    - {name: a, removeDataField: {field: w}}
    - {name: b, removeDataField: {field: x}}
    - {name: c, derive: {derived: y, expression: "k + t->select(r | r.w = 'a')->size()"}}
    - {name: d, removeDataField: {field: k}, post: {kept: "a->exists(r | r.x = 6)"}}
    """
    last = table(y=[k + 6 for k in BEFORE["k"].to_pylist()])
    report = verified(
        plan_of(steps), {"t": BEFORE, "a": BEFORE.drop("w"), "b": BEFORE.select(["k"]), "d": last}
    )
    assert (failures(report), {each.step for each in report.having("skipped")}) == ({}, {"c"})
