"""Plain values in Avro's binary encoding: one datum, with no header."""

from __future__ import annotations

import datetime as dt
import json
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from . import values
from .errors import RecordError
from .shapes import Attribute, Shape
from .values import Plain

Write = Callable[[Any, bytearray], None]
Read = Callable[[bytes, int], tuple[Any, int]]

_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = dt.timedelta(microseconds=1)
_DAY = 86_400_000_000
_DIGITS = [f"{number:02}" for number in range(60)]
_DOUBLE, _FLOAT = struct.Struct("<d"), struct.Struct("<f")
_MOST_EMPTY_ITEMS = 65_536


def _write_long(number: int, out: bytearray) -> None:
    number = (number << 1) ^ (number >> 63)
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)


def _write_string(text: str, out: bytearray) -> None:
    data = text.encode()
    _write_long(len(data), out)
    out += data


def _write_instant(text: str, out: bytearray) -> None:
    seconds = (dt.datetime.fromisoformat(text[:19]) - _EPOCH) // _MICROSECOND
    _write_long(seconds + int(text[20:-1].ljust(6, "0")), out)


WRITERS: dict[str, Write] = {
    "string": _write_string,
    "integer": _write_long,
    "double": lambda number, out: out.extend(_DOUBLE.pack(number)),
    "boolean": lambda flag, out: out.append(flag),
    "date": lambda text, out: _write_long(dt.date.fromisoformat(text).toordinal() - _EPOCH_DAY, out),
    "dateTime": _write_instant,
    "time": lambda text, out: _write_instant(f"1970-01-01T{text}Z", out),
}


class Writer:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._fields = {
            cls: [(each.name, self._field(each)) for each in attributes]
            for cls, attributes in shape.classes.items()
        }

    def write(self, plain: Plain) -> bytes:
        out = bytearray()
        self._object(self._shape.root, plain, out)
        return bytes(out)

    def _object(self, cls: str, plain: Plain, out: bytearray) -> None:
        try:
            for name, write in self._fields[cls]:
                write(plain[name], out)
        except RecordError as error:
            raise error.within(name) from None

    def _field(self, attribute: Attribute) -> Write:
        is_optional = not (attribute.is_many or attribute.is_required)
        write = self._value(attribute.type, is_optional)
        has_branch = is_optional and attribute.type not in self._shape.variants

        def many(items: list[Any], out: bytearray) -> None:
            if items:
                _write_long(len(items), out)
                values.items(items, write, out)
            out.append(0)

        def one(value: Any, out: bytearray) -> None:
            if value is not None:
                if has_branch:
                    out.append(2)
                write(value, out)
            elif is_optional:
                out.append(0)
            else:
                raise RecordError("a value is required")

        return many if attribute.is_many else one

    def _value(self, type: str, is_optional: bool) -> Write:
        if type in WRITERS:
            return WRITERS[type]
        if literals := self._shape.enumerations.get(type):
            places = {literal: place for place, literal in enumerate(literals)}
            return lambda literal, out: _write_long(places[literal], out)
        if type not in self._shape.variants:
            return lambda plain, out: self._object(type, plain, out)

        def variant(plain: Plain, out: bytearray) -> None:
            _write_long(self._shape.variants[type].index(plain["$type"]) + is_optional, out)
            self._object(plain["$type"], plain, out)

        return variant


def read(data: bytes, schema: str) -> Any:
    """What was written with this schema, which need not be ours."""
    reader = _reader(schema)
    try:
        value, end = reader(data, 0)
    except (IndexError, struct.error, ValueError, OverflowError, RecursionError):
        end = -1
    if end != len(data):
        raise RecordError("this is not Avro of the expected schema")
    return value


@lru_cache(maxsize=64)
def _reader(schema: str) -> Read:
    try:
        return _Readers().of(json.loads(schema))
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RecordError("the writer's schema is no Avro schema") from None


def read_long(data: bytes, at: int) -> tuple[int, int]:
    number = byte = data[at]
    if byte > 127:
        number, shift = byte & 127, 7
        while byte > 127 and shift < 70:
            at += 1
            byte = data[at]
            number |= (byte & 127) << shift
            shift += 7
        if byte > 127 or number >> 64:
            raise ValueError
    return (number >> 1) ^ -(number & 1), at + 1


def read_index(data: bytes, at: int) -> tuple[int, int]:
    found = read_long(data, at)
    if found[0] < 0:
        raise ValueError
    return found


