"""Translated trees as text for USE: with names that it reads, and with nothing computed twice in a loop."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from pipeproof.generators.use.translation import Lacking, call, is_user_call, iteration, translate
from pipeproof.ocl import tree
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.model import Feature, Operation
from pipeproof.ocl.printer import print_expression, print_type
from pipeproof.ocl.types import CollectionType, TupleType, Type
from pipeproof.transforms.expressions import walk
from pipeproof.usefiles.spelling import RESERVED, Names, identifier


def member_name(name: str) -> str:
    """The name of an attribute, an operation or a tuple's part. Different names stay different."""
    is_plain = name not in RESERVED and (identifier(name) == name or name in ("self", "result"))
    return name if is_plain else f"{identifier(name).rstrip('_')}_{zlib.crc32(ascii(name).encode()):08x}"


def type_text(type: Type) -> str:
    return print_type(_respelled_type(type), USE)


def expression_text(
    node: tree.Expression, variables: Mapping[str, str], *, inlines_user_calls: bool = False
) -> str:
    """`variables` names the free ones. Raises `NotExpressible`."""
    printing = _Printing(Names(variables.values()), inlines_user_calls)
    return print_expression(printing.hoisted(printing.respelled(node, variables)), USE)


def _respelled_type(type: Type) -> Type:
    if isinstance(type, CollectionType):
        return CollectionType(type.kind, _respelled_type(type.element))
    if isinstance(type, TupleType):
        return TupleType(tuple((member_name(name), _respelled_type(part)) for name, part in type.parts))
    return type


def _with_children(
    node: tree.Expression, change: Callable[[tree.Expression], tree.Expression]
) -> tree.Expression:
    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        if isinstance(value, dict):
            return {name: changed(part) for name, part in value.items()}
        return change(value) if isinstance(value, tree.Expression) else value

    return replace(node, **{each.name: changed(getattr(node, each.name)) for each in fields(node)})


def _is_costly(node: tree.Expression) -> bool:
    return any(isinstance(each, tree.OperationCall | tree.Iteration) for each in walk(node))


class _Printing:
    def __init__(self, names: Names, inlines_user_calls: bool) -> None:
        self.names, self.inlines_user_calls = names, inlines_user_calls

    def respelled(self, node: tree.Expression, variables: Mapping[str, str]) -> tree.Expression:
        """Each variable gets a name of its own, so that any part can be moved outwards."""
        if isinstance(node, Lacking):
            return tree.Literal(_respelled_type(node.type), None)
        if self.inlines_user_calls and is_user_call(node):
            assert isinstance(node, tree.OperationCall) and node.operation.body
            return self.respelled(translate(node.operation.body), variables)
        bound = {
            name: self.names.fresh("row" if name == "self" else name.lstrip("$"))
            for name in tree.bound_variables(node)
        }
        body = tree.children(node)[-1] if bound else None
        made = _with_children(
            node, lambda child: self.respelled(child, {**variables, **bound} if child is body else variables)
        )
        made.type = _respelled_type(made.type)
        match made:
            case tree.Variable():
                made.name = variables[made.name]
            case tree.Let():
                # Without a type, USE gives a variable that of the `let` just before it.
                made.name, made.declared = bound[made.name], _respelled_type(made.declared or made.value.type)
            case tree.Iteration() | tree.Iterate():
                made.variables = [bound[name] for name in made.variables]
                if isinstance(made, tree.Iterate):
                    made.accumulator = bound[made.accumulator]
            case tree.TupleLiteral():
                made.parts = {member_name(name): part for name, part in made.parts.items()}
            case tree.TuplePart():
                made.name = member_name(made.name)
            case tree.TypeCall():
                made.target = _respelled_type(made.target)
            case tree.OperationCall():
                made.operation = Operation(member_name(made.operation.name), [], None)
            case tree.FeatureRead() if made.feature.derivation:  # USE would derive it after every statement
                query = Operation(member_name(made.feature.name), [], None)
                return tree.OperationCall(made.type, made.source, query, [])
            case tree.FeatureRead():
                made.feature = Feature(member_name(made.feature.name), made.type)
        return made

    def hoisted(self, node: tree.Expression) -> tree.Expression:
        """What a loop's body computes without the loop's variables is computed before the loop."""
        node = _with_children(_as_membership(node), self.hoisted)
        if not isinstance(node, tree.Iteration | tree.Iterate):
            return node
        lifted: dict[str, tree.Expression] = {}

        def lift(part: tree.Expression, changing: frozenset[str]) -> tree.Expression:
            if isinstance(part, tree.Range) or changing & tree.free_variables(part) or not _is_costly(part):
                within = changing.union(tree.bound_variables(part))
                return _with_children(part, lambda child: lift(child, within))
            name = self.names.fresh(part.operation.name if isinstance(part, tree.OperationCall) else "once")
            lifted[name] = part
            return tree.Variable(part.type, name)

        loop: tree.Expression = replace(node, body=lift(node.body, frozenset(tree.bound_variables(node))))
        for name, value in lifted.items():
            loop = tree.Let(loop.type, name, value, loop, declared=value.type)
        return loop


def _as_membership(node: tree.Expression) -> tree.Expression:
    """`exists(j | f(j) = x)` as `collect(j | f(j))->includes(x)`, whose collection outer loops can share."""
    match node:
        case tree.Iteration(
            name="exists", variables=[name], body=tree.LibraryCall(name="=", arguments=[a, b])
        ):
            if _is_costly(a) and name in tree.free_variables(a) and name not in tree.free_variables(b):
                return call("includes", iteration("collectNested", node.source, [name], a), b) or node
    return node
