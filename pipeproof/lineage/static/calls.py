"""Attributes, subscripts, operators and calls, on any kind of value."""

from __future__ import annotations

import ast
import posixpath
from contextlib import suppress
from dataclasses import replace

from pipeproof.lineage.static import constants, estimators, library, picking, subscripts
from pipeproof.lineage.static.effects import combined
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import Name, as_name, is_exact, levels_of
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Dtype,
    Estimator,
    Function,
    Imported,
    Labels,
    Member,
    Object,
    Parser,
    PerColumn,
    Unknown,
    Value,
    data_in,
    listed,
)

_INDEXERS = ("label", "position")
_SCALAR_BUILTINS = ("int", "float", "str", "bool", "abs", "round", "min", "max", "sum", "any", "all", "pow")
_SILENT_BUILTINS = ("print", "type", "repr", "display", "isinstance", "hasattr", "id")


def attribute(recorder: Recorder, value: Value, name: str, *, is_called: bool = False) -> Value:
    if isinstance(value, Imported):
        return Imported(f"{value.name}.{name}")
    if isinstance(value, Data):
        return _of_data(recorder, value, name, is_called)
    if isinstance(value, Object):
        return _of_object(recorder, value, name)
    if isinstance(value, Estimator):
        owners = (value.entry.name, "splitter" if value.entry.kind == "splitter" else "estimator")
        entry = next(filter(None, (recorder.knowledge.named(f"{owner}.{name}") for owner in owners)), None)
        if entry and entry.attribute:
            return library.apply(recorder, entry, [], {}, value)
        if name == "named_steps":
            return {
                s[0]: s[-1]
                for s in listed(value.arguments.get("steps"))
                if isinstance(s, tuple) and s and isinstance(s[0], str)
            }
        return Member(value, name, entry) if entry or is_called else Unknown()
    if is_called or (isinstance(value, str) and name == "join"):
        return Member(value, name)
    if isinstance(value, Labels) and name in ("values", "str"):
        return value if name == "values" else Member(value, name)
    if isinstance(value, PerColumn) and name == "index":
        return Labels(value)
    if isinstance(value, Dtype) and name == "name":
        return value
    if isinstance(value, Dtype) and name == "kind" and value.name not in (None, "number"):
        return {"int": "i", "uin": "u", "flo": "f", "boo": "b", "dat": "M"}.get(str(value.name)[:3], "O")
    if isinstance(value, str) and name == "parent":
        return posixpath.dirname(value)
    if any(data_in(value)):
        return recorder.unknown_call(name, {"self": value})
    return value if isinstance(value, Unknown) and value.line else Unknown()


def _of_data(recorder: Recorder, data: Data, name: str, is_called: bool) -> Value:
    table = data.table
    entry = library.member_entry(recorder, table, name)
    has_columns = table.kind in ("frame", "row", "groups", "unknown")
    if table.kind == "unknown" and name == "name":  # more likely a column than the name of a series
        entry = None
    if entry and not (table.kind == "row" and not is_called and name in table.names and not entry.attribute):
        if entry.attribute and entry.columns not in _INDEXERS:
            return library.apply(recorder, entry, [], {}, data)
        if is_called or entry.attribute or name not in table.names:
            return Member(data, name, entry)
    if is_called:
        return Member(data, name)
    if has_columns and (name in table.names or any(each.many for each in table.names)):
        return get_item(recorder, data, name)
    return recorder.unknown_call(name, {"self": data})


def _of_object(recorder: Recorder, value: Object, name: str) -> Value:
    found = value.find(name)
    if isinstance(found, Function) and name not in value.attributes and not value.is_class:
        if found.binding == "property":
            return recorder.call(found, [value], {})
        return found if found.binding == "staticmethod" else Member(value, name)
    if isinstance(found, Function) and found.binding == "classmethod":
        return Member(value, name)
    return found if found is not None or name in value.attributes else Member(value, name)


def set_attribute(recorder: Recorder, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Object):
        owner.attributes[name] = value
    elif isinstance(owner, Data) and name in ("columns", "index", "name"):
        operation = recorder.begin(f"pandas.DataFrame.{name}", "rename", {"self": owner, "value": value})
        table = owner.table
        if name == "index":
            table = replace(table, index=value.table.fields if isinstance(value, Data) else ())
        elif name == "columns" or table.kind == "series":
            table = table.having(
                picking.renamed(table, value if name == "columns" else [value], recorder.mentions)
            )
        recorder.change(operation, owner, table)
    elif isinstance(owner, Data) and (name in owner.table.names or not is_exact(owner.table.names)):
        set_item(recorder, owner, name, value)


