"""The structure of the model, as a table that the formats work from."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from .values import Plain


class Attribute(NamedTuple):
    name: str
    tag: str
    """Its name where only ASCII letters and digits will do."""
    type: str
    is_many: bool
    is_required: bool
    opposite: str


class Shape(NamedTuple):
    root: str
    classes: dict[str, list[Attribute]]
    variants: dict[str, list[str]]
    """For a class with subclasses, those that its objects can have."""
    enumerations: dict[str, list[str]]

    def is_object(self, type: str) -> bool:
        return type in self.classes or type in self.variants

    def linked(self, plain: Plain, cls: str, places: Iterator[int] | None = None) -> Plain:
        """A copy in which each object knows its class, its place and the object that holds it."""
        places = places or itertools.count()
        copy = {**plain, "$type": plain.get("$type", cls), "$place": next(places)}
        for attribute in self.classes[copy["$type"]]:
            value: Any = plain[attribute.name]
            if value is not None and self.is_object(attribute.type):
                nested = [self.linked(each, attribute.type, places) for each in listed(value, attribute)]
                for each in nested if attribute.opposite else ():
                    each[attribute.opposite] = copy
                copy[attribute.name] = nested if attribute.is_many else nested[0]
        return copy


def listed(value: Any, attribute: Attribute) -> list[Any]:
    return list(value) if attribute.is_many else [] if value is None else [value]
