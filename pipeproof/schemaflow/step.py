"""A pipe as a function on frames, which is what a `custom` step calls."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.schemaflow import dtypes, ops
from pipeproof.schemaflow.exceptions import Faults, WrongSchema, reported
from pipeproof.schemaflow.frames import column_of, to_frame, to_schema
from pipeproof.schemaflow.pipe import Data, Pipe, Schema
from pipeproof.schemaflow.types import Array, List, PandasDataFrame, Tuple, kind_of, plain
from pipeproof.tables.schema import DataType
from pipeproof.transforms import schema as tables
from pipeproof.transforms.declarations import inferred_field

_VECTORS = (Array, List, Tuple)


class PipeFunction:
    """The tables go to the frames that the pipe requires, in order. A vector is the column of its name."""

    def __init__(self, pipe: Pipe, parameters: Mapping[str, Any]) -> None:
        self.pipe = pipe
        self.parameters = _nested(parameters, pipe.fit_parameters)
        required = {**pipe.transform_requires, **pipe.fit_requires, **pipe.transform_requires}
        self.keys = [key for key, declared in required.items() if _is_frame(declared)]

    def __call__(self, *frames: Any, learn_from: Any = None) -> Any:
        """Fits a copy of the pipe, unless it has a state already, and transforms."""
        pipe = self.pipe
        if not pipe._is_fitted():
            pipe = copy.deepcopy(pipe)
            teachers = frames if learn_from is None else (learn_from, *frames[1:])
            data = self._data(teachers, {**pipe.transform_requires, **pipe.fit_requires})
            pipe.check_fit(data, self.parameters, True)
            pipe.fit(*([data, self.parameters] if self.parameters else [data]))
        data = self._data(frames, pipe.transform_requires)
        pipe.check_transform(data, True)
        data = pipe.transform(data)
        key = self._result_key()
        result = data[key] if key else pd.DataFrame()
        if (edited := self._edited()) is not None:
            result = _with_integers(result, frames[0].drop(columns=list(edited), errors="ignore"))
        return result.assign(**{name: data[name] for name in self._vectors_set()})

    def effect(
        self, schemas: Sequence[tables.Schema], teacher: tables.Schema | None
    ) -> tuple[tables.Schema, list[str]]:
        """The schema of the result, and the fields that it may write. Raises what the pipe's checks find."""
        pipe, faults = self.pipe, Faults()
        if not pipe._is_fitted():
            required = {**pipe.transform_requires, **pipe.fit_requires}
            faults += pipe.check_fit(
                self._types([teacher or schemas[0], *schemas[1:]], required), self.parameters
            )
        given = self._types(schemas, pipe.transform_requires)
        reported(faults + pipe.check_transform(given), True)
        key, after = self._result_key(), pipe._transform_schema(given)
        result = to_schema(after[key]) if key and isinstance(after[key], PandasDataFrame) else tables.Schema()
        if (edited := self._edited()) is not None:
            written = [name for name in result.names if name in edited]
            kept = (field if field.name in written else schemas[0][field.name] for field in result)
            result = replace(result, fields=tuple(kept))
        else:  # a frame's type names only some of its columns
            written, result = result.names, replace(result, is_open=key is not None)
        vectors = [inferred_field(column_of(name, after[name].items_type)) for name in self._vectors_set()]
        return result.with_fields(*vectors), [*written, *(field.name for field in vectors)]

    def _set(self) -> Data:
        """The last thing that the pipe does to each key, other than editing its columns."""
        last: Data = {}
        for key, declared in self.pipe.transform_modifies.items():
            for operation in ops.operations(declared):
                if not isinstance(operation, ops.ModifyDataFrame):
                    last[key] = getattr(operation, "value_type", None)
        return last

    def _edited(self) -> set[str] | None:
        """The columns that it names, where the result is its first frame and all other columns stay."""
        key = self.keys[0]
        if key != self._result_key() or key in self._set():
            return None
        edits = ops.operations(self.pipe.transform_modifies.get(key, []))
        return {str(name) for each in edits if isinstance(each, ops.ModifyDataFrame) for name in each.ops}

    def _vectors_set(self) -> list[str]:
        vectors = {key: each for key, each in self._set().items() if isinstance(each, _VECTORS)}
        return [key for key, each in vectors.items() if len(getattr(each, "shape", None) or ()) < 2]

    def _result_key(self) -> str | None:
        """The first frame if the pipe modifies it, else the last that it sets, else the first as it was."""
        first, last = self.keys[0], self._set()
        stays = first not in last or _is_frame(last[first])
        others = [key for key, declared in last.items() if _is_frame(declared)]
        if stays and (first in self.pipe.transform_modifies or not others):
            return first
        return others[-1] if others else None

    def _by_key(self, given: Sequence[Any]) -> Data:
        if len(given) != len(self.keys):
            raise WrongSchema(self.keys or "a PandasDataFrame", f"{len(given)} tables", ["in the step"])
        return dict(zip(self.keys, given, strict=True))

    def _data(self, frames: Sequence[Any], required: Schema) -> Data:
        data = {key: _as_required(frame, required.get(key)) for key, frame in self._by_key(frames).items()}
        for key, declared in required.items():
            if isinstance(declared, _VECTORS) and key in frames[0]:
                cells = _as_cells(frames[0][key], kind_of(declared.items_type)).to_numpy()
                data[key] = cells if isinstance(declared, Array) else declared.base_type()(cells.tolist())
        return data

    def _types(self, schemas: Sequence[tables.Schema], required: Schema) -> Data:
        """What `_data` would give."""
        types: Data = {}
        for key, schema in self._by_key(schemas).items():
            wanted = getattr(required.get(key), "schema", {})
            types[key] = frame = to_frame(schema)
            for field in schema:
                if field.name in wanted and _converts(field, wanted[field.name]):
                    frame[field.name] = wanted[field.name]
        for key, declared in required.items():
            found = schemas[0].by_name.get(key)
            if isinstance(declared, _VECTORS) and (found or schemas[0].is_open):
                is_right = found is None or _converts(found, declared.items_type)
                types[key] = declared if is_right else type(declared)(types[self.keys[0]][key])
        return types


