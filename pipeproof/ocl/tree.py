"""The typed tree: what the checker makes, and what the interpreter, the compiler and the printer read.

Nothing is implicit in it: `self`, iterator variables and shorthand `collect` are spelled out.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pipeproof.errors import Position
from pipeproof.ocl.model import Class, Feature, Operation
from pipeproof.ocl.types import Type
from pipeproof.ocl.values import Value

if TYPE_CHECKING:
    from pipeproof.ocl.library import Definition


@dataclass(eq=False)
class Expression:
    type: Type
    position: Position | None = field(default=None, kw_only=True, repr=False)


@dataclass(eq=False)
class Literal(Expression):
    value: Value


@dataclass(eq=False)
class Variable(Expression):
    name: str


@dataclass(eq=False)
class Let(Expression):
    name: str
    value: Expression
    body: Expression
    declared: Type | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class If(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False)
class Range(Expression):
    """`first..last`, inside a collection literal."""

    first: Expression
    last: Expression


@dataclass(eq=False)
class CollectionLiteral(Expression):
    items: list[Expression]


@dataclass(eq=False)
class TupleLiteral(Expression):
    parts: dict[str, Expression]


@dataclass(eq=False)
class TuplePart(Expression):
    source: Expression
    name: str


@dataclass(eq=False)
class FeatureRead(Expression):
    source: Expression
    feature: Feature


@dataclass(eq=False)
class OperationCall(Expression):
    """A call of a model's operation, dispatched by name on the class of the source."""

    source: Expression
    operation: Operation
    arguments: list[Expression]


@dataclass(eq=False)
class LibraryCall(Expression):
    """An operator or a built-in operation. The source is the first argument."""

    name: str
    arguments: list[Expression]
    definition: Definition | None = field(default=None, kw_only=True, repr=False)


@dataclass(eq=False)
class Iteration(Expression):
    """`select`, `forAll`, `collect` and their kin."""

    name: str
    source: Expression
    variables: list[str]
    body: Expression


@dataclass(eq=False)
class Iterate(Expression):
    source: Expression
    variables: list[str]
    accumulator: str
    initial: Expression
    body: Expression


@dataclass(eq=False)
class TypeCall(Expression):
    """`oclIsKindOf`, `oclIsTypeOf`, `oclAsType`, `selectByKind` or `selectByType`."""

    name: str
    source: Expression
    target: Type


@dataclass(eq=False)
class AllInstances(Expression):
    of: Class


@dataclass(eq=False)
class AtPre(Expression):
    """A read or a call in the state before the operation. Its source and arguments belong to the present."""

    inner: Expression


def children(expression: Expression) -> list[Expression]:
    """The direct subexpressions, in the order in which they are written."""
    found: list[Expression] = []
    for value in vars(expression).values():
        if isinstance(value, Expression):
            found.append(value)
        elif isinstance(value, list | dict):
            items = value.values() if isinstance(value, dict) else value
            found += [item for item in items if isinstance(item, Expression)]
    return found


def bound_variables(expression: Expression) -> list[str]:
    """The variables that this node declares for its body, which is its last child."""
    match expression:
        case Let():
            return [expression.name]
        case Iteration():
            return expression.variables
        case Iterate():
            return [*expression.variables, expression.accumulator]
    return []


def free_variables(
    expression: Expression, known: dict[Expression, frozenset[str]] | None = None
) -> frozenset[str]:
    """The variables that an expression takes from outside. `known` remembers answers between calls."""
    if isinstance(expression, Variable):
        return frozenset([expression.name])
    known = {} if known is None else known
    if expression not in known:
        parts = [free_variables(child, known) for child in children(expression)]
        if bound := bound_variables(expression):
            parts[-1] = parts[-1].difference(bound)
        known[expression] = frozenset().union(*parts)
    return known[expression]
