"""A record model as JSON that stands alone, for the catalog to keep."""

from __future__ import annotations

import hashlib
import json
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from pipeproof.errors import PipeproofError, Position, refuse_newer
from pipeproof.streams.records.checking import check_structure
from pipeproof.streams.records.model import RecordModel

FORMAT = 1
_hints = cache(get_type_hints)


def dumps(model: RecordModel) -> str:
    """Equal models give equal text. What has its default is left out."""
    return json.dumps({"format": FORMAT, **_plain(model)}, indent=1) + "\n"


def fingerprint(model: RecordModel) -> str:
    return hashlib.sha256(dumps(model).encode()).hexdigest()


def loads(text: str, origin: str = "<record model>") -> RecordModel:
    from pipeproof.streams.records.rules import compiled_rules

    position = Position(origin)
    try:
        content = json.loads(text)
        if not isinstance(content, dict) or type(format := content.pop("format", None)) is not int:
            raise ValueError("it states no format")
        refuse_newer("the record model", format, FORMAT, position)
        model: RecordModel = _read(RecordModel, content, "the model")
    except (ValueError, RecursionError) as error:
        raise PipeproofError(f"this is no record model: {error}", position) from None
    for each in filter(None, (model, model.contract)):
        check_structure(each, position)
        try:
            compiled_rules(each)
        except PipeproofError as error:
            raise PipeproofError(error.message, position, error.hint) from None
    return model


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        given = (each.name for each in fields(value) if getattr(value, each.name) != each.default)
        return {name: _plain(getattr(value, name)) for name in given}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value


def _read(wanted: Any, value: Any, where: str) -> Any:
    if get_origin(wanted) is UnionType:
        return None if value is None else _read(get_args(wanted)[0], value, where)
    if get_origin(wanted) is tuple and isinstance(value, list):
        return tuple(_read(get_args(wanted)[0], each, f"an item of {where}") for each in value)
    if isinstance(wanted, type) and is_dataclass(wanted) and isinstance(value, dict):
        types = _hints(wanted)
        if unknown := value.keys() - types.keys():
            raise ValueError(f"{where} has the unknown key {min(unknown)!r}")
        if absent := [
            each.name for each in fields(wanted) if each.default is MISSING and each.name not in value
        ]:
            raise ValueError(f"{where} lacks {absent[0]!r}")
        return wanted(**{key: _read(types[key], part, repr(key)) for key, part in value.items()})
    if type(value) is not wanted:
        raise ValueError(f"{where} is of the wrong type")
    return value
