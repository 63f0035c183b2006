"""The operators of pandas in OCL, and the Python that a trace has only as text: queries and lambdas."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from pipeproof.importers.knime.columns import Kind
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, joined, term, where_known
from pipeproof.ocl.printer import print_name

ANY = Kind.UNKNOWN
_ARITHMETIC = {"add": "+", "sub": "-", "subtract": "-", "mul": "*", "multiply": "*"}
_ARITHMETIC |= {"truediv": "/", "div": "/", "divide": "/"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=", "ne": "<>"}
BINARY = {*_ARITHMETIC, *_COMPARISONS, "and", "or", "xor", "pow", "power", "floordiv", "mod"}
BINARY |= {"minimum", "maximum"}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Pow: "pow",
}
_OPERATORS |= {ast.And: "and", ast.Or: "or", ast.Mod: "mod", ast.FloorDiv: "floordiv"}
_OPERATORS |= {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_CALLS = {"len": "size", "abs": "abs", "min": "min", "max": "max", "lower": "toLower", "upper": "toUpper"}
_CALLS |= {"strip": "trim", "replace": "replace", "startswith": "startsWith", "endswith": "endsWith"}


class Unrecognised(Exception):
    """The library has no words for it."""


def field_term(name: str) -> Term:
    text = print_name(name)
    return Term(f"self.{text}" if name == "self" else text, ANY)


def binary(method: str, left: Term, right: Term) -> Term:
    if method in _ARITHMETIC:
        return as_number(left).op(_ARITHMETIC[method], as_number(right), ANY)
    if method in _COMPARISONS:
        test = left.op(_COMPARISONS[method], right)
        return test if test.is_known else where_known(test, left, right)
    if method in ("and", "or", "xor"):
        return left.op(method, right)
    if method in ("floordiv", "mod"):
        whole = left.op("/", right, ANY).call("floor", ANY)
        return whole if method == "floordiv" else left.op("-", right.op("*", whole, ANY), ANY)
    return left.call(method[:3], ANY, right)


def as_number(value: Term) -> Term:
    return cases([(value, term(1))], term(0), ANY) if value.kind is Kind.BOOLEAN else value


def of_query(text: str) -> Term:
    """The text of `query` or `eval`, unless it names a variable of the script."""
    names = {f"_odd{place}": name for place, name in enumerate(re.findall("`([^`]*)`", text))}
    for alias, name in names.items():
        text = text.replace(f"`{name}`", alias)
    # In pandas, `&` and `|` bind as `and` and `or` do.
    words = {"&": " and ", "|": " or "}
    text = re.sub(r""""[^"]*"|'[^']*'|[&|]""", lambda found: words.get(found[0], found[0]), text)

    def field(node: ast.expr) -> Term | None:
        return field_term(names.get(node.id, node.id)) if isinstance(node, ast.Name) else None

    return _translated(_parsed(text), field)


def of_lambda(code: str, cell: Term | None) -> Term:
    """The lambda that a call ends with. It takes a cell, or else a row."""
    call = _parsed(code)
    given = [*call.args, *(each.value for each in call.keywords)] if isinstance(call, ast.Call) else []
    function = next((each for each in given if isinstance(each, ast.Lambda)), None)
    if function is None:
        raise Unrecognised
    parameter = function.args.args[0].arg

    def field(node: ast.expr) -> Term | None:
        match node:
            case ast.Name(id=name) if name == parameter:
                return cell
            case ast.Subscript(ast.Name(id=name), ast.Constant(value=key)) | ast.Attribute(
                ast.Name(id=name), key
            ):
                return field_term(str(key)) if name == parameter and cell is None else None
        return None

    return _translated(function.body, field)


def _parsed(text: str) -> ast.expr:
    try:
        return ast.parse(f"({text})", mode="eval").body
    except SyntaxError:
        raise Unrecognised from None


def _translated(root: ast.expr, field: Callable[[ast.expr], Term | None]) -> Term:
    def translate(node: ast.expr) -> Term:
        if found := field(node):
            return found
        match node:
            case ast.Constant(value=bool() | int() | float() | str() | None as value):
                return NULL if value is None else term(value)
            case ast.UnaryOp(operator, inner):
                return translate(inner).prefixed("-" if isinstance(operator, ast.USub) else "not ")
            case ast.BinOp(left, operator, right):
                return binary(_OPERATORS[type(operator)], translate(left), translate(right))
            case ast.BoolOp(operator, values):
                return joined(_OPERATORS[type(operator)], map(translate, values))
            case ast.IfExp(test, value, otherwise):
                return cases([(translate(test), translate(value))], translate(otherwise), ANY)
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                if isinstance(right, ast.List | ast.Tuple | ast.Set):
                    found = joined("or", (translate(left).op("=", translate(each)) for each in right.elts))
                else:
                    found = translate(right).call("contains", Kind.BOOLEAN, translate(left))
                return found if isinstance(operator, ast.In) else found.prefixed("not ")
            case ast.Compare(left, operators, rest):
                sides = [translate(each) for each in (left, *rest)]
                return joined(
                    "and", map(binary, (_OPERATORS[type(each)] for each in operators), sides, sides[1:])
                )
            case ast.Call(ast.Name(id=name), [first, *rest], []) | ast.Call(
                ast.Attribute(first, name), rest, []
            ):
                return translate(first).call(_CALLS[name], ANY, *map(translate, rest))
        raise Unrecognised

    return translate(root)
