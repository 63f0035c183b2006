"""DuckDB judges Spark."""

import os

import pytest

from pipeproof.spark import backend_for
from pipeproof.verification.verifier import Options, verify

IS_FULL = bool(os.environ.get("PIPEPROOF_EXHAUSTIVE"))
only_in_full = pytest.mark.exhaustive


def on_spark(spark, plan, tables, run=None):
    return verify(plan, run, tables, Options("spark", backend=backend_for("spark", None, spark)))


def run_with_spark(spark, plan, tables, folder, suffix=".parquet"):
    from pipeproof.spark.running import run_on_spark

    folder.mkdir()
    backend = backend_for("spark", None, spark)
    with backend.database(None) as database:
        return run_on_spark(backend.tables(plan, database, None, tables), folder, suffix)


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def findings(report):
    """Everything that the report says of each condition. A sum's last digits depend on its order."""
    return [rounded(each.as_json()) for each in report.conditions]


def agreed(spark, plan, tables, run=None):
    """Spark's report, which has DuckDB's verdicts, counts, examples and causes, and interpreted nothing."""
    report = on_spark(spark, plan, tables, run)
    assert findings(report) == findings(verify(plan, run, tables))
    assert [each.name for each in report.conditions if each.interpreted] == []
    return report
