"""From a condition that does not hold to the rows that break it.

`forAll(x | c)` becomes `reject(x | c)`, and what was made from a table's rows is traced to their numbers.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeproof.execution.engines import Engine, Question
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, INTEGER, CollectionType, Kind, Type

ROWS = CollectionType(Kind.SEQUENCE, INTEGER)
_ROW = tree.Variable(INTEGER, "$row")
_ROOTS = ("indices", "pairedIndices", "rowsWith")


@dataclass(frozen=True)
class Witness:
    offenders: Expression
    """Numbers of rows of `table` or, without one, the elements themselves."""
    table: Expression | None


@dataclass(frozen=True)
class _Traced:
    table: Expression
    rows: Expression
    element: Expression
    """In terms of `$row`."""


def _call(name: str, *arguments: Expression, type: Type = BOOLEAN) -> Expression:
    return tree.LibraryCall(type, name, list(arguments))


def _iterate(name: str, source: Expression, variable: str, body: Expression) -> tree.Iteration:
    return tree.Iteration(source.type, name, source, [variable], body)


class Finder:
    def __init__(self, engine: Engine, subject: Instance, lets: tuple[tree.Let, ...] = ()) -> None:
        self.engine, self.subject, self.lets = engine, subject, lets

    def _closed(self, node: Expression) -> Expression:
        for let in reversed(self.lets):
            node = replace(let, type=node.type, body=node)
        return node

    def _holds(self, node: Expression) -> bool:
        return self.engine.value(Question(self._closed(node), {"self": self.subject})) is True

    def _inlined(self, node: Expression) -> Expression | None:
        """The body of an operation of the subject that takes no arguments."""
        is_own = (
            isinstance(node, tree.OperationCall)
            and isinstance(node.source, tree.Variable)
            and node.source.name == "self"
        )
        if not (isinstance(node, tree.OperationCall) and is_own and not node.arguments):
            return None
        operation = self.subject.cls.operation(node.operation.name)
        return operation.body if operation else None

    def witnesses(self, node: Expression) -> Iterator[Witness]:
        """The node is known not to hold."""
        match node:
            case tree.Let():
                yield from Finder(self.engine, self.subject, (*self.lets, node)).witnesses(node.body)
            case tree.If():
                yield from self.witnesses(node.then if self._holds(node.condition) else node.otherwise)
            case tree.LibraryCall(name="implies" | "or"):
                yield from self.witnesses(node.arguments[1])
            case tree.LibraryCall(name="and"):
                for part in node.arguments:
                    yield from () if self._holds(part) else self.witnesses(part)
            case tree.OperationCall() if body := self._inlined(node):
                yield from self.witnesses(body)
            case _ if offenders := _offenders(node):
                traced = self._trace(offenders)
                yield Witness(
                    self._closed(traced.rows if traced else offenders),
                    self._closed(traced.table) if traced else None,
                )

    def _trace(self, node: Expression) -> _Traced | None:
        match node:
            case tree.OperationCall() if node.operation.name in _ROOTS:
                return _Traced(node.source, node, _ROW)
            case tree.OperationCall() if body := self._inlined(node):
                return self._trace(body)
            case tree.Variable() if [let.name for let in self.lets].count(node.name) == 1:
                value = next(let.value for let in self.lets if let.name == node.name)
                return None if node.name in tree.free_variables(value) else self._trace(value)
            case tree.Iteration(name="select" | "reject" | "collect") if traced := self._trace(node.source):
                body = tree.Let(node.body.type, node.variables[0], traced.element, node.body)
                if node.name != "collect":
                    return replace(traced, rows=_iterate(node.name, traced.rows, _ROW.name, body))
                return None if isinstance(body.type, CollectionType) else replace(traced, element=body)
        return None


def _offenders(node: Expression) -> Expression | None:
    """The collection whose elements keep a condition from holding."""
    match node:
        case tree.Iteration(name="forAll"):
            return _quantified("reject", node)
        case tree.LibraryCall(name="not", arguments=[tree.Iteration(name="exists") as search]):
            return _quantified("select", search)
        case tree.LibraryCall(name="isEmpty"):
            return node.arguments[0]
        case tree.LibraryCall(
            name="=", arguments=[tree.LibraryCall(name="size") as size, tree.Literal(value=0)]
        ):
            return size.arguments[0] if isinstance(size.arguments[0].type, CollectionType) else None
        case tree.LibraryCall(name="excludes"):
            element = tree.Variable(node.arguments[1].type, "$each")
            return _iterate("select", node.arguments[0], "$each", _call("=", element, node.arguments[1]))
        case tree.Iteration(name="isUnique") if node.variables[0] not in tree.free_variables(node.source):
            variable, key = node.variables[0], tree.Variable(node.body.type, "$key")
            equals = _call(
                "size", _iterate("select", node.source, variable, _call("=", node.body, key)), type=INTEGER
            )
            repeats = tree.Let(BOOLEAN, key.name, node.body, _call(">", equals, tree.Literal(INTEGER, 1)))
            return _iterate("select", node.source, variable, repeats)
    return None


def _quantified(name: str, node: tree.Iteration) -> Expression:
    first, *others = node.variables
    return _iterate(name, node.source, first, replace(node, variables=others) if others else node.body)
