"""Data values as EMF spells them in files. Every conversion between text and value is here."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from pyecore import ecore

MAX_DIGITS = 4000

_INTEGER = re.compile(rf"[+-]?[0-9]{{1,{MAX_DIGITS}}}")
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?"
_DOUBLE = re.compile(rf"([+-]?(?:Infinity|NaN))|({_DECIMAL})[dDfF]?")

# The data types of the Ecore package, with the Java classes that decide how they are spelled.
ECORE_TYPES = {
    "EBigDecimal": "java.math.BigDecimal",
    "EBigInteger": "java.math.BigInteger",
    "EBoolean": "boolean",
    "EBooleanObject": "java.lang.Boolean",
    "EByte": "byte",
    "EByteArray": "byte[]",
    "EByteObject": "java.lang.Byte",
    "EChar": "char",
    "ECharacterObject": "java.lang.Character",
    "EDate": "java.util.Date",
    "EDiagnosticChain": "org.eclipse.emf.common.util.DiagnosticChain",
    "EDouble": "double",
    "EDoubleObject": "java.lang.Double",
    "EEList": "org.eclipse.emf.common.util.EList",
    "EEnumerator": "org.eclipse.emf.common.util.Enumerator",
    "EFeatureMap": "org.eclipse.emf.ecore.util.FeatureMap",
    "EFeatureMapEntry": "org.eclipse.emf.ecore.util.FeatureMap$Entry",
    "EFloat": "float",
    "EFloatObject": "java.lang.Float",
    "EInt": "int",
    "EIntegerObject": "java.lang.Integer",
    "EInvocationTargetException": "java.lang.reflect.InvocationTargetException",
    "EJavaClass": "java.lang.Class",
    "EJavaObject": "java.lang.Object",
    "ELong": "long",
    "ELongObject": "java.lang.Long",
    "EMap": "java.util.Map",
    "EResource": "org.eclipse.emf.ecore.resource.Resource",
    "EResourceSet": "org.eclipse.emf.ecore.resource.ResourceSet",
    "EShort": "short",
    "EShortObject": "java.lang.Short",
    "EString": "java.lang.String",
    "ETreeIterator": "org.eclipse.emf.common.util.TreeIterator",
}
# Metamodels made with ATL and KM3 declare these names and no Java class.
_BARE_TYPES = {"Boolean": "boolean", "Integer": "int", "Double": "double", "Real": "double"}


@dataclass(frozen=True)
class Scalar:
    python_type: type
    expected: str
    parse: Callable[[str], Any]  # gives None for text that it does not accept
    spell: Callable[[Any], str] = str
    accepts: Callable[[Any], bool] = lambda value: True


def _integer(bits: int | None) -> Scalar:
    bound = 2 ** (bits - 1) if bits else math.inf
    return Scalar(
        int,
        f"a whole number of {bits} bits" if bits else "a whole number",
        lambda text: int(text) if _INTEGER.fullmatch(text) else None,
        accepts=lambda value: not isinstance(value, bool) and -bound <= value < bound,
    )


def _parse_double(text: str) -> float | None:
    match = _DOUBLE.fullmatch(text.strip())
    return float(match[1] or match[2]) if match else None


def _spell_double(value: float) -> str:
    return {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}.get(repr(float(value)), repr(float(value)))


def _parse_date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _spell_date(value: datetime) -> str:
    # EMF reads the digits after the point as a count of milliseconds, however many they are.
    return value.replace(tzinfo=None).isoformat(timespec="milliseconds") + value.strftime("%z")[:5]


def _parse_character(text: str) -> str | None:
    return chr(int(text) % 0x10000) if _INTEGER.fullmatch(text) else text[:1] or None


_TEXT = Scalar(str, "text", str)
_ANYTHING = Scalar(object, "a value", str)
_BOOLEAN = Scalar(
    bool,
    "true or false",
    lambda text: {"true": True, "false": False}.get(text.lower()),
    lambda b: str(b).lower(),
)
_REAL = Scalar(float, "a number", _parse_double, _spell_double)
_CHARACTER = Scalar(str, "a character", _parse_character, lambda c: str(ord(c)), lambda c: len(c) == 1)
# Each of Java's primitives, with its boxed class and the value that it has when unset.
_PRIMITIVES: dict[str, tuple[str, Scalar, Any]] = {
    "boolean": ("Boolean", _BOOLEAN, False),
    "byte": ("Byte", _integer(8), 0),
    "short": ("Short", _integer(16), 0),
    "int": ("Integer", _integer(32), 0),
    "long": ("Long", _integer(64), 0),
    "float": ("Float", _REAL, 0.0),
    "double": ("Double", _REAL, 0.0),
    "char": ("Character", _CHARACTER, "\0"),
}
_SCALARS = {
    **{name: scalar for name, (_, scalar, _) in _PRIMITIVES.items()},
    **{f"java.lang.{boxed}": scalar for boxed, scalar, _ in _PRIMITIVES.values()},
    "java.lang.Object": _ANYTHING,
    "java.math.BigInteger": _integer(None),
    "java.math.BigDecimal": Scalar(
        Decimal,
        "a decimal number",
        lambda text: Decimal(text) if re.fullmatch(_DECIMAL, text) else None,
        accepts=Decimal.is_finite,
    ),
    "java.util.Date": Scalar(
        datetime, "a date such as 2024-01-31T12:00:00.000+0100", _parse_date, _spell_date
    ),
}


def java_class(datatype: Any) -> str:
    return str(datatype.instanceClassName or ECORE_TYPES.get(datatype.name, ""))


def scalar_of(datatype: Any) -> Scalar:
    """A type that only Java could interpret is kept as its text."""
    return _SCALARS.get(java_class(datatype), _TEXT)


def data_type(name: str, java: str | None) -> Any:
    datatype = ecore.EDataType(name)
    # The setter of `instanceClassName` would make an unset java.lang.Boolean false.
    datatype.instanceClassName_ = java = java or _BARE_TYPES.get(name)
    datatype.eType = scalar_of(datatype).python_type
    datatype.default_value = _PRIMITIVES[java][2] if java in _PRIMITIVES else None
    datatype.from_string = lambda text: parse(datatype, text)
    return datatype


def literal_text(literal: Any) -> str:
    return str(literal.name if literal.literal is None else literal.literal)


def parse(datatype: Any, text: str) -> Any:
    """Raises ValueError, saying what was expected."""
    if type(datatype) is ecore.EEnum:
        for literal in datatype.eLiterals:
            if literal_text(literal) == text:
                return literal
        raise _refusal(text, "one of " + ", ".join(map(literal_text, datatype.eLiterals)))
    scalar = scalar_of(datatype)
    value = scalar.parse(text)
    if value is None or not scalar.accepts(value):
        raise _refusal(text, scalar.expected)
    return value


def normalise(datatype: Any, value: Any) -> Any:
    """The value in the form that `datatype` stores. Raises ValueError if it has none."""
    if type(datatype) is ecore.EEnum:
        for literal in datatype.eLiterals:
            if literal is value or literal.name == value:
                return literal
        raise _refusal(value, f"a literal of {datatype.name}")
    scalar = scalar_of(datatype)
    if type(value) is int and scalar.python_type in (float, Decimal):
        value = scalar.python_type(value)
    if not isinstance(value, scalar.python_type) or not scalar.accepts(value):
        raise _refusal(value, scalar.expected)
    return value


def spell(datatype: Any, value: Any) -> str:
    value = normalise(datatype, value)
    return literal_text(value) if type(datatype) is ecore.EEnum else scalar_of(datatype).spell(value)


def _refusal(value: Any, expected: str) -> ValueError:
    shown = repr(value)
    return ValueError(f"{shown if len(shown) <= 60 else shown[:57] + '...'} is not {expected}")
