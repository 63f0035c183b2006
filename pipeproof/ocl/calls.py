"""What a name means: a variable, a literal, a feature, an operation or an iterator."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lark import Token

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.ocl import iteration, library, tree, types
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.model import Class, Operation
from pipeproof.ocl.parser import Node, Source, name_of
from pipeproof.ocl.printer import print_name
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, VOID, CollectionType, EnumType, Kind, TupleType, Type
from pipeproof.ocl.values import EnumValue

if TYPE_CHECKING:
    from pipeproof.ocl.checker import Checker

TYPE_TESTS = ("oclIsKindOf", "oclIsTypeOf", "oclAsType")
TYPE_FILTERS = ("selectByKind", "selectByType")
_CONSTANTS = {"true": True, "false": False, "null": None, "Undefined": None}


@dataclass
class Call:
    """A name with what follows it. For an iterator, `arguments` are the declarations before the bar."""

    token: Token
    path: list[str]
    arguments: list[Node] | None = None
    body: Node | None = None
    qualifiers: list[Node] = field(default_factory=list)
    at_pre: bool = False

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def is_plain(self) -> bool:
        return self.arguments is None and not self.qualifiers

    @classmethod
    def read(cls, node: Node, source: Source) -> Call:
        names = [child for child in node.children if isinstance(child, Token)]
        call = cls(names[0], [name_of(token) for token in names])
        for suffix in node.children[len(names) :]:
            if suffix.data == "at_pre":
                call.at_pre = True
            elif call.arguments is not None:
                raise source.error("expected '.' or '->' before this", suffix)
            elif suffix.data == "qualifiers":
                call.qualifiers.append(suffix)
            elif suffix.data == "iterator":
                *call.arguments, call.body = suffix.children
            else:
                call.arguments = suffix.children
        return call


def bare(checker: Checker, call: Call) -> Expression:
    """A name without a source before it."""
    if found := _constant(checker, call):
        return found
    if call.is_plain and len(call.path) == 1 and (variable := checker.variable(call.name)):
        at_pre(checker, variable, call)  # a variable has one value throughout
        return variable
    if found := checker.extension(None, call):
        return found
    if len(call.path) > 1:
        return _qualified(checker, call)
    sources = _implicit_sources(checker)
    for source in sources:
        if _has_member(checker, source.type, call):
            source.position = checker.source.position(call.token)
            return _on_element(checker, source, call)
    if call.is_plain and not checker.dialect.strict and (named := checker.find_type(call.path)):
        return tree.Literal(types.CLASSIFIER, named)
    raise _unknown_name(checker, call, sources)


def _implicit_sources(checker: Checker) -> list[tree.Variable]:
    names = checker.implicit[-1:] if checker.dialect.strict else reversed(checker.implicit)
    return [variable for name in names if (variable := checker.variable(name))]


def _constant(checker: Checker, call: Call) -> Expression | None:
    word = str(call.token) if len(call.path) == 1 else ""
    if call.is_plain and (word in _CONSTANTS or (word == "invalid" and checker.dialect is ECLIPSE)):
        value = _CONSTANTS.get(word)
        return tree.Literal(VOID if value is None else BOOLEAN, value)
    if word in ("null", "Undefined", "oclUndefined"):
        return tree.Literal(_type_argument(checker, call), None)
    if word == "oclEmpty":
        return checker.collection_literal(_type_argument(checker, call), [], call.token)
    return None


def _qualified(checker: Checker, call: Call) -> Expression:
    owner = checker.find_type(call.path[:-1])
    if isinstance(owner, EnumType) and call.is_plain:
        if call.name not in owner.literals:
            hint = did_you_mean(call.name, owner.literals)
            raise checker.error(f"{owner} has no literal {call.name!r}", call.token, hint)
        return tree.Literal(owner, EnumValue(owner, call.name))
    if not checker.dialect.strict:
        if call.is_plain and (named := checker.find_type(call.path)):
            return tree.Literal(types.CLASSIFIER, named)
        if owner and call.name == "allInstances":
            return _on_type(checker, owner, call)
        if isinstance(owner, Class) and _has_member(checker, owner, call):
            return bare(checker, Call(call.token, [call.name], call.arguments, call.body))
    name = "::".join(call.path[:-1])
    raise checker.error(
        f"there is no enumeration {name!r}", call.token, did_you_mean(name, checker.model.enums)
    )


def _members(owner: Type) -> list[str]:
    if isinstance(owner, Class):
        return [name for each in owner.lineage() for name in (*each.features, *each.operations)]
    return [name for name, _ in owner.parts] if isinstance(owner, TupleType) else []


def _has_member(checker: Checker, owner: Type, call: Call) -> bool:
    if call.name in _members(owner) or call.name in TYPE_TESTS:
        return True
    if isinstance(owner, CollectionType) and (_iterates(call) or _has_member(checker, owner.element, call)):
        return True
    if call.arguments is None and not checker.dialect.strict:
        return owner is types.CLASSIFIER and call.name == "name"
    return library.has_operation(owner, call.name, checker.dialect) or call.name == "oclIsInvalid"


def _how_to_quote(checker: Checker, start: str, known: Iterable[str]) -> str | None:
    """A name such as `price (net)`, written bare, is read only as far as `price`."""
    cut_short = [name for name in known if re.match(rf"{re.escape(start)}\W", name)]
    if checker.dialect.strict or not cut_short:
        return None
    return f"A name with spaces or signs is written {' or '.join(map(print_name, cut_short[:3]))}."


def _unknown_name(checker: Checker, call: Call, sources: list[tree.Variable]) -> PipeproofError:
    known = [*checker.locals, *checker.variables, *(name for each in sources for name in _members(each.type))]
    hint = _how_to_quote(checker, call.name, known) or did_you_mean(call.name, [*known, *_CONSTANTS])
    if call.arguments and library.candidates(call.name, checker.dialect):
        hint = f"An operation follows its first argument: x.{call.name}(...)."
    elif call.name in ("None", "NULL", "NA", "NaN", "nan"):
        hint = "A missing value is written null."
    elif checker.dialect.strict and (this := checker.variable("self")) and call.name in _members(this.type):
        hint = f"Write self.{call.name}."
    what = "name" if call.arguments is None else "operation"
    return checker.error(f"unknown {what} {call.name!r}", call.token, hint)


def navigate(checker: Checker, source_node: Node, connector: Token, call: Call) -> Expression:
    if named := _as_type(checker, source_node, call):
        return checker.extension(named, call) or _on_type(checker, named, call)
    source = checker.check(source_node)
    if connector.startswith("?") and isinstance(source.type, CollectionType):
        source = checker.library_call("excluding", [source, tree.Literal(VOID, None)], connector)
    result = _arrow(checker, source, call) if connector.endswith("->") else _dot(checker, source, call)
    result.position = result.position or checker.source.position(call.token)
    return result


def _as_type(checker: Checker, node: Node, call: Call) -> Type | None:
    """The type that stands before `.allInstances()`."""
    if call.name not in ("allInstances", "byUseId") or node.data != "call":
        return None
    is_variable = len(node.children) == 1 and checker.variable(name_of(node.children[0]))
    if is_variable and not checker.find_type([name_of(node.children[0])]):
        return None
    return checker.resolve_type(node)


def _on_type(checker: Checker, named: Type, call: Call) -> Expression:
    if call.name == "allInstances" and not call.arguments:
        result = CollectionType(Kind.SET, named)
        if isinstance(named, Class):
            return at_pre(checker, tree.AllInstances(result, named), call)
        if isinstance(named, EnumType) and not checker.dialect.strict:
            return tree.CollectionLiteral(
                result, [tree.Literal(named, EnumValue(named, n)) for n in named.literals]
            )
    raise checker.error(f"the type {named} has no operation {call.name!r} of this form", call.token)


def at_pre(checker: Checker, expression: Expression, call: Call) -> Expression:
    if not call.at_pre:
        return expression
    if not checker.in_postcondition:
        raise checker.error("'@pre' is allowed only in a postcondition", call.token)
    return tree.AtPre(expression.type, expression)


def _dot(checker: Checker, source: Expression, call: Call) -> Expression:
    owner = source.type
    if isinstance(owner, CollectionType):
        if checker.dialect.strict and _iterates(call) and not _is_modelled(owner.element, call):
            return _arrow(checker, source, call)
        return _shorthand(checker, source, owner, call)
    if found := checker.extension(source, call):
        return found
    if call.qualifiers:
        raise checker.error(f"{call.name!r} takes no qualifier", call.qualifiers[0])
    if isinstance(owner, TupleType) and call.is_plain and (part := dict(owner.parts).get(call.name)):
        return tree.TuplePart(part, source, call.name)
    if isinstance(owner, Class):
        if call.is_plain and (feature := owner.feature(call.name)):
            return at_pre(checker, tree.FeatureRead(feature.type, source, feature), call)
        operation = owner.operation(call.name)
        if operation and (call.arguments is not None or not library.candidates(call.name, checker.dialect)):
            return at_pre(checker, _operation_call(checker, source, operation, call), call)
    if call.name in TYPE_TESTS:
        return _type_test(checker, source, call)
    if call.name == "oclIsInvalid" and checker.dialect is ECLIPSE:
        return _is_invalid(checker, source, call)
    if library.has_operation(owner, call.name, checker.dialect):
        return _library_call(checker, source, call)
    raise _unknown_member(checker, owner, call)


def _iterates(call: Call) -> bool:
    return call.arguments is not None and (call.name in library.ITERATORS or call.name == "iterate")


def _is_modelled(owner: Type, call: Call) -> bool:
    return call.body is None and call.name in _members(owner)


def _on_element(checker: Checker, element: Expression, call: Call) -> Expression:
    """A member of an iterator's unnamed element. If that is a collection itself, the arrow is implied."""
    if isinstance(element.type, CollectionType):
        applies = _iterates(call) or library.has_operation(element.type, call.name, checker.dialect)
        if checker.dialect.strict or (applies and not _is_modelled(element.type.element, call)):
            return _arrow(checker, element, call)
    return _dot(checker, element, call)