def _bytes(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = read_index(data, at)
    return data[at : at + size], at + size


def read_string(data: bytes, at: int) -> tuple[str, int]:
    size, at = read_index(data, at)
    return str(data[at : at + size], "utf-8"), at + size


@lru_cache(maxsize=4096)
def date_text(days: int) -> str:
    return dt.date.fromordinal(days + _EPOCH_DAY).isoformat()


def instant_text(microseconds: int) -> str:
    return f"{date_text(microseconds // _DAY)}T{time_text(microseconds % _DAY)}Z"


def time_text(microseconds: int) -> str:
    if not 0 <= microseconds < _DAY:
        raise ValueError
    seconds, fraction = divmod(microseconds, 1_000_000)
    text = f"{_DIGITS[seconds // 3600]}:{_DIGITS[seconds // 60 % 60]}:{_DIGITS[seconds % 60]}"
    return f"{text}.{fraction:06}".rstrip("0") if fraction else text


_READERS: dict[str, Read] = {
    "null": lambda data, at: (None, at),
    "boolean": lambda data, at: ((False, True)[data[at]], at + 1),
    "int": read_long,
    "long": read_long,
    "float": lambda data, at: (_FLOAT.unpack_from(data, at)[0], at + 4),
    "double": lambda data, at: (_DOUBLE.unpack_from(data, at)[0], at + 8),
    "bytes": _bytes,
    "string": read_string,
}
_LOGICAL: dict[str, Callable[[int], str]] = {
    "date": date_text,
    "timestamp-micros": instant_text,
    "timestamp-millis": lambda milliseconds: instant_text(milliseconds * 1000),
    "time-micros": time_text,
    "time-millis": lambda milliseconds: time_text(milliseconds * 1000),
}


class _Readers:
    def __init__(self) -> None:
        self.named = dict(_READERS)

    def of(self, schema: Any) -> Read:
        if isinstance(schema, str):
            return self.named[schema.rpartition(".")[2]]
        if isinstance(schema, list):
            return self._union([self.of(each) for each in schema])
        match schema["type"]:
            case "record":
                return self._record(schema)
            case "enum":
                return self._name(
                    schema, _converted(read_index, schema.get("sourceSymbols", schema["symbols"]).__getitem__)
                )
            case "fixed":
                size = int(schema["size"])
                return self._name(schema, lambda data, at: (data[at : at + size], at + size))
            case "array":
                return self._blocks(self.of(schema["items"]))
            case "map":
                entry = self.of(schema["values"])
                return self._blocks(lambda data, at: entry(data, read_string(data, at)[1]))
            case "int" | "long" if schema.get("logicalType") in _LOGICAL:
                return _converted(read_long, _LOGICAL[schema["logicalType"]])
        return self.of(schema["type"])

    def _name(self, schema: Any, read: Read) -> Read:
        self.named[schema["name"].rpartition(".")[2]] = read
        return read

    def _union(self, branches: list[Read]) -> Read:
        def read(data: bytes, at: int) -> tuple[Any, int]:
            branch, at = read_index(data, at)
            return branches[branch](data, at)

        return read

    def _record(self, schema: Any) -> Read:
        cls = schema.get("sourceName", schema["name"].rpartition(".")[2])

        def read(data: bytes, at: int) -> tuple[Any, int]:
            found = {"$type": cls}
            for name, field in fields:
                found[name], at = field(data, at)
            return found, at

        self._name(schema, read)
        fields = [(each.get("sourceName", each["name"]), self.of(each["type"])) for each in schema["fields"]]
        return read

    def _blocks(self, item: Read) -> Read:
        def read(data: bytes, at: int) -> tuple[Any, int]:
            found: list[Any] = []
            count, at = read_long(data, at)
            while count:
                if len(found) + abs(count) > len(data) + _MOST_EMPTY_ITEMS:
                    raise ValueError
                at = read_long(data, at)[1] if count < 0 else at  # the size of the block
                for _ in range(abs(count)):
                    value, at = item(data, at)
                    found.append(value)
                count, at = read_long(data, at)
            return found, at

        return read


def _converted(read: Read, convert: Callable[[Any], Any]) -> Read:
    def converted(data: bytes, at: int) -> tuple[Any, int]:
        value, at = read(data, at)
        return convert(value), at

    return converted
