"""Verifies a run, and hands the conditions of its steps to the SOIL export, whole or on the first rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.execution.chain import Chain
from pipeproof.execution.engines import Engine, InterpreterEngine, Question
from pipeproof.execution.objects import World
from pipeproof.execution.run_tables import RunTables
from pipeproof.execution.views import Cells, ColumnView, Lazy, Unavailable, View
from pipeproof.generators.use.run import Condition, Query, RunExport
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.model import Operation
from pipeproof.ocl.sql.terms import Stored
from pipeproof.ocl.types import ANY
from pipeproof.ocl.values import Value
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Deferred, Field, Schema
from pipeproof.verification.checks import Check
from pipeproof.verification.judge import Judge
from pipeproof.verification.report import Verdict
from pipeproof.verification.verifier import Options, Verifier

MOST_ROWS = 100_000
_ROW = Schema((Field("row", DataType.INTEGER),))


def export_run(export: RunExport, tables: RunTables, only: str | None, rows: int | None) -> None:
    names = [step.name for step in tables.plan.steps]
    if only is not None and only not in names:
        hint = did_you_mean(only, names) or f"It has: {', '.join(names) or 'none'}."
        raise PipeproofError(f"the model has no step {only!r}", hint=hint)
    verifier = Verifier(tables, Options(examples=1))
    for verdict in verifier.report.input_verdicts:
        export.leave_out(_condition(verdict), _why_not_asked(verdict))
    for step in tables.plan.steps:
        verdicts = verifier.verify_step(step).verdicts
        if only in (None, step.name):
            export.begin_step(step.name)
            _export_step(export, verifier, step, verdicts, rows)
        if only == step.name:
            break


def _export_step(
    export: RunExport, verifier: Verifier, step: Step, verdicts: list[Verdict], rows: int | None
) -> None:
    judge = verifier.judge
    checks = list(judge.answers) if judge else []
    asked = {}
    for place, verdict in enumerate(verdicts):
        if place < len(checks) and verdict.status != "skipped":
            asked[checks[place]] = verdict
        elif place < len(checks) or verdict.status != "passed":
            export.leave_out(_condition(verdict), _why_not_asked(verdict))
    if judge is None or not asked:
        return
    largest = max(map(_size, [judge.input, *judge.saved.values()]))
    if min(largest, rows or largest) > MOST_ROWS:
        message = f"a table of {step.name!r} has {largest:,} rows, and at most {MOST_ROWS:,} are exported"
        raise PipeproofError(message, hint="Export the first ones, with --rows 1000.")
    if rows is None or largest <= rows:
        queries = [Query(_condition(asked[c]), c.subject, c.body, [judge.answers[c] is True]) for c in asked]
        return export.ask(judge.chain.world, queries)
    cut = _Cut(judge, verifier, rows)
    counterparts = {_identity(check.verdict): check for check in cut.checks()}
    queries = []
    for check, verdict in asked.items():
        if (counterpart := counterparts.get(_identity(verdict))) is None:
            export.leave_out(_condition(verdict), "it depends on rows that are not exported")
            continue
        answers = [True] if judge.answers[check] is True else cut.answers_for_failure(verdict)
        whole = partial(_statistic, judge.engine, check.subject)
        queries.append(Query(_condition(verdict), counterpart.subject, counterpart.body, answers, whole))
    export.ask(cut.world, queries)


def _condition(verdict: Verdict) -> Condition:
    return Condition(verdict.table or verdict.step, verdict.field, verdict.kind, verdict.name, verdict.target)


def _identity(verdict: Verdict) -> tuple[object, ...]:
    return _condition(verdict), verdict.position, verdict.transformation


def _why_not_asked(verdict: Verdict) -> str:
    if verdict.status == "skipped":
        return verdict.message or "it is skipped"
    return f"it is not written in OCL, and does not hold: {verdict.message}"


def _size(view: View) -> int:
    with suppress(Unavailable):
        return view.size
    return 0


def _statistic(engine: Engine, contract: Instance, operation: Operation, group: Value) -> Value:
    argument = tree.Variable(operation.parameters[0][1], "group")
    call = tree.OperationCall(
        operation.result or ANY, tree.Variable(contract.cls, "self"), operation, [argument]
    )
    return engine.value(Question(call, {"self": contract, "group": group}))


class _Cut:
    """A step on the first rows of its input, and on the saved rows that stem from them."""

    def __init__(self, judge: Judge, verifier: Verifier, rows: int) -> None:
        self.judge, self.verifier, self.rows = judge, verifier, rows
        self.database, whole = judge.engine.database, judge.chain.world
        self.input = self._first_rows(judge.input)
        self.saved = {name: self._stemming_rows(name, view) for name, view in judge.saved.items()}
        self.world = World(whole.contracts, whole.tables, whole.tolerance)

    def checks(self) -> Iterator[Check]:
        chain = Chain(self.judge.step, InterpreterEngine(self.world, self.database))
        with suppress(Deferred, Unavailable, PipeproofError):  # the first rows may lack a category
            links = list(chain.unfold(self.input))
            checks, _ = Judge(chain, self.input, links, 0, (), self.verifier.has_deviated).answered(
                self.saved
            )
            yield from (check for check in checks if not check.obstacle)

    def answers_for_failure(self, verdict: Verdict) -> list[bool]:
        """What the cut tables may say of a condition that the whole ones break."""
        row = verdict.examples[0].get("row") if verdict.examples and verdict.counts_rows else None
        if not isinstance(row, int):
            return [False, True]
        # Its number counts in the input or in the saved table, so between their two ends it may be either.
        ends = [self.rows, *map(_size, self.saved.values())]
        return [False] * (row <= max(ends)) + [True] * (
            row > min(ends) or self.judge.alignment.sorter is not None
        )

    def _first_rows(self, view: View) -> View:
        with suppress(Unavailable):
            return _picked(self.database, view, f"SELECT n FROM {view.rows().name} WHERE n <= {self.rows:d}")
        return view

    def _stemming_rows(self, name: str, view: View) -> View:
        frames = (c.subject.slots for c in self.judge.answers if "checksRows" in c.subject.slots)
        frame = next(slots for slots in frames if slots["output"].view.name == name)
        paired, origins = frame["output"].view.paired, frame["input"].view.paired
        origins = origins.through(paired) if origins else paired
        with suppress(Unavailable):
            if origins:
                numbers = replace(view, schema=_ROW, columns={"row": origins}).select_sql(["row"])
                return _picked(
                    self.database, view, f"SELECT n FROM ({numbers}) WHERE coalesce(c0, n) <= {self.rows:d}"
                )
        return self._first_rows(view)


def _picked(database: Database, view: View, numbers_sql: str) -> View:
    """The rows whose numbers the query selects, counted from 1 again."""
    name = database.store(f"SELECT row_number() OVER (ORDER BY n) AS n, n AS c0 FROM ({numbers_sql})")
    rows = Stored(name, database.fetch(f"SELECT count(*) FROM {name}")[0][0])
    index = ColumnView.of(Cells(rows, "c0", DataType.INTEGER))

    def copied(column: ColumnView) -> ColumnView:
        def store() -> Cells:
            picked = View(view.name, _ROW, lambda: rows, {"row": column.through(index)})
            return Cells(
                Stored(database.store(picked.select_sql(["row"])), rows.size), "c0", column.cells().type
            )

        return ColumnView(Lazy(store), column.original and copied(column.original))

    columns = {field: copied(column) for field, column in view.columns.items()}
    return replace(view, rows=lambda: rows, columns=columns, paired=None)
