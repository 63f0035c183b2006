"""The SQL form of a pipeline, as a script for DuckDB and under `run --engine duckdb`."""

from datetime import UTC, datetime

import duckdb
import pyarrow.parquet as pq
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.importers import load_model
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import verify
from tests.generators.checks_runs import change_one_cell
from tests.generators.random_pipelines import HOSTILE, KINDS, plan_of_case, random_case
from tests.generators.sql_runs import executed, run, saved, script, with_model_names
from tests.pipelines import failed_steps, failures, plan_of, table

DETERMINISTIC = [kind for kind in KINDS if kind not in ("split", "imbalancedTreatment", "deduplicate")]


def left_by_script(steps, tmp_path, inputs=("t",), **tables):
    left = executed(script(plan_of(steps, inputs), saved(tables, tmp_path)))
    return {name: each.to_pydict() for name, each in left.items()}


def left_by_run(steps, tmp_path, inputs=("t",), **tables):
    names = run(plan_of(steps, inputs), tables, tmp_path / "run")
    return {name: pq.read_table(tmp_path / "run" / f"{name}.parquet").to_pydict() for name in names}


@pytest.mark.slow
def test_the_papers_pipeline(shared):
    plan = make_plan(load_model(shared / "paper/pipeline.yaml"))
    report = verify(plan, None, executed(script(plan, {})))
    assert failures(report) == {}
    assert all(step.is_checked for step in report.steps)


@pytest.mark.parametrize("seed", range(2))
def test_a_random_script_passes_verify(tmp_path, seed):
    model, tables = random_case(seed, [kind for kind in KINDS if kind not in ("derive", "rowFilter")])
    plan, paths, notes = plan_of_case(model), saved(tables, tmp_path), []
    left = with_model_names(executed(script(plan, paths, notes=notes)), plan, notes)
    assert left
    assert failures(verify(plan, None, paths | left)) == {}


@pytest.mark.parametrize("seed", range(10, 13))
def test_a_random_run_passes_verify_until_a_cell_changes(tmp_path, seed):
    model, tables = random_case(seed, DETERMINISTIC)
    plan = plan_of_case(model)
    names = run(plan, tables, tmp_path)
    assert failures(verify(plan, tmp_path, tables)) == {}
    if change_one_cell(tmp_path / f"{names[0]}.parquet", seed):
        assert names[0] in failed_steps(verify(plan, tmp_path, tables))


def test_the_script_holds_nothing_of_todays_data(tmp_path):
    plan = plan_of("""
      - {name: a, impute: {field: x, using: median}}
      - {name: b, split: {fraction: 0.5, stratify: c}}
      - {name: c, imbalancedTreatment: {field: c, using: oversample}}
      - {name: d, from: test, normalize: {field: x, using: zScore, learnFrom: train}}
    """)
    text = script(plan, saved({"t": table(x=[1.5, None], c=["p", "q"])}, tmp_path))
    paths = saved({"t": table(x=[9.0, None, 4.0, 7.0, 0.5, 3.0, 8.0], c=list("uuuuvvw"))}, tmp_path)
    assert script(plan, paths) == text
    left = executed(text)
    assert left["a"]["x"][1].as_py() == 5.5
    assert failures(verify(plan, None, paths | left)) == {}


@pytest.mark.parametrize("later", [["a", "b", "c"], ["a"], ["a", "c"]])
@pytest.mark.parametrize("call", ["oneHot: {field: c}", "pivot: {by: [], columns: c, using: size}"])
def test_it_stops_on_other_categories(tmp_path, call, later):
    text = script(plan_of(f"- {{name: s, {call}}}"), saved({"t": table(c=["a", "b", None])}, tmp_path))
    saved({"t": table(c=["b", "a", "a"])}, tmp_path)
    assert executed(text)["s"].num_columns == 2
    saved({"t": table(c=later)}, tmp_path)
    with pytest.raises(duckdb.Error, match="'c' has other categories"):
        executed(text)


def test_a_failed_precondition_leaves_nothing(tmp_path):
    steps = "- {name: a, sort: {by: x}}\n- {name: b, parseInt: {field: x}}"
    given = {"t": table(x=["1", "one"])}
    with duckdb.connect() as connection:
        with pytest.raises(duckdb.Error, match=r"step 'b': .*\[parsable\]"):
            connection.execute(script(plan_of(steps), saved(given, tmp_path)))
        connection.execute("ROLLBACK")
        assert connection.execute("SHOW TABLES").fetchall() == []
    with pytest.raises(PipeproofError, match="parsable"):
        run(plan_of(steps), given, tmp_path / "run")
    assert list((tmp_path / "run").iterdir()) == []


