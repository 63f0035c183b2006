"""Nodes that fill, scale, clip and bin values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pipeproof.importers.knime.columns import NUMBERS, WHOLE, Column, Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, joined, term
from pipeproof.importers.knime.selections import Selection
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import (
    Call,
    Context,
    Output,
    call,
    derive,
    on_each,
    remove,
    translates,
)
from pipeproof.transforms.cells import overlap
from pipeproof.transforms.schema import Interval

_FIXED = {"FixedStringValue", "FixedIntegerValue", "FixedLongValue", "FixedDoubleValue"}
_FILLINGS: dict[str, dict[str, str]] = {
    "DoubleMean": {"using": "mean"},
    "IntegerMean": {"using": "mean", "rounding": "halfUp"},
    "MedianNumber": {"using": "median"},
    "Min": {"using": "min"},
    "Max": {"using": "max"},
    "MostFrequentValue": {"using": "mostFrequent", "ties": "earliest"},
    "Previous": {"using": "previous", "ends": "leave"},
    "Next": {"using": "next", "ends": "leave"},
}
_INTERPOLATIONS = {"LinearInterpolation": "interpolation", "AverageInterpolation": "midpoint"}
_NORMALIZER = "org.knime.base.node.preproc.normalize3.Normalizer3NodeFactory"


@translates("preproc.pmml.missingval.compute.MissingValueHandlerNodeFactory")
def missing_value(node: Context) -> Output:
    """Rows are removed last, as they too count towards the statistics."""
    if "dataTypeSettings" not in node.model:
        raise Untranslatable("its setting 'dataTypeSettings' is not set")
    handlers: list[tuple[Selection, Settings]] = []
    rest = Selection(node.table)
    for each in node.model.parts("columnSettings"):
        handlers.append((replace(rest, among=tuple(each.texts("colNames"))), each.part("settings")))
        rest = rest.without(each.texts("colNames"))
    # Doubles come first, as a selector would also find the integers that became doubles.
    by_type = node.model.part("dataTypeSettings")
    for name in sorted(by_type.entries, key=lambda name: Kind.of_class(name) is not Kind.DOUBLE):
        handlers.append((rest.of({Kind.of_class(name)}), by_type.part(name)))
    fillings, removals, quiet = [], [], {}
    for selection, handler in handlers:
        method = handler.text("factoryID").rpartition(".")[2].removesuffix("MissingCellHandlerFactory")
        if method == "DoNothing" or selection.is_empty:
            continue
        for name in selection.known:
            node.table.need(name)
        if selection.among is None:
            # It is no surprise that a column without a handler of its own has no gaps.
            quiet["values" if method == "RemoveRow" else "missing"] = "off"
        if method == "RemoveRow":
            removals.append(selection)
        else:
            fillings += _filling(selection, method, handler.part("settings"))
    drops = [
        each for selection in removals for each in on_each("rowFilter", selection, drop={"missing": True})
    ]
    return Output(fillings + drops, settings={"conditions": quiet} if quiet else {})


def _filling(selection: Selection, method: str, settings: Settings) -> list[Call]:
    if method in _FIXED:
        return on_each("impute", selection, value=settings.text(method.replace("Fixed", "fix")))
    if method in _FILLINGS:
        return on_each("impute", selection, **_FILLINGS[method])
    if method not in _INTERPOLATIONS:
        raise Untranslatable(f"its method {method} is not supported")
    if selection.of(NUMBERS | {Kind.UNKNOWN}).known != selection.known:
        raise Untranslatable("it interpolates a column that holds no numbers")
    return _by_wholeness(selection, "impute", {"using": _INTERPOLATIONS[method]}, "halfUp")


def _by_wholeness(
    selection: Selection, transformation: str, arguments: dict[str, Any], rounding: str
) -> list[Call]:
    """An integer column keeps its type, so its new values are rounded."""
    return [
        *on_each(transformation, selection.of({Kind.DOUBLE}), **arguments),
        *on_each(transformation, selection.of(WHOLE), **arguments, rounding=rounding),
    ]


def _scaling(node: Context) -> tuple[Selection, dict[str, Any]]:
    using = node.model.choice("mode", {"MINMAX": "minMax", "Z_SCORE": "zScore", "DECIMALSCALING": "decimal"})
    bounds = {side: node.model.number(f"new-{side}") for side in ("min", "max")} if using == "minMax" else {}
    selection = node.select("data-column-filter", "dataColumnFilterConfig")
    if flags := selection.of({Kind.BOOLEAN}).known:
        raise Untranslatable(f"it takes the Boolean column {flags[0]!r} as numbers")
    return selection.of(NUMBERS), {"using": using, **bounds}


@translates(_NORMALIZER)
def normalizer(node: Context) -> Output:
    selection, arguments = _scaling(node)
    return Output(on_each("normalize", selection, **arguments))


@translates("preproc.normalize.NormalizerApplyNodeFactory")
def normalizer_apply(node: Context) -> Output:
    teacher, table = node.upstream(1), node.input(2)
    if teacher.node.factory != _NORMALIZER or teacher.node.overridden:
        raise Untranslatable("its model does not come straight from a Normalizer whose settings are known")
    learnt, arguments = _scaling(teacher)
    node.also_reads(teacher.table)
    selection = (
        replace(learnt, table=table) if teacher.table.is_open else Selection(table, tuple(learnt.known))
    )
    if table.is_open or teacher.table.is_open:
        for name in selection.known:
            teacher.table.need(name)
    return Output(on_each("normalize", selection, **arguments, learnFrom=teacher.table.name), source=table)


@translates("stats.outlier.handler.NumericOutliersNodeFactory")
def numeric_outliers(node: Context) -> Output:
    model, selection = node.model, node.select("outlier-list").of(NUMBERS)
    model.expect("use-heuristic", "false")
    groups = node.select("groups-list") if model.flag("use-groups", False) else None
    fences = {
        "multIqr": model.number("iqr-scalar"),
        "quantileType": model.choice("estimation-type", {f"R_{number}": number for number in range(1, 10)}),
        "groupBy": groups.spelled if groups and not groups.is_empty else None,
    }
    sides = {"All outliers": "<>", "Outliers below lower bound": "<", "Outliers above upper bound": ">"}
    side = model.choice("detection-option", sides, "All outliers")
    treatments = {
        "Replace outlier values": None,
        "Remove outlier rows": "drop",
        "Remove non-outlier rows": "keep",
    }
    rows = model.choice("outlier-treatment", treatments)
    strategies = {"Closest permitted value": True, "Missing values": False}
    clips = rows is None and model.choice("replacement-strategy", strategies)
    if rows is None and side == "<>":
        if clips:
            return Output(
                _by_wholeness(selection, "replaceOutliers", {"using": "closest", **fences}, "inward")
            )
        return Output(on_each("replaceOutliers", selection, using="missing", **fences))
    return _through_fences(replace(selection, among=tuple(selection.names)), fences, side, rows, clips)


def _through_fences(
    selection: Selection, fences: dict[str, Any], side: str, rows: str | None, clips: bool
) -> Output:
    """Compares each column with a clipped copy of it."""
    table, pattern = selection.table, "{field} (clipped)"
    copies = {name: pattern.replace("{field}", name) for name in selection.names}
    if not copies or any(copy in table.columns for copy in copies.values()):
        raise Untranslatable("it treats no column, or the names of its helper columns are taken")
    unknown = [copy for name, copy in copies.items() if table.kind(name) is Kind.UNKNOWN]
    table.columns |= dict.fromkeys(unknown, Column(Kind.UNKNOWN))
    calls = _by_wholeness(selection, "replaceOutliers", {**fences, "derived": pattern}, "inward")
    beside = replace(
        table, columns=table.columns | {copy: table.columns[name] for name, copy in copies.items()}
    )
    pairs = {name: (terms.column(beside, name), terms.column(beside, copy)) for name, copy in copies.items()}
    if rows:
        is_outlier = joined("or", [cell.op(side, clipped) for cell, clipped in pairs.values()])
        calls.append(call("rowFilter", **{rows: {"where": is_outlier.text}}))
    for name, (cell, clipped) in pairs.items() if not rows else []:
        calls.append(
            derive(name, cases([(cell.op(side, clipped), clipped if clips else NULL)], cell, cell.kind))
        )
    return Output(calls + remove(list(copies.values())), kinds={name: table.kind(name) for name in copies})


@translates("preproc.binner.BinnerNodeFactory")
def numeric_binner(node: Context) -> Output:
    calls, columns = [], {}
    for name in node.model.texts("binned_columns"):
        bins = [(each.text("bin_name"), _interval(each)) for each in node.model.parts(name)]
        if not bins:
            raise Untranslatable(f"it has no bins for {name!r}")
        target = node.model.get(f"{name}_is_appended") or name
        calls.append(_binning(node.table, node.table.need(name), target, bins))
        columns[target] = Column(Kind.STRING, labels=tuple(dict.fromkeys(label for label, _ in bins)))
    return Output(calls, columns=columns)


def _interval(bin: Settings) -> Interval:
    left, right = float(bin.number("left_value")), float(bin.number("right_value"))
    return Interval(left, right, not bin.flag("left_open"), not bin.flag("right_open"))


def _binning(table: Table, name: str, target: str, bins: list[tuple[str, Interval]]) -> Call:
    """Where bins overlap, the first one wins."""
    intervals = [interval for _, interval in bins]
    is_tidy = all(each.left <= each.right for each in intervals)  # type: ignore[operator]
    if is_tidy and not any(overlap(a, b) for place, a in enumerate(intervals) for b in intervals[:place]):
        spelled: dict[str, list[str]] = {}
        for label, each in bins:
            brackets = "[" if each.includesLeft else "(", "]" if each.includesRight else ")"
            margins = ", ".join(str(margin).removesuffix(".0") for margin in (each.left, each.right))
            spelled.setdefault(label, []).append(margins.join(brackets))
        listing = {label: each[0] if len(each) == 1 else each for label, each in spelled.items()}
        return call("discretize", field=name, bins=listing, derived=None if target == name else target)
    cell = terms.column(table, name)
    return derive(
        target, cases([(_within(cell, each), term(label)) for label, each in bins], NULL, Kind.STRING)
    )


def _within(cell: Term, interval: Interval) -> Term:
    above = cell.op(">=" if interval.includesLeft else ">", float(interval.left or 0))
    return above.op("and", cell.op("<=" if interval.includesRight else "<", float(interval.right or 0)))
