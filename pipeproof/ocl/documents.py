"""Complete OCL: `.ocl` files that add constraints, attributes and operations to a model's classes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, cast

from pipeproof.errors import PipeproofError, Position, did_you_mean, raise_all
from pipeproof.ocl import tree
from pipeproof.ocl.checker import Checker
from pipeproof.ocl.dialect import STANDARD, Dialect
from pipeproof.ocl.model import Class, Feature, Model, Operation
from pipeproof.ocl.parser import Node, Syntax, grammar_for, name_of, unescape
from pipeproof.ocl.types import BOOLEAN, VOID, TupleType, Type, conforms

ConstraintKind = Literal["inv", "pre", "post"]


@dataclass(eq=False)
class Constraint:
    """The body and the message see the object as `self` and as `self_name`, any parameters, and `result`."""

    kind: ConstraintKind
    name: str
    context: Class
    operation: Operation | None
    self_name: str
    body: tree.Expression
    message: tree.Expression | None = None
    text: str = ""
    comment: str = ""
    position: Position | None = None


@lru_cache(maxsize=4)
def _parse(text: str, origin: Position, dialect: Dialect) -> Syntax:
    return grammar_for(dialect).parse(text, origin, "document", dialect)


def document_imports(text: str, origin: Position) -> list[str]:
    """The paths or URIs that a document imports, as written."""
    targets = [
        node.children[1] for node in _parse(text, origin, STANDARD).tree.children if node.data == "import"
    ]
    return [unescape(target[1:-1]) for target in targets if isinstance(target, str)]


def load_document(text: str, origin: Position, model: Model, dialect: Dialect = STANDARD) -> list[Constraint]:
    """Adds a document's definitions to the model and returns its constraints. Reports all faults at once."""
    return _Loader(_parse(text, origin, dialect), model, dialect).load()


def _contexts(node: Node, package: list[str]) -> Iterator[tuple[Node, list[str]]]:
    for child in node.children:
        if child.data == "package":
            yield from _contexts(child, [name_of(token) for token in child.children[0].children])
        elif child.data.endswith("_context"):
            yield child, package


