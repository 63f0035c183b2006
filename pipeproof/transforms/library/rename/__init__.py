from collections import Counter
from dataclasses import replace

from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    new = {pair["key"]: pair["value"] for pair in use["map"]}
    fields = tuple(
        replace(field, name=new[field.name], other_names=()) if field.name in new else field
        for field in use.schema
    )
    for name, count in Counter(field.name for field in fields).items():
        if count > 1:
            raise use.error(f"two fields would be called {name!r}", "map")
    return Effect(replace(use.schema, fields=fields), renamed={name: old for old, name in new.items()})


DEFINITION = Definition(
    "rename",
    "Gives fields other names, all at once, so two can swap.",
    {"map": Parameter(p.Pairs(p.FieldName(), p.Text()), "Each field and its new name.", required=True)},
    _effect,
    example="rename: {map: {amt: amount}}",
)
