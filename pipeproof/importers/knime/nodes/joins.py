"""Nodes that put tables together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pipeproof.importers.knime.columns import WHOLE, Kind, Table
from pipeproof.importers.knime.nodes.rows import same_order
from pipeproof.importers.knime.selections import Selection, listed
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import (
    Call,
    Context,
    Output,
    call,
    keep_only,
    remove,
    rename,
    translates,
)

_ROW_IDS = ("$RowID$", "<row-keys>")
_RIGHT = " (from the right)"


@dataclass
class _Join:
    left: Selection
    right: Selection
    keys: list[tuple[str, str]]
    suffix: str | None
    """None where equal names are a fault."""
    merges: bool = False
    ends_with_count: bool = False
    """A name that is taken gets ` (#1)`, and not the suffix."""

    def new_name(self, name: str, taken: list[str]) -> str:
        if name in taken and self.ends_with_count:
            return Table("").unique(name, *taken)
        while name in taken:
            if not self.suffix or not self.suffix.strip():
                raise Untranslatable(f"both of its tables have the column {name!r}")
            name += self.suffix
        return name

    def calls(self, how: str, **arguments: Any) -> list[Call]:
        left, right = self.left.table, self.right.table
        ours, theirs = [left.need(a) for a, _ in self.keys], [right.need(b) for _, b in self.keys]
        join = {
            "with": right.name,
            "on": ours,
            "rightOn": None if ours == theirs else theirs,
            "how": how,
            **arguments,
        }
        if how == "anti":
            return [call("join", **join), *self._keep(self.left)]
        if left.is_open or right.is_open:
            return self._with_open_tables(join)
        merged = self._merged_names()
        kept = [name for name in left.columns if name in self.left.known or name in merged]
        taken = [name for name in self.right.known if not (self.merges and name in theirs)]
        names = {name: merged.get(name, name) for name in kept}
        # The right columns keep clear of the left keys too, until those that are not wanted are gone.
        present = [name for name in left.columns if name in kept or name in ours]
        for name in taken:
            names[name + _RIGHT * (name in present)] = self.new_name(name, [*names.values()])
        is_plain = (
            all(new == old.replace(_RIGHT, self.suffix or "") for old, new in names.items())
            and kept == present
        )
        join |= {"fields": taken, "mergeKeys": "always" if self.merges else "never"}
        join["suffix"] = (self.suffix if is_plain else _RIGHT) if set(taken) & set(present) else None
        calls = [*remove([name for name in left.columns if name not in present]), call("join", **join)]
        return calls if is_plain else [*calls, *remove([n for n in present if n not in kept]), *rename(names)]

    def _merged_names(self) -> dict[str, str]:
        if not self.merges:
            return {}
        if any(len({key[side] for key in self.keys}) < len(self.keys) for side in (0, 1)):
            raise Untranslatable("it merges a key column that it uses twice")
        if any(a not in self.left.known or b not in self.right.known for a, b in self.keys if a != b):
            raise Untranslatable("it merges key columns of which it leaves out one")
        wanted = [(a, b) for a, b in self.keys if a in self.left.known or b in self.right.known]
        return {a: a if a == b else f"{a}={b}" for a, b in wanted}

    def _keep(self, selection: Selection) -> list[Call]:
        return [] if selection == Selection(selection.table) else keep_only(selection)

    def _with_open_tables(self, join: dict[str, Any]) -> list[Call]:
        if any(a not in self.left.known for a, _ in self.keys):
            raise Untranslatable("it leaves out a left key, and only the data can tell its other columns")
        suffix = " (#1)" if self.ends_with_count else self.suffix
        join |= {
            "fields": self.right.spelled,
            "mergeKeys": "always" if self.merges else "never",
            "suffix": suffix,
        }
        return [*self._keep(self.left), call("join", **join), *rename(self._merged_names())]


def _keys(model: Settings) -> list[tuple[str, str]]:
    def side(criterion: Settings, name: str) -> str:
        paths = f"{name}TableColumnV2/regularChoice", f"{name}TableColumn", f"{name}TableColumn/selected"
        return next((found for path in paths if (found := criterion.get(path))), _ROW_IDS[0])

    keys = [(side(each, "left"), side(each, "right")) for each in model.parts("matchingCriteria")]
    keys = keys or list(
        zip(model.texts("leftTableJoinPredicate"), model.texts("rightTableJoinPredicate"), strict=False)
    )
    if any(name in _ROW_IDS for key in keys for name in key):
        raise Untranslatable("it joins on row ids, which a model does not have")
    if not keys:
        raise Untranslatable("it has no keys")
    return keys


@translates("preproc.joiner3.Joiner3NodeFactory")
def joiner(node: Context) -> list[Output]:
    model, keys = node.model, _keys(node.model)
    if len(keys) > 1:
        model.expect("compositionMode", "MATCH_ALL")
    modes = {
        "STRICT": "type",
        "NUMERIC_AS_LONG": "whole",
        "NUMERIC": "whole",
        "AS_STRING": "text",
        "STRING": "text",
    }
    mode = model.choice("dataCellComparisonMode", modes, "STRICT")
    for a, b in keys:
        kinds = {node.table.kind(a), node.input(2).kind(b)} - {Kind.UNKNOWN}
        if len(kinds) > 1 and not (mode != "type" and kinds <= WHOLE):
            raise Untranslatable(f"its keys {a!r} and {b!r} have different types")
    appends = model.choice("duplicateHandling", {"APPEND_SUFFIX": True, "DO_NOT_EXECUTE": False})
    left = node.select("leftColumnSelectionConfigV2", "leftColumnSelectionConfig")
    right = node.select("rightColumnSelectionConfigV2", "rightColumnSelectionConfig", port=2)
    join = _Join(left, right, keys, model.text("suffix") if appends else None, model.flag("mergeJoinColumns"))
    matches, lefts, rights = (
        model.flag(f"include{each}InOutput") for each in ("Matches", "LeftUnmatched", "RightUnmatched")
    )
    if model.flag("outputUnmatchedRowsToSeparatePorts"):
        mirrored = _Join(right, left, [(b, a) for a, b in keys], None)
        outputs = [Output(join.calls("inner"), is_ordered=False)] * matches
        outputs += [Output(join.calls("anti"), ports=(2,), is_ordered=False)] if lefts else []
        outputs += (
            [Output(mirrored.calls("anti"), right.table, ports=(3,), is_ordered=False)] if rights else []
        )
        return outputs
    if not matches:
        raise Untranslatable("it leaves out the rows that match")
    how = ("full" if rights else "left") if lefts else "right" if rights else "inner"
    is_ordered = model.get("outputRowOrder") == "LEFT_RIGHT" and how == "inner" and right.table.is_ordered
    order = same_order(node) if is_ordered else {}
    return [Output(join.calls(how), settings=order, is_ordered=bool(order))]


@translates("preproc.joiner.Joiner2NodeFactory")
def old_joiner(node: Context) -> Output:
    model, keys = node.model, _keys(node.model)
    if len(keys) > 1:
        model.expect("compositionMode", "MatchAll")
    sides = []
    for port, side in enumerate(("left", "right"), 1):
        among = None if model.flag(f"{side}IncludeAll") else tuple(model.texts(f"{side}IncludeCols"))
        gone = [key[port - 1] for key in keys] if model.flag(f"rm{side.title()}JoinCols") else []
        sides.append(Selection(node.input(port), among).without(gone))
    ways = {
        "AppendSuffixAutomatic": "count",
        "AppendSuffix": "suffix",
        "Filter": "drop",
        "DontExecute": "fail",
    }
    way = model.choice("duplicateHandling", ways)
    right = sides[1].without(sides[0].names) if way == "drop" else sides[1]
    suffix = model.text("suffix") if way == "suffix" else None
    kinds = {
        "InnerJoin": "inner",
        "LeftOuterJoin": "left",
        "RightOuterJoin": "right",
        "FullOuterJoin": "full",
    }
    join = _Join(sides[0], right, keys, suffix, ends_with_count=way == "count")
    return Output(join.calls(model.choice("joinMode", kinds)), is_ordered=False)


@translates("preproc.crossjoin.CrossJoinerNodeFactory")
def cross_joiner(node: Context) -> Output:
    node.model.expect("CFG_SHOW_FIRST", "false")
    node.model.expect("CFG_SHOW_SECOND", "false")
    join = _Join(Selection(node.table), Selection(node.input(2)), [], node.model.text("rigthSuffix"))
    return Output(join.calls("inner"), is_ordered=False)


@translates("preproc.valuelookup.ValueLookupNodeFactory")
def value_lookup(node: Context) -> Output:
    model, table, dictionary = node.model, node.table, node.input(2)
    for key, usual in (("matchBehaviour", "EQUAL"), ("createFoundCol", "false")):
        model.expect(key, usual)
    ours, theirs = model.text("lookupCol"), model.text("dictKeyCol")
    if dictionary.kind(theirs) in (Kind.STRING, Kind.UNKNOWN):
        model.expect("stringMatchBehaviour", "FULLSTRING")
        model.expect("caseSensitive", "true")
    fate = "REMOVE" if model.flag("deleteLookupCol", False) else "RETAIN"
    fate = model.choice("lookupColumnOutput", {each: each for each in ("RETAIN", "REMOVE")}, fate)
    match = model.choice("searchDirection", {"FORWARD": "first", "BACKWARD": "last"})
    left = Selection(table).without([ours] if fate == "REMOVE" else [])
    join = _Join(left, node.select("dictValueCols", port=2), [(ours, theirs)], " (#1)", ends_with_count=True)
    return Output(join.calls("left", match=match, missingKeys="match"), settings=same_order(node))


def _other_inputs(node: Context) -> list[Table]:
    """An optional port may be left unconnected."""
    return [node.input(port) for port in sorted(node.node.sources) if port > 1]


@translates(
    "preproc.append.row.AppendedRowsNodeFactory", "preproc.append.row.AppendedRowsWithOptionalInNodeFactory"
)
def concatenate(node: Context) -> Output:
    if not any(
        node.model.flag(key, False) for key in ("create_new_rowids", "append_suffix", "fail_on_duplicates")
    ):
        raise Untranslatable("it drops rows by their row ids, which a model does not have")
    tables = [node.table, *_other_inputs(node)]
    fields = "common" if node.model.flag("intersection_of_columns") else None
    others = [each.name for each in tables[1:]]
    kinds = {
        name: Kind.LONG
        for each in tables
        for name, column in each.columns.items()
        if column.kind is Kind.LONG
    }
    kinds = {name: kind for name, kind in kinds.items() if all(_is_whole(each, name) for each in tables)}
    if any(each.is_open for each in tables):
        # What one table does not list may have any type there.
        kinds = {name: Kind.UNKNOWN for each in tables for name in each.columns}
    calls = [call("union", with_=listed(others), fields=fields)] if others else []
    return Output(calls, kinds=kinds, is_ordered=all(each.is_ordered for each in tables))


def _is_whole(table: Table, name: str) -> bool:
    return name not in table.columns or table.columns[name].kind in WHOLE


@translates("preproc.columnappend2.ColumnAppender2NodeFactory")
def column_appender(node: Context) -> Output:
    modes = {"IDENTICAL": "same", "GENERATE": "longest", "KEY_TABLE": "keyed"}
    rows = node.model.choice("selected_rowid_mode", modes)
    if rows == "keyed":
        place = node.model.whole(node.model.first_of("selected_rowid_table_number", "selected_rowid_table"))
        if place != ("selected_rowid_table_number" in node.model):
            raise Untranslatable("another table than its first decides the number of rows")
        rows = "input"
    others = [each.name for each in _other_inputs(node)]
    return Output([call("appendFields", with_=name, rows=rows, suffix=" (#{count})") for name in others])
