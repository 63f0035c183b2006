"""The OCL that Eclipse keeps in a metamodel's annotations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pipeproof import files
from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.ecore.builtin import OCL_URI

Role = Literal["inv", "message", "body", "pre", "post", "derive", "initial", "init"]

_OLDER_SOURCES = ("http://www.eclipse.org/ocl/examples/OCL", "http://www.eclipse.org/OCL/1.0.0")
_FEATURE_ROLES: dict[str, Role] = {
    "derivation": "derive",
    "derive": "derive",
    "initial": "initial",
    "init": "init",
}
_OPERATION_KEY = re.compile(r"(body|pre|post)(?:condition)?(?:_.*|[0-9]*)", re.DOTALL)
_VALUE = re.compile(r"""\svalue\s*=\s*["']""")
_XML_CHARACTER = re.compile(r"&#?\w+;|.", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Snippet:
    """One OCL expression, and the class, data type, feature or operation that carries it."""

    element: Any
    role: Role
    key: str
    text: str
    position: Position

    def __str__(self) -> str:
        owner = getattr(self.element, "eContainingClass", None)
        if owner is None:
            return f"{self.element.name}::{self.key}"
        return f"the {self.key} of {owner.name}::{self.element.name}"

    def locate(self, line: int, column: int) -> Position:
        """The place in the file of a place in the text. They differ, as XML escapes `<` and line breaks."""
        offset = sum(len(each) + 1 for each in self.text.split("\n")[: line - 1]) + column - 1
        try:
            lines = files.read_text(Path(self.position.file)).split("\n") if self.position.line else []
        except PipeproofError:
            lines = []
        rest = "\n".join(lines[self.position.line - 1 :])
        value = _VALUE.search(rest)
        for index, character in enumerate(_XML_CHARACTER.finditer(rest, value.end()) if value else []):
            if index == offset:
                before = rest[: character.start()].split("\n")
                found = self.position.line + len(before) - 1
                return Position(self.position.file, found, len(before[-1]) + 1, lines[found - 1])
        return self.position


def snippets(element: Any) -> Iterator[Snippet]:
    for annotation in element.eAnnotations:
        source = annotation.source or ""
        if not any(f"{source}/".startswith(f"{known}/") for known in (OCL_URI, *_OLDER_SOURCES)):
            continue
        lines = {entry.key: objects.position_of(entry) for entry in getattr(annotation, "entries", [])}
        for key, text in annotation.details.items():
            if role := _role(element, key or ""):
                position = lines.get(key) or Position(f"{package_of(element).name}.ecore")
                yield Snippet(element, role, key or "", re.sub("\r(?!\n)", "\n", text or ""), position)


def _role(element: Any, key: str) -> Role | None:
    kind = element.eClass.name
    if kind in ("EAttribute", "EReference"):
        return _FEATURE_ROLES.get(key)
    if key.endswith("$message"):
        return "message"
    if kind != "EOperation":
        return "inv"
    match = _OPERATION_KEY.fullmatch(key)
    return None if match is None else "body" if match[1] == "body" else "pre" if match[1] == "pre" else "post"


def first(element: Any, *roles: Role) -> Snippet | None:
    """The snippet with the earliest of these roles."""
    found = list(snippets(element))
    return next((each for role in roles for each in found if each.role == role), None)


def package_of(element: Any) -> Any:
    return getattr(element, "eContainingClass", element).ePackage


def declared_constraints(classifier: Any) -> list[str]:
    """The names that EMF would validate. Those without OCL are written in Java."""
    annotations = (each for each in classifier.eAnnotations if each.source == objects.ECORE_URI)
    return [name for each in annotations for name in (each.details.get("constraints") or "").split()]


def is_invariant(operation: Any) -> bool:
    """EMF's other way to state an invariant: an operation with the signature of a validator."""
    types = [getattr(objects.type_of(each), "name", None) for each in (operation, *operation.eParameters)]
    return types[0] in ("EBoolean", "Boolean") and types[1:] == ["EDiagnosticChain", "EMap"]
