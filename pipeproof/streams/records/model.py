"""The record model: what one message on a channel holds, and the rules that it must meet.

It is plain data, and stands alone: it needs no file, whichever kind it was read from.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

# Named as in a pipeline model. An integer has 64 bits, and a dateTime is an instant.
PRIMITIVES = ("string", "integer", "double", "boolean", "date", "dateTime", "time")
MOST_PLACES = 20_000
TYPE_KEY = "$type"
"""Names an object's class, where its attribute admits several."""


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    """One of `PRIMITIVES`, or the name of a class or an enumeration."""
    lower: int = 0
    upper: int | None = 1
    """None stands for `*`. With any bound but 1, the value is a list."""
    is_ordered: bool = True
    is_unique: bool = False
    opposite: str = ""
    """The name by which a rule of the nested class reaches the object that holds it."""
    definition: str = ""
    tags: tuple[str, ...] = ()

    @property
    def is_many(self) -> bool:
        return self.upper != 1

    @property
    def multiplicity(self) -> str:
        return str(self.lower) if self.lower == self.upper else f"{self.lower}..{self.upper or '*'}"

    @property
    def forbids_repeats(self) -> bool:
        return self.is_many and self.is_unique

    @property
    def is_bounded(self) -> bool:
        """Whether a value of the right type can break its multiplicity."""
        return self.lower > 0 or self.upper not in (1, None) or self.forbids_repeats


@dataclass(frozen=True)
class RecordClass:
    name: str
    attributes: tuple[Attribute, ...] = ()
    """With the inherited ones, which come first."""
    ancestors: tuple[str, ...] = ()
    """Direct or not, nearest first."""
    is_abstract: bool = False
    definition: str = ""
    tags: tuple[str, ...] = ()

    def attribute(self, name: str) -> Attribute | None:
        return next((each for each in self.attributes if each.name == name), None)

    def is_kind_of(self, name: str) -> bool:
        return name == self.name or name in self.ancestors


@dataclass(frozen=True)
class Enumeration:
    name: str
    literals: tuple[str, ...]
    definition: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """An invariant. It holds of an object only if it is true: undefined breaks it."""

    context: str
    name: str
    expression: str
    """OCL over `self`, in one spelling, and with the model's operations and derived attributes inlined."""
    definition: str = ""
    tags: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.context}::{self.name}"

    @property
    def message(self) -> str:
        return self.definition or f"this does not hold: {self.expression}"


@dataclass(frozen=True)
class Place:
    """An attribute as it is reached from the root, such as `parties.name`."""

    path: str
    owner: RecordClass
    attribute: Attribute
    is_leaf: bool


@dataclass(frozen=True)
class RecordModel:
    name: str
    root: str
    """The class of a whole record. The others are nested in it."""
    classes: tuple[RecordClass, ...]
    enumerations: tuple[Enumeration, ...] = ()
    rules: tuple[Rule, ...] = ()
    definition: str = ""
    tags: tuple[str, ...] = ()
    contract: RecordModel | None = None
    """For a consumer view, the model that it is a subset of."""

    @cached_property
    def class_named(self) -> dict[str, RecordClass]:
        return {each.name: each for each in self.classes}

    @cached_property
    def enumeration_named(self) -> dict[str, Enumeration]:
        return {each.name: each for each in self.enumerations}

    def variants(self, name: str) -> list[RecordClass]:
        """The classes whose objects can stand where this type is asked for."""
        return [each for each in self.classes if each.is_kind_of(name) and not each.is_abstract]

    def is_polymorphic(self, name: str) -> bool:
        return any(each.name != name for each in self.variants(name))

    def rules_of(self, cls: RecordClass) -> list[Rule]:
        """Its own and the inherited ones."""
        return [rule for rule in self.rules if cls.is_kind_of(rule.context)]

    @property
    def rule_ids(self) -> list[str]:
        """All that a violation can name: `Class::invariant`, and `Class.attribute` for a multiplicity."""
        concrete = [each for each in self.classes if not each.is_abstract]
        bounded = [
            f"{cls.name}.{each.name}" for cls in concrete for each in cls.attributes if each.is_bounded
        ]
        return [*(rule.id for rule in self.rules), *bounded]

    def places(self) -> list[Place]:
        """Every attribute under the root, each before those nested in it. Recursion ends in a leaf."""
        return list(islice(self._places([self.class_named[self.root]], "", {self.root}), MOST_PLACES + 1))

    def _places(self, owners: list[RecordClass], prefix: str, above: set[str]) -> Iterator[Place]:
        seen: set[tuple[str, str]] = set()
        for owner in owners:
            for attribute in owner.attributes:
                if (attribute.name, attribute.type) in seen:
                    continue
                seen.add((attribute.name, attribute.type))
                path = prefix + attribute.name
                nested = [] if attribute.type in above else self.variants(attribute.type)
                yield Place(path, owner, attribute, is_leaf=not any(each.attributes for each in nested))
                yield from self._places(nested, f"{path}.", above | {attribute.type})