def _shorthand(checker: Checker, source: Expression, owner: CollectionType, call: Call) -> Expression:
    """`items.price` is `items->collect(each | each.price)`."""
    name = checker.fresh_name()
    element = tree.Variable(owner.element, name)
    with checker.scope({name: owner.element}):
        try:
            body = _on_element(checker, element, call)
        except PipeproofError as error:
            if call.name in library.ITERATORS or library.has_operation(owner, call.name, checker.dialect):
                error.hint = f"An operation on a collection takes an arrow: ->{call.name}(...)."
            raise
    return iteration.build(library.ITERATORS["collect"], source, [name], body)


def _arrow(checker: Checker, source: Expression, call: Call) -> Expression:
    if call.qualifiers or call.at_pre:
        raise checker.error(f"{call.name!r} takes no qualifier and no '@pre'", call.token)
    if call.name in TYPE_TESTS:
        return _type_test(checker, source, call)
    is_basic = source.type in (types.STRING, types.INTEGER, types.REAL, BOOLEAN)
    if checker.dialect.strict and is_basic and library.has_operation(source.type, call.name, checker.dialect):
        checker.warn(f"{call.name!r} on a single value is written with '.'", call.token)
        return _library_call(checker, source, call)
    is_iterator = call.name in library.ITERATORS or call.name == "iterate"
    if not isinstance(source.type, CollectionType):
        source = _as_collection(checker, source, call, is_iterator or call.name in TYPE_FILTERS)
    if is_iterator:
        return iteration.check(checker, source, call)
    if call.name in TYPE_FILTERS:
        assert isinstance(source.type, CollectionType)
        target = _type_argument(checker, call)
        return tree.TypeCall(CollectionType(source.type.kind, target), call.name, source, target)
    if not library.candidates(call.name, checker.dialect):
        raise _unknown_member(checker, source.type, call)
    return _library_call(checker, source, call)


