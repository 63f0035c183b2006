"""Values and names as Python source. Whatever is not `Code` is data, and is printed as a literal."""

from __future__ import annotations

import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from markupsafe import Markup

from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Cell

DTYPES = {
    DataType.STRING: "string",
    DataType.INTEGER: "Int64",
    DataType.DOUBLE: "Float64",
    DataType.FLOAT: "Float64",
    DataType.BOOLEAN: "boolean",
    DataType.DATE: "datetime64[us]",
    DataType.DATE_TIME: "datetime64[us, UTC]",
    DataType.TIME: "string",
}


class Code(str):
    """Python source."""


def literal(value: Any) -> Code:
    match value:
        case Code() | Markup():  # Jinja's macros and blocks give Markup
            return Code(value)
        case str():
            return Code(_quoted(str(value)))
        case float() if not math.isfinite(value):
            return Code(f'float("{value}")')
        case None | bool() | int() | float():
            return Code(repr(value))
        case Mapping():
            return Code("{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}")
        case tuple():
            return Code(f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})")
        case Iterable():
            return Code(f"[{', '.join(map(literal, value))}]")
    raise TypeError(f"a {type(value).__name__} has no Python literal")


def _quoted(text: str) -> str:
    mark = "'" if text.count('"') > text.count("'") else '"'
    return mark + "".join(f"\\{each}" if each == mark else repr(each)[1:-1] for each in text) + mark


def cell(value: Cell, type: DataType) -> Code:
    """As a column of that type holds it."""
    if value is None:
        return Code("pd.NaT" if type in (DataType.DATE, DataType.DATE_TIME) else "pd.NA")
    if type in (DataType.DATE, DataType.DATE_TIME):
        return call("pd.Timestamp", value, **({"tz": "UTC"} if type is DataType.DATE_TIME else {}))
    return literal(value)


def call(function: str, /, *arguments: Any, **keywords: Any) -> Code:
    named = (f"{name}={literal(value)}" for name, value in keywords.items())
    return Code(f"{function}({', '.join([*map(literal, arguments), *named])})")


def filled(pattern: str, **parts: str) -> Code:
    """The text of a pattern such as `{field}_new`: an f-string if a part is code."""
    pieces = re.split("{(" + "|".join(parts) + ")}", pattern)
    pieces[1::2] = (parts[name] for name in pieces[1::2])
    pieces = [piece for piece in pieces if piece]
    is_code = [isinstance(piece, Code | Markup) for piece in pieces]
    if is_code == [True]:
        return Code(pieces[0])
    if not any(is_code):
        return literal("".join(pieces))
    texts = (
        f"{{{piece}}}" if flag else re.sub("[{}]", r"\g<0>\g<0>", piece)
        for piece, flag in zip(pieces, is_code, strict=True)
    )
    return Code("f" + _quoted("".join(texts)))


def identifier(name: str, taken: Collection[str] = (), suffix: str = "") -> str:
    """In snake case, and unlike any keyword, built-in or taken name."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", plain).lower())
    stem = "_".join(words if words and not words[0][0].isdigit() else ["table", *words]) + suffix
    candidate, number = stem, 1
    while (
        candidate in taken or keyword.iskeyword(candidate) or hasattr(builtins, candidate) or candidate == "l"
    ):
        candidate, number = f"{stem}_{number + 1}", number + 1
    return candidate
