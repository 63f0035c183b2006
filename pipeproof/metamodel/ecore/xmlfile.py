"""XML as a small tree with line numbers. Nothing outside the file is ever opened."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from pipeproof import files
from pipeproof.errors import PipeproofError, Position

MAX_BYTES = 200_000_000
MAX_ELEMENTS = 1_000_000
MAX_DEPTH = 200

XMI = "http://www.omg.org/XMI"
XSI = "http://www.w3.org/2001/XMLSchema-instance"

_XMI_VERSIONS = re.compile(r"http://(schema\.omg\.org|www\.omg\.org)/spec/XMI/[\d.]+")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


@dataclass(slots=True)
class Element:
    """A name in a namespace is `URI NAME`. All versions of XMI have the namespace `XMI`."""

    tag: str
    attributes: dict[str, str]
    prefixes: dict[str | None, str]
    line: int
    children: list[Element] = field(default_factory=list)
    text: str = ""


def parse(path: Path) -> Element:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise PipeproofError(f"the file is larger than {MAX_BYTES // 10**6} MB", Position(str(path)))
    text = _decode(path)
    if text.count("<") - text.count("</") > MAX_ELEMENTS:
        raise PipeproofError(f"the file has more than {MAX_ELEMENTS:,} elements", Position(str(path)))
    try:
        return _TreeBuilder(path).build(text)
    except expat.ExpatError as error:
        lines = re.split(r"\r\n?|\n", text)
        position = Position(str(path), error.lineno, error.offset + 1, "".join(lines[error.lineno - 1 :][:1]))
        raise PipeproofError(
            f"this is not well-formed XML: {expat.ErrorString(error.code)}", position
        ) from None


def _decode(path: Path) -> str:
    data = files.read_bytes(path)
    declared = _DECLARED_ENCODING.match(data)
    try:
        text = data.decode(declared[1].decode()) if declared else ""
    except (LookupError, UnicodeError):
        text = ""
    # Editors save a file in another encoding and leave its declaration as it was.
    return text if text.startswith("<") and not re.search("[\ud800-\udfff]", text) else files.read_text(path)


class _TreeBuilder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.open = [Element("", {}, {}, 0)]
        self.declared: dict[str | None, str] = {}
        self.names: dict[str, str] = {}
        self.parser = expat.ParserCreate("utf-8", namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.buffer_size = 1 << 20
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self.parser.StartNamespaceDeclHandler = self.declared.__setitem__
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = lambda tag: self.open.pop()
        self.parser.CharacterDataHandler = self._text

    def build(self, text: str) -> Element:
        self.parser.Parse(text, True)
        return self.open[0].children[0]

    def _error(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, Position(str(self.path), self.parser.CurrentLineNumber), hint)

    def _refuse_doctype(self, *declaration: object) -> None:
        raise self._error("a DOCTYPE is not allowed, as entities are never resolved", "Remove it.")

    def _name(self, name: str) -> str:
        if name not in self.names:
            self.names[name] = _XMI_VERSIONS.sub(XMI, name)
        return self.names[name]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > MAX_DEPTH:
            raise self._error(f"elements are nested more than {MAX_DEPTH} deep")
        parent = self.open[-1]
        prefixes = parent.prefixes | self.declared if self.declared else parent.prefixes
        self.declared.clear()
        attributes = {self._name(name): value for name, value in attributes.items()}
        element = Element(self._name(tag), attributes, prefixes, self.parser.CurrentLineNumber)
        parent.children.append(element)
        self.open.append(element)

    def _text(self, text: str) -> None:
        if not self.open[-1].children:
            self.open[-1].text += text
