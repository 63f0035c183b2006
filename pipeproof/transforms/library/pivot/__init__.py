from dataclasses import replace

from pipeproof.metamodel.outline import as_items
from pipeproof.ocl.types import ANY
from pipeproof.transforms import parameters as p
from pipeproof.transforms import statistics
from pipeproof.transforms.cells import read_cell
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Schema


def _effect(use: Use) -> Effect:
    keys, spread = Schema(tuple(use.schema[name] for name in use["by"])), use.schema[use["columns"]]
    use.target = statistics.statistic_field(
        use, use["values"] or "size", use["using"], use["values"], "using"
    )
    given = [read_cell(node, spread) for node in as_items(use.given.get("categories"))]
    categories = given or use.distinct_values(spread.name)
    names = [
        p.name_for(use["names"], use["values"] or "", "nan" if each is None else each) for each in categories
    ]
    p.check_new_names(use, names, keys, "names")
    fields = (
        replace(use.target, name=name, other_names=p.other_names_for(use["names"], use["values"] or "", each))
        for name, each in zip(names, categories, strict=True)
    )
    return Effect(
        keys.with_fields(*fields),
        [
            Write(name, use["values"], {"category": each})
            for name, each in zip(names, categories, strict=True)
        ],
        rows=Rows.DEFINED,
        order=Order.FREE,
        needs_order=use["using"] in statistics.BY_ORDER and not use["orderBy"],
    )


DEFINITION = Definition(
    "pivot",
    "Gives one row for each group, and one field for each category of another field.",
    {
        "by": Parameter(p.FieldNames(), "The keys of the rows.", []),
        "columns": Parameter(p.FieldName(), "The field whose values become fields.", required=True),
        "values": Parameter(p.FieldName(), "The field that the statistic is taken of."),
        "using": Parameter(statistics.STATISTIC, statistics.STATISTIC_DOC, required=True),
        "categories": Parameter(
            p.ListOf(p.Spelled()),
            "By default, the known values that occur. `null` stands for the missing one.",
        ),
        "fill": Parameter(
            p.Value(), "The value where a group has no row of a category. By default, missing."
        ),
        "names": Parameter(
            p.Text(), "How the new fields are named. `{field}` is the one in `values`.", "{value}"
        ),
        "skipMissing": statistics.SKIP_MISSING,
        **statistics.GROUPING,
    },
    _effect,
    details={"category": ANY},
    example="pivot: {by: region, columns: year, values: amount, using: sum}",
)
