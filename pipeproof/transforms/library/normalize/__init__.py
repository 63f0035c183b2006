from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.require_numbers()
    use.only_with(use["using"] == "minMax", "minMax", "min", "max")
    use.only_with(use["using"] == "zScore", "zScore", "ddof")
    use.only_with(use["using"] == "robust", "robust", "quantileType")
    if use["min"] >= use["max"]:
        raise use.error("`min` must be less than `max`", "min")
    p.check_learning(use)
    type = use.source.type if use.source.type.is_inexact else DataType.DOUBLE
    return use.write(use.source.rewritten(type, is_computed=True))


DEFINITION = Definition(
    "normalize",
    "Shifts and scales numbers.",
    {
        "field": p.FIELD,
        "using": Parameter(
            p.Choice("minMax", "zScore", "robust", "maxAbs", "decimal"),
            "By range; by mean and standard deviation; by median and interquartile range; by the largest "
            "magnitude; or by the power of ten at or above it.",
            "minMax",
        ),
        "min": Parameter(p.Number(), "What the least value becomes.", 0),
        "max": Parameter(p.Number(), "What the greatest value becomes.", 1),
        "ddof": Parameter(
            p.Choice(1, 0), "The variance divides by n - ddof: 1 in pandas, 0 in scikit-learn.", 1
        ),
        "quantileType": p.QUANTILE_TYPE,
        "ifConstant": Parameter(
            p.Choice("shift", "missing", "middle"),
            "Where the spread is zero: only shifts (scikit-learn), gives missing values (pandas), or gives "
            "the middle of the range (Spark).",
            "shift",
        ),
        "groupBy": p.GROUP_BY,
        "learnFrom": p.LEARN_FROM,
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    example="normalize: {field: {type: numeric}, using: zScore, learnFrom: train}",
)
