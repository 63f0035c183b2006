"""The attributes, operations and states of a class, and the constructor of a data type."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lark import Token

from pipeproof.errors import PipeproofError
from pipeproof.ocl.model import Feature, Operation
from pipeproof.ocl.parser import Node
from pipeproof.ocl.types import Type
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.model import StateMachine, UseClass, UseOperation
from pipeproof.usefiles.soil import StatementChecker


class MemberReader:
    """Declares signatures. The steps in `bodies` check the bodies, once the whole model is declared."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._error = declarations.error
        self.bodies: list[Callable[[], None]] = []

    def declare(self, cls: UseClass, members: Node) -> None:
        for node in members.children:
            if node.data in ("attribute", "operation"):
                getattr(self, f"_{node.data}")(cls, *node.children[:6])
            elif node.data == "machine":
                self._machine(cls, *node.children)

    def _machine(self, cls: UseClass, token: Token, *nodes: Node) -> None:
        """Only the names of the states, which any expression may ask for."""
        if any(each.name == token for each in cls.machines):
            raise self._error(f"{cls} already has a state machine {str(token)!r}", token)
        cls.machines.append(machine := StateMachine(str(token)))
        for name in (node.children[0] for node in nodes if node.data == "state"):
            if name in machine.states:
                raise self._error(f"the state {str(name)!r} is declared twice", name)
            machine.states[str(name)] = None

    def _add_attribute(self, cls: UseClass, token: Token, declared: Type) -> Feature:
        name = self._declarations.new_name(token)
        if cls.attribute(name):
            raise self._error(f"{cls} already has an attribute {name!r}", token)
        attribute = Feature(name, declared, position=self._declarations.source.position(token))
        cls.attributes[name] = cls.features[name] = attribute
        return attribute

    def _attribute(self, cls: UseClass, token: Token, type_node: Node, clause: Node | None) -> None:
        if cls.keyword == "dataType":
            raise self._error("the attributes of a data type are the parameters of its constructor", token)
        attribute = self._add_attribute(cls, token, self._declarations.types.resolve_type(type_node))
        if clause:
            self.bodies.append(partial(self._attribute_value, cls, attribute, clause))

    def _attribute_value(self, cls: UseClass, attribute: Feature, clause: Node) -> None:
        role = f"the value of {attribute.name!r}"
        value = self._declarations.expression(clause.children[0], {"self": cls}, attribute.type, role)
        if clause.data == "initial":
            attribute.initial = value
        else:
            attribute.derivation = value

    def _operation(
        self,
        cls: UseClass,
        token: Token,
        parameter_list: Node,
        passed: Node | None,
        type_node: Node | None,
        query: Node | None,
        block: Node | None,
    ) -> None:
        declarations, body = self._declarations, query or block
        operation = UseOperation(
            declarations.new_name(token),
            declarations.parameters(parameter_list),
            declarations.types.resolve_type(type_node) if type_node else None,
            position=declarations.source.position(token),
            owner=cls.name,
            is_query=query is not None,
            is_procedure=block is not None,
            text=declarations.source.text_of(body) if body else "",
        )
        if token == cls.name:
            if cls.keyword != "dataType":
                raise self._error("only a data type has a constructor", token)
            if type_node or body:
                raise self._error("a constructor has no result type and no body", type_node or body or token)
            return self._constructor(cls, operation, token, parameter_list, passed)
        if passed and cls.keyword != "dataType":  # there USE ignores them
            raise self._error("only a constructor passes parameters to its parent", passed)
        if token in cls.operations:
            raise self._error(f"{cls} already has an operation {str(token)!r}", token)
        if query and block:
            raise self._error("an operation has an expression or a block as its body, not both", block)
        if query and not type_node:
            raise self._error(f"the query {operation} needs a result type", token)
        cls.operations[operation.name] = operation
        if body:
            self.bodies.append(partial(self._body, cls, operation, body))

    def _constructor(
        self, cls: UseClass, operation: UseOperation, token: Token, parameter_list: Node, passed: Node | None
    ) -> None:
        """Its parameters are the attributes, but for those that it passes to the parent's constructor."""
        if cls.constructor:
            raise self._error(f"{cls} already has a constructor", token)
        inherited = next((each.constructor for each in cls.ancestry[1:] if each.constructor), None)
        wanted = [name for name, _ in inherited.parameters] if inherited else []
        types = dict(operation.parameters)
        if sorted(passed.children if passed else []) != sorted(wanted) or not types.keys() >= set(wanted):
            form = f"{cls}(...)({', '.join(wanted)})" if wanted else f"{cls}(...)"
            raise self._error(
                f"a constructor passes on just what its parent's takes: {form}", passed or token
            )
        for name, _ in (each.children for each in parameter_list.children):
            attribute = cls.attribute(name) or self._add_attribute(cls, name, types[name])
            if not self._declarations.types.conforms(types[name], attribute.type):
                raise self._error(f"the attribute {str(name)!r} is {attribute.type}, not {types[name]}", name)
        cls.constructor = operation

    def _body(self, cls: UseClass, operation: UseOperation, node: Node) -> None:
        declarations, variables = self._declarations, {"self": cls, **dict(operation.parameters)}
        if operation.is_query:
            operation.body = declarations.expression(
                node, variables, operation.result, f"the body of {operation}"
            )
            return
        if operation.result:
            variables["result"] = operation.result
        checker = StatementChecker(
            declarations.source, declarations.model, variables, declarations.warn, operation=operation
        )
        operation.statements = checker.statement(node)

    def check_inheritance(self, cls: UseClass) -> None:
        attributes: dict[str, UseClass] = {}
        operations: dict[str, Operation] = {}
        for owner in cls.ancestry:
            for name in owner.attributes:
                if (other := attributes.setdefault(name, owner)) is not owner:
                    message = f"{cls} inherits an attribute {name!r} from both {other} and {owner}"
                    raise PipeproofError(message, cls.position)
            for name, inherited in owner.operations.items():
                nearest = operations.setdefault(name, inherited)
                if not self._can_override(nearest, inherited):
                    position = nearest.position if name in cls.operations else cls.position
                    message = f"in {cls}, {nearest} does not fit {inherited}"
                    raise PipeproofError(message, position, "Operations cannot be overloaded.")

    def _can_override(self, operation: Operation, inherited: Operation) -> bool:
        conforms = self._declarations.types.conforms
        if len(operation.parameters) != len(inherited.parameters):
            return False
        pairs = zip(operation.parameters, inherited.parameters, strict=True)
        if not all(conforms(wider, own) for (_, own), (_, wider) in pairs):
            return False
        if operation.result is None or inherited.result is None:
            return operation.result is inherited.result
        return conforms(operation.result, inherited.result)
