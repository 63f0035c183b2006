"""Avro for the codec's usual path: of a record that `SOUND` has passed, so nothing is checked here."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pipeproof.streams.libraries.python._runtime import avro_format
from pipeproof.streams.records.model import Attribute, RecordModel


def _encoded(type: str, value: Any) -> bytes:
    avro_format.WRITERS[type](value, out := bytearray())
    return bytes(out)


_HELPERS = {
    **avro_format.WRITERS,
    "double": struct.Struct("<d").pack,
    "date": lru_cache(maxsize=50_000)(lambda text: _encoded("date", text)),
}


def avro_writer(model: RecordModel) -> Callable[[Any], bytes]:
    names = {
        each: f"type{number}" for number, each in enumerate([*model.class_named, *model.enumeration_named])
    }
    module: dict[str, Any] = dict(_HELPERS)
    for each in model.enumerations:
        module[names[each.name]] = {text: _encoded("integer", at) for at, text in enumerate(each.literals)}
    lines = [
        "def write(record):",
        f"    {names[model.root]}(record, out := bytearray())",
        "    return bytes(out)",
    ]
    for cls in model.classes:
        body = [line for attribute in cls.attributes for line in _field(model, attribute, names)]
        lines += [f"def {names[cls.name]}(self, out):", *(f"    {line}" for line in body or ["pass"])]
    exec(compile("\n".join(lines), "<record writer>", "exec"), module)
    write: Callable[[Any], bytes] = module["write"]
    return write


def _field(model: RecordModel, attribute: Attribute, names: dict[str, str]) -> list[str]:
    given, steps = f"self[{attribute.name!r}]", _value(model, attribute.type, names)
    inner = [f"    {line}" for line in steps]
    if attribute.is_many:
        count = f"if items := {given}: integer(len(items), out)"
        return [count, "for value in items:", *inner, "out.append(0)"]
    if attribute.lower:
        return [f"value = {given}", *steps]
    return [f"if (value := {given}) is None: out.append(0)", "else:", "    out.append(2)", *inner]


def _value(model: RecordModel, type: str, names: dict[str, str]) -> list[str]:
    if type in model.enumeration_named:
        return [f"out += {names[type]}[value]"]
    if type == "string":
        size = ["if (n := len(value := value.encode())) < 64: out.append(n + n)", "else: integer(n, out)"]
        return [*size, "out += value"]
    return [f"out += {type}(value)" if type in ("double", "date") else f"{names.get(type, type)}(value, out)"]
