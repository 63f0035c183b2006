"""The data dictionary of a PMML file."""

from __future__ import annotations

import re
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.metamodel.document import FORMAT_VERSION, Document
from pipeproof.metamodel.ecore import xmlfile
from pipeproof.metamodel.ecore.xmlfile import Element
from pipeproof.metamodel.from_outline import OP_TYPES, TYPES, from_outline
from pipeproof.metamodel.intervals import WrittenInterval
from pipeproof.metamodel.outline import Entries, Items, Node, Scalar, as_number

# What each property of a Value is called in a model.
VALUE_KEYS = {"valid": "values", "invalid": "invalid", "missing": "missing"}
_CLOSURES = ("openOpen", "openClosed", "closedOpen", "closedClosed")
_COUNTED_TIME = re.compile(r"dateDaysSince\[\d+\]|timeSeconds|dateTimeSecondsSince\[\d+\]")


def read_pmml(path: Path) -> Document:
    """A model with one input, named after the file, and no steps."""
    reader = _Reader(path)
    input = Entries({"fields": reader.fields(xmlfile.parse(path))})
    name = path.stem.replace("${", "$${")
    root: dict[str, Node] = {"pipeproof": Scalar(str(FORMAT_VERSION)), "inputs": Entries({name: input})}
    document = from_outline(Entries(root), path)
    document.notes += dict.fromkeys(reader.notes)
    return document


def _children(element: Element, name: str) -> list[Element]:
    return [child for child in element.children if child.tag.rpartition(" ")[2] == name]


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []

    def _at(self, element: Element) -> Position:
        return Position(str(self.path), element.line)

    def _text(self, element: Element, attribute: str, default: str | None = None) -> Scalar:
        """In a model, `${` would begin a parameter."""
        text = element.attributes.get(attribute, default)
        if text is None:
            raise PipeproofError(f"{element.tag.rpartition(' ')[2]} needs {attribute!r}", self._at(element))
        return Scalar(text.replace("${", "$${"), position=self._at(element))

    def _choice(
        self, element: Element, attribute: str, options: tuple[str, ...], default: str | None = None
    ) -> str:
        given = str(self._text(element, attribute, default).text)
        if given not in options:
            hint = did_you_mean(given, options) or f"It is one of {', '.join(options)}."
            raise PipeproofError(f"PMML has no {attribute} {given!r}", self._at(element), hint)
        return given

    def fields(self, root: Element) -> Entries:
        if root.tag.rpartition(" ")[2] != "PMML":
            raise PipeproofError("this is not a PMML file", self._at(root), "Its root element must be PMML.")
        version = root.attributes.get("version", "4")
        if version.partition(".")[0] not in ("3", "4"):
            raise PipeproofError(
                f"the file has PMML {version}, and this release reads 3 and 4", self._at(root)
            )
        dictionaries = _children(root, "DataDictionary")
        if len(dictionaries) != 1:
            raise PipeproofError("a PMML file must have one DataDictionary", self._at(root))
        fields: dict[str, Node] = {}
        positions = {}
        for element in _children(dictionaries[0], "DataField"):
            name = str(self._text(element, "name").text)
            if name in fields:
                raise PipeproofError(f"the field {name!r} is given twice", self._at(element))
            fields[name], positions[name] = self._field(name, element), self._at(element)
        return Entries(fields, positions)

    def _field(self, name: str, element: Element) -> Entries:
        if _COUNTED_TIME.fullmatch(counted := element.attributes.get("dataType", "")):
            self.notes.append(f"{name!r} has the type {counted}, and is read as an integer")
            type = "integer"
        else:
            type = self._choice(element, "dataType", TYPES)
        op_type = self._choice(element, "optype", OP_TYPES)
        if op_type == "continuous" and type in ("string", "boolean"):
            self.notes.append(f"{name!r} has the type {type}, so it is read as categorical")
            op_type = "categorical"
        entries: dict[str, Node] = {"type": Scalar(type), "opType": Scalar(op_type)}
        if "displayName" in element.attributes:
            entries["displayName"] = self._text(element, "displayName")
        for kind, key in VALUE_KEYS.items():
            values = [
                self._text(value, "value")
                for value in _children(element, "Value")
                if self._choice(value, "property", tuple(VALUE_KEYS), "valid") == kind
            ]
            entries[key] = Items(list(dict.fromkeys(values)))
        if intervals := _children(element, "Interval"):
            if op_type == "continuous":
                entries["range"] = Items(list(map(self._interval, intervals)))
            else:
                self.notes.append(f"{name!r} is {op_type}, so its intervals are left out")
        if any("displayValue" in value.attributes for value in _children(element, "Value")):
            self.notes.append(f"the display values of {name!r} are left out")
        return Entries(entries, position=self._at(element))

    def _interval(self, element: Element) -> Node:
        closure = self._choice(element, "closure", _CLOSURES)
        left, right = self._text(element, "leftMargin", "-inf"), self._text(element, "rightMargin", "inf")
        for margin in (left, right):
            as_number(margin)
        return WrittenInterval(
            left, right, closure.startswith("closed"), closure.endswith("Closed")
        ).spelled()
