"""Applies a call to a schema: one application for each field, with typed arguments and its effect."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pipeproof.metamodel.outline import Entries, as_items, as_text
from pipeproof.transforms.definition import Definition, Effect, Surroundings, Use, Write
from pipeproof.transforms.plan import Call
from pipeproof.transforms.schema import Field, Schema
from pipeproof.transforms.selectors import select_fields


@dataclass(frozen=True, eq=False)
class Application:
    call: Call
    input: Schema
    source: Field | None
    arguments: dict[str, Any]
    effect: Effect

    @property
    def definition(self) -> Definition:
        return self.call.definition

    def source_of(self, write: Write | None) -> str | None:
        """The name of the field that is read, for one written field or for the whole table."""
        return write.source if write else self.source.name if self.source else None


def fields_of(call: Call, schema: Schema, around: Surroundings) -> list[Any]:
    """For each application of the call, the node that names its field, or None."""
    node = call.arguments.get("field")
    if node is None or not call.definition.each_field:
        return [None]
    names: dict[str, Any] = {}
    for item in as_items(node):
        if isinstance(item, Entries):
            selected = select_fields(item, schema, around.table_name, around.gone)
            names |= {field.name: item.key(field.name) for field in selected}
        else:
            names[as_text(item)] = item
    derived = call.arguments.get("derived")
    if derived and len(names) > 1 and "{field}" not in as_text(derived):
        raise derived.error("several fields cannot all go into one", 'Write it like "{field}_new".')
    return list(names.values())


def apply(call: Call, field: Any, schema: Schema, around: Surroundings) -> Application:
    source = None if field is None else schema.find(field, around.table_name, around.gone)
    use = Use(call.definition, call.arguments, schema, around, source)
    effect = call.definition.effect(use)
    names = [name for name in call.definition.parameters if name != "field" or not call.definition.each_field]
    return Application(
        call, schema, use.source if source else None, {name: use[name] for name in names}, effect
    )
