"""The library gives DuckDB's report on Spark, for right and for spoiled runs.

The compact form is one model with every transformation. The whole suite takes about twenty minutes.
"""

import os
from random import Random

import pyarrow.parquet as pq
import pytest

from pipeproof.importers import load_model
from pipeproof.transforms.library import Library
from pipeproof.transforms.plan import make_plan
from tests.generators import sql_runs
from tests.generators.random_pipelines import plan_of_case, random_case
from tests.pipelines import failed_steps, failures, plan_of, table
from tests.spark.engines import agreed, only_in_full, rounded, run_with_spark
from tests.verification import reference
from tests.verification import test_library as by_hand
from tests.verification.test_properties import spoiled

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("PIPEPROOF_SEEDS", 30)))
DRAWS = by_hand.test_what_holds_for_every_draw.pytestmark[0].args[1]


EVERYTHING = """
- name: values
  job:
    - impute: {field: x, using: interpolation}
    - mapping: {field: code, map: {N: "0"}}
    - parseInt: {field: code}
    - replaceOutliers: {field: y}
    - discretize: {field: id, derived: half, bins: {low: "(-inf, 6)", high: "[6, inf)"}}
    - normalize: {field: id, derived: z, using: zScore}
    - round: {field: id, derived: tens, digits: -1}
    - cast: {field: day, type: date}
    - derive: {derived: label, expression: "g.toUpper() + id.toString()"}
    - oneHot: {field: g, keep: true}
    - rename: {map: {g: k}}
    - removeDataField: {field: spare}
    - removeSparseFields: {percent: 90}
- name: rows
  from: t
  job:
    - select: {field: [id, g, y]}
    - rowFilter: {field: id, drop: {range: "[2, 3]"}}
    - deduplicate: {by: [g, y]}
    - sort: {by: [g, id]}
- {name: joined, from: u, join: {with: v, on: g, how: left}}
- {name: stacked, from: u, job: [appendFields: {with: w}, union: {with: v}]}
- {name: summed, from: t, aggregate: {by: g, compute: {total: {field: y, using: sum}}}}
- {name: pivoted, from: t, pivot: {by: code, columns: g, values: y, using: max}}
- {name: parts, from: v, split: {fraction: 0.5}}
- {name: balanced, from: v, imbalancedTreatment: {field: g}}
"""
INPUTS = {
    "t": table(
        id=list(range(9)),
        g=[*"abaabbaba"],
        x=[None, 1.5, None, None, 4.0, None, 2.0, 8.0, None],
        y=[1, 2, 3, 1, 90, 2, 4, 3, 2],
        code=[*"1N211N212"],
        day=[f"2024-02-2{day}" for day in range(9)],
        spare=[True] * 9,
    ),
    "u": table(g=["a", "c", None]),
    "v": table(g=[*"aaab"], size=[1, 2, 3, 4]),
    "w": table(extra=[7, 8, 9]),
}


def test_the_compact_model_uses_the_whole_library():
    used = {call.definition.name for step in plan_of(EVERYTHING, list(INPUTS)).steps for call in step.calls}

    assert used == set(Library().names) - {"custom"}


def test_spark_runs_the_compact_model_as_duckdb_does(spark, tmp_path):
    plan, paths = plan_of(EVERYTHING, list(INPUTS)), sql_runs.saved(INPUTS, tmp_path / "in")
    names = sql_runs.run(plan, paths, tmp_path / "duckdb")

    assert run_with_spark(spark, plan, paths, tmp_path / "spark") == names
    for name in names:
        ours, theirs = (pq.read_table(tmp_path / each / f"{name}.parquet") for each in ("spark", "duckdb"))
        assert (ours.schema, rounded(ours.to_pylist())) == (theirs.schema, rounded(theirs.to_pylist()))


def test_the_compact_model_right_and_spoiled(spark, tmp_path):
    plan, paths = plan_of(EVERYTHING, list(INPUTS)), sql_runs.saved(INPUTS, tmp_path / "in")
    run = tmp_path / "run"
    sql_runs.run(plan, paths, run)
    assert agreed(spark, plan, paths, run).passed

    for file in run.iterdir():
        columns = pq.read_table(file).to_pydict()
        if file.stem == "values":
            columns |= {name: [*columns[name][:-1], 77] for name in ("x", "y", "code", "z", "tens", "g_a")}
        elif file.stem in ("rows", "test", "balanced"):
            columns = {name: cells[1:] for name, cells in columns.items()}
        elif file.stem != "train":
            columns = by_hand.with_last_cell_changed(columns)
        pq.write_table(table(**columns), file)
    assert failed_steps(agreed(spark, plan, paths, run)) == {step.name for step in plan.steps}


@only_in_full
@pytest.mark.parametrize(
    ("step", "before", "after"), by_hand.CASES, ids=[case[0][:60] for case in by_hand.CASES]
)
def test_each_stated_meaning(spark, tmp_path, step, before, after):
    plan = plan_of(f"- name: s\n  {step}", ["t", "u"])
    given = {"t": table(**before), "u": table(**by_hand.RIGHT)}
    right = sql_runs.saved(given | {"s": table(**after)}, tmp_path / "right")
    wrong = sql_runs.saved(given | {"s": table(**by_hand.with_last_cell_changed(after))}, tmp_path / "wrong")

    assert failures(agreed(spark, plan, right)) == {}
    assert failed_steps(agreed(spark, plan, wrong)) == {"s"}


@only_in_full
@pytest.mark.parametrize(("step", "saved", "broken"), DRAWS)
def test_each_draw(spark, tmp_path, step, saved, broken):
    tables = sql_runs.saved({"t": table(**by_hand.CLASSES)} | saved, tmp_path)

    assert {each.name for each in agreed(spark, plan_of(f"- name: s\n  {step}"), tables).failures} == broken


@only_in_full
@pytest.mark.parametrize("transformation", reference.TRANSFORMATIONS, ids=lambda each: each.__name__)
def test_changed_dropped_doubled_and_swapped_rows(spark, tmp_path, transformation):
    random = Random(transformation.__name__)
    before = reference.random_frame(random)
    step, after = transformation(random, before)
    fields = {name: {"type": type} for name, type in before.types.items()}
    plan = plan_of([{"name": "s", **step}], {"t": {"fields": fields}})

    for fault, wrong in spoiled(random, after, is_ordered=True):
        tables = sql_runs.saved({"t": before.arrow(), "s": wrong.arrow()}, tmp_path / fault)
        assert failed_steps(agreed(spark, plan, tables)) == {"s"}, fault


@only_in_full
@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipelines_are_run_and_verified_alike(spark, tmp_path, request, seed):
    if seed % 3 == 0:
        request.getfixturevalue("spread")
    model, tables = random_case(seed)
    plan, paths = plan_of_case(model), sql_runs.saved(tables, tmp_path / "in")

    assert run_with_spark(spark, plan, paths, tmp_path / "spark") == sql_runs.run(
        plan, paths, tmp_path / "duckdb"
    )
    assert failures(agreed(spark, plan, paths, tmp_path / "spark")) == {}


@only_in_full
@pytest.mark.parametrize("run", ["right", "first", "patched"])
def test_the_papers_runs(spark, shared, run):
    plan = make_plan(load_model(shared / "paper/pipeline.yaml"))

    assert agreed(spark, plan, {}, shared / "paper/runs" / run).passed == (run == "right")
