"""The types in which a pipe declares its data. Each checks a value, or another type."""

from __future__ import annotations

import copy
import datetime
import decimal
import importlib.util
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar, Self

from pipeproof.schemaflow import dtypes
from pipeproof.schemaflow.exceptions import Faults, WrongSchema, WrongShape, WrongType, located, reported

__all__ = ["Array", "List", "PandasDataFrame", "PySparkDataFrame", "Tuple", "Type", "infer_schema"]


def is_installed(package: str) -> bool:
    """By the name that it is imported or installed under."""
    from importlib import metadata

    try:
        return bool(package in sys.modules or importlib.util.find_spec(package) or metadata.version(package))
    except (ImportError, ValueError):
        return False


class Type:
    """One of your own defines `base_type` and, to look inside, `_check_as_instance` and `_check_as_type`."""

    requirements: ClassVar[Collection[str]] = set()

    @classmethod
    def base_type(cls) -> Any:
        """The class of its values."""
        raise NotImplementedError

    @classmethod
    def infer(cls, instance: Any) -> Self:
        raise NotImplementedError

    @classmethod
    def requirements_fulfilled(cls) -> bool:
        return all(map(is_installed, cls.requirements))

    def check_schema(self, instance: object, raise_: bool = False) -> Faults:
        """The ways in which a value, or a type, is not of this type."""
        if isinstance(instance, _Plain):
            instance = instance.base_type
        check = self._check_as_type if isinstance(instance, Type) else self._check_as_instance
        return reported(check(instance, False), raise_)

    def _check_as_instance(self, instance: Any, raise_: bool) -> Faults:
        if isinstance(instance, self.base_type()):
            return []
        return [WrongType(self.base_type(), instance if isinstance(instance, type) else type(instance))]

    def _check_as_type(self, instance: Any, raise_: bool) -> Faults:
        return [] if isinstance(instance, type(self)) else [WrongType(self, instance)]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class _Plain(Type):
    """A class such as `float`, or a dtype. Given a class, it takes it for the type of a value."""

    def __init__(self, base_type: Any) -> None:
        self.base_type = base_type  # type: ignore[method-assign]

    def check_schema(self, instance: object, raise_: bool = False) -> Faults:
        wanted, given = _class_of(self), _class_of(instance)
        is_right = issubclass(given, wanted) or (wanted is type and isinstance(instance, type))
        shown = instance if isinstance(instance, Type) else given
        return reported([] if is_right else [WrongType(self.base_type, shown)], raise_)

    def __eq__(self, other: object) -> bool:
        return not isinstance(plain(other), Type) and bool(self.base_type == plain(other))

    __hash__ = Type.__hash__

    def __repr__(self) -> str:
        return getattr(self.base_type, "__name__", None) or str(self.base_type)


def as_type(declared: object) -> Type:
    return declared if isinstance(declared, Type) else _Plain(declared)


def plain(declared: object) -> Any:
    return declared.base_type if isinstance(declared, _Plain) else declared


def _class_of(thing: Any) -> Any:
    """Of a value, or of the values of a type."""
    is_declared, thing = isinstance(thing, _Plain), plain(thing)
    if isinstance(thing, Type):
        return thing.base_type()
    if isinstance(thing, type) or (is_declared and _is_union(thing)):
        return thing
    if type(thing).__name__.endswith(("DType", "Dtype")) and hasattr(thing, "kind"):
        return object if thing == "O" else thing.type
    if is_declared and not hasattr(thing, "__origin__"):
        raise TypeError(f"{thing!r} is declared as a type, and is none")
    return thing.__origin__ if is_declared else type(thing)


def _is_union(thing: object) -> bool:
    return type(thing).__name__ in ("UnionType", "Union", "_UnionGenericAlias")


