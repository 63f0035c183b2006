"""What each word of the knowledge base means for live objects. A rule that cannot tell raises `Unknown`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import unknown_rows
from pipeproof.lineage.tracing.rules import columns, grouping, indexing, joining, rows, shaping
from pipeproof.lineage.tracing.values import PANDAS, State, extent, is_table, items_of

Outputs = list[tuple[Any, State]]

# These settle the columns and the rows together.
_WHOLE: dict[str, Callable[[Call, Any], State]] = {
    "item": indexing.item,
    "label": indexing.label,
    "position": indexing.position,
    "index": shaping.index,
    "reduce": shaping.reduce,
    "reshape": shaping.reshape,
    "construct": joining.construct,
    "concat": joining.concat,
    "under": joining.under,
    "beside": joining.beside,
    "merge": joining.merge,
    "group": grouping.group,
    "aggregate": grouping.aggregate,
    "pivot": grouping.pivot,
    "melt": grouping.melt,
}


def outputs_of(call: Call, result: Any) -> Outputs:
    """The new version of each value that a described call made or changed."""
    assert call.entry
    word = call.entry.columns
    if word == "pop":
        rest = state_for(call.receiver, columns.keep(call, call.receiver), call.main.rows, call.main.levels)
        return [(call.receiver, rest), (result, indexing.item(call, result))]
    if call.in_place:
        result = call.bound[call.data[0]]
    if word == "apply" and call.main.kind == "groups":
        return [(result, grouping.applied(call, result))]
    if state := shaping.transposed(call, result):
        return [(result, state)]
    if isinstance(result, tuple) and len(result) == len(call.data) > 1:  # `align` gives each of its data back
        halves = (replace(call, entry=replace(call.entry, data=(name,))) for name in call.data)
        return [(each, _by_words(half, each)) for each, half in zip(result, halves, strict=True)]
    if word in _WHOLE:
        return [(result, _WHOLE[word](call, result))]
    if call.entry.params[:1] == (f"*{call.entry.data[0]}",) if call.entry.data else False:
        return rows.in_step(call, result)
    if call.entry.rows == "split":
        return rows.in_parts(call, result)
    if call.entry.returns == "window":
        return [(result, grouping.window(call, result))]
    if isinstance(result, tuple):  # such as the codes and the values of `factorize`
        return [(each, _or_summary(call, each)) for each in result if is_table(each)]
    return [(result, _by_words(call, result))]


def _by_words(call: Call, result: Any) -> State:
    assert call.entry
    if state := shaping.summary(call, result):
        return state
    try:
        lineages = (
            columns.RULES[call.entry.columns](call, result) if call.entry.columns in columns.RULES else None
        )
    except Unknown:
        lineages = None
    size, width = extent(result)
    try:
        made = rows.RULES[call.entry.rows](call, result) if call.entry.rows in rows.RULES else None
    except Unknown:
        made = None
    lineages = [call.unknown] * width if lineages is None else lineages
    return state_for(result, lineages, made or unknown_rows(size), _levels(call, result))


def _or_summary(call: Call, result: Any) -> State:
    if call.main.rows and call.main.rows.size == len(result):
        return _by_words(call, result)
    return state_for(result, [call.main.lineage] * extent(result)[1], rows.summarised(call, result))


def _levels(call: Call, result: Any) -> list[Any]:
    assert call.entry
    if not isinstance(result, PANDAS) or (isinstance(result.index, pd.RangeIndex) and not result.index.name):
        return columns.index_levels(call) if call.entry.columns == "setIndex" else []
    if call.entry.columns in ("setIndex", "resetIndex"):
        return columns.index_levels(call)
    main = call.operand(call.data[0]).state
    if main and call.entry.rows == "all":  # the labels of `value_counts` are values
        return [main.lineage] * result.index.nlevels
    return main.levels if main else []


def unknown_outputs(call: Call, result: Any, is_new: Callable[[Any], bool]) -> Outputs:
    lineage = call.unknown
    changed = [call.receiver] if call.in_place and is_table(call.receiver) else []
    tables = [each for each in items_of(result) if is_table(each) and is_new(each)]
    return [
        (each, state_for(each, [lineage] * extent(each)[1], unknown_rows(extent(each)[0]), [lineage]))
        for each in (*changed, *tables)
    ]
