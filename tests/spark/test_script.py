"""Real Spark runs the generated scripts, and `verify` judges what they leave."""

import pytest

from pipeproof.importers import load_model
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import verify
from tests.generators.random_pipelines import HOSTILE, plan_of_case, random_case
from tests.generators.sql_runs import saved, script
from tests.pipelines import failures, plan_of, table
from tests.spark.engines import only_in_full

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spark(spark):
    """A script changes its session's settings, so it gets one of its own."""
    session = spark.newSession()
    session.conf.set("spark.sql.timeType.enabled", "true")
    return session


def run_on(spark, plan, paths, folder):
    """For each table, the one file that Spark wrote."""
    text = script(plan, paths, "spark")
    for statement in text.split(";\n")[:-1]:
        spark.sql(statement)
    files = {}
    for number, name in enumerate(each for step in plan.steps for each in step.tables):
        if f"VIEW `{name}` AS" in text:
            spark.table(f"`{name}`").coalesce(1).write.parquet(str(folder / str(number)))
            [files[name]] = (folder / str(number)).glob("*.parquet")
    return files


@only_in_full
def test_the_papers_pipeline(spark, shared, tmp_path):
    plan = make_plan(load_model(shared / "paper/pipeline.yaml"))
    report = verify(plan, None, run_on(spark, plan, {}, tmp_path))
    assert failures(report) == {}
    assert all(step.is_checked for step in report.steps)


@only_in_full
@pytest.mark.parametrize("seed", range(4))
def test_random_pipelines(spark, tmp_path, seed):
    model, tables = random_case(seed, ["impute", "cast", "join", "aggregate", "split", "round", "oneHot"])
    plan, paths = plan_of_case(model), saved(tables, tmp_path / "in")
    assert failures(verify(plan, None, paths | run_on(spark, plan, paths, tmp_path))) == {}


def test_text_stays_data(spark, tmp_path):
    texts = [*HOSTILE, "${spark.app.name}", "a;\nb", "`", "\\u0041"]
    pairs = {"a" * n: text.replace("${", "$${") for n, text in enumerate(texts, 1)}
    steps = [{"name": "s", "mapping": {"field": "`x$${y}", "map": pairs}}]
    plan = plan_of_case({"pipeproof": 1, "inputs": {"t": {}}, "steps": steps})
    run_on(spark, plan, saved({"t": table(**{"`x${y}": list(pairs)})}, tmp_path / "in"), tmp_path)
    assert [row[0] for row in spark.table("s").collect()] == texts


EXPRESSIONS = [
    *("s.split('[0-9]')->size()", "s.split('/')->last()", "s.split('[ /]')->at(2)"),
    *("s.replaceFirst('[0-9]', '<$0>1')", "s.replaceAll('([a-z])([0-9])', '$2$1\\\\$')"),
    *("s.matches('.*')", "s.toUpper()", "s.trim()", "s.toInteger()", "s.toReal()", "s.indexOf('')"),
    *("x.toText()", "x.toString()", "x.min(9e18).round() div 7", "x.pow(x)", "x.exp()", "x.log10()"),
    *("s.toDate('%d/%m/%y')", "s.toDate('%Y%m%d')", "s.toDateTime('%d %b %Y %I:%M %p')"),
    "s.toDateTime('%Y-%m-%dT%H:%M:%S.%f%z').formatTime('%A %j \\'%B\\' %H%%')",
]


def test_operations_mean_what_they_mean_in_ocl(spark, tmp_path):
    texts = ["a1b2", "ß\r", " 7 ", "1/2/69", "31/2/24", "20240229", "1 Feb 2024 1:05 PM", "12", None]
    numbers = [1e7, 1e-5, 2.5, -2.5, 1e16, 0.00012, 123456789.125, -0.5, 1e300, None]
    given = table(s=[*texts, "2024-01-02T00:30:00.25+01:00"], x=numbers)
    job = [{"derive": {"derived": f"d{n}", "expression": each}} for n, each in enumerate(EXPRESSIONS)]
    plan, paths = plan_of([{"name": "s", "job": job}]), saved({"t": given}, tmp_path / "in")
    assert failures(verify(plan, None, paths | run_on(spark, plan, paths, tmp_path))) == {}


def test_it_stops_on_other_categories(spark, tmp_path):
    plan = plan_of([{"name": "s", "oneHot": {"field": "c"}}])
    text = script(plan, saved({"t": table(c=["a", "b"])}, tmp_path), "spark")
    saved({"t": table(c=["a", "b", "c"])}, tmp_path)
    with pytest.raises(Exception, match="'c' has other categories"):
        for statement in text.split(";\n")[:-1]:
            spark.sql(statement)


def test_a_continental_csv_file_with_zoned_times(spark, tmp_path):
    (tmp_path / "t.csv").write_text(
        ';k;x;at\n0;a;1,5;31.03.2024 23:30\n1;a;NA;\n2;"b;""";2;01.01.2024 00:00\n'
    )
    compute = {"all": {"using": "concatenate", "field": "k"}, "latest": {"using": "max", "field": "at"}}
    steps = [
        {"name": "s", "aggregate": {"by": "k", "compute": compute | {"sum": {"using": "sum", "field": "x"}}}}
    ]
    plan = plan_of(steps, {"t": {"fields": {"at": {"type": "dateTime", "timezone": "Europe/Madrid"}}}})
    paths = {"t": tmp_path / "t.csv"}
    assert failures(verify(plan, None, paths | run_on(spark, plan, paths, tmp_path))) == {}
