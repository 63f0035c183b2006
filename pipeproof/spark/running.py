"""`run` on Spark: the statements of the generated SQL, each executed as soon as it is written."""

from __future__ import annotations

from pathlib import Path

from pipeproof.execution.engines import Engine
from pipeproof.execution.objects import World
from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.sql import Note, run_sql
from pipeproof.generators.sql.dialects import SPARK_SCRIPT
from pipeproof.generators.sql.running import Executor
from pipeproof.generators.sql.scribe import Scribe
from pipeproof.generators.sql.statements import Derive, Require, WorkingTable
from pipeproof.ocl.sql.query import Writer
from pipeproof.spark.database import SparkDatabase
from pipeproof.spark.engine import SparkEngine
from pipeproof.spark.ordering import SpreadWriter
from pipeproof.spark.writing import write_table
from pipeproof.tables.schema import DataType


def run_on_spark(tables: RunTables, folder: Path, suffix: str, note: Note = lambda text: None) -> list[str]:
    return run_sql(tables, folder, suffix, note, _Executor)


class _Scribe(Scribe):
    def __init__(self, database: SparkDatabase, *, is_wide: bool) -> None:
        self._database = database
        super().__init__(SPARK_SCRIPT, "", is_wide=is_wide)

    def create(self, name: str, select_sql: str) -> str:
        self.created.append(name)
        return self._database.store(select_sql, name)

    def _new_writer(self) -> Writer:
        return SpreadWriter(self._database, self.forms)


class _Executor(Executor):
    database: SparkDatabase

    def engine(self, world: World) -> Engine:
        return SparkEngine(world, self.database)

    def write(self, table: WorkingTable, path: Path) -> None:
        times = [place for place, field in enumerate(table.schema) if field.type is DataType.TIME]
        write_table(self.database, self.rows(table), table.schema.names, path, times=times)

    def _scribe(self, *, is_wide: bool) -> Scribe:
        return _Scribe(self.database, is_wide=is_wide)

    def _run(self, statement: Derive | Require) -> None:
        self.scribe.spell(statement)

    def _name(self, name: str, query: str) -> None:
        self.database.name(self.database.frame(query), name)
