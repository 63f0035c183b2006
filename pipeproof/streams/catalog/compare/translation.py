"""Typed OCL trees as Z3 terms over a `Record`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import z3

from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import ANY, BOOLEAN, INTEGER, REAL, STRING, CollectionType, EnumType, Type
from pipeproof.ocl.values import EnumValue
from pipeproof.streams.catalog.compare import operations, terms
from pipeproof.streams.catalog.compare.forms import Clause, key, kinds_in
from pipeproof.streams.catalog.compare.record import Record
from pipeproof.streams.catalog.compare.terms import (
    NULL,
    TRUE,
    Identity,
    Instance,
    Many,
    Object,
    Scalar,
    Term,
    Value,
    is_true,
    joined,
    truth,
)
from pipeproof.streams.records.inlining import map_children

Scope = Mapping[str, Value]
_KINDS: dict[Type, str] = {BOOLEAN: "boolean", INTEGER: "integer", REAL: "double", STRING: "string"}


def holds(record: Record, clause: Clause, instance: Instance) -> Term:
    scope = {"self": Object(TRUE, [(TRUE, instance)])}
    return is_true(_Translation(record, clause).value(clause.expression, scope))


class _Translation:
    def __init__(self, record: Record, clause: Clause) -> None:
        self.record, self.kinds = record, kinds_in(clause.model, record.new)

    def value(self, node: tree.Expression, scope: Scope) -> Value:
        match node:
            case tree.Variable():
                return scope[node.name]
            case tree.Let():
                return self.value(node.body, {**scope, node.name: self.value(node.value, scope)})
            case tree.Iteration():
                source = self.value(node.source, scope)
                own = joined(node.name, [source.identity, self._function(node, scope)])
                exact = self._iteration(node, source, own, scope) if isinstance(source, Many) else None
                return exact or terms.provided(source.defined, self._unknown(node.type, own))
            case tree.Iterate():
                parts = [self.value(each, scope).identity for each in (node.source, node.initial)]
                return self._unknown(node.type, joined("iterate", [*parts, self._function(node, scope)]))
        operands = [self.value(child, scope) for child in tree.children(node)]
        return self._exactly(node, operands) or self._unknown(node.type, self._application(node, operands))

    def _exactly(self, node: tree.Expression, operands: Sequence[Value]) -> Value | None:
        match node, operands:
            case tree.Literal(), _:
                return self._literal(node.value)
            case tree.If(), (condition, then, otherwise):
                return terms.provided(condition.defined, terms.choice(is_true(condition), then, otherwise))
            case tree.CollectionLiteral(type=CollectionType(kind=kind), items=items), _:
                if any(isinstance(each, tree.Range) for each in items):
                    return operands[0] if len(items) == 1 and isinstance(operands[0], Many) else None
                many = terms.listed(
                    TRUE, self._application(node, operands), [(TRUE, each) for each in operands]
                )
                return operations.distinct(many) if kind.is_unique else many
            case tree.Range(), (Scalar(kind="integer") as first, Scalar(kind="integer") as last):
                count = z3.If(last.term < first.term, 0, last.term - first.term + 1)
                defined, own = z3.And(first.defined, last.defined), self._application(node, operands)
                return terms.indexed(defined, own, count, lambda n: Scalar(TRUE, "integer", first.term + n))
            case tree.FeatureRead(), (Object() as source,):
                cases = [(condition, self._read(each, node)) for condition, each in source.cases]
                cases[-1:] = [(TRUE, value) for _, value in cases[-1:]]
                return terms.provided(source.defined, terms.first_of(cases))
            case tree.TypeCall(target=Class()), (source,):
                return self._type_call(node, source, self._application(node, operands))
            case tree.LibraryCall(), _:
                name = node.definition.name if node.definition else node.name
                return operations.exactly(self.record, name, operands)
        return None

    def _literal(self, value: object) -> Value | None:
        match value:
            case None:
                return NULL
            case bool():
                return truth(z3.BoolVal(value))
            case int():
                if abs(value) <= 2**53:
                    self.record.doubles.constant(value)
                return Scalar(TRUE, "integer", z3.IntVal(value))
            case float() if math.isfinite(value):
                return Scalar(TRUE, "double", self.record.doubles.constant(value))
            case str():
                return Scalar(TRUE, "string", terms.text_term(value), value)
            case EnumValue():
                return Scalar(TRUE, f"{value.type.name}::", z3.IntVal(self.record.code(value.name)))
        return None

    def _read(self, instance: Instance, node: tree.FeatureRead) -> Value:
        name = node.feature.name
        if attribute := instance.cls.attribute(name):
            return self.record.read(instance, attribute)
        if instance.holder and instance.via and instance.via.opposite == name:
            return Object(TRUE, [(TRUE, instance.holder)])
        return self._unknown(node.type, instance.identity.part(name))

    def _type_call(self, node: tree.TypeCall, source: Value, own: Identity) -> Value | None:
        target = str(node.target)
        fitting = [target] if node.name in ("oclIsTypeOf", "selectByType") else self.kinds(target)

        def fits(value: Value) -> Term:
            if not isinstance(value, Object):
                return z3.And(value.defined, value.identity.part(fitting).unknown("fits", "boolean"))
            return z3.And(
                value.defined, terms.any_of(a for a, each in value.cases if each.cls.name in fitting)
            )

        def cast(value: Value) -> Value:
            if not isinstance(value, Object):
                return terms.provided(fits(value), value)
            return Object(fits(value), [case for case in value.cases if case[1].cls.name in fitting])

        if node.name.startswith("selectBy"):
            return _mapped(_selected(source, own, fits), own, cast) if isinstance(source, Many) else None
        if node.name == "oclAsType":
            return cast(source)
        # Undefined is a kind of everything, but has a type of its own.
        return truth(z3.If(source.defined, fits(source), node.name == "oclIsKindOf"))

    def _iteration(self, node: tree.Iteration, source: Many, own: Identity, scope: Scope) -> Value | None:
        def body(*items: Value) -> Value:
            inner = {name: value for name, value in scope.items() if name not in node.variables}
            return self.value(node.body, inner | dict(zip(node.variables, items, strict=True)))

        def always(wanted: bool, *chosen: Value) -> Term:
            if len(chosen) == len(node.variables):
                return is_true(body(*chosen)) == wanted
            return source.every(lambda item: always(wanted, *chosen, item))

        if node.name in ("forAll", "exists"):
            return truth(always(True) if node.name == "forAll" else z3.Not(always(False)), source.defined)
        if len(node.variables) > 1:
            return None
        if node.name in ("select", "reject"):
            return _selected(source, own, lambda item: is_true(body(item)) == (node.name == "select"))
        if node.name == "one":
            own = joined("select", [source.identity, self._function(node, scope)])
            return truth(_selected(source, own, lambda item: is_true(body(item))).size == 1, source.defined)
        if node.name == "collect" and isinstance(nested := node.body.type, CollectionType):
            return _flattened(source, own, lambda item: self._many(nested, body(item)))
        if node.name in ("collect", "isUnique") and not (
            node.body.type is ANY or isinstance(node.body.type, CollectionType)
        ):
            values = _mapped(source, joined("collect", [source.identity, self._function(node, scope)]), body)
            return (
                values
                if node.name == "collect"
                else truth(operations.distinct(values).size == source.size, source.defined)
            )
        if node.name == "any" and self.record.bound is not None and source.entries is not None:
            found = [(z3.And(is_in, is_true(body(item))), item) for is_in, item in source.entries]
            return terms.provided(source.defined, terms.first_of(found))
        return None

    def _many(self, type: CollectionType, value: Value) -> Many:
        """What `collect` takes from a collection. An undefined one stays, as one undefined element."""
        known = value if isinstance(value, Many) else self._unknown(type, value.identity)
        chosen = terms.choice(value.defined, known, terms.listed(TRUE, Identity("undefined"), [(TRUE, NULL)]))
        assert isinstance(chosen, Many)
        return chosen

    def _function(self, node: tree.Iteration | tree.Iterate, scope: Scope) -> Identity:
        """Of an iterator's body, with all that it takes from outside."""
        bound = tree.bound_variables(node)
        free = [name for name in scope if name in tree.free_variables(node.body) and name not in bound]
        names = {name: f"${place}" for place, name in enumerate([*bound, *free])}
        return joined(
            (len(bound), key(node.body, names, self.kinds)), [scope[name].identity for name in free]
        )

    def _application(self, node: tree.Expression, operands: Sequence[Value]) -> Identity:
        """Of a node that declares no variable."""
        places = iter(range(len(operands)))
        bare = map_children(node, lambda child: tree.Variable(child.type, str(next(places))))
        own = key(bare, {str(place): f"${place}" for place in range(len(operands))}, self.kinds)
        return joined(own, [each.identity for each in operands])

    def _unknown(self, type: Type, own: Identity) -> Value:
        defined = own.unknown("defined", "boolean")
        if isinstance(type, CollectionType):
            count = z3.Abs(own.unknown("count", "integer"))
            return terms.indexed(
                defined, own, count, lambda n: self._unknown(type.element, own.part("item", n))
            )
        if isinstance(type, Class) and self.record.new.variants(type.name):
            return self.record.object_of(type.name, own, defined, is_placed=False)
        kind = f"{type.name}::" if isinstance(type, EnumType) else _KINDS.get(type)
        return Scalar(defined, kind, own.unknown("value", kind)) if kind else terms.Opaque(defined, own)


def _selected(source: Many, own: Identity, keeps: terms.Test) -> Many:
    if source.entries is not None:
        return terms.listed(
            source.defined, own, [(z3.And(a, keeps(item)), item) for a, item in source.entries]
        )
    kept = Many(
        source.defined, own, lambda test: source.every(lambda item: z3.Implies(keeps(item), test(item)))
    )
    return replace(kept, count=z3.If(kept.size < source.size, kept.size, source.size))


def _mapped(source: Many, own: Identity, change: Callable[[Value], Value]) -> Many:
    if source.entries is not None:
        return terms.listed(source.defined, own, [(is_in, change(item)) for is_in, item in source.entries])
    return Many(source.defined, own, lambda test: source.every(lambda item: test(change(item))), source.size)


def _flattened(source: Many, own: Identity, parts: Callable[[Value], Many]) -> Many:
    nested = [(is_in, parts(item).entries) for is_in, item in source.entries or ()]
    if source.entries is not None and all(entries is not None for _, entries in nested):
        flat = [(z3.And(a, b), item) for a, entries in nested for b, item in entries or ()]
        return terms.listed(source.defined, own, flat)
    return Many(source.defined, own, lambda test: source.every(lambda item: parts(item).every(test)))
