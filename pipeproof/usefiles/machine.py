"""Runs SOIL's statements on a state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pipeproof.errors import Position
from pipeproof.ocl import tree
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.types import INTEGER, CollectionType, TupleType, Type, conforms
from pipeproof.ocl.values import Collection, TupleValue, Value, type_of
from pipeproof.usefiles import protocols, structure
from pipeproof.usefiles import statements as soil
from pipeproof.usefiles.interpreter import Judgement, UseInterpreter
from pipeproof.usefiles.model import Association, UseClass, UseOperation
from pipeproof.usefiles.state import Object, Qualifiers, State, StatementError
from pipeproof.usefiles.statements import Operand, Statement

MAX_TURNS = 1_000_000  # of one `while` loop


class Console(Protocol):
    """Where a running statement reports, and what it reads from."""

    def judged(self, judgement: Judgement) -> None: ...

    def note(self, warning: str) -> None: ...

    def write(self, text: str) -> None: ...

    def read_line(self) -> str | None: ...


@dataclass(eq=False)
class Frame(Mapping[str, Value]):
    """The variables of the script, or of one call. Object names stand behind them."""

    state: State
    operation: UseOperation | None = None
    variables: dict[str, Value] = field(default_factory=dict)
    # Of the collections and tuples in variables, whose values do not tell it.
    types: dict[str, Type] = field(default_factory=dict)
    caller: Frame | None = None
    # The call: its arguments as they were passed, the journal's mark, and the transitions that it may take.
    arguments: dict[str, Value] = field(default_factory=dict)
    mark: int = 0
    transitions: protocols.Enabled = field(default_factory=dict)

    def __getitem__(self, name: str) -> Value:
        if name not in self.variables:
            return self.state.objects.get(name)
        value = self.variables[name]
        return None if value.__class__ is Object and not self.state.exists(value) else value

    def __contains__(self, name: object) -> bool:
        return name in self.variables or name in self.state.objects

    def __iter__(self) -> Iterator[str]:
        return iter({**self.state.objects, **self.variables})

    def __len__(self) -> int:
        return len(self.variables.keys() | self.state.objects.keys())


class Machine:
    """Has one method for each kind of statement."""

    def __init__(self, state: State, console: Console) -> None:
        self.state, self.console = state, console
        self.interpreter = UseInterpreter(state, console.judged)
        self._journal = state.journal
        # A dict, so that the journal can take back an `!openter`.
        self._shell = {"frame": Frame(state)}
        self._methods: dict[type, Callable[[Any, Frame], Value]] = {
            soil.Block: self._block,
            soil.Assign: self._assign,
            soil.SetAttribute: self._set_attribute,
            soil.Create: self._create,
            soil.Destroy: self._destroy,
            soil.Insert: self._insert,
            soil.Delete: self._delete,
            soil.If: self._if,
            soil.For: self._for,
            soil.While: self._while,
            soil.Invoke: self._invoke,
            soil.Enter: self._enter,
            soil.Exit: self._exit,
            soil.Write: self._write,
            soil.Read: self._read,
        }

    @property
    def frame(self) -> Frame:
        """That of the operation that was entered last, else the script's own."""
        return self._shell["frame"]

    def run(self, operand: Operand, frame: Frame) -> Value:
        if isinstance(operand, Statement):
            try:
                return self._methods[operand.__class__](operand, frame)
            except StatementError as error:
                error.position = error.position or operand.position
                raise
        if isinstance(operand, tree.Literal):
            return operand.value
        if isinstance(operand, tree.Variable):
            return frame[operand.name]
        return self.interpreter.evaluate(operand, frame)

    def _object(self, operand: Operand, frame: Frame) -> Object:
        instance: Object | None = self.run(operand, frame)
        if instance is None or not self.state.exists(instance):
            raise StatementError("An object is needed, but the value is undefined.", operand.position)
        return instance

    def _block(self, block: soil.Block, frame: Frame) -> None:
        for name in block.declared:
            self._bind(frame, name, None)
        for statement in block.statements:
            self.run(statement, frame)

    def _bind(self, frame: Frame, name: str, value: Value, declared: Type | None = None) -> None:
        if frame.operation and frame.operation.is_procedure:  # these end with the statement
            frame.variables[name] = value
            return
        self._journal.write(frame.variables, name, value)
        if declared and isinstance(value, Collection | TupleValue):
            self._journal.write(
                frame.types, name, declared if _is_composite(declared) else self.type_of(value)
            )

    def type_of(self, value: Value) -> Type:
        return type_of(value, self.interpreter.world)

    def _assign(self, statement: soil.Assign, frame: Frame) -> None:
        self._bind(frame, statement.name, self.run(statement.value, frame), statement.value.type)

    def _set_attribute(self, statement: soil.SetAttribute, frame: Frame) -> None:
        instance = self._object(statement.source, frame)
        self._journal.write(instance.slots, statement.attribute.name, self.run(statement.value, frame))

    def _create(self, statement: soil.Create, frame: Frame) -> Object:
        name = self.run(statement.name, frame) if statement.name else None
        if association := statement.cls.association:
            return self.link_object(
                association, *self._linked(statement.between, frame), name, statement.position
            )
        return self.create(statement.cls, name, statement.position)

    def create(self, cls: UseClass, name: str | None, position: Position | None) -> Object:
        instance = self.state.create(cls, self.state.fresh_name(cls) if name is None else name, position)
        self._initialize(instance)
        return instance

    def _initialize(self, instance: Object) -> None:
        for attribute in instance.cls.all_attributes():
            if attribute.initial:
                value = self.interpreter.evaluate(attribute.initial, {"self": instance})
                self._journal.write(instance.slots, attribute.name, value)
        protocols.check_start(self.interpreter, instance)

    def link_object(
        self,
        association: Association,
        objects: tuple[Object, ...],
        qualifiers: Qualifiers,
        name: str | None,
        position: Position | None,
    ) -> Object:
        cls = association.cls
        instance = self.state.create(cls, self.state.fresh_name(cls) if name is None else name, position)
        self.link(association, objects, qualifiers, instance)
        self._initialize(instance)
        return instance

    def link(
        self,
        association: Association,
        objects: tuple[Object, ...],
        qualifiers: Qualifiers = (),
        instance: Object | None = None,
    ) -> None:
        link = self.state.insert(association, objects, qualifiers, instance)
        if association.is_whole_part:
            for warning in structure.insertion_warnings(link):
                self.console.note(warning)

    def _linked(self, between: list[soil.Linked], frame: Frame) -> tuple[tuple[Object, ...], Qualifiers]:
        objects = tuple([self._object(each.instance, frame) for each in between])
        qualifiers = tuple(tuple([self.run(value, frame) for value in each.qualifiers]) for each in between)
        if not all(map(self.state.exists, objects)):
            raise StatementError("An object of the link has been destroyed.")
        return objects, qualifiers if any(qualifiers) else ()

    def _insert(self, statement: soil.Insert, frame: Frame) -> None:
        objects, qualifiers = self._linked(statement.between, frame)
        if statement.association.has_objects:
            self.link_object(statement.association, objects, qualifiers, None, statement.position)
        else:
            self.link(statement.association, objects, qualifiers)

    def _delete(self, statement: soil.Delete, frame: Frame) -> None:
        self.state.delete(statement.association, *self._linked(statement.between, frame))

    def _destroy(self, statement: soil.Destroy, frame: Frame) -> None:
        value = self.run(statement.target, frame)
        for instance in value.items if isinstance(value, Collection) else [value]:
            if instance is None:
                raise StatementError(
                    "An object is needed, but the value is undefined.", statement.target.position
                )
            self.state.destroy(instance)

    def _if(self, statement: soil.If, frame: Frame) -> None:
        self.run(statement.then if self.run(statement.condition, frame) else statement.otherwise, frame)

    def _for(self, statement: soil.For, frame: Frame) -> None:
        source, declared = self.run(statement.source, frame), statement.source.type
        assert isinstance(declared, CollectionType)
        for item in source.items if source else ():
            self._bind(frame, statement.variable, item, declared.element)
            self.run(statement.body, frame)

    def _while(self, statement: soil.While, frame: Frame) -> None:
        for _ in range(MAX_TURNS + 1):
            if not self.run(statement.condition, frame):
                return
            self.run(statement.body, frame)
        raise StatementError(f"The loop has not ended after {MAX_TURNS:,} turns.")

    def _open(self, statement: soil.Invoke | soil.Enter, caller: Frame, style: str) -> Frame:
        """The frame of a call whose preconditions hold."""
        instance = self._object(statement.source, caller)
        operation = instance.cls.operation(statement.operation.name)
        assert operation
        values = [self.run(each, caller) for each in statement.arguments]
        arguments = {
            "self": instance,
            **{name: each for (name, _), each in zip(operation.parameters, values, strict=True)},
        }
        types = {name: each for name, each in operation.parameters if _is_composite(each)}
        frame = Frame(self.state, operation, dict(arguments), types, caller, arguments)
        if not self.interpreter.judge("pre", operation, arguments, style):
            raise StatementError(f"precondition false in operation call `{self.describe(frame)}'.")
        frame.transitions = protocols.enabled(self.interpreter, operation, arguments)
        frame.mark = self._journal.mark()
        return frame

    def _close(self, frame: Frame, result: Value, style: str) -> None:
        assert frame.operation
        # As in USE, a postcondition sees a parameter as the operation has left it.
        variables = {name: frame[name] for name in frame.arguments}
        variables |= {"result": result} if frame.operation.result else {}
        if not self.interpreter.judge("post", frame.operation, variables, style, frame.mark):
            raise StatementError(f"postcondition false in operation call `{self.describe(frame)}'.")
        protocols.fire(self.interpreter, frame.operation, frame.transitions, frame.arguments, frame.mark)

    def describe(self, frame: Frame) -> str:
        assert frame.operation
        return self.interpreter.describe(frame.operation, frame.arguments)

    def _invoke(self, statement: soil.Invoke, caller: Frame) -> Value:
        frame = self._open(statement, caller, "called")
        operation = frame.operation
        assert operation
        if operation.statements is None:
            raise StatementError(f"Operation `{operation}' is not defined by a statement.")
        with self.interpreter.deeper(operation.name, statement.position):
            self.run(operation.statements, frame)
        if operation.result and "result" not in frame.variables:
            raise _no_result(operation)
        result = frame["result"] if operation.result else None
        self._close(frame, result, "called")
        return result

    def _enter(self, statement: soil.Enter, caller: Frame) -> None:
        self._journal.write(self._shell, "frame", self._open(statement, caller, "entered"))

    def _exit(self, statement: soil.Exit, frame: Frame) -> None:
        operation = frame.operation
        if operation is None or frame.caller is None:
            raise StatementError("No current operation.")
        result = self.run(statement.result, frame) if statement.result else None
        self._journal.write(self._shell, "frame", frame.caller)
        if statement.result:
            self._bind(frame.caller, "result", result, statement.result.type)
        try:
            if operation.result and statement.result is None:
                raise _no_result(operation)
            if operation.result and not conforms(self.type_of(result), operation.result):
                raise StatementError(f"The result of `{operation}' must be {operation.result}.")
            self._close(frame, result, "entered")
        except StatementError as error:
            error.keeps_changes = True
            raise

    def _write(self, statement: soil.Write, frame: Frame) -> None:
        text = self.run(statement.text, frame)
        self.console.write(("null" if text is None else text) + statement.end)

    def _read(self, statement: soil.Read, frame: Frame) -> Value:
        line = self.console.read_line()
        if line is None or statement.type is not INTEGER:
            return line
        try:
            return number if (number := int(line)) in INT32 else None
        except ValueError:
            return None


def _is_composite(declared: Type) -> bool:
    return isinstance(declared, CollectionType | TupleType)


def _no_result(operation: UseOperation) -> StatementError:
    return StatementError(
        f"Result value of type `{operation.result}' required on exit of operation `{operation}'."
    )
