"""The Avro schema of a record model."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel

_TYPES: dict[str, Any] = {
    **{"string": "string", "integer": "long", "double": "double", "boolean": "boolean"},
    "date": {"type": "int", "logicalType": "date"},
    "dateTime": {"type": "long", "logicalType": "timestamp-micros"},
    "time": {"type": "long", "logicalType": "time-micros"},
}
_PLAIN = re.compile("[A-Za-z][A-Za-z0-9_]*")
_RESERVED = (
    "null",
    "boolean",
    "int",
    "long",
    "float",
    "double",
    "bytes",
    "string",
    "record",
    "enum",
    "array",
    "map",
)


def avro_schema(model: RecordModel) -> dict[str, Any]:
    """Where Avro cannot spell a name, `sourceName` or `sourceSymbols` keeps the model's."""
    return {
        "namespace": plain_names([model.name])[model.name].lower(),
        **_Schema(model).record(model.class_named[model.root]),
    }


def plain_names(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """Distinct ASCII identifiers. A name that is one already stays as it is."""
    names, taken = list(names), set(reserved)
    found = {name: name for name in names if _PLAIN.fullmatch(name) and name not in taken}
    taken |= found.keys()
    for name in names:
        if name not in found:
            letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            plain = re.sub(r"^(?=[0-9]|$)", "x", "_".join(re.findall("[A-Za-z0-9]+", letters)))
            while plain in taken:
                plain += "_"
            found[name] = plain
            taken.add(plain)
    return {name: found[name] for name in names}


class _Schema:
    def __init__(self, model: RecordModel) -> None:
        self.model = model
        self.names = plain_names([*model.class_named, *model.enumeration_named], _RESERVED)
        self.defined: set[str] = set()

    def record(self, cls: RecordClass) -> dict[str, Any]:
        self.defined.add(cls.name)
        names = plain_names(each.name for each in cls.attributes)
        fields = [self._field(each, names[each.name]) for each in cls.attributes]
        return {
            "type": "record",
            **_heading(self.names[cls.name], cls.name, cls.definition),
            "fields": fields,
        }

    def _field(self, attribute: Attribute, name: str) -> dict[str, Any]:
        heading, branches = (
            _heading(name, attribute.name, attribute.definition),
            self._branches(attribute.type),
        )
        one = branches if self.model.is_polymorphic(attribute.type) else branches[0]
        if attribute.is_many:
            return {**heading, "type": {"type": "array", "items": one}, "default": []}
        return (
            {**heading, "type": one}
            if attribute.lower
            else {**heading, "type": ["null", *branches], "default": None}
        )

    def _branches(self, type: str) -> list[Any]:
        if type in _TYPES:
            return [_TYPES[type]]
        if type in self.model.enumeration_named:
            return [self.names[type] if type in self.defined else self._enum(type)]
        variants = self.model.variants(type)
        return [
            self.names[each.name] if each.name in self.defined else self.record(each) for each in variants
        ]

    def _enum(self, name: str) -> dict[str, Any]:
        self.defined.add(name)
        enumeration = self.model.enumeration_named[name]
        literals, symbols = list(enumeration.literals), list(plain_names(enumeration.literals).values())
        schema = {
            "type": "enum",
            **_heading(self.names[name], name, enumeration.definition),
            "symbols": symbols,
        }
        return schema if symbols == literals else {**schema, "sourceSymbols": literals}


def _heading(name: str, source: str, definition: str) -> dict[str, str]:
    heading = {"name": name, "sourceName": source if source != name else "", "doc": definition}
    return {key: text for key, text in heading.items() if text}
