"""Ecore's data types and values as OCL sees them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pipeproof.metamodel.ecore import scalars
from pipeproof.ocl.types import ANY, BOOLEAN, INTEGER, REAL, STRING, CollectionType, EnumType, Kind, Type
from pipeproof.ocl.values import EnumValue, Value

_PRIMITIVES: dict[type, Type] = {bool: BOOLEAN, int: INTEGER, float: REAL, Decimal: REAL, datetime: STRING}
_OPAQUE = ("java.lang.Object", "java.util.", "org.eclipse.emf.")
_KINDS = {
    (True, True): Kind.ORDERED_SET,
    (True, False): Kind.SEQUENCE,
    (False, True): Kind.SET,
    (False, False): Kind.BAG,
}


def primitive(datatype: Any) -> Type:
    """A type that only Java could interpret is the text that files hold."""
    found = _PRIMITIVES.get(scalars.scalar_of(datatype).python_type)
    return found or (ANY if scalars.java_class(datatype).startswith(_OPAQUE) else STRING)


def with_bounds(element: Type, typed: Any) -> Type:
    if typed.upperBound == 1:
        return element
    return CollectionType(_KINDS[typed.ordered, typed.unique], element)


def converter(element: Type) -> Callable[[Any], Value]:
    """From a stored value of this type to OCL's."""
    if isinstance(element, EnumType):
        return lambda literal: None if literal is None else EnumValue(element, literal.name)
    return _plain


def _plain(value: Any) -> Value:
    if isinstance(value, datetime):
        return _instant(value)
    return float(value) if isinstance(value, Decimal) else value


def _instant(value: datetime) -> str:
    """In UTC, so that the order of the texts is that of the instants."""
    with suppress(OverflowError):  # within a day of the year 1 or 9999
        value = value.astimezone(UTC) if value.tzinfo else value
    return value.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