def test_a_precondition_that_the_model_tolerates_stops_nothing(tmp_path):
    steps = "- {name: s, parseInt: {field: x}, conditions: {parsable: warning}}"
    assert left_by_run(steps, tmp_path, t=table(x=["1", "one"])) == {"s": {"x": [1, None]}}


def test_names_and_values_stay_data(tmp_path):
    texts = [*HOSTILE, "a\r\n    b", "*/ --", "n", "t1", "c0", "scan", "count_1", "rowid", "q1"]
    job = [{"impute": {"field": text, "value": text}} for text in texts]
    job.append({"impute": {"field": "x", "using": "mean", "groupBy": ["n", "t1"]}})
    step = {"name": "it's \"; --", "description": "a\nDROP TABLE x; --", "job": job}
    plan = plan_of_case({"pipeproof": 1, "inputs": {"t": {}}, "steps": [step]})
    given = table(**{text: ["v", None] for text in texts}, x=[1.0, None])
    left = executed(script(plan, saved({"t": given}, tmp_path / "it's [here]")))
    assert left[step["name"]].to_pydict() == {text: ["v", text] for text in texts} | {"x": [1.0, None]}


def test_names_that_differ_in_case_are_kept_apart(tmp_path):
    steps = "- {name: s, oneHot: {field: c}}\n- {name: S, select: {field: c_yes}}"
    given, notes = {"t": table(c=["Yes", "yes"])}, []
    left = executed(script(plan_of(steps), saved(given, tmp_path), notes=notes))
    assert left["s"].to_pydict() == {"c_Yes": [1, 0], "c_yes_2": [0, 1]}
    assert left["S_2"].to_pydict() == {"c_yes": [0, 1]}
    assert len(notes) == 2
    assert left_by_run(steps, tmp_path, **given)["s"] == {"c_Yes": [1, 0], "c_yes": [0, 1]}


CUSTOM = """
  - {name: a, round: {field: x}}
  - {name: scored, custom: {function: "m:f", adds: {y: double}}}
  - {name: b, round: {field: y}}
  - {name: c, from: a, derive: {derived: k, expression: "scored->size()"}}
"""


def test_a_custom_step_is_refused_by_name(tmp_path):
    with pytest.raises(PipeproofError, match=r"'scored' has no SQL form.*custom"):
        left_by_script(CUSTOM, tmp_path, t=table(x=[1.2]))


def test_a_run_leaves_out_a_custom_step_and_what_reads_it(tmp_path):
    assert left_by_run(CUSTOM, tmp_path, t=table(x=[1.2])) == {"a": {"x": [1.0]}}


@pytest.mark.parametrize("leave", [left_by_script, left_by_run])
def test_a_given_table_stands_for_its_step(tmp_path, leave):
    left = leave(CUSTOM, tmp_path, t=table(x=[1.2]), scored=table(x=[1.0], y=[6.7]))
    assert (left["b"], left["c"]) == ({"x": [1.0], "y": [7.0]}, {"x": [1.0], "k": [1]})


@pytest.mark.parametrize("leave", [left_by_script, left_by_run])
def test_what_is_optional_and_absent_is_left_out(tmp_path, leave):
    steps = """
      - {name: a, union: {with: more}}
      - {name: b, from: t, optional: true, round: {field: nothing}}
      - {name: c, from: t, round: {field: x}}
    """
    inputs = {"t": {}, "more": {"path": "absent.csv", "optional": True}}
    assert list(leave(steps, tmp_path, inputs, t=table(x=[1.2]))) == ["c"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("s.split('')->reverse()->first()", ["b", "c"]), ("s.matches('a(?=b).')", [True, False])],
)
def test_a_run_interprets_what_sql_cannot_say(tmp_path, expression, expected):
    job = [
        {"mapping": {"field": "s", "map": {"x": "ac"}}},
        {"derive": {"derived": "d", "expression": expression}},
    ]
    assert left_by_run([{"name": "s", "job": job}], tmp_path, t=table(s=["ab", "x"]))["s"]["d"] == expected


def test_a_script_refuses_what_sql_cannot_say(tmp_path):
    with pytest.raises(PipeproofError, match="the step 's' has no SQL form"):
        left_by_script(
            "- {name: s, derive: {derived: d, expression: \"s.matches('a(?=b).')\"}}",
            tmp_path,
            t=table(s=["ab"]),
        )


