"""What `aggregate` and `pivot` have in common: the statistics of a group, and the field that each gives."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Parameter, Use
from pipeproof.transforms.schema import Field

_COUNTS = ("size", "count", "missing", "distinct")
_COMPUTED = ("mean", "median", "std", "variance")
_TEXTS = ("concatenate", "concatenateDistinct")
BY_ORDER = ("first", "last", "firstMode", *_TEXTS)

STATISTIC = p.Choice(*_COUNTS, "sum", *_COMPUTED, "min", "max", "mode", *BY_ORDER)
STATISTIC_DOC = (
    "`size` counts rows, and `count` known values. Of several most frequent values, `mode` is the smallest "
    "and `firstMode` the first."
)
SKIP_MISSING = Parameter(
    p.Flag(), "With false, a missing value is counted, or makes the statistic missing.", True
)
GROUPING = {
    "missingKeys": Parameter(
        p.Choice("group", "drop"),
        "Rows with a missing key make a group, or are dropped, as in pandas.",
        "group",
    ),
    "emptySum": Parameter(
        p.Choice("missing", "zero"), "The sum of no known value: missing in SQL, zero in pandas.", "missing"
    ),
    "ddof": Parameter(p.Choice(1, 0), "The variance divides by n - ddof.", 1),
    "singleVariance": Parameter(
        p.Choice("missing", "zero"), "The variance of one known value: missing, or zero (KNIME).", "missing"
    ),
    "separator": Parameter(p.Text(), "What `concatenate` puts between the values.", ", "),
    "orderBy": p.ORDER_BY,
}


def statistic_field(use: Use, name: str, statistic: str, source: str | None, at: str) -> Field:
    if statistic == "size":
        return Field(name, DataType.INTEGER)
    if source is None:
        raise use.error(f"`{statistic}` needs a `field`", at)
    field = replace(use.schema[source], name=name, is_id=False, is_target=False)
    if statistic in _COUNTS:
        return Field(name, DataType.INTEGER)
    if statistic in _TEXTS:
        return field.rewritten(DataType.STRING)
    if statistic != "sum" and statistic not in _COMPUTED:
        return field
    use.require_numeric(use.schema[source], f"`{statistic}`", at)
    keeps_type = field.type.is_inexact or (statistic == "sum" and field.type.is_numeric)
    return field.rewritten(field.type if keeps_type else DataType.DOUBLE, is_computed=True)
