"""Plain Python on the script's own constants: enough to follow how it builds its lists of names."""

from __future__ import annotations

import ast
import operator
import posixpath
from collections.abc import Callable
from contextlib import suppress

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.static import picking
from pipeproof.lineage.static.mentions import Mentions
from pipeproof.lineage.static.tables import REST, UNNAMED, Field, Name, Table, as_name, is_exact, levels_of
from pipeproof.lineage.static.values import (
    Arguments,
    Dtype,
    Flags,
    Labels,
    PerColumn,
    Unknown,
    Value,
    is_constant,
    listed,
)

LONGEST = 10_000
FAULTS = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError)
_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TIDYING = ("lower", "upper", "strip", "lstrip", "rstrip", "replace", "title", "capitalize", "casefold")
_TEXT_METHODS = (
    *_TIDYING,
    *(
        "startswith",
        "endswith",
        "split",
        "rsplit",
        "join",
        "format",
        "removeprefix",
        "removesuffix",
        "isdigit",
    ),
)
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "builtins.range": range,
    "builtins.int": int,
    "builtins.float": float,
    "builtins.str": str,
    "builtins.min": min,
    "builtins.max": max,
    "builtins.slice": slice,
    "os.path.join": posixpath.join,
    "os.path.dirname": posixpath.dirname,
    "os.path.abspath": str,
    "os.path.realpath": str,
    "os.getcwd": lambda: ".",
    "pathlib.Path": lambda *parts: posixpath.join("", *parts),
}


def is_vague(value: Value) -> bool:
    """A name whose spelling is not the column's own."""
    return isinstance(value, Name) and (value.many or value.placeholder)


def is_plain(value: Value) -> bool:
    return is_constant(value) and not any(
        map(is_vague, value if isinstance(value, list | tuple) else [value])
    )


def truth(value: Value) -> bool | None:
    if isinstance(value, list | tuple | dict):
        return bool(value) if not value or any(getattr(item, "sure", True) for item in value) else None
    return bool(value) if is_constant(value) else None


def negated(flag: Value) -> Value:
    if isinstance(flag, Labels):
        return Labels(map(negated, flag))
    if isinstance(flag, PerColumn):
        return PerColumn({name: negated(each) for name, each in flag.items()})
    return Unknown() if truth(flag) is None else not truth(flag)


def arithmetic(op: ast.AST, left: Value, right: Value) -> Value:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        if isinstance(op, ast.Add | ast.BitOr) and len(left) + len(right) < LONGEST:
            return [*left, *right] if isinstance(left, list) else (*left, *right)
        if isinstance(op, ast.Sub):
            return list(difference(list(left), right))
    if isinstance(op, ast.Add) and isinstance(left, list) != isinstance(right, list):
        return [*listed(left), *listed(right)]
    if is_plain(left) and is_plain(right) and type(op) in _ARITHMETIC:
        if isinstance(op, ast.Div) and isinstance(left, str) and isinstance(right, str):
            return posixpath.join(left, right)
        sizes = [len(each) if isinstance(each, str | list | tuple) else each for each in (left, right)]
        with suppress(*FAULTS):
            is_padding = (
                isinstance(op, ast.Mod) and isinstance(left, str) and len(left) > 0 and _has_wide_field(left)
            )
            if not is_padding and max(map(abs, sizes)) < 1e15 and not _is_huge(op, left, right, sizes):
                return _ARITHMETIC[type(op)](left, right)
    return Flags() if isinstance(op, ast.cmpop | ast.BitAnd | ast.BitOr) else Unknown()


def _has_wide_field(template: str) -> bool:
    return "*" in template or any(template[at : at + 5].isdigit() for at in range(len(template) - 4))


def _is_huge(op: ast.AST, left: Value, right: Value, sizes: list[Value]) -> bool:
    if not any(isinstance(each, str | list | tuple) for each in (left, right)):
        return False
    return bool((sizes[0] * sizes[1] if isinstance(op, ast.Mult) else sum(sizes)) > LONGEST)


def equal(left: Value, right: Value, mentions: Mentions) -> Value:
    if isinstance(left, Labels):
        return Labels(equal(item, right, mentions) for item in left)
    if isinstance(left, PerColumn):
        return PerColumn({name: equal(item, right, mentions) for name, item in left.items()})
    if isinstance(left, Dtype):
        verdict = picking.is_of_type(left.name, right)
        return Unknown() if verdict is None else verdict
    for vague, other in (left, right), (right, left):
        if is_vague(vague) and isinstance(other, str) and not is_vague(other):
            if vague == REST and not isinstance(other, Name):
                mentions.note_name(other, [vague])  # in the next reading, the rest no longer holds it
            is_apart = vague == REST or (vague.many and vague != UNNAMED and not other.startswith(vague[:-1]))
            return False if is_apart else Unknown()
    return left == right if is_constant(left) and is_constant(right) else Unknown()


def contains(container: Value, item: Value, mentions: Mentions) -> Value:
    if isinstance(container, Name) and container.many and isinstance(item, str) and item in container[:-1]:
        return True
    if isinstance(container, str):
        return (
            item in container
            if isinstance(item, str) and is_plain(item) and is_plain(container)
            else Unknown()
        )
    if not isinstance(container, list | tuple | dict | range) or len(container) > LONGEST:
        return Unknown()
    verdicts = []
    for each in container:
        verdict = equal(item, each, mentions)
        verdicts.append(
            Unknown() if verdict is True and isinstance(each, Name) and not each.sure else verdict
        )
    if any(verdict is True for verdict in verdicts):
        return True
    return False if all(verdict is False for verdict in verdicts) else Unknown()


