"""The three statements that make up nearly all of a generated script, run without the parser.

Parsing and checking a line takes some thirty times longer than carrying it out. Whatever is not plainly right
is left to the general path, which alone reports faults of syntax and type.
"""

from __future__ import annotations

import re

from pipeproof.errors import Position
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.parser import unescape
from pipeproof.ocl.printer import USE_RESERVED
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, EnumType, Type
from pipeproof.ocl.values import EnumValue, Value
from pipeproof.usefiles.machine import Machine
from pipeproof.usefiles.model import UseClass
from pipeproof.usefiles.state import NAME, Object

_KEYWORDS = USE_RESERVED | {"set", "assign", "execute", "openter", "opexit"}


def _pattern(text: str) -> re.Pattern[str]:
    """`N` is a name, and a space is optional."""
    return re.compile(f" {text} ".replace("N", f"({NAME.pattern})").replace(" ", r"\s*"), re.ASCII)


_CREATE = _pattern(r"(?:create\s+N : N|new\s+N(?: \( 'N' \))?)")
_INSERT = _pattern(r"insert \( N , N \) into\s+N")
_SET = re.compile(rf"\s*(?:set\s+)?({NAME.pattern})\.({NAME.pattern})\s*:=\s*(.*)", re.ASCII)
_STRING = re.compile(r"'(?:[^'\\]|\\['\\nrt]|\\u[0-9a-f]{4})*'")
_INTEGER = re.compile(r"-?[0-9]{1,9}")
_REAL = re.compile(r"-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]+)?")
_UNKNOWN = object()


def run(machine: Machine, text: str, position: Position) -> bool:
    """Whether the statement was plain, and so has been carried out."""
    model = machine.state.model
    if match := _SET.fullmatch(text):
        instance = _object(machine, match[1])
        attribute = instance.cls.attribute(match[2]) if instance else None
        value = _literal(machine, match[3].rstrip(" \t"), attribute.type) if attribute else _UNKNOWN
        if instance is None or value is _UNKNOWN:
            return False
        machine.state.journal.write(instance.slots, match[2], value)
    elif match := _INSERT.fullmatch(text):
        first, second = _object(machine, match[1]), _object(machine, match[2])
        association = model.associations.get(match[3])
        if not (first and second and association) or association.has_objects or association.is_qualified:
            return False
        ends = association.ends
        if len(ends) != 2 or ends[0].cls not in first.cls.ancestry or ends[1].cls not in second.cls.ancestry:
            return False
        machine.link(association, (first, second))
    elif match := _CREATE.fullmatch(text):
        cls = model.classes.get(match[2] or match[3])
        if not isinstance(cls, UseClass) or cls.keyword != "class" or match[1] in _KEYWORDS:
            return False
        machine.create(cls, match[1] or match[4], position)
    return match is not None


def _object(machine: Machine, name: str) -> Object | None:
    value = machine.frame[name]
    return value if value.__class__ is Object and name not in _KEYWORDS else None


def _literal(machine: Machine, text: str, wanted: Type) -> Value:
    if text == "null":
        return None
    if wanted is STRING and _STRING.fullmatch(text):
        return unescape(text[1:-1], USE)
    if (wanted is INTEGER or wanted is REAL) and _INTEGER.fullmatch(text):
        return int(text)
    if wanted is REAL and _REAL.fullmatch(text):
        return float(text)
    if wanted is BOOLEAN and text in ("true", "false"):
        return text == "true"
    if isinstance(wanted, EnumType):
        name, _, literal = text.partition("::")
        if literal in wanted.literals and machine.state.model.enums.get(name) is wanted:
            return EnumValue(wanted, literal)
    return _UNKNOWN
