"""The many spellings of a column's type, reduced to what its cells are."""

from __future__ import annotations

import datetime
import decimal
import numbers
from typing import Any, NamedTuple

from pipeproof.tables.schema import DataType


class Kind(NamedTuple):
    """Whether cells can be missing, where they are stored and a time's unit are no part of it."""

    family: Any
    bits: int | None = None
    """None stands for any width."""


OBJECT, TEXT, DATE_TIME = Kind("object"), Kind("text"), Kind("datetime")
_CLASSES: dict[Any, Kind] = {
    object: OBJECT,
    str: TEXT,
    bool: Kind("bool"),
    int: Kind("int", 64),
    float: Kind("float", 64),
    bytes: Kind("bytes"),
    datetime.datetime: DATE_TIME,
    datetime.date: Kind("date"),
    datetime.time: Kind("time"),
    datetime.timedelta: Kind("timedelta"),
    decimal.Decimal: Kind("decimal"),
    numbers.Number: Kind("number"),
    numbers.Real: Kind("number"),
    numbers.Integral: Kind("whole"),
}
_SIZED = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_UNSIZED = {
    "b": "bool",
    "M": "datetime",
    "m": "timedelta",
    "O": "object",
    "U": "text",
    "T": "text",
    "S": "bytes",
}
_MEMBERS = {"number": {"int", "uint", "float"}, "whole": {"int", "uint"}}
# pandas keeps these in columns of objects. The names are those that `infer_dtype` gives.
_AS_OBJECTS = {"text": "string", "date": "date", "time": "time", "decimal": "decimal", "bytes": "bytes"}
_FIELD_TYPES = {
    "text": DataType.STRING,
    "int": DataType.INTEGER,
    "uint": DataType.INTEGER,
    "whole": DataType.INTEGER,
    "float": DataType.DOUBLE,
    "number": DataType.DOUBLE,
    "decimal": DataType.DOUBLE,
    "bool": DataType.BOOLEAN,
    "date": DataType.DATE,
    "datetime": DataType.DATE_TIME,
    "time": DataType.TIME,
}


def kind_of(spelling: Any) -> Kind:
    """Of a Python class, a NumPy or pandas dtype, its class or its name. Other classes stay apart."""
    if isinstance(spelling, type) and spelling in _CLASSES:
        return _CLASSES[spelling]
    import numpy as np
    import pandas as pd

    if isinstance(spelling, type):
        classes = {
            np.number: Kind("number"),
            np.integer: Kind("whole"),
            np.signedinteger: Kind("int"),
            np.unsignedinteger: Kind("uint"),
            np.floating: Kind("float"),
            pd.Timestamp: DATE_TIME,
            pd.DatetimeTZDtype: DATE_TIME,
            pd.Timedelta: Kind("timedelta"),
        }
        if spelling in classes:
            return classes[spelling]
        if issubclass(spelling, pd.api.extensions.ExtensionDtype):
            return kind_of(spelling())
        if not issubclass(spelling, np.generic):
            return Kind(spelling)
    return _kind_of_dtype(pd.api.types.pandas_dtype(spelling))


def _kind_of_dtype(dtype: Any) -> Kind:
    import numpy as np
    import pandas as pd

    if isinstance(dtype, pd.StringDtype):
        return TEXT
    if isinstance(dtype, pd.SparseDtype):
        return kind_of(dtype.subtype)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in _SIZED:
        return kind_of(dtype.type)
    if dtype.kind in _SIZED:
        return Kind(_SIZED[dtype.kind], dtype.itemsize * 8)
    if isinstance(dtype, np.dtype) or dtype.kind != "O":
        return Kind(_UNSIZED.get(dtype.kind, dtype.name))
    return Kind(dtype.name)


def fits(given: Kind, required: Kind) -> bool:
    """`object` has long been how text is declared, so each of the two does for the other."""
    if OBJECT in (given, required):
        other = required if given == OBJECT else given
        return other == OBJECT or other.family in _AS_OBJECTS or isinstance(other.family, type)
    families = _MEMBERS.get(required.family, set()) | {required.family}
    return given.family in families and required.bits in (None, given.bits)


def objects_fit(cells: Any, required: Kind) -> bool:
    """Whether the known cells of a pandas column of objects are of a kind."""
    import pandas as pd

    known = cells.dropna()
    if isinstance(required.family, type):
        return all(isinstance(cell, required.family) for cell in known)
    return required == OBJECT or pd.api.types.infer_dtype(known) in ("empty", _AS_OBJECTS[required.family])


def field_type(kind: Kind) -> DataType | None:
    """What a model calls it. None where only the cells can tell."""
    return DataType.FLOAT if kind == Kind("float", 32) else _FIELD_TYPES.get(kind.family)


def column_type(type: DataType) -> Any:
    """What a pipe calls it."""
    return {
        DataType.STRING: str,
        DataType.INTEGER: int,
        DataType.DOUBLE: float,
        DataType.FLOAT: float,  # generated code computes in doubles
        DataType.BOOLEAN: bool,
        DataType.DATE: datetime.datetime,  # as pandas has no dates of its own
        DataType.DATE_TIME: datetime.datetime,
        DataType.TIME: str,
    }[type]
