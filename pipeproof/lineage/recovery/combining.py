"""Operations that make rows of their own from those of tables, as transformations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pipeproof.lineage.nodes import Node, Opaque
from pipeproof.lineage.recovery.expressions import operand, plain
from pipeproof.lineage.recovery.fields import MOST_CATEGORIES, Call
from pipeproof.lineage.recovery.rows import listed
from pipeproof.lineage.recovery.terms import Unrecognised
from pipeproof.lineage.snapshots import Snapshot

Reading = tuple[Node, list[Call]]
"""The table that is read, and the calls."""
Before = Callable[[Node], Snapshot]

_STATISTICS = {name: name for name in ("size", "count", "sum", "mean", "median", "std", "min", "max")}
_STATISTICS |= {"first": "first", "last": "last", "var": "variance", "nunique": "distinct", "len": "size"}


def calls_for(node: Node, before: Before, after: Snapshot) -> Reading:
    if node.method == "reset_index" and not operand(node).frame.table:  # of a series that was not saved
        node = operand(node)
    if operand(node).kind == "groups":
        return _aggregated(node, before, after)
    rules = {"merge": _merged, "concat": _concatenated, "pivot_table": _pivoted, "pivot": _pivoted}
    if node.method not in rules:
        raise Unrecognised
    return rules[node.method](node, before, after)


def _merged(node: Node, before: Before, after: Snapshot) -> Reading:
    left, right = node.get("self", "left"), node.get("right")
    how, suffixes = node.get("how", default="inner"), node.get("suffixes", default=["_x", "_y"])
    shared = [name for name in before(left).names if name in before(right).names]
    on = [] if how == "cross" else node.get("on") or node.get("left_on") or shared
    arguments = {"with": right, "on": on, "how": {"outer": "full", "cross": "inner"}.get(how, how)}
    if node.get("right_on") not in (None, on):
        arguments["rightOn"] = node.get("right_on")
    if set(shared) - set(listed(on)):
        arguments |= {"leftSuffix": suffixes[0] or "", "suffix": suffixes[1] or ""}
    return left, [("join", {**arguments, "missingKeys": "match"})]


def _concatenated(node: Node, before: Before, after: Snapshot) -> Reading:
    first, *others = node.get("objs")
    if node.get("axis") in (1, "columns"):
        return first, [("appendFields", {"with": each}) for each in others]
    common = {"fields": "common"} if node.get("join") == "inner" else {}
    return first, [("union", {"with": others, **common})]


def _statistic(function: Any) -> str:
    return _STATISTICS[function.name.rpartition(".")[2] if isinstance(function, Opaque) else function]


def _aggregated(node: Node, before: Before, after: Snapshot) -> Reading:
    groups = operand(node)
    picked = groups.get("key") if groups.method == "__getitem__" else None
    grouping = groups if picked is None else operand(groups)
    keys = [str(plain(each)) for each in listed(grouping.get("by"))]
    results = [name for name in after.names if name not in keys]
    function = node.get("func") if node.method in ("agg", "aggregate") else node.method
    if function is None:  # each keyword names a result
        named = [each for name, each in node.arguments.items() if name in results]
        pairs = [each if isinstance(each, list) else [picked, each] for each in named]
    elif isinstance(function, dict):
        pairs = [[name, each] for name, some in function.items() for each in listed(some)]
    else:
        others = [name for name in operand(grouping).names if name not in keys]
        names = listed(picked) if picked else others if isinstance(function, list) else results
        pairs = [
            [name, each] for name in names[: 1 if function == "size" else None] for each in listed(function)
        ]
    compute = {
        result: "size" if _statistic(each) == "size" else {"using": _statistic(each), "field": str(name)}
        for result, (name, each) in zip(results, pairs, strict=True)
    }
    arguments: dict[str, Any] = {"by": keys, "compute": compute}
    if grouping.get("dropna", default=True):
        arguments["missingKeys"] = "drop"
    if any(_statistic(each) == "sum" for _, each in pairs):
        arguments["emptySum"] = "zero"
    return operand(grouping), [("aggregate", arguments)]


def _pivoted(node: Node, before: Before, after: Snapshot) -> Reading:
    source, [columns], [values] = operand(node), listed(node.get("columns")), listed(node.get("values"))
    using = "first" if node.method == "pivot" else _statistic(node.get("aggfunc", default="mean"))
    arguments = {"by": node.get("index"), "columns": columns, "values": values, "using": using}
    optional = {
        "categories": before(source).distinct(columns, MOST_CATEGORIES),
        "fill": plain(node.get("fill_value")),
        "emptySum": "zero" if using == "sum" else None,
        "missingKeys": "drop" if node.method == "pivot_table" else None,
    }
    return source, [("pivot", arguments | {key: each for key, each in optional.items() if each is not None})]
