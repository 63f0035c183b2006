"""Nodes that give one row for each group."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from pipeproof.importers.knime.columns import Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.patterns import java_regex, wildcard_regex
from pipeproof.importers.knime.expressions.terms import Term
from pipeproof.importers.knime.nodes.rows import same_order
from pipeproof.importers.knime.selections import listed
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import (
    Call,
    Context,
    Output,
    call,
    derive,
    remove,
    sort_key,
    translates,
)
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.printer import print_name


@dataclass(frozen=True)
class _Method:
    label: str
    statistic: str
    has_star: bool = False
    """It could count missing cells, and its label gets a star where it is told not to."""
    counts_missing: bool = False
    """Missing cells then make a difference."""


_METHODS = {
    "Count": _Method("Count", "count", True, True),
    "Unique count": _Method("Unique count", "distinct", True, True),
    "Missing value count": _Method("Missing value count", "missing"),
    "Percent": _Method("Percent", "count", True, True),
    "First": _Method("First", "first", True, True),
    "Last": _Method("Last", "last", True, True),
    "Mode": _Method("Mode", "firstMode", True, True),
    "Minimum": _Method("Min", "min", True),
    "Maximum": _Method("Max", "max", True),
    "Range": _Method("Range", "max"),
    "Skewness": _Method("Skewness", "sum"),
    "Kurtosis": _Method("Kurtosis", "sum"),
    "Sum_V2.5.2": _Method("Sum", "sum"),
    "Mean": _Method("Mean", "mean"),
    "Mean_V4.6": _Method("Mean", "mean"),
    "Median": _Method("Median", "median"),
    "Median_V3.4": _Method("Median", "median"),
    "Variance": _Method("Variance", "variance"),
    "Standard deviation": _Method("Standard deviation", "std"),
    "Concatenate_V2.4": _Method("Concatenate", "concatenate", True),
    "uniqueConcatenate_V2.4": _Method("Unique concatenate", "concatenateDistinct", True),
}
_COMPOSED = ("Percent", "Range", "Skewness", "Kurtosis")
_POLICIES = {
    "Aggregation method (column name)": "{0}({1})",
    "Column name (aggregation method)": "{1} ({0})",
    "Keep original name(s)": "{1}",
}


@dataclass(frozen=True)
class _Aggregation:
    name: str
    column: str
    method: _Method
    includes_missing: bool

    @property
    def statistic(self) -> dict[str, Any]:
        counts_missing = self.includes_missing and self.method.counts_missing
        return {"using": self.method.statistic, **({"skipMissing": False} if counts_missing else {})}


def _aggregations(model: Settings, table: Table, keys: list[str]) -> list[_Aggregation]:
    for _, each in model.part("aggregationOperatorSettings").walk():
        each.expect("medianMethod", "Mean of middle values")
    chosen = _chosen_by_name(model.part("aggregationColumn"), table)
    for key, takes in (("patternAggregators", _fits_pattern), ("dataTypeAggregators", _fits_type)):
        used = {*keys, *(column for column, _, _ in chosen)}
        if model.parts(key) and table.is_open:
            raise Untranslatable("only the data can tell which columns it aggregates")
        chosen += [
            (column, each.text("aggregationMethod"), each.flag("inclMissingVals"))
            for column in table.columns
            for each in model.parts(key)
            if column not in used and takes(model, each, column, table.kind(column))
        ]
    found, counts, pattern = [], Counter(keys), model.choice("columnNamePolicy", _POLICIES)
    for column, id, includes_missing in chosen:
        method = _method(id)
        name = pattern.format(method.label + "*" * (method.has_star and not includes_missing), column)
        found.append(
            _Aggregation(f"{name}_{counts[name]}" if counts[name] else name, column, method, includes_missing)
        )
        counts[name] += 1
    return found


def _method(id: str) -> _Method:
    if id not in _METHODS:
        raise Untranslatable(f"its method {id!r} is not supported")
    return _METHODS[id]


def _includes(wide: Kind, kind: Kind) -> bool:
    """Whether one of KNIME's types is the other or a supertype of it."""
    ladder = [Kind.BOOLEAN, Kind.INT, Kind.LONG, Kind.DOUBLE]
    return wide is kind or (wide in ladder and kind in ladder[: ladder.index(wide)])


