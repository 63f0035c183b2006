"""Operations that pick or order rows, as transformations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pipeproof.lineage.nodes import Node
from pipeproof.lineage.recovery.expressions import column_read, expression, operand, plain
from pipeproof.lineage.recovery.fields import Call
from pipeproof.lineage.recovery.terms import Unrecognised, field_term, of_query
from pipeproof.lineage.snapshots import Snapshot

_RANGES = {"gt": "({}, inf)", "ge": "[{}, inf)", "lt": "(-inf, {})", "le": "(-inf, {}]"}


def calls_for(node: Node, before: Snapshot) -> list[Call]:
    if node.method not in _RULES or node.get("axis") in (1, "columns"):
        raise Unrecognised
    return _RULES[node.method](node, before)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _filter(mask: Node, keeps: bool = True) -> list[Call]:
    if mask.method == "__invert__":
        return _filter(operand(mask), not keeps)
    if mask.method == "duplicated" and not keeps:
        return _deduplicated(mask)
    side, column = "keep" if keeps else "drop", column_read(operand(mask))
    if column and (match := _match(mask)):
        return [("rowFilter", {"field": column[1], side: match})]
    return [("rowFilter", {side: {"where": expression(mask).text}})]


def _match(mask: Node) -> dict[str, Any] | None:
    """A test of one field that needs no expression."""
    method, other = mask.method.strip("_"), mask.get("other", "values")
    if method in ("isna", "isnull", "notna", "notnull"):
        return {"missing": method.startswith("is")}
    if method in _RANGES and type(other) in (int, float):
        return {"range": _RANGES[method].format(other)}
    if method in ("eq", "isin") and all(type(each) in (int, str) for each in listed(other)):
        return {"values": listed(other)}
    return None


def _places(start: int, stop: int) -> list[Call]:
    return [("rowFilter", {"keep": {"rows": f"[{start + 1}, {stop}]"}})]


def _subscript(node: Node, before: Snapshot) -> list[Call]:
    key = node.get("key")
    key = key[0] if isinstance(key, tuple) else key
    if isinstance(key, slice) and key != slice(None) and not node.method.startswith("loc"):
        start, stop, step = slice(*map(plain, (key.start, key.stop, key.step))).indices(before.rows)
        if step == 1:
            return _places(start, stop)
    if not isinstance(key, Node):
        raise Unrecognised
    return _filter(key)


def _dropped(node: Node, before: Snapshot) -> list[Call]:
    """`df.drop(df[mask].index)`."""
    labels = node.get("index", "labels")
    if not isinstance(labels, Node) or labels.method not in ("index", "__getitem__"):
        raise Unrecognised
    mask = (operand(labels) if labels.method == "index" else labels).get("key")
    return _filter(mask, keeps=False)


def _without_gaps(node: Node, before: Snapshot) -> list[Call]:
    names = [str(each) for each in listed(node.get("subset") or operand(node).names)]
    if node.get("how") == "all":
        where = " and ".join(field_term(name).is_missing.text for name in names)
        return [("rowFilter", {"drop": {"where": where}})]
    if node.get("thresh") is not None:
        raise Unrecognised
    return [("rowFilter", {"field": names, "drop": {"missing": True}})]


def _deduplicated(node: Node, before: Snapshot | None = None) -> list[Call]:
    key = column[1] if (column := column_read(operand(node))) else node.get("subset")
    keep = node.get("keep", default="first") or "none"
    return [("deduplicate", {**({"by": key} if key else {}), **({"keep": keep} if keep != "first" else {})})]


def _sort(keys: list[Any], ascending: Any, is_missing_first: bool, is_stable: bool) -> Call:
    directions = ascending if isinstance(ascending, list) else [ascending] * len(keys)
    by = [
        {"field": str(plain(key)), **({} if up else {"descending": True})}
        | ({"missingFirst": True} if is_missing_first else {})
        for key, up in zip(keys, directions, strict=True)
    ]
    spelled = [each if len(each) > 1 else each["field"] for each in by]
    return "sort", {"by": spelled, **({} if is_stable else {"ties": "any"})}


def _sorted(node: Node, before: Snapshot) -> list[Call]:
    keys = listed(node.get("by", default=before.names[-1]))
    is_stable = len(keys) > 1 or node.get("kind") in ("stable", "mergesort")
    return [_sort(keys, node.get("ascending", default=True), node.get("na_position") == "first", is_stable)]


def _extremes(node: Node, before: Snapshot) -> list[Call]:
    keys = listed(node.get("columns", default=before.names[-1]))
    return [_sort(keys, node.method == "nsmallest", False, True), *_places(0, node.get("n", default=5))]


_RULES: dict[str, Callable[[Node, Snapshot], list[Call]]] = {
    **dict.fromkeys(("__getitem__", "loc.__getitem__", "iloc.__getitem__"), _subscript),
    "query": lambda node, _: [("rowFilter", {"keep": {"where": of_query(node.get("expr")).text}})],
    "drop": _dropped,
    "dropna": _without_gaps,
    "drop_duplicates": _deduplicated,
    "sort_values": _sorted,
    "nlargest": _extremes,
    "nsmallest": _extremes,
    "head": lambda node, before: _places(*slice(node.get("n", default=5)).indices(before.rows)[:2]),
    "tail": lambda node, before: _places(*slice(-node.get("n", default=5), None).indices(before.rows)[:2]),
}
