from dataclasses import replace

from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.require_numbers()
    return use.write(replace(use.source, is_computed=False), details={"unit": 10 ** abs(use["digits"])})


DEFINITION = Definition(
    "round",
    "Rounds numbers. A decimal with no exact double, such as 1.005, may be rounded as written or as stored.",
    {
        "field": p.FIELD,
        "digits": Parameter(p.Number(-15, 15, whole=True), "How many digits stay after the point.", 0),
        "rounding": Parameter(
            p.Choice(*p.ROUNDINGS),
            "SQL and Spark have `halfAway`; pandas and Polars have `halfEven`.",
            "halfAway",
        ),
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    details={"unit": p.Number(whole=True).type},
    example="round: {field: price, digits: 2, rounding: halfEven}",
)
