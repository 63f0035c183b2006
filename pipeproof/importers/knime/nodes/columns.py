"""Nodes that choose, name, order and encode columns."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from pipeproof.importers.knime.columns import Kind
from pipeproof.importers.knime.selections import Selection
from pipeproof.importers.knime.settings import Untranslatable
from pipeproof.importers.knime.translation import Call, Context, Output, call, keep_only, rename, translates

_ANY_OTHER = "<any unknown new column>"


@translates(
    "viz.property.color.ColorManager2NodeFactory",
    "viz.property.size.SizeManager2NodeFactory",
    "viz.property.shape.ShapeManagerNodeFactory",
    "util.cache.CacheNodeFactory",
)
def unchanged(node: Context) -> Output:
    return Output([])


def _kept(selection: Selection, port: int = 1) -> Output:
    if selection.is_empty:
        raise Untranslatable("it keeps no column")
    return Output(keep_only(selection), ports=(port,))


@translates("preproc.filter.column.DataColumnSpecFilterNodeFactory")
def column_filter(node: Context) -> Output:
    return _kept(node.select("column-filter"))


@translates("preproc.filter.column.FilterColumnNodeFactory")
def old_column_filter(node: Context) -> Output:
    """Its one list, whatever the key says, holds the columns that stay or those that go."""
    names, everything = tuple(node.model.texts("exclude")), Selection(node.table)
    ways = {
        "EnforceInclusion": replace(everything, among=names),
        "EnforceExclusion": everything.without(names),
    }
    return _kept(node.model.choice("selectionOption", ways, "EnforceExclusion"))


@translates("preproc.split3.ColumnSplitNodeFactory3")
def column_splitter(node: Context) -> list[Output]:
    first = node.select("columnsToInclude")
    rest = Output([call("removeDataField", field=first.spelled)], ports=(2,))
    return [_kept(first), rest]


@translates("preproc.filter.missingvaluecolfilter.MissingValueColumnFilterNodeFactory")
def missing_value_column_filter(node: Context) -> Output:
    modes = {name: name for name in ("ONLY", "SOME", "NUMBER", "PERCENTAGE")}
    mode = node.model.choice("removeColumnsBy", modes, "PERCENTAGE")
    limit: dict[str, Any] = {"count": 1} if mode == "SOME" else {"percent": 100}
    if mode == "NUMBER":
        limit = {"count": node.model.whole("number")}
    elif mode == "PERCENTAGE":
        limit = {"percent": node.model.number("missing_value_percentage")}
    return Output([call("removeSparseFields", field=node.select("column-filter").spelled, **limit)])


@translates("preproc.column.renamer.ColumnRenamerNodeFactory")
def column_renamer(node: Context) -> Output:
    names = {each.text("oldName"): each.text("newName") for each in node.model.parts("renamings")}
    return _renamed(node, names)


@translates("preproc.rename.RenameNodeFactory")
def old_column_renamer(node: Context) -> Output:
    listed = node.model.parts("all_columns")
    if any(each.text("new_column_type", "0") != "0" for each in listed):
        raise Untranslatable("it also changes the type of a column")
    names = {each.text("old_column_name"): each.get("new_column_name") for each in listed}
    return _renamed(node, {old: new for old, new in names.items() if new})


def _renamed(node: Context, names: dict[str, str]) -> Output:
    """KNIME passes over a column that is not there."""
    table = node.table
    table.assume(names)
    return Output(rename({old: new for old, new in names.items() if old in table.columns}))


@translates("preproc.columnresorter.ColumnResorterNodeFactory")
def column_resorter(node: Context) -> Output:
    order = node.model.texts("ColumnOrder")
    named = [name for name in order if name != _ANY_OTHER]
    node.table.assume(named)
    others = Selection(node.table).without(named)
    fields: list[Any] = []
    for name in order if _ANY_OTHER in order else [*order, _ANY_OTHER]:
        if name != _ANY_OTHER:
            fields += [name] if name in node.table.columns else []
        else:
            fields += [others.spelled] if node.table.is_open else others.known
    return Output([call("select", field=fields)])


@translates("preproc.columntrans2.One2ManyCol2NodeFactory")
def one_to_many(node: Context) -> Output:
    """The categories are those of each column's domain, which outlives the rows that had them."""
    selection = node.select("columns2Btransformed").of({Kind.STRING, Kind.BOOLEAN})
    # Where only the data names the columns, those that were chosen last time are the ones to expect.
    expected = replace(node.table, columns=dict(node.table.columns))
    expected.assume(node.model.texts("columns2Btransformed/included_names"))
    chosen = replace(selection, table=expected, kinds=frozenset({*(selection.kinds or ()), Kind.UNKNOWN}))
    columns = {name: expected.columns[name] for name in chosen.known}
    if lost := [name for name, column in columns.items() if column.domain is None]:
        raise Untranslatable(f"no table tells which values KNIME remembers of {lost[0]!r}")
    keep = None if node.model.flag("removeSources", False) else True
    labelled = {name: column.labels for name, column in columns.items() if column.labels}
    rest = selection.without(labelled)
    counts = Counter(label for labels in labelled.values() for label in labels)
    is_shared = any(count > 1 for count in counts.values())
    if labelled and not (is_shared or rest.is_empty):
        raise Untranslatable("only the data can tell whether a bin's label is also a value of another column")
    names = "{value}_{field}" if is_shared else "{value}"
    seen = {name: column.domain for name, column in columns.items() if column.domain and not column.labels}
    calls: list[Call] = []
    if not rest.is_empty:
        learnt = {"seenIn": seen or None, "namesIfShared": None if is_shared else "{value}_{field}"}
        calls.append(
            call("oneHot", field=rest.spelled, categoryOrder="appearance", names=names, keep=keep, **learnt)
        )
    calls += [
        call("oneHot", field=n, categories=list(each), names=names, keep=keep) for n, each in labelled.items()
    ]
    return Output(calls, dropped=[] if keep else chosen.known)
