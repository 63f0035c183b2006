from dataclasses import replace

from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Deferred, Field, Schema


def _united(use: Use, fields: list[Field]) -> Field:
    first, *others = [field for field in fields if not field.is_blank] or fields
    for other in others:
        if not p.comparable(first, other):
            raise use.error(
                f"{first.name!r} has the types {first.type} and {other.type}",
                "with",
                "Declare one type for both, or `cast` one.",
            )
    return replace(
        first,
        type=first.type if all(other.type == first.type for other in others) else DataType.DOUBLE,
        tags=tuple(dict.fromkeys(tag for field in fields for tag in field.tags)),
        missing=tuple(dict.fromkeys(marker for field in fields for marker in field.missing)),
        is_computed=any(field.is_computed for field in fields),
    )


def _effect(use: Use) -> Effect:
    schemas = [use.schema, *(use.around.tables[name] for name in use["with"])]
    if any(schema.is_open for schema in schemas):
        raise Deferred
    names = list(dict.fromkeys(name for schema in schemas for name in schema.names))
    common = [name for name in names if all(name in schema for schema in schemas)]
    if use["fields"] == "same" and (odd := [name for name in names if name not in common]):
        raise use.error(f"not every table has the field {odd[0]!r}", "with")
    kept = common if use["fields"] == "common" else names
    fields = tuple(_united(use, [schema[name] for schema in schemas if name in schema]) for name in kept)
    writes = [Write(name, name if name in use.schema else None) for name in kept]
    return Effect(Schema(fields), writes, rows=Rows.DEFINED)


DEFINITION = Definition(
    "union",
    "Puts the rows of other tables after those of the input. Fields are matched by name. Duplicates stay.",
    {
        "with": Parameter(p.ListOf(p.TableName()), "The other tables.", required=True),
        "fields": Parameter(
            p.Choice("all", "common", "same"),
            "A field that some table lacks is missing in its rows, is left out, or is a fault in the model.",
            "all",
        ),
    },
    _effect,
    example="union: {with: [february, march]}",
)
