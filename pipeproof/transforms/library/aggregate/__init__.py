from pipeproof.ocl.types import BOOLEAN, STRING
from pipeproof.transforms import parameters as p
from pipeproof.transforms import statistics
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use, Write
from pipeproof.transforms.schema import Schema

_STATISTIC = p.Group(
    {
        "using": Parameter(statistics.STATISTIC, statistics.STATISTIC_DOC, required=True),
        "field": Parameter(p.FieldName(), "The field that it is taken of."),
        "skipMissing": statistics.SKIP_MISSING,
    },
    short="using",
)


def _effect(use: Use) -> Effect:
    keys = Schema(tuple(use.schema[name] for name in use["by"]))
    wanted = {pair["key"]: pair["value"] for pair in use["compute"]}
    p.check_new_names(use, list(wanted), keys, "compute")
    fields = [
        statistics.statistic_field(use, n, each["using"], each["field"], "compute")
        for n, each in wanted.items()
    ]
    writes = [
        Write(name, each["field"], {"statistic": each["using"], "skipMissing": each["skipMissing"]})
        for name, each in wanted.items()
    ]
    by_order = any(each["using"] in statistics.BY_ORDER for each in wanted.values())
    return Effect(
        keys.with_fields(*fields),
        writes,
        rows=Rows.DEFINED,
        order=Order.FREE,
        needs_order=by_order and not use["orderBy"],
    )


DEFINITION = Definition(
    "aggregate",
    "Gives one row for each group, with statistics of its rows.",
    {
        "by": Parameter(p.FieldNames(), "The keys. Without any, the whole table is one group.", []),
        "compute": Parameter(p.Pairs(p.Text(), _STATISTIC), "Each new field and its statistic.", {}),
        **statistics.GROUPING,
    },
    _effect,
    details={"statistic": STRING, "skipMissing": BOOLEAN},
    example="aggregate: {by: region, compute: {orders: size, revenue: {using: sum, field: amount}}}",
)
