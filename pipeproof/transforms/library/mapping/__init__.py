from dataclasses import replace

from pipeproof.metamodel.outline import as_entries
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.cells import has_fraction
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.assume(DataType.STRING)
    source, type = use.source, use["type"] or use.source.type
    results = [
        *as_entries(use.given.get("map")).entries.values(),
        *map(use.given.get, ("default", "mapMissingTo")),
    ]
    if type is DataType.INTEGER and not use["type"] and any(map(has_fraction, results)):
        type = DataType.DOUBLE
    are_convertible = DataType.STRING in (type, source.type) or (type.is_numeric and source.type.is_numeric)
    keeps_others = not use.has("default")
    if keeps_others and type != source.type and (type.is_temporal or not are_convertible):
        raise use.error(
            f"other values cannot stay, as a {source.type} is no {type}", "type", "Add a `default`."
        )
    return use.write(
        replace(source.rewritten(type), missing=source.missing), details={"keepsOthers": keeps_others}
    )


DEFINITION = Definition(
    "mapping",
    "Replaces values by others.",
    {
        "field": p.FIELD,
        "map": Parameter(
            p.Pairs(p.Value("source"), p.Value()), "Each value and what it becomes.", required=True
        ),
        "default": Parameter(
            p.Value(), "What other values become; `null` makes them missing. Without it they stay."
        ),
        "mapMissingTo": p.MAP_MISSING_TO,
        "type": Parameter(p.TypeName(), "The type of the result. By default, that of the field."),
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    details={"keepsOthers": p.Flag.type},
    example="mapping: {field: member, map: {Y: 1, N: 0}, type: integer}",
)