def _chosen_by_name(stated: Settings, table: Table) -> list[tuple[str, str, bool]]:
    """KNIME leaves out an aggregation whose column is gone, or has since changed its type."""
    columns, methods, flags = (
        stated.texts(key) for key in ("columnNames", "aggregationMethod", "inclMissingVals")
    )
    if not len(columns) == len(methods) == len(flags):
        raise Untranslatable("its lists of columns and of methods differ in length")
    chosen = []
    for place, column in enumerate(columns):
        if column not in table.columns and not table.is_open:
            continue
        was, kind = stated.get(f"columnTypes/{place}/cell_class"), table.kind(column)
        if was is None or kind is Kind.UNKNOWN or _includes(Kind.of_class(was), kind):
            chosen.append((column, methods[place], flags[place] == "true"))
        elif not was.endswith("DateAndTimeCell") and (
            Kind.of_class(was) is Kind.OTHER or kind is not Kind.STRING
        ):
            raise Untranslatable(f"the column {column!r} had another type when the node was set up")
    return chosen


def _fits_pattern(model: Settings, aggregator: Settings, column: str, kind: Kind) -> bool:
    pattern = aggregator.text("inputPattern")
    regex = java_regex(pattern) if aggregator.flag("isRegularExpression") else wildcard_regex(pattern)
    if not regular_expression(regex).fullmatch(column):
        return False
    method = _method(aggregator.text("aggregationMethod"))
    takes_any_type = method.has_star or method.statistic == "missing"
    return takes_any_type or _includes(Kind.DOUBLE, kind)


def _fits_type(model: Settings, aggregator: Settings, column: str, kind: Kind) -> bool:
    wanted = Kind.of_class(aggregator.text("dataType/cell_class"))
    if wanted is Kind.OTHER:
        raise Untranslatable("it picks the columns to aggregate by a type that a model cannot state")
    is_strict = model.choice("typeMatch", {"0": True, "1": False}, "1")
    return wanted is kind if is_strict else _includes(wanted, kind)


def _options(model: Settings, aggregations: list[_Aggregation]) -> dict[str, Any]:
    statistics = {each.method.statistic for each in aggregations}
    options: dict[str, Any] = {"singleVariance": "zero"} if statistics & {"variance", "std"} else {}
    if statistics & {"concatenate", "concatenateDistinct"}:
        delimiter = model.text("valueDelimiter", ", ")
        options["separator"] = delimiter.replace("\\n", "\n").replace("\\t", "\t")
    return options


def _in_order(node: Context, keys: list[str], output: Output) -> Output:
    """Groups are sorted by their keys, unless they are to come as they first appear."""
    if keys and (node.model.flag("retainOrder", False) or node.model.flag("inMemory", False)):
        return replace(output, settings=same_order(node))
    sorting = [call("sort", by=listed([sort_key(name) for name in keys]))] if keys else []
    return replace(output, calls=[*output.calls, *sorting], is_ordered=True)


@dataclass
class _Recipe:
    """An aggregation, with the calls around it that make the statistics which it does not have."""

    table: Table
    keys: list[str]
    before: list[Call] = field(default_factory=list)
    compute: dict[str, Any] = field(default_factory=dict)
    after: list[Call] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)

    def add(self, each: _Aggregation) -> None:
        self.compute[each.name] = {**each.statistic, "field": each.column}
        value = print_name(each.name)
        match each.method.label:
            case "Percent":
                formula = f"{value} / {terms.all_rows(self.table)}->size() * 100"
            case "Range":
                formula = f"{value} - {self._helper(each, 'min')}"
            case "Skewness":
                n = self._sum_of_powers(each, 3)
                formula = f"if {n} < 3 then null else {n} / (({n} - 1.0) * ({n} - 2)) * {value} endif"
            case "Kurtosis":
                n = self._sum_of_powers(each, 4)
                spread = f"{n} * ({n} + 1.0) / ({n} - 1) * {value} - 3.0 * ({n} - 1) * ({n} - 1)"
                corrected = f"({spread}) / (({n} - 2.0) * ({n} - 3))"
                formula = f"if {n} < 4 then null elseif {value} = 0 then 0.0 else {corrected} endif"
            case _:
                return
        self.after.append(derive(each.name, Term(formula, Kind.DOUBLE)))

    def _helper(self, each: _Aggregation, statistic: str) -> str:
        name = f"{each.name} ({statistic})"
        self.compute[name] = {"using": statistic, "field": each.column}
        self.helpers.append(name)
        return print_name(name)

    def _sum_of_powers(self, each: _Aggregation, power: int) -> str:
        """Of the z-scores within each group. Gives the name of their count."""
        scores = self.table.unique(f"{each.name} (z)")
        self.before += [
            call("normalize", field=each.column, using="zScore", groupBy=self.keys or None, derived=scores),
            derive(scores, Term(" * ".join([print_name(scores)] * power), Kind.DOUBLE)),
        ]
        self.compute[each.name]["field"] = scores
        return self._helper(each, "count")


