"""A model's `params`, and a job's: typed values with defaults, used as `${name}`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.metamodel.from_outline import TYPES
from pipeproof.metamodel.outline import (
    Entries,
    Node,
    Scalar,
    as_choice,
    as_entries,
    as_items,
    as_text,
    map_scalars,
)
from pipeproof.tables.schema import DataType
from pipeproof.transforms.cells import read_cell, type_spelled_by
from pipeproof.transforms.schema import Field

_REFERENCE = re.compile(r"\$(\$)\{|\$\{([^{}]*)\}")
_DECLARATION_KEYS = ("type", "default", "description")
# Keys whose value is OCL. Text that goes into it is escaped, so it cannot end the string that it stands in.
_OCL_KEYS = ("expression", "where", "pre", "post")


def read_params(
    declared: Node | None, given: Mapping[str, Node], at: Node, how: str
) -> tuple[dict[str, Node], dict[str, PipeproofError]]:
    """The parameters that have a value, and a fault for each other. `how` shows how `{name}` is given."""
    declarations = as_entries(declared)
    for name, node in given.items():
        if name not in declarations.entries:
            raise node.error(f"there is no parameter {name!r}", did_you_mean(name, declarations.entries))
    values, unset = {}, {}
    for name, node in declarations.entries.items():
        entries = node if isinstance(node, Entries) else Entries({"default": node}, position=node.position)
        entries.allow_only(_DECLARATION_KEYS, "a parameter")
        value = given.get(name) or entries.get("default")
        if value is None:
            place = declarations.key(name) if at is declared else at
            hint = f"Give it with {how.format(name=name)}."
            unset[name] = place.error(f"the parameter {name!r} has no value", hint)
            continue
        if type := _type_of(entries):
            for item in as_items(value):
                read_cell(item, Field(name, type))
        values[name] = value
    return values, unset


def _type_of(declaration: Entries) -> DataType | None:
    if type := declaration.get("type"):
        return DataType(as_choice(type, TYPES))
    default = declaration.get("default")
    is_number = isinstance(default, Scalar) and type_spelled_by([default]).is_numeric
    return DataType.DOUBLE if is_number else None


def fill(node: Node, values: Mapping[str, Node | PipeproofError]) -> Node:
    """The outline with each `${name}` replaced. `$${` stands for `${` itself."""
    ocl = {id(scalar) for scalar in _ocl_scalars(node, False)}
    return map_scalars(node, lambda scalar: _filled(scalar, values, id(scalar) in ocl))


def _ocl_scalars(node: Node, is_ocl: bool) -> list[Scalar]:
    if isinstance(node, Scalar):
        return [node] if is_ocl else []
    if isinstance(node, Entries):
        return [
            each
            for key, item in node.entries.items()
            for each in _ocl_scalars(item, is_ocl or key in _OCL_KEYS)
        ]
    return [each for item in node.items for each in _ocl_scalars(item, is_ocl)]


def _filled(scalar: Scalar, values: Mapping[str, Node | PipeproofError], is_ocl: bool) -> Node:
    def value_of(name: str) -> Node:
        if name not in values:
            hint = (
                did_you_mean(name, values) or "Declare it under `params`, or write $${ for the characters ${."
            )
            raise scalar.error(f"there is no parameter {name!r}", hint)
        if isinstance(value := values[name], PipeproofError):
            raise value
        return value

    def text_of(match: re.Match[str]) -> str:
        if match[1]:
            return "${"
        text = as_text(replace(value_of(match[2]), position=scalar.position))
        return re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", r"\n") if is_ocl else text

    if not scalar.text or "${" not in scalar.text:
        return scalar
    whole = _REFERENCE.fullmatch(scalar.text)
    if whole and not whole[1]:
        return replace(value_of(whole[2]), position=scalar.position)
    return replace(scalar, text=_REFERENCE.sub(text_of, scalar.text))
