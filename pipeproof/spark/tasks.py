"""What runs in the executors' Python. Each function turns a partition's Arrow batches into others.

Cells are read by DuckDB there, with the SQL that reads them without Spark, so a file means the same to both.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from pipeproof.tables.database import Database

Batches = Iterator[pa.RecordBatch]

_BATCH_ROWS = 20_000
_CHUNK_BYTES = 32 << 20
_MEMORY_LIMIT = "1GB"


@contextmanager
def _database() -> Iterator[Database]:
    with Database(_MEMORY_LIMIT) as database:
        database.execute("SET threads = 1")  # Spark gives a task one core
        yield database


def _result(database: Database, query: str) -> Batches:
    yield from database.connection.sql(query).to_arrow_reader(_BATCH_ROWS)


def _chunks(batches: Batches) -> Iterator[pa.Table]:
    chunk, size = [], 0
    for batch in batches:
        chunk.append(batch)
        size += batch.nbytes
        if size > _CHUNK_BYTES:
            yield pa.Table.from_batches(chunk)
            chunk, size = [], 0
    if chunk:
        yield pa.Table.from_batches(chunk)


def read(queries: Sequence[str], batches: Batches) -> Batches:
    """The batches hold the places of the queries that fall to this task."""
    with _database() as database:
        for batch in batches:
            for place in batch.column(0).to_pylist():
                yield from _result(database, queries[place])


def ask_each(queries: Sequence[str], batches: Batches) -> Batches:
    """Runs the queries on each chunk of the rows, which they call `chunk`."""
    with _database() as database:
        for chunk in _chunks(batches):
            database.connection.register("chunk", chunk)
            for query in queries:
                yield from _result(database, query)


def write(cells: str, names: Sequence[str], path: Path, for_spreadsheets: bool, batches: Batches) -> Batches:
    """Writes one file, if there is a batch, and says so."""
    from pipeproof.tables.writing import write_table

    with _database() as database:
        table = None
        for chunk in _chunks(batches):
            database.connection.register("chunk", chunk)
            if table is None:
                table = database.store(f"SELECT {cells} FROM chunk")
            else:
                database.execute(f"INSERT INTO {table} SELECT {cells} FROM chunk")
        if table:
            write_table(database, table, names, path, for_spreadsheets=for_spreadsheets)
            yield pa.record_batch({"written": [True]})


def pair_as_subsequence(batches: Batches) -> Batches:
    """The batches hold `side` and `h`, in the order of the rows."""
    from pipeproof.verification.pairing import subsequence_pairs

    hashes: dict[str, list[int]] = {"e": [], "o": []}
    for batch in batches:
        for side, hash in zip(batch["side"].to_pylist(), batch["h"].to_pylist(), strict=True):
            hashes[side].append(hash)
    if pairs := subsequence_pairs(hashes["e"], hashes["o"]):
        yield pa.record_batch({"e": [pair[0] for pair in pairs], "o": [pair[1] for pair in pairs]})
