"""A contract in the Open Data Contract Standard."""

from __future__ import annotations

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from pipeproof.streams.catalog.entries import Channel
from pipeproof.streams.records import Attribute, RecordClass, RecordModel

API_VERSION = "v3.1.0"
_TYPES: dict[str, dict[str, Any]] = {
    **{name: {"logicalType": name} for name in ("string", "boolean", "date", "time")},
    "integer": {"logicalType": "integer", "logicalTypeOptions": {"format": "i64"}},
    "double": {"logicalType": "number", "logicalTypeOptions": {"format": "f64"}},
    "dateTime": {"logicalType": "timestamp", "logicalTypeOptions": {"timezone": True}},
}
# Many readers follow YAML 1.1, where more words than in 1.2 are no text.
_SURELY_TEXT = re.compile(r"(?!(?i:y|n|yes|no|on|off)$)[A-Za-z][ -~]*")


def data_contract(model: RecordModel, name: str, version: int, channel: Channel | None = None) -> str:
    root = model.class_named[model.root]
    record = {
        "name": root.name,
        "physicalName": channel and channel.transport.records,
        "physicalType": channel and "topic",
        "description": root.definition,
        "tags": root.tags,
        **_object(model, root.name, frozenset()),
    }
    contract = {
        "apiVersion": API_VERSION,
        "kind": "DataContract",
        "id": f"urn:pipeproof:channel:{channel.name}" if channel else f"urn:pipeproof:model:{name}",
        "name": channel.name if channel else name,
        "version": f"{version}.0.0",
        "status": "active",
        "description": {"purpose": model.definition, "usage": channel and channel.definition},
        "tags": model.tags,
        **(_of_channel(channel) if channel else {}),
        "schema": [record],
    }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**20
    yaml.indent(sequence=4, offset=2)
    yaml.dump(_tidy(contract), text)
    return text.getvalue()


def _of_channel(channel: Channel) -> dict[str, Any]:
    scheme, _, hosts = channel.transport.url.partition("://")
    server = {"server": channel.name, "type": "kafka" if scheme == "kafka" else "custom", "host": hosts}
    if scheme != "kafka":  # the standard has no type for NATS
        server |= {"description": "NATS JetStream", "endpointUrl": f"{scheme}://{hosts.partition(',')[0]}"}
    roles = [
        {"role": each.application, "access": "write" if each.role == "provider" else "read"}
        for each in channel.members
        if each.role != "processor" and not each.is_revoked
    ]
    return {
        "servers": [server | {"format": channel.transport.encoding}],
        "team": {"members": [{"username": channel.owner, "role": "owner"}]},
        "roles": roles,
    }


def _object(model: RecordModel, type: str, above: frozenset[str]) -> dict[str, Any]:
    """ODCS has no inheritance, so an object has the properties of all its kinds. Recursion ends bare."""
    variants = [] if type in above else model.variants(type)
    attributes = {each.name: each for cls in variants for each in cls.attributes}
    rules = dict.fromkeys(rule for cls in variants for rule in model.rules_of(cls))
    return {
        "logicalType": "object",
        "properties": [_property(model, each, variants, above | {type}) for each in attributes.values()],
        "quality": [
            {
                "name": rule.id,
                "description": rule.definition,
                "type": "custom",
                "engine": "ocl",
                "implementation": f"context {rule.context} inv {rule.name}: {rule.expression}",
                "severity": "error",
                "tags": rule.tags,
            }
            for rule in rules
        ],
    }


def _property(
    model: RecordModel, attribute: Attribute, owners: list[RecordClass], above: frozenset[str]
) -> dict[str, Any]:
    value = _value(model, attribute.type, above)
    if attribute.is_many:
        bounds = {"minItems": attribute.lower or None, "maxItems": attribute.upper}
        options = bounds | {"uniqueItems": attribute.is_unique and attribute.type not in model.class_named}
        value = {"logicalType": "array", "logicalTypeOptions": options, "items": value}
    declared = model.class_named.get(attribute.type) or model.enumeration_named.get(attribute.type)
    return {
        "name": attribute.name,
        "description": attribute.definition or (declared and declared.definition),
        "required": all((own := cls.attribute(attribute.name)) and own.lower for cls in owners),
        "tags": tuple(dict.fromkeys(attribute.tags + (declared.tags if declared else ()))),
        **value,
    }


def _value(model: RecordModel, type: str, above: frozenset[str]) -> dict[str, Any]:
    if type in model.class_named:
        return _object(model, type, above)
    if type not in model.enumeration_named:
        return _TYPES[type]
    literals = {"validValues": model.enumeration_named[type].literals}
    check = {"type": "library", "metric": "invalidValues", "arguments": literals, "mustBe": 0}
    return {"logicalType": "string", "quality": [check]}


def _tidy(value: Any) -> Any:
    """Without what says nothing, and with text quoted where a reader might take it for something else."""
    if isinstance(value, dict):
        parts = {key: _tidy(part) for key, part in value.items()}
        return {key: part for key, part in parts.items() if part or type(part) is int}
    if isinstance(value, list | tuple):
        return list(map(_tidy, value))
    return (
        DoubleQuotedScalarString(value)
        if isinstance(value, str) and not _SURELY_TEXT.fullmatch(value)
        else value
    )
