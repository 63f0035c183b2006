"""How the values of a failed field are spread: before the step, as expected, and as saved."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pipeproof.execution.objects import FieldObject, TableObject
from pipeproof.execution.views import View
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType
from pipeproof.transforms.plan import Plan
from pipeproof.transforms.schema import Field
from pipeproof.verification.examples import MASK
from pipeproof.verification.failure_files import view_has_cells
from pipeproof.verification.judge import Failure
from pipeproof.verification.report import Verdict
from pipeproof.verification.text_report import cell_text

BINS = 24
MOST_CATEGORIES = 8
_YEARS = "(year(v) - 1)::BIGINT"
_LEAP_DAYS = f"floor({_YEARS} / 4) - floor({_YEARS} / 100) + floor({_YEARS} / 400)"
_DAYS = f"{_YEARS} * 365 + {_LEAP_DAYS} + dayofyear(v) - {datetime(1970, 1, 1).toordinal()}"
_SECONDS = f"(({_DAYS}) * 86400 + hour(v) * 3600 + minute(v) * 60 + second(v))::DOUBLE"
"""Since 1970, by the functions that DuckDB and Spark have in common."""


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    expected: int | None = None


@dataclass(frozen=True)
class Panel:
    """One field of one table."""

    role: str
    field: str
    categories: list[Bar]
    """Under a histogram, only the cells that have no place in it."""
    bins: Sequence[Bar] = ()
    ends: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class _Series:
    field: Field
    query: str
    """For its cells, as `c0`."""


def subject_of(verdict: Verdict) -> Hashable:
    """The conditions with one subject are shown together, and share a plot."""
    own = verdict.name if verdict.field is None else None
    return verdict.step, verdict.position, verdict.field, verdict.target, verdict.table, own


class Distributions:
    """Counts in the database, so that a plot is as small for a million rows as for ten."""

    def __init__(self, plan: Plan) -> None:
        self.panels: dict[Hashable, list[Panel]] = {}
        self._sources = {step.name: step.source for step in plan.steps}

    def on_failure(self, failure: Failure) -> None:
        subject = subject_of(failure.verdict)
        is_idle = failure.check.only_warns and not failure.verdict.counts_rows  # the step had nothing to do
        if subject in self.panels or is_idle:
            return
        database, series = failure.offences.engine.database, self._series(failure)
        tables = failure.offences.engine.world.tables.values()
        private = {each.name for view in tables for each in view.schema if each.is_private}
        hides = any(each.field.is_private or each.field.name in private for each in series.values())
        panels: dict[str, Panel] = {}
        for kind in dict.fromkeys(_kind(each.field) for each in series.values()):
            alike = {role: each for role, each in series.items() if _kind(each.field) == kind}
            panels |= _Counter(database, alike, hides).panels()
        self.panels[subject] = [panels[role] for role in ("before", "after") if role in panels]

    def _series(self, failure: Failure) -> dict[str, _Series]:
        check, slots = failure.check, failure.check.subject.slots
        name = check.verdict.field or next(iter(check.shown), None)
        if name is None:
            return {}
        found: dict[str, tuple[View | None, str]]
        if isinstance(output := slots.get("output"), TableObject):
            written = check.verdict.target or name
            found = {"before": (slots["input"].view, name), "after": (output.view, written)}
            if isinstance(target := slots.get("target"), FieldObject) and check.link:
                found["expected"] = target.table.view, written
        else:
            before = failure.offences.engine.world.tables[self._sources[check.verdict.step]]
            read = (table.view for table in getattr(slots.get("tables"), "items", ()))
            after = next((view for view in read if view.name in failure.offences.saved), None)
            found = {"before": (before, name), "after": (after, name)}
        return {
            role: _Series(view.schema[column], view.select_sql([column]))
            for role, (view, column) in found.items()
            if view and column in view.schema and view_has_cells(view, column)
        }


def _kind(field: Field) -> DataType:
    return DataType.DOUBLE if field.type.is_numeric else field.type


class _Counter:
    """Series of one kind are counted on the same bins or categories, so that the eye can compare them."""

    def __init__(self, database: Database, series: dict[str, _Series], hides: bool) -> None:
        self.database, self.series, self.hides = database, series, hides
        self.kind = _kind(next(iter(series.values())).field)
        mixes = len({each.field.type for each in series.values()}) > 1
        cell = "c0::DOUBLE" if mixes else "c0"
        parts = (f"SELECT '{role}' AS role, {cell} AS v FROM ({each.query})" for role, each in series.items())
        self.cells = f"({' UNION ALL '.join(parts)})"
        self.text = database.cast("v", DataType.STRING)

    def panels(self) -> dict[str, Panel]:
        if self.hides:
            return self._panels(f"CASE WHEN v IS NULL THEN 'missing' ELSE '{MASK}' END", [MASK, "missing"])
        counts = ", ".join(f"count(*) FILTER (WHERE role = '{role}')" for role in self.series)
        gap = f"greatest({counts}, {counts}) - least({counts}, {counts})"  # Spark's take two or more
        # The values whose number changed are those that the reader is looking for.
        top = self.database.fetch(
            f"SELECT v, {self.text} FROM {self.cells} WHERE v IS NOT NULL GROUP BY v"
            f" ORDER BY {gap} DESC, count(*) DESC, v LIMIT {MOST_CATEGORIES + 1}"
        )
        is_measured = self.kind in (DataType.DOUBLE, DataType.DATE, DataType.DATE_TIME)
        if len(top) > MOST_CATEGORIES and is_measured:
            return self._histograms()
        return self._categories(sorted(top[:MOST_CATEGORIES]))

    def _categories(self, values: Sequence[tuple[object, str]]) -> dict[str, Panel]:
        cases = "".join(
            f" WHEN {self.text} = {self.database.literal(text)} THEN '{i}'"
            for i, (_, text) in enumerate(values)
        )
        labels = {str(place): cell_text(value) for place, (value, _) in enumerate(values)}
        panels = self._panels(
            f"CASE WHEN v IS NULL THEN 'missing'{cases} ELSE 'others' END", [*labels, "others", "missing"]
        )
        return {
            role: replace(
                panel,
                categories=[replace(bar, label=labels.get(bar.label, bar.label)) for bar in panel.categories],
            )
            for role, panel in panels.items()
        }

    def _histograms(self) -> dict[str, Panel]:
        number = "v::DOUBLE" if self.kind is DataType.DOUBLE else _SECONDS
        is_finite = f"abs({number}) < 'inf'::DOUBLE"
        [(low, high)] = self.database.fetch(
            f"SELECT min({number}), max({number}) FROM {self.cells} WHERE {is_finite}"
        )
        is_whole = self.kind is DataType.DOUBLE and all(
            each.field.type is DataType.INTEGER for each in self.series.values()
        )
        width = (high / BINS - low / BINS) or 1.0  # the difference itself may overflow
        if is_whole:
            width = float(math.floor(width) + 1)
        count = min(BINS, int(high / width - low / width) + 1)
        place = f"floor(({number} / 2 - {low / 2!r}::DOUBLE) / {width!r}::DOUBLE * 2)"
        label = self.database.cast(f"least(greatest({place}, 0), {count - 1})::INTEGER", DataType.STRING)
        panels = self._panels(
            f"CASE WHEN v IS NULL THEN 'missing' WHEN NOT {is_finite} THEN 'infinite' ELSE {label} END",
            [*map(str, range(count)), "infinite", "missing"],
        )
        starts = [self._spelled(min(low + width * index, high)) for index in range(count)]
        return {
            role: replace(
                panel,
                bins=[
                    replace(bar, label=f"from {start}")
                    for bar, start in zip(panel.categories, starts, strict=False)
                ],
                categories=panel.categories[count:],
                ends=(self._spelled(low), self._spelled(high)),
            )
            for role, panel in panels.items()
        }

    def _spelled(self, number: float) -> str:
        if self.kind is DataType.DOUBLE:
            return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.5g}"
        try:
            moment = datetime(1970, 1, 1) + timedelta(seconds=number)
        except OverflowError:
            return "beyond the calendar"
        return str(moment.date()) if self.kind is DataType.DATE else moment.isoformat(" ", "minutes")

    def _panels(self, label_sql: str, labels: Sequence[str]) -> dict[str, Panel]:
        rows = self.database.fetch(f"SELECT role, {label_sql}, count(*) FROM {self.cells} GROUP BY ALL")
        counts = {(role, label): count for role, label, count in rows}
        used = {label for _, label in counts}
        shown = [label for label in labels if label in used or label not in ("others", "infinite")]

        def bar(role: str, label: str) -> Bar:
            has_expected = role == "after" and "expected" in self.series
            expected = counts.get(("expected", label), 0) if has_expected else None
            return Bar(label, counts.get((role, label), 0), expected)

        return {
            role: Panel(role, each.field.name, [bar(role, label) for label in shown])
            for role, each in self.series.items()
        }
