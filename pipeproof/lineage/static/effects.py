"""What each word of the knowledge base does to the columns of one table."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from pipeproof.lineage.graph import Lineage, Operation
from pipeproof.lineage.knowledge import Entry
from pipeproof.lineage.static import picking, subscripts
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import (
    UNNAMED,
    Field,
    Name,
    Table,
    aligned,
    as_name,
    is_exact,
    lineage_of,
)
from pipeproof.lineage.static.values import Arguments, Data, Function, Imported, Value, data_in, listed

_TYPE_KEEPING = ("fillna", "ffill", "bfill", "clip", "round", "abs", "as_ordered")


@dataclass
class Call:
    recorder: Recorder
    entry: Entry
    operation: Operation
    given: Arguments
    table: Table
    """The main one of its data."""

    @property
    def method(self) -> str:
        return self.entry.name.rpartition(".")[2]

    @property
    def is_across(self) -> bool:
        axis = self.given.get("axis")
        return isinstance(axis, int | str) and axis in (1, -1, "columns")

    @property
    def others(self) -> list[Table]:
        return [data.table for name in self.entry.data[1:] for data in data_in(self.given.get(name))]

    def pick(self, key: Value) -> list[Field]:
        return picking.by_names(self.table, key, self.recorder.mentions)

    def without(self, key: Value) -> list[Field]:
        return picking.without(self.table, key, self.recorder.mentions)


# None where the arguments hide what happens.
EFFECTS: dict[str, Callable[[Call], Table | None]] = {}


def effect(*words: str) -> Callable[[Callable[[Call], Table | None]], Callable[[Call], Table | None]]:
    def register(function: Callable[[Call], Table | None]) -> Callable[[Call], Table | None]:
        EFFECTS.update(dict.fromkeys(words, function))
        return function

    return register


@effect("keep")
def _keep(call: Call) -> Table:
    if call.method == "dropna" and call.is_across:
        return call.table.having(picking.perhaps(call.table.fields))
    if call.table.is_single and isinstance(name := call.given.get("name"), str):
        return call.table.having([call.table.fields[0].named(name)])
    return call.table


def combined(tables: list[Table]) -> Table:
    """Cell by cell. The widest gives the shape."""
    main = max(tables, key=lambda table: (not table.is_single, table.kind != "value"))
    by_name = main.kind != "array"
    met = [aligned(main.fields, t, by_name and t.kind != "array") for t in tables if t is not main]
    fields = [field.fed(*more) for field, *more in zip(main.fields, *met, strict=True)]
    return replace(main, fields=tuple(fields), rows=next((t.rows for t in tables if t.kind != "value"), ()))


def _with_what_it_reads(call: Call, function: Function) -> Table:
    """A function of one value may look it up in other data."""
    own = call.table.lineage
    cell = Data(replace(call.table, kind="series", index=()))
    read = Lineage.union(data.table.lineage for data in data_in(call.recorder.call(function, [cell], {})))
    possible = read.possible - own.origins - own.possible
    more = Lineage(read.origins - own.origins, possible, read.unknown if possible else frozenset())
    return call.table.having(field.fed(more) for field in call.table.fields)


@effect("each")
def _each(call: Call) -> Table:
    table, values = call.table, call.given.get("value")
    if isinstance(values, dict) and table.kind == "frame":
        more = {str(name): [data.table.lineage for data in data_in(v)] for name, v in values.items()}
        return table.having(replace(f.fed(*more.get(f.name, [])), dtype=f.dtype) for f in table.fields)
    if isinstance(function := call.given.get("func", call.given.get("arg")), Function):
        table = _with_what_it_reads(call, function)
    keys = [lineage_of(table.index)] if table.kind == "groups" else []
    result = combined([table, *call.others])
    keeps_type = call.method in _TYPE_KEEPING or call.method.endswith("_categories")
    if keeps_type and result.names == table.names:
        result = result.having(
            replace(new, dtype=old.dtype) for new, old in zip(result.fields, table.fields, strict=True)
        )
    if keys:
        return replace(result.having(field.fed(*keys) for field in result.fields), index=())
    return result


@effect("all")
def _all(call: Call) -> Table:
    tables = [call.table, *call.others]
    if call.method in ("T", "transpose") and call.table.is_single:
        return call.table
    return call.table.blended(Lineage.union(table.lineage for table in tables))


@effect("reduce")
def _reduce(call: Call) -> Table:
    if call.is_across:
        return call.table.blended(call.table.lineage, "series")
    if "axis" not in call.given and call.table.kind == "array":
        return call.table.blended(call.table.lineage, "series")
    return call.table.having((field.fed() for field in call.table.fields), "value")


@effect("item", "label", "position")
def _item(call: Call) -> Table:
    return subscripts.get(
        call.recorder, call.operation, call.table, call.entry.columns, call.given.get("key")
    )


@effect("take")
def _take(call: Call) -> Table:
    key = (subscripts.ALL, call.given.get("key")) if call.is_across else call.given.get("key")
    return subscripts.get(call.recorder, call.operation, call.table, "position", key)


@effect("delete")
def _delete(call: Call) -> Table:
    if not call.is_across:
        return call.table
    gone = picking.by_places(call.table, call.given.get("key"), call.recorder.mentions)
    return call.table.having(call.without([f.name.but(sure=False) if f.name.many else f.name for f in gone]))


@effect("drop")
def _drop(call: Call) -> Table:
    key = call.given.get("columns", call.given.get("labels") if call.is_across else None)
    if isinstance(key, Data) and key.table.kind == "frame":  # iterating a frame gives its names
        key = key.table.names
    return call.table if key is None else call.table.having(call.without(key))


@effect("select")
def _select(call: Call) -> Table:
    given, table = call.given, call.table
    if given.get("axis") in (0, "index"):
        return table
    if "like" in given or "regex" in given:
        return table.having(picking.by_text(table, given.get("regex", given.get("like")), "regex" in given))
    key = given.get("items", given.get("columns", given.get("labels") if call.is_across else None))
    if key is None:
        return table
    if is_exact(table.names):  # these calls forgive a name that is absent
        key = [each for each in listed(key) if not picking.is_label(each) or str(each) in table.names]
    return table.having(call.pick(key))


@effect("some")
def _some(call: Call) -> Table:
    if call.method == "_get_numeric_data":
        return call.table.having(picking.by_types(call.table, ["number", "bool"], None))
    if "include" in call.given or "exclude" in call.given:
        return call.table.having(
            picking.by_types(call.table, call.given.get("include"), call.given.get("exclude"))
        )
    return call.table.having(picking.perhaps(call.table.fields))


def _spelled_out(field: Field, names: Container[str]) -> list[Field]:
    """These of its dummies become fields of their own."""
    rest, own = [field], [name for name in field.name.members if name in names]
    for name in own:
        rest = [left for each in rest for left in each.less(name)]
    return [*map(field.named, own), *rest]


@effect("rename")
def _rename(call: Call) -> Table:
    table, given = call.table, call.given
    if table.kind == "series":
        name = given.get("index")
        return table.having(f.named(name) for f in table.fields) if isinstance(name, str) else table
    mapper = given.get("columns", given.get("mapper"))
    if call.method in ("add_prefix", "add_suffix") and isinstance(mapper, str):
        before, after = (mapper, "") if call.method == "add_prefix" else ("", mapper)
        return table.having(f if f.name.many else f.named(before + f.name + after) for f in table.fields)
    if "columns" not in given and not call.is_across:
        return table
    if isinstance(mapper, dict) and all(map(picking.is_label, [*mapper, *mapper.values()])):
        call.pick(list(mapper))
        new = {str(old): name for old, name in mapper.items()}
        fields = [each for field in table.fields for each in _spelled_out(field, new)]
        return table.having(f.named(new[f.name]) if f.name in new else f for f in fields)
    if isinstance(mapper, Function | Imported):
        mapper = [call.recorder.call(mapper, [name], {}) for name in table.names]
    return table.having(picking.renamed(table, mapper, call.recorder.mentions))


@effect("assign")
def _assign(call: Call) -> Table:
    table = call.table
    for name, value in call.given.items():
        if name != "self":
            if isinstance(value, Function):
                value = call.recorder.call(value, [Data(table)], {})
            table = subscripts.put(call.recorder, call.operation, table, "item", name, value)
    return table


@effect("insert")
def _insert(call: Call) -> Table | None:
    name, place, fields = call.given.get("column"), call.given.get("loc"), list(call.table.fields)
    if not picking.is_label(name):
        return None
    new = Field(as_name(name), call.recorder.as_data(call.given.get("value")).table.lineage)
    if isinstance(place, int):
        fields.insert(place, new)
    return call.table.having(fields if isinstance(place, int) else [*fields, new.flagged(loose=True)])


@effect("pop")
def _pop(call: Call) -> Table:
    return call.table.having(call.without(call.given.get("key")))


@effect("setIndex")
def _set_index(call: Call) -> Table:
    keys = listed(call.given.get("keys"))
    names = [key for key in keys if not isinstance(key, Data)]
    index = [*call.pick(names), *(field for data in data_in(keys) for field in data.table.fields)]
    fields = call.table.fields if call.given.get("drop") is False else call.without(names)
    return replace(call.table.having(fields), index=tuple(index))


@effect("resetIndex")
def _reset_index(call: Call) -> Table:
    table = replace(call.table, index=())
    if call.given.get("drop") is True:
        return table
    if table.is_single and isinstance(name := call.given.get("name"), str):
        table = table.having([table.fields[0].named(name)])
    return table.having([*(call.table.index or [Field(Name("index"), Lineage())]), *table.fields], "frame")


@effect("index")
def _index(call: Call) -> Table:
    return call.table.having(call.table.index or [Field(Name("index"), Lineage())])


@effect("reshape")
def _reshape(call: Call) -> Table:
    return call.table


def expanded(field: Field, prefix: str) -> Field:
    return (
        field.fed()
        if field.name.many
        else Field(field.name.but(f"{prefix}*", many=True, loose=False), field.lineage, "bool")
    )


def _with_members(call: Call, dummies: Field, of: Field, prefix: str) -> Field:
    drops_first = call.given.get("drop_first", False)
    if call.given.get("dummy_na") or not isinstance(drops_first, bool):
        return dummies
    members = tuple(prefix + each for each in of.categories[drops_first:])
    return replace(dummies, name=dummies.name.but(members=members))


@effect("expand")
def _expand(call: Call) -> Table:
    table, prefix, separator = call.table, call.given.get("prefix"), call.given.get("prefix_sep", "_")
    if table.kind != "frame":
        name = Name(f"{prefix}{separator}*").but(many=True) if isinstance(prefix, str) else UNNAMED
        dummy = Field(name, table.lineage, "bool")
        return table.having(
            [_with_members(call, dummy, table.fields[0], name[:-1]) if table.is_single else dummy]
        )
    key = call.given.get("columns")
    chosen = call.pick(key) if key is not None else picking.by_types(table, ["object", "category"], None)
    prefixes = [prefix] * len(chosen) if isinstance(prefix, str) else prefix
    if not isinstance(prefixes, list) or len(prefixes) != len(chosen):
        prefixes = [field.name for field in chosen]
    sure = {field.name for field in chosen if field.name.sure}
    # A column of unknown type stays or is expanded. Both are listed, so that either name is found.
    dummies = [
        _with_members(call, expanded(f, f"{p}{separator}"), f, f"{p}{separator}")
        for f, p in zip(chosen, prefixes, strict=True)
        if not f.name.many
    ]
    kept = [field for field in table.fields if field.name not in sure or field.name.many]
    return table.having(
        [
            *kept,
            *(
                dummy.flagged(sure=True)
                if dummy.name.sure
                else replace(dummy, name=dummy.name.but(shadow=True))
                for dummy in dummies
            ),
        ]
    )


@effect("apply")
def _apply(call: Call) -> Table | None:
    function, table, recorder = call.given.get("func"), call.table, call.recorder
    if not call.is_across:
        return _with_what_it_reads(call, function) if isinstance(function, Function) else table.typed(None)
    row = recorder.give(recorder.begin("row", "keep", {"self": Data(table)}), replace(table, kind="row"))
    start = len(recorder.graph.operations)
    result = recorder.call(function, [row, *listed(call.given.get("args", ()))], {})
    # All that the function reads of the row counts, in a condition as much as in the result.
    reads = [
        o for o in recorder.graph.operations[start:] if any(row.table.frame in g for g in o.inputs.values())
    ]
    lineages = [recorder.graph.frames[frame].lineage for each in reads for frame in each.outputs]
    if isinstance(result, Data) and result.table.kind == "row":
        return replace(result.table, kind="frame")
    if not lineages:
        return None
    return table.blended(
        Lineage.union([*lineages, *(data.table.lineage for data in data_in(result))]), "series"
    )


@effect("eval")
def _eval(call: Call) -> Table | None:
    text, table = call.given.get("expr"), call.table
    if not isinstance(text, str) or "@" in text:
        return None
    quoted = {f"quoted_{at}_": name for at, name in enumerate(re.findall("`([^`]*)`", text))}
    for alias, name in quoted.items():
        text = text.replace(f"`{name}`", alias)
    try:
        statements = ast.parse("\n".join(line.strip() for line in text.splitlines())).body
    except SyntaxError:
        return None
    for statement in statements:
        nodes = list(ast.walk(statement))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        read = [quoted.get(node.id, node.id) for node in names if isinstance(node.ctx, ast.Load)]
        lineage = lineage_of(picking.by_names(table, read, call.recorder.mentions))
        if not isinstance(statement, ast.Assign):
            return table.blended(lineage, "series")
        target = ast.unparse(statement.targets[0])
        table = table.with_field(Field(Name(quoted.get(target, target)), lineage))
    return table
