from dataclasses import replace

from pipeproof.ocl.types import STRING
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use
from pipeproof.transforms.schema import Deferred


def _effect(use: Use) -> Effect:
    targets = [use["field"]] if use["field"] else [field.name for field in use.schema if field.is_target]
    if not targets and use.schema.is_open:
        raise Deferred
    if len(targets) != 1:
        raise use.error("imbalancedTreatment needs `field`, or one field that is declared the `target`")
    is_smote = use["using"] == "smote"
    use.only_with(is_smote, "smote", "neighbours")
    blended = [f for f in use.schema if is_smote and f.type.is_numeric and f.name not in targets]
    schema = use.schema.with_fields(
        *(replace(f, type=DataType.DOUBLE) for f in blended if not f.type.is_inexact)
    )
    return Effect(
        schema,
        rows=Rows.DRAWN,
        order=Order.FREE,
        repeats_rows=use["using"] == "oversample",
        details={"label": targets[0], "blended": [field.name for field in blended]},
    )


DEFINITION = Definition(
    "imbalancedTreatment",
    "Makes the classes equally large. Rows with no class make one.",
    {
        "field": Parameter(p.FieldName(), "The class. By default, the field that is declared the `target`."),
        "using": Parameter(
            p.Choice("undersample", "oversample", "smote"),
            "Drops rows, repeats rows, or adds rows that lie between two of their class.",
            "undersample",
        ),
        "neighbours": Parameter(
            p.Number(1, whole=True), "How many nearest rows generated code picks among.", 5
        ),
        "seed": p.SEED,
    },
    _effect,
    details={"label": STRING, "blended": p.FieldNames.type},
    example="imbalancedTreatment: {field: dropout, using: smote}",
)
