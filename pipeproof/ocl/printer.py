"""Typed trees back to OCL text."""

from __future__ import annotations

import math
import re

from pipeproof.errors import PipeproofError
from pipeproof.ocl import library, tree
from pipeproof.ocl.dialect import STANDARD, Dialect
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.limits import make_room
from pipeproof.ocl.types import REAL, VOID, CollectionType, TupleType, Type, common_type, conforms
from pipeproof.ocl.values import UNLIMITED, Collection, EnumValue, TupleValue, Value, format_real, utf16_units

_LET, _UNARY, _POSTFIX = 0, 20, 21
_OCL_WORDS = """and or xor not implies div if then else elseif endif let in true false null Undefined invalid
    oclEmpty oclUndefined Set Bag Sequence OrderedSet Collection Tuple"""
_USE_WORDS = """abstract allInstances associationClass associationclass attributes begin between byUseId
    constraints context create declare delete destroy do end enum existential for from import insert into inv
    iterate model new oclAsType oclInState oclIsInState oclIsKindOf oclIsTypeOf operations ordered post pre
    psm redefines selectByKind selectByType statemachines states subsets transitions while"""
_KEYWORDS = frozenset(_OCL_WORDS.split())
USE_RESERVED = (_KEYWORDS - {"elseif", "invalid"}) | frozenset(_USE_WORDS.split())
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class NotExpressible(PipeproofError):
    """The dialect has no faithful spelling for an expression."""


def print_expression(expression: tree.Expression, dialect: Dialect = STANDARD) -> str:
    """Text that compiles to the same tree in this dialect. Raises `NotExpressible` if there is none."""
    make_room()
    return _Printer(dialect).text(expression)


def quote(text: str, dialect: Dialect = STANDARD) -> str:
    """A string literal. For USE it is ASCII, since USE reads files in the platform's encoding."""

    def spell(character: str) -> str:
        if character.isprintable() and (character.isascii() or not dialect.strict):
            return character
        return "".join(f"\\u{ord(unit):04x}" for unit in utf16_units(character))

    return f"'{''.join(_ESCAPES.get(character) or spell(character) for character in text)}'"


def print_name(name: str, dialect: Dialect = STANDARD) -> str:
    if not dialect.strict:
        return name if re.fullmatch(r"[^\W\d]\w*", name) and name not in _KEYWORDS else f"_{quote(name)}"
    if name in USE_RESERVED or not re.fullmatch(r"[A-Za-z_$][A-Za-z0-9_$]*", name):
        raise NotExpressible(f"USE cannot spell the name {name!r}")
    return name


def print_type(printed: Type, dialect: Dialect = STANDARD) -> str:
    if isinstance(printed, CollectionType):
        return f"{printed.kind}({print_type(printed.element, dialect)})"
    if isinstance(printed, TupleType):
        parts = (f"{print_name(name, dialect)} : {print_type(part, dialect)}" for name, part in printed.parts)
        return f"Tuple({', '.join(parts)})"
    return "::".join(print_name(part, dialect) for part in str(printed).split("::"))


def print_literal(value: Value, dialect: Dialect = STANDARD) -> str:
    """An expression for a value that holds no object."""
    match value:
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case str():
            return quote(value, dialect)
        case int():
            if dialect.strict and value not in INT32:
                raise NotExpressible(f"the integer {value} does not fit USE's 32 bits")
            return f"({value + 1} - 1)" if dialect.strict and value == INT32.start else str(value)
        case float() if math.isfinite(value) or value is UNLIMITED:
            return format_real(value)
        case float():
            return "(1.0E999 - 1.0E999)" if value != value else "1.0E999" if value > 0 else "-1.0E999"
        case EnumValue():
            return f"{print_type(value.type, dialect)}::{print_name(value.name, dialect)}"
        case Collection():
            return f"{value.kind}{{{', '.join(print_literal(item, dialect) for item in value.items)}}}"
        case TupleValue():
            parts = (
                f"{print_name(name, dialect)} = {print_literal(v, dialect)}"
                for name, v in value.parts.items()
            )
            return f"Tuple{{{', '.join(parts)}}}"
        case Type() if not dialect.strict:
            return print_type(value, dialect)
    raise NotExpressible("an object has no literal")


