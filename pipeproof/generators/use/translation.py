"""Typed trees, rewritten so that USE computes what pipeproof does.

USE's integers wrap at 32 bits, also those that stand for a Real, so arithmetic on cells is made Real. A
translated tree can still be run here, and then raises `Unfaithful` wherever USE would go another way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipeproof.ocl import library, tree
from pipeproof.ocl.dialect import STANDARD, USE
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.model import Class, Operation
from pipeproof.ocl.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    REAL,
    STRING,
    VOID,
    CollectionType,
    Kind,
    TupleType,
    Type,
    common_type,
    conforms,
)
from pipeproof.ocl.values import Value, equal

LARGEST_EXACT = 2**53
PAST_RANGE = "an integer is past USE's range"
_ARITHMETIC = ("+", "-", "*", "neg", "abs")
_LOGIC = ("and", "or", "xor", "implies", "not")
_Types = Mapping[str, Type]


class Unfaithful(Exception):
    """USE would not give pipeproof's answer. The message says why."""


@dataclass(eq=False)
class Lacking(tree.LibraryCall):
    """A call of an operation that USE lacks. There it is undefined."""


def is_user_class(cls: Type) -> bool:
    return isinstance(cls, Class) and any(parent.name == "RowExpression" for parent in cls.superclasses)


def is_user_call(node: tree.Expression) -> bool:
    """Whether it calls one of the operations into which a user's expression is divided."""
    if not (isinstance(node, tree.OperationCall) and isinstance(cls := node.source.type, Class)):
        return False
    return is_user_class(cls) and node.operation.name in cls.operations


def body_of(operation: Operation, cls: Class) -> tree.Expression:
    """The rows of a user's expression keep their Real cells. Other results are as they are declared."""
    assert operation.body and operation.result
    body = translate(operation.body)
    return body if is_user_class(cls) else _narrowed(body, operation.result)


def translate(node: tree.Expression, variables: _Types | None = None) -> tree.Expression:
    """`variables` holds the types of those that are declared within the tree."""
    known = variables or {}

    def inner(child: tree.Expression, declared: _Types | None = None) -> tree.Expression:
        return translate(child, {**known, **declared} if declared else known)

    match node:
        case tree.Literal(value=int() as number) if number not in INT32:
            exact = tree.Literal(REAL, float(number)) if abs(number) <= LARGEST_EXACT else None
            return exact or _lacking("an integer this large", REAL, [])
        case tree.Variable():
            return replace(node, type=known.get(node.name, node.type))
        case tree.Let():
            value = _narrowed(inner(node.value), node.declared or ANY)
            body = inner(node.body, {node.name: node.declared or value.type})
            return replace(node, type=body.type, value=value, body=body)
        case tree.If():
            condition, then, otherwise = map(inner, tree.children(node))
            condition = tree.Literal(BOOLEAN, None) if condition.type is VOID else condition
            return tree.If(common_type([then.type, otherwise.type]) or ANY, condition, then, otherwise)
        case tree.Range():
            return tree.Range(node.type, *(_narrowed(inner(end), INTEGER) for end in tree.children(node)))
        case tree.CollectionLiteral(type=CollectionType(kind, element)):
            items = list(map(inner, node.items))
            joined = common_type(INTEGER if isinstance(each, tree.Range) else each.type for each in items)
            return tree.CollectionLiteral(CollectionType(kind, (joined or ANY) if items else element), items)
        case tree.TupleLiteral():
            return _tuple({name: inner(part) for name, part in node.parts.items()})
        case tree.TuplePart():
            return _part(inner(node.source), node.name)
        case tree.FeatureRead():
            return replace(node, source=inner(node.source))
        case tree.OperationCall():
            pairs = zip(node.arguments, node.operation.parameters, strict=True)
            arguments = [_narrowed(inner(argument), declared) for argument, (_, declared) in pairs]
            type = translate(node.operation.body).type if is_user_call(node) and node.operation.body else None
            return replace(node, type=type or node.type, source=inner(node.source), arguments=arguments)
        case tree.LibraryCall():
            return _library(node, list(map(inner, node.arguments)))
        case tree.TypeCall():
            return _type_call(node, inner(node.source))
        case tree.Iteration():
            source = inner(node.source)
            if not isinstance(source.type, CollectionType):
                return tree.Literal(node.type, None)
            body = inner(node.body, dict.fromkeys(node.variables, source.type.element))
            if body.type is VOID and library.ITERATORS[node.name].takes_condition:
                body = tree.Literal(BOOLEAN, None)
            return iteration(node.name, source, node.variables, body)
        case tree.Iterate():
            source = inner(node.source)
            element = source.type.element if isinstance(source.type, CollectionType) else VOID
            body = inner(node.body, {**dict.fromkeys(node.variables, element), node.accumulator: node.type})
            initial = _narrowed(inner(node.initial), node.type)
            return replace(node, source=source, initial=initial, body=_narrowed(body, node.type))
    return node


def iteration(
    name: str, source: tree.Expression, variables: list[str], body: tree.Expression
) -> tree.Iteration:
    assert isinstance(source.type, CollectionType)
    return tree.Iteration(
        library.ITERATORS[name].typing(source.type, body.type), name, source, variables, body
    )


def call(name: str, *arguments: tree.Expression) -> tree.Expression | None:
    """None if USE has no such operation."""
    types = [each.type for each in arguments]
    theirs, ours = library.resolve(name, types, USE), library.resolve(name, types, STANDARD)
    if theirs is None:
        return None
    definition = _watched(theirs[0], (ours or theirs)[0], theirs[1])
    return tree.LibraryCall(theirs[1], name, list(arguments), definition=definition)


def _sure_call(name: str, *arguments: tree.Expression) -> tree.Expression:
    made = call(name, *arguments)
    assert made, name
    return made