def get_item(recorder: Recorder, value: Value, key: Value) -> Value:
    if isinstance(value, Imported) and (entry := recorder.knowledge.named(value.name)):
        return library.apply(recorder, entry, [listed(key)], {})
    if isinstance(value, Member) and value.entry and value.entry.columns in _INDEXERS:
        return library.apply(
            recorder, value.entry, [], {"key": _resolved(recorder, value.receiver, key)}, value.receiver
        )
    if isinstance(value, Data):
        by_name = value.table.kind in ("array", "unknown") and any(isinstance(k, str) for k in listed(key))
        is_array = value.table.kind == "unknown" and isinstance(key, tuple)
        table = replace(value.table, kind="frame" if by_name else "array" if is_array else value.table.kind)
        if entry := library.member_entry(recorder, table, "__getitem__"):
            part = library.apply(recorder, entry, [_resolved(recorder, value, key)], {}, value)
            if isinstance(part, Data) and table.kind == "frame" and picking.is_label(key):
                part.column_of = value
            return part
    if isinstance(value, Object) and isinstance(key, str) and key in value.attributes:
        return value.attributes[key]
    found = constants.item(value, key, recorder.mentions)
    if isinstance(found, Unknown) and any(data_in([value, key])):
        return (
            recorder.derived("[]", [value, key])
            if not isinstance(value, dict | Member) or not any(data_in(value))
            else recorder.unknown_call("[]", {"self": value})
        )
    return value if isinstance(value, Unknown) and value.line else found


def _resolved(recorder: Recorder, data: Data, key: Value) -> Value:
    if isinstance(key, tuple):
        return tuple(_resolved(recorder, data, each) for each in key)
    return recorder.call(key, [data], {}) if isinstance(key, Function) else key


def set_item(recorder: Recorder, owner: Value, key: Value, value: Value) -> None:
    data, effect = owner, "item"
    if isinstance(owner, Member) and owner.entry:
        data, effect = owner.receiver, owner.entry.columns
    if isinstance(data, Data):
        if data.table.kind == "array" and not any(isinstance(each, str) for each in listed(key)):
            effect = "position"
        operation = recorder.begin("__setitem__", "assign", {"self": data, "key": key, "value": value})
        recorder.change(operation, data, subscripts.put(recorder, operation, data.table, effect, key, value))
    elif isinstance(owner, list | dict):
        with suppress(*constants.FAULTS):
            owner[key] = value
            return
        if isinstance(owner, list) and any(data_in(value)):
            owner.append(value)


def delete_item(recorder: Recorder, owner: Value, key: Value) -> None:
    if isinstance(owner, Data):
        operation = recorder.begin("__delitem__", "drop", {"self": owner})
        recorder.change(
            operation, owner, owner.table.having(picking.without(owner.table, key, recorder.mentions))
        )
    elif isinstance(owner, list) and not is_exact(owner):
        owner[:] = constants.difference(owner, constants.item(owner, key, recorder.mentions))
    elif isinstance(owner, list | dict):
        with suppress(*constants.FAULTS):
            del owner[key]


def operate(recorder: Recorder, op: ast.AST, *operands: Value) -> Value:
    """An operator, of whose operands one at least is data."""
    operation = recorder.begin(type(op).__name__, "each", {"operands": operands})
    tables = [data.table for data in data_in(operands)]
    table = combined(tables)
    if isinstance(op, ast.cmpop | ast.BitAnd | ast.BitOr | ast.Invert | ast.Not):
        table = table.typed("bool")
    elif all(picking.is_of_type(field.dtype, "number") for each in tables for field in each.fields):
        table = table.typed("number")
    if isinstance(op, ast.MatMult):
        table = tables[0].blended(table.having(f for each in tables for f in each.fields).lineage)
    return recorder.give(operation, table)


def call_member(recorder: Recorder, member: Member, args: list[Value], kwargs: Arguments) -> Value:
    owner, name = member.receiver, member.name
    if member.entry:
        return library.apply(recorder, member.entry, args, kwargs, owner)
    if isinstance(owner, Parser):
        return owner.call(name, args, kwargs)
    if isinstance(owner, Object):
        if isinstance(method := owner.find(name), Function):
            return recorder.call(method, [owner, *args], kwargs)
        if name == "set_label" and "labels" in owner.attributes and args:
            owner.attributes["labels"] = args[0]
            return owner
        if name == "fit_transform" and owner.find("transform"):
            recorder.call(Member(owner, "fit"), args, kwargs)
            return recorder.call(Member(owner, "transform"), args[:1], {})
    if isinstance(owner, Member) and isinstance(owner.receiver, Labels):  # columns.str.lower()
        return Labels(constants.text_method(as_name(each), name, args, kwargs) for each in owner.receiver)
    if isinstance(owner, Labels) and name == "map" and args:
        return Labels(recorder.call(args[0], [each], {}) for each in owner)
    if isinstance(owner, PerColumn) and name == "pipe" and args:
        return recorder.call(args[0], [owner, *args[1:]], kwargs)
    if isinstance(owner, list):
        return constants.list_method(owner, name, args, recorder.mentions)
    if isinstance(owner, dict):
        found = constants.dict_method(owner, name, args, kwargs)
        return recorder.derived(name, args) if name == "get" and any(data_in(args)) else found
    if isinstance(owner, str) and not any(data_in(args)):
        return constants.text_method(owner, name, args, kwargs)
    if isinstance(owner, Data) and name in ("iterrows", "itertuples") and owner.table.kind == "frame":
        row = recorder.give(recorder.begin(name, "keep", {"self": owner}), replace(owner.table, kind="row"))
        return [(Unknown(), row) if name == "iterrows" else row]
    if isinstance(owner, str) or (
        isinstance(owner, Data) and owner.table.kind == "series" and hasattr(str, name)
    ):
        return recorder.derived(name, [owner, args])
    called = f"{owner.code}.{name}" if isinstance(owner, Unknown) and owner.line else name
    result = recorder.unknown_call(called, {"self": owner, "arguments": args, **kwargs})
    if isinstance(owner, Data) and kwargs.get("inplace") is True:
        owner.table = result.table
    return result


