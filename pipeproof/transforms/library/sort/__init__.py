from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use


def _effect(use: Use) -> Effect:
    if not use["by"]:
        raise use.error("sort needs at least one key", "by")
    is_exact = use["ties"] == "stable" and not any(use.schema[key["field"]].is_computed for key in use["by"])
    return Effect(use.schema, rows=Rows.DEFINED, order=Order.SET if is_exact else Order.PARTLY_SET)


DEFINITION = Definition(
    "sort",
    "Sorts the rows. Text sorts by code point, so `Z` comes before `a`.",
    {
        "by": Parameter(
            p.SORT_KEYS, "The keys: a field, or `{field, descending, missingFirst}`.", required=True
        ),
        "ties": Parameter(
            p.Choice("stable", "any"),
            "Equal rows keep their order, or may come in any, as in SQL and in pandas' default sort.",
            "stable",
        ),
    },
    _effect,
    example="sort: {by: [region, {field: amount, descending: true}]}",
)
