"""The frames that could stand for a table of a model, and how far each is from what a step may do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from pipeproof.lineage.nodes import Node
from pipeproof.lineage.snapshots import Snapshot, Snapshots
from pipeproof.tables.schema import DataType
from pipeproof.tables.writing import write_table
from pipeproof.transforms.binding import Application
from pipeproof.transforms.definition import Rows
from pipeproof.transforms.schema import Field, Schema


@dataclass(eq=False)
class Candidate:
    node: Node
    snapshot: Snapshot
    is_joined: bool = False
    """It is the features and the labels side by side, which the script holds apart."""

    @cached_property
    def ancestors(self) -> set[Node]:
        return {self.node, *self.node.ancestors()}


class Change(NamedTuple):
    """What happened to a table."""

    fields: frozenset[str] = frozenset()
    moves_rows: bool = False


class Distance(NamedTuple):
    excess: int
    """The fields, and the rows, that differ in a way that the step does not allow."""
    undone: int
    """Those that the step writes, and that are as they were."""

    @property
    def total(self) -> int:
        """A script sooner does a step with a side effect than not at all."""
        return self.excess + 3 * self.undone


def allowed_by(applications: Sequence[Application]) -> Change:
    written = frozenset(write.name for each in applications for write in each.effect.writes)
    return Change(written, any(each.effect.rows is not Rows.SAME for each in applications))


def change_between(before: Snapshot, after: Snapshot) -> Change:
    """Where the rows moved, nothing is said of the cells."""
    changed, shared = after.changed_from(before), before.columns.keys() & after.columns.keys()
    if before.rows != after.rows or (len(shared) > 1 and len(changed) == len(shared)):
        return Change(frozenset(after.columns.keys() - shared), True)
    return Change(frozenset(changed) | (after.columns.keys() - shared))


def _is_parsed(field: Field, start: Candidate, end: Candidate) -> bool:
    """The text that the step leaves has become numbers, which is a later step's work."""
    before, after = (each.snapshot.columns[field.name].type for each in (start, end))
    return field.type == before == DataType.STRING and after is not None and after.is_numeric


class Candidates:
    def __init__(self, snapshots: Snapshots, scratch: Path) -> None:
        self.snapshots, self.scratch = snapshots, scratch
        graph = snapshots.trace.graph
        nodes = [Node(graph, frame.id) for frame in graph.frames if frame.table]
        found = (
            (node, snapshots.of(node.id)) for node in nodes if node.kind == "frame" or node.frame.variable
        )
        self.by_node = {node: Candidate(node, each) for node, each in found if each and node.kind != "array"}
        self.all = [*self.by_node.values(), *self._joined()]

    def _joined(self) -> Iterator[Candidate]:
        """One call, such as a split or a sampler, gives the features and the labels with the same rows."""
        for _, group in groupby(self.by_node.values(), lambda each: each.node.frame.operation):
            outputs = list(group)
            half = len(outputs) // 2 if len(outputs) in (2, 4) else 0
            for features, labels in zip(outputs[:half], outputs[half:], strict=False):
                if both := self._side_by_side(features.snapshot, labels.snapshot):
                    yield Candidate(features.node, both, is_joined=True)

    def _side_by_side(self, left: Snapshot, right: Snapshot) -> Snapshot | None:
        if left.rows != right.rows or left.columns.keys() & right.columns.keys():
            return None
        cells = [
            f"{side}.{each.cell(name)}" for side, each in (("a", left), ("b", right)) for name in each.names
        ]
        listing = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
        query = f"SELECT n, {listing} FROM {left.table.relation} a JOIN {right.table.relation} b USING (n)"
        path = self.scratch / left.path.name
        write_table(self.snapshots.database, query, [*left.names, *right.names], path)
        return self.snapshots.at(path)

    def after(self, start: Candidate) -> list[Candidate]:
        """Itself, and all that is made from it."""
        return [each for each in self.all if start.node in each.ancestors]

    def changes(self, start: Candidate, end: Candidate) -> list[tuple[Node, Change]]:
        """Each statement on the way, with what it did."""
        line = [end, *(self.by_node[each] for each in end.node.lineal() if each in self.by_node)]
        way = [each for each in line if each.node != start.node and start.node in each.ancestors]
        pairs = pairwise([start, *reversed(way)])
        return [(later.node, self._change(earlier, later)) for earlier, later in pairs]

    def _change(self, earlier: Candidate, later: Candidate) -> Change:
        change = change_between(earlier.snapshot, later.snapshot)
        if (
            earlier.node.frame.row_set == later.node.frame.row_set
            and earlier.snapshot.rows == later.snapshot.rows
        ):
            return Change(change.fields | frozenset(later.snapshot.changed_from(earlier.snapshot)))
        if later.is_joined:  # the labels were there all along
            return Change(moves_rows=change.moves_rows)
        return change

    def distance(self, start: Candidate, end: Candidate, allowed: Change, schema: Schema) -> Distance:
        changes = [change for _, change in self.changes(start, end)]
        moved = any(each.moves_rows for each in changes)
        touched = frozenset[str]().union(*(each.fields for each in changes))
        if not moved:
            touched = self._change(start, end).fields
        had, has, wanted = start.snapshot.columns.keys(), end.snapshot.columns.keys(), schema.by_name.keys()
        extra = set() if schema.is_open else has - wanted
        excess = (
            len(extra - had)
            + len((wanted - has) & had)
            + len((touched & had & has & wanted) - allowed.fields)
        )
        excess += sum(_is_parsed(schema[name], start, end) for name in had & has & wanted)
        undone = len(extra & had) + len(wanted - has - had) + (allowed.moves_rows and not moved)
        undone += 0 if moved and allowed.moves_rows else len((allowed.fields & had & wanted) - touched)
        return Distance(excess + (moved and not allowed.moves_rows), undone)
