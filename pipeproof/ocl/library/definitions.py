"""How an operation is declared, and how a call finds its declaration.

A signature reads `name(Source, Argument): Result`. Besides OCL's types it may use `T` and `U` (any type; all
occurrences are joined to their common type), `N` (the same, for numbers), `Ordered(T)` (a Sequence or an
OrderedSet) and, as the result, `Same(T)` (a collection of the source's kind).
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pipeproof.ocl.dialect import ECLIPSE, STANDARD, USE, Dialect
from pipeproof.ocl.types import (
    CLASSIFIER,
    PRIMITIVES,
    REAL,
    VOID,
    CollectionType,
    Kind,
    Type,
    common_type,
    conforms,
)
from pipeproof.ocl.values import Value

Body = TypeVar("Body", bound=Callable[..., Value])

EVERYWHERE = (USE, STANDARD, ECLIPSE)
BEYOND_USE = (STANDARD, ECLIPSE)

_NAMED_TYPES = {**PRIMITIVES, CLASSIFIER.name: CLASSIFIER}
_KINDS = {
    "Collection": tuple(Kind),
    "Ordered": (Kind.SEQUENCE, Kind.ORDERED_SET),
    **{kind.value: (kind,) for kind in Kind if kind is not Kind.COLLECTION},
}


@dataclass(eq=False)
class Definition:
    name: str
    parameters: Sequence[str]
    result: str
    body: Callable[..., Value]
    doc: str = ""
    dialects: Sequence[Dialect] = EVERYWHERE
    aliases: Sequence[str] = ()
    # The arguments that reach the body when undefined. Any other makes the result undefined.
    takes_undefined: Sequence[int] = ()
    # Whether the body takes the interpreter before its arguments.
    contextual: bool = False
    # Computes the result type from the argument types, where the signature cannot say it.
    typing: Callable[..., Type | None] | None = None
    section: str = ""

    @property
    def on_collections(self) -> bool:
        return "(" in self.parameters[0]

    def usage(self, name: str) -> str:
        source, *rest = self.parameters
        return f"{source}{'->' if self.on_collections else '.'}{name}({', '.join(rest)})"

    def result_type(self, arguments: Sequence[Type], strict: bool) -> Type | None:
        """None if the arguments do not fit."""
        bound: dict[str, list[Type]] = defaultdict(list)
        if len(arguments) != len(self.parameters):
            return None
        if not all(_match(*pair, bound, strict) for pair in zip(self.parameters, arguments, strict=True)):
            return None
        if self.typing:
            return self.typing(*arguments)
        joined = {name: common_type(found, strict=strict) for name, found in bound.items()}
        return None if None in joined.values() else _build(self.result, joined, arguments[0])


def _match(pattern: str, actual: Type, bound: dict[str, list[Type]], strict: bool) -> bool:
    if pattern in _NAMED_TYPES:
        return pattern == "OclAny" or conforms(actual, _NAMED_TYPES[pattern])
    if len(pattern) == 1:
        bound[pattern].append(actual)
        return pattern != "N" or conforms(actual, REAL)
    kind, _, element = pattern[:-1].partition("(")
    if actual is VOID:
        return _match(element, VOID, bound, strict)
    if not isinstance(actual, CollectionType) or actual.kind not in _KINDS[kind]:
        return False
    return _match(element, actual.element, bound, strict)


def _build(pattern: str, joined: dict[str, Type | None], source: Type) -> Type:
    if "(" not in pattern:
        return _NAMED_TYPES.get(pattern) or joined[pattern] or VOID
    name, _, element = pattern[:-1].partition("(")
    same = source.kind if isinstance(source, CollectionType) else Kind.BAG
    return CollectionType(same if name == "Same" else Kind(name), _build(element, joined, source))


DEFINITIONS: list[Definition] = []
_BY_NAME: dict[str, list[Definition]] = defaultdict(list)
_SIGNATURE = re.compile(r"(\S+?)\((.*)\): (.*)")


def operation(
    signature: str,
    doc: str,
    *,
    dialects: Sequence[Dialect] = EVERYWHERE,
    aliases: Sequence[str] = (),
    takes_undefined: Sequence[int] = (),
    contextual: bool = False,
    typing: Callable[..., Type | None] | None = None,
) -> Callable[[Body], Body]:
    """Declares the decorated function as an operation. A call takes the first declared that fits."""

    def declare(body: Body) -> Body:
        match = _SIGNATURE.fullmatch(signature)
        assert match, signature
        name, parameters, result = match.groups()
        definition = Definition(
            name,
            parameters.split(", "),
            result,
            body,
            doc,
            dialects,
            aliases,
            takes_undefined,
            contextual,
            typing,
        )
        definition.section = body.__module__
        DEFINITIONS.append(definition)
        for each in (name, *aliases):
            _BY_NAME[each].append(definition)
        return body

    return declare


# The aliases that USE has too. The others are other tools' names.
_USE_ALIASES = {"oclIsUndefined", "toUpperCase", "toLowerCase"}


def candidates(name: str, dialect: Dialect) -> list[Definition]:
    found = [each for each in _BY_NAME.get(name, ()) if dialect in each.dialects]
    return [each for each in found if each.name == name or not dialect.strict or name in _USE_ALIASES]


def resolve(name: str, arguments: Sequence[Type], dialect: Dialect) -> tuple[Definition, Type] | None:
    for definition in candidates(name, dialect):
        if result := definition.result_type(arguments, dialect.strict):
            return definition, result
    return None


def names_for(source: Type, dialect: Dialect) -> list[str]:
    """The operations that a value of this type has."""
    return [name for name in _BY_NAME if name.isidentifier() and has_operation(source, name, dialect)]


def has_operation(source: Type, name: str, dialect: Dialect) -> bool:
    return any(
        _match(each.parameters[0], source, defaultdict(list), False) for each in candidates(name, dialect)
    )
