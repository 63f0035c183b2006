"""Any record of the new version, as Z3 terms. Types and multiplicities are built into the terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import z3

from pipeproof.streams.catalog.compare import terms
from pipeproof.streams.catalog.compare.doubles import Doubles, value_of
from pipeproof.streams.catalog.compare.structure import shared_types
from pipeproof.streams.catalog.compare.terms import (
    CLOCKS,
    FALSE,
    NULL,
    TRUE,
    Identity,
    Instance,
    Many,
    Object,
    Scalar,
    Term,
    Value,
    all_of,
)
from pipeproof.streams.records import PRIMITIVES, Attribute, RecordModel
from pipeproof.streams.records.model import TYPE_KEY

_MOST_READS = 2_000


class TooLarge(Exception):
    """Nested lists and subclasses have multiplied into more terms than are worth building."""


class Record:
    """For a proof, lists have any length. For a search, they exceed their least by up to `bound`."""

    def __init__(self, old: RecordModel, new: RecordModel, bound: int | None, doubles: Doubles) -> None:
        self.old, self.new, self.bound, self.doubles = old, new, bound, doubles
        self._codes: dict[str, int] = {}
        self._reads = 0
        self._deepest = min(bound or 2, 3)  # how often a class may occur on the way to an object
        self._shared = set(shared_types(old, new))
        self.root = self.object_of(new.root, Identity("root"), TRUE)

    def code(self, literal: str) -> int:
        return self._codes.setdefault(literal, len(self._codes))

    def object_of(
        self,
        name: str,
        own: Identity,
        defined: Term,
        holder: Instance | None = None,
        via: Attribute | None = None,
        is_placed: bool = True,
    ) -> Object:
        variants = self._occurring(name, lambda model: [cls.name for cls in model.variants(name)])
        place = _clamped(own.unknown("class", "integer"), 0, len(variants) - 1)
        cases = [
            (
                place == n if len(variants) > 1 else TRUE,
                Instance(cls, own.part(cls.name), holder, via, is_placed),
            )
            for n, cls in enumerate(map(self.new.class_named.__getitem__, variants))
        ]
        return Object(defined if cases else FALSE, cases)

    def read(self, instance: Instance, attribute: Attribute) -> Value:
        self._reads += 1
        if self._reads > _MOST_READS:
            raise TooLarge
        own, lower, upper = instance.identity.part(attribute.name), attribute.lower, attribute.upper
        if self.bound is not None:
            is_cut = any(
                instance.times_above(each.name) >= self._deepest for each in self.new.variants(attribute.type)
            )
            lower, upper = (0, 0) if is_cut else (lower, min(upper or lower + self.bound, lower + self.bound))
        if not attribute.is_many:
            defined = TRUE if lower else own.unknown("defined", "boolean")
            return NULL if upper == 0 else self._item(instance, attribute, own, defined)
        count = _clamped(own.unknown("count", "integer"), lower, upper)

        def item(index: Term) -> Value:
            return self._item(instance, attribute, own.part("item", index), TRUE)

        if self.bound is None:
            return terms.indexed(TRUE, own, count, item)
        return terms.listed(TRUE, own, [(count > n, item(z3.IntVal(n))) for n in range(upper or 0)])

    def _item(self, holder: Instance, attribute: Attribute, own: Identity, defined: Term) -> Value:
        kind = attribute.type
        if kind in self.new.class_named:
            return self.object_of(kind, own, defined, holder, attribute, holder.is_placed)
        term = own.unknown("value", kind if kind in PRIMITIVES else "integer")
        if kind in CLOCKS:
            clock = CLOCKS[kind]
            term = _clamped(term, clock.number(clock.first), clock.number(clock.last))
        elif kind == "double":
            term = self.doubles.any(term, own.unknown("nan", "boolean"))
        elif kind == "integer" and self.bound is None:  # a search would make for these edges
            term = _clamped(term, -(2**63), 2**63 - 1)
        elif kind not in PRIMITIVES:
            literals = self._occurring(kind, lambda model: model.enumeration_named[kind].literals)
            *codes, result = map(self.code, literals)
            chosen = z3.IntVal(result)
            for code in codes:
                chosen = z3.If(term == code, code, chosen)
            return Scalar(defined, f"{kind}::", chosen)
        return Scalar(defined, kind, term)

    def _occurring(self, type: str, choices: Callable[[RecordModel], Sequence[str]]) -> Sequence[str]:
        """A new literal or subclass that a consumer would meet is a break itself, and no fault of a rule."""
        known = choices(self.old) if type in self._shared else ()
        return [each for each in choices(self.new) if each in known] or choices(self.new)

    def every_object(
        self,
        start: Value,
        test: Callable[[Instance], Term],
        follows: set[tuple[str, str]],
    ) -> Term:
        """Whether the test is true of the objects along these attributes, to some depth of recursion."""
        if isinstance(start, Many):
            return start.every(lambda item: self.every_object(item, test, follows))
        found = []
        for condition, instance in start.cases if isinstance(start, Object) else ():
            if instance.times_above(instance.cls.name) <= self._deepest:
                nested = (each for each in instance.cls.attributes if each.type in self.new.class_named)
                below = [
                    self.read(instance, each) for each in nested if (instance.cls.name, each.name) in follows
                ]
                parts = [test(instance), *(self.every_object(each, test, follows) for each in below)]
                found.append(z3.Implies(z3.And(start.defined, condition), all_of(parts)))
        return all_of(found)

    def plain(self, value: Value, solution: Any, wanted: set[tuple[str, str]]) -> Any:
        """What a solution makes of a value, as a record holds it. Other attributes are left empty."""

        def evaluated(term: Term) -> Any:
            return solution.eval(term, model_completion=True)

        if not z3.is_true(evaluated(value.defined)):
            return None
        if isinstance(value, Many):
            return [
                self.plain(item, solution, wanted)
                for is_in, item in value.entries or ()
                if z3.is_true(evaluated(is_in))
            ]
        if isinstance(value, Object):
            instance = next(each for condition, each in value.cases if z3.is_true(evaluated(condition)))
            slots: dict[str, Any] = {}
            for each in instance.cls.attributes:
                held = self.read(instance, each) if (instance.cls.name, each.name) in wanted else NULL
                slots[each.name] = self.plain(held, solution, wanted)
                if each.is_many:
                    slots[each.name] = slots[each.name] or []
            return {TYPE_KEY: instance.cls.name, **slots}
        assert isinstance(value, Scalar)
        term = evaluated(value.term)
        if value.kind == "string" and not z3.is_string_value(term):  # Z3 may leave a long text as a formula
            length = evaluated(z3.Length(term))
            return "a" * min(length.as_long(), 10**6) if z3.is_int_value(length) else ""
        return self._scalar(value.kind, term)

    def _scalar(self, kind: str, term: Term) -> Any:
        if kind == "boolean":
            return z3.is_true(term)
        if kind == "string":
            return re.sub(r"\\u\{(\w+)\}", lambda match: chr(int(match[1], 16)), term.as_string())
        if kind == "double":
            return value_of(term)
        if kind in CLOCKS:
            return CLOCKS[kind].text(term.as_long()) + "Z" * (kind == "dateTime")
        if kind == "integer":
            return max(-(2**63), min(term.as_long(), 2**63 - 1))
        return list(self._codes)[term.as_long()]


def _clamped(term: Term, lower: int, upper: int | None) -> Term:
    return z3.If(term < lower, lower, term if upper is None else z3.If(term > upper, upper, term))
