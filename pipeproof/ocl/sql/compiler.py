"""Evaluates a typed tree as far as the model allows: it inlines operations and unrolls collections."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pipeproof.ocl import tree
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.library.logic import SHORT_CIRCUITS
from pipeproof.ocl.model import Class, Feature, Operation
from pipeproof.ocl.reuse import exact_key
from pipeproof.ocl.sql import collections, logic, scalars, splitting
from pipeproof.ocl.sql.logic import TRUE, holds, lift, negation, settle
from pipeproof.ocl.sql.symbolic import (
    Choice,
    Rows,
    Symbolic,
    as_items,
    choose,
    distribute,
    is_collection,
    is_known,
    make_items,
    make_record,
    parts_of,
)
from pipeproof.ocl.sql.terms import Counting, NotCompilableError, Term
from pipeproof.ocl.types import REAL, CollectionType, Kind, Primitive

Scope = Mapping[str, Symbolic]
# The SQL form of an operation that reaches data: it takes the compiler, the object and the arguments.
SqlForm = Callable[..., Symbolic]

_OPERANDS = "abcdef"
_DEEPEST_CALLS = 40
_LONGEST_UNROLLED_RANGE = 64


class Compiler:
    def __init__(self, interpreter: Interpreter, forms: Mapping[Operation, SqlForm]) -> None:
        self._interpreter = interpreter
        self._forms = forms
        self._calls: dict[tuple[Any, ...], Symbolic] = {}
        self._depth = 0
        self._visitors: dict[type, Callable[[Any, Scope], Symbolic]] = {
            tree.AllInstances: self._all_instances,
            tree.Literal: self._literal,
            tree.Variable: self._variable,
            tree.Let: self._let,
            tree.If: self._if,
            tree.CollectionLiteral: self._collection,
            tree.TupleLiteral: self._tuple,
            tree.TuplePart: self._part,
            tree.FeatureRead: self._feature,
            tree.OperationCall: self._operation,
            tree.LibraryCall: self._library,
            tree.Iteration: self._iteration,
            tree.Iterate: self._iterate,
            tree.TypeCall: self._type_call,
        }

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """For an expression that is compiled in the middle of another, and is no call of it."""
        depth, self._depth = self._depth, 0
        try:
            yield
        finally:
            self._depth = depth

    def evaluate(self, node: tree.Expression, scope: Scope) -> Symbolic:
        visit = self._visitors.get(type(node))
        if visit is None:
            raise NotCompilableError(f"{type(node).__name__} has no SQL form")
        value = visit(node, scope)
        return settle(value) if isinstance(value, Term) else value

    def call(self, instance: Any, name: str, *arguments: Symbolic) -> Symbolic:
        if instance is None:
            return None
        # The types keep apart 1, 1.0 and true, which Python holds equal.
        key = (instance, name, *arguments, *map(type, arguments))
        if key not in self._calls:
            if self._depth > _DEEPEST_CALLS:
                raise NotCompilableError(f"{name}() calls itself")
            self._depth += 1
            try:
                self._calls[key] = self._invoke(instance, name, arguments)
            finally:
                self._depth -= 1
        return self._calls[key]

    def _invoke(self, instance: Any, name: str, arguments: Sequence[Symbolic]) -> Symbolic:
        operation = _operation_of(self._interpreter.world.class_of(instance), name)
        assert operation
        if operation in self._forms:
            return self._forms[operation](self, instance, *arguments)
        if operation.native and all(map(is_known, arguments)):
            return self._interpreter.call(instance, name, arguments)
        if operation.body is None:
            raise NotCompilableError(f"{name}() has no body")
        names = (parameter for parameter, _ in operation.parameters)
        return self.evaluate(operation.body, dict(zip(names, arguments, strict=True), self=instance))

    def _read(self, instance: Any, feature: Feature) -> Symbolic:
        if instance is None:
            return None
        if feature.derivation:
            return self.evaluate(feature.derivation, {"self": instance})
        return self._interpreter.world.read(instance, feature)

    def _all_instances(self, node: tree.AllInstances, scope: Scope) -> Symbolic:
        return self._interpreter.evaluate(node, {})

    def _literal(self, node: tree.Literal, scope: Scope) -> Symbolic:
        return node.value

    def _variable(self, node: tree.Variable, scope: Scope) -> Symbolic:
        return scope[node.name]

    def _let(self, node: tree.Let, scope: Scope) -> Symbolic:
        return self.evaluate(node.body, {**scope, node.name: self.evaluate(node.value, scope)})

    def _if(self, node: tree.If, scope: Scope) -> Symbolic:
        condition = self.evaluate(node.condition, scope)
        if is_known(condition):
            return (
                None
                if condition is None
                else self.evaluate(node.then if condition else node.otherwise, scope)
            )
        otherwise = negation(logic.is_null(condition))
        return choose(
            [(condition, self.evaluate(node.then, scope)), (otherwise, self.evaluate(node.otherwise, scope))]
        )

    def _collection(self, node: tree.CollectionLiteral, scope: Scope) -> Symbolic:
        assert isinstance(node.type, CollectionType)
        items: list[Symbolic] = []
        for item in node.items:
            if not isinstance(item, tree.Range):
                items.append(self.evaluate(item, scope))
                continue
            first, last = self.evaluate(item.first, scope), self.evaluate(item.last, scope)
            if not (isinstance(first, int) and isinstance(last, int)):
                raise NotCompilableError("the ends of a range depend on the data")
            if last - first > _LONGEST_UNROLLED_RANGE:
                if len(node.items) > 1:
                    raise NotCompilableError("a long range stands among other items")
                return Rows(Counting(last - first + 1), node.type.kind, element=_shifted_by(first - 1))
            items += range(first, last + 1)
        listed = make_items(Kind.SEQUENCE, ((TRUE, item) for item in items))
        if is_known(listed):
            return make_items(node.type.kind, as_items(listed).items)
        return collections.convert(listed, node.type.kind)

    def _tuple(self, node: tree.TupleLiteral, scope: Scope) -> Symbolic:
        return make_record((name, self.evaluate(part, scope)) for name, part in node.parts.items())

    def _part(self, node: tree.TuplePart, scope: Scope) -> Symbolic:
        source = self.evaluate(node.source, scope)
        return distribute(lambda value: None if value is None else parts_of(value)[node.name], source)

    def _feature(self, node: tree.FeatureRead, scope: Scope) -> Symbolic:
        return distribute(
            lambda instance: self._read(instance, node.feature), self.evaluate(node.source, scope)
        )

    def _operation(self, node: tree.OperationCall, scope: Scope) -> Symbolic:
        arguments = [self.evaluate(argument, scope) for argument in node.arguments]
        source = self.evaluate(node.source, scope)
        return distribute(lambda instance: self.call(instance, node.operation.name, *arguments), source)

    def _library(self, node: tree.LibraryCall, scope: Scope) -> Symbolic:
        if split := splitting.split_behind(node):
            operands = [self.evaluate(each, scope) for each in (*split.arguments, *node.arguments[1:])]
            if not all(map(is_known, operands[:2])):
                return splitting.read(node.name, *map(lift, operands))
        arguments = [self.evaluate(argument, scope) for argument in node.arguments[:1]]
        if node.name in SHORT_CIRCUITS and arguments[0] is SHORT_CIRCUITS[node.name][0]:
            return SHORT_CIRCUITS[node.name][1]
        arguments += [self.evaluate(argument, scope) for argument in node.arguments[1:]]
        if Choice not in map(type, arguments):
            return self._apply(node, arguments)
        return distribute(lambda *values: self._apply(node, values), *arguments)

    def _known(self, node: tree.LibraryCall | tree.TypeCall, values: Sequence[Symbolic]) -> Symbolic:
        """A call on known values. The conditions on many fields make the same ones."""
        key = (node, *map(exact_key, values))
        if key not in self._calls:
            operands = dict(zip(_OPERANDS, values, strict=False))
            self._calls[key] = self._interpreter.evaluate(_on_variables(node), operands)
        return self._calls[key]

    def _apply(self, node: tree.LibraryCall, values: Sequence[Symbolic]) -> Symbolic:
        if all(map(is_known, values)):
            return self._known(node, values)
        if node.name in ("=", "<>"):
            same = collections.same(*values)
            return same if node.name == "=" else negation(same)
        if node.name in ("isDefined", "isUndefined"):
            undefined = collections.same(values[0], None)
            return negation(undefined) if node.name == "isDefined" else undefined
        if isinstance(node.arguments[0].type, CollectionType):
            return None if values[0] is None else _apply_to_collection(node, values)
        return scalars.apply(node.name, [lift(value) for value in values])

    def _iteration(self, node: tree.Iteration, scope: Scope) -> Symbolic:
        source = self.evaluate(node.source, scope)
        return distribute(
            lambda value: None if value is None else self._iterate_over(node, value, scope), source
        )

    def _iterate_over(self, node: tree.Iteration, source: Symbolic, scope: Scope) -> Symbolic:
        def body(item: Symbolic) -> Symbolic:
            return self.evaluate(node.body, {**scope, node.variables[0]: item})

        def test(item: Symbolic) -> Term:
            return holds(lift(body(item)))

        match node.name:
            case "forAll" | "exists":
                return self._quantify(node, source, node.variables, scope)
            case "select":
                return collections.select(source, test)
            case "reject":
                return collections.select(source, lambda item: negation(test(item)))
            case "any":
                return collections.first(collections.select(source, test))
            case "one":
                return logic.same(collections.size(collections.select(source, test)), lift(1))
            case "isUnique":
                return collections.is_unique(source, body)
            case "collect" if isinstance(node.body.type, CollectionType):
                return collections.flatten_once(collections.collect_nested(source, body))
            case "collect" | "collectNested":
                return collections.collect_nested(source, body)
            case "sortedBy":
                return self._sorted_by(node, source, body)
        raise NotCompilableError(f"{node.name} has no SQL form")

    def _quantify(
        self, node: tree.Iteration, source: Symbolic, variables: Sequence[str], scope: Scope
    ) -> Term:
        if not variables:
            return holds(lift(self.evaluate(node.body, scope)))
        quantifier = collections.for_all if node.name == "forAll" else collections.exists
        return quantifier(
            source, lambda item: self._quantify(node, source, variables[1:], {**scope, variables[0]: item})
        )

    def _sorted_by(self, node: tree.Iteration, source: Symbolic, body: collections.Body) -> Symbolic:
        if is_known(source):
            keys = [body(item) for item in source.items]
            if all(is_known(key) and key is not None for key in keys):
                assert isinstance(node.type, CollectionType)
                order = sorted(range(len(keys)), key=keys.__getitem__)
                return make_items(node.type.kind, ((TRUE, source.items[place]) for place in order))
        return collections.sorted_by(source, body)

    def _iterate(self, node: tree.Iterate, scope: Scope) -> Symbolic:
        source = self.evaluate(node.source, scope)
        if isinstance(source, Rows) or not is_collection(source) or len(node.variables) > 1:
            raise NotCompilableError("iterate over rows has no SQL form")
        result = self.evaluate(node.initial, scope)
        for guard, item in as_items(source).items:
            step = self.evaluate(node.body, {**scope, node.variables[0]: item, node.accumulator: result})
            result = choose([(guard, step), (TRUE, result)])
        return result

    def _type_call(self, node: tree.TypeCall, scope: Scope) -> Symbolic:
        return distribute(lambda value: self._test_type(node, value), self.evaluate(node.source, scope))

    def _test_type(self, node: tree.TypeCall, value: Symbolic) -> Symbolic:
        def on(known: Symbolic) -> Symbolic:
            return self._known(node, [known])

        if is_known(value):
            return on(value)
        if not (isinstance(value, Term) and isinstance(node.target, Primitive)):
            raise NotCompilableError(f"{node.name} on a collection of rows has no SQL form")
        sample = scalars.SAMPLES[value.type]
        if node.name == "oclAsType":
            return None if on(sample) is None else value
        return choose([(logic.is_null(value), on(None)), (TRUE, on(sample))])


@lru_cache(maxsize=4096)
def _operation_of(cls: Class, name: str) -> Operation | None:
    return cls.operation(name)


@lru_cache(maxsize=4096)
def _on_variables(node: tree.LibraryCall | tree.TypeCall) -> tree.Expression:
    """The call alone, for the interpreter to apply to values that are known."""
    variables: list[tree.Expression] = [
        tree.Variable(operand.type, name)
        for operand, name in zip(tree.children(node), _OPERANDS, strict=False)
    ]
    return (
        replace(node, source=variables[0])
        if isinstance(node, tree.TypeCall)
        else replace(node, arguments=variables)
    )


def _shifted_by(offset: int) -> Callable[[Term], Term]:
    return lambda row: scalars.add(row, lift(offset))


def _apply_to_collection(node: tree.LibraryCall, values: Sequence[Symbolic]) -> Symbolic:
    source_type = node.arguments[0].type
    assert isinstance(source_type, CollectionType)
    if node.name == "sum":
        return collections.total(values[0], 0.0 if node.type == REAL else 0)
    if node.name == "flatten":
        return (
            collections.flatten_once(values[0])
            if isinstance(source_type.element, CollectionType)
            else values[0]
        )
    if node.name not in collections.OPERATIONS:
        raise NotCompilableError(f"{node.name} has no SQL form")
    return collections.OPERATIONS[node.name](*values)
