"""USE remembers no result, so a mean inside a `forAll` would be computed for every row.

An operation that scans a table, and takes at most a group, therefore first looks in an attribute: its memo.
`prepare()` fills an object's memos, from the operations' own bodies.
"""

from __future__ import annotations

from collections.abc import Iterable

from pipeproof.ocl import tree
from pipeproof.ocl.model import Class, Operation
from pipeproof.ocl.types import ANY, CollectionType, Kind
from pipeproof.transforms.expressions import walk

GROUP = CollectionType(Kind.SEQUENCE, ANY)


def reached(cls: Class, bodies: Iterable[tree.Expression]) -> list[Operation]:
    """The operations that the expressions call on an object of the class, each after those that it calls."""
    seen: set[Operation] = set()
    ordered: list[Operation] = []

    def visit(body: tree.Expression) -> None:
        for node in walk(body):
            if isinstance(node, tree.FeatureRead) and node.feature.derivation:
                visit(node.feature.derivation)
            if isinstance(node, tree.OperationCall):
                own = cls.operation(node.operation.name) if node.source.type in cls.lineage() else None
                if (operation := own or node.operation) not in seen and operation.body:
                    seen.add(operation)
                    visit(operation.body)
                    ordered.append(operation)

    for body in bodies:
        visit(body)
    return ordered


def owner_of(operation: Operation, cls: Class) -> Class | None:
    return next((each for each in cls.lineage() if each.operations.get(operation.name) is operation), None)


def memo_of(operation: Operation, cls: Class) -> str | None:
    """The name of the attribute, if the operation is one of the class and has a memo."""
    owner = owner_of(operation, cls)
    if owner is None or operation.parameters not in ([], [("group", GROUP)]):
        return None
    scans = operation.name == "indices" or _calls(operation, owner, "indices")
    return f"{operation.name}_in_{owner.name}" if scans else None


def is_statistic(operation: Operation, cls: Class) -> bool:
    """Whether it gives one value that a contract learns from the rows of a group."""
    is_single = bool(operation.parameters) and not isinstance(operation.result, CollectionType)
    return is_single and memo_of(operation, cls) is not None and _calls(operation, cls, "lesson")


def _calls(operation: Operation, cls: Class, name: str) -> bool:
    return bool(operation.body and any(each.name == name for each in reached(cls, [operation.body])))


def declaration(memo: str, operation: Operation, result: str) -> str:
    if operation.parameters:
        return f"{memo} : Sequence(Tuple(group : {GROUP}, value : {result}))"
    return f"{memo} : Tuple(value : {result})"


def recalling(memo: str, operation: Operation, body: str) -> str:
    found = f"self.{memo}->any(each | each.group = group)" if operation.parameters else f"self.{memo}"
    return f"let memo = {found} in\nif memo.isDefined() then memo.value else\n  {body}\nendif"


def filling(operations: Iterable[Operation], cls: Class) -> list[str]:
    """The statements of `prepare()`."""
    statements, has_groups = [], False
    for operation in operations:
        memo = memo_of(operation, cls)
        if memo and operation.parameters:
            has_groups = True
            entry = f"Tuple{{group = group, value = self.{operation.name}(group)}}"
            statements.append(f"self.{memo} := groups->collectNested(group | {entry})")
        elif memo:
            statements.append(f"self.{memo} := Tuple{{value = self.{operation.name}()}}")
    groups = (
        "groups := self.input.indices()->collectNested(i | self.groupOf(i))->asOrderedSet()->asSequence()"
    )
    return [f"declare groups : Sequence({GROUP})", groups] * has_groups + statements
