"""Executes a model."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pipeproof.api.model import Model, StrPath, plan_of
from pipeproof.api.verifying import dialects_of
from pipeproof.errors import PipeproofError
from pipeproof.generators.pandas.running import Compute, make_run
from pipeproof.spark import backend_for, session_of
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.plan import Plan

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_ENGINES = ("pandas", "duckdb", "spark")


def run(
    model: Model | StrPath,
    run: StrPath,
    *,
    tables: Mapping[str, object] | None = None,
    dialect: Mapping[str, object] | None = None,
    format: Literal["csv", "parquet"] = "csv",
    engine: str | None = None,
    memory_limit: str | None = None,
    spark: SparkSession | None = None,
    master: str | None = None,
) -> dict[str, Path]:
    """Executes a model, and returns the file of each table that it computed.

    Args:
        run: The folder to write.
        tables: The inputs, by name. A frame is not copied into the run, so `verify` needs it again.
        engine: `pandas`, `duckdb` or `spark`. By default `pandas`, unless something of Spark's is given.

    The other arguments are those of `verify`. Notes go to the logger `pipeproof`, as warnings.
    """
    if format not in ("csv", "parquet"):
        raise ValueError(f"the format must be 'csv' or 'parquet', not {format!r}")
    spark = spark or session_of(tables)
    engine = engine or ("spark" if spark or master else "pandas")
    if engine not in _ENGINES:
        raise PipeproofError(f"there is no engine {engine!r}", hint=f"There are: {', '.join(_ENGINES)}.")
    home, note = Path(run).expanduser(), logging.getLogger("pipeproof").warning
    written = run_plan(
        plan_of(model), home, tables, dialects_of(dialect), engine, format, note, memory_limit, master, spark
    )
    return {name: home / f"{name}.{format}" for name in written}


def run_plan(
    plan: Plan,
    folder: Path,
    tables: Mapping[str, object] | None,
    dialects: Mapping[str | None, Dialect],
    engine: str,
    format: str,
    note: Callable[[str], None],
    memory_limit: str | None,
    master: str | None,
    session: SparkSession | None = None,
) -> list[str]:
    if memory_limit and engine == "pandas":
        raise PipeproofError("pandas keeps to no memory limit", hint="The engine duckdb does.")
    backend = backend_for(engine, master, session)
    compute: Compute | None = None
    if engine == "spark":
        from pipeproof.spark.running import run_on_spark

        compute = run_on_spark
    with backend.database(memory_limit) as database:
        found = backend.tables(plan, database, None, tables, dialects)
        return make_run(found, folder, engine, f".{format}", note, compute)
