from dataclasses import replace

from pipeproof.metamodel.outline import Scalar
from pipeproof.ocl.types import STRING
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Field, Schema


def _keys(use: Use) -> list[tuple[Field, Field]]:
    right, position = use.around.tables[use["with"]], use.given.entries["on"].position
    theirs = [
        right.find(Scalar(name, position=position), use["with"]) for name in use["rightOn"] or use["on"]
    ]
    if len(theirs) != len(use["on"]):
        raise use.error("`on` and `rightOn` must name as many fields", "rightOn")
    keys = [(use.schema[name], other) for name, other in zip(use["on"], theirs, strict=True)]
    for ours, other in keys:
        if not p.comparable(ours, other):
            there = f"{other.name!r} in {use['with']!r} has {other.type}"
            message = f"{ours.name!r} has the type {ours.type}, but {there}"
            raise use.error(message, "on", "No key would match. Declare one type for both, or `cast` one.")
    return keys


def _merged(ours: Field, theirs: Field) -> Field:
    if ours.is_blank or theirs.is_blank or ours.type == theirs.type:
        return replace(theirs, name=ours.name) if ours.is_blank else ours
    return replace(ours, type=DataType.DOUBLE)


def _effect(use: Use) -> Effect:
    keys, right = _keys(use), use.around.tables[use["with"]]
    details = {"rightKeys": [theirs.name for _, theirs in keys]}
    if use["how"] in ("semi", "anti"):
        use.only_with(
            False, "a join that adds fields", "fields", "suffix", "leftSuffix", "mergeKeys", "match"
        )
        return Effect(use.schema, rows=Rows.DEFINED, order=Order.FREE, details=details)
    mode = use["mergeKeys"]
    merged = [(a, b) for a, b in keys if mode == "always" or (mode == "sameName" and a.name == b.name)]
    taken = right.names if use["fields"] is None else use["fields"]
    added = [right[name] for name in taken if name not in [theirs.name for _, theirs in merged]]
    clashing = {field.name for field in added if field.name in use.schema}
    left_names = {name: name + use["leftSuffix"] * (name in clashing) for name in use.schema.names}
    right_names = {field.name: field.name + use["suffix"] * (field.name in clashing) for field in added}
    p.check_new_names(use, [*left_names.values(), *right_names.values()], Schema(), "suffix")
    filled = merged if use["how"] in ("right", "full") else []
    left = use.schema.with_fields(*(_merged(ours, theirs) for ours, theirs in filled))
    fields = [replace(field, name=left_names[field.name]) for field in left]
    fields += [replace(field, name=right_names[field.name], is_id=False) for field in added]
    writes = [Write(left_names[ours.name], ours.name, {"taken": theirs.name}) for ours, theirs in filled]
    writes += [Write(new, None, {"taken": old}) for old, new in right_names.items()]
    return Effect(
        Schema(tuple(fields), use.schema.is_open or (right.is_open and use["fields"] is None)),
        writes,
        {new: old for old, new in left_names.items() if new != old},
        Rows.DEFINED,
        Order.FREE,
        needs_order=use["match"] != "all",
        details=details,
    )


DEFINITION = Definition(
    "join",
    "Joins the input, on the left, with another table.",
    {
        "with": Parameter(p.TableName(), "The table on the right.", required=True),
        "on": Parameter(
            p.FieldNames(), "The keys. With an empty list, every row matches every other.", required=True
        ),
        "rightOn": Parameter(p.FieldNames("with"), "The keys on the right, if they have other names."),
        "how": Parameter(
            p.Choice("inner", "left", "right", "full", "semi", "anti"), "Which rows stay.", "inner"
        ),
        "missingKeys": Parameter(
            p.Choice("never", "match"), "Whether missing keys match each other. They do in pandas.", "never"
        ),
        "expect": Parameter(
            p.Choice("manyToMany", "manyToOne", "oneToMany", "oneToOne"),
            "On which sides a key may repeat. A repeat elsewhere fails the precondition `uniqueKeys`.",
            "manyToMany",
        ),
        "match": Parameter(
            p.Choice("all", "first", "last"), "Which matching rows on the right are taken.", "all"
        ),
        "fields": Parameter(p.FieldNames("with"), "The fields taken from the right. By default, all."),
        "mergeKeys": Parameter(
            p.Choice("sameName", "always", "never"),
            "When the two sides of a key become one field.",
            "sameName",
        ),
        "suffix": Parameter(p.Text(), "Ends the name of a right field that the left has too.", "_right"),
        "leftSuffix": Parameter(p.Text(), "Ends the name of that left field. pandas has `_x` and `_y`.", ""),
    },
    _effect,
    details={"rightKeys": p.FieldNames.type, "taken": STRING},
    example="join: {with: prices, on: sku, how: left, expect: manyToOne}",
)
