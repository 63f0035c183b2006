from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect

DEFINITION = Definition(
    "removeDataField",
    "Removes fields.",
    {"field": p.FIELD},
    lambda use: Effect(use.schema.without([use.source.name])),
    each_field=True,
    example="removeDataField: {field: [email, phone]}",
)
