"""The conditions of one step, listed by the judge of `verify` and compiled for tables not at hand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import Question
from pipeproof.execution.objects import FieldObject
from pipeproof.execution.views import Cells, ColumnView, Unavailable, View
from pipeproof.generators.checks.queries import Query, Recorder
from pipeproof.generators.sql.translation import has_categories, leaves_these_fields
from pipeproof.ocl import tree
from pipeproof.ocl.sql import summaries
from pipeproof.ocl.sql.symbolic import Rows as SomeRows
from pipeproof.ocl.sql.terms import NotCompilableError, Stored
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application
from pipeproof.transforms.definition import Rows
from pipeproof.transforms.plan import Step
from pipeproof.transforms.schema import Cell
from pipeproof.verification.alignment import Alignment
from pipeproof.verification.checks import Check
from pipeproof.verification.judge import Judge
from pipeproof.verification.report import Verdict
from pipeproof.verification.witnesses import Finder, Witness


@dataclass
class Listed:
    """What the file says of a step. Each dict holds the arguments of a class of the same name there."""

    requirements: list[str] = field(default_factory=list)
    pairings: list[dict[str, Any]] = field(default_factory=list)
    conditions: list[dict[str, Any]] = field(default_factory=list)


class RecordingChain(Chain):
    engine: Recorder

    def __init__(self, step: Step, engine: Recorder, findings: Sequence[Any]) -> None:
        super().__init__(step, engine)
        self.listed, self._findings, self._has_counted = Listed(), iter(findings), False

    def categories(self, view: View, table: str | None, name: str) -> list[Cell]:
        """Those of the model's own inputs. A run with others has other fields, so its step is skipped."""
        source = self.world.table(self.world.tables[table] if table else view).find(name)
        found: list[Cell] | None = next(self._findings, None)
        if found is None or source is None:
            raise Unavailable(f"the categories of {name!r} were not known when this file was generated")
        reason = f"{name!r} has other categories than when this file was generated"
        condition = has_categories(self.engine, source, found, self.step)
        self.listed.requirements += self.engine.queries.requirement(condition, reason)
        return found

    def _count_missing(self, view: View, name: str) -> tuple[int, int]:
        counts: tuple[int, int] | None = next(self._findings, None)
        if counts is None:
            raise Unavailable("its fields were not known when this file was generated")
        self._has_counted = True
        return counts

    def link(self, application: Application, view: View) -> Link:
        link = super().link(application, view)
        if self._has_counted:
            reason = "it must leave other fields than when this file was generated"
            self.listed.requirements += self.engine.queries.requirement(
                leaves_these_fields(self.engine, self, link), reason
            )
            self._has_counted = False
        return link


class _RecordingAlignment(Alignment):
    chain: RecordingChain

    def pair(self, saved: Sequence[View], order_counts: bool) -> list[Cells | None]:
        pairings, expected = self.chain.listed.pairings, self.expected
        rows, is_draw = expected.rows().name, self.last_rows is Rows.DRAWN
        relations = [f"{view.rows().name}_pairing_{len(pairings) + 1}" for view in saved]
        columns = [
            (name, _hops(expected.columns[name].cells()), *astuple(self._compared(name, saved))[:5])
            for name in filter(self._is_known, expected.schema.names)
        ]
        rules = (
            order_counts,
            all(link.application.effect.rows is Rows.SAME for link in self.links),
            is_draw,
            is_draw and self.links[-1].application.effect.repeats_rows,
        )
        tables = dict(zip(relations, (view.name for view in saved), strict=True))
        pairings.append({"tables": tables, "expected": rows, "rules": rules, "columns": columns})
        return [Cells(Stored(name, None), "c0", DataType.INTEGER) for name in relations]

    def _inverse(self, pairing: Cells | None, saved: View) -> ColumnView | None:
        if pairing is None:
            raise Unavailable("the rows are not paired")
        pairs = pairing.relation.name
        query = Query((pairs,), f"SELECT c0 AS n, n AS c0 FROM {pairs} WHERE c0 IS NOT NULL")
        inverse = Stored(self.chain.engine.queries.keep("inverse", query), None)
        return ColumnView.of(Cells(inverse, "c0", DataType.INTEGER))


