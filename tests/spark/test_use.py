"""Spark as users meet it: DataFrames, their session, the command line, and errors."""

import datetime
import json
import sys

import pyarrow.parquet as pq
import pytest

import pipeproof
from tests.generators import sql_runs
from tests.pipelines import plan_of, table
from tests.spark.engines import agreed, on_spark, only_in_full

MODEL = """
pipeproof: 1
inputs:
  t:
    fields: {id: {type: integer, id: true}}
steps:
  - name: s
    impute: {field: x, value: 0}
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.yaml").write_text(MODEL)
    return tmp_path / "model.yaml"


def state_of(spark):
    return {
        "settings": spark.conf.getAll,
        "views": [spark.sql(f"SHOW VIEWS{where}").collect() for where in ("", " IN global_temp")],
        "cached": spark.sparkContext._jsc.getPersistentRDDs().size(),
        "active": (type(spark).getActiveSession()._jsparkSession, type(spark).active()._jsparkSession),
        "python": spark.sparkContext.pythonExec,
    }


@pytest.mark.slow
def test_shuffled_frames_are_paired_by_id_and_the_session_stays_as_it_was(spark, model, tmp_path):
    own = spark.newSession()
    own.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    own.conf.set("spark.sql.ansi.enabled", "false")
    given = own.range(40).selectExpr("id", "IF(id % 4 = 0, NULL, id / 2) AS x", "timestamp_seconds(id) AS at")
    given.createOrReplaceTempView("stored_1")
    filled = given.selectExpr("id", "IF(id = 8, 5, nvl(x, 0)) AS x", "at").repartition(3)
    before = state_of(own)

    result = pipeproof.verify(model, tables={"t": given, "s": filled}, failures=tmp_path / "rows")

    [failure] = result.failures
    assert (failure.name, failure.violations) == ("imputedMissing", 1)
    assert failure.examples[0] | {"row": 0} == {
        **{"row": 0, "inputRow": 9, "before": None, "expected": 0.0, "after": 5.0, "key": {"id": 8}}
    }
    [saved] = (tmp_path / "rows").glob("*.csv")
    assert saved.read_text().splitlines()[1].endswith(",9,,0.0,5.0,8,5.0,1970-01-01 00:00:08")
    assert json.loads(result.render("json"))["engine"] == "spark"
    assert "<svg" in result.render("html")
    assert state_of(own) == before


@pytest.mark.slow
def test_a_frame_has_an_order_only_if_its_plan_shows_one(spark, tmp_path):
    from pipeproof.spark.numbering import has_order

    files = sql_runs.saved({"a": table(id=[1]), "b": table(id=[2])}, tmp_path)
    rows, one_file = spark.createDataFrame([(1,)], "id long"), spark.read.parquet(str(files["a"]))
    ordered = [rows, one_file.where("id > 0").fillna(0), spark.range(5), rows.distinct().orderBy("id")]
    others = [
        spark.read.parquet(str(tmp_path)),
        rows.repartition(2),
        rows.join(one_file, "id"),
        rows.distinct(),
    ]

    assert [has_order(frame) for frame in [*ordered, *others]] == [True] * 4 + [False] * 4


@pytest.mark.slow
def test_run_and_verify_from_the_command_line(spark, cli, model, tmp_path):
    (tmp_path / "t.csv").write_text("id,x\n1,\n2,1.5\n")
    run = tmp_path / "run"

    assert (
        cli("run", model, "-o", run, "--table", f"t={tmp_path / 't.csv'}", "--engine", "spark").exit_code == 0
    )
    assert (run / "s.csv").read_text() == "id,x\n1,0.0\n2,1.5\n"
    assert "pyspark" in json.loads((run / "run.json").read_text())["packages"]
    assert cli("verify", model, run, "--engine", "spark", "--master", "local[1]").exit_code == 0
    refused = cli("verify", model, run, "--engine", "spark", "--master", "local[2]")
    assert (refused.exit_code, "a Spark session on local[1] is running" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_run_on_a_frame_and_verify_a_sample(spark, model, tmp_path):
    given = {"t": spark.range(50).selectExpr("id", "IF(id % 2 = 0, NULL, id) AS x")}

    files = pipeproof.run(model, tmp_path / "run", tables=given, format="parquet")

    assert pq.read_table(files["s"])["x"].to_pylist() == [n * (n % 2) for n in range(50)]
    sampled = pipeproof.verify(model, tmp_path / "run", tables=given, sample=10)
    assert (sampled.passed, sampled.complete) == (True, False)


@pytest.mark.slow
def test_what_has_no_sql_is_interpreted_only_on_small_tables(spark, tmp_path, monkeypatch):
    post = {"counted": "output->iterate(r; sum : Integer = 0 | sum + r.x) = 3"}
    plan = plan_of([{"name": "s", "custom": {}, "post": post}])
    tables = sql_runs.saved(dict.fromkeys("ts", table(x=[1, 2])), tmp_path)

    def verdict():
        return next(each for each in on_spark(spark, plan, tables).conditions if each.name == "counted")

    assert verdict().status == "passed"
    monkeypatch.setattr("pipeproof.spark.engine.MOST_INTERPRETED_ROWS", 1)
    assert verdict().message.endswith("the interpreter takes up to 1 rows")


@pytest.mark.slow
def test_a_frame_that_fails_is_an_error_and_no_verdict(spark, model):
    broken = spark.range(3).selectExpr("id", "1 / (id - 1) AS x")

    with pytest.raises(pipeproof.PipeproofError, match=r"<t>: error: .*DIVIDE_BY_ZERO"):
        pipeproof.verify(model, tables={"t": broken})


@only_in_full
def test_a_url_of_the_cluster_and_a_damaged_file(spark, model, tmp_path):
    paths = sql_runs.saved(
        {"t": table(id=range(500), x=[1.0] * 500), "s": table(id=range(500), x=[1.0] * 500)}, tmp_path
    )
    assert pipeproof.verify(model, tables={n: path.as_uri() for n, path in paths.items()}, spark=spark).passed

    content = paths["s"].read_bytes()
    paths["s"].write_bytes(content[:4] + b"\xff" * 200 + content[204:])
    with pytest.raises(pipeproof.PipeproofError, match=r"s\.parquet"):
        pipeproof.verify(model, tables=paths, spark=spark)


@only_in_full
def test_plots_of_numbers_and_times_are_those_of_duckdb(spark, model, tmp_path):
    times = [datetime.datetime(1960 + 9 * n, 3, 1, n) for n in range(12)]
    given = {
        "id": range(12),
        "x": [*map(float, range(11)), float("inf")],
        "at": times,
        "day": [t.date() for t in times],
    }
    wrong = given | {name: [None, *given[name][1:]] for name in ("x", "at", "day")}
    tables = sql_runs.saved({"t": table(**given), "s": table(**wrong)}, tmp_path)

    ours, theirs = (
        pipeproof.verify(model, tables=tables, engine=each)._panels for each in ("spark", "duckdb")
    )

    assert ours == theirs
    assert sum(bool(panels[0].bins) for panels in ours.values()) == 3


@only_in_full
def test_integers_beyond_64_bits(spark, tmp_path):
    plan = plan_of([{"name": "s", "derive": {"derived": "y", "expression": "x * x div 3"}}])
    paths = sql_runs.saved({"t": table(x=[2**40, -7])}, tmp_path)
    sql_runs.run(plan, paths, tmp_path / "run")

    assert agreed(spark, plan, paths, tmp_path / "run").passed


def test_a_master_needs_the_engine(cli, model):
    refused = cli("verify", model, "--master", "local")

    assert (refused.exit_code, "Choose the engine spark" in refused.stderr) == (2, True)


def test_without_pyspark_the_error_names_the_extra(cli, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)

    assert "pipeproof[spark]" in cli("verify", model, "--engine", "spark").stderr
