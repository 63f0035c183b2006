"""Picks columns by name, by place, by flag or by type."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pipeproof.lineage.static.mentions import Mentions
from pipeproof.lineage.static.tables import (
    REST,
    UNNAMED,
    Field,
    Name,
    Table,
    as_name,
    doubted,
    is_exact,
    lineage_of,
)
from pipeproof.lineage.static.values import Dtype, Imported, PerColumn, Value, is_constant, listed

_WIDE = 1000  # more columns than any place that a script spells out
_TYPE_FAMILIES = {
    "number": "int|uint|float",
    "integer": "int|uint",
    "floating": "float",
    "int": "int64",
    "float": "float64",
    "O": "object|str",
    "object": "object|str",
    "object_": "object|str",
    "string": "str",
    "datetime": "datetime",
}


def perhaps(fields: Sequence[Field]) -> list[Field]:
    return [field.flagged(sure=False) for field in fields]


def is_label(key: Value) -> bool:
    return isinstance(key, str | int) and not isinstance(key, bool)


def is_mask(key: Value) -> bool:
    return isinstance(key, PerColumn) or (isinstance(key, list) and any(isinstance(k, bool) for k in key))


def by_names(table: Table, key: Value, mentions: Mentions) -> list[Field]:
    if is_mask(key):
        return by_flags(table, list(key.values()) if isinstance(key, dict) else key)
    if isinstance(key, slice):
        return _between(table, key, mentions)
    if isinstance(key, tuple) and (found := [f for f in table.fields if key and f.name.levels == key]):
        return found
    fields = []
    for label in listed(key):
        fields += _find(table, as_name(label), mentions) if is_label(label) else perhaps(table.fields)
    return fields


def _find(table: Table, name: Name, mentions: Mentions) -> list[Field]:
    if found := [field for field in table.fields if field.name == name]:
        return [field.flagged(sure=name.sure, loose=name.loose) for field in found]
    if found := [field for field in table.fields if field.name.levels[:1] == (name,)]:
        return [field.named(field.name.levels[1]) for field in found]
    holders = _holders(table, name)
    if table.kind == "array" and "__" in name:  # a column transformer puts the name of its part in front
        return _find(table, name.but(name.partition("__")[2]), mentions)
    if not name.many:
        mentions.note_name(name, (field.name for field in holders))
    if len(holders) == 1 and holders[0].name != REST:
        return [Field(name, holders[0].lineage)]
    return [Field(name, doubted(lineage_of(holders or table.fields)))]


def _holders(table: Table, name: str) -> list[Field]:
    """The fields that stand for many columns, of which this may be one."""
    wide = [field for field in table.fields if field.name.many]
    if listing := [field for field in wide if name in field.name.members]:
        return listing
    families = [f for f in wide if f.name not in (REST, UNNAMED) and name.startswith(f.name[:-1])]
    if families:
        return [max(families, key=lambda field: len(field.name))]
    return [field for field in wide if field.name in (REST, UNNAMED)]


def _between(table: Table, key: slice, mentions: Mentions) -> list[Field]:
    ends = [str(end) for end in (key.start, key.stop) if end is not None]
    if not ends and key.step is None:
        return list(table.fields)
    names = table.names
    if (
        not is_constant(key)
        or any(name.loose or name == REST for name in names)
        or not set(ends) <= set(names)
    ):
        named = by_names(table, ends, mentions) if is_constant(key) else []
        return [*named, *perhaps([field for field in table.fields if field.name not in ends])]
    start = 0 if key.start is None else names.index(Name(key.start))
    stop = None if key.stop is None else names.index(Name(key.stop)) + 1
    return list(table.fields[start : stop : key.step or None])


def without(table: Table, key: Value, mentions: Mentions) -> list[Field]:
    fields = list(table.fields)
    for label in listed(key):
        if not is_label(label):
            fields = perhaps(fields)
            continue
        name = as_name(label)
        if name.sure and any(field.name.levels[:1] == (name,) for field in fields):
            fields = [field for field in fields if field.name.levels[:1] != (name,)]
            continue
        hit = [field for field in fields if field.name == name]
        if name.sure and any(name in field.name.members for field in fields):
            fields = [left for field in fields if field.name != name for left in field.less(name)]
            continue
        if not hit:
            hit = _holders(table, name)
            mentions.note_name(name, (field.name for field in hit))
            shadowed = [field.name[:-2] for field in hit if field.name.shadow]
            hit = [f for f in fields if (f in hit and f.name != REST) or f.name in shadowed]
        elif name.sure:
            fields = [f for f in fields if f.name != name and not (f.name.shadow and f.name[:-2] == name)]
        # A column that is known by its place may be one of those known by name, and the other way round.
        loose, placed = any(f.name.loose for f in hit), any(f.name.placeholder for f in hit)
        fields = [
            field.flagged(sure=False)
            if field in hit or (loose and field.name.placeholder) or (placed and field.name.loose)
            else field
            for field in fields
        ]
    return fields


def by_flags(table: Table, flags: Sequence[Value]) -> list[Field]:
    if len(flags) != len(table.fields):
        return perhaps(table.fields)
    pairs = zip(table.fields, flags, strict=True)
    return [
        field if flag is True else field.flagged(sure=False) for field, flag in pairs if flag is not False
    ]


def by_places(table: Table, key: Value, mentions: Mentions) -> list[Field]:
    if is_mask(key):
        return by_names(table, key, mentions)
    if isinstance(key, slice) and key == slice(None):
        return list(table.fields)
    keys = [key] if isinstance(key, slice) else listed(key)
    if not all(map(_is_place, keys)):
        return perhaps(table.fields)
    if not is_exact(table.names):
        _note_places(table, keys, mentions)
    picked = (pair for each in keys for pair in _at(table.names, each))
    return [table.fields[at] if sure else table.fields[at].flagged(sure=False) for at, sure in picked]


def _is_place(key: Value) -> bool:
    if isinstance(key, slice):
        return key.step != 0 and all(isinstance(n, int | None) for n in (key.start, key.stop, key.step))
    return isinstance(key, int)


def _at(names: Sequence[Name], key: int | slice) -> list[tuple[int, bool]]:
    """The places that a key may pick, and whether it must: tried on the narrowest and the widest table."""

    def picked(width: Callable[[Name], int]) -> list[int]:
        owners = [at for at, name in enumerate(names) for _ in range(0 if name.loose else width(name))]
        return owners[key] if isinstance(key, slice) else owners[key : key + 1 or None]

    narrow = picked(lambda name: name.sure * (2 if name.many and name not in (REST, UNNAMED) else 1))
    wide = picked(lambda name: _WIDE if name.many else 1)
    if is_exact(names):
        return [(at, True) for at in wide]
    seen = {*narrow, *wide}
    hull = range(min(seen), max(seen) + 1) if seen else range(0)
    takes_rest = not seen or any(names[at] == REST for at in hull)
    places = {*hull, *(at for at, name in enumerate(names) if name.loose and takes_rest)}
    if isinstance(key, slice) and not key.start and key.stop is None and key.step is None:
        return [(at, True) for at in range(len(names))]
    always = set(narrow) & set(wide)
    return [(at, at in always) for at in sorted(places)]


def _note_places(table: Table, keys: Sequence[int | slice], mentions: Mentions) -> None:
    fields = [field for field in table.fields if not field.name.loose]
    rests = [at for at, field in enumerate(fields) if field.name.many]
    if len(rests) != 1 or not all(field.name.sure for field in fields):
        return
    ends = [
        n for key in keys for n in ([key.start, key.stop] if isinstance(key, slice) else [key + (key >= 0)])
    ]
    first, last = max([0, *filter(None, ends)]), -min([0, *filter(None, ends)])
    before, after = rests[0], len(fields) - rests[0] - 1
    mentions.note_places(fields[before].name, max(first - before, 0), max(last - after, 0))


def by_types(table: Table, include: Value, exclude: Value) -> list[Field]:
    def verdict(dtype: str | None) -> bool | None:
        wanted = True if include is None else is_of_type(dtype, include)
        barred = False if exclude is None else is_of_type(dtype, exclude)
        return False if wanted is False or barred else None if None in (wanted, barred) else True

    return by_flags(table, [verdict(field.dtype) for field in table.fields])


def type_name(value: Value) -> str | None:
    name = value.name if isinstance(value, Imported | Dtype) else value
    return name.rpartition(".")[2] if isinstance(name, str) else None


def dtype_of(value: Value) -> str | None:
    name = type_name(value)
    return {"int": "int64", "float": "float64", "O": "object", "string": "str"}.get(name or "", name)


def is_of_type(dtype: str | None, types: Value) -> bool | None:
    names = [type_name(each) for each in listed(types)]
    if dtype is None or None in names:
        return None
    if dtype == "number":  # whole or not
        if "number" in names or {"int64", "float64"} <= {dtype_of(name) for name in names}:
            return True
        return None if any(re.match("u?int|float", str(name)) for name in names) else False
    return any(re.match(_TYPE_FAMILIES.get(str(name)) or re.escape(str(name)), dtype) for name in names)


def by_text(table: Table, pattern: Value, is_regex: bool) -> list[Field]:
    try:
        search = re.compile(pattern if is_regex else re.escape(pattern)).search
    except (re.error, TypeError):
        return perhaps(table.fields)

    def verdict(name: Name) -> bool | None:
        if not (name.many or name.placeholder):
            return bool(search(name))
        return True if name.many and search(name[:-1]) and "$" not in pattern else None

    return by_flags(table, [verdict(name) for name in table.names])


def renamed(table: Table, labels: Value, mentions: Mentions) -> list[Field]:
    """The columns under a full list of new names."""
    fields = table.fields
    if not isinstance(labels, list | tuple | range) or not all(map(is_label, labels)):
        return [Field(UNNAMED, table.lineage if len(fields) == 1 else doubted(table.lineage))]
    names = [as_name(label) for label in labels]
    if [name.many for name in names] == [name.many for name in table.names]:
        return [replace(f, name=n.but(sure=f.name.sure)) for f, n in zip(fields, names, strict=True)]
    if not is_exact(names):
        found = by_names(table, names, mentions)
        return (
            found
            if {*names} <= {*table.names}
            else [
                Field(name, lineage_of(fields) if len(fields) == 1 else doubted(table.lineage))
                for name in names
            ]
        )
    _note_places(table, [len(names) - 1], mentions)
    if len(fields) == 1:
        return [Field(name, table.lineage) for name in names]
    picked = (
        [fields[at].flagged(sure=sure) for at, sure in _at(table.names, place)] for place in range(len(names))
    )
    return [Field(name, lineage_of(some)) for name, some in zip(names, picked, strict=True)]
