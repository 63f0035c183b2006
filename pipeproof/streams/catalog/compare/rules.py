"""Changes to rules. An old rule is kept if the new version's rules, all together, imply it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from pipeproof.extras import import_extra
from pipeproof.streams.catalog.compare.changes import Change, shortened
from pipeproof.streams.catalog.compare.forms import Clause, clauses_of, key, kinds_in
from pipeproof.streams.catalog.compare.structure import is_kept, shared_types, shared_variants
from pipeproof.streams.records import RecordModel, Rule

if TYPE_CHECKING:
    from pipeproof.streams.catalog.compare.prover import Outcome


def rule_changes(old: RecordModel, new: RecordModel) -> Iterator[Change]:
    return _Rules(old, new).changes()


def _hierarchy(model: RecordModel) -> set[tuple[str, tuple[str, ...], bool]]:
    return {(cls.name, cls.ancestors, cls.is_abstract) for cls in model.classes}


class _Rules:
    def __init__(self, old: RecordModel, new: RecordModel) -> None:
        self.old, self.new = old, new
        # A view is also owed those conjuncts of a wider rule that are about its attributes alone.
        self.whole = old.contract or old
        self.classes = {
            cls.name for name in shared_types(old, new) for cls in shared_variants(old, new, name)
        }
        self.successors: set[str] = set()

    def changes(self) -> Iterator[Change]:
        # With other subclasses, the same text can cover fewer objects, or mean something else.
        is_comparable = _hierarchy(self.whole) == _hierarchy(self.new)
        untouched = {(rule.id, rule.expression) for rule in self.new.rules if is_comparable}
        for rule in self.whole.rules:
            if (rule.id, rule.expression) not in untouched:
                yield from self._changes_to(rule)
        known = self.successors | {rule.id for rule in self.whole.rules}
        yield from (
            Change("safe", "rule", rule.id, "is added") for rule in self.new.rules if rule.id not in known
        )

    @cached_property
    def given(self) -> dict[Rule, list[Clause]]:
        return {rule: clauses_of(self.new, rule) for rule in self.new.rules}

    @cached_property
    def stated(self) -> dict[str, list[Clause]]:
        """The new clauses, by their keys."""
        stated: dict[str, list[Clause]] = {}
        for clause in (each for clauses in self.given.values() for each in clauses):
            stated.setdefault(self._key(clause), []).append(clause)
        return stated

    def _changes_to(self, rule: Rule) -> Iterator[Change]:
        clauses = clauses_of(self.whole, rule)
        owed = [each for each in clauses if self._is_owed(each)]
        namesake = next((each for each in self.new.rules if each.id == rule.id), None)
        faults = [fault for each in owed if (fault := self._fault(each, is_removed=namesake is None))]
        yield from faults
        if (
            faults
            or not owed
            or len(owed) < len(clauses)
            or (namesake and namesake.expression == rule.expression)
        ):
            return
        keys = set(map(self._key, clauses))
        sharing = {each.rule.id for one in keys for each in self.stated.get(one, ())}
        twins = [
            one for one, its in self.given.items() if one.id in sharing and set(map(self._key, its)) == keys
        ]
        if namesake:
            description = "is reworded" if namesake in twins else "is changed, and no weaker than before"
        elif twins:
            self.successors.add(twins[0].id)
            description = f"is now called {twins[0].id}"
        else:
            description = "is removed, but follows from the new version"
        yield Change("safe", "rule", rule.id, description)

    def _is_owed(self, clause: Clause) -> bool:
        """Not if it reads what the consumer does not, or what is gone, which is a break already."""
        occurring = {each.name for each in self.new.classes if not each.is_abstract}
        return any(map(clause.applies_to, self.classes)) and all(
            is_kept(self.old, self.new, cls, name) for cls, name in clause.reads if cls in occurring
        )

    def _fault(self, clause: Clause, is_removed: bool) -> Change | None:
        same = self.stated.get(self._key(clause), [])
        classes = {cls for cls in self.classes if clause.applies_to(cls)}
        if all(any(each.applies_to(cls) for each in same) for cls in classes):
            return None
        outcome, rule = self._decide(clause), clause.rule
        text = shortened(rule.expression)
        if outcome.holds:
            return None
        if outcome.example is not None:
            description = f"is {'removed' if is_removed else 'weakened'}: {text} no longer holds"
            return Change("breaking", "rule", rule.id, description, outcome.example)
        doubt = (
            "follows only if doubles are exact and finite" if outcome.holds_ideally else "may no longer hold"
        )
        description = f"is {'removed' if is_removed else 'changed'}: {text} {doubt}"
        return Change("undecided", "rule", rule.id, description)

    def _key(self, clause: Clause) -> str:
        return key(clause.expression, {"self": "self"}, kinds_in(clause.model, self.new))

    def _decide(self, clause: Clause) -> Outcome:
        import_extra("z3", "streams")
        from pipeproof.streams.catalog.compare.prover import decide

        return decide(
            self.old, self.new, [each for clauses in self.given.values() for each in clauses], clause
        )
