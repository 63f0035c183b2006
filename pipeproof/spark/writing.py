"""Writes a table as one file, in order, from one executor. The rows do not pass through the driver."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from pipeproof.errors import PipeproofError, Position
from pipeproof.spark import tasks
from pipeproof.spark.database import SparkDatabase
from pipeproof.spark.failures import translated


def write_table(
    database: SparkDatabase,
    query: str,
    names: Sequence[str],
    path: Path,
    *,
    times: Collection[int] = (),
    for_spreadsheets: bool = False,
) -> None:
    """`query` gives `c0`, `c1`, ... in its order. `times` are the places of the times of day."""
    cells = ", ".join(f"c{place}{'::TIME' * (place in times)}" for place in range(len(names)))
    write = partial(tasks.write, cells, names, path.absolute(), for_spreadsheets)
    with translated():
        rows = database.frame(query).coalesce(1)
        if rows.mapInArrow(write, "written BOOLEAN").count() == 0:  # Spark starts no Python for an empty task
            list(write(iter([pa.RecordBatch.from_pylist([], to_arrow_schema(rows.schema))])))
    if not path.is_file():
        hint = "Choose a folder that the driver and the workers share under one path."
        raise PipeproofError("an executor wrote the file, but it is not there", Position(str(path)), hint)
