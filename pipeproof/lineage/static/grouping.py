"""The words of the knowledge base that group, pivot and melt."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.static.effects import Call, effect
from pipeproof.lineage.static.tables import UNNAMED, Field, Name, Table, as_name, doubted, lineage_of
from pipeproof.lineage.static.values import Data, Function, Imported, Value, data_in, listed


@effect("group")
def _group(call: Call) -> Table:
    keys = listed(call.given.get("by", []))
    named = (
        call.pick([key for key in keys if not isinstance(key, Data)]) if call.table.kind == "frame" else []
    )
    index = [*named, *(field for data in data_in(keys) for field in data.table.fields)]
    index = [field.flagged(stays=call.given.get("as_index") is False) for field in index or call.table.index]
    return replace(call.table, index=tuple(index))


@effect("aggregate")
def _aggregate(call: Call) -> Table:
    table, function = call.table, call.given.get("func")
    keys = [field.name for field in table.index]
    fields = [field.fed() for field in table.fields if field.name not in keys or table.is_single]
    named = {name: how for name, how in call.given.items() if name not in ("self", "func", "numeric_only")}
    if call.method == "size":
        fields = [Field(Name("size"), lineage_of(table.index))]
    elif lists := _listed_functions(call, fields):
        fields = [each for field, functions in lists for each in _one_for_each(field, functions)]
        table = replace(
            table, index=tuple(replace(f, name=f.name.but(levels=(f.name, ""))) for f in table.index)
        )
    elif isinstance(function, dict):
        fields = [field.fed() for field in call.pick(list(function))]
    elif isinstance(function, list) and table.is_single:
        fields = [
            Field(as_name(each if isinstance(each, str) else UNNAMED), table.lineage) for each in function
        ]
    elif named and call.method in ("agg", "aggregate"):
        picked = {
            n: call.pick(how[0]) if isinstance(how, tuple) and how else table.fields
            for n, how in named.items()
        }
        fields = [Field(Name(name), lineage_of(some)) for name, some in picked.items()]
    if any(name.stays for name in keys):
        return Table("frame", (*table.index, *fields), table.rows)
    is_series = len(fields) == 1 and (table.is_single or call.method == "size") and not named
    return table.having(fields, "series" if is_series else "frame")


def _listed_functions(call: Call, fields: list[Field]) -> list[tuple[Field, list[Value]]]:
    """Those for each column, where the result has labels of two levels."""
    function = call.given.get("func")
    if isinstance(function, list) and not call.table.is_single:
        return [(field, function) for field in fields]
    if isinstance(function, dict) and not all(
        isinstance(each, str | Function | Imported) for each in function.values()
    ):
        return [(field, listed(each)) for name, each in function.items() for field in call.pick(name)]
    return []


def _one_for_each(field: Field, functions: list[Value]) -> list[Field]:
    if field.name.many or not all(isinstance(each, str) for each in functions):
        return [
            Field(field.name.but(None if field.name.many else f"{field.name}_*", many=True), field.lineage)
        ]
    return [
        Field(
            field.name.but(f"{field.name}_{each}", levels=(str(field.name), each), loose=False), field.lineage
        )
        for each in functions
    ]


@effect("pivot")
def _pivot(call: Call) -> Table:
    index, columns, values = (call.given.get(name) for name in ("index", "columns", "values"))
    cells = (
        call.pick(values)
        if values is not None
        else call.without([*listed(index or []), *listed(columns or [])])
    )
    if columns is not None:
        cells = [Field(UNNAMED, lineage_of([*cells, *call.pick(columns)]))]
    return replace(call.table.having(cells), index=tuple(call.pick(index or [])))


@effect("melt")
def _melt(call: Call) -> Table:
    kept, melted = call.given.get("id_vars") or [], call.given.get("value_vars")
    values = lineage_of(call.without(kept) if melted is None else call.pick(melted))
    variable, value = call.given.get("var_name", "variable"), call.given.get("value_name", "value")
    if not (isinstance(variable, str) and isinstance(value, str)):
        return call.table.having([*call.pick(kept), Field(UNNAMED, doubted(values))])
    return call.table.having([*call.pick(kept), Field(Name(variable), Lineage()), Field(Name(value), values)])
