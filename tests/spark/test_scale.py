"""Rows stay on the executors, and no window has them all in one task."""

import re
from random import Random

import duckdb
import pyarrow.csv
import pytest

from pipeproof.ocl.sql.forms import DUCKDB
from pipeproof.ocl.sql.query import Over, Writer
from pipeproof.spark import backend_for
from pipeproof.verification.verifier import verify
from tests.generators import sql_runs
from tests.pipelines import failures, plan_of, table
from tests.spark.engines import findings, on_spark

pytestmark = pytest.mark.slow

ROWS = 2000


@pytest.fixture
def traffic(spark, monkeypatch):
    """How many rows came to the driver or left it, and the plan of each frame that was computed."""
    seen = {"rows": 0, "plans": []}
    frames = type(spark.range(1))

    def watch(owner, name, rows_of):
        method = getattr(owner, name)

        def watched(subject, *arguments, **options):
            result = method(subject, *arguments, **options)
            seen["rows"] += rows_of(result, *arguments)
            if owner is frames:
                seen["plans"].append(subject._jdf.queryExecution().executedPlan().toString())
            return result

        monkeypatch.setattr(owner, name, watched)

    for name in ("collect", "toArrow", "toPandas", "toLocalIterator"):
        watch(frames, name, lambda result: len(result))
    watch(frames, "localCheckpoint", lambda result: 0)
    watch(type(spark), "createDataFrame", lambda result, rows: len(rows))
    return seen


def test_a_failing_run_is_judged_where_it_lies(spark, spread, traffic, tmp_path):
    plan = plan_of("- {name: s, impute: {field: x, using: previous, ends: leave}}")
    cells = [None if n % 700 > 1 else n for n in range(ROWS)]
    filled = [n - max(n % 700 - 1, 0) for n in range(ROWS)]
    paths = sql_runs.saved({"t": table(k=range(ROWS), x=cells)}, tmp_path) | {"s": tmp_path / "s.csv"}
    pyarrow.csv.write_csv(table(k=range(ROWS), x=filled[:1000] + [0] * 1000), paths["s"])

    report = on_spark(spark, plan, paths)

    assert failures(report) == {("s", "x", "imputedMissing"): 1000}
    assert findings(report) == findings(verify(plan, None, paths))
    assert 0 < traffic["rows"] < ROWS / 10
    windows = [line for plan in traffic["plans"] for line in re.findall(r"windowspecdefinition\(.*", plan)]
    assert windows
    assert [line for line in windows if "bucket" not in line] == []


def test_spread_windows_give_what_plain_ones_do(spark, spread):
    random = Random(1)
    rows = table(
        n=range(1, 301),
        g=random.choices([None, 1, 1, 1, 1, 1, 2], k=300),
        k=random.choices([None, 1, 2, 2, 2, 3], k=300),
        v=[n if random.random() < 0.02 else None for n in range(300)],
    )
    windows = [
        Over("w0", "rowNumber", "n", [], ["k", "n"]),
        Over("w1", "rank", "n", ["g"], ["k"]),
        Over("w2", "previous", "v", [], ["n"]),
        Over("w3", "next", "v", ["g"], ["k", "n"]),
    ]
    with duckdb.connect() as connection:
        connection.register("t", rows)
        plain = connection.execute(Writer(DUCKDB).windowed(["n", *windows], ["t"])).fetchall()

    with backend_for("spark", None, spark).database(None) as database:
        from pipeproof.spark.ordering import SpreadWriter

        query = SpreadWriter(database).windowed(["n", *windows], [database.keep(database.upload(rows))])
        assert database.frame(query).rdd.getNumPartitions() == 3
        assert sorted(database.fetch(query)) == sorted(plain)
