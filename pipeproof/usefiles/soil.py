"""The type checker of SOIL: from syntax to statements."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, cast

from lark import Token

from pipeproof.errors import did_you_mean
from pipeproof.ocl import calls, tree
from pipeproof.ocl.calls import Call
from pipeproof.ocl.parser import Node, Source
from pipeproof.ocl.printer import USE_RESERVED
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, INTEGER, STRING, VOID, CollectionType, Type
from pipeproof.usefiles import statements as soil
from pipeproof.usefiles.checker import UseChecker, Warn, ignore
from pipeproof.usefiles.model import Association, UseClass, UseModel, UseOperation
from pipeproof.usefiles.statements import Operand, Statement

_WRITES = {"Write": "", "WriteLine": "\n"}
_READS = {"ReadLine": STRING, "ReadInteger": INTEGER}


class StatementChecker(UseChecker):
    """Has one method for each rule of the grammar that is a statement.

    In a script, a variable takes the type of what is assigned to it. In an operation's body it is declared.
    """

    def __init__(
        self,
        source: Source,
        model: UseModel,
        variables: Mapping[str, Type],
        warn: Warn = ignore,
        *,
        operation: UseOperation | None = None,
        objects: Callable[[str], UseClass | None] = lambda name: None,
    ) -> None:
        self._types: ChainMap[str, Type] = ChainMap({}, cast(MutableMapping[str, Type], variables))
        super().__init__(source, model, self._types, warn, objects=objects)
        self._operation = operation
        self._declared = set(variables) if operation else set()
        self._uncertain: set[str] = set()  # a branch or a loop may have changed their type
        self._read: dict[str, Token] = {}

    def statement(self, node: Node) -> Statement:
        checked: Statement = getattr(self, f"_{node.data}")(node, *node.children)
        checked.position = checked.position or self.source.position(node)
        return checked

    def extension(self, source: Expression | Type | None, call: Call) -> Expression | None:
        if source is None and call.is_plain and len(call.path) == 1:
            this = self.variable(self.implicit[-1]) if self.implicit else None
            if this and isinstance(this.type, UseClass) and this.type.feature(call.name):
                hint = "In a statement, write 'self.' or name the iterator's variable."
                raise self.error(f"unknown variable {call.name!r}", call.token, hint)
        return super().extension(source, call)

    def _call(self, node: Node, *children: Any) -> Expression:
        name = children[0]
        if len(children) == 1 and name not in self.locals:
            if name in self._uncertain:
                raise self.error(
                    f"the type of {str(name)!r} is uncertain: a branch or a loop changes it", name
                )
            self._read.setdefault(str(name), name)
        return super()._call(node, *children)

    def _statements(self, node: Node, *nodes: Node) -> Statement:
        checked = [self.statement(each) for each in nodes]
        return checked[0] if len(checked) == 1 else soil.Block(checked)

    def _block(self, node: Node, body: Node) -> Statement:
        return self.statement(body)

    def _body(self, node: Node, declarations: Node | None, statements: Node) -> Statement:
        if declarations is None:
            return self.statement(statements)
        declared = dict(self.parameters(declarations))
        for name in (each.children[0] for each in declarations.children):
            self._check_name(name)
            if name in self._declared:
                raise self.error(f"{str(name)!r} is already declared", name)
        outer, self._declared = self._declared, self._declared | declared.keys()
        self._types.update(declared)
        body = self.statement(statements)
        self._declared = outer
        if self._operation:
            for name in declared:
                del self._types[name]
        return soil.Block([body], list(declared))

    def _check_name(self, name: Token) -> None:
        if name in USE_RESERVED or "#" in name:
            raise self.error(f"{str(name)!r} is reserved in USE", name)

    def _assignment(self, node: Node, target: Node, value_node: Node) -> Statement:
        if target.data == "call" and len(target.children) == 1:
            return self._assign(target.children[0], self._value(value_node))
        member = Call.read(target.children[2], self.source) if target.data == "navigation" else None
        if member is None or not member.is_plain or member.at_pre or target.children[1] != ".":
            raise self.error("only a variable or an attribute can be assigned to", target)
        source, cls = self._object(target.children[0])
        attribute = cls.attribute(member.name)
        if attribute is None:
            hint = did_you_mean(member.name, [each.name for each in cls.all_attributes()])
            hint = "A role changes with 'insert' and 'delete'." if cls.feature(member.name) else hint
            raise self.error(f"{cls} has no attribute {member.name!r}", member.token, hint)
        value = self._value(value_node, attribute.type, f"the value of {member.name!r}")
        return soil.SetAttribute(source, attribute, value)

    def _assign(self, token: Token, value: Operand) -> Statement:
        name, actual = str(token), value.type or VOID
        self._check_name(token)
        if name in self._declared:
            if not self.conforms(actual, self._types[name]):
                raise self.error(f"{name!r} is declared as {self._types[name]}, but this is {actual}", token)
        elif self._operation:
            hint = f"Start the block with: declare {name} : {actual};"
            raise self.error(f"the variable {name!r} is not declared", token, hint)
        else:
            self._types[name] = actual
            self._uncertain.discard(name)
        return soil.Assign(name, value)

    def _object(self, node: Node) -> tuple[Expression, UseClass]:
        source = self.check(node)
        if not isinstance(source.type, UseClass) or not source.type.has_objects:
            raise self.error(f"expected an object, but this is {source.type}", node)
        return source, source.type

    def _value(self, node: Node, expected: Type | None = None, role: str = "") -> Operand:
        value = self.statement(node) if node.data == "creation" else self._effect(node) or self.check(node)
        if value.type is None:
            raise self.error("this operation has no result", node)
        if expected and not self.conforms(value.type, expected):
            raise self.error(f"{role} must be {expected}, but it is {value.type}", node)
        return value

    def _effect(self, node: Node) -> Statement | None:
        """The statement that an expression is, if it calls a procedure or a built-in one."""
        is_navigation = node.data == "navigation" and node.children[1] == "."
        if not is_navigation and node.data != "call":
            return None
        call = Call.read(node.children[2] if is_navigation else node, self.source)
        if call.arguments is None:
            return None
        if not is_navigation and call.name in _WRITES:
            return soil.Write(calls.check_arguments(self, [("text", STRING)], call)[0], _WRITES[call.name])
        if not is_navigation and call.name in _READS:
            calls.check_arguments(self, [], call)
            return soil.Read(type=_READS[call.name])
        if not any(call.name in cls.operations for cls in self.model.all_classes):
            return None
        source = self.check(node.children[0]) if is_navigation else None
        operation = source.type.operation(call.name) if source and isinstance(source.type, UseClass) else None
        if source is None or operation is None or not operation.is_procedure:
            return None
        arguments = calls.check_arguments(self, operation.parameters, call)
        return soil.Invoke(source, operation, arguments, type=operation.result)

    def _invocation(self, node: Node, target: Node) -> Statement:
        if effect := self._effect(target):
            return effect
        self.check(target)
        hint = "Only an operation with a 'begin ... end' body can be called. A query is asked with '?'."
        raise self.error("this expression is not a statement", target, hint)

    def _creation(self, node: Node, token: Token, name: Node | None, between: Node | None) -> Statement:
        checked = self.check(name, STRING, "the name of an object") if name else None
        if name and checked and checked.type is VOID:
            raise self.error("the name of an object must be String, but it is OclVoid", name)
        return self._new(token, checked, between)

    def _new(self, token: Token, name: Expression | None, between: Node | None) -> Statement:
        cls = self.class_named(token)
        if not cls.has_objects:
            raise self.error(f"{cls} is a {cls.keyword}: it has no objects", token)
        if cls.association is None and between:
            raise self.error(f"{cls} is not an association class", token)
        if cls.association and not between:
            raise self.error(f"{cls} is an association class", token, "Add: between (a, b).")
        linked = self._linked(cls.association, between) if cls.association and between else []
        return soil.Create(cls, name, linked, type=cls)

    def _linked(self, association: Association, node: Node) -> list[soil.Linked]:
        if len(node.children) != len(association.ends):
            raise self.error(f"a link of {association.name} has {len(association.ends)} objects", node)
        linked = []
        for end, participant in zip(association.ends, node.children, strict=True):
            first, *rest = participant.children
            if len(rest) != len(end.qualifiers):
                raise self.error(f"the end {end.role!r} has {len(end.qualifiers)} qualifier(s)", participant)
            instance = self._value(first, end.cls, f"the object at the end {end.role!r}")
            pairs = zip(rest, end.qualifiers, strict=True)
            values = [self._value(each, wanted, f"the qualifier {name!r}") for each, (name, wanted) in pairs]
            linked.append(soil.Linked(instance, values))
        return linked

    def _insertion(self, node: Node, between: Node, token: Token) -> Statement:
        association = self.association_named(token)
        return soil.Insert(association, self._linked(association, between))

    def _deletion(self, node: Node, between: Node, token: Token) -> Statement:
        association = self.association_named(token)
        return soil.Delete(association, self._linked(association, between))

    def _destruction(self, node: Node, *targets: Node) -> Statement:
        checked: list[Statement] = []
        for each in targets:
            target = self.check(each)
            element = target.type.element if isinstance(target.type, CollectionType) else target.type
            if not isinstance(element, UseClass) or not element.has_objects:
                raise self.error(f"only objects can be destroyed, but this is {target.type}", each)
            checked.append(soil.Destroy(target))
        return soil.Block(checked)

    def _condition(self, node: Node, keyword: str) -> Expression:
        condition = self.check(node)
        if condition.type is not BOOLEAN:
            raise self.error(
                f"the condition of {keyword!r} must be Boolean, but it is {condition.type}", node
            )
        return condition

    def _branch(self, node: Node | None, bound: Mapping[str, Type]) -> tuple[Statement, dict[str, Type]]:
        """A statement that may not run, and the types that it gives to variables if it does."""
        uncertain = set(self._uncertain)
        self._uncertain -= bound.keys()
        self._types.maps.insert(0, assigned := dict(bound))
        checked = self.statement(node) if node else soil.Block([])
        del self._types.maps[0]
        self._uncertain |= uncertain
        return checked, assigned

    def _changed(self, assigned: dict[str, Type]) -> set[str]:
        known = [name for name in assigned if name in self._types]
        return {name for name in known if not self.conforms(assigned[name], self._types[name])}

    def _choice(self, node: Node, test: Node, then_node: Node, else_node: Node | None) -> Statement:
        condition = self._condition(test, "if")
        (then, first), (otherwise, second) = self._branch(then_node, {}), self._branch(else_node, {})
        self._uncertain |= self._changed(first) | self._changed(second)
        for name in first.keys() & second.keys():
            for one, other in [(first[name], second[name]), (second[name], first[name])]:
                if self.conforms(one, other):
                    self._types[name] = other
                    self._uncertain.discard(name)
        return soil.If(condition, then, otherwise)

    def _loop(self, test: Node | None, body_node: Node, bound: dict[str, Type]) -> Statement:
        """A later turn must find each variable that it reads with the type that the first one had."""
        outer, self._read = self._read, {}
        if test:
            self.check(test)
        body, assigned = self._branch(body_node, bound)
        changed = self._changed(assigned)
        for name in sorted(changed & self._read.keys() - bound.keys()):
            raise self.error(f"the type of {name!r} is uncertain: this loop changes it", self._read[name])
        self._uncertain |= changed
        self._read |= outer
        return body

    def _for_loop(self, node: Node, token: Token, source_node: Node, body_node: Node) -> Statement:
        self._check_name(token)
        source, name = self.check(source_node), str(token)
        if not isinstance(source.type, CollectionType):
            raise self.error(f"'for' needs a collection, but this is {source.type}", source_node)
        outer, self._declared = self._declared, self._declared | ({name} if self._operation else set())
        body = self._loop(None, body_node, {name: source.type.element})
        self._declared = outer
        return soil.For(name, source, body)

    def _while_loop(self, node: Node, test: Node, body_node: Node) -> Statement:
        return soil.While(self._condition(test, "while"), self._loop(test, body_node, {}))

    def _create(self, node: Node, names: Node, token: Token, between: Node | None) -> Statement:
        created = []
        for name in names.children:
            self._check_name(name)
            new = self._new(token, tree.Literal(STRING, str(name)), between)
            created.append(
                self._assign(name, new) if between else new
            )  # as in USE, a link object's is a variable
        return soil.Block(created)

    def _assign_command(self, node: Node, names: Node, token: Token, between: Node | None) -> Statement:
        return soil.Block([self._assign(name, self._new(token, None, between)) for name in names.children])

    def _let_command(self, node: Node, token: Token, type_node: Node | None, value: Node) -> Statement:
        declared = self.resolve_type(type_node) if type_node else None
        return self._assign(token, self._value(value, declared, f"the value of {str(token)!r}"))

    def _openter(self, node: Node, source_node: Node, call_node: Node) -> Statement:
        (source, cls), call = self._object(source_node), Call.read(call_node, self.source)
        operation = cls.operation(call.name)
        if operation is None:
            known = [name for owner in cls.ancestry for name in owner.operations]
            raise self.error(
                f"{cls} has no operation {call.name!r}", call.token, did_you_mean(call.name, known)
            )
        if operation.is_query or operation.is_procedure:
            raise self.error(f"{operation} has a body, so it is called and not entered", call.token)
        return soil.Enter(source, operation, calls.check_arguments(self, operation.parameters, call))

    def _opexit(self, node: Node, result: Node | None) -> Statement:
        return soil.Exit(self.check(result) if result else None)

    def _execute(self, node: Node, expression: Node) -> Statement:
        self.warn("'execute' does nothing", node)
        return soil.Block([])
