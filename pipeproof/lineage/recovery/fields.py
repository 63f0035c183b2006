"""How a column is computed, as transformations of one field."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise
from typing import Any

from pipeproof.lineage.nodes import Node, Opaque, decoded
from pipeproof.lineage.recovery.expressions import (
    AS_THEY_ARE,
    column_read,
    expression,
    operand,
    plain,
    type_name,
)
from pipeproof.lineage.recovery.terms import Unrecognised
from pipeproof.lineage.snapshots import Snapshots

Call = tuple[str, dict[str, Any]]
"""A transformation and its arguments, in which a `Node` stands for the name of its table."""

_STATISTICS = {"mean": "mean", "median": "median", "min": "min", "max": "max", "mode": "mostFrequent"}
_STRATEGIES = {"mean": "mean", "median": "median", "most_frequent": "mostFrequent"}
_SCALERS: dict[str, dict[str, Any]] = {
    "StandardScaler": {"using": "zScore", "ddof": 0},
    "MinMaxScaler": {"using": "minMax"},
    "RobustScaler": {"using": "robust"},
    "MaxAbsScaler": {"using": "maxAbs"},
}
_WIDENING: Call = ("cast", {"type": "double"})
MOST_CATEGORIES = 200


class Fields:
    """Reads the calls on the columns of `table`. Unless `is_general`, a statistic is taken for a constant."""

    def __init__(self, snapshots: Snapshots, table: Node, is_general: bool) -> None:
        self.snapshots, self.table, self.is_general = snapshots, table, is_general

    def assignment(self, target: str, value: Any, name: str | None = None) -> list[Call]:
        """What sets a field to a value, or to the column `name` of a value."""
        try:
            source, calls = self._chain(value, name)
        except Unrecognised:
            source, calls = None, []
        calls = [each for each in calls if each != _WIDENING] or calls
        if source == target and not calls:
            return []
        if source is None or not calls:
            return [("derive", {"derived": target, "expression": expression(value).text})]
        (kind, arguments), *rest = calls
        first = {"field": source, **arguments, **({"derived": target} if source != target else {})}
        if kind == "derive":
            first = {"derived": target, **arguments}
        return [(kind, first), *((kind, {"field": target, **arguments}) for kind, arguments in rest)]

    def of_table(self, node: Node, names: Iterable[str]) -> list[Call]:
        """A method of a whole frame, on some of its fields."""
        calls = ((name, self._calls(node, name)) for name in names)
        return [(kind, {"field": name, **arguments}) for name, some in calls for kind, arguments in some]

    def _chain(self, node: Any, name: str | None) -> tuple[str, list[Call]]:
        """The field that is read, and what is done to it in turn."""
        if not isinstance(node, Node) or node.kind == "value":
            raise Unrecognised
        if found := column_read(node):
            return found[1], []
        name = name if name is not None else node.names[0]
        if node.kind == "frame" and (node == self.table or node.method.endswith("__getitem__")):
            return name, []
        if standardised := self._standardised(node):
            source, calls = self._chain(standardised[0], name)
            return source, [*calls, standardised[1]]
        inner = operand(node)
        is_in_place = len(inner.names) == len(node.names) and name in node.names
        inner_name = inner.names[node.names.index(name)] if is_in_place else name
        try:
            source, calls = self._chain(inner, inner_name)
        except Unrecognised:
            source, calls = inner_name, [("derive", {"expression": expression(inner).text})]
        is_as_it_was = node.method in AS_THEY_ARE or node.method in ("DataFrame", "reshape", "flatten")
        return source, calls if is_as_it_was else [*calls, *self._calls(node, source)]

    def _calls(self, node: Node, name: str) -> list[Call]:
        if node.fit and node.method in ("transform", "fit_transform"):
            return self._transformed(node, name)
        if node.method not in _RULES:
            raise Unrecognised
        return _RULES[node.method](self, node, name)

    def _filled(self, node: Node, name: str) -> list[Call]:
        value = node.get("value")
        if method := node.get("method"):
            return [("impute", {"using": "next" if method.startswith("b") else "previous", "ends": "leave"})]
        if isinstance(value, dict):
            if name not in value:
                return []
            value = value[name]
        if self.is_general and (learnt := self._learnt(value)):
            return [("impute", learnt)]
        return [("impute", {"value": plain(value)})]

    def _learnt(self, value: Any) -> dict[str, Any] | None:
        if not isinstance(value, Node):  # text is not traced, but the script would spell a constant
            script = self.snapshots.trace.script_text
            is_spelled = not isinstance(value, str) or f'"{value}"' in script or f"'{value}'" in script
            return None if is_spelled else {"using": "mostFrequent", "ties": "smallest"}
        while value.method.endswith("__getitem__") or value.method in AS_THEY_ARE:
            value = operand(value)
        method = value.get("func") if value.method == "transform" else value.method
        if not isinstance(method, str) or method not in _STATISTICS:
            return None
        learnt = {"using": _STATISTICS[method], **({"ties": "smallest"} if method == "mode" else {})}
        grouping = next(
            (each for each in value.lineal() if each.kind == "frame" or each.method == "groupby"), None
        )
        if grouping and grouping.method == "groupby":
            return {**learnt, "groupBy": grouping.get("by")}
        return learnt | self._teacher(operand(value))

    def _teacher(self, learnt_from: Node) -> dict[str, Any]:
        if learnt_from.frame.row_set == self.table.frame.row_set:
            return {}
        teachers = (each for each in (learnt_from, *learnt_from.lineal()) if each.frame.table)
        return {"learnFrom": next((each for each in teachers if each.frame.variable), learnt_from)}

    def _standardised(self, node: Node) -> tuple[Node, Call] | None:
        """`(x - x.mean()) / x.std()` and `(x - x.min()) / (x.max() - x.min())`."""
        spread = node.get("other")
        if not (self.is_general and node.method == "__truediv__" and isinstance(spread, Node)):
            return None
        shifted = operand(node)
        centre = shifted.get("other") if shifted.method == "__sub__" else None
        if not isinstance(centre, Node) or centre.method not in ("mean", "min"):
            return None
        how: dict[str, Any] = {"using": "zScore", "ddof": spread.get("ddof", default=1)}
        how = {"using": "minMax"} if centre.method == "min" else how
        return operand(shifted), (
            "normalize",
            {**how, "ifConstant": "missing", **self._teacher(operand(centre))},
        )

    def _transformed(self, node: Node, name: str) -> list[Call]:
        assert node.fit
        kind, given = node.fit.estimator.rpartition(".")[2], decoded(node.fit.parameters, lambda *_: None)
        taught = node.fit.feature_frame
        teacher = {} if taught is None else self._teacher(Node(node.graph, taught))
        if kind in _SCALERS:
            bounds = given.get("feature_range", [0, 1])
            scale = {} if list(bounds) == [0, 1] else {"min": bounds[0], "max": bounds[1]}
            return [("normalize", {**_SCALERS[kind], **scale, **teacher})]
        if kind == "SimpleImputer" and given.get("strategy") == "constant":
            return [("impute", {"value": plain(given.get("fill_value")) or 0})]
        if kind == "SimpleImputer" and given.get("strategy") in _STRATEGIES:
            return [("impute", {"using": _STRATEGIES[given["strategy"]], **teacher})]
        snapshot = self.snapshots.of(teacher.get("learnFrom", self.table).id)
        is_encoder = kind in ("LabelEncoder", "OrdinalEncoder") and snapshot and name in snapshot.names
        if not (snapshot and is_encoder and (values := snapshot.distinct(name, MOST_CATEGORIES))):
            raise Unrecognised
        return [
            ("mapping", {"map": {plain(each): code for code, each in enumerate(values)}, "type": "integer"})
        ]

    def _mapped(self, node: Node, name: str) -> list[Call]:
        given = node.get("arg", "func", "to_replace")
        if isinstance(given, dict) and all(isinstance(each, dict) for each in given.values()):
            given = given.get(name, {})
        elif node.method == "replace" and "value" in node.arguments:
            given, value = given.get(name, []) if isinstance(given, dict) else given, node.get("value")
            old = given if isinstance(given, list) else [given]
            given = dict(
                zip(map(plain, old), value if isinstance(value, list) else [value] * len(old), strict=False)
            )
        if not isinstance(given, dict) or node.get("regex"):
            raise Unrecognised
        pairs = {plain(key): plain(value) for key, value in given.items()}
        gaps = {"mapMissingTo": pairs.pop(None)} if None in pairs else {}
        if not pairs:
            return [("impute", {"value": gaps["mapMissingTo"]})] if gaps else []
        default = {"default": None} if node.method == "map" else {}
        retyped = _type_of(pairs.values())
        keeps_type = retyped in (None, _type_of(pairs)) or (node.method == "replace" and not self.is_general)
        return [("mapping", {"map": pairs, **default, **gaps, **({} if keeps_type else {"type": retyped})})]

    def _clipped(self, node: Node, name: str) -> list[Call]:
        """Fences are known by their values, however the script computed them."""
        snapshot = self.snapshots.of(self.table.id)
        quartiles = snapshot.quartiles(name) if snapshot and self.is_general else None
        low, high = plain(node.get("lower", "a_min")), plain(node.get("upper", "a_max"))
        if not quartiles or low is None or high is None or quartiles[0] == quartiles[1]:
            raise Unrecognised
        spread = quartiles[1] - quartiles[0]
        below, above = (quartiles[0] - low) / spread, (high - quartiles[1]) / spread
        if below <= 0 or not all(math.isclose(each, round(below * 4) / 4) for each in (below, above)):
            raise Unrecognised
        return [("replaceOutliers", {"multIqr": round(below * 4) / 4})]


def _type_of(values: Iterable[object]) -> str | None:
    classes = {type(each) for each in values if each is not None}
    if classes and classes <= {int, float}:
        return "double" if float in classes else "integer"
    return "boolean" if classes == {bool} else "string" if classes else None


def _cast(fields: Fields, node: Node, name: str) -> list[Call]:
    dtype = node.get("dtype")
    if isinstance(dtype, dict) and name not in dtype:
        return []
    type = type_name(dtype[name] if isinstance(dtype, dict) else dtype)
    details = {"integer": {"rounding": "truncate"}, "string": {"booleans": "title"}}.get(type, {})
    return [] if type == "category" else [("cast", {"type": type, **details})]


def _parsed(type: str) -> Callable[[Fields, Node, str], list[Call]]:
    def rule(fields: Fields, node: Node, name: str) -> list[Call]:
        format = {"format": node.get("format")} if "%" in (node.get("format") or "") else {}
        return [
            (
                "cast",
                {"type": type, **format, **({"default": None} if node.get("errors") == "coerce" else {})},
            )
        ]

    return rule


def _interpolated(fields: Fields, node: Node, name: str) -> list[Call]:
    if node.get("method", default="linear") != "linear" or node.get("limit"):
        raise Unrecognised
    direction = node.get("limit_direction", default="forward")
    between: Call = ("impute", {"using": "interpolation", "ends": "leave"})
    if node.get("limit_area") == "inside":
        return [between]
    if direction == "both":
        return [("impute", {"using": "interpolation"})]
    return [between, ("impute", {"using": "previous" if direction == "forward" else "next", "ends": "leave"})]


def _binned(fields: Fields, node: Node, name: str) -> list[Call]:
    edges, labels, is_right = node.get("bins"), node.get("labels"), node.get("right", default=True)
    if not isinstance(edges, list) or labels is None or isinstance(labels, Opaque):
        raise Unrecognised
    labels = list(map(plain, labels or range(len(edges) - 1)))
    bins: dict[Any, list[str]] = {}
    for place, (label, (low, high)) in enumerate(zip(labels, pairwise(map(plain, edges)), strict=True)):
        includes_low = (not is_right or (not place and node.get("include_lowest"))) and math.isfinite(low)
        closing = "]" if is_right and math.isfinite(high) else ")"
        bins.setdefault(label, []).append(f"{'[' if includes_low else '('}{low}, {high}{closing}")
    typed = {} if _type_of(labels) == "string" else {"type": _type_of(labels)}
    return [("discretize", {"bins": {k: v[0] if len(v) == 1 else v for k, v in bins.items()}, **typed})]


def _rounded(fields: Fields, node: Node, name: str) -> list[Call]:
    digits = node.get("decimals", default=0)
    digits = digits.get(name) if isinstance(digits, dict) else digits
    return [] if digits is None else [("round", {"digits": plain(digits), "rounding": "halfEven"})]


_RULES: dict[str, Callable[[Fields, Node, str], list[Call]]] = {
    "fillna": Fields._filled,
    "ffill": lambda *_: [("impute", {"using": "previous", "ends": "leave"})],
    "bfill": lambda *_: [("impute", {"using": "next", "ends": "leave"})],
    "interpolate": _interpolated,
    "map": Fields._mapped,
    "replace": Fields._mapped,
    "clip": Fields._clipped,
    "astype": _cast,
    "to_numeric": _parsed("double"),
    "to_datetime": _parsed("dateTime"),
    "cut": _binned,
    "round": _rounded,
}
FRAME_METHODS = frozenset(_RULES)


def together(calls: Iterable[Call]) -> list[Call]:
    """Neighbours that differ only in their field become one."""

    def rest(call: Call) -> object:
        others = {key: value for key, value in call[1].items() if key != "field"}
        return (
            (call[0], others)
            if isinstance(call[1].get("field"), str) and "derived" not in others
            else object()
        )

    merged = []
    for _, group in groupby(calls, rest):
        (kind, arguments), *others = group
        names = [arguments.get("field"), *(each["field"] for _, each in others)]
        merged.append((kind, {**arguments, "field": names} if others else arguments))
    return merged
