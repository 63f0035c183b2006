"""Type checking of iterators and `iterate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lark import Token

from pipeproof.ocl import library, tree
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.parser import Node, name_of
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, REAL, STRING, VOID, CollectionType, Type

if TYPE_CHECKING:
    from pipeproof.ocl.calls import Call
    from pipeproof.ocl.checker import Checker


def build(
    iterator: library.Iterator, source: Expression, variables: list[str], body: Expression
) -> tree.Iteration:
    assert isinstance(source.type, CollectionType)
    return tree.Iteration(iterator.typing(source.type, body.type), iterator.name, source, variables, body)


def check(checker: Checker, source: Expression, call: Call) -> Expression:
    assert isinstance(source.type, CollectionType)
    if call.name == "iterate":
        return _iterate(checker, source, source.type.element, call)
    iterator, nodes = library.ITERATORS[call.name], call.arguments or []
    if call.body is None and len(nodes) != 1:
        raise checker.error(f"{call.name!r} takes one expression, as in {call.name}(x | ...)", call.token)
    declarations, body_node = ([], nodes[0]) if call.body is None else (nodes, call.body)
    if len(declarations) > 1 and not iterator.takes_several:
        raise checker.error(f"{call.name!r} takes one variable", declarations[1])
    variables = _variables(checker, declarations, source.type.element)
    with checker.scope(variables, [] if declarations else list(variables)):
        expected = BOOLEAN if iterator.takes_condition else None
        body = checker.check(body_node, expected, f"the body of {call.name!r}")
    if call.name == "sortedBy" and not any(checker.conforms(body.type, each) for each in (REAL, STRING)):
        raise checker.error(f"'sortedBy' needs a number or a text, but this is {body.type}", body_node)
    if call.name == "closure":
        return _closure(checker, source, variables, body, body_node)
    return build(iterator, source, list(variables), body)


def _closure(
    checker: Checker, source: Expression, variables: dict[str, Type], body: Expression, at: Node
) -> Expression:
    [(name, element)] = variables.items()
    reached = body.type.element if isinstance(body.type, CollectionType) else body.type
    if not checker.conforms(reached, element):
        if checker.dialect is not ECLIPSE or not checker.conforms(element, reached):
            raise checker.error(f"the body of 'closure' must yield {element}, but it is {body.type}", at)
        # Elements of a more general type are part of the result, but the body cannot go on from them.
        applies = tree.TypeCall(BOOLEAN, "oclIsKindOf", tree.Variable(reached, name), element)
        body, element = tree.If(body.type, applies, body, tree.Literal(VOID, None)), reached
    result = build(library.ITERATORS["closure"], source, [name], body)
    assert isinstance(result.type, CollectionType)
    result.type = CollectionType(result.type.kind, element)
    if checker.dialect is ECLIPSE:
        return checker.library_call("excluding", [result, tree.Literal(VOID, None)], at)
    if checker.dialect.strict and result.type.kind.is_ordered:
        return _sources_first(checker, source, result, at)
    return result


def _sources_first(checker: Checker, source: Expression, closure: tree.Iteration, at: Node) -> Expression:
    """USE lists the elements of the source before any that it reaches from them."""
    start = closure.source = tree.Variable(source.type, checker.fresh_name() + "s")
    first = checker.library_call("asOrderedSet", [start], at)
    return tree.Let(closure.type, start.name, source, checker.library_call("union", [first, closure], at))


def _name(checker: Checker, node: Node) -> str:
    if node.data != "call" or len(node.children) != 1:
        raise checker.error("expected the name of a variable", node)
    token: Token = node.children[0]
    return name_of(token)


def _variables(checker: Checker, nodes: list[Node], element: Type) -> dict[str, Type]:
    """In `a, b : T` the type belongs to both. Without a declaration there is one hidden variable."""
    variables: dict[str, Type] = {}
    declared = element
    for node in reversed(nodes):
        if node.data == "declaration":
            node, type_node, initial = node.children
            declared = checker.resolve_type(type_node)
            if initial is not None:
                raise checker.error("only the accumulator of 'iterate' has a first value", initial)
            if not checker.conforms(element, declared):
                raise checker.error(
                    f"the variable is declared as {declared}, but the elements are {element}", node
                )
        if _name(checker, node) in variables:
            raise checker.error(f"{_name(checker, node)!r} is declared twice", node)
        variables[_name(checker, node)] = declared
    return dict(reversed(variables.items())) or {checker.fresh_name(): element}


def _iterate(checker: Checker, source: Expression, element: Type, call: Call) -> Expression:
    arguments = call.arguments or []
    declarations, last = arguments[:-1], arguments[-1] if arguments else None
    if call.body is None or last is None or last.data != "declaration" or last.children[2] is None:
        raise checker.error("'iterate' is written iterate(x; total : Integer = 0 | total + x)", call.token)
    name_node, type_node, initial_node = last.children
    name, declared = _name(checker, name_node), checker.resolve_type(type_node)
    variables = _variables(checker, declarations, element)
    if name in variables:
        raise checker.error(f"{name!r} is declared twice", last)
    initial = checker.check(initial_node, declared, f"the first value of {name!r}")
    with checker.scope({**variables, name: declared}, [] if declarations else list(variables)):
        body = checker.check(call.body, declared, "the body of 'iterate'")
    return tree.Iterate(declared, source, list(variables), name, initial, body)
