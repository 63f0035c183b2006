"""Readers for the codec's usual path. They give a record the shape of a model or view, for `SOUND` to check.

As in `quick`, they raise at the least doubt, and the library's own code then gives the verdict.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any

from pipeproof.streams.libraries.python._runtime import avro_format, json_format
from pipeproof.streams.libraries.python.quick import indented
from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel

Read = Callable[[bytes], Any]

_HELPERS = {
    "long": avro_format.read_long,
    "index": avro_format.read_index,
    "double": struct.Struct("<d").unpack_from,
    "date": avro_format.date_text,
    "dateTime": avro_format.instant_text,
    "time": avro_format.time_text,
    "json": json_format.read,
}
# A length, a count or a position, which nearly always takes one byte.
_SMALL = ["n = data[at]", "if n & 129: n, at = index(data, at)", "else: n >>= 1; at += 1"]


def json_reader(model: RecordModel) -> Read:
    if model.contract is None or len(model.places()) == len(model.contract.places()):
        return json_format.read
    numbers = {cls.name: number for number, cls in enumerate(model.classes)}
    lines = []
    for cls in model.classes:
        lines += [f"def cut{numbers[cls.name]}(given):", "    if type(given) is not dict: raise ValueError"]
        entries = []
        for each in cls.attributes:
            value = f"given.get({each.name!r})"
            if each.type in numbers and each.is_many:
                value = (
                    f"list(map(cut{numbers[each.type]}, found)) if type(found := {value}) is list else None"
                )
            elif each.type in numbers:
                value = f"None if (found := {value}) is None else cut{numbers[each.type]}(found)"
            entries.append(f"{each.name!r}: {value}")
        lines.append(f"    return {{{', '.join(entries)}}}")
    return _compiled([*lines, f"def read(data): return cut{numbers[model.root]}(json(data))"])


def avro_reader(model: RecordModel, writer: RecordModel) -> Read | None:
    if any(writer.is_polymorphic(cls.name) for cls in writer.classes):
        return None
    source = _AvroSource(model, writer)
    root = source.function(writer.root, model.root)
    whole = [f"record, at = {root}(data, 0)", "if at != len(data): raise ValueError", "return record"]
    return _compiled([*source.lines, "def read(data):", *indented(whole)])


class _AvroSource:
    def __init__(self, model: RecordModel, writer: RecordModel) -> None:
        self._model, self._writer = model, writer
        self._functions: dict[tuple[str, str], str] = {}
        self.lines: list[str] = []

    def function(self, written: str, wanted: str) -> str:
        if (written, wanted) not in self._functions:
            name = self._functions[written, wanted] = f"read{len(self._functions)}"
            shape = self._model.class_named.get(wanted, RecordClass(""))
            body = list(self._object(self._writer.class_named[written], shape))
            self.lines += [f"def {name}(data, at):", *indented(body)]
        return self._functions[written, wanted]

    def _object(self, written: RecordClass, wanted: RecordClass) -> Iterator[str]:
        entries = {each.name: "[]" if each.is_many else "None" for each in wanted.attributes}
        for place, attribute in enumerate(written.attributes):
            match = wanted.attribute(attribute.name)
            yield from self._field(attribute, match.type if match else "", f"a{place}")
            if match:
                entries[match.name] = f"a{place}"
        yield f"return {{{', '.join(f'{name!r}: {value}' for name, value in entries.items())}}}, at"

    def _field(self, attribute: Attribute, wanted: str, target: str) -> list[str]:
        if attribute.is_many:
            item = [*self._value(attribute.type, wanted, "item"), f"{target}.append(item)"]
            block = [f"if n + len({target}) > len(data): raise ValueError", "for _ in range(n):"]
            return [f"{target} = []", *_SMALL, "while n:", *indented([*block, *indented(item), *_SMALL])]
        value = self._value(attribute.type, wanted, target)
        if attribute.lower:
            return value
        absent = ["elif data[at]: raise ValueError", f"else: {target} = None; at += 1"]
        return ["if data[at] == 2:", *indented(["at += 1", *value]), *absent]

    def _value(self, type: str, wanted: str, target: str) -> list[str]:
        match type:
            case "string":
                return [*_SMALL, f"{target} = data[at : (at := at + n)].decode()"]
            case "integer":
                return [f"{target}, at = long(data, at)"]
            case "double":
                return ["if at + 8 > len(data): raise ValueError", f"{target}, = double(data, at); at += 8"]
            case "boolean":
                return [f"{target} = (False, True)[data[at]]; at += 1"]
            case "date" | "dateTime" | "time":
                return ["n, at = long(data, at)", f"{target} = {type}(n)"]
        if enumeration := self._writer.enumeration_named.get(type):
            return [*_SMALL, f"{target} = {enumeration.literals!r}[n]"]
        return [f"{target}, at = {self.function(type, wanted)}(data, at)"]


def _compiled(lines: list[str]) -> Read:
    module: dict[str, Any] = dict(_HELPERS)
    exec(compile("\n".join(lines), "<record reader>", "exec"), module)
    read: Read = module["read"]
    return read
