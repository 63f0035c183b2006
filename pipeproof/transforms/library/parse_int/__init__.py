from dataclasses import replace

from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    if use.source.type.is_temporal:
        raise use.error(f"{use.source.name!r} has the type {use.source.type}, which is no number", "field")
    field = replace(use.source.rewritten(DataType.INTEGER), missing=use.source.missing)
    return use.write(field, details={"hasDefault": use.has("default")})


DEFINITION = Definition(
    "parseInt",
    "Turns text or numbers into integers. `' 7'` and `'7.0'` are whole numbers too.",
    {
        "field": p.FIELD,
        "default": Parameter(p.Value(), "What anything but a whole number becomes; `null` makes it missing."),
        "rounding": Parameter(
            p.ROUNDING.kind, "How a fraction becomes whole. pandas and Spark truncate; DuckDB rounds.", "none"
        ),
        "mapMissingTo": p.MAP_MISSING_TO,
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    details={"hasDefault": p.Flag.type},
    example="parseInt: {field: zone}",
)
