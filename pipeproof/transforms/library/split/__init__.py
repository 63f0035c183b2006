from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use


def _effect(use: Use) -> Effect:
    use.one_of("fraction", "count")
    if len(use["into"]) != 2:
        raise use.error("split makes two tables", "into")
    is_random = use["using"] == "random"
    use.only_with(is_random, "`using: random`", "stratify")
    use.only_with(use["using"] != "first", "a random split", "seed")
    use.only_with(use["using"] == "first", "`using: first`", "orderBy")
    by_order = not is_random and not use["orderBy"]
    return Effect(use.schema, rows=Rows.DRAWN, order=Order.FREE, needs_order=by_order)


DEFINITION = Definition(
    "split",
    "Deals the rows into two tables, each row into exactly one. The next step reads the first.",
    {
        "fraction": Parameter(p.Number(0, 1), "The share of the rows that the first table gets."),
        "count": Parameter(p.Number(0, whole=True), "The number of rows that the first table gets."),
        "into": Parameter(p.ListOf(p.Text()), "The names of the two tables.", ["train", "test"]),
        "stratify": Parameter(p.FieldNames(), "Each class of these fields is split in the same shares.", []),
        "using": Parameter(
            p.Choice("random", "first", "javaRandom"),
            "The first table gets any rows, the first, or those that Java draws from `seed` (KNIME).",
            "random",
        ),
        "sizes": Parameter(
            p.Choice("exact", "floor", "about"),
            "Right to one row; rounded down (KNIME); or within six standard deviations (Spark).",
            "exact",
        ),
        "seed": p.SEED,
        "orderBy": p.ORDER_BY,
    },
    _effect,
    example="split: {fraction: 0.8, into: [train, test], stratify: label}",
)
