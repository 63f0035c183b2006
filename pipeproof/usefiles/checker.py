"""What USE adds to OCL: qualified roles, constructors, objects by name and protocol states."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from lark import Token

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.ocl import calls, tree
from pipeproof.ocl.calls import Call
from pipeproof.ocl.checker import Checker
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.library import Definition
from pipeproof.ocl.parser import Node, Source
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, STRING, Type
from pipeproof.ocl.values import Value
from pipeproof.usefiles.model import Association, End, Role, UseClass, UseModel, role_type

if TYPE_CHECKING:
    from pipeproof.usefiles.interpreter import UseInterpreter

Warn = Callable[[PipeproofError], None]


def ignore(warning: PipeproofError) -> None:
    pass


class UseChecker(Checker):
    model: UseModel

    def __init__(
        self,
        source: Source,
        model: UseModel,
        variables: Mapping[str, Type],
        warn: Warn = ignore,
        implicit: Sequence[str] = (),
        *,
        in_postcondition: bool = False,
        objects: Callable[[str], UseClass | None] = lambda name: None,
    ) -> None:
        super().__init__(source, model, variables, USE, implicit, in_postcondition=in_postcondition)
        self._warn = warn
        self._class_of_object = objects

    def warn(self, message: str, at: Node | Token) -> None:
        self._warn(self.error(message, at))

    def class_named(self, token: Token) -> UseClass:
        found = self.model.find_type([str(token)])
        if not isinstance(found, UseClass) or found.keyword == "association":
            raise self.error(
                f"there is no class {str(token)!r}", token, did_you_mean(token, self.model.classes)
            )
        return found

    def association_named(self, token: Token) -> Association:
        found = self.model.find_type([str(token)])
        if not isinstance(found, UseClass) or found.association is None:
            hint = did_you_mean(token, self.model.associations)
            raise self.error(f"there is no association {str(token)!r}", token, hint)
        return found.association

    def extension(self, source: Expression | Type | None, call: Call) -> Expression | None:
        if isinstance(source, Type):
            return self._on_class(source, call)
        if call.name in ("oclInState", "oclIsInState"):
            implicit = self.variable(self.implicit[-1]) if self.implicit else None
            return self._in_state(source or implicit, call)
        if source is None:
            return self._construction(call)
        if not isinstance(source.type, UseClass):
            return None
        if call.arguments is None:
            role = source.type.feature(call.name)
            return self._navigation_along(source, role, call) if isinstance(role, Role) else None
        operation = source.type.operation(call.name)
        if operation and not operation.is_query:
            hint = "A statement calls it as self.name(...), and only on its own or after ':='."
            reason = "changes the state" if operation.is_procedure else "has no body"
            raise self.error(
                f"{operation} cannot be called in an expression: it {reason}",
                call.token,
                hint if operation.is_procedure else None,
            )
        return None

    def _object_name(self, node: Node, name: Token) -> Expression:
        cls = self._class_of_object(str(name))
        if cls is None:
            raise self.error(f"there is no object {str(name)!r}", name)
        return _by_name(cls, tree.Literal(STRING, str(name)))

    def _on_class(self, cls: Type, call: Call) -> Expression | None:
        if not isinstance(cls, UseClass):
            return None
        if cls.keyword == "dataType":
            raise self.error(f"{cls} is a data type: it has values, not instances", call.token)
        if call.name != "byUseId":
            return None
        return _by_name(cls, *calls.check_arguments(self, [("name", STRING)], call))

    def _construction(self, call: Call) -> Expression | None:
        cls = self.model.find_type(call.path) if call.arguments is not None and len(call.path) == 1 else None
        if not isinstance(cls, UseClass) or cls.constructor is None:
            return None
        if cls.is_abstract:
            raise self.error(f"the data type {cls} is abstract", call.token)
        arguments = calls.check_arguments(self, cls.constructor.parameters, call)

        def construct(interpreter: UseInterpreter, *values: Value) -> Value:
            return interpreter.construct(cls, values)

        return _built_in(cls.name, cls, arguments, construct, range(len(arguments)))

    def _in_state(self, source: Expression | None, call: Call) -> Expression:
        if source is None or not isinstance(source.type, UseClass) or len(call.arguments or []) != 1:
            raise self.error(f"this is written object.{call.name}(state)", call.token)
        [node] = cast(list[Node], call.arguments)
        state = self.source.text_of(node)
        machines = [each for each in source.type.all_machines() if state in each.states]
        if not machines:
            known = [name for each in source.type.all_machines() for name in each.states]
            raise self.error(f"{source.type} has no state {state!r}", node, did_you_mean(state, known))

        def is_in(interpreter: UseInterpreter, instance: Value) -> bool:
            return any(interpreter.world.state_of(instance, machine) == state for machine in machines)

        return _built_in(call.name, BOOLEAN, [source], is_in)

    def _navigation_along(self, source: Expression, role: Role, call: Call) -> Expression | None:
        """`role[sourceRole]` says which end the object is at, and `role[1, 2]` gives its qualifiers."""
        brackets = [node.children for node in call.qualifiers]
        named = self._named_end(source, role, brackets[0]) if brackets else None
        if named is None and len(role.sources) > 1:
            choices = " or ".join(f"{call.name}[{end.role}]" for end in role.sources)
            raise self.error(f"the way to {call.name!r} is ambiguous", call.token, f"Write {choices}.")
        if not brackets:
            return None
        start, values = (named, brackets[1:]) if named else (role.sources[0], brackets)
        if values and [len(each) for each in values] != [len(start.qualifiers)]:
            message = f"the end {start.role!r} has {len(start.qualifiers)} qualifier(s)"
            raise self.error(message, call.qualifiers[-1])
        pairs = zip(values[0], start.qualifiers, strict=True) if values else ()
        arguments = [self.check(node, wanted, f"the qualifier {name!r}") for node, (name, wanted) in pairs]
        result = role_type(start, role.target, bool(values))

        def navigate(interpreter: UseInterpreter, instance: Value, *qualifiers: Value) -> Value:
            return interpreter.world.navigate(instance, start, role.target, result, qualifiers)

        read = _built_in("[]", result, [source, *arguments], navigate, range(1, len(arguments) + 1))
        return calls.at_pre(self, read, call)

    def _named_end(self, source: Expression, role: Role, nodes: list[Node]) -> End | None:
        name = self.source.text_of(nodes[0]) if len(nodes) == 1 else None
        ends = (end for end in role.sources[0].association.ends if end is not role.target)
        return next((end for end in ends if end.role == name and self.conforms(source.type, end.cls)), None)


def _by_name(cls: UseClass, name: Expression) -> Expression:
    def find(interpreter: UseInterpreter, text: str) -> Value:
        found = interpreter.world.object_named(text)
        return found if found and cls in found.cls.lineage() else None

    return _built_in("byUseId", cls, [name], find)


def _built_in(
    name: str,
    result: Type,
    arguments: list[Expression],
    body: Callable[..., Value],
    takes_undefined: Sequence[int] = (),
) -> Expression:
    definition = Definition(name, [], str(result), body, takes_undefined=takes_undefined, contextual=True)
    return tree.LibraryCall(result, name, arguments, definition=definition)