class _Printer:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def text(self, expression: tree.Expression, at_least: int = _LET) -> str:
        """In parentheses if it binds less tightly than its place needs."""
        try:
            text, binding = self._print(expression)
        except NotExpressible as error:
            error.position = error.position or expression.position
            raise
        return text if binding >= at_least else f"({text})"

    def _name(self, name: str) -> str:
        return print_name(name, self.dialect)

    def _type(self, printed: Type) -> str:
        return print_type(printed, self.dialect)

    def _list(self, expressions: list[tree.Expression]) -> str:
        return ", ".join([self.text(each) for each in expressions])

    def _print(self, expression: tree.Expression) -> tuple[str, int]:
        match expression:
            case tree.Literal(value=None) if expression.type is not VOID:
                return f"oclUndefined({self._type(expression.type)})", _POSTFIX
            case tree.Literal():
                text = print_literal(expression.value, self.dialect)
                return text, _UNARY if text.startswith("-") else _POSTFIX
            case tree.Let():
                declared = f" : {self._type(expression.declared)}" if expression.declared else ""
                value, body = self.text(expression.value, _LET + 1), self.text(expression.body)
                return f"let {self._name(expression.name)}{declared} = {value} in {body}", _LET
            case tree.LibraryCall():
                return self._library(expression)
            case tree.TypeCall(name="oclAsType") if self.dialect.strict and conforms(
                expression.source.type, expression.target
            ):
                return (
                    f"let cast : {self._type(expression.target)} = {self.text(expression.source, 1)} in cast",
                    _LET,
                )
        return self._primary(expression), _POSTFIX

    def _primary(self, expression: tree.Expression, marker: str = "") -> str:
        match expression:
            case tree.Variable():
                return self._name(expression.name)
            case tree.If():
                return "if {} then {} else {} endif".format(*map(self.text, tree.children(expression)))
            case tree.Range():
                return f"{self.text(expression.first, 1)}..{self.text(expression.last)}"
            case tree.CollectionLiteral(type=CollectionType(kind, element)):
                if not expression.items and element is not VOID:
                    return f"oclEmpty({self._type(expression.type)})"
                inferred = common_type([item.type for item in expression.items])
                head = kind if inferred == element or self.dialect.strict else self._type(expression.type)
                return f"{head}{{{self._list(expression.items)}}}"
            case tree.TupleLiteral():
                parts = (f"{self._name(name)} = {self.text(part)}" for name, part in expression.parts.items())
                return f"Tuple{{{', '.join(parts)}}}"
            case tree.AllInstances():
                return f"{self._type(expression.of)}.allInstances(){marker}"
            case tree.AtPre():
                return self._primary(expression.inner, "@pre")
        source = tree.children(expression)[0]
        return self.text(source, _POSTFIX) + self._member(expression, marker)

    def _member(self, expression: tree.Expression, marker: str) -> str:
        match expression:
            case tree.TuplePart():
                return f".{self._name(expression.name)}"
            case tree.FeatureRead():
                return f".{self._name(expression.feature.name)}{marker}"
            case tree.OperationCall():
                return f".{self._name(expression.operation.name)}{marker}({self._list(expression.arguments)})"
            case tree.TypeCall():
                connector = "->" if isinstance(expression.source.type, CollectionType) else "."
                return f"{connector}{expression.name}({self._type(expression.target)})"
            case tree.Iteration():
                variables = ", ".join(map(self._name, expression.variables))
                return f"->{expression.name}({variables} | {self.text(expression.body)})"
            case tree.Iterate():
                variables = ", ".join(map(self._name, expression.variables))
                total = f"{self._name(expression.accumulator)} : {self._type(expression.type)}"
                initial, body = self.text(expression.initial), self.text(expression.body)
                return f"->iterate({variables}; {total} = {initial} | {body})"
        raise NotExpressible(f"a {type(expression).__name__} cannot be printed")

    def _library(self, call: tree.LibraryCall) -> tuple[str, int]:
        name, (source, *rest) = call.name, call.arguments
        given = [each.type for each in call.arguments]
        if library.resolve(name, given, self.dialect) is None:
            return self._rewritten(call), _POSTFIX
        if level := self.dialect.precedence.get(name):
            # `or` and `xor` rank differently among the dialects, so they never mix without parentheses.
            mixed = {"or": "xor", "xor": "or"}.get(name)
            levels = [
                _POSTFIX if getattr(each, "name", "") == mixed else level + side
                for side, each in enumerate(call.arguments)
            ]
            return f"{self.text(source, levels[0])} {name} {self.text(rest[0], levels[1])}", level
        if name in ("not", "neg"):
            return ("not " if name == "not" else "-") + self.text(source, _UNARY + (name == "neg")), _UNARY
        connector = "->" if isinstance(source.type, CollectionType) else "."
        return f"{self.text(source, _POSTFIX)}{connector}{name}({self._list(rest)})", _POSTFIX

    def _rewritten(self, call: tree.LibraryCall) -> str:
        """The few operations that USE lacks but can say in other words."""
        source = call.arguments[0]
        if call.name == "oclAsSet":
            return f"Set{{{self.text(source)}}}->excluding(null)"
        if call.name == "toString" and source.type == call.type:
            return self.text(source, _POSTFIX)
        if call.name == "toReal" and conforms(source.type, REAL):
            return f"({self.text(source, _UNARY)} * 1.0)"
        given = ", ".join(str(each.type) for each in call.arguments)
        raise NotExpressible(f"{self.dialect.name} OCL has no operation {call.name}({given})")