class DataFrame(Type):
    """The columns that a frame has at least."""

    def __init__(self, schema: Mapping[Any, Any]) -> None:
        self.schema = {column: as_type(declared) for column, declared in schema.items()}
        self.is_open = False
        """Further columns depend on the data, so a check cannot say that one is absent."""

    def __getitem__(self, column: Any) -> Type:
        return self.schema[column]

    def __setitem__(self, column: Any, declared: object) -> None:
        self.schema[column] = as_type(declared)

    def __delitem__(self, column: Any) -> None:
        del self.schema[column]

    def with_columns(self, schema: Mapping[Any, Any]) -> Self:
        changed = copy.copy(self)
        changed.schema = {column: as_type(declared) for column, declared in schema.items()}
        return changed

    def _check_as_instance(self, instance: Any, raise_: bool) -> Faults:
        return super()._check_as_instance(instance, False) or self._check_columns(
            self.infer(instance), instance
        )

    def _check_as_type(self, instance: Any, raise_: bool) -> Faults:
        return super()._check_as_type(instance, False) or self._check_columns(instance, None)

    def _check_columns(self, given: DataFrame, frame: Any) -> Faults:
        faults: Faults = []
        for column, wanted in self.schema.items():
            if column not in given.schema:
                faults += [] if given.is_open else [WrongSchema(column, set(given.schema))]
            elif not self._column_fits(given[column], wanted, frame, column):
                faults.append(WrongType(plain(wanted), plain(given[column]), [f"in column {column!r}"]))
        return faults

    def _column_fits(self, given: Type, wanted: Type, frame: Any, column: Any) -> bool:
        if plain(given) is Any or plain(wanted) is Any:
            return True
        if not isinstance(given, _Plain) and not isinstance(wanted, _Plain):
            return not wanted.check_schema(given)
        return dtypes.fits(kind_of(given), kind_of(wanted))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _kinds(self) == _kinds(other)

    __hash__ = Type.__hash__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.schema})"


def kind_of(declared: Type) -> dtypes.Kind:
    return dtypes.kind_of(plain(declared) if isinstance(declared, _Plain) else declared.base_type())


def _kinds(frame: DataFrame) -> dict[Any, object]:
    kinds = {name: kind_of(each) if isinstance(each, _Plain) else each for name, each in frame.schema.items()}
    return {name: dtypes.OBJECT if kind == dtypes.TEXT else kind for name, kind in kinds.items()}


class PandasDataFrame(DataFrame):
    requirements: ClassVar[Collection[str]] = {"pandas"}

    @classmethod
    def base_type(cls) -> Any:
        import pandas as pd

        return pd.DataFrame

    @classmethod
    def infer(cls, instance: Any) -> Self:
        return cls(dict(instance.dtypes.items()))

    def _column_fits(self, given: Type, wanted: Type, frame: Any, column: Any) -> bool:
        if not super()._column_fits(given, wanted, frame, column):
            return False
        if frame is None or plain(wanted) is Any or kind_of(given) != dtypes.OBJECT:
            return True
        return dtypes.objects_fit(frame[[column]].iloc[:, -1], kind_of(wanted))


class PySparkDataFrame(DataFrame):
    """A check reads only the frame's schema, so it starts no job."""

    requirements: ClassVar[Collection[str]] = {"pyspark"}

    @classmethod
    def base_type(cls) -> Any:
        return importlib.import_module("pyspark.sql").DataFrame

    @classmethod
    def infer(cls, instance: Any) -> Self:
        return cls({field.name: _from_spark(field.dataType) for field in instance.schema.fields})

    def _column_fits(self, given: Type, wanted: Type, frame: Any, column: Any) -> bool:
        if plain(wanted) is int or plain(wanted) is float:  # Spark hands these out for every width
            return plain(given) is Any or kind_of(given).family == kind_of(wanted).family
        return super()._column_fits(given, wanted, frame, column)


