"""Spark in the place of the database."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from pipeproof.errors import PipeproofError
from pipeproof.generators.sql.dialects import SPARK_SCRIPT
from pipeproof.ocl.sql import spark
from pipeproof.spark.failures import Overflow, Refusal, translated
from pipeproof.spark.sessions import private_session
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType

MOST_ROWS_FOR_ONE_TASK = 20_000

# While every table is small, planning stages and generating code cost far more than the rows do.
_FOR_ONE_TASK = {
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.subexpressionElimination.enabled": "false",
}


class SparkDatabase(Database):
    """A stored relation is a checkpoint on the executors.

    A checkpoint is never computed again, so rows keep their numbers. If an executor is lost, the work fails.
    """

    refusal, overflow = Refusal, Overflow

    def __init__(self, master: str | None = None, session: SparkSession | None = None) -> None:
        with ExitStack() as stack, translated():
            self.local = stack.enter_context(Database())
            """On the driver, for files' headers and for deciding how cells are read."""
            self.session = stack.enter_context(private_session(master, session))
            self._for_cluster = {key: self.session.conf.get(key) for key in _FOR_ONE_TASK}
            self._configure(_FOR_ONE_TASK)
            self._resources = stack.pop_all()
        self.is_spread = False
        """Whether any table so far has been too large for one task."""
        self.sizes: dict[str, int] = {}
        self._checkpoints: dict[str, Any] = {}
        self._for_next_query: list[str] = []

    def close(self) -> None:
        with self._resources, suppress(PipeproofError):  # the cluster may be gone
            self.drop(*self._checkpoints)

    def new_name(self, prefix: str) -> str:
        return self.local.new_name(prefix)

    def scratch_path(self, prefix: str) -> Path:
        return self.local.scratch_path(prefix)

    def frame(self, select_sql: str) -> DataFrame:
        with translated():
            return self.session.sql(select_sql)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with translated():
            rows = self.frame(sql).collect()
        self._end_query()
        return [tuple(int(cell) if isinstance(cell, Decimal) else cell for cell in row) for row in rows]

    def describe(self, select_sql: str) -> list[tuple[str, str]]:
        return self.frame(select_sql).dtypes

    def store(self, select_sql: str, name: str | None = None) -> str:
        name = self.keep(self.frame(select_sql), name)
        self._end_query()
        return name

    def store_texts(self, columns: Sequence[Sequence[str | None]]) -> str:
        cells = {f"c{place}": pa.array(column, pa.string()) for place, column in enumerate(columns)}
        return self.keep(
            self.upload(pa.table({"n": pa.array(range(1, len(columns[0]) + 1), pa.int64()), **cells}))
        )

    def view(self, select_sql: str) -> str:
        return self.name(self.frame(select_sql))

    def drop(self, *stored: str) -> None:
        with translated():
            for name in stored:
                if (checkpoint := self._checkpoints.pop(name, None)) is not None:
                    checkpoint.unpersist(False)

    @staticmethod
    def cast(cell: str, type: DataType, is_wide: bool = False) -> str:
        return SPARK_SCRIPT.cast(type, is_wide).format(cell)

    @staticmethod
    def literal(text: str) -> str:
        return spark.text_literal(text)

    def name(self, frame: DataFrame, name: str | None = None) -> str:
        name = name or self.new_name("view")
        with translated():
            frame.createOrReplaceTempView(name)
        return name

    def keep(self, frame: DataFrame, name: str | None = None, *, for_next_query: bool = False) -> str:
        """Computes a frame, under the settings of the session that it belongs to."""
        name = name or self.new_name("stored")
        self.drop(name)
        with translated():
            plan = frame.localCheckpoint()._jdf.logicalPlan()
            self._checkpoints[name] = plan.rdd()
            self.sizes[name] = self.expect(self._checkpoints[name].count())
            datasets = getattr(self.session._jvm, "org.apache.spark.sql.classic.Dataset")
            kept = DataFrame(datasets.ofRows(self.session._jsparkSession, plan), self.session)
            self._for_next_query += [name] * for_next_query
            return self.name(kept if self.is_spread else kept.coalesce(1), name)

    def expect(self, rows: int) -> int:
        """Tells of a table's size."""
        if rows > MOST_ROWS_FOR_ONE_TASK and not self.is_spread:
            self.is_spread = True
            self._configure(self._for_cluster)
        return rows

    def upload(self, table: pa.Table) -> DataFrame:
        """Spark makes the session that takes rows from the driver the active one, which is undone."""
        active = SparkSession.getActiveSession()
        with translated():
            try:
                return self.session.createDataFrame(table)
            finally:
                SparkSession._activeSession = active
                sessions = SparkSession._get_j_spark_session_class(self.session._jvm)
                sessions.setActiveSession(active._jsparkSession) if active else sessions.clearActiveSession()

    def _end_query(self) -> None:
        self.drop(*self._for_next_query)
        self._for_next_query.clear()

    def _configure(self, settings: dict[str, Any]) -> None:
        for key, value in settings.items():
            self.session.conf.set(key, value)