@translates("preproc.groupby.GroupByNodeFactory")
def group_by(node: Context) -> Output:
    table = node.table
    keys = [table.need(name) for name in node.model.texts("grouByColumns/InclList")]
    aggregations = _aggregations(node.model, table, keys)
    if not keys and not aggregations:
        raise Untranslatable("it has neither groups nor aggregations")
    recipe = _Recipe(table, keys)
    for each in aggregations:
        recipe.add(each)
    options = _options(node.model, aggregations)
    grouping = call("aggregate", by=keys or None, compute=recipe.compute or None, **options)
    calls = [*recipe.before, grouping, *recipe.after, *remove(recipe.helpers)]
    counts = {each.name: Kind.INT for each in aggregations if each.method.label.endswith(("count", "Count"))}
    return _in_order(node, keys, Output(calls, kinds=counts))


@translates("preproc.valcount.ValueCounterNodeFactory")
def value_counter(node: Context) -> Output:
    """The values become row ids, so only the order of the counts tells which is which."""
    name = node.table.need(node.model.text("columnName"))
    key = node.table.unique("value") if name == "count" else name
    calls = [call("rename", map={name: key})] if key != name else []
    calls += [call("aggregate", by=key, compute={"count": "size"}), call("sort", by=sort_key(key))]
    return Output([*calls, *remove([key])], is_ordered=True)


@translates("preproc.pivot.Pivot2NodeFactory")
def pivot(node: Context) -> Output:
    model, table = node.model, node.table
    keys = [table.need(name) for name in model.texts("grouByColumns/InclList")]
    pivots = [table.need(name) for name in model.texts("pivotColumns/InclList")]
    aggregations = _aggregations(model, table, [*keys, *pivots])
    if len(aggregations) != 1 or not pivots or aggregations[0].method.label in _COMPOSED:
        raise Untranslatable("only a pivot with one plain aggregation is supported")
    model.expect("total_aggregation", "false")
    model.expect("ignore_domain", "true")
    (each,) = aggregations
    patterns = {
        "Pivot name+Aggregation name": "{0}+{1}",
        "Aggregation name+Pivot name": "{1}+{0}",
        "Pivot name": "{0}",
    }
    names = model.choice("column_name_option", patterns, "Pivot name+Aggregation name").format(
        "{value}", each.name
    )
    calls, spread = _pivot_key(table, pivots, model.flag("missing_values"))
    options = {**each.statistic, **_options(model, aggregations), "names": names}
    calls.append(call("pivot", by=keys or None, columns=spread, values=each.column, **options))
    columns = {name: table.columns[name] for name in keys}
    return _in_order(node, keys, Output(calls, columns=columns))


def _pivot_key(table: Table, pivots: list[str], ignores_missing: bool) -> tuple[list[Call], str]:
    """The calls that leave one field whose values name the new columns, and that field."""
    calls = [call("rowFilter", field=listed(pivots), drop={"missing": True})] if ignores_missing else []
    if ignores_missing and len(pivots) == 1 and table.kind(pivots[0]) in (Kind.STRING, Kind.INT, Kind.LONG):
        return calls, pivots[0]
    cells = [terms.column(table, name) for name in pivots]
    texts = [terms.cases([(each.is_missing, terms.term("?"))], each.as_text(), Kind.STRING) for each in cells]
    parts = [part for text in texts for part in (terms.term("_"), text)][1:]
    name = table.unique("pivot")
    return [*calls, derive(name, terms.joined("+", parts, Kind.STRING))], name
