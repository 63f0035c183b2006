from dataclasses import replace

from pipeproof.ocl.types import STRING
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Deferred, Schema


def _new_name(name: str, suffix: str, taken: set[str]) -> str:
    """With `{count}`, the suffix takes the first number that makes the name new."""
    numbered = (name + suffix.replace("{count}", str(count)) for count in range(1, len(taken) + 2))
    return next((each for each in [name, *numbered] if each not in taken), name + suffix)


def _effect(use: Use) -> Effect:
    other = use.around.tables[use["with"]]
    if use.schema.is_open or other.is_open:
        raise Deferred
    names: dict[str, str] = {}
    for field in other:
        names[field.name] = _new_name(field.name, use["suffix"], {*use.schema.names, *names.values()})
    p.check_new_names(use, list(names.values()), use.schema, "suffix")
    added = (replace(field, name=names[field.name], is_id=False) for field in other)
    writes = [Write(new, None, {"taken": old}) for old, new in names.items()]
    return Effect(Schema((*use.schema, *added)), writes, rows=Rows.DEFINED, needs_order=True)


DEFINITION = Definition(
    "appendFields",
    "Puts the fields of another table beside those of the input, row by row.",
    {
        "with": Parameter(p.TableName(), "The other table.", required=True),
        "rows": Parameter(
            p.Choice("same", "longest", "input"),
            "The tables must be equally long, or the result is as long as the longer one, or as the input.",
            "same",
        ),
        "suffix": Parameter(p.Text(), "Ends a name that is taken. `{count}` counts from 1.", "_right"),
    },
    _effect,
    details={"taken": STRING},
    example="appendFields: {with: scores}",
)
