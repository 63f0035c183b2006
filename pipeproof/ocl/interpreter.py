"""The reference semantics: evaluates typed trees on a world."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast
from weakref import WeakKeyDictionary

from pipeproof.errors import Position
from pipeproof.ocl import closures, tree
from pipeproof.ocl.dialect import STANDARD, Dialect
from pipeproof.ocl.limits import MAX_CALL_DEPTH, EvaluationError, NotDefinedInOcl, make_room
from pipeproof.ocl.model import Class, ContainmentWorld, Feature, Operation, World
from pipeproof.ocl.reuse import exact_key
from pipeproof.ocl.types import CollectionType, Kind
from pipeproof.ocl.values import Collection, Value, type_of

_ABSENT = object()


class Interpreter:
    """The world must not change during one evaluation and, with `memoize`, never."""

    def __init__(self, world: World, dialect: Dialect = STANDARD, memoize: bool = False) -> None:
        make_room()
        self.world = world
        self.dialect = dialect
        self.memoize = memoize
        # In a postcondition, the interpreter of the state before the operation.
        self.previous: Interpreter | None = None
        # What has been computed on the world as it is now.
        self.memory: dict[Hashable, Any] = {}
        self._programs: WeakKeyDictionary[tree.Expression, closures.Program] = WeakKeyDictionary()
        self._methods: dict[tuple[Class, str], Callable[..., Value]] = {}
        self._depth = 0
        self._running = False

    def evaluate(self, expression: tree.Expression, variables: Mapping[str, Value]) -> Value:
        return self._outermost(lambda: self._program(expression).run(variables), expression)

    def call(self, instance: Any, operation_name: str, arguments: Sequence[Value] = ()) -> Value:
        """Calls a model's operation, as the object's own class defines it."""
        return self._outermost(lambda: self.dispatch(instance, operation_name, arguments))

    def read(self, instance: Any, feature_name: str) -> Value:
        """The value of a feature, derived or not."""
        cls = self.world.class_of(instance)
        feature = cls.feature(feature_name)
        if feature is None:
            raise EvaluationError(f"{cls} has no property {feature_name!r}")
        return self._outermost(lambda: self.reader(cls, feature)(instance, feature))

    def _outermost(self, compute: Callable[[], Value], expression: tree.Expression | None = None) -> Value:
        if self._running:  # a native operation is calling back
            return compute()
        position = expression.position if expression else None
        self._running = True
        try:
            return compute()
        except EvaluationError as error:
            error.position = error.position or position
            raise
        except RecursionError:
            raise EvaluationError("the evaluation is nested too deeply", position) from None
        except OverflowError:
            raise EvaluationError("a number is too large for this operation", position) from None
        finally:
            self._running = False
            if not self.memoize:
                self.memory.clear()

    def _program(self, expression: tree.Expression) -> closures.Program:
        program = self._programs.get(expression)
        if program is None:
            program = self._programs[expression] = closures.Program(self, expression)
        return program

    def all_instances(self, of: Class) -> Collection:
        if of not in self.memory:
            self.memory[of] = Collection(Kind.SET, tuple(self.world.instances(of)))
        return cast(Collection, self.memory[of])

    def containment_of(self, value: Value) -> ContainmentWorld | None:
        """The world, if the value is an object and the world knows what contains it."""
        knows = hasattr(self.world, "container_of") and isinstance(type_of(value, self.world), Class)
        return cast(ContainmentWorld, self.world) if knows else None

    def redefinition(self, cls: Class, feature: Feature) -> Feature:
        """A subclass may derive what its parent stores."""
        return cls.feature(feature.name) or feature

    def reader(self, cls: Class, feature: Feature) -> Callable[[Any, Feature], Value]:
        """How objects of one class get a feature's value."""
        own = self.redefinition(cls, feature)
        if own.derivation is not None:
            derive = self._remembered(own, self._body(own.name, own.derivation, []))
            return lambda instance, _: derive(instance)
        if isinstance(own.type, CollectionType):
            # The same Collection each time, so that it keeps its indexes.
            read = self._remembered(own, lambda instance: self.world.read(instance, own))
            return lambda instance, _: read(instance)
        return self.world.read if own is feature else lambda instance, _: self.world.read(instance, own)

    def dispatch(self, instance: Any, name: str, arguments: Sequence[Value]) -> Value:
        cls = self.world.class_of(instance)
        method = self._methods.get((cls, name))
        if method is None:
            method = self._methods[cls, name] = self.method(cls, name)
        return method(instance, *arguments)

    def method(self, cls: Class, name: str) -> Callable[..., Value]:
        """The nearest implementation of an operation, as a function of `self` and the arguments."""
        declared = [each.operations[name] for each in cls.lineage() if name in each.operations]
        for operation in declared:
            if operation.native:
                return self._remembered(operation, operation.native)
            if operation.body is not None:
                parameters = [parameter for parameter, _ in operation.parameters]
                return self._remembered(operation, self._body(name, operation.body, parameters))
        position = declared[0].position if declared else None
        raise NotDefinedInOcl(f"the operation {cls}::{name} has no body to evaluate", position)

    def _body(self, name: str, body: tree.Expression, parameters: list[str]) -> Callable[..., Value]:
        program = closures.Program(self, body, ["self", *parameters])
        code, padding = program.code, [None] * (program.size - 1 - len(parameters))

        def run(*arguments: Value) -> Value:
            if self._depth >= MAX_CALL_DEPTH:
                raise _too_deep(name, body.position)
            self._depth += 1
            try:
                return code([*arguments, *padding])
            finally:
                self._depth -= 1

        return run

    @contextmanager
    def deeper(self, name: str, position: Position | None) -> Iterator[None]:
        """Counts a call that a modelling language makes itself towards the limit on recursion."""
        if self._depth >= MAX_CALL_DEPTH:
            raise _too_deep(name, position)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _remembered(self, member: Operation | Feature, compute: Callable[..., Value]) -> Callable[..., Value]:
        memory = self.memory

        def recall(instance: Any, *arguments: Value) -> Value:
            entry = (member, instance, *map(exact_key, arguments))
            value = memory.get(entry, _ABSENT)
            if value is _ABSENT:
                value = memory[entry] = compute(instance, *arguments)
            return value

        return recall


def _too_deep(name: str, position: Position | None) -> EvaluationError:
    return EvaluationError(f"{name!r} is called more than {MAX_CALL_DEPTH:,} levels deep", position)