def _is_frame(declared: object) -> bool:
    return isinstance(declared, PandasDataFrame) or declared is pd.DataFrame


def _converts(field: tables.Field, declared: Any) -> bool:
    """A model's types have no widths, and a whole number is a number."""
    wanted = None if plain(declared) is Any else dtypes.field_type(kind_of(declared))
    if wanted is None or field.is_blank:
        return field.is_blank or (field.type is DataType.STRING and kind_of(declared).family == "category")
    return wanted == field.type or (wanted.is_inexact and field.type.is_numeric)


def _as_required(frame: Any, declared: object) -> Any:
    wanted = {name: kind_of(each) for name, each in getattr(declared, "schema", {}).items()}
    return pd.DataFrame(
        {name: _as_cells(cells, wanted.get(name)) for name, cells in frame.items()}, frame.index
    )


def _as_cells(cells: Any, wanted: dtypes.Kind | None) -> Any:
    """In NumPy's dtypes where they hold the cells, as `read_csv` gives them."""
    kind, family = cells.dtype.kind, wanted.family if wanted else None
    if wanted and kind in "iuf" and (family == "float" or (family in ("int", "uint") and kind != "f")):
        if family == "float" or not cells.hasnans:
            return cells.astype(f"{family}{wanted.bits or 64}")
        return cells.astype(f"{'UInt' if family == 'uint' else 'Int'}{wanted.bits or 64}")
    if family == "category":
        return cells.astype("category")
    if kind == "M":
        return cells.dt.date if family == "date" else cells
    if kind == "f" or (kind in "iub" and not cells.hasnans):
        return cells.astype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    is_text = isinstance(cells.dtype, pd.StringDtype)
    return pd.Series(cells.to_numpy(object, na_value=np.nan), cells.index) if is_text else cells


def _with_integers(result: Any, given: Any) -> Any:
    """Whole numbers that the pipe asked for as floats are whole again."""
    names = [name for name, cells in given.items() if cells.dtype.kind in "iu" and name in result]
    floats = [name for name in names if result[name].dtype.kind == "f"]
    return result.astype({name: "Int64" for name in floats if (result[name].dropna() % 1 == 0).all()})


def _nested(parameters: Mapping[str, Any], declared: Schema) -> Data:
    """A model spells them as text, and those of a pipeline's pipes as `pipe.name`."""
    nested: Data = {}
    for name, value in parameters.items():
        head, dot, rest = name.partition(".")
        if dot and isinstance(declared.get(head), Mapping):
            nested.setdefault(head, {}).update(_nested({rest: value}, declared[head]))
        else:
            nested[name] = _parsed(value, plain(declared.get(name))) if isinstance(value, str) else value
    return nested


def _parsed(text: str, declared: object) -> object:
    if declared is str:
        return text
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
    is_number = type(value) in (int, float) and declared in (float, np.float64)
    return declared(value) if is_number and callable(declared) else value
