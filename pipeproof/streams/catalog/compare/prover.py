"""Asks Z3 whether the new rules imply a clause of an old one.

It first looks for a small record that refutes it, and then for a proof over records of any size. Both have a
budget of solver steps, so the answer does not depend on how busy the machine is.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import z3

from pipeproof.streams.catalog.compare.doubles import Doubles
from pipeproof.streams.catalog.compare.examples import Examiner, Plain
from pipeproof.streams.catalog.compare.forms import Clause
from pipeproof.streams.catalog.compare.operations import distinct
from pipeproof.streams.catalog.compare.record import Record, TooLarge
from pipeproof.streams.catalog.compare.structure import is_kept
from pipeproof.streams.catalog.compare.terms import TRUE, Identity, Instance, Many, Term, Value, all_of
from pipeproof.streams.catalog.compare.translation import holds
from pipeproof.streams.records import RecordModel

_STEPS, _MILLISECONDS = 2_000_000, 20_000
_LONGEST_LIST = 24

# Z3's context serves one thread at a time, but the collector may free a term in any.
_TURN = threading.Lock()
z3.Z3_enable_concurrent_dec_ref(z3.main_ctx().ref())


@dataclass(frozen=True)
class Outcome:
    holds: bool = False
    example: Plain | None = None
    holds_ideally: bool = False
    """If doubles were exact and finite."""


def decide(old: RecordModel, new: RecordModel, stated: Sequence[Clause], clause: Clause) -> Outcome:
    with _TURN:
        return _Question(old, new, stated, clause).answer()


class _Question:
    def __init__(self, old: RecordModel, new: RecordModel, stated: Sequence[Clause], clause: Clause) -> None:
        self.old, self.new, self.clause = old, new, clause
        # The attributes that lead to the objects of which the clause speaks.
        self.ways = {
            (cls.name, each.name)
            for cls in new.classes
            for each in cls.attributes
            if any(map(clause.applies_to, _reached(new, each.type)))
        }
        self.involved = {*clause.reads, *self.ways}
        self.given: list[Clause] = []
        while more := [each for each in stated if each not in self.given and self._bears(each)]:
            self.given += more
            self.involved.update(*(each.reads for each in more))
        self.examiner = Examiner(old, new, clause, self.given)

    def _bears(self, other: Clause) -> bool:
        return not other.reads or not other.reads.isdisjoint(self.involved)

    def answer(self) -> Outcome:
        if (example := self._search([1], Doubles())) is not None:
            return Outcome(example=example)
        if self._proves(Doubles(are_rounded=True, may_be_infinite=True)):
            return Outcome(holds=True)
        numbers = [each for each in self.examiner.constants if type(each) is int and 1 < each < _LONGEST_LIST]
        bounds = sorted({2, max(numbers, default=1) + 1})
        example = self._search(bounds, Doubles())
        if example is None:
            example = self._search([1, 2], Doubles(may_be_infinite=True))
        return Outcome(example=example, holds_ideally=example is None and self._proves(Doubles()))

    def _search(self, bounds: Sequence[int], doubles: Doubles) -> Plain | None:
        with suppress(TooLarge):
            for bound in bounds:
                record = Record(self.old, self.new, bound, doubles)
                solver = self._refutation(record, record.root, self.ways)
                if solver.check() == z3.sat:
                    found = self.examiner.example(record.plain(record.root, solver.model(), self.involved))
                    if found is not None:
                        return found
        return None

    def _proves(self, doubles: Doubles) -> bool:
        record, classes = Record(self.old, self.new, None, doubles), _reached(self.new, self.new.root)

        def is_irrefutable(start: Value, ways: set[tuple[str, str]]) -> bool:
            with suppress(TooLarge):
                return bool(self._refutation(record, start, ways).check() == z3.unsat)
            return False

        # Most rules follow from those of the same object, wherever in the record that is.
        names = filter(self.clause.applies_to, classes)
        if all(is_irrefutable(record.object_of(n, Identity(n), TRUE, is_placed=False), set()) for n in names):
            return True
        # Else they take the object's holders, which can be spelled out unless the model is recursive there.
        is_recursive = any(_holds_itself(self.new, cls) for cls in {cls for cls, _ in self.ways})
        return bool(self.ways) and not is_recursive and is_irrefutable(record.root, self.ways)

    def _refutation(self, record: Record, start: Value, ways: set[tuple[str, str]]) -> Any:
        """A solver whose solutions meet the new clauses, and break the old one somewhere along these ways."""

        def is_valid(instance: Instance) -> Term:
            rules = (each for each in self.given if each.applies_to(instance.cls.name))
            return all_of(
                [*(holds(record, each, instance) for each in rules), *self._no_repeats(record, instance)]
            )

        def is_as_before(instance: Instance) -> Term:
            return holds(record, self.clause, instance) if self.clause.applies_to(instance.cls.name) else TRUE

        read = {each for each in ways if is_kept(self.old, self.new, *each)}
        solver = z3.SimpleSolver()
        solver.set(rlimit=_STEPS, timeout=_MILLISECONDS)
        solver.add(record.every_object(start, is_valid, self.involved))
        solver.add(z3.Not(record.every_object(start, is_as_before, read)))
        solver.add(record.doubles.axioms())
        return solver

    def _no_repeats(self, record: Record, instance: Instance) -> Iterator[Term]:
        for attribute in instance.cls.attributes:
            if attribute.forbids_repeats and (instance.cls.name, attribute.name) in self.involved:
                items = record.read(instance, attribute)
                if isinstance(items, Many) and attribute.type not in self.new.class_named:
                    yield distinct(items).size == items.size


def _reached(model: RecordModel, type: str) -> list[str]:
    """The classes of the objects in a value of this type."""
    found = [cls.name for cls in model.variants(type)]
    for name in found:  # grows
        nested = (
            cls.name for each in model.class_named[name].attributes for cls in model.variants(each.type)
        )
        found += [each for each in dict.fromkeys(nested) if each not in found]
    return found


def _holds_itself(model: RecordModel, name: str) -> bool:
    return any(name in _reached(model, each.type) for each in model.class_named[name].attributes)