def _as_collection(checker: Checker, source: Expression, call: Call, iterates: bool) -> Expression:
    if checker.dialect.strict:
        if source.type is VOID and call.name in TYPE_FILTERS:
            return tree.Literal(CollectionType(Kind.BAG, VOID), None)
        if source.type is VOID and not iterates:
            return tree.CollectionLiteral(CollectionType(Kind.BAG, VOID), [])
        if iterates or not _is_navigation(source):
            message = f"'->{call.name}' needs a collection, but this is {source.type}"
            raise checker.error(message, call.token, "Use '.' on a single value, or wrap it: Set{x}.")
    elif checker.dialect is not ECLIPSE and source.type is types.STRING and call.name == "size":
        raise checker.error("'->size' counts a single text as 1", call.token, "Its length is .size().")
    return tree.LibraryCall(CollectionType(Kind.SET, source.type), "oclAsSet", [source])


def _is_navigation(expression: Expression) -> bool:
    if isinstance(expression, tree.AtPre):
        return _is_navigation(expression.inner)
    if isinstance(expression, tree.LibraryCall):
        return expression.name == "[]"
    return isinstance(expression, tree.FeatureRead) and expression.feature.is_navigation


def _plain_arguments(checker: Checker, call: Call) -> list[Node]:
    if call.body is not None:
        raise checker.error(
            f"{call.name!r} is not an iterator", call.token, did_you_mean(call.name, library.ITERATORS)
        )
    return call.arguments or []


def _library_call(checker: Checker, source: Expression, call: Call) -> Expression:
    if call.at_pre or (call.name == "oclIsNew" and not checker.in_postcondition):
        what = "'@pre' does not apply to it" if call.at_pre else "it is allowed only in a postcondition"
        raise checker.error(f"{call.name!r} cannot stand here: {what}", call.token)
    arguments = [source, *map(checker.check, _plain_arguments(checker, call))]
    return checker.library_call(call.name, arguments, call.token)