def call_imported(recorder: Recorder, name: str, args: list[Value], kwargs: Arguments) -> Value:
    if entry := recorder.knowledge.named(name):
        if entry.data == ("self",) and args:  # pd.DataFrame.dropna(df)
            return library.apply(recorder, entry, args[1:], kwargs, args[0])
        return library.apply(recorder, entry, args, kwargs)
    module, _, last = name.rpartition(".")
    if name in constants.FUNCTIONS and all(map(constants.is_plain, args)) and not kwargs:
        with suppress(*constants.FAULTS):
            result = constants.FUNCTIONS[name](*args)
            return args[0] if last == "str" and args and isinstance(args[0], Name) else result
    if module == "builtins.str" and args and isinstance(args[0], str):
        return constants.text_method(args[0], last, args[1:], kwargs)
    if module == "builtins" and (result := _builtin(recorder, last, args, kwargs)) is not None:
        return result
    if (
        name == "pandas.api.types.is_numeric_dtype"
        and args
        and isinstance(args[0], Data)
        and args[0].table.is_single
    ):
        verdict = picking.is_of_type(args[0].table.fields[0].dtype, ["number", "bool"])
        return Unknown() if verdict is None else verdict
    if name == "argparse.ArgumentParser":
        return Parser({})
    if module == "math":
        return recorder.derived(name, args)
    if name in ("tqdm.tqdm", "tqdm.auto.tqdm", "tqdm.notebook.tqdm") and args:
        return args[0]
    return recorder.unknown_call(name, {"arguments": args, **kwargs})


def _builtin(recorder: Recorder, name: str, args: list[Value], kwargs: Arguments) -> Value:
    first = args[0] if args else []
    if name in _SILENT_BUILTINS:
        return Unknown()
    if name == "open" and isinstance(first, str):
        return first
    if name == "len":
        is_known = (
            isinstance(first, list | tuple | dict | str) and is_exact(first) and not any(data_in(first))
        )
        return len(first) if is_known else Unknown()
    if name in ("list", "tuple", "set", "sorted", "frozenset"):
        if isinstance(first, Unknown) or (isinstance(first, Data) and first.table.kind != "frame"):
            return first
        items = iterate(recorder, first)
        return (
            list(constants.in_order(items))
            if name == "sorted"
            else tuple(items)
            if name == "tuple"
            else items
        )
    if name == "dict":
        pairs = first.items() if isinstance(first, dict) else iterate(recorder, first)
        with suppress(*constants.FAULTS):
            return {**dict(pairs), **kwargs}
    if name == "reversed":
        return iterate(recorder, first)[::-1]
    if name == "enumerate":
        items = iterate(recorder, first)
        start: Value = kwargs.get("start", args[1] if len(args) > 1 else 0)
        is_counted = isinstance(first, list | tuple | range) and is_exact(items) and isinstance(start, int)
        return [(at + start if is_counted else Unknown(), each) for at, each in enumerate(items)]
    if name == "zip":
        columns = [iterate(recorder, each) for each in args]
        length = max(map(len, columns), default=0)
        spread = [
            c if isinstance(a, list | tuple | range | dict) else c * length
            for c, a in zip(columns, args, strict=True)
        ]
        return list(zip(*spread, strict=False))
    if name == "map" and len(args) == 2:
        return [recorder.call(first, [each], {}) for each in iterate(recorder, args[1])]
    if name == "str" and isinstance(first, Name | Dtype):
        return first
    return recorder.derived(name, args) if name in _SCALAR_BUILTINS else None


def iterate(recorder: Recorder, value: Value) -> list[Value]:
    """The items. Where they are not known, one that stands for all."""
    value = levels_of(value) or value
    if isinstance(value, range) and value[constants.LONGEST :]:
        return [Unknown()]
    if isinstance(value, list | tuple | dict | range):
        return list(value.values() if isinstance(value, PerColumn) else value)
    if isinstance(value, Data):
        return list(value.table.names) if value.table.kind == "frame" else [value]
    return [value if isinstance(value, Unknown) else Unknown()]


def call_selector(selector: Estimator, args: list[Value]) -> Value:
    is_usable = selector.entry.kind == "selector" and args and isinstance(args[0], Data)
    return estimators.selected_names(selector, args[0].table) if is_usable else Unknown()
