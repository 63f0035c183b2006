from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use
from pipeproof.transforms.schema import Deferred


def _effect(use: Use) -> Effect:
    if use["by"] is None and use.schema.is_open:
        raise Deferred
    keys = use.schema.names if use["by"] is None else use["by"]
    by_order = use["keep"] in ("first", "last")
    use.only_with(by_order, "first or last", "orderBy")
    is_whole_row = set(keys) == set(use.schema.names) and not use.schema.is_open
    return Effect(
        use.schema,
        rows=Rows.DRAWN if use["keep"] == "any" else Rows.DEFINED,
        order=Order.FREE if use["keep"] == "any" else Order.KEPT,
        needs_order=by_order and not is_whole_row and not use["orderBy"],
        details={"keys": keys},
    )


DEFINITION = Definition(
    "deduplicate",
    "Drops rows that repeat a key. Missing values equal each other.",
    {
        "by": Parameter(p.FieldNames(), "The key. By default, the whole row."),
        "keep": Parameter(
            p.Choice("first", "last", "none", "any"), "Which of equal rows stays. Spark keeps `any`.", "first"
        ),
        "orderBy": p.ORDER_BY,
    },
    _effect,
    details={"keys": p.FieldNames.type},
    example="deduplicate: {by: customer, keep: last, orderBy: updated}",
)
