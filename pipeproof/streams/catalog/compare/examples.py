"""Records that show a rule to be weakened. The solver suggests them, and the interpreter judges them."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from pipeproof.ocl import tree
from pipeproof.streams.catalog.compare.forms import Clause
from pipeproof.streams.catalog.compare.structure import is_kept
from pipeproof.streams.catalog.compare.terms import CLOCKS
from pipeproof.streams.records import Attribute, RecordModel, reference_violations
from pipeproof.streams.records.model import TYPE_KEY
from pipeproof.streams.records.rules import walk

Plain = dict[str, Any]
_MOST_VARIATIONS = 400
_TEXTS = ["", "a", "A", "aA", " a ", "0", "a1", "-"]


class Examiner:
    def __init__(self, old: RecordModel, new: RecordModel, clause: Clause, given: Sequence[Clause]) -> None:
        self.old, self.new, self.clause = old, new, clause
        self.before = replace(clause.model, rules=(clause.rule,))
        self.after = replace(new, rules=tuple(each.rule for each in given))
        self.involved = clause.reads.union(*(each.reads for each in given))
        nodes = (node for each in (clause, *given) for node in walk(each.expression))
        self.constants = list(dict.fromkeys(node.value for node in nodes if isinstance(node, tree.Literal)))

    def example(self, record: Plain) -> Plain | None:
        """From this record, or from one that differs from it in one value."""
        for each in chain([_legible(record), record], islice(self._variations(record), _MOST_VARIATIONS)):
            if self._shows_it(each):
                return self._trimmed(each, self.new.root)
        return None

    def _shows_it(self, record: Plain) -> bool:
        broken = reference_violations(self.before, self._as_read(record))
        if not any(rule == self.clause.rule.id for rule, _ in broken):
            return False
        # The attributes that no rule here reads may have any value that suits them.
        faults = {rule for rule, _ in reference_violations(self.after, record)}
        return not faults & {*(each.id for each in self.after.rules), *map(".".join, self.involved)}

    def _as_read(self, record: Plain) -> Plain:
        """Without what the old version lacks, or knows as something else."""
        cls, now = self.old.class_named[record[TYPE_KEY]], self.new.class_named[record[TYPE_KEY]]
        result = {TYPE_KEY: cls.name}
        for was in cls.attributes:
            if is_kept(self.old, self.new, now.name, was.name):
                result[was.name] = _each(
                    record[was.name],
                    lambda item: self._as_read(item) if item[TYPE_KEY] in self.old.class_named else None,
                )
        return result

    def _trimmed(self, record: Plain, declared: str) -> Plain:
        """Only what the rule reads, and the way to it."""
        cls = self.new.class_named[record[TYPE_KEY]]
        result = {TYPE_KEY: cls.name} if cls.name != declared else {}
        for attribute in cls.attributes:
            value = _each(record[attribute.name], partial(self._trimmed, declared=attribute.type))
            leads_on = attribute.type in self.new.class_named and any(value if attribute.is_many else [value])
            if leads_on or (cls.name, attribute.name) in self.clause.reads:
                result[attribute.name] = value
        return result

    def _variations(self, record: Plain) -> Iterator[Plain]:
        cls = self.new.class_named[record[TYPE_KEY]]
        for attribute in cls.attributes:
            value, is_read = record[attribute.name], (cls.name, attribute.name) in self.involved
            items = value if attribute.is_many else [value]
            for place, item in enumerate(items):
                others = (
                    self._variations(item) if isinstance(item, dict) else self._values(attribute) * is_read
                )
                for other in others:
                    changed = [*items[:place], other, *items[place + 1 :]]
                    yield record | {attribute.name: changed if attribute.is_many else other}

    def _values(self, attribute: Attribute) -> list[Any]:
        """Those at the edges that the rules name."""
        numbers = [each for each in self.constants if type(each) in (int, float) and abs(each) < 2**53]
        texts = [each for each in self.constants if isinstance(each, str)]
        near = [sign * each + step for each in (0, *numbers) for step in (0, 1, -1) for sign in (1, -1)]
        if attribute.type == "integer":
            return list(dict.fromkeys(map(int, near)))
        if attribute.type == "double":
            return list(dict.fromkeys(each + step for each in near for step in (0.0, 0.5)))
        if attribute.type == "string":
            return [
                *_TEXTS,
                *texts,
                *("a" * each for each in near if type(each) is int and 1 < each < 10_000),
            ]
        moments = []
        if attribute.type in CLOCKS and attribute.type != "time":
            clock = CLOCKS[attribute.type]
            years = [f"{each:04}-01-01" for each in near if type(each) is int and each > 1000]
            for text in (*texts, *years, *(f"2000-{n:02}-{n:02}" for n in range(1, 13))):
                with suppress(ValueError, TypeError):
                    moments.append(clock.text(clock.number(text)) + "Z" * (attribute.type == "dateTime"))
        return moments


def _legible(value: Any) -> Any:
    """Z3 is fond of control characters."""
    if isinstance(value, dict):
        return {name: part if name == TYPE_KEY else _legible(part) for name, part in value.items()}
    if isinstance(value, str) and not value.isprintable():
        return "".join(each if each.isprintable() else chr(ord("a") + ord(each) % 26) for each in value)
    return list(map(_legible, value)) if isinstance(value, list) else value


def _each(value: Any, change: Callable[[Plain], Plain | None]) -> Any:
    """Changes the objects in an attribute's value."""
    if isinstance(value, list):
        return [changed for item in value if (changed := _each(item, change)) is not None]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # as text, which is how a record spells it in JSON
    return change(value) if isinstance(value, dict) else value
