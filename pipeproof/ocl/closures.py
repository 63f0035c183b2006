"""Turns a typed tree into nested Python closures. Variables live in the slots of one list, the frame."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, singledispatchmethod
from typing import TYPE_CHECKING, Any

from pipeproof.ocl import library, reuse, tree
from pipeproof.ocl.dialect import STANDARD
from pipeproof.ocl.library.logic import SHORT_CIRCUITS
from pipeproof.ocl.library.numbers import wrap
from pipeproof.ocl.limits import EvaluationError, check_collection_size
from pipeproof.ocl.model import Class
from pipeproof.ocl.reuse import Code, Frame
from pipeproof.ocl.types import ANY, INTEGER, REAL, CollectionType, TupleType, Type, conforms
from pipeproof.ocl.values import Collection, TupleValue, Value, make_collection, type_of, within_nesting

if TYPE_CHECKING:
    from pipeproof.ocl.interpreter import Interpreter


_BUILDERS = (tree.CollectionLiteral, tree.TupleLiteral, tree.LibraryCall, tree.Iteration)


class Program:
    """An expression that is ready to run. Its parameters take the first slots."""

    def __init__(
        self, interpreter: Interpreter, expression: tree.Expression, parameters: Sequence[str] = ()
    ) -> None:
        self.inputs = list(parameters) or sorted(tree.free_variables(expression))
        compiler = _Compiler(interpreter, self.inputs)
        self.code = compiler.compile(expression)
        self.size = compiler.size

    def run(self, variables: Mapping[str, Value]) -> Value:
        return self.code([variables[name] for name in self.inputs] + [None] * (self.size - len(self.inputs)))


def with_operands(expression: tree.Expression, operands: list[tree.Expression]) -> tree.Expression:
    """A read or a call with other direct subexpressions."""
    match expression:
        case tree.LibraryCall():
            return replace(expression, arguments=operands)
        case tree.OperationCall():
            return replace(expression, source=operands[0], arguments=operands[1:])
        case tree.FeatureRead():
            return replace(expression, source=operands[0])
    return expression


class _Compiler:
    def __init__(self, interpreter: Interpreter, inputs: list[str]) -> None:
        self.interpreter = interpreter
        self.slots = {name: slot for slot, name in enumerate(inputs)}
        self.size = len(inputs)
        # The variables that differ from one turn of the innermost loop to the next.
        self.changing: set[str] = set()
        self.free = partial(tree.free_variables, known={})

    def compile(self, expression: tree.Expression) -> Code:
        if self.changing and reuse.is_costly(expression) and not self.changing & self.free(expression):
            return self._remembered(expression)
        code = self._translate(expression)
        if isinstance(expression, _BUILDERS) and _may_be_deep(expression.type):
            return lambda frame: within_nesting(code(frame))
        return code

    def _remembered(self, expression: tree.Expression) -> Code:
        outer, self.changing = self.changing, set()
        code = self._translate(expression)
        self.changing = outer
        return reuse.remembered(
            code, [self.slots[name] for name in self.free(expression)], self.interpreter.memory
        )

    @contextmanager
    def _declare(self, names: Sequence[str], changing: set[str]) -> Iterator[list[int]]:
        outer = self.slots, self.changing
        slots = list(range(self.size, self.size + len(names)))
        self.size += len(names)
        self.slots, self.changing = {**self.slots, **dict(zip(names, slots, strict=True))}, changing
        yield slots
        self.slots, self.changing = outer

    @singledispatchmethod
    def _translate(self, expression: tree.Expression) -> Code:
        raise TypeError(f"cannot evaluate a {type(expression).__name__}")

    @_translate.register
    def _literal(self, expression: tree.Literal) -> Code:
        value = expression.value
        return lambda frame: value

    @_translate.register
    def _variable(self, expression: tree.Variable) -> Code:
        slot = self.slots[expression.name]
        return lambda frame: frame[slot]

    @_translate.register
    def _let(self, expression: tree.Let) -> Code:
        value = self.compile(expression.value)
        changes = self.changing & self.free(expression.value)
        changing = self.changing | {expression.name} if changes else self.changing
        with self._declare([expression.name], changing) as [slot]:
            body = self.compile(expression.body)

        def run(frame: Frame) -> Value:
            frame[slot] = value(frame)
            return body(frame)

        return run

    @_translate.register
    def _if(self, expression: tree.If) -> Code:
        condition, then, otherwise = map(self.compile, tree.children(expression))

        def run(frame: Frame) -> Value:
            holds = condition(frame)
            return then(frame) if holds else None if holds is None else otherwise(frame)

        return run

    @_translate.register
    def _range(self, expression: tree.Range) -> Code:
        def numbers(first: int, last: int) -> range:
            if first > last:
                return range(0)
            if isinstance(first, float) or isinstance(last, float):
                raise EvaluationError("a range cannot reach '*'", expression.position)
            check_collection_size(last - first + 1)
            return range(first, last + 1)

        return _strict(numbers, [self.compile(expression.first), self.compile(expression.last)], ())

    @_translate.register
    def _collection(self, expression: tree.CollectionLiteral) -> Code:
        assert isinstance(expression.type, CollectionType)
        kind = expression.type.kind
        parts = [(isinstance(item, tree.Range), self.compile(item)) for item in expression.items]

        def run(frame: Frame) -> Value:
            items: list[Value] = []
            for is_range, part in parts:
                value = part(frame)
                if not is_range:
                    items.append(value)
                elif value is None:
                    return None
                else:
                    check_collection_size(len(items) + len(value))
                    items += value
            return make_collection(kind, items)

        return run

    @_translate.register
    def _tuple(self, expression: tree.TupleLiteral) -> Code:
        parts = [(name, self.compile(part)) for name, part in expression.parts.items()]
        declared = expression.type if isinstance(expression.type, TupleType) else None
        return lambda frame: TupleValue({name: part(frame) for name, part in parts}, declared)

    @_translate.register
    def _tuple_part(self, expression: tree.TuplePart) -> Code:
        source, name = self.compile(expression.source), expression.name
        return lambda frame: None if (value := source(frame)) is None else value.parts[name]

    @_translate.register
    def _feature(self, expression: tree.FeatureRead) -> Code:
        source, feature = self.compile(expression.source), expression.feature
        interpreter, class_of = self.interpreter, self.interpreter.world.class_of
        readers: dict[Class, Callable[..., Value]] = {}

        def run(frame: Frame) -> Value:
            instance = source(frame)
            if instance is None:
                return None
            cls = class_of(instance)
            if cls not in readers:
                readers[cls] = interpreter.reader(cls, feature)
            return readers[cls](instance, feature)

        return run

    @_translate.register
    def _operation(self, expression: tree.OperationCall) -> Code:
        source, *arguments = map(self.compile, tree.children(expression))
        dispatch, name = self.interpreter.dispatch, expression.operation.name

        def run(frame: Frame) -> Value:
            instance = source(frame)
            return None if instance is None else dispatch(instance, name, [each(frame) for each in arguments])

        return run

    @_translate.register
    def _library(self, expression: tree.LibraryCall) -> Code:
        definition = expression.definition or self._resolve(expression)
        body = partial(definition.body, self.interpreter) if definition.contextual else definition.body
        arguments = [self.compile(each) for each in expression.arguments]
        if expression.name in SHORT_CIRCUITS:
            (left, right), (decisive, result) = arguments, SHORT_CIRCUITS[expression.name]
            return lambda frame: result if (first := left(frame)) is decisive else body(first, right(frame))
        code = _strict(body, arguments, definition.takes_undefined)
        if self.interpreter.dialect.strict and expression.type in (INTEGER, REAL):
            return lambda frame: wrap(number) if (number := code(frame)).__class__ is int else number
        return code

    def _resolve(self, call: tree.LibraryCall) -> library.Definition:
        """For a call that the checker has not bound, as the conversions that it inserts itself."""
        given = [each.type for each in call.arguments]
        for dialect in (self.interpreter.dialect, STANDARD):
            if found := library.resolve(call.name, given, dialect):
                return found[0]
        raise EvaluationError(
            f"there is no operation {call.name}({', '.join(map(str, given))})", call.position
        )

    @_translate.register
    def _iteration(self, expression: tree.Iteration) -> Code:
        iterator = library.ITERATORS[expression.name]
        if len(expression.variables) > 1:
            return self._combinations(expression, iterator)
        [name] = expression.variables
        equalities = list(reuse.equalities(expression.body, name, self.free)) if iterator.is_search else []
        keep = equalities and reuse.is_costly(expression.source)
        source = self._remembered(expression.source) if keep else self.compile(expression.source)
        with self._declare([name], {name}) as [slot]:
            body = self.compile(expression.body)
            index = self._index(name, equalities) if equalities else None
        apply = iterator.run

        def run(frame: Frame) -> Value:
            def visit(item: Value) -> Value:
                frame[slot] = item
                return body(frame)

            collection = source(frame)
            if collection is None:
                return None
            return apply(index.narrow(collection, frame) if index else collection, visit)

        return run

    def _index(self, name: str, equalities: list[reuse.Equality]) -> reuse.Index | None:
        # An element side that uses other variables needs an index for each of their values.
        chosen = [each for each in equalities if self.free(each.element_side) == {name}] or equalities
        parts = [part for each in chosen for part in (each.element_side, each.probe)]
        if any(map(_has_loop, parts)):  # compiling these a second time would double with each level
            return None
        others = {other for each in chosen for other in self.free(each.element_side)} - {name}
        codes = [self.compile(part) for part in parts]
        slots = [self.slots[other] for other in others]
        return reuse.Index(self.slots[name], slots, codes[::2], codes[1::2], self.interpreter.memory)

    def _combinations(self, expression: tree.Iteration, iterator: library.Iterator) -> Code:
        source = self.compile(expression.source)
        with self._declare(expression.variables, set(expression.variables)) as slots:
            body = self.compile(expression.body)

        def run(frame: Frame) -> Value:
            def visit(combination: tuple[Value, ...]) -> Value:
                frame[slots[0] : slots[-1] + 1] = combination
                return body(frame)

            collection = source(frame)
            if collection is None:
                return None
            combinations: Any = itertools.product(collection.items, repeat=len(slots))  # read once, lazily
            return iterator.run(Collection(collection.kind, combinations), visit)

        return run

    @_translate.register
    def _iterate(self, expression: tree.Iterate) -> Code:
        source, initial = self.compile(expression.source), self.compile(expression.initial)
        names = tree.bound_variables(expression)
        with self._declare(names, set(names)) as slots:
            body = self.compile(expression.body)

        def run(frame: Frame) -> Value:
            collection = source(frame)
            if collection is None:
                return None
            total = initial(frame)
            for combination in itertools.product(collection.items, repeat=len(slots) - 1):
                frame[slots[0] : slots[-1] + 1] = (*combination, total)
                total = body(frame)
            return total

        return run

    @_translate.register
    def _type_call(self, expression: tree.TypeCall) -> Code:
        source, target, world = self.compile(expression.source), expression.target, self.interpreter.world
        strict, exact = self.interpreter.dialect.strict, expression.name in ("oclIsTypeOf", "selectByType")
        verdicts: dict[Type, bool] = {}

        def fits(value: Value) -> bool:
            actual = type_of(value, world)
            if actual not in verdicts:
                verdicts[actual] = actual == target if exact else conforms(actual, target, strict=strict)
            return verdicts[actual]

        def select(collection: Collection) -> Collection:
            kept = [item for item in collection.items if item is not None and fits(item)]
            return Collection(collection.kind, tuple(kept))

        if expression.name == "oclAsType":
            return _strict(lambda value: value if fits(value) else None, [source], ())
        if expression.name.startswith("selectBy"):
            return _strict(select, [source], ())
        return lambda frame: fits(source(frame))

    @_translate.register
    def _all_instances(self, expression: tree.AllInstances) -> Code:
        interpreter, of = self.interpreter, expression.of
        return lambda frame: interpreter.all_instances(of)

    @_translate.register
    def _at_pre(self, expression: tree.AtPre) -> Code:
        interpreter, operands = self.interpreter, tree.children(expression.inner)
        codes = {str(number): self.compile(operand) for number, operand in enumerate(operands)}
        earlier = with_operands(
            expression.inner, [tree.Variable(v.type, str(n)) for n, v in enumerate(operands)]
        )

        def run(frame: Frame) -> Value:
            before = interpreter.previous or interpreter
            return before.evaluate(earlier, {name: code(frame) for name, code in codes.items()})

        return run


def _may_be_deep(declared: Type, levels: int = 10) -> bool:
    """False where the type itself keeps its values shallow, as nearly all do."""
    if isinstance(declared, CollectionType | TupleType):
        inner = [declared.element] if isinstance(declared, CollectionType) else dict(declared.parts).values()
        return not levels or any(each is ANY or _may_be_deep(each, levels - 1) for each in inner)
    return False


def _has_loop(expression: tree.Expression, depth: int = 2) -> bool:
    """Whether it nests iterators `depth` deep."""
    depth -= isinstance(expression, tree.Iteration)
    return depth == 0 or any(_has_loop(child, depth) for child in tree.children(expression))


def _strict(body: Callable[..., Value], arguments: list[Code], takes_undefined: Sequence[int]) -> Code:
    """Applies `body`, unless an argument that it does not take undefined is."""
    if len(arguments) == 1 and not takes_undefined:
        [only] = arguments
        return lambda frame: None if (value := only(frame)) is None else body(value)
    if len(arguments) == 2 and len(takes_undefined) != 1:
        left, right = arguments
        if takes_undefined:
            return lambda frame: body(left(frame), right(frame))
        return lambda frame: None if (a := left(frame)) is None or (b := right(frame)) is None else body(a, b)
    needed = [index for index in range(len(arguments)) if index not in takes_undefined]

    def run(frame: Frame) -> Value:
        values = [argument(frame) for argument in arguments]
        for index in needed:
            if values[index] is None:
                return None
        return body(*values)

    return run
