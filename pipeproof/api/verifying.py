"""Verifies a whole run at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeproof.api.model import Model, StrPath, plan_of
from pipeproof.api.result import Result
from pipeproof.execution.sampling import Sample
from pipeproof.spark import backend_for, session_of
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.plan import Plan
from pipeproof.verification import verifier
from pipeproof.verification.failure_files import failure_files
from pipeproof.verification.html.distributions import Distributions
from pipeproof.verification.report import Report

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def verify(
    model: Model | StrPath,
    run: StrPath | None = None,
    *,
    tables: Mapping[str, object] | None = None,
    dialect: Mapping[str, object] | None = None,
    examples: int = 5,
    failures: StrPath | None = None,
    engine: str | None = None,
    memory_limit: str | None = None,
    sample: int | float | str | None = None,
    seed: int = 0,
    spark: SparkSession | None = None,
    master: str | None = None,
) -> Result:
    """Checks the tables of a run against a model.

    Args:
        model: What `load` returned, or the path of a model.
        run: A folder with one file for each table, named after it.
        tables: By name, a pandas, Polars, Arrow or Spark frame, a path or a URL. These go before `run`.
        dialect: As `--dialect` takes it, such as `{"dayFirst": True, "sales:decimal": "comma"}`.
        examples: How many rows are kept for each failure.
        failures: A folder in which to save every violating row.
        engine: `duckdb`, `interpreter` or `spark`. By default `duckdb`, unless something of Spark's is given.
        sample: Ask row-by-row conditions of so many random rows only, or of a share such as `"1%"`.
        seed: Decides which rows those are.
        spark: The session whose cluster does the work. By default the frames' own, or the active one.
        master: The cluster on which to start a session, if none is running. By default, a local one.

    A condition that does not hold is a result. Only unusable input raises, a `PipeproofError`.
    """
    if isinstance(run, Mapping):
        raise TypeError("`run` is a folder; pass frames as tables={...}")
    spark = spark or session_of(tables)
    engine = engine or ("spark" if spark or master else "duckdb")
    plan = plan_of(model)
    distributions = Distributions(plan)
    options = replace(
        options_for(dialect, examples, engine, memory_limit),
        observers=[distributions.on_failure],
        sample=None if sample is None else Sample.of(sample, seed),
    )
    report = verify_and_save(plan, path_of(run), tables, options, path_of(failures), master, spark)
    return Result(report, distributions.panels)


def verify_and_save(
    plan: Plan,
    run: Path | None,
    tables: Mapping[str, object] | None,
    options: verifier.Options,
    failures: Path | None,
    master: str | None = None,
    session: SparkSession | None = None,
) -> Report:
    options = replace(options, backend=backend_for(options.engine, master, session))
    if failures is None:
        return verifier.verify(plan, run, tables, options)
    with failure_files(failures, options.backend.write_table) as files:
        options = replace(options, observers=[*options.observers, files.on_failure], on_table=files.on_table)
        report = verifier.verify(plan, run, tables, options)
        files.publish(report)
    return report


def options_for(
    dialect: Mapping[str, object] | None,
    examples: int,
    engine: str,
    memory_limit: str | None,
) -> verifier.Options:
    if examples < 0:
        raise ValueError(f"examples must be 0 or more, not {examples}")
    return verifier.Options(
        engine=engine,
        examples=examples,
        memory_limit=memory_limit,
        dialects=dialects_of(dialect),
        fingerprints=True,
    )


def dialects_of(dialect: Mapping[str, object] | None) -> dict[str | None, Dialect]:
    stated: dict[str | None, dict[str, str]] = {}
    for subject, value in (dialect or {}).items():
        table, _, key = subject.rpartition(":")
        stated.setdefault(table or None, {})[key] = (
            str(value).lower() if isinstance(value, bool) else str(value)
        )
    return {table: Dialect.from_options(each) for table, each in stated.items()}


def path_of(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
