"""A step as a chain of transformations, each with the table that its contract says it leaves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pipeproof.execution.engines import Engine, ask
from pipeproof.execution.views import Cells, ColumnView, Lazy, Unavailable, View, unavailable
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.sql.terms import Stored
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application, apply, fields_of
from pipeproof.transforms.definition import Order, Rows, Surroundings, Write
from pipeproof.transforms.parameters import TableRef
from pipeproof.transforms.plan import Call, Step
from pipeproof.transforms.schema import Cell, Deferred, Field, Schema

MOST_CATEGORIES = 10_000
_ORIGINS = Schema((Field("row", DataType.INTEGER), Field("partner", DataType.INTEGER)))


@dataclass(eq=False)
class Link:
    application: Application
    input: View
    result: View
    """For drawn rows: all those that could be drawn."""
    origins: View | None = None
    obstacle: str | None = None
    """Why nothing can be said of its result."""

    @property
    def onward(self) -> View:
        """What the next transformation reads, if nothing was saved."""
        if self.application.effect.rows is not Rows.DRAWN:
            return self.result
        name = self.application.definition.name
        reason = f"the rows that {name} picked were not saved. End a step with it, and save its table"
        return View.unknown(self.result.name, self.result.schema, reason)

    @property
    def row_origins(self) -> ColumnView | None:
        return self.origins.columns["row"] if self.origins else None


class Chain:
    def __init__(self, step: Step, engine: Engine) -> None:
        self.step, self.engine = step, engine
        self.world = engine.world
        self.idle: list[Call] = []
        """The calls whose selector picks no field."""
        self._distinct: dict[ColumnView, list[Cell]] = {}

    def unfold(self, view: View) -> Iterator[Link]:
        """Raises Deferred, Unavailable or a PipeproofError where a call does not apply to this table."""
        view = replace(view, paired=None, is_ordered=view.is_ordered or self.step.judging.order == "same")
        schemas = {name: table.schema for name, table in self.world.tables.items()}
        for call in self.step.calls:
            around = Surroundings(self.world.contracts, schemas, self.step.source)
            fields = fields_of(call, view.schema, around)
            self.idle += [call] * (not fields)
            for node in fields:
                around.discover = partial(self.categories, view)
                around.count_missing = partial(self._count_missing, view)
                link = self.link(apply(call, node, view.schema, around), view)
                yield link
                view = link.onward

    def categories(self, view: View, table: str | None, name: str) -> list[Cell]:
        view = self.world.tables[table] if table else view
        field = self.world.table(view).find(name)
        if field is None:
            raise Deferred
        if field.column not in self._distinct:
            question = ask(field, "known(dataDictionary.indices())->asOrderedSet()")
            self._distinct[field.column] = self.engine.head(question, MOST_CATEGORIES + 1)
        if len(self._distinct[field.column]) > MOST_CATEGORIES:
            raise self.step.entries.error(f"{name!r} has more than {MOST_CATEGORIES:,} categories")
        return list(self._distinct[field.column])

    def _count_missing(self, view: View, name: str) -> tuple[int, int]:
        field = self.world.table(view).find(name)
        assert field
        return self.engine.value(
            ask(field, "dataDictionary.indices()->select(i | isMissing(i))->size()")
        ), view.size

    def part(self, link: Link, number: int) -> View:
        """One of several tables that a transformation deals its rows into, if the model determines it."""
        origins = self._origins(link, f"sourceRows()->select(each | each.partner = {number})")
        index, pool = origins.columns["row"], link.result
        return replace(
            pool,
            rows=origins.rows,
            ties=None,
            doubts=(),
            columns={name: each.through(index) for name, each in pool.columns.items()},
        )

    def link(self, application: Application, view: View) -> Link:
        effect, name = application.effect, application.definition.name
        link = Link(application, view, view)
        is_ordered = view.is_ordered and all(
            self.world.tables[each].is_ordered for each in _joined(application)
        )
        if effect.needs_order and not is_ordered:
            link.obstacle = self._lack_of_order(link)
        if effect.rows is Rows.UNKNOWN or (link.obstacle and effect.rows is not Rows.SAME):
            link.result = View.unknown(
                view.name, effect.schema, link.obstacle or f"the rows that {name} left were not saved"
            )
            return link
        if effect.rows is Rows.DEFINED:
            link.origins = self._origins(link)
        written = {write.name: self._written(link, write) for write in effect.writes}
        columns = {**view.columns, **written}
        if link.origins or effect.renamed or list(columns) != effect.schema.names:
            columns = {
                name: written.get(name)
                or view.columns[effect.renamed.get(name, name)].through(link.row_origins)
                for name in effect.schema.names
            }
        paired = view.paired.through(link.row_origins) if view.paired else link.row_origins
        link.result = View(
            view.name, effect.schema, (link.origins or view).rows, columns, is_ordered, paired=paired
        )
        is_ordered = self._has_order(link, is_ordered)
        link.result = replace(
            link.result, is_ordered=is_ordered, ties=self._ties(link), doubts=self._doubts(link)
        )
        return link

    def _lack_of_order(self, link: Link) -> str | None:
        name, ties = link.application.definition.name, link.input.ties
        if ties is None:
            hint = ". Give it `orderBy`" * ("orderBy" in link.application.arguments)
            return f"{name} depends on the order of the rows, and its input has none{hint}"
        contract = self.contract(link, tie=self.world.numbers(ties, self.world.table(link.input)))
        if self.engine.values([ask(contract, "tiesMatter()")]) == [False]:
            return None
        return f"{name} depends on the order of rows that tie in the sort before it. Sort by a further key"

    def _ties(self, link: Link) -> ColumnView | None:
        order = link.application.effect.order
        if order is Order.KEPT:
            ties = None if _joined(link.application) else link.input.ties
            return ties.through(link.row_origins) if ties else None
        return None if order is Order.FREE else self._computed(link, None, "tieOf(i)", DataType.INTEGER)

    def _doubts(self, link: Link) -> tuple[tuple[Instance, ColumnView], ...]:
        doubts = [(contract, marks.through(link.row_origins)) for contract, marks in link.input.doubts]
        if link.origins and link.application.effect.has_doubtful_rows:
            doubts.append((self.contract(link), link.origins.columns["partner"]))
        return tuple(doubts)

    def _has_order(self, link: Link, input_has: bool) -> bool:
        order = link.application.effect.order
        if order is Order.FREE:
            return input_has and self.step.judging.order == "same"
        if order is Order.KEPT or (order is Order.SET and input_has):
            return input_has
        return self.engine.values([ask(self.contract(link), "hasTies()")]) == [False]

    def _origins(self, link: Link, listing: str = "sourceRows()") -> View:
        def compute() -> Stored:
            if link.obstacle:
                raise Unavailable(link.obstacle)
            contract = self.contract(replace(link, origins=None))
            self._require_determined(contract, link, "the rows")
            return self.engine.store(ask(contract, listing), [field.type for field in _ORIGINS])

        rows = Lazy(compute)

        def column(place: int) -> ColumnView:
            return ColumnView(lambda: Cells(rows(), f"c{place}", DataType.INTEGER))

        return View("origins", _ORIGINS, rows, {"row": column(0), "partner": column(1)})

    def _written(self, link: Link, write: Write) -> ColumnView:
        effect, source = link.application.effect, link.input.schema.by_name.get(write.source or "")
        if link.obstacle:
            return ColumnView(unavailable(link.obstacle))
        column = self._computed(link, write, "expected(i)", effect.schema[write.name].type)
        if not (source and source.type.is_numeric and effect.rows is Rows.SAME):
            return column
        before = link.input.columns[source.name]
        return replace(column, original=before.original if source.is_computed else before)

    def _computed(self, link: Link, write: Write | None, cell: str, type: DataType) -> ColumnView:
        def compute() -> Cells:
            contract = self.contract(link, write)
            if write:
                self._require_determined(contract, link, f"the values of {write.name!r}")
            return Cells(
                self.engine.store(ask(contract, f"resultRows()->collect(i | {cell})"), [type]), "c0", type
            )

        return ColumnView(Lazy(compute))

    def _require_determined(self, contract: Instance, link: Link, what: str) -> None:
        if not self.engine.value(ask(contract, "determined()")):
            name = link.application.definition.name
            raise Unavailable(
                f"{what} after {name} in {self.step.name!r} were not saved, and the model leaves them open"
            )

    def contract(self, link: Link, write: Write | None = None, **slots: Any) -> Instance:
        """The object of which the conditions for one written field, or for the whole table, are asked."""
        application, world = link.application, self.world
        input = world.table(link.input)
        target = write and world.table(link.result).find(write.name)
        values: Mapping[str, Any] = {
            **{
                name: value
                for name, value in application.arguments.items()
                if name not in ("field", "derived")
            },
            **application.effect.details,
            **(write.details if write else {}),
            "kind": application.definition.name,
            "input": input,
            "origins": link.origins,
            "source": input.find(application.source_of(write)),
            "target": target,
            "decidesOrder": False,
            **slots,
        }
        return world.instance(world.contracts.of(application.definition).cls, values)


def _joined(application: Application) -> list[str]:
    """The other tables whose rows go into the result."""
    if application.effect.rows is not Rows.DEFINED:
        return []
    values = (
        each
        for value in application.arguments.values()
        for each in (value if isinstance(value, list) else [value])
    )
    return [each for each in values if isinstance(each, TableRef)]
