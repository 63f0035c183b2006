from dataclasses import replace

from pipeproof.metamodel.outline import Entries, Scalar
from pipeproof.ocl.library.dates import format_pattern
from pipeproof.ocl.limits import EvaluationError
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use


def _effect(use: Use) -> Effect:
    use.assume(use["type"])
    old, new = use.source.type, use["type"]
    types = {old, new}
    if use["format"] and DataType.STRING not in types:
        message = f"`format` reads or writes text, but {use.source.name!r} has the type {old}"
        raise use.error(message, "format", "Declare the field a string, or leave `format` out.")
    if use["format"] and "%" not in use["format"]:
        raise use.error("this format has no directive", "format", "Write it like %d/%m/%Y.")
    is_possible = DataType.STRING in types or len(types) == 1 or not (old.is_temporal or new.is_temporal)
    if not (
        is_possible or types == {DataType.DATE, DataType.DATE_TIME} or (old, new) == ("dateTime", "time")
    ):
        raise use.error(f"{use.source.name!r} has the type {old}, which cannot become {new}", "type")
    use.only_with(old.is_temporal or new.is_temporal, "dates and times", "format")
    use.only_with(new is DataType.INTEGER, "`type: integer`", "rounding", "strict", "bits")
    use.only_with(new.is_numeric, "a numeric type", "decimal", "thousands")
    try:
        format_pattern(use["format"] or "")
    except EvaluationError as error:
        raise use.error(error.message, "format") from None
    field = use.source.rewritten(new)
    field = replace(field, missing=use.source.missing, timezone=field.timezone if old == new else None)
    return use.write(field, details={"hasDefault": use.has("default")})


def _parses(arguments: Entries) -> bool:
    has_spelling = (
        arguments.get("format") or arguments.get("thousands") or arguments.get("decimal") == Scalar(",")
    )
    return bool(has_spelling) and arguments.get("type") != Scalar("string")


DEFINITION = Definition(
    "cast",
    "Gives a field another type. A missing value stays missing.",
    {
        "field": p.FIELD,
        "type": Parameter(p.TypeName(), "The new type.", required=True),
        "format": Parameter(
            p.Text(), "How dates and times are spelled as text, such as `%d/%m/%Y`. By default, ISO."
        ),
        "default": Parameter(
            p.Value(), "What a value that does not convert becomes; `null` makes it missing."
        ),
        "rounding": Parameter(
            p.ROUNDING.kind, "How a fraction becomes whole. pandas and Spark truncate; DuckDB rounds.", "none"
        ),
        "decimal": Parameter(p.Choice(".", ","), "The decimal mark in text.", "."),
        "thousands": Parameter(p.Text(), "The mark between thousands in text."),
        "strict": Parameter(
            p.Flag(), "Only plain digits make an integer: no padding, `1.0` or `1e3`.", False
        ),
        "bits": Parameter(p.Choice(32, 64), "An integer that needs more bits does not convert."),
        "exponent": Parameter(
            p.Choice("python", "java"),
            "Whether generated code writes `1e-05` or `1.0E-5`. Both pass.",
            "python",
        ),
        "wholeNumbers": Parameter(
            p.Choice("point", "bare"), "Whether a whole double becomes `1.0` or `1` as text.", "point"
        ),
        "booleans": Parameter(
            p.Choice("lower", "title", "upper"),
            "Whether true becomes `true`, `True` (pandas) or `TRUE`.",
            "lower",
        ),
        "mapMissingTo": p.MAP_MISSING_TO,
        "derived": p.DERIVED,
    },
    _effect,
    each_field=True,
    parses=_parses,
    details={"hasDefault": p.Flag.type},
    example='cast: {field: born, type: date, format: "%d/%m/%Y"}',
)
