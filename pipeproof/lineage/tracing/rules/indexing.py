"""Subscripts. A key is tried on the numbers of the rows or columns, so the library says what it means."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import columns, rows, shaping
from pipeproof.lineage.tracing.values import NOTHING, PANDAS, State, extent, is_table, name_of, union

ALL = slice(None)


def is_all(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key.start is key.stop is key.step is None)


def is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], bool | np.bool_)
    if getattr(getattr(key, "dtype", None), "kind", None) == "O" and is_table(key):
        return bool(pd.api.types.infer_dtype(key) == "boolean")
    return is_table(key) and not isinstance(key, pd.DataFrame) and key.dtype.kind == "b"


def _flags(mask: Any) -> Any:
    return mask.to_numpy(bool, na_value=False) if hasattr(mask, "to_numpy") else np.asarray(mask, bool)


def places_at(size: int, key: Any) -> Any:
    """A number for a single place, else a sequence."""
    if isinstance(key, slice) or (isinstance(key, int | np.integer) and not isinstance(key, bool)):
        return range(size)[key]
    if key is Ellipsis:
        return range(size)
    if callable(key) or key is None:
        raise Unknown
    if is_mask(key):
        return np.flatnonzero(_flags(key))
    places = np.asarray(key, np.int64)
    return int(places) % size if places.ndim == 0 else np.where(places < 0, places + size, places).ravel()


def places_of(index: Any, key: Any) -> Any:
    if is_all(key):
        return range(len(index))
    if callable(key):
        raise Unknown
    if is_mask(key) and (not isinstance(key, pd.Series) or key.index.is_(index) or key.index.equals(index)):
        return np.flatnonzero(_flags(key))
    if pd.api.types.is_scalar(key) and isinstance(place := index.get_loc(key), int | np.integer):
        return int(place)
    found = pd.Series(np.arange(len(index)), index, copy=False).loc[key]
    return found.to_numpy() if isinstance(found, pd.Series) else int(found)


def label_keys(value: Any, key: Any) -> tuple[Any, Any]:
    """A pair may also be the label of a row, in an index of several levels."""
    if not isinstance(key, tuple) or value.ndim == 1:
        return key, ALL
    if value.index.nlevels > 1 and all(map(pd.api.types.is_scalar, key)) and key in value.index:
        return key, ALL
    return (key[0], key[1]) if len(key) == 2 else (key[0] if len(key) == 1 else key, ALL)


def position_keys(value: Any, key: Any) -> tuple[Any, Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    if not keys or keys[0] is None:
        raise Unknown
    keys = [each for each in keys if each is not None]
    if keys[0] is Ellipsis:
        keys[:1] = [ALL] * (np.ndim(value) - len(keys) + 1)
    if is_mask(keys[0]) and np.ndim(keys[0]) > 1:
        raise Unknown
    return keys[0], keys[1] if len(keys) > 1 else ALL


def _part(main: State, result: Any, row_places: Any, column_places: Any) -> State:
    """Places that are None are found from the labels of the result."""
    if column_places is None:
        chosen = columns.by_name(main, result)
    else:
        places = [column_places] if isinstance(column_places, int) else column_places
        chosen = [main.columns[at] for at in places]
    lineage = union([column.lineage for column in chosen])
    size, width = extent(result)
    if isinstance(row_places, int):
        if not is_table(result) or isinstance(column_places, int) or result.shape[0] != len(chosen):
            if not (is_table(result) and result.ndim == 2 and size == 1):  # a sparse row stays a matrix
                return shaping.scalar(lineage, chosen[0].name)
            row_places = range(row_places, row_places + 1)
        else:
            row = main.rows and rowsets.taken(main.rows, range(row_places, row_places + 1))
            return state_for(result, chosen, row, across=True)
    if row_places is None and isinstance(result, PANDAS):
        row_places = rows.places_by_label(main.index, result.index)
    is_known = main.rows and row_places is not None and len(row_places) == size
    made = rowsets.taken(main.rows, row_places) if main.rows and is_known else rowsets.unknown_rows(size)
    return state_for(result, chosen if len(chosen) == width else [lineage] * width, made, main.levels)


def _of_row(main: State, result: Any, places: Any) -> State:
    if isinstance(places, int):
        return State("value", [main.columns[places]])
    return state_for(result, [main.columns[at] for at in places], main.rows, across=True)


def _or_none(find: Any, *arguments: Any) -> Any:
    try:
        return find(*arguments)
    except Unknown:
        return None


def item(call: Call, result: Any) -> State:
    main, value, key = call.main, call.main_value, call.get("key")
    if main.kind == "groups":
        chosen = [Column(name_of(label), main.by_name[name_of(label)]) for label in columns.listed(key)]
        return State("groups", chosen, main.rows, main.levels, keys=main.keys, index=main.index)
    if call.name.endswith(".get") and key not in value:
        return shaping.scalar(NOTHING)
    if main.across:
        if isinstance(key, str) and key in main.by_name:
            return shaping.scalar(main.by_name[key], key)
        return _of_row(main, result, _places_in_series(value, key))
    if isinstance(value, pd.Series):
        return _part(main, result, _or_none(_places_in_series, value, key), 0)
    everywhere = range(len(main.index))
    if isinstance(key, pd.DataFrame):
        return _part(main, result, everywhere, None)
    if isinstance(key, slice):
        return _part(main, result, _places_in_series(pd.Series(0, main.index), key), range(len(main.columns)))
    if is_mask(key) or callable(key):
        return _part(main, result, _or_none(places_of, main.index, key), None)
    is_plain = main.labels.nlevels == 1 and main.labels.is_unique
    return _part(main, result, everywhere, None if is_plain else places_of(main.labels, key))


def _places_in_series(value: Any, key: Any) -> Any:
    if not isinstance(value, pd.Series):
        return places_at(len(value), key)
    if isinstance(key, int | np.integer) and key not in value.index:  # pandas 2 falls back on the place
        return places_at(len(value), key)
    if isinstance(key, slice):
        return pd.Series(np.arange(len(value)), value.index, copy=False)[key].to_numpy()
    return places_of(value.index, key)


def label(call: Call, result: Any) -> State:
    main, value = call.main, call.main_value
    row_key, column_key = label_keys(value, call.get("key"))
    if main.across:
        return _of_row(main, result, places_of(value.index, row_key))
    column_places = 0 if value.ndim == 1 else _or_none(places_of, main.labels, column_key)
    return _part(main, result, _or_none(places_of, main.index, row_key), column_places)


def position(call: Call, result: Any) -> State:
    main, value, key = call.main, call.main_value, call.get("key")
    size, width = extent(result)
    if main.kind == "value" and not main.across:
        return shaping.scalar(main.lineage)
    if main.across and any(each is None for each in (key if isinstance(key, tuple) else [key])):
        return shaping.reshape(call, result)
    try:
        row_key, column_key = position_keys(value, key)
    except Unknown:
        return state_for(result, [main.lineage] * width, rowsets.unknown_rows(size))
    if main.across:
        return _of_row(main, result, places_at(len(main.columns), row_key))
    column_places = 0 if np.ndim(value) == 1 else _or_none(places_at, len(main.columns), column_key)
    return _part(main, result, _or_none(places_at, extent(value)[0], row_key), column_places)


def recoded(key: State, result: Any) -> State:
    """`names[codes]`, where only the key is data."""
    size, width = extent(result)
    is_by_row = key.rows and key.rows.size == size and not key.across
    return state_for(result, [key.lineage] * width, key.rows if is_by_row else RowSet(size))
