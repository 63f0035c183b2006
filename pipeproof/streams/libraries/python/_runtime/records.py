"""What the generated classes inherit."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Any, ClassVar, TypeVar

from . import avro_format, json_format, parquet_format, values, xml_format
from .errors import Place, RecordError, Violation
from .shapes import Shape
from .values import Plain

R = TypeVar("R", bound="Record")
Root = TypeVar("Root", bound="RootRecord")


class Model:
    """The generated functions of a model, which work on plain values."""

    def __init__(
        self,
        shape: Shape,
        readers: Mapping[str, Callable[[Any, bool], Plain]],
        checkers: Mapping[str, Callable[[Plain, Place, list[Violation]], None]],
        needs_links: bool,
        avro_schema: str,
        is_view: bool,
    ) -> None:
        self.shape, self.avro_schema, self.is_view = shape, avro_schema, is_view
        self.types: dict[str, Any] = {}
        self._readers, self._checkers, self._needs_links = readers, checkers, needs_links
        self._avro = avro_format.Writer(shape)

    def plain(self, value: Any, cls: str, is_strict: bool) -> Plain:
        """Strictly, an attribute that the model lacks is an error. Otherwise it is of a later version."""
        try:
            return self._readers[cls](value, is_strict)
        except RecursionError:
            raise RecordError("this is nested too deeply, or holds itself") from None

    def violations(self, plain: Plain, cls: str) -> list[Violation]:
        found: list[Violation] = []
        self._checkers[cls](self.shape.linked(plain, cls) if self._needs_links else plain, None, found)
        return found

    def avro(self, plain: Plain) -> bytes:
        if self.is_view:
            raise RecordError("a view reads the Avro of its contract, and writes none")
        try:
            return self._avro.write(plain)
        except RecursionError:
            raise RecordError("this is nested too deeply") from None

    def typed(self, value: Any, type: str) -> Any:
        if value is None or isinstance(value, list):
            return value and [self.typed(each, type) for each in value]
        if isinstance(value, dict):
            cls = self.types[value.get("$type", type)]
            pairs = zip(cls._fields, self.shape.classes[cls._name], strict=True)
            return cls(**{field: self.typed(value[each.name], each.type) for field, each in pairs})
        convert = self.types.get(type) or parquet_format.NATIVE.get(type)
        return convert(value) if convert else value


class Literal(str, Enum):  # noqa: UP042 (Python 3.10 has no StrEnum)
    def __str__(self) -> str:
        return str(self.value)


class Record:
    __slots__ = ()
    _model: ClassVar[Model]
    _name: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]

    def _entries(self) -> Plain:
        pairs = zip(self._fields, self._model.shape.classes[self._name], strict=True)
        return {"$type": self._name, **{each.name: getattr(self, field) for field, each in pairs}}

    @classmethod
    def _build(cls: type[R], value: Any, is_strict: bool = False) -> R:
        try:
            record: R = cls._model.typed(cls._model.plain(value, cls._name, is_strict), cls._name)
        except RecursionError:
            raise RecordError("this is nested too deeply") from None
        return record

    def validate(self) -> list[Violation]:
        """The rules that this object and those in it break. A value of a wrong type is a RecordError."""
        return self._model.violations(self.to_dict(), self._name)

    def to_dict(self) -> dict[str, Any]:
        return self._model.plain(self, self._name, True)

    @classmethod
    def from_dict(cls: type[R], entries: Mapping[str, Any]) -> R:
        return cls._build(entries, is_strict=True)

    def to_json(self) -> str:
        return json_format.write(self.to_dict())

    @classmethod
    def from_json(cls: type[R], text: str | bytes) -> R:
        return cls._build(json_format.read(text))

    def to_xml(self) -> str:
        return xml_format.write(self._model.shape, self.to_dict(), self._name, type(self).__name__)

    @classmethod
    def from_xml(cls: type[R], text: str | bytes) -> R:
        return cls._build(xml_format.read(cls._model.shape, text, cls._name, cls.__name__))

    @classmethod
    def to_parquet(cls: type[R], records: Iterable[R], path: str | os.PathLike[str]) -> None:
        rows = values.items(list(records), cls._model.plain, cls._name, True)
        parquet_format.write(cls._model.shape, rows, cls._name, path)

    @classmethod
    def from_parquet(cls: type[R], path: str | os.PathLike[str]) -> list[R]:
        return values.items(parquet_format.read(cls._model.shape, cls._name, path), cls._build)


class RootRecord(Record):
    __slots__ = ()

    def to_avro(self) -> bytes:
        return self._model.avro(self.to_dict())

    @classmethod
    def from_avro(cls: type[Root], data: bytes, writer_schema: str | Mapping[str, Any] | None = None) -> Root:
        """Give the writer's schema if the bytes come from another version of the model."""
        schema = json.dumps(writer_schema) if isinstance(writer_schema, Mapping) else writer_schema
        return cls._build(avro_format.read(data, schema or cls._model.avro_schema))
