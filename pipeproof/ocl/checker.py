"""The type checker: from syntax to the typed tree. Names and calls are resolved in `calls`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from lark import Token

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.ocl import calls, library, tree, types
from pipeproof.ocl.dialect import ECLIPSE, STANDARD, Dialect
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.limits import MAX_INTEGER_DIGITS
from pipeproof.ocl.model import Model
from pipeproof.ocl.parser import Node, Source, name_of, parse_expression, unescape
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import BOOLEAN, INTEGER, CollectionType, Kind, TupleType, Type
from pipeproof.ocl.values import UNLIMITED, EnumValue


def compile_expression(
    text: str,
    origin: Position,
    model: Model,
    variables: Mapping[str, Type],
    *,
    expected: Type | None = None,
    dialect: Dialect = STANDARD,
    implicit: Sequence[str] = (),
    in_postcondition: bool = False,
) -> Expression:
    """Parses and checks an expression. Bare names may be members of `self` or of `implicit` variables."""
    syntax = parse_expression(text, origin, dialect)
    checker = Checker(syntax.source, model, variables, dialect, implicit, in_postcondition=in_postcondition)
    return checker.check(syntax.tree, expected)


class Checker:
    """Has one method for each rule of the grammar that is an expression."""

    def __init__(
        self,
        source: Source,
        model: Model,
        variables: Mapping[str, Type],
        dialect: Dialect = STANDARD,
        implicit: Sequence[str] = (),
        *,
        in_postcondition: bool = False,
    ) -> None:
        self.source = source
        self.model = model
        self.variables = variables
        self.dialect = dialect
        self.in_postcondition = in_postcondition
        self.locals: dict[str, Type] = {}
        # The variables whose members can be named bare, innermost last.
        self.implicit = [*(["self"] if "self" in variables else []), *reversed(implicit)]
        self.error = source.error

    def check(self, node: Node, expected: Type | None = None, role: str = "this expression") -> Expression:
        method: Callable[..., Expression] = getattr(self, f"_{node.data}")
        expression = method(node, *node.children)
        expression.position = expression.position or self.source.position(node)
        return expression if expected is None else self.require(expression, expected, node, role)

    def require(self, expression: Expression, expected: Type, at: Node | Token, role: str) -> Expression:
        if self.conforms(expression.type, expected):
            return expression
        if converted := self._convert(expression, expected, at):
            return converted
        raise self.error(f"{role} must be {expected}, but it is {expression.type}", at)

    def _convert(self, expression: Expression, expected: Type, at: Node | Token) -> Expression | None:
        """Eclipse lets any kind of collection fill a many-valued feature."""
        actual = expression.type
        if self.dialect is not ECLIPSE or not isinstance(expected, CollectionType):
            return None
        if isinstance(actual, CollectionType) and self.conforms(actual.element, expected.element):
            return self.library_call(f"as{expected.kind}", [expression], at)
        return None

    def conforms(self, actual: Type, wanted: Type) -> bool:
        return types.conforms(actual, wanted, strict=self.dialect.strict)

    def join(self, found: Sequence[Type], at: Node | Token, role: str) -> Type:
        common = types.common_type(found, strict=self.dialect.strict)
        if common is None:
            raise self.error(f"{role} have no common type: {', '.join(dict.fromkeys(map(str, found)))}", at)
        return common

    def warn(self, message: str, at: Node | Token) -> None:
        """Only USE's shell shows warnings."""

    def extension(self, source: Expression | Type | None, call: calls.Call) -> Expression | None:
        """Lets a modelling language give its own meaning to a call, before OCL's rules are tried."""
        return None

    def variable(self, name: str) -> tree.Variable | None:
        found = self.locals.get(name) or self.variables.get(name)
        return tree.Variable(found, name) if found else None

    @contextmanager
    def scope(self, declared: Mapping[str, Type], implicit: Sequence[str] = ()) -> Iterator[None]:
        outer = self.locals, self.implicit
        self.locals, self.implicit = {**self.locals, **declared}, [*self.implicit, *implicit]
        try:
            yield
        finally:
            self.locals, self.implicit = outer

    def fresh_name(self) -> str:
        number = 1
        while self.variable(name := f"each{number}") or name in self.source.text:
            number += 1
        return name

    def find_type(self, path: list[str]) -> Type | None:
        built_in = types.PRIMITIVES.get(path[-1])
        if self.dialect.strict:
            return (built_in or self.model.find_type(path)) if len(path) == 1 else None
        return self.model.find_type(path) or built_in or _ECLIPSE_TYPES.get(path[-1])

    def resolve_type(self, node: Node) -> Type:
        """The type that a node names, whether it was parsed as a type or as an expression."""
        if node.data == "collection_type":
            return CollectionType(Kind(node.children[0].children[0]), self.resolve_type(node.children[1]))
        if node.data == "tuple_type":
            return TupleType(tuple(self.parameters(node)))
        if node.data not in ("named_type", "call") or not all(
            isinstance(each, Token) for each in node.children
        ):
            raise self.error("expected the name of a type", node)
        path = [name_of(token) for token in node.children]
        if found := self.find_type(path):
            return found
        known = [*types.PRIMITIVES, *self.model.classes, *self.model.enums]
        raise self.error(f"there is no type {'::'.join(path)!r}", node, did_you_mean(path[-1], known))

    def parameters(self, node: Node) -> list[tuple[str, Type]]:
        declared: dict[str, Type] = {}
        for name, type_node in (child.children for child in node.children):
            if name_of(name) in declared:
                raise self.error(f"{name_of(name)!r} is declared twice", name)
            declared[name_of(name)] = self.resolve_type(type_node)
        return list(declared.items())

    def library_call(self, name: str, arguments: list[Expression], at: Node | Token) -> Expression:
        found = library.resolve(name, [each.type for each in arguments], self.dialect)
        if found is None:
            raise self._misfit(name, arguments, at)
        definition, result = found
        position = self.source.position(at)
        return tree.LibraryCall(result, definition.name, arguments, definition=definition, position=position)

    def _misfit(self, name: str, arguments: list[Expression], at: Node | Token) -> PipeproofError:
        given = [each.type for each in arguments]
        if name in self.dialect.precedence or name in ("not", "neg"):
            symbol = "-" if name == "neg" else name
            hint = _CONVERT if types.STRING in given and {INTEGER, types.REAL} & set(given) else None
            hint = "'not' binds tightly: write not (a = b)." if name == "not" else hint
            return self.error(f"{symbol!r} does not apply to {' and '.join(map(str, given))}", at, hint)
        forms = dict.fromkeys(each.usage(name) for each in library.candidates(name, self.dialect))
        message = f"{given[0]} has no operation {name}({', '.join(map(str, given[1:]))})"
        return self.error(message, at, f"There is {', '.join(forms)}." if forms else None)

    def _integer(self, node: Node, digits: Token) -> Expression:
        if len(digits) > MAX_INTEGER_DIGITS:
            raise self.error(f"this integer has more than {MAX_INTEGER_DIGITS:,} digits", node)
        if self.dialect.strict and int(digits) not in INT32:
            raise self.error("this integer does not fit USE's 32 bits", node, "Write it as a Real.")
        return tree.Literal(INTEGER, int(digits))

    def _real(self, node: Node, digits: Token) -> Expression:
        return tree.Literal(types.REAL, float(digits))

    def _unlimited(self, node: Node) -> Expression:
        return tree.Literal(types.UNLIMITED_NATURAL, UNLIMITED)

    def _string(self, node: Node, *pieces: Token) -> Expression:
        if len(pieces) > 1 and self.dialect is not ECLIPSE:
            raise self.error(
                "one string follows another", pieces[1], "A quote inside a string is written \\'."
            )
        try:
            return tree.Literal(types.STRING, "".join(unescape(each[1:-1], self.dialect) for each in pieces))
        except ValueError as error:
            raise self.error(str(error), node) from None

    def _bare_literal(self, node: Node, token: Token) -> Expression:
        name, enums = name_of(token), self.model.enums.values()
        for enum in enums:
            if name in enum.literals:
                return tree.Literal(enum, EnumValue(enum, name))
        hint = did_you_mean(name, [literal for enum in enums for literal in enum.literals])
        raise self.error(f"no enumeration has a literal {name!r}", node, hint)

    def _parenthesized(self, node: Node, inner: Node) -> Expression:
        return self.check(inner)

    def _collection_type(self, node: Node, *children: Any) -> Expression:
        raise self.error("expected a value, but this is a type", node, "A literal has braces: Set{1, 2}.")

    _tuple_type = _collection_type

    def _declaration(self, node: Node, *children: Any) -> Expression:
        raise self.error("a variable cannot be declared here", node)

    def _operand(self, node: Node) -> Expression:
        if node.data == "let" and self.dialect.strict:
            raise self.error("a 'let' needs parentheses to be an operand", node)
        return self.check(node)

    def _unary(self, node: Node, operator: Token, operand: Node) -> Expression:
        argument = self._operand(operand)
        if operator == "+":
            return self.require(argument, types.REAL, operand, "the operand of '+'")
        return self.library_call("neg" if operator == "-" else "not", [argument], operator)

    def _operators(self, node: Node, first: Node, *rest: Any) -> Expression:
        """Groups a flat chain by precedence, each level to the left."""
        precedence = self.dialect.precedence
        operands = [self._operand(first)]
        waiting: list[Token] = []

        def reduce(down_to: int) -> None:
            while waiting and precedence[waiting[-1]] >= down_to:
                operands[-2:] = [self._binary(waiting.pop(), *operands[-2:])]

        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            reduce(precedence[operator])
            waiting.append(operator)
            operands.append(self._operand(operand))
        reduce(0)
        return operands[0]

    def _binary(self, operator: Token, left: Expression, right: Expression) -> Expression:
        if self.dialect.strict and operator in ("=", "<>") and not _comparable(left.type, right.type):
            self.warn(f"{left.type} and {right.type} are never equal", operator)
        return self.library_call(str(operator), [left, right], operator)

    def _conditional(self, node: Node, test: Node, then_node: Node, *rest: Node) -> Expression:
        if len(rest) > 1 and self.dialect.strict:
            raise self.error("USE has no 'elseif'", rest[0], "Write 'else if', with a further 'endif'.")
        condition = self.check(test, BOOLEAN, "the condition of 'if'")
        then = self.check(then_node)
        otherwise = self.check(rest[0]) if len(rest) == 1 else self._conditional(node, *rest)
        common = self.join([then.type, otherwise.type], node, "the branches of 'if'")
        return tree.If(common, condition, then, otherwise)

    def _let(self, node: Node, first: Node, *rest: Node) -> Expression:
        token, type_node, value_node = first.children
        name, declared = name_of(token), type_node and self.resolve_type(type_node)
        value = self.check(value_node, declared, f"the value of {name!r}")
        with self.scope({name: declared or value.type}):
            body = self.check(rest[0]) if len(rest) == 1 else self._let(node, *rest)
        return tree.Let(body.type, name, value, body, declared=declared)

    def _range(self, node: Node, *ends: Node) -> Expression:
        first, last = (self.check(end, INTEGER, "the end of a range") for end in ends)
        return tree.Range(INTEGER, first, last)

    def _collection(self, node: Node, head: Node, *item_nodes: Node) -> Expression:
        if head.data == "kind":
            items = [self.check(item) for item in item_nodes]
            element = self.join([item.type for item in items], node, "the elements")
            declared: Type = CollectionType(Kind(head.children[0]), element)
        else:
            declared = self.resolve_type(head)
            assert isinstance(declared, CollectionType)
            items = [self.check(item, declared.element, "an element") for item in item_nodes]
        return self.collection_literal(declared, items, node)

    def collection_literal(self, declared: Type, items: list[Expression], at: Node | Token) -> Expression:
        if not isinstance(declared, CollectionType) or declared.kind is Kind.COLLECTION:
            raise self.error("expected Set, Bag, Sequence or OrderedSet", at)
        return tree.CollectionLiteral(declared, items)

    def _tuple(self, node: Node, *part_nodes: Node) -> Expression:
        parts: dict[str, Expression] = {}
        declared = []
        for token, value_node in (part.children for part in part_nodes):
            name = name_of(token)
            if name in parts:
                raise self.error(f"the tuple has two parts called {name!r}", token)
            part_type, value_node = self._split_part(token, value_node)
            parts[name] = self.check(value_node, part_type, f"the part {name!r}")
            declared.append((name, part_type or parts[name].type))
        return tree.TupleLiteral(TupleType(tuple(declared)), parts)

    def _split_part(self, name: Token, node: Node) -> tuple[Type | None, Node]:
        """`a : T = x` was parsed like `a : x`, with the comparison `T = x` as its value."""
        if node.data != "operators" or node.children[1] != "=":
            return None, node
        try:
            declared = self.resolve_type(node.children[0])
        except PipeproofError:
            return None, node
        if self.variable(str(declared)):
            return None, node
        value = node.children[2:]
        return declared, value[0] if len(value) == 1 else type(node)("operators", value, node.meta)

    def _call(self, node: Node, *children: Any) -> Expression:
        return calls.bare(self, calls.Call.read(node, self.source))

    def _navigation(self, node: Node, source: Node, connector: Token, member: Node) -> Expression:
        if connector.startswith("?") and self.dialect.strict:
            raise self.error("USE has no safe navigation", connector)
        return calls.navigate(self, source, connector, calls.Call.read(member, self.source))


_CONVERT = "Convert one side with toString(), toInteger() or toReal()."
_ECLIPSE_TYPES: dict[str, Type] = {
    **dict.fromkeys(["OclElement", "EObject", "EJavaObject"], types.ANY),
    **dict.fromkeys(["EInt", "ELong", "EShort", "EBigInteger", "EIntegerObject"], INTEGER),
    **dict.fromkeys(["EDouble", "EFloat", "EBigDecimal", "EDoubleObject"], types.REAL),
    **dict.fromkeys(["EBoolean", "EBooleanObject"], BOOLEAN),
    "EString": types.STRING,
    "OclInvalid": types.VOID,
}


def _comparable(left: Type, right: Type) -> bool:
    if isinstance(left, CollectionType) and isinstance(right, CollectionType):
        return left.kind == right.kind or Kind.COLLECTION in (left.kind, right.kind)
    return types.ANY in (left, right) or types.common_type([left, right]) is not types.ANY