def _tuple(parts: dict[str, tree.Expression]) -> tree.Expression:
    return tree.TupleLiteral(TupleType(tuple((name, part.type) for name, part in parts.items())), parts)


def _part(source: tree.Expression, name: str) -> tree.Expression:
    type = dict(source.type.parts)[name] if isinstance(source.type, TupleType) else VOID
    return tree.TuplePart(type, source, name)


def _narrowed(node: tree.Expression, wanted: Type) -> tree.Expression:
    """With an Integer again wherever the wanted type has one."""
    if conforms(node.type, wanted):
        return node
    if isinstance(node.type, CollectionType) and isinstance(wanted, CollectionType):
        element = _narrowed(tree.Variable(node.type.element, "each"), wanted.element)
        narrowed = iteration("collectNested", node, ["each"], element)
        return _sure_call(f"as{node.type.kind}", narrowed) if node.type.kind.is_unique else narrowed
    if isinstance(node.type, TupleType) and isinstance(wanted, TupleType):
        return _tuple({name: _narrowed(_part(node, name), part) for name, part in wanted.parts})
    return _sure_call("floor", node) if node.type is REAL else node


def _type_call(node: tree.TypeCall, source: tree.Expression) -> tree.Expression:
    if node.name == "oclAsType" and node.target is INTEGER and node.source.type in (ANY, INTEGER):
        return source if node.source.type is INTEGER else tree.TypeCall(REAL, node.name, source, REAL)
    return replace(node, source=_narrowed(source, node.source.type))


def _library(node: tree.LibraryCall, arguments: list[tree.Expression]) -> tree.Expression:
    written = [each.type for each in node.arguments]
    definition = node.definition or (library.resolve(node.name, written, STANDARD) or [None])[0]
    name = definition.name if definition else node.name
    lenient = definition.takes_undefined if definition else ()
    if any(each.type is VOID and place not in lenient for place, each in enumerate(arguments)):
        return tree.Literal(node.type, None)
    if name in _LOGIC:
        arguments = [tree.Literal(BOOLEAN, None) if each.type is VOID else each for each in arguments]
    source = arguments[0]
    if name == "toReal" and conforms(source.type, REAL):
        return _as_real(source)
    if name == "toString" and written[0] in (STRING, ANY):
        return source if written[0] is STRING else _any_as_text(source)
    if name == "oclAsSet":
        single = tree.CollectionLiteral(CollectionType(Kind.SET, source.type), [source])
        return _sure_call("excluding", single, tree.Literal(VOID, None))
    if (
        name in _ARITHMETIC
        and any(each.type is REAL for each in arguments)
        and not any(map(_is_real, arguments))
    ):
        arguments[0] = _as_real(source)
    if name == "sum" and isinstance(source.type, CollectionType) and source.type.element is REAL:
        arguments[0] = iteration("collect", source, ["each"], _as_real(tree.Variable(REAL, "each")))
    made = None if name == "toString" else call(name, *arguments)
    return made or call(name, *map(_narrowed, arguments, written)) or _lacking(name, node.type, arguments)


def _is_real(node: tree.Expression) -> bool:
    """Whether its value is never an Integer, which USE would go on with as such."""
    if isinstance(node, tree.Literal):
        return isinstance(node.value, float)
    return (
        isinstance(node, tree.LibraryCall) and node.type is REAL and node.name in (*_ARITHMETIC, "/", "sqrt")
    )


def _as_real(node: tree.Expression) -> tree.Expression:
    return node if _is_real(node) else _sure_call("*", node, tree.Literal(REAL, 1.0))


def _any_as_text(source: tree.Expression) -> tree.Expression:
    cell = tree.Variable(ANY, "cell")
    text = _lacking("toString", STRING, [cell])
    for type in (STRING, BOOLEAN, INTEGER):
        cast = tree.TypeCall(type, "oclAsType", cell, type)
        fits = tree.TypeCall(BOOLEAN, "oclIsTypeOf", cell, type)
        text = tree.If(STRING, fits, cast if type is STRING else _sure_call("toString", cast), text)
    return tree.Let(STRING, cell.name, source, text)


def _lacking(name: str, type: Type, arguments: list[tree.Expression]) -> tree.Expression:
    def refuse(*values: Value) -> Value:
        raise Unfaithful(f"USE lacks {name}")

    return Lacking(type, name, arguments, definition=library.Definition(name, [], str(type), refuse))


def _watched(theirs: library.Definition, ours: library.Definition, type: Type) -> library.Definition:
    if theirs.name == "/":
        return replace(theirs, body=_finite(theirs.body))
    if theirs is ours and type is not INTEGER:
        return theirs
    # USE adds up in order, and the difference is noise that the tolerances allow for.
    reference = theirs if theirs.name == "sum" else ours

    def run(*values: Any) -> Value:
        answer = theirs.body(*values)
        right = answer if reference is theirs else reference.body(*values)
        if right.__class__ is int and right not in INT32:
            raise Unfaithful(PAST_RANGE)
        if not equal(answer, right) or (
            theirs.name in ("toReal", "toInteger") and _only_java_reads(values[0])
        ):
            raise Unfaithful(f"USE's {theirs.name} differs on one of the values")
        return answer

    return replace(theirs, body=run)


def _finite(divide: Callable[..., Value]) -> Callable[..., Value]:
    """In USE a quotient is finite or undefined."""
    return lambda *values: found if (found := divide(*values)) is None or math.isfinite(found) else None


def _only_java_reads(text: str) -> bool:
    """Digits of other scripts, and hexadecimal reals."""
    bare = text.strip().lstrip("+-").lower()
    return (bare.isdecimal() and not bare.isascii()) or (bare.startswith("0x") and "p" in bare)
