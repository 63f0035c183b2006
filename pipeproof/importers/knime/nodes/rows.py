"""Nodes that sort, thin out and sample rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pipeproof.importers.knime.columns import Kind
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.terms import Term
from pipeproof.importers.knime.selections import Selection, listed
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import (
    Call,
    Context,
    Output,
    call,
    derive,
    on_each,
    remove,
    sort_key,
    translates,
)
from pipeproof.ocl.printer import print_name

_ROW_IDS = ("-ROWKEY -", "<row-keys>")
_DIGITS = 40


def _natural_key(text: Term) -> Term:
    """Text that sorts as KNIME's natural order does: a run of digits counts as its number.

    A mark that sorts first ends the letters before a run. Leading zeros follow the number, to break ties.
    """
    padded = text.call("replaceAll", Kind.STRING, "(0*)([0-9]+)", f"\x01{'0' * _DIGITS}$2!$1!")
    cut = padded.call("replaceAll", Kind.STRING, f"\x010*([0-9]{{{_DIGITS}}})!", "\x01$1!")
    return cut.call("replaceFirst", Kind.STRING, "^\x01", "0")


def _criteria(model: Settings) -> list[tuple[str, bool, bool]]:
    """Each column, whether it descends, and whether its text has the natural order."""
    if "sortingCriteria" not in model:
        names, orders, natural = (model.texts(key) for key in ("incllist", "sortOrder", "alphaNumStringComp"))
        flags = zip(names, orders, natural + ["false"] * len(names), strict=False)
        return [(name, order == "false", is_natural == "true") for name, order, is_natural in flags]
    return [
        (
            each.get("columnV2/regularChoice") or each.get("column/selected") or _ROW_IDS[0],
            each.choice("sortingOrder", {"ASCENDING": False, "DESCENDING": True}),
            each.choice("stringComparison", {"NATURAL": True, "LEXICOGRAPHIC": False}),
        )
        for each in model.parts("sortingCriteria")
    ]


def _sorting(node: Context, missing_last: bool) -> list[Call]:
    table, keys, helpers, calls = node.table, [], [], []
    for name, descending, is_natural in _criteria(node.model):
        if name in _ROW_IDS:
            raise Untranslatable("it sorts by row ids, which a model does not have")
        kind, helper = table.kind(name), table.unique(f"{name} (sort key)")
        text = terms.column(table, name)
        if is_natural and kind is Kind.UNKNOWN:
            # The helper gets the cells only if they are text. Numbers sort by the next key, their own.
            texts = Selection(table, among=(name,)).of({Kind.STRING})
            calls.append(derive(helper, replace(terms.NULL, kind=Kind.STRING)))
            calls += on_each("cast", texts, type="string", derived=helper)
            text = Term(print_name(helper), Kind.STRING)
        if is_natural and text.kind is Kind.STRING:
            calls.append(derive(helper, _natural_key(text)))
            helpers.append(helper)
            keys.append(sort_key(helper, descending, missing_last))
        if not (is_natural and kind is Kind.STRING):
            keys.append(sort_key(name, descending, missing_last))
    if not keys:
        raise Untranslatable("it has no column to sort by")
    return [*calls, call("sort", by=listed(keys)), *remove(helpers)]


@translates("preproc.sorter.SorterNodeFactory")
def sorter(node: Context) -> Output:
    return Output(_sorting(node, node.model.flag("missingToEnd", False)))


@translates("preproc.duplicates.DuplicateRowFilterNodeFactory")
def duplicate_row_filter(node: Context) -> Output:
    model, selection = node.model, node.select("group_cols")
    model.expect("remove_duplicates", "true")
    keep, descending = model.choice(
        "row_selection",
        {
            "FIRST": ("first", None),
            "LAST": ("last", None),
            "MINIMUM": ("first", False),
            "MAXIMUM": ("first", True),
        },
    )
    if selection.is_empty:
        raise Untranslatable("it compares no column")
    order = (
        None
        if descending is None
        else sort_key(node.table.need(model.text("reference_col")), descending, True)
    )
    calls = [call("deduplicate", by=selection.spelled, keep=keep, orderBy=order)]
    if model.flag("retain_order"):
        return Output(calls)
    return Output(calls, settings={"order": "any"}, is_ordered=False)


def _split(node: Context) -> dict[str, Any]:
    model = node.model
    if "partitioningMode" in model:
        is_relative = model.choice("partitioningMode", {"RELATIVE": True, "ABSOLUTE": False})
        size = model.number("percentage") / 100.0 if is_relative else model.whole("rowCount")
        seed = model.whole("seed") if model.flag("seed_is_present", "seed" in model) else None
        mode = model.choice("mode", {"FIRST_ROWS": "first", "RANDOM": "random", "STRATIFIED": "stratified"})
    else:
        is_relative = model.choice("method", {"Relative": True, "Absolute": False})
        size = model.number("fraction") if is_relative else model.whole("count")
        seed = model.whole("random_seed") if "random_seed" in model else None
        mode = model.choice(
            "samplingMethod", {"First": "first", "Random": "random", "Stratified": "stratified"}
        )
    arguments: dict[str, Any] = {"fraction" if is_relative else "count": size, "sizes": "floor"}
    if mode == "stratified":
        return arguments | {"stratify": node.table.need(model.text("class_column"))}
    if mode == "first":
        return arguments | {"using": "first"}
    return arguments if seed is None else arguments | {"using": "javaRandom", "seed": seed}


@translates("preproc.partition.PartitionNodeFactory", "preproc.sample.SamplingNodeFactory")
def partitioning(node: Context) -> Output:
    """Row Sampling is the same node without the second port."""
    into = [node.wiring.table_name(node.node, port) for port in (1, 2)]
    return Output([call("split", **_split(node), into=into)], ports=(1, 2), settings=same_order(node))


def same_order(node: Context) -> dict[str, Any]:
    return {"order": "same"} if node.table.is_ordered else {}


@translates("preproc.equalsizesampling.EqualSizeSamplingNodeFactory")
def equal_size_sampling(node: Context) -> Output:
    node.model.choice("samplingMethod", {"Exact": None})
    label = node.table.need(node.model.text("classColumn"))
    return Output([call("imbalancedTreatment", field=label, using="undersample")], settings=same_order(node))


@translates("mine.smote.SmoteNodeFactory")
def smote(node: Context) -> Output:
    node.model.choice("method", {"oversample_equal": None})
    label, neighbours = node.table.need(node.model.text("class")), node.model.whole("kNN")
    return Output(
        [call("imbalancedTreatment", field=label, using="smote", neighbours=neighbours)], is_ordered=False
    )
