"""Lines up the operations that lead to two models, and tells which differences had an effect."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from pipeproof.lineage.graph import Graph, Operation, Source
from pipeproof.lineage.nodes import Node
from pipeproof.lineage.snapshots import Snapshot
from pipeproof.lineage.versions.outcome import Reason
from pipeproof.lineage.versions.sides import Side, changes_in, difference, listing
from pipeproof.texts import counted

_DRAWING = ("sample", "train_test_split", "shuffle", "permutation", "fit_resample")
Pair = tuple[Operation | None, Operation | None]


class Histories:
    def __init__(self, left: Side, right: Side) -> None:
        self.left, self.right = left, right
        self.pairs = list(_aligned(left.operations(), right.operations()))

    def reasons(self) -> Iterator[Reason]:
        for place, (old, new) in enumerate(self.pairs):
            if old and new:
                yield from self._of_pair(place, old, new)
            elif operation := old or new:
                side = self.left if old else self.right
                if any(
                    side.graph.frames[each].table for each in operation.outputs
                ) or not self._has_changed_line(operation, old is not None):
                    yield self._of_one(place, operation, side)

    def _has_changed_line(self, operation: Operation, is_left: bool) -> bool:
        """Whether a later operation of the same statement says it already."""
        others = (pair[not is_left] for pair in self.pairs if None in pair)
        return any(each and each.line == operation.line and each.id > operation.id for each in others)

    def _of_one(self, place: int, operation: Operation, side: Side) -> Reason:
        name = "left" if side is self.left else "right"
        tables = [
            side.snapshots.of(each.id)
            for node in operation.outputs[:1]
            for each in _with_input(side.graph, node)
        ]
        is_idle = len(tables) == 2 and tables[0] and tables[1] and tables[0].equals(tables[1])
        has_effect, outcome = (False, "it changes nothing") if is_idle else self._effect(place)
        return Reason(
            "operation",
            f"only the {name} script runs `{operation.code}`; {outcome}",
            has_effect,
            operation.line,
        )

    def _of_pair(self, place: int, old: Operation, new: Operation) -> Iterator[Reason]:
        changes = changes_in(self.left.settings(old), self.right.settings(new))
        changes = [f"{old.call} -> {new.call}"] if old.call != new.call else changes
        sources = self.left.source_of(old), self.right.source_of(new)
        if sources[0] and sources[1]:
            yield from self._of_source(place, sources[0], sources[1], changes)
        elif changes:
            has_effect, outcome = self._effect(place)
            code = f"`{new.code}`" if old.code == new.code else f"`{old.code}` became `{new.code}`"
            details = f" has {listing(changes).removeprefix('other ')}" if old.code == new.code else ""
            yield Reason("operation", f"{code}{details}; {outcome}", has_effect, new.line)
        elif self._outputs_differ(place) and self._inputs_agree(old, new):
            if old.code != new.code:
                yield Reason(
                    "operation", f"`{old.code}` became `{new.code}`; {self._effect(place)[1]}", True, new.line
                )
            elif new.call.endswith(_DRAWING):
                yield Reason(
                    "randomness",
                    f"`{new.code}` draws other rows in each run. Give it a random_state",
                    True,
                    new.line,
                )
            else:
                cause = "it is random, or reads something that is not traced"
                yield Reason(
                    "randomness",
                    f"`{new.code}` gives another result on the same data: {cause}",
                    True,
                    new.line,
                )

    def _of_source(self, place: int, old: Source, new: Source, changes: list[str]) -> Iterator[Reason]:
        tables = self.left.snapshots.of(old.frame), self.right.snapshots.of(new.frame)
        subject = new.name if old.name == new.name else f"{new.name} takes the place of {old.name}, and"
        if tables[0] and tables[1] and (found := difference(tables[0], tables[1])):
            has_effect = self._training_differs()
            where = "" if has_effect else f"; {self._where_it_vanishes(place)}"
            how = f" is read with {listing(changes)}" if changes and old.name == new.name else " has changed"
            yield Reason("source", f"{subject}{how}: {found}{where}", has_effect, new.line)
        elif old.fingerprint != new.fingerprint or changes:
            is_known = bool(tables[0] and tables[1])
            what = "holds the same table" if is_known else "has changed"
            yield Reason(
                "source",
                f"{subject} {what}" + ", in other bytes" * (is_known and not changes),
                False if is_known else None,
                new.line,
            )

    def _tables(self, place: int) -> list[tuple[Snapshot, Snapshot]]:
        old, new = self.pairs[place]
        frames = zip(old.outputs, new.outputs, strict=False) if old and new else ()
        found = ((self.left.snapshots.of(a), self.right.snapshots.of(b)) for a, b in frames)
        return [(a, b) for a, b in found if a and b]

    def _outputs_differ(self, place: int) -> bool:
        return any(not a.equals(b) for a, b in self._tables(place))

    def _inputs_agree(self, old: Operation, new: Operation) -> bool:
        """Back to the nearest tables, both did the same to the same data."""
        places = {pair[1].id: place for place, pair in enumerate(self.pairs) if pair[0] and pair[1]}
        frames = [[each for ids in operation.inputs.values() for each in ids] for operation in (old, new)]
        for ours, theirs in zip_longest(*frames):
            if ours is None or theirs is None:
                return False
            tables = self.left.snapshots.of(ours), self.right.snapshots.of(theirs)
            if tables[0] and tables[1]:
                if not tables[0].equals(tables[1]):
                    return False
                continue
            a, b = Node(self.left.graph, ours).operation, Node(self.right.graph, theirs).operation
            is_paired = b.id in places and self.pairs[places[b.id]][0] is a and a.call == b.call
            if not (
                is_paired and self.left.settings(a) == self.right.settings(b) and self._inputs_agree(a, b)
            ):
                return False
        return True

    def _downstream(self, place: int) -> Iterator[int]:
        """The places of the operation and of those that build on it, where both sides have tables."""
        side = 1 if self.pairs[place][1] else 0
        reached: set[int] = set()
        for later, pair in enumerate(self.pairs[place:], place):
            operation = pair[side]
            if operation and (
                later == place or any(reached.intersection(ids) for ids in operation.inputs.values())
            ):
                reached.update(operation.outputs)
                yield from [later] * bool(self._tables(later))

    def _effect(self, place: int) -> tuple[bool | None, str]:
        first = next(self._downstream(place), None)
        if first is None:
            has_effect = self._training_differs()
            outcomes = {True: "the training data differ", False: "the training data are the same"}
            return has_effect, outcomes.get(
                bool(has_effect), ""
            ) if has_effect is not None else "no table shows its effect"
        tables = self._tables(first)
        found = next(filter(None, (difference(a, b) for a, b in tables)), None)
        if found is None:
            return False, f"the result is the same, with {counted(tables[0][1].rows, 'row')}"
        if self._training_differs() is False:
            return False, f"{found}, but {self._where_it_vanishes(first)}"
        return (True, found) if None in self.pairs[place] else self._beyond_its_input(first, found)

    def _beyond_its_input(self, place: int, found: str) -> tuple[bool | None, str]:
        """A difference that the input has already is not this operation's."""
        (old, new), (a, b) = self.pairs[place], self._tables(place)[0]
        ours, theirs = self.left.table_before(old), self.right.table_before(new)
        if not (ours and theirs) or ours.equals(theirs):
            return True, found
        if ours.rows != theirs.rows:
            return None, f"{found}, though its input differs already"
        inherited = set(theirs.changed_from(ours)) | (ours.columns.keys() ^ theirs.columns.keys())
        if a.rows != b.rows or (set(b.changed_from(a)) | (a.columns.keys() ^ b.columns.keys())) - inherited:
            return True, found
        if a.rows == ours.rows and inherited & {*a.changed_from(ours), *b.changed_from(theirs)}:
            return None, f"{found}, though its input differs there already"
        return False, "it adds nothing to the difference in its input"

    def _where_it_vanishes(self, place: int) -> str:
        places = list(self._downstream(place))
        agreeing = next((each for each in places if not self._outputs_differ(each)), None)
        operation = None if agreeing is None else self.pairs[agreeing][1]
        return (
            f"that is gone after `{operation.code}` (line {operation.line})"
            if operation
            else "that does not reach the model"
        )

    def training_tables(self) -> list[tuple[Snapshot | None, Snapshot | None]]:
        frames = zip_longest(self.left.frames, self.right.frames)
        return [
            (
                None if a is None else self.left.snapshots.of(a),
                None if b is None else self.right.snapshots.of(b),
            )
            for a, b in frames
        ]

    def _training_differs(self) -> bool | None:
        tables = self.training_tables()
        if any(a and b and not a.equals(b) for a, b in tables):
            return True
        return False if tables and all(a and b for a, b in tables) else None


def _with_input(graph: Graph, frame: int) -> list[Node]:
    node = Node(graph, frame)
    return [node, *node.inputs[:1]]


def _aligned(left: list[Operation], right: list[Operation]) -> Iterator[Pair]:
    """By their code where it is the same, and between those by what they call."""
    return _by([lambda each: (each.call, each.code), lambda each: each.call], left, right)


def _by(keys: list[Any], left: list[Operation], right: list[Operation]) -> Iterator[Pair]:
    if not keys:
        is_exchange = len(left) == len(right)
        yield from (
            zip(left, right, strict=True)
            if is_exchange
            else [*((a, None) for a in left), *((None, b) for b in right)]
        )
        return
    matcher = SequenceMatcher(None, list(map(keys[0], left)), list(map(keys[0], right)), autojunk=False)
    for tag, a, b, c, d in matcher.get_opcodes():
        yield from (
            zip(left[a:b], right[c:d], strict=True)
            if tag == "equal"
            else _by(keys[1:], left[a:b], right[c:d])
        )
