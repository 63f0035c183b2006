"""Makes a rule stand alone: the model's operations and derived attributes are written out in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace

from pipeproof.errors import PipeproofError
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import BOOLEAN, Type

MOST_CALLS = 2_000
Names = Mapping[str, tree.Variable]
Body = tuple[list[tuple[str, Type]], tree.Expression]


def standalone(body: tree.Expression, subject: tree.Variable, classes: Sequence[Class]) -> tree.Expression:
    """`subject` becomes `self`. `classes` are those that can have objects, and so can override."""
    return _Inliner(classes).rewrite(body, {subject.name: tree.Variable(subject.type, "self")}, {"self"})


def map_children(
    node: tree.Expression, change: Callable[[tree.Expression], tree.Expression]
) -> tree.Expression:
    changed = copy(node)
    for name, value in vars(node).items():
        if isinstance(value, tree.Expression):
            setattr(changed, name, change(value))
        elif isinstance(value, list):
            setattr(changed, name, [change(v) if isinstance(v, tree.Expression) else v for v in value])
        elif isinstance(value, dict):
            setattr(changed, name, {key: change(part) for key, part in value.items()})
    return changed


class _Inliner:
    """No variable hides another in the result, so nothing that is moved can be captured."""

    def __init__(self, classes: Sequence[Class]) -> None:
        self.classes = sorted(classes, key=lambda each: -len(each.lineage()))
        self.calling: list[tree.Expression] = []
        self.calls = 0

    def rewrite(self, node: tree.Expression, names: Names, taken: set[str]) -> tree.Expression:
        if isinstance(node, tree.Variable):
            return replace(node, name=names[node.name].name)
        if isinstance(node, tree.OperationCall | tree.FeatureRead) and isinstance(node.source.type, Class):
            return self._member(node, node.source.type, names, taken)
        bound = tree.bound_variables(node)
        if not bound:
            return map_children(node, lambda child: self.rewrite(child, names, taken))
        inside = set(taken)
        fresh = [_fresh(name, inside) for name in bound]
        inner = {
            **names,
            **{old: tree.Variable(node.type, new) for old, new in zip(bound, fresh, strict=True)},
        }
        body = tree.children(node)[-1]
        changed = map_children(
            node, lambda child: self.rewrite(child, *((inner, inside) if child is body else (names, taken)))
        )
        match changed:
            case tree.Let():
                [changed.name] = fresh
            case tree.Iteration():
                changed.variables = fresh
            case tree.Iterate():
                *changed.variables, changed.accumulator = fresh
        return changed

    def _member(
        self, node: tree.OperationCall | tree.FeatureRead, owner: Class, names: Names, taken: set[str]
    ) -> tree.Expression:
        name = node.operation.name if isinstance(node, tree.OperationCall) else node.feature.name
        variants = [each for each in self.classes if owner in each.lineage()] or [owner]
        bodies = {cls: _body(cls, name, node) for cls in variants}
        if not any(bodies.values()) and isinstance(node, tree.FeatureRead):
            return replace(node, source=self.rewrite(node.source, names, taken))
        operands = [self.rewrite(each, names, taken) for each in tree.children(node)]
        inside = set(taken)
        target, *arguments = variables = [
            each if isinstance(each, tree.Variable) else tree.Variable(each.type, _fresh("it", inside))
            for each in operands
        ]
        cases: list[tuple[Class, tree.Expression]] = []
        for cls, found in bodies.items():
            if found is None:
                raise PipeproofError(f"{cls}::{name} has no OCL body", node.position)
            cases.append((cls, self._call(name, found, _as(found, target, owner), arguments, inside)))
        result = cases[-1][1]
        for cls, value in reversed(cases[:-1]):
            if bodies[cls] != bodies[variants[-1]]:
                result = tree.If(node.type, tree.TypeCall(BOOLEAN, "oclIsTypeOf", target, cls), value, result)
        if target.name != "self":
            is_undefined = tree.LibraryCall(BOOLEAN, "isUndefined", [target])
            result = tree.If(node.type, is_undefined, tree.Literal(node.type, None), result)
        for variable, operand in reversed(list(zip(variables, operands, strict=True))):
            result = result if variable is operand else tree.Let(node.type, variable.name, operand, result)
        return result

    def _call(
        self, name: str, found: Body, target: tree.Expression, arguments: list[tree.Variable], taken: set[str]
    ) -> tree.Expression:
        parameters, body = found
        self.calls += 1
        if body in self.calling:
            raise PipeproofError(f"{name!r} is recursive", body.position, "Write it with closure().")
        if self.calls > MOST_CALLS:
            raise PipeproofError(f"it makes more than {MOST_CALLS:,} calls", body.position)
        inside = set(taken)
        this = (
            target if isinstance(target, tree.Variable) else tree.Variable(target.type, _fresh("it", inside))
        )
        names = {
            "self": this,
            **{each: given for (each, _), given in zip(parameters, arguments, strict=True)},
        }
        self.calling.append(body)
        result = self.rewrite(body, names, inside)
        self.calling.pop()
        return result if this is target else tree.Let(result.type, this.name, target, result)


def _body(cls: Class, name: str, node: tree.Expression) -> Body | None:
    if isinstance(node, tree.FeatureRead):
        feature = cls.feature(name)
        return ([], feature.derivation) if feature and feature.derivation else None
    operations = (each.operations.get(name) for each in cls.lineage())
    return next(((each.parameters, each.body) for each in operations if each and each.body), None)


def _as(found: Body, target: tree.Variable, owner: Class) -> tree.Expression:
    """The object, cast to the class whose body is to run."""
    pending = [found[1]]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.Variable) and node.name == "self" and node.type not in owner.lineage():
            return tree.TypeCall(node.type, "oclAsType", target, node.type)
        pending += tree.children(node)
    return target


def _fresh(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate
