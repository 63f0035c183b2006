"""Asks Z3 whether the new rules imply a clause of an old one.

It first looks for a small record that refutes it, and then for a proof over records of any size. Both have a
budget of solver steps, so the answer does not depend on how busy the machine is.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import z3

from pipeproof.streams.catalog.compare import operations, translation
from pipeproof.streams.catalog.compare.examples import Examiner, Plain
from pipeproof.streams.catalog.compare.forms import Clause
from pipeproof.streams.catalog.compare.record import Record
from pipeproof.streams.catalog.compare.structure import is_kept
from pipeproof.streams.catalog.compare.terms import TRUE, Identity, Instance, Many, Term, Value, all_of
from pipeproof.streams.records import Attribute, RecordClass, RecordModel

_STEPS, _MILLISECONDS = 2_000_000, 20_000
_SHORT_LIST, _LONG_LIST = 2, 24

# Z3's context serves one thread at a time, but the collector may free a term in any.
_TURN = threading.Lock()
z3.Z3_enable_concurrent_dec_ref(z3.main_ctx().ref())


@dataclass(frozen=True)
class Outcome:
    holds: bool = False
    example: Plain | None = None
    holds_unrounded: bool = False


class Prover:
    def __init__(self, old: RecordModel, new: RecordModel, given: Sequence[Clause]) -> None:
        self.old, self.new, self.given = old, new, given

    def decide(self, clause: Clause) -> Outcome:
        given = self._relevant(clause)
        examiner = Examiner(self.old, self.new, clause, given)
        sizes = [
            each + 1 for each in examiner.constants if type(each) is int and _SHORT_LIST <= each < _LONG_LIST
        ]
        with _TURN:
            example = self._search(clause, given, examiner, _SHORT_LIST)
            if example is None and self._proves(clause, given, is_rounded=True):
                return Outcome(holds=True)
            if example is None and sizes:
                example = self._search(clause, given, examiner, max(sizes))
            if example is not None:
                return Outcome(example=example)
            return Outcome(holds_unrounded=self._proves(clause, given, is_rounded=False))

    def _relevant(self, clause: Clause) -> list[Clause]:
        """The new clauses that share attributes with this one, or with those that hold its objects."""
        ways = {
            (cls.name, each.name)
            for cls in self.new.classes
            for each in cls.attributes
            if any(map(clause.applies_to, self._reached(each.type)))
        }
        involved, found = set(clause.reads | ways), dict[Clause, None]()
        while more := [
            each for each in self.given if each not in found and (each.reads & involved or not each.reads)
        ]:
            found |= dict.fromkeys(more)
            involved.update(*(each.reads for each in more))
        return list(found)

    def _reached(self, type: str) -> list[str]:
        """The classes of the objects in a value of this type."""
        found = self.new.variants(type)
        for cls in found:  # grows
            nested = (other for each in cls.attributes for other in self.new.variants(each.type))
            found += [each for each in dict.fromkeys(nested) if each not in found]
        return [cls.name for cls in found]

    def _search(
        self, clause: Clause, given: Sequence[Clause], examiner: Examiner, bound: int
    ) -> Plain | None:
        record = Record(self.old, self.new, bound, is_rounded=False)
        solver = self._refutation(record, record.root, clause, given)
        return (
            examiner.example(record.plain(record.root, solver.model())) if solver.check() == z3.sat else None
        )

    def _proves(self, clause: Clause, given: Sequence[Clause], is_rounded: bool) -> bool:
        record = Record(self.old, self.new, None, is_rounded)
        start, classes = record.root, self._reached(self.new.root)
        recursive = [name for name in classes if self._holds_itself(self.new.class_named[name])]
        if any(clause.applies_to(each) for name in recursive for each in self._reached(name)):
            # Its objects can be at any depth, so take any one of them, and assume nothing about its holder.
            starts = [
                record.object_of(each, Identity(each), TRUE, is_placed=False)
                for each in filter(clause.applies_to, classes)
            ]
        else:
            starts = [start]
        return all(
            self._refutation(record, each, clause, given, is_whole=each is start).check() == z3.unsat
            for each in starts
        )

    def _holds_itself(self, cls: RecordClass) -> bool:
        return any(cls.name in self._reached(each.type) for each in cls.attributes)

    def _refutation(
        self, record: Record, start: Value, clause: Clause, given: Sequence[Clause], is_whole: bool = True
    ) -> Any:
        """A solver whose solutions meet the new clauses and break the old one."""
        read = clause.reads.union(*(each.reads for each in given))

        def is_valid(instance: Instance) -> Term:
            cls = instance.cls
            rules = [translation.holds(record, each, instance) for each in given if each.applies_to(cls.name)]
            unique = (
                each for each in cls.attributes if each.forbids_repeats and (cls.name, each.name) in read
            )
            lists = [record.read(instance, each) for each in unique if each.type not in self.new.class_named]
            return all_of(
                [
                    *rules,
                    *(
                        operations.distinct(each).size == each.size
                        for each in lists
                        if isinstance(each, Many)
                    ),
                ]
            )

        def is_as_before(instance: Instance) -> Term:
            return (
                translation.holds(record, clause, instance) if clause.applies_to(instance.cls.name) else TRUE
            )

        def is_read(cls: RecordClass, attribute: Attribute) -> bool:
            is_on_the_way = is_whole and any(map(clause.applies_to, self._reached(attribute.type)))
            return is_on_the_way and is_kept(self.old, self.new, cls.name, attribute.name)

        solver = z3.SimpleSolver()
        solver.set(rlimit=_STEPS, timeout=_MILLISECONDS)
        solver.add(
            record.every_object(
                start, is_valid, lambda cls, each: (cls.name, each.name) in read or is_read(cls, each)
            )
        )
        solver.add(z3.Not(record.every_object(start, is_as_before, is_read)))
        solver.add(record.axioms())
        return solver
