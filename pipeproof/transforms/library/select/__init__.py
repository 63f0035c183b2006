from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter
from pipeproof.transforms.schema import Schema

DEFINITION = Definition(
    "select",
    "Keeps some fields and removes the others.",
    {"field": Parameter(p.FieldNames(), "The fields to keep.", required=True)},
    lambda use: Effect(
        Schema(tuple(use.schema[name] for name in use["field"])), details={"kept": use["field"]}
    ),
    details={"kept": p.FieldNames.type},
    example="select: {field: [id, age, income]}",
)