def _hops(cells: Cells) -> tuple[tuple[str, str], ...]:
    """The columns through which a row's number leads to its cell."""
    return (*(_hops(cells.via) if cells.via else ()), (cells.relation.name, cells.column))


class RecordingJudge(Judge):
    engine: Recorder

    def __init__(self, chain: RecordingChain, input: View, links: Sequence[Link]) -> None:
        super().__init__(chain, input, links, 0, (), chain.step.is_optional)
        self.alignment, self.listed = _RecordingAlignment(chain, links, input), chain.listed

    def record(self, saved: dict[str, View]) -> None:
        views = list(saved.values())
        try:
            pairings = self.alignment.pair(views, len(views) == 1 and self._checks_order(views[0]))
        except Unavailable:
            pairings = [None] * len(views)
        checks = self._checks(saved, dict(zip(saved, pairings, strict=True)))
        self.listed.conditions += map(self._condition, checks)
        for name in saved:
            types = self.listing.of_step("post", "types", table=name)
            self.listed.conditions.append({**self._judged(types, only_warns=False), "types_of": name})
        self.listed.conditions += (identity(each) | {"skip": each.message} for each in self._unchecked())

    def _judged(self, verdict: Verdict, *, only_warns: bool) -> dict[str, Any]:
        judging = self.step.judging
        leniency = judging.leniency_for(verdict.name)
        if leniency.severity == "off":
            return identity(verdict) | {"skip": "the model switches it off"}
        is_raised = verdict.name in judging.conditions and leniency.severity == "error"
        stated = {
            "warns": leniency.severity == "warning" or (only_warns and not is_raised),
            "tolerates_rows": leniency.count,
            "tolerates_share": leniency.share,
        }
        return identity(verdict) | {key: value for key, value in stated.items() if value}

    def _condition(self, check: Check) -> dict[str, Any]:
        entry = self._judged(check.verdict, only_warns=check.only_warns)
        if "skip" in entry or check.obstacle:
            return entry if "skip" in entry else entry | {"skip": check.obstacle}
        try:
            query, table = self._offenders(check)
            result = check.subject.slots.get("result")
            column = _hops(result.column.cells())[-1] if isinstance(result, FieldObject) else None
        except Unavailable as reason:
            return entry | {"skip": str(reason)}
        except NotCompilableError as reason:
            return entry | {"skip": f"only `pipeproof verify` can check it, as it has no SQL form: {reason}"}
        details = {
            "message": check.sentence,
            "column": column if check.compares_cells else None,
            "rows_of": table,
            "query": query,
        }
        return entry | {key: value for key, value in details.items() if value}

    def _offenders(self, check: Check) -> tuple[Query, str | None]:
        """A query for the rows that break it, and their relation; or one that only tells whether it holds."""
        queries, scope = self.engine.queries, check.question.scope
        holds = self.engine.condition(check.question)
        for witness in self._sole_witness(check):
            rows = self.engine.compile(Question(witness.offenders, scope))
            if witness.table and isinstance(rows, SomeRows) and isinstance(rows.table, Stored):
                return queries.listing(summaries.selection(rows)[0]), rows.table.name
        return queries.unless(holds), None

    def _sole_witness(self, check: Check) -> Iterator[Witness]:
        """Only for `forAll` does a condition hold exactly when it has no offender."""
        body = check.body
        if isinstance(body, tree.LibraryCall) and body.name == "implies":
            if self.engine.compile(Question(body.arguments[0], check.question.scope)) is not True:
                return
            body = body.arguments[1]
        inner = body
        while isinstance(inner, tree.Let):
            inner = inner.body
        if isinstance(inner, tree.Iteration) and inner.name == "forAll":
            yield from Finder(self.engine, check.subject).witnesses(body)


def identity(verdict: Verdict) -> dict[str, Any]:
    parts = {"name": verdict.name, "field": verdict.field, "table": verdict.table}
    is_split_off = verdict.target not in (None, verdict.field)
    parts |= {"target": verdict.target if is_split_off else None}
    return {key: value for key, value in parts.items() if value is not None}
