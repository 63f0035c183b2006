"""The rules that give the rows of a result.

Where a frame's labels are unique, they tell which rows were kept. Otherwise the call is repeated on a
stand-in that holds the number of each row, with the same random state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.rows import LOOKUP
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.values import PANDAS, State, extent

NUMBER = "\0row"
# These look at every column, so the numbers go into the index.
_BY_ALL_VALUES = {"dropna", "drop_duplicates"}
_BY_VALUES = _BY_ALL_VALUES | {"sort_values", "nlargest", "nsmallest", "explode"}


def places_by_label(index: Any, labels: Any) -> Any:
    """The place of each label in the index, or -1. None if a label could mean several."""
    is_whole = isinstance(index.dtype, np.dtype) and index.dtype.kind == "i" and index.dtype == labels.dtype
    if is_whole and len(labels) and len(index) > 1000 and not isinstance(index, pd.RangeIndex):
        have, wanted = index.to_numpy(), labels.to_numpy()
        low, high = min(have.min(), wanted.min()), max(have.max(), wanted.max())
        if low >= 0 and high < 16 * len(have):  # a table is several times quicker than hashing
            table = np.full(high + 1, -1, np.int32)
            table[have] = np.arange(len(have), dtype=np.int32)
            return table[wanted] if np.count_nonzero(table >= 0) == len(have) else None
    return index.get_indexer(labels) if index.is_unique and index.nlevels == labels.nlevels else None


def aligned(state: State, size: int, index: Any) -> RowSet | None:
    """The rows of an operand, lined up with those of a result as pandas or NumPy would."""
    if state.rows is None or state.across:
        return None
    if index is None or state.index is None or index.is_(state.index) or index.equals(state.index):
        return state.rows if state.rows.size == size else None
    places = places_by_label(state.index, index)
    return rowsets.unknown_rows(size) if places is None else rowsets.taken(state.rows, places)


def lined_up(states: Iterable[State], result: Any) -> RowSet:
    size, index = extent(result)[0], result.index if isinstance(result, PANDAS) else None
    found = [rows for state in states if (rows := aligned(state, size, index))]
    if not found:
        raise Unknown
    return rowsets.beside(found[0], found[1:])


def same(call: Call, result: Any) -> RowSet:
    assert call.entry
    word, size = call.entry.columns, extent(result)[0]
    names = [*call.data, *(call.kwargs if word == "assign" else ["value"] if word == "insert" else ())]
    states = [item.state for name in names for item in call.items(name) if item.state and item.state.rows]
    states = [state for state in states if not state.across]
    is_looking_up = word in ("all", "apply") or call.name.endswith(".map")  # in the other data
    states = states[:1] if is_looking_up else states
    if not states:
        return RowSet(size, is_known=any(call.operand(name).state for name in call.data))
    if states[0].keys and isinstance(result, PANDAS) and not result.index.equals(states[0].index):
        return by_own_labels(states[0], result)
    first = states[0].rows
    if first and first.size == size and (len(states) == 1 or word != "each"):  # it may have been relabelled
        index = states[0].index
        return rowsets.beside(first, filter(None, (aligned(state, size, index) for state in states[1:])))
    return lined_up(states, result)


def summarised(call: Call, result: Any) -> RowSet:
    if call.is_across:
        return same(call, result)
    states = [item.state for name in call.data for item in call.items(name)]
    return RowSet(extent(result)[0], summarises=[state.rows for state in states if state and state.rows])


def picked(call: Call, result: Any) -> RowSet:
    assert call.entry
    main, data = call.main, call.main_value
    if main.rows is None:
        raise Unknown
    if call.is_across or (call.entry.rows == "filter" and extent(result)[0] == main.rows.size):
        return main.rows
    places = None
    if isinstance(result, PANDAS) and main.index is not None and not call.get("ignore_index"):
        places = places_by_label(main.index, result.index)
    if places is None:
        if any(map(_may_have_effects, (*call.args, *call.kwargs.values()))):
            raise Unknown
        places = _replayed_on_pandas(call, data) if data is call.before or call.receiver is data else None
    if places is None and isinstance(data, pd.api.extensions.ExtensionArray):
        outcome = call.replay({id(data): pd.array(np.arange(len(data)), "Int64")}, fill_value=...)
        places = outcome.to_numpy(int, na_value=-1)
    if places is None:
        numbers = np.arange(main.rows.size)
        outcome = call.replay({id(data): numbers})
        places = numbers if call.in_place else outcome
    if np.shape(places) != extent(result)[:1]:
        raise Unknown
    return rowsets.taken(main.rows, places)


def _may_have_effects(argument: Any) -> bool:
    """A function of the script is called again only if it is a lambda."""
    return hasattr(argument, "__code__") and argument.__name__ != "<lambda>"


def _replayed_on_pandas(call: Call, data: Any) -> Any:
    if not isinstance(data, PANDAS):
        if call.main.kind != "groups":
            return None
        if call.name.endswith(".filter"):
            raise Unknown
        numbers = pd.Series(np.arange(len(call.main.index)))
        return call.replay({id(data): numbers.groupby(data.ngroup().to_numpy())}).to_numpy()
    method = call.name.rpartition(".")[2]
    changes: dict[str, Any] = {"inplace": ..., "ignore_index": ...}
    if method == "query":
        changes |= {"local_dict": call.variables(), "global_dict": {}} | dict(call.kwargs) | changes
    numbers = np.arange(len(data))
    weights = call.get("weights")
    if isinstance(weights, pd.Series) and not weights.index.equals(data.index):
        raise Unknown
    if method in (_BY_VALUES if data.ndim == 1 else _BY_ALL_VALUES):
        return call.replay({id(call.receiver): data.set_axis(pd.RangeIndex(len(data)))}, **changes).index
    if data.ndim == 1:
        return (
            call.replay({id(call.receiver): pd.Series(numbers, data.index)}, **changes).fillna(-1).astype(int)
        )
    numbered = data.copy(deep=False)
    numbered[NUMBER] = numbers
    outcome = call.replay({id(call.receiver): numbered}, **changes)
    if NUMBER not in outcome:
        raise Unknown
    return outcome[NUMBER].fillna(-1).to_numpy(int)


def in_step(call: Call, result: Any) -> list[tuple[Any, State]]:
    """`train_test_split` and `shuffle` pick the same rows from each of their arguments."""
    given = call.items(call.data[0])
    results = list(result) if len(given) > 1 or (call.entry and call.entry.rows == "split") else [result]
    share = len(results) // len(given)
    places = None
    for at, operand in enumerate(given):
        if places is None and isinstance(operand.value, PANDAS):
            found = [
                places_by_label(operand.value.index, each.index) for each in results[at * share :][:share]
            ]
            places = None if found[0] is None else found
    if places is None:
        numbers = np.arange(extent(given[0].value)[0])
        with call.same_chance() as generators:
            assert call.function
            again = call.function(
                numbers, **{name: generators.get(id(v), v) for name, v in call.kwargs.items()}
            )
        places = again if share > 1 else [again]
    made: dict[tuple[RowSet, int], RowSet] = {}
    outputs = []
    for at, value in enumerate(results):
        state, part = given[at // share].state, at % share
        if state and state.rows:
            if (state.rows, part) not in made:
                made[state.rows, part] = rowsets.taken(state.rows, places[part])
            outputs.append((value, state_for(value, state.columns, made[state.rows, part], state.levels)))
    return outputs


def in_parts(call: Call, result: Any) -> list[tuple[Any, State]]:
    """`numpy.split`."""
    main = call.main
    if main.rows is None or call.get("axis"):
        raise Unknown
    parts = zip(result, call.replay({id(call.main_value): np.arange(main.rows.size)}), strict=True)
    return [
        (part, state_for(part, main.columns, rowsets.taken(main.rows, at), main.levels)) for part, at in parts
    ]


def by_own_labels(state: State, result: Any) -> RowSet:
    """For a result of groups whose index ends in the labels that the rows had."""
    extra = result.index.nlevels - state.index.nlevels
    places = places_by_label(state.index, result.index.droplevel(list(range(extra)))) if extra >= 0 else None
    if places is None or state.rows is None or (places < 0).any():
        return rowsets.unknown_rows(len(result))
    return rowsets.taken(state.rows, places)


def looked_up(main: RowSet, other: RowSet, rows: Any, other_rows: Any) -> RowSet:
    """`main`, with values from these rows of another frame in some of its own."""
    extra = rowsets.Link(other, LOOKUP, len(rows), np.asarray(rows), np.asarray(other_rows))
    return RowSet(main.size, [*rowsets.stacked([main]).links, extra])


RULES: dict[str, Callable[[Call, Any], RowSet]] = {
    "same": same,
    "window": same,
    "all": summarised,
    **dict.fromkeys(("filter", "sort", "sample", "key", "repeat"), picked),
}
