from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _is_sparse(use: Use, name: str) -> bool:
    missing, rows = use.missing_count(name)
    if use["count"] is not None:
        return bool(missing >= use["count"])
    return rows == 0 or bool(missing / rows * 100 >= use["percent"])


def _effect(use: Use) -> Effect:
    use.one_of("percent", "count")
    candidates = use.schema.names if use["field"] is None else use["field"]
    sparse = [name for name in candidates if _is_sparse(use, name)]
    return Effect(use.schema.without(sparse), details={"candidates": candidates})


DEFINITION = Definition(
    "removeSparseFields",
    "Removes the fields in which too many values are missing.",
    {
        "field": Parameter(p.FieldNames(), "The fields to look at. By default, all."),
        "percent": Parameter(
            p.Number(0, 100), "A field goes if at least this share of its cells is missing."
        ),
        "count": Parameter(p.Number(0, whole=True), "A field goes if at least so many cells are missing."),
    },
    _effect,
    details={"candidates": p.FieldNames.type},
    example="removeSparseFields: {percent: 90}",
)
