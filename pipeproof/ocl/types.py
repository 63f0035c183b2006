"""OCL's types. Classes, the types that a model adds, are in `model`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Type:
    """Prints as USE spells it."""

    def lineage(self) -> Sequence[Type]:
        """This type and the named types that it specializes, nearest first."""
        if self is UNLIMITED_NATURAL:
            return (self, INTEGER, REAL)
        return (self, REAL) if self is INTEGER else (self,)


@dataclass(frozen=True)
class Primitive(Type):
    name: str

    def __str__(self) -> str:
        return self.name


ANY = Primitive("OclAny")
VOID = Primitive("OclVoid")
BOOLEAN = Primitive("Boolean")
INTEGER = Primitive("Integer")
REAL = Primitive("Real")
STRING = Primitive("String")
UNLIMITED_NATURAL = Primitive("UnlimitedNatural")
CLASSIFIER = Primitive("Classifier")  # the type of what `oclType()` yields

PRIMITIVES = {each.name: each for each in (ANY, VOID, BOOLEAN, INTEGER, REAL, STRING, UNLIMITED_NATURAL)}


class Kind(StrEnum):
    COLLECTION = "Collection"
    SET = "Set"
    BAG = "Bag"
    SEQUENCE = "Sequence"
    ORDERED_SET = "OrderedSet"

    @property
    def is_ordered(self) -> bool:
        return self in (Kind.SEQUENCE, Kind.ORDERED_SET)

    @property
    def is_unique(self) -> bool:
        return self in (Kind.SET, Kind.ORDERED_SET)


@dataclass(frozen=True)
class CollectionType(Type):
    kind: Kind
    element: Type

    def __str__(self) -> str:
        return f"{self.kind}({self.element})"


@dataclass(frozen=True)
class TupleType(Type):
    parts: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return f"Tuple({','.join(f'{name}:{part}' for name, part in self.parts)})"


@dataclass(frozen=True)
class EnumType(Type):
    name: str
    literals: tuple[str, ...]

    def __str__(self) -> str:
        return self.name


_BOUNDED = (INTEGER, UNLIMITED_NATURAL)


def conforms(actual: Type, wanted: Type, *, strict: bool = False) -> bool:
    """Whether a value of one type can stand for the other.

    With `strict`, as in USE, a collection is no OclAny, and an Integer is also an UnlimitedNatural.
    """
    if actual is wanted or actual is VOID:
        return True
    if isinstance(actual, CollectionType):
        if not isinstance(wanted, CollectionType):
            return wanted is ANY and not strict
        same_kind = wanted.kind in (actual.kind, Kind.COLLECTION)
        return same_kind and conforms(actual.element, wanted.element, strict=strict)
    if isinstance(actual, TupleType) and isinstance(wanted, TupleType):
        parts = dict(actual.parts)
        return len(parts) == len(wanted.parts) and all(
            name in parts and conforms(parts[name], part, strict=strict) for name, part in wanted.parts
        )
    return wanted is ANY or wanted in actual.lineage() or (strict and (actual, wanted) == _BOUNDED)


def common_type(types: Iterable[Type], *, strict: bool = False) -> Type | None:
    """The most specific type that all conform to. Only with `strict` can there be none."""
    distinct = [each for each in dict.fromkeys(types) if each is not VOID]
    if len(distinct) < 2:
        return distinct[0] if distinct else VOID
    if collections := [each for each in distinct if isinstance(each, CollectionType)]:
        if len(collections) < len(distinct):
            return None if strict else ANY
        kinds = {each.kind for each in collections}
        element = common_type((each.element for each in collections), strict=strict)
        return element and CollectionType(kinds.pop() if len(kinds) == 1 else Kind.COLLECTION, element)
    tuples = [dict(each.parts) for each in distinct if isinstance(each, TupleType)]
    if len(tuples) == len(distinct) and all(each.keys() == tuples[0].keys() for each in tuples):
        parts = [(name, common_type((each[name] for each in tuples), strict=strict)) for name in tuples[0]]
        return TupleType(tuple((name, part or ANY) for name, part in parts))
    others = [each.lineage() for each in distinct[1:]]
    return next((each for each in distinct[0].lineage() if all(each in other for other in others)), ANY)