def _from_spark(data_type: Any) -> Any:
    name = data_type.typeName()
    if name == "array":
        return List(_from_spark(data_type.elementType))
    spellings = {
        "long": int,
        "integer": "int32",
        "short": "int16",
        "byte": "int8",
        "double": float,
        "float": "float32",
        "decimal": decimal.Decimal,
        "boolean": bool,
        "string": str,
        "char": str,
        "varchar": str,
        "binary": bytes,
        "date": datetime.date,
        "time": datetime.time,
        "timestamp": datetime.datetime,
        "timestamp_ntz": datetime.datetime,
        "daytimeinterval": datetime.timedelta,
        "map": dict,
    }
    spelling = spellings.get(name, type(data_type))
    return importlib.import_module("numpy").dtype(spelling).type if isinstance(spelling, str) else spelling


class _Sequence(Type):
    def __init__(self, items_type: object) -> None:
        self.items_type = as_type(items_type)

    @classmethod
    def infer(cls, instance: Any) -> Self:
        classes = set(map(type, instance))
        return cls(classes.pop() if len(classes) == 1 else object)

    def _check_as_instance(self, instance: Any, raise_: bool) -> Faults:
        return super()._check_as_instance(instance, False) or [
            fault
            for place, item in enumerate(instance)
            for fault in located(self.items_type.check_schema(item), f"in item {place}")
        ]

    def _check_as_type(self, instance: Any, raise_: bool) -> Faults:
        is_wrong = not isinstance(instance, type(self)) or self.items_type.check_schema(instance.items_type)
        return [WrongType(self, instance)] if is_wrong else []


class List(_Sequence):
    @classmethod
    def base_type(cls) -> Any:
        return list


class Tuple(_Sequence):
    @classmethod
    def base_type(cls) -> Any:
        return tuple


class Array(Type):
    """A NumPy array. None in a shape stands for any length."""

    requirements: ClassVar[Collection[str]] = {"numpy"}

    def __init__(self, items_type: object, shape: tuple[int | None, ...] | None = None) -> None:
        self.items_type = as_type(items_type)
        self.shape = None if shape is None else tuple(shape)

    @classmethod
    def base_type(cls) -> Any:
        import numpy as np

        return np.ndarray

    @classmethod
    def infer(cls, instance: Any) -> Self:
        return cls(instance.dtype, instance.shape)

    def _check_as_instance(self, instance: Any, raise_: bool) -> Faults:
        return super()._check_as_instance(instance, False) or self._compare(self.infer(instance))

    def _check_as_type(self, instance: Any, raise_: bool) -> Faults:
        return super()._check_as_type(instance, False) or self._compare(instance)

    def _compare(self, given: Array) -> Faults:
        if not dtypes.fits(kind_of(given.items_type), kind_of(self.items_type)):
            return [WrongType(self, given)]
        is_right = self.shape is None or (
            given.shape is not None
            and len(given.shape) == len(self.shape)
            and all(ours in (None, theirs) for ours, theirs in zip(self.shape, given.shape, strict=True))
        )
        return [] if is_right else [WrongShape(self.shape, given.shape)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Array):
            return False
        return (kind_of(self.items_type), self.shape) == (kind_of(other.items_type), other.shape)

    __hash__ = Type.__hash__


def infer_schema(data: Mapping[str, object]) -> dict[str, Any]:
    """The type of each value."""
    return {key: infer_type(value) for key, value in data.items()}


def infer_type(value: object) -> Any:
    if isinstance(value, Type | type):
        return value
    for candidate in _subclasses(Type):
        # Nothing is imported for this: a value's package has been.
        if candidate is not _Plain and all(package in sys.modules for package in candidate.requirements):
            try:
                if isinstance(value, candidate.base_type()):
                    return candidate.infer(value)
            except NotImplementedError:
                continue
    return type(value)


def _subclasses(parent: type[Type]) -> Iterator[type[Type]]:
    for child in parent.__subclasses__():
        yield child
        yield from _subclasses(child)
