"""What a transformation's `pandas.py.jinja` sees. docs/generating.md describes each name."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pipeproof.generators.expressions import Binding
from pipeproof.generators.pandas import code
from pipeproof.generators.pandas.code import DTYPES, Code, call, literal
from pipeproof.generators.pandas.column_printer import ColumnPrinter
from pipeproof.generators.pandas.families import is_learnt
from pipeproof.generators.pandas.open_schemas import Bound
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application
from pipeproof.transforms.expressions import Expression
from pipeproof.transforms.parameters import name_for
from pipeproof.transforms.schema import Cell, Field, Interval

DF = Code("df")
_ROUNDINGS = {
    "floor": "np.floor",
    "ceiling": "np.ceil",
    "truncate": "np.trunc",
    "halfEven": "np.rint",
    "halfUp": "round_half_up",
    "halfDown": "round_half_down",
    "halfAway": "round_half_away",
    "halfToZero": "round_half_to_zero",
    "away": "round_away",
}
_INFINITIES: dict[Cell, Code] = {math.inf: Code("np.inf"), -math.inf: Code("-np.inf")}
# R's types, from 1.
_QUANTILE_METHODS = (
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
)


class Context:
    """For one application. With `variable`, its field is whichever that loop variable names."""

    def __init__(
        self,
        bound: Bound,
        application: Application,
        table: Callable[[str], Code],
        variable: Code | None = None,
    ) -> None:
        self._bound, self._application, self.table = bound, application, table
        effect = application.effect
        self.args = {name: self._selected(name, value) for name, value in application.arguments.items()}
        self.details, self.writes, self.renamed = effect.details, effect.writes, effect.renamed
        self.input, self.output, self.tables = application.input, effect.schema, bound.tables
        self.source = application.source
        self.written = effect.schema[effect.writes[0].name] if effect.writes else None
        self.field: str | None = variable or (self.source.name if self.source else None)
        derived = self.args.get("derived")
        self.target = (
            code.filled(derived, field=self.field) if derived and self.field else derived or self.field
        )
        self.column, self.result = (Code(f"df[{literal(name)}]") for name in (self.field, self.target))

    def names(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in dir(self) if name[0] != "_" and name != "names"}

    def _selected(self, name: str, value: Any) -> Any:
        selection = self._bound.selections.get(name)
        if not (selection and is_learnt(value)):
            return value
        of_table = getattr(self._application.definition.parameters[name].kind, "of_table", None)
        frame = self.table(self._application.arguments[of_table]) if of_table else DF
        members = selection.code(frame, list(filter(is_learnt, value)))
        return [*(each for each in value if not is_learnt(each)), Code(f"*{members}")]

    def has(self, name: str) -> bool:
        """Whether the model gives the parameter, if only as null."""
        return name in self._application.call.arguments.entries

    @staticmethod
    def dtype(field: Field) -> str:
        return DTYPES[field.type]

    @staticmethod
    def cell(value: Cell, field: Field) -> Code:
        return code.cell(value, field.type)

    @staticmethod
    def cells(values: Sequence[Cell], field: Field) -> list[Code]:
        """Without those that no cell of the field can equal."""
        is_whole = field.type is DataType.INTEGER
        return [code.cell(each, field.type) for each in values if not (is_whole and isinstance(each, float))]

    def typed(self, field: Field, like: Field, frame: Code = DF) -> Code:
        """A column, with the dtype of another field."""
        name = self.field if self.source and field.name == self.source.name else field.name
        column = f"{frame}[{literal(name)}]"
        if field.is_blank:
            column += '.astype("string")'
        is_same = DTYPES[like.type] == ("string" if field.is_blank else DTYPES[field.type])
        return Code(column if is_same else f"{column}.astype({literal(DTYPES[like.type])})")

    def expression(self, expression: Expression, type: str, closed: bool = False) -> Code:
        """With `closed`, here and in `within`, a method may be called on the code."""
        printer = ColumnPrinter(expression, self.input, self.table)
        printed = printer.converted(expression.written, DataType(type))
        return Code(printed.within(Binding.ATOM) if closed else printed.text)

    def converted(self, values: str, may_fail: bool) -> Code:
        """Applies `default` and `mapMissingTo` to a column in which what did not convert is missing."""
        assert self.written
        default, for_gaps = self.args["default"], self.args["mapMissingTo"]
        if may_fail and not self.has("default"):
            values = f"require_converted({values}, {self.column})"
        elif may_fail and default is not None:
            values = f"{values}.fillna({self.cell(default, self.written)})"
            values += f".mask({self.column}.isna())" if for_gaps is None else ""
        if for_gaps is not None:
            values = f"{values}.mask({self.column}.isna(), {self.cell(for_gaps, self.written)})"
        return Code(values)

    def whole(self, learnt: str) -> Code:
        """A rounded statistic, fit to go into the written field."""
        is_needed = self.args.get("groupBy") and self.written and self.written.type is DataType.INTEGER
        return Code(f'pd.Series({learnt}, df.index, "Float64").astype("Int64")' if is_needed else learnt)

    @staticmethod
    def spelled(category: Cell) -> str:
        return name_for("{value}", "", category)

    call = staticmethod(code.call)
    filled = staticmethod(code.filled)

    @staticmethod
    def rounder(mode: str) -> Code:
        return Code(_ROUNDINGS[mode])

    @staticmethod
    def rounded(value: str, mode: str) -> Code:
        return Code(value if mode == "none" else f"{_ROUNDINGS[mode]}({value})")

    @staticmethod
    def quantile(share: float, type: int) -> str:
        """A statistic for `learn`."""
        if type == 7:
            return f"{{0}}.quantile({share})"
        return f'quantile({{0}}, {share}, "{_QUANTILE_METHODS[type - 1]}")'

    @staticmethod
    def quantile_method(type: int) -> str:
        return _QUANTILE_METHODS[type - 1]

    def learn(self, statistic: str, like: Field | None = None) -> Code:
        """`statistic` is code with `{0}` for the values. It gives doubles, or cells `like` a field."""
        assert self.source
        keys, teacher = self.args.get("groupBy"), self.args.get("learnFrom")
        frame = self.table(teacher) if teacher else DF
        taught = self.tables[teacher][self.source.name] if teacher else self.source
        values = (
            self.typed(taught, self.source, frame)
            if taught.is_blank
            else Code(f"{frame}[{literal(self.field)}]")
        )
        if self.args.get("of") == "invalid":
            values = Code(f"{values}.mask({self.invalid(values)})")
        if not keys:
            return Code(statistic.replace("{0}", values))
        method = re.fullmatch(r"\{0}\.(mean|median)\(\)", statistic)
        if method and values == self.column:
            return Code(
                f'df.groupby({literal(keys)}, dropna=False)[{literal(self.field)}].transform("{method[1]}")'
            )
        function = Code(f"lambda values: {statistic.replace('{0}', 'values')}")
        tables = (Code(f"{each}[{literal(keys)}]") for each in (frame, DF))
        return call("per_group", function, values, *tables, *([DTYPES[like.type]] if like else []))

    def invalid(self, values: str) -> Code:
        """Which cells break the declaration of the field."""
        assert self.source
        field, tests = self.source, []
        if field.invalid:
            tests.append(f"{values}.isin({literal(self.cells(field.invalid, field))})")
        if field.values:
            tests.append(f"~{values}.isin({literal(self.cells(field.values, field))})")
        if field.ranges:
            tests.append(f"~{self.within(values, field.ranges, field, closed=True)}")
        if not (field.values or field.ranges):
            return Code(tests[0])
        return Code(f"{values}.notna() & " + (f"({' | '.join(tests)})" if len(tests) > 1 else tests[0]))

    @staticmethod
    def within(
        values: str, intervals: Sequence[Interval], field: Field | None = None, closed: bool = False
    ) -> Code:
        """Which cells lie in one of the intervals. It is missing or false for a missing cell."""
        type = field.type if field else DataType.INTEGER
        text = " | ".join(_within(values, each, type) for each in intervals)
        return Code(f"({text})" if closed and intervals[1:] else text)

    @staticmethod
    def ordered(keys: Sequence[Mapping[str, Any]], frame: str = DF) -> Code:
        """The frame in a stable order, with its row labels."""
        keys = [
            key for place, key in enumerate(keys) if key["field"] not in [k["field"] for k in keys[:place]]
        ]
        fields, ascending = [key["field"] for key in keys], [not key["descending"] for key in keys]
        gaps = ["first" if key["missingFirst"] else "last" for key in keys]
        if not keys:
            return Code(frame)
        if len(set(gaps)) > 1:
            return call("sort_rows", Code(frame), list(zip(fields, ascending, gaps, strict=True)))
        options: dict[str, Any] = (
            {} if all(ascending) else {"ascending": ascending if any(ascending) else False}
        )
        options |= {"na_position": "first"} if "first" in gaps else {}
        return call(f"{frame}.sort_values", fields if fields[1:] else fields[0], **options, kind="stable")

    def statistic(self, using: str, name: str | None, skip_missing: bool) -> Code:
        """One of `aggregate` and `pivot`, of the groups in the variable `groups`."""
        size, values = "groups.size()", f"groups[{literal(name)}]"
        counts = {
            "size": size,
            "count": f"{values}.count()" if skip_missing else size,
            "missing": f"({size} - {values}.count())",
            "distinct": f"{values}.nunique({'' if skip_missing else 'dropna=False'})",
        }
        if using in counts:
            return Code(f'{counts[using]}.astype("Int64")')
        assert name is not None
        dtype, ddof = DTYPES[self.input[name].type], "" if self.args["ddof"] else "ddof=0"
        if using in ("first", "last"):
            return Code(f"{values}.{using}({'' if skip_missing else 'skipna=False'})")
        if using == "firstMode":
            function = "first_mode" if skip_missing else "lambda values: first_mode(values, dropna=False)"
            return call("each_group", Code(values), Code(function), dtype)
        if using.startswith("concatenate"):
            cells = Code("values" if using == "concatenate" else "values.drop_duplicates()")
            joined = call("concatenation", cells, self.args["separator"])
            return call("each_group", Code(values), Code(f"lambda values: {joined}"), "string")
        is_zero = self.args["emptySum"] == "zero" and skip_missing
        text = {
            "sum": f"{values}.sum({'' if is_zero else 'min_count=1'})",
            "std": f"{values}.std({ddof})",
            "variance": f"{values}.var({ddof})",
            "mode": call("each_group", Code(values), Code("most_frequent"), dtype),
        }.get(using, f"{values}.{using}()")
        if using in ("min", "max") and dtype == "string":
            text = call("each_group", Code(values), Code(f"pd.Series.{using}"), dtype)
        if using in ("std", "variance") and self.args["singleVariance"] == "zero":
            text += f".mask({values}.count() == 1, 0.0)"
        return Code(text if skip_missing else f"{text}.where({values}.count() == {size}.clip(lower=1))")


def _within(values: str, interval: Interval, type: DataType) -> str:
    left, right = (_INFINITIES.get(margin) or code.cell(margin, type) for margin in interval[:2])
    has_left = interval.left is not None and not (interval.left == -math.inf and interval.includesLeft)
    has_right = interval.right is not None and not (interval.right == math.inf and interval.includesRight)
    if has_left and has_right:
        inclusive = (("neither", "right"), ("left", "both"))[interval.includesLeft][interval.includesRight]
        return call(
            f"{values}.between", left, right, **({} if inclusive == "both" else {"inclusive": inclusive})
        )
    if has_left:
        return f"{values}.{'ge' if interval.includesLeft else 'gt'}({left})"
    if has_right:
        return f"{values}.{'le' if interval.includesRight else 'lt'}({right})"
    return f"{values}.notna()"
