"""KNIME's settings files: nested `config` elements whose leaves are `entry` elements."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar
from xml.parsers import expat

from pipeproof.errors import PipeproofError
from pipeproof.importers.knime.archive import Files
from pipeproof.metamodel.outline import parse_number

MOST_DEPTH = 100
_Meaning = TypeVar("_Meaning")


class Untranslatable(Exception):
    """Why a node's meaning cannot be stated exactly."""


@dataclass
class Settings:
    """A key that is absent and has no default makes the node untranslatable."""

    entries: dict[str, Settings | str | None] = field(default_factory=dict)

    def __contains__(self, path: str) -> bool:
        return self._find(path) is not None

    def _find(self, path: str) -> Settings | str | None:
        """A path has `/` between its keys, unless it is a key itself."""
        if path in self.entries or "/" not in path:
            return self.entries.get(path)
        key, rest = path.split("/", 1)
        inner = self.entries.get(key)
        return inner._find(rest) if isinstance(inner, Settings) else None

    def first_of(self, *paths: str) -> str:
        """The one that is there, where releases differ."""
        return next((path for path in paths if path in self), paths[0])

    def get(self, path: str) -> str | None:
        found = self._find(path)
        return found if isinstance(found, str) else None

    def text(self, path: str, default: str | None = None) -> str:
        found = self.get(path)
        if found is not None:
            return found
        if default is None:
            raise Untranslatable(f"its setting {path!r} is not set")
        return default

    def choice(self, path: str, meanings: Mapping[str, _Meaning], default: str | None = None) -> _Meaning:
        text = self.text(path, default)
        if text not in meanings:
            raise Untranslatable(f"its setting {path} = {text!r} is not supported")
        return meanings[text]

    def expect(self, path: str, usual: str) -> None:
        """Only this value is understood. Releases that lack the key behave so."""
        self.choice(path, {usual: None}, usual)

    def flag(self, path: str, default: bool | None = None) -> bool:
        spelled = None if default is None else str(default).lower()
        return self.choice(path, {"true": True, "false": False}, spelled)

    def number(self, path: str) -> int | float:
        number = parse_number(self.text(path).strip())
        if number is None:
            raise Untranslatable(f"its setting {path} = {self.text(path)!r} is no number")
        return number

    def whole(self, path: str) -> int:
        number = self.number(path)
        if not isinstance(number, int):
            raise Untranslatable(f"its setting {path} = {number} is no whole number")
        return number

    def part(self, path: str) -> Settings:
        """Empty if it is absent."""
        found = self._find(path)
        return found if isinstance(found, Settings) else Settings()

    def parts(self, path: str) -> list[Settings]:
        return [each for each in self.part(path).entries.values() if isinstance(each, Settings)]

    def texts(self, path: str) -> list[str]:
        entries = self.part(path).entries
        return [each for key, each in entries.items() if key != "array-size" and isinstance(each, str)]

    def walk(self) -> Iterator[tuple[str, Settings]]:
        for key, each in self.entries.items():
            if isinstance(each, Settings):
                yield key, each
                yield from each.walk()


def read_settings(files: Files, name: str) -> Settings:
    parser, opened = expat.ParserCreate(), [Settings()]

    def fault(message: str) -> PipeproofError:
        return PipeproofError(message, files.position(name, parser.CurrentLineNumber))

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > MOST_DEPTH:
            raise fault(f"settings are nested more than {MOST_DEPTH} deep")
        inner, key = Settings(), _decoded(attributes.get("key", ""))
        value = None if attributes.get("isnull") == "true" else _decoded(attributes.get("value", ""))
        opened[-1].entries[key] = value if tag.endswith("entry") and len(opened) > 1 else inner
        opened.append(inner)

    def refuse_doctype(*declaration: object) -> None:
        raise fault("a DOCTYPE is not allowed, as entities are never resolved")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: opened.pop()
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(files.read(name), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise fault(f"the workflow is damaged: this is not well-formed XML: {error}") from None
    (root,) = opened[0].entries.values()
    assert isinstance(root, Settings)
    return root


def _decoded(text: str) -> str:
    """A character may be written as `%%` and five digits, which are one UTF-16 unit."""
    if "%%" not in text:
        return text
    units = re.sub("%%([0-9]{5})", lambda match: chr(int(match[1])), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
