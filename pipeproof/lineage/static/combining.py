"""The words of the knowledge base that make one table of several."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.static import picking, rows
from pipeproof.lineage.static.effects import Call, effect
from pipeproof.lineage.static.tables import REST, UNNAMED, Field, Name, Table, aligned, doubted, is_exact
from pipeproof.lineage.static.values import Data, Value, listed


def _parts(call: Call) -> list[Table]:
    values = [call.given.get(name) for name in call.entry.data]
    items = [
        item
        for value in values
        for item in listed(list(value.values()) if isinstance(value, dict) else value)
    ]
    return [call.recorder.as_data(item).table for item in items if item is not None]


@effect("beside")
def _beside(call: Call) -> Table:
    parts = _parts(call) or [call.table]
    main = next((part for part in parts if part.rows), parts[0])
    return main.having((field for part in parts for field in part.fields), "frame")


@effect("under")
def _under(call: Call) -> Table:
    parts = [part for part in _parts(call) if part.fields] or [call.table]
    table = parts[0]
    for part in parts[1:]:
        if table.kind == part.kind == "frame":
            table = _under_by_name(call, table, part)
        else:
            met = aligned(table.fields, part, by_name=False)
            table = table.having(field.fed(more) for field, more in zip(table.fields, met, strict=True))
    return replace(table, rows=rows.under([part.rows for part in parts], call.operation.id))


def _under_by_name(call: Call, first: Table, second: Table) -> Table:
    fields: dict[Name, Field] = {}
    for table, other in (first, second), (second, first):
        hidden = [doubted(field.lineage) for field in other.fields if field.name == UNNAMED]
        for field in table.fields:
            if known := fields.get(field.name):
                sources = tuple(dict.fromkeys(known.name.sources + field.name.sources))
                name = known.name.but(sure=known.name.sure or field.name.sure, sources=sources)
                dtype = known.dtype if known.dtype == field.dtype else None
                field = Field(name, Lineage.union([known.lineage, field.lineage]), dtype)
            elif hidden:
                field = field.fed(*hidden)
            fields[field.name] = field
    return first.having(fields.values())


@effect("concat")
def _concat(call: Call) -> Table | None:
    if "axis" in call.given and not isinstance(call.given["axis"], int | str):
        return None
    return _beside(call) if call.is_across else _under(call)


@effect("merge")
def _merge(call: Call) -> Table | None:
    given, left = call.given, call.table
    others = [call.recorder.as_data(each).table for each in listed(given.get(call.entry.data[1]))]
    if not others:
        return None
    right = others[0].having(field for other in others for field in other.fields)
    if call.method == "join":
        keys, suffixes = [], (given.get("lsuffix", ""), given.get("rsuffix", ""))
    else:
        keys, suffixes = _shared_keys(call, right), given.get("suffixes", ("_x", "_y"))
    if not all(map(picking.is_label, keys)) or not isinstance(suffixes, list | tuple) or len(suffixes) != 2:
        return None
    call.pick(given.get("left_on", keys or given.get("on", [])))
    picking.by_names(right, given.get("right_on", keys), call.recorder.mentions)
    keys = [str(key) for key in keys]
    # A key that is an index on one side is a column of the result all the same.
    ours = [*(f for f in left.index if f.name in keys and f.name not in left.names), *left.fields]
    theirs = {field.name: field for field in (*right.index, *right.fields)}
    clashes = {name for name in left.names if name in right.names and name not in keys and not name.many}

    def suffixed(field: Field, suffix: Value) -> Field:
        return field.named(f"{field.name}{suffix or ''}") if field.name in clashes else field

    fields = [
        replace(f.fed(theirs[f.name].lineage), dtype=f.dtype)
        if f.name in keys and f.name in theirs
        else suffixed(f, suffixes[0])
        for f in ours
    ]
    fields += [suffixed(field, suffixes[1]) for field in right.fields if field.name not in keys]
    return left.having(fields, "frame")


def _shared_keys(call: Call, right: Table) -> list[Value]:
    given = call.given
    if given.get("on") is not None:
        return listed(given["on"])
    if any(option in given for option in ("left_on", "right_on", "left_index", "right_index")):
        pairs = zip(listed(given.get("left_on", [])), listed(given.get("right_on", [])), strict=False)
        return [ours for ours, theirs in pairs if isinstance(ours, str) and ours == theirs]
    shared = [name for name in call.table.names if name in right.names and not name.many]
    return [] if given.get("how") == "cross" else list(shared)


@effect("construct")
def _construct(call: Call) -> Table:
    data, names, table = call.given.get("data"), call.given.get("columns"), call.table
    if isinstance(data, dict):
        parts = {name: call.recorder.as_data(value).table for name, value in data.items()}
        main = next((part for part in parts.values() if part.rows), table)
        return main.having(
            Field(Name(n) if picking.is_label(n) else UNNAMED, p.lineage) for n, p in parts.items()
        )
    if isinstance(data, Data) and table.kind == "frame":
        return table if names is None else table.having(call.pick(names))
    if names is None and table.kind == "series":
        return table
    if names is None:
        if not is_exact(table.names):
            return table.having(
                f if f.name == REST else replace(f, name=UNNAMED.but(sure=f.name.sure)) for f in table.fields
            )
        names = range(len(table.fields))
    return replace(table.having(picking.renamed(table, names, call.recorder.mentions)), index=())
