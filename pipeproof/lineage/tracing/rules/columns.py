"""The rules that give the lineage of each column of a result."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage
from pipeproof.lineage.tracing.calls import Call, Operand, Unknown
from pipeproof.lineage.tracing.values import NOTHING, State, extent, name_of, names_in, union

Lineages = Sequence[Lineage] | Sequence[Column]
_NAME_IN_TEXT = re.compile(r"`([^`]*)`|'[^']*'|\"[^\"]*\"|(@?[^\W\d]\w*)")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | pd.Index) else [] if value is None else [value]


def by_name(state: State, result: Any) -> list[Column]:
    names = names_in(result)
    if names == state.names or (isinstance(result, pd.Series) and len(state.columns) == 1):
        return state.columns
    if names is None or not all(name in state.by_name for name in names):
        raise Unknown
    return [Column(name, state.by_name[name]) for name in names]


def keep(call: Call, result: Any) -> Lineages:
    main = call.main
    if isinstance(result, pd.DataFrame) and main.kind in ("frame", "groups"):
        return by_name(main, result)
    if isinstance(result, pd.Series) and main.kind != "array":
        return by_name(main, result)
    return rename(call, result)


def rename(call: Call, result: Any) -> Lineages:
    if extent(result)[1] == len(call.main.columns):
        return call.main.columns
    if len(call.main.columns) == 1:
        return [call.main.lineage] * extent(result)[1]
    raise Unknown


def select(call: Call, result: Any) -> Lineages:
    """`reindex` may add columns, which are empty."""
    if not isinstance(result, pd.DataFrame):
        return keep(call, result)
    return [call.main.by_name.get(name, NOTHING) for name in names_in(result) or ()]


def matched(call: Call, operand: Operand, names: Sequence[str] | None, width: int) -> list[Lineage]:
    """What an operand gives to each column of a result. `names` is None where columns match by place."""
    state, value = operand.state, operand.value
    if state is None:
        return _matched_plain(call, operand, names, width)
    is_labelled = state.kind in ("frame", "groups") or (state.across and not isinstance(value, np.ndarray))
    if names and is_labelled:
        return [state.by_name.get(name, NOTHING) for name in names]
    return state.lineages if len(state.columns) == width else [state.lineage] * width


def _matched_plain(call: Call, operand: Operand, names: Sequence[str] | None, width: int) -> list[Lineage]:
    if operand.trail is None:
        return [NOTHING] * width
    if names and isinstance(operand.value, dict):
        parameter = next(name for name, value in call.bound.items() if value is operand.value)
        items = dict(zip(map(name_of, operand.value), call.items(parameter), strict=True))
        return [items[name].lineage if name in items else NOTHING for name in names]
    is_scalar = not isinstance(operand.value, list | tuple | np.ndarray | pd.Series | pd.DataFrame)
    return [operand.trail if is_scalar or width == 1 else call.spread(operand.trail)] * width


def combined(parts: Sequence[Sequence[Lineage]]) -> list[Lineage]:
    if len(parts) == 1:
        return list(parts[0])
    seen: dict[tuple[int, ...], Lineage] = {}
    lineages = []
    for each in zip(*parts, strict=True):
        key = tuple(map(id, each))
        lineages.append(seen.get(key) or seen.setdefault(key, union(each)))
    return lineages


def each(call: Call, result: Any) -> Lineages:
    width = extent(result)[1]
    names = names_in(result) if isinstance(result, pd.DataFrame) else None
    operands = [call.operand(name) for name in call.data]
    parts = [matched(call, operand, names, width) for operand in operands]
    main = operands[0].state
    parts += [matched(call, operand, names, width) for operand in _further(call, operands, width)]
    shared = [key.lineage for key in main.keys] if main else []
    if main and main.keys and isinstance(result, pd.Series) and len(main.columns) > 1:
        parts = []  # `cumcount` looks at no column
    if extra := [*shared, *call.read, *filter(None, [call.returned])]:
        parts.append([union(extra)] * width)
    lineages = combined(parts)
    if main and len(main.columns) == width and names is None:
        return [
            c if c.lineage is new else Column(c.name, new)
            for c, new in zip(main.columns, lineages, strict=True)
        ]
    return lineages


def _further(call: Call, listed: Sequence[Operand], width: int) -> list[Operand]:
    """Data in an argument that is usually a setting, as in `replace(0, df.b.mean())`."""
    others = (call.operand(name) for name in call.bound if name in call.shown or name in call.trails)
    return [
        each
        for each in others
        if not any(each.value is other.value for other in listed) and not callable(each.value)
        if each.state or (width == 1 and each.trail and each.trail.origins)
    ]


def everything(call: Call, result: Any) -> Lineages:
    subset = [name_of(label) for label in listed(call.get("subset"))]
    if subset and all(name in call.main.by_name for name in subset):
        return [union([call.main.by_name[name] for name in subset])] * extent(result)[1]
    return [union([call.operand(name).lineage for name in call.data])] * extent(result)[1]


def at_places(call: Call, result: Any) -> Lineages:
    """`take` and `delete`: what the call does to the places of the columns."""
    if not call.is_across:
        return (
            rename(call, result) if np.ndim(result) == np.ndim(call.main_value) else everything(call, result)
        )
    places = np.arange(len(call.main.columns))[None, :]
    stand_in = pd.DataFrame(places) if isinstance(call.main_value, pd.DataFrame) else places
    return [call.main.columns[at] for at in np.ravel(call.replay({id(call.main_value): stand_in}))]


def assign(call: Call, result: Any) -> Lineages:
    found = dict(call.main.by_name)
    results = iter(call.results)
    for name, value in call.kwargs.items():
        if not callable(value):
            is_opaque = type(value).__name__ == "Expression"  # `pd.col("a") + 1`
            found[name] = call.unknown if is_opaque else call.operand(name).lineage
        elif getattr(getattr(value, "__code__", None), "co_filename", None) in call.site.watcher.files:
            found[name] = next(results, call.unknown) or NOTHING
        else:
            found[name] = call.unknown
    return [found[name] for name in names_in(result) or ()]


def insert(call: Call, result: Any) -> Lineages:
    lineages = list(call.main.lineages)
    lineages.insert(call.get("loc"), call.operand("value").lineage)
    return lineages


def index_levels(call: Call) -> list[Lineage]:
    main = call.main
    old = [main.level(at) for at in range(main.index.nlevels)]
    if "keys" not in call.bound:
        return [lineage for at, lineage in enumerate(old) if at not in _reset_levels(call)]
    keys = call.items("keys") if isinstance(call.get("keys"), list) else [call.operand("keys")]
    new = [
        key.state.lineage if key.state else main.by_name.get(name_of(key.value), key.lineage) for key in keys
    ]
    return old * bool(call.get("append")) + new


def _reset_levels(call: Call) -> list[int]:
    names, level = call.main.index.names, call.get("level")
    chosen = list(level) if isinstance(level, tuple) else listed(level) or range(len(names))
    return sorted(
        names.index(each) if each in names and each is not None else each % len(names) for each in chosen
    )


def reset_index(call: Call, result: Any) -> Lineages:
    if extent(result)[1] == len(call.main.columns):
        return call.main.columns
    return [*map(call.main.level, _reset_levels(call)), *call.main.lineages]


def expand(call: Call, result: Any) -> Lineages:
    """`get_dummies` puts the columns that it leaves first, and then those of each encoded one in turn."""
    main, data = call.main, call.main_value
    if len(main.columns) == 1:
        return [main.lineage] * extent(result)[1]
    chosen = call.get("columns")
    names = names_in(result) or []
    if chosen is None:
        kinds = [dtype.kind in "OSU" and not isinstance(dtype, pd.PeriodDtype) for dtype in data.dtypes]
        encoded = [at for at, is_text in enumerate(kinds) if is_text]
    else:
        encoded = list(data.columns.get_indexer_for(list(chosen)))
    lineages = [lineage for at, lineage in enumerate(main.lineages) if at not in encoded]
    rest = names[len(lineages) :]
    starts = [f"{main.names[at]}{call.get('prefix_sep', '_')}" for at in encoded]
    owners = [
        [at for at, start in zip(encoded, starts, strict=True) if name.startswith(start)] for name in rest
    ]
    if call.get("prefix") is None and all(len(owner) == 1 for owner in owners):
        return lineages + [main.lineages[owner[0]] for owner in owners]
    options = {"dummy_na": bool(call.get("dummy_na")), "drop_first": bool(call.get("drop_first"))}
    for at in encoded:
        lineages += [main.lineages[at]] * pd.get_dummies(data.iloc[:, at].drop_duplicates(), **options).shape[
            1
        ]
    return lineages


def apply(call: Call, result: Any) -> Lineages:
    if not call.is_across:
        return each(call, result)
    if not call.results:  # not the script's own function, which may read any column
        return everything(call, result)
    seen = union([*call.read, call.returned or NOTHING])
    return returned_columns(call, result, seen)


def returned_columns(call: Call, result: Any, seen: Lineage) -> list[Lineage]:
    """Of a table that was put together from what a function of the script returned."""
    if not isinstance(result, pd.DataFrame):
        return [seen]
    return [call.returned_columns.get(name) or call.spread(seen) for name in names_in(result) or ()]


def evaluated(call: Call, result: Any) -> Lineages:
    found = dict(call.main.by_name)
    lineage = NOTHING
    for line in filter(str.strip, call.get("expr").splitlines()):
        assignment = re.fullmatch(r"\s*`?([^`=<>!]+?)`?\s*=(?!=)(.*)", line)
        names = [
            quoted or bare for quoted, bare in _NAME_IN_TEXT.findall(assignment[2] if assignment else line)
        ]
        read = [call.variable(name[1:]) if name[:1] == "@" else found.get(name) for name in names]
        lineage = union([each for each in read if each])
        if assignment:
            found[assignment[1]] = lineage
    return [found[name] for name in names_in(result) or ()] if isinstance(result, pd.DataFrame) else [lineage]


RULES: dict[str, Callable[[Call, Any], Lineages]] = {
    **dict.fromkeys(("keep", "drop", "some", "setIndex"), keep),
    "select": select,
    "rename": rename,
    "each": each,
    "all": everything,
    "take": at_places,
    "delete": at_places,
    "assign": assign,
    "insert": insert,
    "resetIndex": reset_index,
    "expand": expand,
    "apply": apply,
    "eval": evaluated,
}