def _as_table(names: Value) -> Table:
    return Table("frame", tuple(Field(as_name(name), Lineage()) for name in names))


def difference(names: list[Value], removed: Value) -> Labels:
    if not all(map(picking.is_label, names)):
        return Labels([Unknown()])
    kept = picking.without(_as_table(names), removed, Mentions())
    spelled = {str(name): name for name in names}
    return Labels(
        field.name if isinstance(spelled[field.name], str) else spelled[field.name] for field in kept
    )


def item(container: Value, key: Value, mentions: Mentions) -> Value:
    container = levels_of(container) or container
    is_names = isinstance(container, list) and all(isinstance(each, str) for each in container)
    if is_names and (not is_exact(container) or not isinstance(key, int | slice) or not is_constant(key)):
        table = _as_table(container)
        names = Labels(field.name for field in picking.by_places(table, key, mentions))
        if isinstance(key, int):
            return names[0] if len(names) == 1 and not names[0].many else Unknown()
        return names
    if isinstance(container, PerColumn) and isinstance(key, PerColumn):
        flagged = picking.by_flags(_as_table(container), list(key.values()))
        return PerColumn({field.name: container[field.name] for field in flagged})
    if (
        isinstance(container, list | tuple | dict | str | range)
        and is_constant(key)
        and not is_vague(container)
    ):
        with suppress(*FAULTS):
            found: Value = container[key]
            return Labels(found) if isinstance(container, Labels) and isinstance(key, slice) else found
    return Unknown()


def text_method(text: str, name: str, args: list[Value], kwargs: Arguments) -> Value:
    if is_vague(text):
        stem = text[:-1] if isinstance(text, Name) and text.many else ""
        if (
            name == "startswith"
            and stem
            and args
            and isinstance(args[0], str)
            and not args[0].startswith(stem)
        ):
            return stem.startswith(args[0])
        if name in ("startswith", "contains") and stem and args and args[0] == stem:
            return True
        return text if name in _TIDYING else Unknown()
    if name == "join":
        args = [levels_of(each) or each for each in args]
    if name == "resolve":
        return text
    if name == "contains" and args and isinstance(args[0], str):
        return bool(picking.by_text(_as_table([text]), args[0], kwargs.get("regex") is not False))
    if name == "replace" and kwargs.get("regex") is not True:
        kwargs = {}
    is_safe = name != "format" or not (
        _has_wide_field(text) or "." in text.partition("{")[2].rpartition("}")[0]
    )
    if name in _TEXT_METHODS and is_safe and all(map(is_plain, [*args, *kwargs.values()])):
        with suppress(*FAULTS):
            result = getattr(str(text), name)(*args, **kwargs)
            if isinstance(result, str) and len(result) > LONGEST:
                return Unknown()
            return text.but(result) if isinstance(text, Name) and isinstance(result, str) else result
    return Unknown()


def list_method(items: list[Value], name: str, args: list[Value], mentions: Mentions) -> Value:
    first = args[0] if args else None
    if name in ("tolist", "to_list"):
        return list(items)
    if name in ("copy", "to_numpy", "unique", "astype", "ravel", "to_flat_index"):
        return type(items)(items)
    if name in ("drop", "difference", "remove", "discard"):
        for each in listed(first):
            contains(items, each, mentions)
        kept = difference(items, first)
        if name in ("drop", "difference"):
            return in_order(kept) if name == "difference" and isinstance(items, Labels) else kept
        items[:] = kept
        return None
    if name == "isin":
        return Labels(contains(first, each, mentions) for each in items)
    if name == "union" or (name == "append" and isinstance(items, Labels)):
        return Labels([*items, *listed(first)])
    if name in ("append", "add", "extend", "update") and len(items) < LONGEST:
        items += listed(first) if name in ("extend", "update") else [first]
    elif name == "insert" and len(args) == 2:
        items.insert(first if isinstance(first, int) else 0, args[1])
    elif name == "sort":
        items[:] = in_order(items)
    elif name in ("pop", "index", "get_loc", "reverse") and is_exact(items) and is_constant(args):
        with suppress(*FAULTS):
            return getattr(items, name.replace("get_loc", "index"))(*args)
    elif name == "pop":
        items[:] = [each.but(sure=False) if isinstance(each, Name) else each for each in items]
    return Unknown()


def in_order(items: list[Value]) -> Labels:
    return Labels(sorted(items) if all(isinstance(each, str) for each in items) else items)


def dict_method(entries: dict[Value, Value], name: str, args: list[Value], kwargs: Arguments) -> Value:
    if name in ("keys", "values", "items"):
        return list(getattr(entries, name)())
    if name == "copy":
        return dict(entries)
    if name == "update":
        entries.update(*(each for each in args[:1] if isinstance(each, dict)), **kwargs)
    elif name in ("get", "pop", "setdefault") and args and picking.is_label(args[0]):
        with suppress(*FAULTS):
            return getattr(entries, name)(*args)
    return Unknown()
