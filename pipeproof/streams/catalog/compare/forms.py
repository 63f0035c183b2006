"""Rules taken apart into their conjuncts, and a key that is the same for mere respellings."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from pipeproof.ocl import tree
from pipeproof.ocl.printer import print_expression, print_literal
from pipeproof.ocl.types import STRING
from pipeproof.streams.records import RecordModel, Rule, attributes_read
from pipeproof.streams.records.rules import compile_rule

_MIRRORED = {">": "<", ">=": "<="}
_COMMUTATIVE = ("and", "or", "xor", "=", "<>", "+", "*")


@dataclass(frozen=True, eq=False)
class Clause:
    """A conjunct of a rule. The rule holds exactly if all its clauses do."""

    model: RecordModel
    rule: Rule
    """With the conjunct as its expression."""
    expression: tree.Expression
    reads: frozenset[tuple[str, str]]

    def applies_to(self, cls: str) -> bool:
        return cls in self.model.class_named and self.model.class_named[cls].is_kind_of(self.rule.context)


def clauses_of(model: RecordModel, rule: Rule) -> list[Clause]:
    found = []
    for conjunct in _conjuncts(compile_rule(model, rule)):
        part = replace(rule, expression=print_expression(conjunct))
        found.append(Clause(model, part, conjunct, frozenset(attributes_read(model, part))))
    return found


def _conjuncts(node: tree.Expression) -> Iterator[tree.Expression]:
    match node:
        case tree.LibraryCall(name="and"):
            for argument in node.arguments:
                yield from _conjuncts(argument)
        case tree.LibraryCall(name="implies" | "or", arguments=[left, right]):
            yield from (replace(node, arguments=[left, each]) for each in _conjuncts(right))
        case tree.Iteration(name="forAll"):
            yield from (replace(node, body=each) for each in _conjuncts(node.body))
        case _:
            yield node


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


Kinds = Callable[[str], list[str]]
"""The concrete classes that a class stands for, which is all that a type test means."""


def kinds_in(model: RecordModel, occurring: RecordModel) -> Kinds:
    return lambda name: sorted(
        each.name for each in model.variants(name) if each.name in occurring.class_named
    )


def key(node: tree.Expression, names: Mapping[str, str], kinds: Kinds, depth: int = 0) -> str:
    """Expressions with one key have one value. `names` gives the keys of the free variables."""
    if isinstance(node, tree.Variable):
        return names[node.name]
    if isinstance(node, tree.Let):
        return key(node.body, {**names, node.name: key(node.value, names, kinds, depth)}, kinds, depth)
    children, bound = tree.children(node), tree.bound_variables(node)
    inner = {**names, **{name: f"#{depth + place}" for place, name in enumerate(bound)}}
    parts = [key(child, names, kinds, depth) for child in children[:-1]]
    parts += [key(child, inner, kinds, depth + len(bound)) for child in children[-1:]]
    own: object = getattr(node, "name", None)
    match node:
        case tree.Literal():
            own = print_literal(node.value)
        case tree.FeatureRead():
            own = node.feature.name
        case tree.TypeCall():
            own = node.name, str(node.target), kinds(str(node.target))
        case tree.AllInstances():
            own = kinds(node.of.name)
        case tree.CollectionLiteral():
            own = str(node.type)
        case tree.TupleLiteral():
            own = list(node.parts)
        case tree.LibraryCall():
            own = node.definition.name if node.definition else node.name
            if own in _MIRRORED:
                own, parts = _MIRRORED[str(own)], parts[::-1]
            elif own in _COMMUTATIVE and node.type != STRING:
                parts.sort()
    return digest(type(node).__name__, own, len(bound), parts)
