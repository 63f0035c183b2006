"""What no library can compute as the interpreter does. It is refused, and never guessed at."""

from __future__ import annotations

from pipeproof.errors import PipeproofError
from pipeproof.generators.expressions import Untranslatable
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import (
    ANY,
    CLASSIFIER,
    VOID,
    CollectionType,
    EnumType,
    Kind,
    TupleType,
    Type,
    common_type,
)
from pipeproof.streams.records.rules import walk

MOST_LEVELS = 60  # javac and Python both give up at a few times as many
_WITH_ELEMENT = ("includes", "excludes", "count", "indexOf", "excluding")
_WITH_ELEMENTS = ("includesAll", "excludesAll", "excludingAll", "-")


def is_unordered(type: Type) -> bool:
    return isinstance(type, CollectionType) and not type.kind.is_ordered


def check(body: tree.Expression, language: str) -> None:
    if _depth(body) > MOST_LEVELS:
        raise PipeproofError(
            f"it is nested more than {MOST_LEVELS} levels deep", hint="Split it into several."
        )
    for node in walk(body):
        if isinstance(node, tree.AllInstances):
            hint = "A rule is checked on one record. Write it about self."
            raise PipeproofError("'allInstances' ranges over all records", hint=hint)
        if isinstance(node, tree.LibraryCall):
            _check_call(node, language)
        is_key = isinstance(node, tree.Iteration) and node.name == "isUnique"
        if not _can_hold(node.type) or (is_key and is_unordered(tree.children(node)[-1].type)):
            what = repr(node.name) if hasattr(node, "name") else "a part of it"
            raise PipeproofError(f"{what} is of the type {node.type}, which {language} cannot be given")


def _depth(node: tree.Expression) -> int:
    return 1 + max(map(_depth, tree.children(node)), default=0)


def _can_hold(type: Type, is_nested: bool = False) -> bool:
    if isinstance(type, CollectionType):
        is_known = type.kind.is_ordered or not (is_nested or type.kind is Kind.COLLECTION)
        return is_known and _can_hold(type.element, True)
    if isinstance(type, TupleType):
        return all(_can_hold(part, True) for _, part in type.parts)
    return type not in (ANY, CLASSIFIER)


def _check_call(node: tree.LibraryCall, language: str) -> None:
    first, last = node.arguments[0].type, node.arguments[-1].type
    element = first.element if isinstance(first, CollectionType) else None
    if node.name in ("=", "<>"):
        _check_comparable(first, last)
    elif element and node.name in _WITH_ELEMENT:
        _check_comparable(element, last)
    elif element and node.name in _WITH_ELEMENTS and isinstance(last, CollectionType):
        _check_comparable(element, last.element)
    is_sorting = node.name in ("asSequence", "asOrderedSet") and is_unordered(first)
    if (is_sorting and isinstance(element, CollectionType | TupleType)) or (
        node.name == "toString" and isinstance(first, CollectionType | TupleType | Class)
    ):
        raise Untranslatable(node, language)


def _check_comparable(left: Type, right: Type) -> None:
    common = common_type([left, right]) or ANY
    if VOID not in (left, right) and not _can_hold(common) and {type(left), type(right)} != {Class}:
        enum = next((each for each in (left, right) if isinstance(each, EnumType)), None)
        hint = f"A literal is written like {enum}::{enum.literals[0]}." if enum else None
        raise PipeproofError(f"it compares {left} with {right}, which are never equal", hint=hint)
