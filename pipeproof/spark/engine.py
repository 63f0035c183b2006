"""The engine and the pairing of `verify`, on Spark."""

from __future__ import annotations

from collections.abc import Sequence

from pyspark.sql import SparkSession

from pipeproof.errors import PipeproofError
from pipeproof.execution.engines import SqlEngine
from pipeproof.execution.objects import World
from pipeproof.ocl.sql.query import Over
from pipeproof.ocl.sql.spark import WIDE_INTEGER
from pipeproof.spark import tasks
from pipeproof.spark.database import SparkDatabase
from pipeproof.spark.failures import translated
from pipeproof.spark.ordering import SpreadRunner, SpreadWriter
from pipeproof.spark.sources import SparkTables
from pipeproof.spark.writing import write_table
from pipeproof.tables.database import Database
from pipeproof.verification.pairing import NO_PAIRS, Pairing
from pipeproof.verification.verifier import Backend

MOST_INTERPRETED_ROWS = 10_000  # the interpreter runs on the driver


def spark_backend(master: str | None, session: SparkSession | None) -> Backend:
    def database(memory_limit: str | None) -> SparkDatabase:
        if memory_limit is not None:
            hint = "Set spark.driver.memory or spark.executor.memory, as in PYSPARK_SUBMIT_ARGS."
            raise PipeproofError("the engine spark takes no memory limit", hint=hint)
        return SparkDatabase(master, session)

    return Backend(database, SparkTables, SparkEngine, SparkPairing, write_table)


class SparkEngine(SqlEngine):
    def __init__(self, world: World, database: Database) -> None:
        assert isinstance(database, SparkDatabase)
        runner = SpreadRunner(database)
        super().__init__(world, database, runner, MOST_INTERPRETED_ROWS)
        self._windows = runner.kept

    def release(self) -> None:
        self.database.drop(*(table.name for table in self._windows.values()))


class SparkPairing(Pairing):
    database: SparkDatabase
    text_type, whole_type = "STRING", WIDE_INTEGER

    def _count(self, source: str) -> int:
        return self.database.sizes[source] if source in self.database.sizes else super()._count(source)

    def _no_pairs(self) -> str:
        name = self.database.view(NO_PAIRS)
        self.database.sizes[name] = 0
        return name

    def _add(self, select_sql: str) -> None:
        self.pairs = self.database.store(f"SELECT e, o FROM {self.pairs} UNION ALL {select_sql}")
        self._scratch.append(self.pairs)

    def _add_listed(self, pairs: Sequence[tuple[int, int]]) -> None:
        if pairs:
            texts = self.database.store_texts([[str(pair[side]) for pair in pairs] for side in (0, 1)])
            self._add(f"SELECT CAST(c0 AS BIGINT), CAST(c1 AS BIGINT) FROM {texts}")

    def _sum_of(self, numbers: Sequence[str]) -> str:
        return f"aggregate(array({', '.join(numbers)}), 0, (total, number) -> total + number)"

    def _hash_of(self, cells: Sequence[str]) -> str:
        """Spark's hash passes over a null, and so would not see where in the row it stands."""
        return f"xxhash64({', '.join(f'{cell}, {cell} IS NULL' for cell in cells)})"

    def _occurrences(self, rows: str, key: str, order: Sequence[str]) -> str:
        occurrence = Over("k", "rowNumber", "NULL", [key], order)
        return SpreadWriter(self.database).windowed(["n", f"{key} AS h", occurrence], [rows])

    def _with_earlier(self) -> str:
        earlier = Over("earlier", "previous", "e", (), ["o"])
        return SpreadWriter(self.database).windowed(["e", earlier], [self.pairs])

    def _as_subsequence(self) -> None:
        """Each choice depends on the one before it, so one task goes through the rows' hashes."""
        key = self._hash(self.all, roughly=True)
        sides = (f"SELECT '{side}' AS side, n, {key} AS h FROM {name}" for side, name in self.sides.items())
        with translated():
            hashes = self.database.frame(" UNION ALL ".join(sides)).repartition(1).sortWithinPartitions("n")
            pairs = hashes.mapInArrow(tasks.pair_as_subsequence, "e BIGINT, o BIGINT")
        self._add(f"SELECT e, o FROM {self.database.name(pairs)}")