def test_only_a_run_draws_as_java_does(tmp_path):
    steps, given = "- {name: s, split: {count: 2, using: javaRandom, seed: 7}}", table(x=[1, 2, 3, 4, 5])
    with pytest.raises(PipeproofError, match="'s' has no SQL form: Java"):
        left_by_script(steps, tmp_path, t=given)
    assert len(left_by_run(steps, tmp_path, t=given)["train"]["x"]) == 2
    assert failures(verify(plan_of(steps), tmp_path / "run", {"t": given})) == {}


def test_a_run_widens_integers_that_outgrow_64_bits(tmp_path):
    left = left_by_run(
        "- {name: s, derive: {derived: y, expression: x * x}}", tmp_path, t=table(x=[2**40 + 1])
    )
    assert left["s"]["y"] == [(2**40 + 1) ** 2]


def test_numbers_are_written_as_ocl_writes_them(tmp_path):
    given = table(x=[1e7, -1.25e-4, 1e23, 123456789.5, 0.5, float("-inf"), 1e-4, 9.9e-4])
    left = left_by_script("- {name: s, derive: {derived: y, expression: x.toString()}}", tmp_path, t=given)
    assert left["s"]["y"] == [
        "1.0E7",
        "-1.25E-4",
        "1.0E23",
        "1.234567895E8",
        "0.5",
        "-Infinity",
        "1.0E-4",
        "9.9E-4",
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_step_reads_the_one_before_as_it_is_saved(tmp_path, suffix):
    """A marker, or in CSV an empty text, is a gap once it is saved. A zoned time must not be shifted twice."""
    fields = {"x": {"missing": [-1]}, "at": {"type": "dateTime", "timezone": "Europe/Madrid"}}
    steps = """
      - {name: a, job: [{impute: {field: x, value: -1}}, {mapping: {field: s, map: {p: ""}}}]}
      - {name: b, job: [{impute: {field: x, using: mean}}, {impute: {field: s, value: z}}]}
    """
    plan = plan_of(steps, {"t": {"fields": fields}})
    given = {"t": table(x=[None, 4], s=["p", "q"], at=[datetime(2024, 7, 1, 12, tzinfo=UTC), None])}
    run(plan, given, tmp_path, suffix)
    assert failures(verify(plan, tmp_path, given)) == {}


def test_the_command(cli, tmp_path):
    (tmp_path / "t.csv").write_text("day;x\n01/02/2024;1\n")
    (tmp_path / "m.yaml").write_text("pipeproof: 1\ninputs: {t: t.csv}\nsteps: [{name: s, sort: {by: x}}]")
    options = ("generate", "sql", tmp_path / "m.yaml", "--dialect", "dayFirst=false")
    assert str(executed(cli(*options).stdout)["s"]["day"][0]) == "2024-01-02"
    cli(*options, "--engine", "spark", "-o", tmp_path / "m.sql")
    assert "CREATE OR REPLACE TEMPORARY VIEW `s`" in (tmp_path / "m.sql").read_text()
    refusal = cli(*options, "--engine", "sprak")
    assert (refusal.exit_code, "'spark'" in refusal.stderr) == (2, True)


def test_parts_of_a_split_text(tmp_path):
    asked = ["size()", "first()", "last()", "at(2)"]
    job = [{"derive": {"derived": each, "expression": f"s.split(', ?')->{each}"}} for each in asked]
    left = left_by_script([{"name": "s", "job": job}], tmp_path, t=table(s=["a, b,,", ",c", ",", "", None]))
    assert [left["s"][each] for each in asked] == [
        [2, 2, 0, 1, None],
        ["a", "", None, "", None],
        ["b", "c", None, "", None],
        ["b", "c", None, None, None],
    ]


def test_it_stops_where_other_fields_are_sparse(tmp_path):
    plan = plan_of("- {name: s, removeSparseFields: {percent: 50}}")
    text = script(plan, saved({"t": table(a=[1, None], b=[1, 2])}, tmp_path))
    saved({"t": table(a=[1, None, None], b=[1, 2, None])}, tmp_path)
    assert executed(text)["s"].column_names == ["b"]
    saved({"t": table(a=[1, 2, None], b=[1, 2, 3])}, tmp_path)
    with pytest.raises(duckdb.Error, match="would leave other fields"):
        executed(text)
