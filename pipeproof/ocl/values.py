"""OCL's values. Undefined is None; Boolean, Integer, Real and String are Python's own."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from pipeproof.ocl import types
from pipeproof.ocl.limits import MAX_NESTING, EvaluationError, check_collection_size, check_integer_size
from pipeproof.ocl.types import CollectionType, EnumType, Kind, TupleType, Type

if TYPE_CHECKING:
    from pipeproof.ocl.model import World

Value: TypeAlias = Any


class _Unlimited(float):
    """`*`, which is greater than every number."""


UNLIMITED = _Unlimited("inf")


@dataclass(frozen=True)
class EnumValue:
    type: EnumType = field(hash=False)
    name: str


class Composite:
    """A value that holds others."""

    def contents(self) -> Iterable[Value]:
        raise NotImplementedError

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.contents() if isinstance(each, Composite)), default=0)


def within_nesting(value: Value) -> Value:
    """Comparing, hashing and printing all recurse, so a value must not grow deeper without end."""
    if isinstance(value, Composite) and value.depth > MAX_NESTING:
        raise EvaluationError(f"a value would be nested more than {MAX_NESTING:,} levels deep")
    return value


@dataclass(eq=False)
class Collection(Composite):
    """Never changed once made. `make_collection` removes the duplicates that a Set must not have."""

    kind: Kind
    items: tuple[Value, ...]

    def contents(self) -> Iterable[Value]:
        return self.items

    @cached_property
    def counts(self) -> Counter[Hashable]:
        """How often each element occurs, by its `key`."""
        return Counter(map(key, self.items))

    @cached_property
    def _content(self) -> Hashable:
        return tuple(map(key, self.items)) if self.kind.is_ordered else frozenset(self.counts.items())

    @cached_property
    def _hash(self) -> int:
        return hash(self._content)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Collection) or self.kind != other.kind:
            return False
        return self is other or (len(self.items) == len(other.items) and self._content == other._content)


@dataclass(eq=False)
class TupleValue(Composite):
    """Never changed once made. `type` is the declared type, where the parts do not tell it."""

    parts: dict[str, Value]
    type: TupleType | None = field(default=None, repr=False)

    def contents(self) -> Iterable[Value]:
        return self.parts.values()

    def __hash__(self) -> int:
        return hash(frozenset((name, key(part)) for name, part in self.parts.items()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TupleValue) or self.parts.keys() != other.parts.keys():
            return False
        return all(equal(part, other.parts[name]) for name, part in self.parts.items())


_TRUE, _FALSE, _NAN = object(), object(), object()


def key(value: Value) -> Hashable:
    """What stands for a value in a Python set or dict: there `True` would be `1`, and NaN not itself."""
    if value is True:
        return _TRUE
    if value is False:
        return _FALSE
    return _NAN if value.__class__ is float and value != value else value


def equal(left: Value, right: Value) -> bool:
    """OCL's `=`: undefined equals itself, 1 equals 1.0, and true does not equal 1."""
    if left == right:
        return (left.__class__ is bool) is (right.__class__ is bool)
    return bool(left != left and right != right)


def make_collection(kind: Kind, items: Iterable[Value]) -> Collection:
    if kind is Kind.SET or kind is Kind.ORDERED_SET:
        distinct: dict[Hashable, Value] = {}
        for item in items:
            distinct.setdefault(key(item), item)
        items = distinct.values()
    elements = tuple(items)
    check_collection_size(len(elements))
    return Collection(kind, elements)


_PRIMITIVE_TYPES: dict[type, Type] = {
    type(None): types.VOID,
    bool: types.BOOLEAN,
    int: types.INTEGER,
    float: types.REAL,
    str: types.STRING,
    _Unlimited: types.UNLIMITED_NATURAL,
}


def type_of(value: Value, world: World) -> Type:
    """The type of the value itself, which can be more specific than that of its expression."""
    if primitive := _PRIMITIVE_TYPES.get(value.__class__):
        return primitive
    match value:
        case EnumValue():
            return value.type
        case Collection():
            element = types.common_type([type_of(item, world) for item in value.items])
            return CollectionType(value.kind, element or types.ANY)
        case TupleValue():
            return value.type or TupleType(
                tuple((name, type_of(v, world)) for name, v in value.parts.items())
            )
        case Type():
            return types.CLASSIFIER
    return world.class_of(value)


_KIND_ORDER = (Kind.SET, Kind.SEQUENCE, Kind.BAG, Kind.ORDERED_SET)


def sort_key(value: Value, world: World) -> tuple[Any, ...]:
    """The order in which USE prints the elements of a Set or Bag."""
    match value:
        case None:
            return (0,)
        case str():
            return (1, value if value.isascii() else utf16_units(value))
        case bool():
            return (6, value)
        case int() | float():
            return (2, value != value, value)
        case EnumValue():
            return (3, value.type.name, value.name)
        case Collection():
            items = [sort_key(item, world) for item in value.items]
            items = items if value.kind.is_ordered else sorted(items)
            return (4, _KIND_ORDER.index(value.kind), len(items), items)
        case TupleValue():
            return (5, "Tuple", [(name, sort_key(value.parts[name], world)) for name in sorted(value.parts)])
        case Type():
            return (3, str(value), "")
    return (5, world.name_of(value))


def in_order(collection: Collection, world: World) -> tuple[Value, ...]:
    if collection.kind.is_ordered or len(collection.items) < 2:
        return collection.items
    return tuple(sorted(collection.items, key=lambda item: sort_key(item, world)))


def utf16_units(text: str) -> str:
    """The text as Java holds it, with a surrogate pair for each character past U+FFFF."""
    if text.isascii():
        return text
    return "".join(
        chr(0xD7C0 + (ord(each) >> 10)) + chr(0xDC00 + (ord(each) & 0x3FF)) if each > "\uffff" else each
        for each in text
    )


def from_utf16_units(units: str) -> str:
    return (
        units
        if units.isascii()
        else units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def format_real(number: float) -> str:
    """The shortest digits that read back, in Java's notation."""
    if not math.isfinite(number):
        return (
            "*" if number is UNLIMITED else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(number), "NaN")
        )
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    decimal = Decimal(repr(abs(number)))
    digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    return f"{'-' if number < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{decimal.adjusted()}"


def format_value(value: Value, world: World) -> str:
    """The value as USE prints it. Strings are quoted but not escaped."""
    match value:
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case float():
            return format_real(value)
        case int():
            check_integer_size(value)
            return str(value)
        case Type():
            return str(value)
        case str():
            return f"'{value}'"
        case EnumValue():
            return f"{value.type}::{value.name}"
        case Collection():
            return f"{value.kind}{{{','.join([format_value(v, world) for v in in_order(value, world)])}}}"
        case TupleValue():
            parts = [f"{name}={format_value(part, world)}" for name, part in value.parts.items()]
            return f"Tuple{{{','.join(parts)}}}"
    return world.name_of(value)


def format_result(value: Value, world: World) -> str:
    """`VALUE : Type`."""
    return f"{format_value(value, world)} : {type_of(value, world)}"