class _Loader:
    """Declares everything first and checks the bodies afterwards, so that order does not matter."""

    def __init__(self, syntax: Syntax, model: Model, dialect: Dialect) -> None:
        self.syntax, self.source = syntax, syntax.source
        self.model, self.dialect = model, dialect
        self.types = Checker(self.source, model, {}, dialect)
        self.constraints: list[Constraint] = []
        self.untyped: list[Callable[[], None]] = []  # definitions whose type is that of their body
        self.bodies: list[Callable[[], None]] = []
        self.errors: list[PipeproofError] = []

    def load(self) -> list[Constraint]:
        contexts = list(_contexts(self.syntax.tree, []))
        for node, package in sorted(contexts, key=lambda pair: pair[0].data != "class_context"):
            self._attempt(partial(getattr(self, f"_{node.data}"), package, *node.children))
        raise_all(self.errors)
        for check in (*self.untyped, *self.bodies):
            self._attempt(check)
        raise_all(self.errors)
        return sorted(self.constraints, key=lambda each: each.position.line if each.position else 0)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except PipeproofError as error:
            self.errors.append(error)

    def _class(self, package: list[str], node: Node, drop_last: bool = False) -> Class:
        tokens = node.children[:-1] if drop_last else node.children
        path = [name_of(token) for token in tokens] if node.data == "named_type" else []
        found = self.model.find_type([*package, *path]) if path else None
        if not isinstance(found, Class):
            name = "::".join(path) or self.source.text_of(node)
            raise self.source.error(
                f"there is no class {name!r}", node, did_you_mean(name, self.model.classes)
            )
        return found

    def _check(
        self, node: Node, variables: dict[str, Type], expected: Type | None, role: str, post: bool = False
    ) -> tree.Expression:
        checker = Checker(self.source, self.model, variables, self.dialect, in_postcondition=post)
        return checker.check(node, expected, role)

    def _class_context(self, package: list[str], first: Node, second: Node | None, *members: Node) -> None:
        cls = self._class(package, second or first)
        self_name = name_of(first.children[0]) if second else "self"
        for member in members:
            if member.data == "invariant":
                self.bodies.append(partial(self._constraint, "inv", member, cls, None, self_name))
            else:
                self._attempt(partial(self._definition, cls, self_name, member))

    def _constraint(
        self,
        kind: ConstraintKind,
        node: Node,
        cls: Class,
        operation: Operation | None,
        self_name: str,
        parameters: list[tuple[str, Type]] | None = None,
    ) -> None:
        label, body_node = node.children[-2:]
        token, message_node = label.children
        variables = {"self": cls, self_name: cls, **dict(parameters or [])}
        if kind == "post" and operation and operation.result:
            variables["result"] = operation.result
        body, message = split_message(self._check(body_node, variables, None, "", kind == "post"))
        self.types.require(body, BOOLEAN, body_node, "a constraint")
        if message_node:
            message = self._check(message_node, variables, None, "", kind == "post")
        renames: list[tuple[str, str, Type]] = [(self_name, "self", cls)]
        if operation and parameters:
            renames += [(new, *old) for (new, _), old in zip(parameters, operation.parameters, strict=True)]
        name = name_of(token) if token else f"{kind}{sum(each.kind == kind for each in self.constraints) + 1}"
        text, comment = self.source.text_of(body_node), self.source.comment_above(node)
        body, message = _renamed(body, renames), message and _renamed(message, renames)
        position = self.source.position(node)
        self.constraints.append(
            Constraint(kind, name, cls, operation, self_name, body, message, text, comment, position)
        )

    def _definition(self, cls: Class, self_name: str, node: Node) -> None:
        _, token, parameter_list, type_node, body_node = node.children
        name, declared = name_of(token), type_node and self.types.resolve_type(type_node)
        if name in (cls.features if parameter_list is None else cls.operations):
            raise self.source.error(f"{cls} already has {name!r}", token)
        position, comment = self.source.position(token), self.source.comment_above(node)
        member: Feature | Operation
        if parameter_list is None:
            member = cls.features[name] = Feature(name, declared or VOID, position=position, comment=comment)
        else:
            parameters = self.types.parameters(parameter_list)
            member = cls.operations[name] = Operation(
                name, parameters, declared, None, position, comment=comment
            )
        (self.bodies if declared else self.untyped).append(
            partial(self._define, cls, self_name, member, body_node, declared)
        )

    def _define(
        self, cls: Class, self_name: str, member: Feature | Operation, node: Node, declared: Type | None
    ) -> None:
        variables = {
            "self": cls,
            self_name: cls,
            **dict(member.parameters if isinstance(member, Operation) else []),
        }
        body = self._check(node, variables, declared, f"the value of {member.name!r}")
        body = _renamed(body, [(self_name, "self", cls)])
        if isinstance(member, Feature):
            member.type, member.derivation = declared or body.type, body
        else:
            member.result, member.body = declared or body.type, body
        self._check_override(cls, member)

    def _check_override(self, cls: Class, member: Feature | Operation) -> None:
        for ancestor in cls.lineage()[1:]:
            if isinstance(member, Feature):
                feature = ancestor.features.get(member.name)
                fits = (
                    feature is None or feature.type is VOID or self.types.conforms(member.type, feature.type)
                )
            else:
                operation = ancestor.operations.get(member.name)
                fits = operation is None or overrides(member, operation)
            if not fits:
                message = f"{cls}::{member.name} does not fit {ancestor}::{member.name}, which it overrides"
                raise PipeproofError(message, member.position)

    def _operation_context(
        self, package: list[str], path: Node, parameter_list: Node, type_node: Node | None, *members: Node
    ) -> None:
        cls, name = self._class(package, path, drop_last=True), name_of(path.children[-1])
        parameters, operation = self.types.parameters(parameter_list), cls.operation(name)
        if operation is None:
            known = [each for owner in cls.lineage() for each in owner.operations]
            raise self.source.error(f"{cls} has no operation {name!r}", path, did_you_mean(name, known))
        types = [declared for _, declared in parameters]
        overloads = [each for each in cls.overloads(name) if len(each.parameters) == len(types)]
        exact = [each for each in overloads if [declared for _, declared in each.parameters] == types]
        operation = [*exact, *overloads, operation][0]
        name = operation.name
        if len(parameters) != len(operation.parameters):
            raise self.source.error(
                f"{cls}::{name} has {len(operation.parameters)} parameter(s)", parameter_list
            )
        if type_node:
            self.types.resolve_type(type_node)
        parameters = [(new, old) for (new, _), (_, old) in zip(parameters, operation.parameters, strict=True)]
        for member in members:
            kind = str(member.children[0].children[0])
            if kind != "body":
                kind = cast(ConstraintKind, kind)
                self.bodies.append(
                    partial(self._constraint, kind, member, cls, operation, "self", parameters)
                )
                continue
            own = cls.operations.setdefault(name, Operation(name, operation.parameters, operation.result))
            own.comment = own.comment or self.source.comment_above(member)
            self.bodies.append(partial(self._body, cls, own, parameters, member.children[-1]))

    def _body(self, cls: Class, operation: Operation, parameters: list[tuple[str, Type]], node: Node) -> None:
        body = self._check(
            node, {"self": cls, **dict(parameters)}, operation.result, f"the body of {operation.name!r}"
        )
        pairs = zip(parameters, operation.parameters, strict=True)
        operation.body = _renamed(body, [(new, *old) for (new, _), old in pairs])

    def _feature_context(self, package: list[str], path: Node, type_node: Node, *members: Node) -> None:
        cls, name = self._class(package, path, drop_last=True), name_of(path.children[-1])
        feature = cls.feature(name)
        if feature is None:
            known = [each for owner in cls.lineage() for each in owner.features]
            raise self.source.error(f"{cls} has no property {name!r}", path, did_you_mean(name, known))
        self.types.resolve_type(type_node)
        self.bodies += [partial(self._derive, cls, feature, member) for member in members]

    def _derive(self, cls: Class, feature: Feature, node: Node) -> None:
        value = self._check(node.children[-1], {"self": cls}, feature.type, f"the value of {feature.name!r}")
        if node.children[0].children[0] == "init":
            feature.initial = value
        else:
            own = cls.features.setdefault(
                feature.name, Feature(feature.name, feature.type, feature.is_navigation)
            )
            own.derivation = value


