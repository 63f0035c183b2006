"""Window functions that need no single partition.

Spark gives one task all the rows of a window's partition, and most of the contracts' windows have only one.
Here the rows are dealt into buckets by ranges of the sort key. The function runs within each bucket, and is
then corrected by what the earlier buckets carry over, which is a few rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pyspark.sql import DataFrame, functions

from pipeproof.ocl.sql import terms
from pipeproof.ocl.sql.forms import Forms
from pipeproof.ocl.sql.query import Over, Writer
from pipeproof.ocl.sql.runner import Runner
from pipeproof.ocl.sql.spark import SPARK
from pipeproof.ocl.sql.terms import Lookup, Row, Stored, Term, Window
from pipeproof.spark.database import SparkDatabase
from pipeproof.spark.failures import translated


class SpreadRunner(Runner):
    """Keeps each window as a column, since it costs two shuffles and several queries ask for it."""

    def __init__(self, database: SparkDatabase) -> None:
        super().__init__(database, SpreadWriter(database), [self._with_kept_windows])
        self._database = database
        self.kept: dict[Term, Stored] = {}

    def _with_kept_windows(self, asked: Sequence[Term]) -> Sequence[Term]:
        @cache
        def visit(term: Term) -> Term:
            window = term.value if isinstance(term, Lookup) else term
            if not isinstance(window, Window):
                return terms.map_parts(term, visit)
            row = window.operands[0]
            assert isinstance(row, Row)
            kept = self._keep(terms.map_parts(terms.close(window, row), visit), row.table.row)
            return terms.cell(kept, "c0", term.type, visit(term.operands[0]))

        return list(map(visit, asked)) if self._database.is_spread else asked

    def _keep(self, window: Term, row: Row) -> Stored:
        if window not in self.kept:
            self._prepare([window, row.table])
            name = self._database.store(self._writer.project(row.table, {"n": row, "c0": window}))
            self.kept[window] = Stored(name, self._database.sizes[name])
        return self.kept[window]


class SpreadWriter(Writer):
    """The text that it returns for a window is good for one query."""

    def __init__(self, database: SparkDatabase, forms: Forms = SPARK) -> None:
        super().__init__(forms)
        self._database = database

    def windowed(self, listed: Sequence[str | Over], source: Sequence[str], *clauses: str) -> str:
        if not self._database.is_spread or all(isinstance(each, str) for each in listed):
            return super().windowed(listed, source, *clauses)
        operands: dict[str, str] = {}

        def column(sql: str) -> str:
            return operands.setdefault(sql, f"operand_{len(operands)}")

        windows = [
            Over(
                w.name, w.form, column(w.value), [*map(column, w.partition or ["0"])], [*map(column, w.order)]
            )
            for w in listed
            if isinstance(w, Over)
        ]
        items = [each if isinstance(each, str) else f"NULL AS {each.name}" for each in listed]
        items += [f"{sql} AS {name}" for sql, name in operands.items()]
        frame = self._database.frame(self.select(items, source, *clauses))
        with translated():
            for window in windows:
                frame = (self._ranked if window.form == "rank" else self._bucketed)(frame, window)
            return f"SELECT * FROM {self._database.name(frame.drop(*operands.values()))}"

    def _bucketed(self, frame: DataFrame, window: Over) -> DataFrame:
        """The window's order has no ties."""
        groups, order = list(dict.fromkeys(window.partition)), list(window.order)
        dealt = frame.repartitionByRange(*groups, *order).withColumn("bucket", functions.spark_partition_id())
        rows = self._database.keep(dealt, for_next_query=True)
        within = self.forms.window(window.form, window.value, ["bucket", *groups], order)
        keys = ", ".join(groups)
        if window.form == "rowNumber":
            total, value = "count(*)", f"{within} + coalesce(carry, 0)"
            carry = f"nullif(sum(total) OVER (PARTITION BY {keys} ORDER BY bucket) - total, 0)"
        else:
            last = "max_by" if window.form == "previous" else "min_by"
            known = f"FILTER (WHERE {window.value} IS NOT NULL)"
            total = f"{last}({window.value}, struct({', '.join(order)})) {known}"
            value, carry = (
                f"coalesce({within}, carry)",
                self.forms.window(window.form, "total", groups, ["bucket"]),
            )
        totals = f"SELECT bucket, {keys}, {total} AS total FROM {rows} GROUP BY bucket, {keys}"
        carries = f"SELECT * FROM (SELECT *, {carry} AS carry FROM ({totals})) WHERE carry IS NOT NULL"
        joined = self._joined(rows, carries, ["bucket", *groups], "/*+ BROADCAST(other) */")
        return joined.withColumn(window.name, functions.expr(value)).drop("bucket", "carry")

    def _ranked(self, frame: DataFrame, window: Over) -> DataFrame:
        """The least number among the rows that tie, since so many may tie that they need several buckets."""
        untied = replace(window, form="rowNumber", order=[*window.order, window.value])
        rows = self._database.keep(self._bucketed(frame, untied), for_next_query=True)
        keys = list(dict.fromkeys([*window.partition, *window.order]))
        firsts = f"SELECT {', '.join(keys)}, min({window.name}) AS carry FROM {rows} GROUP BY ALL"
        return self._joined(rows, firsts, keys).withColumn(window.name, functions.col("carry")).drop("carry")

    def _joined(self, rows: str, carries: str, keys: Sequence[str], hint: str = "") -> DataFrame:
        same = " AND ".join(f"own.{key} <=> other.{key}" for key in keys)
        return self._database.frame(
            f"SELECT {hint} own.*, other.carry FROM {rows} AS own LEFT JOIN ({carries}) AS other ON {same}"
        )
