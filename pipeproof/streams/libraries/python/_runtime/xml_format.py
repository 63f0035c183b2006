"""Plain values as XML: an element for each value, and none for a missing one."""

from __future__ import annotations

import base64
import json
import re
from typing import Any
from xml.etree import ElementTree

from .errors import RecordError
from .shapes import Shape, listed
from .values import NON_FINITE, Plain

# XML 1.0 cannot hold these, or would not give them back.
_UNWRITABLE = re.compile("[\0-\10\13-\37\ufffe\uffff]")
_WHOLE = re.compile("[+-]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def write(shape: Shape, plain: Plain, cls: str, tag: str) -> str:
    return ElementTree.tostring(_element(shape, plain, cls, tag), encoding="unicode")


def _element(shape: Shape, value: Any, type: str, tag: str) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if shape.is_object(type):
        if "$type" in value:
            element.set("type", type := value["$type"])
        for attribute in shape.classes[type]:
            values = listed(value[attribute.name], attribute)
            element.extend([_element(shape, each, attribute.type, attribute.tag) for each in values])
    elif isinstance(value, str) and _UNWRITABLE.search(value):
        element.set("encoding", "base64")
        element.text = base64.b64encode(value.encode()).decode()
    else:
        element.text = value if isinstance(value, str) else json.dumps(value)
    return element


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *declaration: Any) -> None:
        raise ValueError("a record has no DOCTYPE")


def read(shape: Shape, text: str | bytes, cls: str, tag: str) -> Any:
    try:
        root = ElementTree.fromstring(text, ElementTree.XMLParser(target=_WithoutEntities()))
        if _tag(root) != tag:
            raise ValueError(f"expected <{tag}>")
        return _value(shape, root, cls)
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise RecordError(f"this is not the XML of a {cls}: {error}") from None


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _value(shape: Shape, element: ElementTree.Element, type: str) -> Any:
    """What does not fit its type stays as it is, to be reported with its path."""
    if shape.is_object(type):
        cls = element.get("type", type) if type in shape.variants else type
        found: Plain = {"$type": cls}
        for attribute in shape.classes.get(cls, ()):
            values = [_value(shape, each, attribute.type) for each in element if _tag(each) == attribute.tag]
            found[attribute.name] = (
                values if attribute.is_many or len(values) > 1 else next(iter(values), None)
            )
        return found
    text = element.text or ""
    if element.get("encoding") == "base64":
        return base64.b64decode(text).decode()
    if len(element) or type == "string":
        return element if len(element) else text
    text = text.strip()
    if type == "integer" and _WHOLE.fullmatch(text):
        return int(text)
    if type == "double" and (_DECIMAL.fullmatch(text) or text in NON_FINITE):
        return float(text)
    return {"true": True, "false": False}.get(text, text) if type == "boolean" else text
