from dataclasses import replace

from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.cells import has_fraction, type_spelled_by
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use

_LEARNT = ("mean", "median", "mostFrequent", "min", "max")
_FROM_NEIGHBOURS = ("previous", "next", "interpolation", "midpoint")
_COMPUTED = ("mean", "median", "interpolation", "midpoint")


def _effect(use: Use) -> Effect:
    use.one_of("value", "using")
    method, value = use["using"], use.given.get("value")
    use.only_with(method in _LEARNT, " or ".join(_LEARNT), "learnFrom")
    use.only_with(method in _FROM_NEIGHBOURS, " or ".join(_FROM_NEIGHBOURS), "orderBy", "ends")
    use.only_with(method in _COMPUTED, " or ".join(_COMPUTED), "rounding")
    use.only_with(method == "interpolation", "interpolation", "along")
    use.only_with(method == "mostFrequent", "mostFrequent", "ties")
    use.only_with(method is not None, "`using`", "groupBy")
    teacher = p.check_learning(use)
    if value:
        use.assume(type_spelled_by([value]))
    if method in _COMPUTED:
        use.require_numbers(f"`using: {method}`")
    if use["along"] and use.schema[use["along"]].type not in (DataType.DATE, DataType.DATE_TIME):
        use.require_numeric(use.schema[use["along"]], "along", "along")
    field = use.source
    if use["of"] == "invalid" and not (field.values or field.ranges or field.invalid):
        hint = "Declare `values`, `range` or `invalid` on the field."
        raise use.error(f"nothing says which values of {field.name!r} are invalid", "of", hint)
    is_computed = method in _COMPUTED and use["rounding"] == "none"
    may_get_fraction = has_fraction(value) or (teacher.type.is_inexact and method not in _COMPUTED)
    if field.type is DataType.INTEGER and (is_computed or may_get_fraction):
        field = replace(field, type=DataType.DOUBLE)
    is_in_order = method in _FROM_NEIGHBOURS and not use["orderBy"] and not use["along"]
    field = replace(field, is_computed=field.is_computed or is_computed)
    return use.write(field, needs_order=is_in_order or use["ties"] in ("first", "earliest"))


DEFINITION = Definition(
    "impute",
    "Fills missing or invalid values.",
    {
        "field": p.FIELD,
        "value": Parameter(p.Value(), "Fills with this value."),
        "using": Parameter(
            p.Choice(*_LEARNT, *_FROM_NEIGHBOURS),
            "The method. `midpoint` lies halfway between the neighbours.",
        ),
        "of": Parameter(p.Choice("missing", "invalid"), "Which cells are filled.", "missing"),
        "ends": Parameter(
            p.Choice("nearest", "leave"),
            "A gap with no known value on the side that the method needs takes the nearest one, or stays.",
            "nearest",
        ),
        "ties": Parameter(
            p.Choice("any", "smallest", "largest", "first", "earliest"),
            "Which of several most frequent values fills: the smallest (pandas), the one that occurs "
            "first, or the one that reaches the top count earliest (KNIME).",
            "any",
        ),
        "along": Parameter(p.FieldName(), "Interpolates along this number or time, and not over even steps."),
        "rounding": p.ROUNDING,
        "groupBy": p.GROUP_BY,
        "learnFrom": p.LEARN_FROM,
        "orderBy": p.ORDER_BY,
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    example="impute: {field: [distance, income], using: mean}",
)
