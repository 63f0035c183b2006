"""SOIL's typed tree: what `soil` makes of the syntax, and what `machine` runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from pipeproof.errors import Position
from pipeproof.ocl.model import Feature
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import Type
from pipeproof.usefiles.model import Association, UseClass, UseOperation


@dataclass(eq=False)
class Statement:
    """A statement that creates, calls or reads has a value, of type `type`."""

    type: Type | None = field(default=None, kw_only=True)
    position: Position | None = field(default=None, kw_only=True, repr=False)


Operand: TypeAlias = Expression | Statement


@dataclass(eq=False)
class Linked:
    """An object of a link, with the values of its end's qualifiers."""

    instance: Operand
    qualifiers: list[Operand]


@dataclass(eq=False)
class Block(Statement):
    statements: list[Statement]
    declared: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Assign(Statement):
    name: str
    value: Operand


@dataclass(eq=False)
class SetAttribute(Statement):
    source: Expression
    attribute: Feature
    value: Operand


@dataclass(eq=False)
class Create(Statement):
    cls: UseClass
    name: Expression | None
    between: list[Linked]


@dataclass(eq=False)
class Destroy(Statement):
    target: Expression


@dataclass(eq=False)
class Insert(Statement):
    association: Association
    between: list[Linked]


@dataclass(eq=False)
class Delete(Statement):
    association: Association
    between: list[Linked]


@dataclass(eq=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement


@dataclass(eq=False)
class For(Statement):
    variable: str
    source: Expression
    body: Statement


@dataclass(eq=False)
class While(Statement):
    condition: Expression
    body: Statement


@dataclass(eq=False)
class Invoke(Statement):
    source: Expression
    operation: UseOperation
    arguments: list[Expression]


@dataclass(eq=False)
class Enter(Statement):
    source: Expression
    operation: UseOperation
    arguments: list[Expression]


@dataclass(eq=False)
class Exit(Statement):
    result: Expression | None


@dataclass(eq=False)
class Write(Statement):
    text: Expression
    end: str


@dataclass(eq=False)
class Read(Statement):
    """`ReadLine()` or `ReadInteger()`, as the type tells."""
