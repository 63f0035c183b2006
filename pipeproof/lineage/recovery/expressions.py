"""What a script computes from columns, as OCL over the row."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from pipeproof.importers.knime.columns import Kind
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, joined, term, where_known
from pipeproof.lineage.nodes import Node, Opaque
from pipeproof.lineage.recovery.terms import (
    ANY,
    BINARY,
    Unrecognised,
    as_number,
    binary,
    field_term,
    of_lambda,
)

_LONGEST = 2000
_FUNCTIONS = {
    **{"abs": "abs", "absolute": "abs", "sqrt": "sqrt", "exp": "exp", "log": "ln", "log10": "log10"},
    **{"floor": "floor", "ceil": "ceil", "sign": "sign"},
    **{"str.lower": "toLower", "str.upper": "toUpper", "str.strip": "trim", "str.len": "size"},
    **{f"dt.{part}": part for part in ("year", "month", "day", "hour", "minute", "second")},
    **{"dt.dayofyear": "dayOfYear", "dt.day_of_year": "dayOfYear"},
}
AS_THEY_ARE = {"copy", "values", "to_numpy", "array", "asarray", "ravel", "Series", "str", "dt", "to_frame"}


def operand(node: Node) -> Node:
    """What a method or function works on."""
    if not node.inputs:
        raise Unrecognised
    return node.inputs[0]


def plain(value: Any) -> Any:
    """A constant as a model holds it, in which NaN is missing."""
    if isinstance(value, Node):
        if value.value is None:
            raise Unrecognised
        value = value.value
    if isinstance(value, Opaque) and value.name in ("<NA>", "NaT"):
        return None
    if not isinstance(value, bool | int | float | str | None):
        raise Unrecognised
    return None if isinstance(value, float) and math.isnan(value) else value


def is_everything(key: object) -> bool:
    return key == slice(None)


def column_read(node: Node) -> tuple[Node, str] | None:
    """The table and the name, where the value is a column as it stands."""
    while node.method in AS_THEY_ARE and node.inputs:
        node = operand(node)
    key = node.get("key")
    if node.method == "loc.__getitem__" and isinstance(key, tuple):
        key = key[1]  # where it picks rows too, it is what is assigned to those rows
    elif node.method != "__getitem__":
        return None
    table = operand(node)
    return (table, str(key)) if table.kind == "frame" and isinstance(key, str | int) else None


def expression(value: Any) -> Term:
    """A comparison is false on a missing cell, as in pandas."""
    if not isinstance(value, Node) or value.kind == "value":
        constant = plain(value)
        if isinstance(constant, float) and math.isinf(constant):
            raise Unrecognised
        return NULL if constant is None else term(constant)
    if found := column_read(value):
        return field_term(found[1])
    translated = _call(value)
    if len(translated.text) > _LONGEST:
        raise Unrecognised
    return translated


def _call(node: Node) -> Term:
    method = node.method.strip("_")
    if node.operation.call == "numpy.where":
        return choice(node.get("condition"), node.get("x"), node.get("y"))
    if node.operation.call == "numpy.select":
        pairs = zip(node.get("condlist"), node.get("choicelist"), strict=True)
        branches = [(expression(test), expression(value)) for test, value in pairs]
        return cases(branches, expression(node.get("default", default=0)), ANY)
    if node.operation.call.startswith("numpy.") and method in BINARY and "other" not in node.arguments:
        return binary(method, expression(node.get("x1", "x")), expression(node.get("x2", "y")))
    if method in ("any", "all", "sum") and node.get("axis") in (1, "columns"):
        return _across(node, method)
    if method in ("apply", "map") and isinstance(node.get("func", "arg"), Opaque):
        is_of_rows = operand(node).kind == "frame"
        return of_lambda(node.operation.code, None if is_of_rows else expression(operand(node)))
    own = expression(operand(node))
    if method in BINARY or (method[:1] == "i" and method[1:] in BINARY):
        return binary(method if method in BINARY else method[1:], own, expression(node.get("other")))
    if method[:1] == "r" and method[1:] in BINARY:
        return binary(method[1:], expression(node.get("other")), own)
    if method in _FUNCTIONS:
        return own.call(_FUNCTIONS[method], ANY)
    if method in AS_THEY_ARE:
        return own
    if method not in _METHODS:
        raise Unrecognised
    return _METHODS[method](node, own)


def choice(test: Any, value: Any, otherwise: Any) -> Term:
    return cases([(expression(test), expression(value))], expression(otherwise), ANY)


def _among(own: Term, values: Any) -> Term:
    if not isinstance(values, list) or not values:
        raise Unrecognised
    return joined("or", (own.op("=", expression(each)) for each in values))


def _between(node: Node, own: Term) -> Term:
    inclusive = node.get("inclusive", default="both")
    low = own.op(">=" if inclusive in ("both", "left") else ">", expression(node.get("left")))
    high = own.op("<=" if inclusive in ("both", "right") else "<", expression(node.get("right")))
    return where_known(low.op("and", high), own)


def _clipped(node: Node, own: Term) -> Term:
    for name, bound in (
        ("max", node.get("lower", "a_min", "min")),
        ("min", node.get("upper", "a_max", "max")),
    ):
        own = own if bound is None else own.call(name, ANY, expression(bound))
    return own


def _converted(node: Node, own: Term) -> Term:
    wanted = type_name(node.get("dtype"))
    if own.kind is Kind.BOOLEAN and wanted in ("integer", "double"):
        return as_number(own)
    if wanted != "double":
        raise Unrecognised
    return own


def _across(node: Node, method: str) -> Term:
    """A sum of some columns, or whether any or all of them are missing."""
    inner = operand(node)
    fields = [field_term(name) for name in inner.names]
    if method == "sum":
        return joined("+", (cases([(each.is_missing, term(0))], each, ANY) for each in fields), ANY)
    if inner.method not in ("isna", "isnull", "notna", "notnull"):
        raise Unrecognised
    symbol = "<>" if inner.method.startswith("not") else "="
    return joined("or" if method == "any" else "and", (each.op(symbol, NULL) for each in fields))


def _text_test(name: str) -> Callable[[Node, Term], Term]:
    def test(node: Node, own: Term) -> Term:
        pattern = plain(node.get("pat"))
        if name == "contains" and node.get("regex", default=True) and re.search(r"[^\w ]", pattern):
            return where_known(own.call("matches", Kind.BOOLEAN, f"(?s).*({pattern}).*"), own)
        return where_known(own.call(name, Kind.BOOLEAN, pattern), own)

    return test


_METHODS: dict[str, Callable[[Node, Term], Term]] = {
    "invert": lambda node, own: own.prefixed("not "),
    "neg": lambda node, own: own.prefixed("-"),
    **dict.fromkeys(("isna", "isnull", "isnan"), lambda node, own: own.is_missing),
    **dict.fromkeys(("notna", "notnull"), lambda node, own: own.op("<>", NULL)),
    "isin": lambda node, own: _among(own, node.get("values")),
    "between": _between,
    "clip": _clipped,
    "astype": _converted,
    "log1p": lambda node, own: own.op("+", 1, ANY).call("ln", ANY),
    "log2": lambda node, own: own.call("ln", ANY).op("/", math.log(2), ANY),
    "square": lambda node, own: own.op("*", own, ANY),
    "fillna": lambda node, own: cases([(own.is_missing, expression(node.get("value")))], own, ANY),
    "where": lambda node, own: choice(node.get("cond"), operand(node), node.get("other")),
    "mask": lambda node, own: choice(node.get("cond"), node.get("other"), operand(node)),
    "str.contains": _text_test("contains"),
    "str.startswith": _text_test("startsWith"),
    "str.endswith": _text_test("endsWith"),
    "str.replace": lambda node, own: own.call(
        "replaceAll" if node.get("regex") else "replace", ANY, plain(node.get("pat")), plain(node.get("repl"))
    ),
    **dict.fromkeys(
        ("dt.dayofweek", "dt.weekday", "dt.day_of_week"),
        lambda node, own: own.call("dayOfWeek", ANY).op("-", 1, ANY),
    ),
}


def type_name(dtype: object) -> str:
    """What a model calls the argument of `astype`."""
    spelled = (dtype.name if isinstance(dtype, Opaque) else str(dtype)).lower()
    names = {"int": "integer", "float32": "float", "float": "double", "str": "string", "bool": "boolean"}
    names |= {"datetime": "dateTime", "category": "category"}
    found = next((name for part, name in names.items() if part in spelled), None)
    if found is None:
        raise Unrecognised
    return found
