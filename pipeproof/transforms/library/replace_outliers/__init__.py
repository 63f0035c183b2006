from dataclasses import replace

from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.require_numbers()
    is_fixed, by_quartiles = use["q1"] is not None, use["deviations"] is None
    if is_fixed != (use["q3"] is not None):
        raise use.error("`q1` and `q3` go together", "q1" if is_fixed else "q3")
    if is_fixed and use["q1"] > use["q3"]:
        raise use.error("`q1` is greater than `q3`", "q1")
    use.only_with(by_quartiles, "quartiles, not with `deviations`", "multIqr", "quantileType", "q1")
    use.only_with(not is_fixed, "learnt quartiles", "quantileType")
    use.only_with(not by_quartiles, "`deviations`", "ddof")
    use.only_with(use["using"] in ("mean", "median"), "mean or median", "among")
    p.check_learning(use)
    is_computed = use["using"] != "missing" and use["rounding"] == "none"
    field = use.source
    type = DataType.DOUBLE if is_computed and field.type is DataType.INTEGER else field.type
    return use.write(replace(field, type=type, is_computed=field.is_computed or is_computed))


DEFINITION = Definition(
    "replaceOutliers",
    "Replaces the values that lie beyond two fences. A value on a fence is no outlier.",
    {
        "field": p.FIELD,
        "using": Parameter(
            p.Choice("closest", "mean", "median", "missing"),
            "What replaces them. `closest` is the fence.",
            "closest",
        ),
        "multIqr": Parameter(
            p.Number(0), "How many interquartile ranges the fences lie beyond the quartiles.", 1.5
        ),
        "quantileType": p.QUANTILE_TYPE,
        "q1": Parameter(p.Number(), "A fixed first quartile."),
        "q3": Parameter(p.Number(), "A fixed third quartile."),
        "deviations": Parameter(p.Number(0), "Puts the fences this many standard deviations from the mean."),
        "ddof": Parameter(p.Choice(1, 0), "The variance divides by n - ddof. SciPy's `zscore` has 0.", 1),
        "among": Parameter(p.Choice("all", "inliers"), "The values whose mean or median is taken.", "all"),
        "rounding": Parameter(
            p.Choice("none", *p.ROUNDINGS, "inward"),
            "Rounds the replacement. `inward` rounds a fence to the nearest whole number that is no outlier.",
            "none",
        ),
        "groupBy": p.GROUP_BY,
        "learnFrom": p.LEARN_FROM,
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    example="replaceOutliers: {field: income, using: closest, multIqr: 1.5}",
)
