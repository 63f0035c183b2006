"""Verifying and running on Spark, with the same contracts, judge and rules for reading cells as on DuckDB.

`sessions` finds a session, and `database` runs SQL in it. `sources`, `numbering` and `loading` make tables,
`ordering` spreads windows over the cluster, and `tasks` is all that runs in the executors' Python.
This module alone imports no pyspark.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pipeproof.errors import PipeproofError
from pipeproof.extras import import_extra

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from pipeproof.verification.verifier import Backend


def is_spark_frame(table: object) -> bool:
    classes = type(table).__mro__
    return any(each.__name__ == "DataFrame" and each.__module__.startswith("pyspark.sql") for each in classes)


def session_of(tables: Mapping[str, Any] | None) -> SparkSession | None:
    return next((table.sparkSession for table in (tables or {}).values() if is_spark_frame(table)), None)


def backend_for(engine: str, master: str | None, session: SparkSession | None = None) -> Backend:
    """What holds and checks the rows under this engine."""
    from pipeproof.verification.verifier import Backend

    if engine != "spark":
        if master is not None or session is not None:
            message = f"the engine {engine!r} takes no Spark master, session or DataFrame"
            raise PipeproofError(message, hint="Choose the engine spark.")
        return Backend()
    for module in ("pyspark", "pyarrow"):
        import_extra(module, "spark")
    from pipeproof.spark.engine import spark_backend

    return spark_backend(master, session)
