"""Lines a saved table up with the chain of its step, column by column and row by row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.objects import tolerance_of
from pipeproof.execution.views import Cells, ColumnView, Unavailable, View, unavailable
from pipeproof.ocl.sql.terms import Stored
from pipeproof.tables.schema import DataType
from pipeproof.transforms.definition import Order, Rows
from pipeproof.transforms.schema import Schema
from pipeproof.verification.pairing import Compared, Pairing, Rules


@dataclass(frozen=True)
class Aligned:
    link: Link
    output: View
    """The saved table, under the names that its fields have right after this link."""
    keeps_rows: bool
    """No later link repeats, pads or merges the rows that this one leaves."""


def as_column(pairing: Cells | None) -> ColumnView | None:
    return ColumnView.of(pairing) if pairing else None


@lru_cache(maxsize=16_384)
def _never_saved(name: str) -> ColumnView:
    """A job that writes each of many fields would otherwise make as many of these for each."""
    return ColumnView(unavailable(f"these values of {name!r} were never saved"))


class Alignment:
    def __init__(
        self, chain: Chain, links: Sequence[Link], start: View, pairing: type[Pairing] = Pairing
    ) -> None:
        self.chain, self.links, self._pairing = chain, list(links), pairing
        self.expected = links[-1].result if links else start
        self.last_rows = links[-1].application.effect.rows if links else Rows.SAME
        self.survivors = self._survivors()
        self.written = {
            survivors[write.name]
            for link, survivors in zip(links, self.survivors, strict=True)
            for write in link.application.effect.writes
            if write.name in survivors
        }

    @property
    def passed_on(self) -> list[str]:
        return [name for name in self.expected.schema.names if name not in self.written]

    def _survivors(self) -> list[dict[str, str]]:
        """For each link, the name in the step's table of each field that no later link writes or removes."""
        names, found = {name: name for name in self.expected.schema.names}, []
        for link in reversed(self.links):
            found.append(names)
            effect = link.application.effect
            written = {write.name for write in effect.writes}
            names = names.copy()
            for name in written:
                names.pop(name, None)
            if effect.renamed:
                names = {effect.renamed.get(name, name): last for name, last in names.items()}
        return found[::-1]

    @cached_property
    def sorter(self) -> Link | None:
        """The link that decides the order of the step's table, if one sorts it."""
        for link in reversed(self.links):
            if link.application.effect.order is not Order.KEPT:
                return None if link.application.effect.order is Order.FREE else link
        return None

    def pair(self, saved: Sequence[View], order_counts: bool) -> list[Cells | None]:
        """For each saved table, the expected row of each row. The parts of a draw are paired together."""
        database, expected = self.chain.engine.database, self.expected
        names = [
            name
            for name in expected.schema.names
            if all(name in view.schema for view in saved) and self._is_known(name)
        ]
        columns = [self._compared(name, saved) for name in names]
        offsets = [sum(view.size for view in saved[:place]) for place in range(len(saved))]
        cells = "".join(f", c{place}" for place in range(len(names)))
        parts = (
            f"SELECT n + {offset} AS n{cells} FROM ({v.select_sql(names)})"
            for v, offset in zip(saved, offsets, strict=True)
        )
        rules = Rules(
            order_counts,
            all(link.application.effect.rows is Rows.SAME for link in self.links),
            self.last_rows is Rows.DRAWN,
            bool(self.links) and self.links[-1].application.effect.repeats_rows,
        )
        found = self._pairing(
            database, expected.select_sql(names), " UNION ALL ".join(parts), columns, rules
        ).best()
        if found is None or len(saved) == 1:
            return [found] * len(saved)
        cuts = (
            f"SELECT n - {o} AS n, c0 FROM {found.relation.name} WHERE n - {o} BETWEEN 1 AND {v.size}"
            for v, o in zip(saved, offsets, strict=True)
        )
        return [
            replace(found, relation=Stored(database.store(cut), view.size))
            for cut, view in zip(cuts, saved, strict=True)
        ]

    def _is_known(self, name: str) -> bool:
        try:
            self.expected.columns[name].cells()
        except Unavailable:
            return False
        return True

    def _compared(self, name: str, saved: Sequence[View]) -> Compared:
        field = self.expected.schema[name]
        type = DataType.STRING if field.is_blank else field.type
        relative, absolute = tolerance_of(field, self.chain.world.tolerance)
        loses_empty_text = not all(view.keeps_empty_text for view in saved)
        return Compared(type, name in self.written, field.is_id, relative, absolute, loses_empty_text)

    def align(self, saved: View, pairing: Cells | None) -> tuple[list[Aligned], View]:
        """Each link with its view of the saved table, and the table that the last one should leave."""
        links = self._fed_by(saved, pairing)
        paired, keeps_rows, aligned = as_column(pairing), True, []
        for link, survivors in zip(links[::-1], self.survivors[::-1], strict=True):
            effect = link.application.effect
            is_drawn_unseen = effect.rows is Rows.DRAWN and link is not links[-1]
            if (
                effect.rows is Rows.UNKNOWN
                or is_drawn_unseen
                or (link.obstacle and effect.rows is not Rows.SAME)
            ):
                name = link.application.definition.name
                paired = ColumnView(unavailable(f"the rows that {name} read and left were not both saved"))
            aligned.append(Aligned(link, self._output(link, survivors, saved, paired), keeps_rows))
            if link.row_origins:
                paired = link.row_origins.through(paired)
            keeps_rows &= effect.rows is Rows.SAME or not (effect.writes or effect.order is Order.FREE)
        return aligned[::-1], links[-1].result if links else self.expected

    def to_input(self, saved: View, pairing: Cells | None) -> View:
        """The saved table, paired with the rows of the step's input."""
        paired = as_column(pairing)
        try:
            self.expected.rows()
        except Unavailable as reason:
            return replace(saved, paired=ColumnView(unavailable(str(reason))))
        return replace(saved, paired=self.expected.paired.through(paired) if self.expected.paired else paired)

    def _output(self, link: Link, survivors: dict[str, str], saved: View, paired: ColumnView | None) -> View:
        theirs, expected = saved.schema.by_name, self.expected.schema.by_name
        fields = [field for name, field in theirs.items() if name not in expected]
        columns = {field.name: saved.columns[field.name] for field in fields}
        for field in link.result.schema:
            survivor = survivors.get(field.name)
            if survivor is None:
                columns[field.name] = _never_saved(field.name)
            elif last := theirs.get(survivor):
                columns[field.name] = saved.columns[survivor]
                if field.is_blank or field.type != last.type:  # a later link may have widened it
                    field = replace(last, name=field.name)
            else:
                continue
            fields.append(field)
        return replace(saved, schema=Schema(tuple(fields)), columns=columns, paired=paired)

    def _fed_by(self, saved: View, pairing: Cells | None) -> list[Link]:
        """The chain in which a written field goes on as it was saved, so that a fault is blamed once."""
        start = len(self.links)
        while start and self.links[start - 1].application.effect.rows is Rows.SAME:
            start -= 1
        if len(self.links) - start < 2:
            return self.links
        try:
            inverse = self._inverse(pairing, saved)
        except Unavailable:
            return self.links
        links, view = self.links[:start], self.links[start].input
        for link, survivors in zip(self.links[start:], self.survivors[start:], strict=True):
            links.append(self.chain.link(link.application, view))
            view = links[-1].result
            columns = dict(view.columns)
            for name in (write.name for write in link.application.effect.writes):
                if survivors.get(name) in saved.schema and not view.schema[name].is_blank:
                    columns[name] = replace(
                        saved.columns[survivors[name]].through(inverse), original=columns[name].original
                    )
            view = replace(view, columns=columns)
        return links

    def _inverse(self, pairing: Cells | None, saved: View) -> ColumnView | None:
        database, size = self.chain.engine.database, self.expected.size
        if pairing is None and saved.size == size:
            return None
        name = pairing and database.store(
            f"SELECT c0 AS n, n AS c0 FROM {pairing.relation.name} WHERE c0 IS NOT NULL"
        )
        if not name or database.fetch(f"SELECT count(*) FROM {name}")[0][0] < size:
            raise Unavailable("rows are lost")
        return ColumnView.of(Cells(Stored(name, size), "c0", DataType.INTEGER))
