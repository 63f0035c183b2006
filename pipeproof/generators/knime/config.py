"""KNIME's settings as XML. The Python type of a value gives the `type` of its entry."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import quoteattr

_NAMESPACE = "http://www.knime.org/2008/09/XMLConfig"
_SCHEMA = (
    f'xmlns="{_NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    f'xsi:schemaLocation="{_NAMESPACE} http://www.knime.org/XMLConfig_2008_09.xsd"'
)
Config = dict[str, Any]


class Long(int):
    pass


class Byte(int):
    pass


class Char(str):
    pass


_TYPES = {
    bool: "xboolean",
    int: "xint",
    Long: "xlong",
    Byte: "xbyte",
    float: "xdouble",
    str: "xstring",
    Char: "xchar",
}


def to_xml(name: str, config: Config) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', f"<config {_SCHEMA} key={_quoted(name)}>"]
    return "\n".join([*lines, *_lines(config, "    "), "</config>", ""])


def numbered(items: list[Any]) -> Config:
    return {str(place): item for place, item in enumerate(items)}


def _lines(config: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in config.items():
        if isinstance(value, list):
            value = {"array-size": len(value), **numbered(value)}
        if value is None:
            yield f'{indent}<entry key={_quoted(key)} type="xstring" isnull="true" value=""/>'
        elif not isinstance(value, dict):
            typed = f'type="{_TYPES[type(value)]}" value={_quoted(_text(value))}'
            yield f"{indent}<entry key={_quoted(key)} {typed}/>"
        elif value:
            yield f"{indent}<config key={_quoted(key)}>"
            yield from _lines(value, indent + "    ")
            yield f"{indent}</config>"
        else:
            yield f"{indent}<config key={_quoted(key)}/>"


def _text(value: object) -> str:
    if isinstance(value, bool | float):
        return str(value).lower().replace("inf", "Infinity")
    return str(value)


def _quoted(text: str) -> str:
    """Control characters become `%%` and five digits, and so does a `%` that could be mistaken for that."""
    coded = re.sub(
        "[\0-\37\177\ud800-\udfff\ufffe\uffff]|%(?=%)|(?<=%)%", lambda m: f"%%{ord(m[0]):05}", text
    )
    return quoteattr(coded, {'"': "&quot;"})