def check_arguments(checker: Checker, parameters: list[tuple[str, Type]], call: Call) -> list[Expression]:
    nodes = _plain_arguments(checker, call)
    if call.arguments is None or len(nodes) != len(parameters):
        form = f"{call.name}({', '.join(f'{name} : {wanted}' for name, wanted in parameters)})"
        given = "has no parentheses" if call.arguments is None else f"has {len(nodes)} argument(s)"
        raise checker.error(f"the operation is {form}, but this call {given}", call.token)
    pairs = zip(nodes, parameters, strict=True)
    return [checker.check(node, wanted, f"the argument {name!r}") for node, (name, wanted) in pairs]


def _operation_call(checker: Checker, source: Expression, operation: Operation, call: Call) -> Expression:
    overloads = source.type.overloads(call.name) if isinstance(source.type, Class) else []
    if len(overloads) > 1:
        operation, arguments = _choose_overload(checker, overloads, call)
    else:
        arguments = check_arguments(checker, operation.parameters, call)
    if operation.result is None:
        raise checker.error(f"the operation {call.name!r} has no result", call.token)
    return tree.OperationCall(operation.result, source, operation, arguments)


def _choose_overload(
    checker: Checker, overloads: list[Operation], call: Call
) -> tuple[Operation, list[Expression]]:
    """The most specific operation that takes the arguments."""
    arguments = [checker.check(node) for node in _plain_arguments(checker, call)]
    given = [each.type for each in arguments]

    def takes(operation: Operation, offered: list[Type]) -> bool:
        wanted = [each for _, each in operation.parameters]
        return len(wanted) == len(offered) and all(map(checker.conforms, offered, wanted))

    def specificity(operation: Operation) -> int:
        return sum(takes(other, [each for _, each in operation.parameters]) for other in overloads)

    fitting = [each for each in overloads if takes(each, given)]
    if not fitting:
        raise checker.error(f"no operation {call.name!r} takes ({', '.join(map(str, given))})", call.token)
    return max(fitting, key=specificity), arguments


def _type_argument(checker: Checker, call: Call) -> Type:
    nodes = _plain_arguments(checker, call)
    if len(nodes) != 1:
        raise checker.error(f"{call.name!r} takes one type", call.token)
    return checker.resolve_type(nodes[0])


def _type_test(checker: Checker, source: Expression, call: Call) -> Expression:
    target = _type_argument(checker, call)
    if call.name != "oclAsType":
        return tree.TypeCall(BOOLEAN, call.name, source, target)
    if checker.dialect.strict and not _can_be(checker, source.type, target):
        raise checker.error(
            f"{source.type} cannot be cast to {target}, which is no subtype of it", call.token
        )
    return tree.TypeCall(target, call.name, source, target)


def _can_be(checker: Checker, actual: Type, target: Type) -> bool:
    if isinstance(actual, Class) and isinstance(target, Class):
        return any({actual, target} <= set(each.lineage()) for each in checker.model.classes.values())
    return actual is VOID or checker.conforms(target, actual)


def _is_invalid(checker: Checker, source: Expression, call: Call) -> Expression:
    """There is one undefined value. It is taken for `invalid` unless a variable or a feature holds it."""
    if isinstance(source, tree.Variable):
        return tree.Literal(BOOLEAN, False)
    suspect = source.source if isinstance(source, tree.FeatureRead) else source
    return checker.library_call("isUndefined", [suspect], call.token)


def _unknown_member(checker: Checker, owner: Type, call: Call) -> PipeproofError:
    known = [*_members(owner), *library.names_for(owner, checker.dialect), *TYPE_TESTS]
    if isinstance(owner, CollectionType):
        known += [*library.ITERATORS, "iterate", *TYPE_FILTERS]
    others = [name for name in known if name != call.name]
    hint = _how_to_quote(checker, call.name, _members(owner)) or did_you_mean(call.name, others)
    if call.name in _members(owner):
        hint = f"Write {call.name} without parentheses."
    elif isinstance(owner, Class):
        subclasses = (each for each in checker.model.classes.values() if owner in each.lineage())
        if special := next((each for each in subclasses if call.name in _members(each)), None):
            hint = f"{special} has it: cast with oclAsType({special})."
    what = (
        "operation" if call.arguments is not None else "field" if isinstance(owner, TupleType) else "property"
    )
    subject = "the row" if isinstance(owner, TupleType) and len(str(owner)) > 60 else owner
    return checker.error(f"{subject} has no {what} {call.name!r}", call.token, hint)
