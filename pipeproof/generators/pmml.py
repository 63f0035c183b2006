"""A table's fields as the data dictionary of a PMML 4.4 file."""

from __future__ import annotations

import math

from lxml import etree

from pipeproof.errors import PipeproofError
from pipeproof.metamodel import classes
from pipeproof.metamodel.outline import parse_number

_NAMESPACE = "http://www.dmg.org/PMML-4_4"


def to_pmml(table: classes.DataDictionary, notes: list[str]) -> str:
    """What PMML has no place for is added to `notes`."""
    root = etree.Element(f"{{{_NAMESPACE}}}PMML", version="4.4", nsmap={None: _NAMESPACE})  # type: ignore[dict-item]
    _add(_add(root, "Header"), "Application", name="pipeproof")
    dictionary = _add(root, "DataDictionary", numberOfFields=str(len(table.dataFields)))
    for field in table.dataFields:
        try:
            _add_field(dictionary, field, notes)
        except ValueError:
            raise PipeproofError(f"the field {field.name!r} has a character that XML cannot hold") from None
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(
        root, encoding="unicode", pretty_print=True
    )


def _add(parent: etree._Element, tag: str, **attributes: str | None) -> etree._Element:
    given = {name: text for name, text in attributes.items() if text is not None}
    return etree.SubElement(parent, f"{{{_NAMESPACE}}}{tag}", given)


def _add_field(dictionary: etree._Element, field: classes.DataField, notes: list[str]) -> None:
    is_ordinal = isinstance(field, classes.Categorical) and field.ordinal
    element = _add(
        dictionary,
        "DataField",
        name=field.name,
        displayName=field.displayName,
        optype="ordinal" if is_ordinal else field.eClass.name.lower(),
        dataType=field.dataType.name,
    )
    intervals = field.intervals if isinstance(field, classes.Continuous) else []
    texts = [text for each in intervals for text in (each.leftText, each.rightText) if text]
    if any(parse_number(text) is None for text in texts):
        notes.append(f"the range of {field.name!r} is left out, as PMML's margins are numbers")
        intervals = []
    for each in intervals:
        left, right = _margin(each.leftText, each.leftMargin), _margin(each.rightText, each.rightMargin)
        _add(element, "Interval", closure=each.closure.name, leftMargin=left, rightMargin=right)
    for kind, values in (
        (None, field.validValues),
        ("invalid", field.invalidValues),
        ("missing", field.missingValues),
    ):
        for value in values:
            _add(element, "Value", value=value.value or "", property=kind)


def _margin(text: str | None, number: float | None) -> str | None:
    return text or (repr(number) if number is not None and math.isfinite(number) else None)
