"""Numbers rows from 1 where they lie. Only the size of each block of rows comes to the driver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions

from pipeproof.spark.database import SparkDatabase

_BITS_OF_PLACE = 33  # below them, Spark's increasing id counts the rows of a partition


def frozen(database: SparkDatabase, frame: DataFrame) -> tuple[DataFrame, int]:
    """The rows with `n`, in the order of their partitions, and how many there are.

    The frame is computed once, so one that is random or shuffled cannot change under its numbers.
    """
    stored = database.keep(frame.withColumn("id", functions.monotonically_increasing_id()))
    places = {
        "block": functions.expr(f"shiftright(id, {_BITS_OF_PLACE})"),
        "place": functions.expr(f"id % {1 << _BITS_OF_PLACE}"),
    }
    return by_blocks(database, database.session.table(stored).withColumns(places).drop("id"))


def by_blocks(
    database: SparkDatabase, frame: DataFrame, rank: Callable[[Any], Any] = lambda block: block
) -> tuple[DataFrame, int]:
    """For a frame whose `place` counts from 0 within each `block`."""
    sizes = dict(database.fetch(f"SELECT block, count(*) FROM {database.name(frame)} GROUP BY block"))
    starts, total = {}, 0
    for block in sorted(sizes, key=rank):
        starts[block] = total + 1
        total += sizes[block]
    if len(starts) > 1:
        listed = database.upload(pa.table({"block": list(starts), "start": list(starts.values())}))
        frame = frame.join(functions.broadcast(listed), "block")
    n = functions.expr("place + start" if len(starts) > 1 else "place + 1")
    return frame.withColumn("n", n).drop("block", "place", "start"), database.expect(total)


_KEEPING_ORDER = {"Project", "Filter", "SubqueryAlias", "View"}


def has_order(frame: DataFrame) -> bool:
    """Whether its plan is a sort, one file or local rows, and after that nothing that moves rows."""
    plan = frame._jdf.queryExecution().analyzed()
    while plan.nodeName() in _KEEPING_ORDER and plan.subqueries().isEmpty():  # a subquery becomes a join
        plan = plan.child()
    match plan.nodeName():
        case "Sort":
            return bool(getattr(plan, "global")())
        case "LogicalRelation":
            return len(frame.inputFiles()) == 1
        case "LogicalRDD":  # as createDataFrame makes of a list
            lineage = plan.rdd().toDebugString()
            return (
                "ParallelCollectionRDD" in lineage and "Shuffle" not in lineage and "CoGrouped" not in lineage
            )
    return plan.nodeName() in ("LocalRelation", "Range")
