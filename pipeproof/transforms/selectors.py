"""How a model names fields and tables."""

from __future__ import annotations

import re

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.metamodel.from_outline import TYPES
from pipeproof.metamodel.outline import Entries, Node, as_choice, as_entries, as_items, as_text
from pipeproof.transforms.definition import Surroundings
from pipeproof.transforms.schema import Deferred, Field, Schema

_FAMILIES = {"numeric": ("integer", "double", "float"), "temporal": ("date", "dateTime", "time")}
_NAMES = {"type": ["string", "number", "boolean", "array"]}
_SELECTOR_KEYS = {
    "type": {"anyOf": [{"enum": [*_FAMILIES, *TYPES]}, {"type": "array"}]},
    "matches": {"type": "string"},
    "tag": _NAMES,
    "among": _NAMES,
    "except": _NAMES,
}
SELECTOR_SCHEMA = {
    "anyOf": [_NAMES, {"type": "object", "properties": _SELECTOR_KEYS, "additionalProperties": False}]
}


def select_fields(node: Node, schema: Schema, table: str, gone: dict[str, str]) -> list[Field]:
    """The fields of a name, a selector, or a list of those, each once."""
    found: dict[str, Field] = {}
    errors = []
    for item in as_items(node):
        try:
            is_selector = isinstance(item, Entries)
            fields = (
                _select(as_entries(item), schema, table, gone)
                if is_selector
                else [schema.find(item, table, gone)]
            )
            found |= {field.name: field for field in fields}
        except PipeproofError as error:
            errors.append(error)
    raise_all(errors)
    return list(found.values())


def _select(selector: Entries, schema: Schema, table: str, gone: dict[str, str]) -> list[Field]:
    selector.allow_only(_SELECTOR_KEYS, "a selector")
    fields = list(schema)
    if types := selector.get("type"):
        names = [as_choice(each, [*_FAMILIES, *TYPES]) for each in as_items(types)]
        wanted = {type for name in names for type in _FAMILIES.get(name, (name,))}
        fields = [field for field in fields if field.type in wanted]
    if pattern := selector.get("matches"):
        try:
            expression = re.compile(as_text(pattern))
        except re.error as error:
            raise pattern.error(f"this is not a regular expression: {error}") from None
        fields = [field for field in fields if expression.search(field.name)]
    if tags := selector.get("tag"):
        fields = [field for field in fields if not set(map(as_text, as_items(tags))).isdisjoint(field.tags)]
    if among := selector.get("among"):  # unlike a list, it may name fields that are not there
        listed = set(map(as_text, as_items(among)))
        fields = [field for field in fields if field.name in listed]
    if exceptions := selector.get("except"):
        excluded = select_fields(exceptions, schema, table, gone)
        fields = [field for field in fields if field not in excluded]
    if schema.is_open:
        raise Deferred
    return fields


def find_table(node: Node, around: Surroundings) -> Schema:
    name = as_text(node)
    if name not in around.tables:
        raise node.error(f"there is no table {name!r} before this step", did_you_mean(name, around.tables))
    return around.tables[name]
