"""Invariants, pre- and postconditions, and protocol state machines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias, cast

from lark import Token

from pipeproof.errors import did_you_mean
from pipeproof.ocl.parser import Node
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, Type
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.model import (
    Condition,
    ConditionKind,
    Invariant,
    StateMachine,
    Transition,
    UseClass,
    UseOperation,
)

Steps: TypeAlias = Iterator[Callable[[], None]]


class ConstraintReader:
    """Yields one step for each constraint, so that a fault in one does not hide those in the others."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._error = declarations.error
        self._unnamed: Counter[str] = Counter()

    def of_class(self, cls: UseClass, members: Node) -> Steps:
        for node in members.children:
            if node.data == "invariant":
                yield partial(self._invariant, cls, ["self"], node)
            elif node.data == "machine":
                yield partial(self._machine, cls, *node.children)
            elif node.data == "operation":
                operation = cls.operation(node.children[0]) or cls.constructor
                assert operation
                yield from (partial(self._condition, cls, operation, each) for each in node.children[6:])

    def class_context(self, node: Node) -> Steps:
        *variables, token = [each for each in node.children if isinstance(each, Token)]
        cls = self._declarations.types.class_named(token)
        names = [self._declarations.new_name(each) for each in variables]
        if len(set(names)) < len(names):
            raise self._error("a variable is declared twice", variables[0])
        for invariant in node.children[len(variables) + 1 :]:
            yield partial(self._invariant, cls, names or ["self"], invariant)

    def operation_context(self, node: Node) -> Steps:
        class_token, token, parameter_list, type_node, *conditions = node.children
        types = self._declarations.types
        cls = types.class_named(class_token)
        operation = cls.constructor if token == cls.name else cast(UseOperation, cls.operations.get(token))
        if operation is None:
            raise self._error(
                f"{cls} has no operation {str(token)!r}", token, did_you_mean(token, cls.operations)
            )
        result = type_node and types.resolve_type(type_node)
        parameters, conforms = types.parameters(parameter_list), types.conforms
        if len(parameters) != len(operation.parameters) or not all(
            name == own_name and (conforms(given, own) or conforms(own, given))
            for (name, given), (own_name, own) in zip(parameters, operation.parameters, strict=True)
        ):
            declared = ", ".join(f"{name} : {each}" for name, each in operation.parameters)
            raise self._error(f"{operation} is declared with the parameters ({declared})", parameter_list)
        if result != operation.result and operation is not cls.constructor:
            raise self._error(
                f"{operation} is declared with the result type {operation.result or 'none'}", token
            )
        yield from (partial(self._condition, cls, operation, each) for each in conditions)

    def _name(self, kind: str, token: Token | None) -> str:
        if token:
            return self._declarations.new_name(token)
        self._unnamed[kind] += 1
        return f"{kind}{self._unnamed[kind]}"

    def _text(self, node: Node) -> str:
        return self._declarations.source.text_of(node)

    def _invariant(self, cls: UseClass, names: list[str], node: Node) -> None:
        existential, token, body_node = node.children
        name, invariants = self._name("inv", token), self._declarations.model.invariants
        variables = dict.fromkeys(names, cls)
        body = self._declarations.expression(body_node, variables, BOOLEAN, "an invariant", names[-1:])
        if body.type is not BOOLEAN:
            raise self._error(f"an invariant must be Boolean, but it is {body.type}", body_node)
        invariant = Invariant(name, cls, names, body, self._text(body_node), existential is not None)
        if invariants.setdefault(str(invariant), invariant) is not invariant:
            raise self._error(f"{cls} already has an invariant {name!r}", token or node)

    def _condition(self, cls: UseClass, operation: UseOperation, node: Node) -> None:
        kind_node, token, body_node = node.children
        kind = cast(ConditionKind, str(kind_node.children[0]))
        name, variables = self._name(kind, token), _variables(cls, operation)
        if kind == "post" and operation.result:
            variables["result"] = operation.result
        body = self._declarations.expression(
            body_node, variables, BOOLEAN, f"a {kind}condition", in_postcondition=kind == "post"
        )
        if any(each.name == name for conditions in operation.conditions.values() for each in conditions):
            raise self._error(f"{operation} already has a condition {name!r}", token or node)
        operation.conditions[kind].append(Condition(name, body, self._text(body_node)))

    def _guard(
        self, node: Node | None, variables: dict[str, Type], is_post: bool = False
    ) -> Expression | None:
        if node is None:
            return None
        return self._declarations.expression(
            node.children[0], variables, BOOLEAN, "a condition", in_postcondition=is_post
        )

    def _machine(self, cls: UseClass, token: Token, *nodes: Node) -> None:
        machine = next(each for each in cls.machines if each.name == token)
        initial = []
        for name, kind, invariant in (node.children for node in nodes if node.data == "state"):
            if kind not in (None, "initial", "final"):
                raise self._error("expected 'initial' or 'final'", kind)
            initial += [name] if kind == "initial" else []
            machine.states[str(name)] = self._guard(invariant, {"self": cls})
        if len(initial) != 1:
            raise self._error("a state machine has one initial state", token)
        for node in nodes:
            if node.data == "transition":
                self._transition(cls, machine, initial[0], *node.children)
        if not machine.start:
            raise self._error("no transition leaves the initial state", initial[0])

    def _transition(
        self,
        cls: UseClass,
        machine: StateMachine,
        initial: str,
        source: Token,
        target: Token,
        guard: Node | None = None,
        trigger: Node | None = None,
    ) -> None:
        for state in (source, target):
            if state not in machine.states:
                raise self._error(
                    f"there is no state {str(state)!r}", state, did_you_mean(state, machine.states)
                )
        token, after = trigger.children if trigger else (None, None)
        if source == initial:
            if token not in (None, "create") or machine.start:
                raise self._error("one transition leaves the initial state, on 'create'", source)
            machine.start = str(target)
            return
        if token is None:
            return  # USE accepts a transition without a trigger, and never takes it
        operation = cls.operation(token)
        if operation is None:
            raise self._error(f"a transition needs an operation of {cls} as its trigger", token)
        variables = _variables(cls, operation)
        conditions = self._guard(guard, variables), self._guard(after, variables, is_post=True)
        machine.transitions.append(Transition(str(source), str(target), operation.name, *conditions))


def _variables(cls: UseClass, operation: UseOperation) -> dict[str, Type]:
    return {"self": cls, **dict(operation.parameters)}