def overrides(operation: Operation, inherited: Operation) -> bool:
    """Whether every call of the inherited operation can go to this one."""
    if len(operation.parameters) != len(inherited.parameters):
        return False
    pairs = zip(operation.parameters, inherited.parameters, strict=True)
    if not all(conforms(wider, own) for (_, own), (_, wider) in pairs):
        return False
    return inherited.result is None or conforms(operation.result or VOID, inherited.result)


def split_message(body: tree.Expression) -> tuple[tree.Expression, tree.Expression | None]:
    """Eclipse stores a constraint with a message as `Tuple{message = ..., status = ...}.status`."""
    packed = body.source if isinstance(body, tree.TuplePart) and body.name == "status" else body
    if isinstance(packed, tree.TupleLiteral) and "status" in packed.parts:
        return packed.parts["status"], packed.parts.get("message")
    return body, None


def _renamed(body: tree.Expression, renames: list[tuple[str, str, Type]]) -> tree.Expression:
    """Binds the names that a document chose to those under which the values are passed."""
    renames = [(new, old, declared) for new, old, declared in renames if new != old]
    if len(renames) > 1:  # all at once, since a new name can be another's old one
        parts: dict[str, tree.Expression] = {
            new: tree.Variable(declared, old) for new, old, declared in renames
        }
        packed = tree.TupleLiteral(TupleType(tuple((new, declared) for new, _, declared in renames)), parts)
        for new, _, declared in renames:
            body = tree.Let(
                body.type, new, tree.TuplePart(declared, tree.Variable(packed.type, "$all"), new), body
            )
        return tree.Let(body.type, "$all", packed, body, position=body.position)
    for new, old, declared in renames:
        body = tree.Let(body.type, new, tree.Variable(declared, old), body, position=body.position)
    return body
