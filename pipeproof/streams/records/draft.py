"""What a `.use` or `.ecore` file declares, before one of its classes is chosen as the record."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypedDict

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.streams.records.model import Attribute, Enumeration, Rule

Note = Callable[[str], None]

_DEFINITION = {"doc", "documentation", "definition", "description"}
_TAGS = {"tag", "tags"}
_MARKS = {"pii": "PII", "confidential": "Confidential"}
KNOWN_NAMES = {
    *(*_DEFINITION, *_TAGS, *_MARKS),
    *("record", "required", "multiplicity", "date", "datetime", "timestamp", "time"),
}


class About(TypedDict):
    definition: str
    tags: tuple[str, ...]


class Annotations:
    """Those of one element. Each is a name with details, in USE as in Ecore."""

    def __init__(self, found: Iterable[tuple[str, dict[str, str]]] = (), comment: str = "") -> None:
        self._found = [(name.lower(), details) for name, details in found]
        self._comment = comment

    def has(self, name: str) -> bool:
        return any(name == each or details.get(name) == "true" for each, details in self._found)

    def values(self, *names: str) -> list[str]:
        """Of the annotations with one of these names, and of the details of any other with such a key."""
        pairs = ((name, key, text) for name, details in self._found for key, text in details.items())
        return [
            text
            for name, key, text in pairs
            if key.lower() in names or (name in names and not _is_known(key))
        ]

    @property
    def about(self) -> About:
        tags = [tag.strip() for text in self.values(*_TAGS) for tag in text.split(",")]
        tags += [tag for mark, tag in _MARKS.items() if self.has(mark)]
        definition = " ".join(" ".join(self.values(*_DEFINITION) or [self._comment]).split())
        return About(definition=definition, tags=tuple(dict.fromkeys(filter(None, tags))))


def _is_known(key: str) -> bool:
    return key.lower() in _DEFINITION | _TAGS


@dataclass
class DraftClass:
    annotations: Annotations
    attributes: list[Attribute] = field(default_factory=list)
    """Its own, without the associations."""
    faults: list[PipeproofError] = field(default_factory=list)
    """What no record can hold. They count only if the class is part of the record."""
    is_value: bool = False
    """Its objects are equal if their attributes are."""


@dataclass(eq=False)
class Link:
    """An association. A record holds it in one direction."""

    first: Class
    second: Class
    forward: Attribute
    backward: Attribute | None
    is_composition: bool
    """`first` is the whole."""


@dataclass
class Invariant:
    rule: Rule
    """Still without its expression."""
    subject: tree.Variable
    body: Callable[[], tree.Expression]
    position: Position | None
    only_with: str = ""
    """An attribute without which it does not apply."""


@dataclass
class Draft:
    name: str
    position: Position
    annotations: Annotations
    classes: dict[Class, DraftClass] = field(default_factory=dict)
    enumerations: list[Enumeration] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    invariants: list[Invariant] = field(default_factory=list)
