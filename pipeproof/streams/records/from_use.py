"""A `.use` file as a draft. Its structure is read as USE reads it, and its expressions as standard OCL."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from lark import Token

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import read_text
from pipeproof.ocl import tree
from pipeproof.ocl.checker import Checker, compile_expression
from pipeproof.ocl.parser import Node, Source
from pipeproof.ocl.printer import print_name
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, CollectionType, EnumType, Kind, Type
from pipeproof.streams.records.draft import KNOWN_NAMES, Annotations, Draft, DraftClass, Invariant, Link, Note
from pipeproof.streams.records.model import Attribute, Enumeration, Rule
from pipeproof.usefiles import model as use
from pipeproof.usefiles.checker import UseChecker, Warn
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.reader import load_model
from pipeproof.usefiles.syntax import parse_model

_TIMES = {"Date": "date", "DateTime": "dateTime", "Timestamp": "dateTime", "Time": "time"}
_PRIMITIVES: dict[Type, str] = {STRING: "string", INTEGER: "integer", REAL: "double", BOOLEAN: "boolean"}
_ELEMENTS = (
    "enum",
    "class",
    "association",
    "association_class",
    "attribute",
    "operation",
    "end",
    "invariant",
)
# Strings and comments are matched only so that an `@` in them is passed over.
_ANNOTATION = re.compile(
    r"""'(?:[^'\\]|\\.)*'|--[^\n]*|//[^\n]*|/\*.*?\*/|@(?!pre\b)(\w+)\s*\(((?:"[^"]*"|[^")])*)\)""", re.DOTALL
)
_LEAD = re.compile(r"\s*(model\s*|context\s[\w\s:]*)?")
_DETAIL = re.compile(r'(\w+)\s*=\s*"([^"]*)"')
_MULTIPLICITY = re.compile(r"(?:([0-9]{1,9})\.\.)?([0-9]{1,9}|\*)")


def read_use(path: Path, note: Note) -> Draft:
    reader = _Reader(load_model(path, declarations=_Declarations), path)
    draft = reader.read()
    for text in (text for file in reader.files.values() for text in file.unknown_annotations()):
        note(text)
    return draft


class _Types(UseChecker):
    def find_type(self, path: list[str]) -> Type | None:
        return super().find_type(path) or (STRING if path[-1] in _TIMES else None)


class _Declarations(Declarations):
    def __init__(self, source: Source, model: use.UseModel, warn: Warn) -> None:
        super().__init__(source, model, warn)
        self.types = _Types(source, model, {})

    def expression(
        self,
        node: Node,
        variables: Mapping[str, Type],
        expected: Type | None,
        role: str,
        implicit: Sequence[str] = (),
        *,
        in_postcondition: bool = False,
    ) -> tree.Expression:
        standard = Checker(
            self.source, self.model, variables, implicit=implicit, in_postcondition=in_postcondition
        )
        try:
            return standard.check(node, expected, role)
        except PipeproofError as error:
            try:  # what only USE has is no fault unless a rule needs it
                return super().expression(
                    node, variables, expected, role, implicit, in_postcondition=in_postcondition
                )
            except PipeproofError:
                raise error from None


class _File:
    """The parser drops annotations and comments. Each belongs to the element that follows it."""

    def __init__(self, name: str) -> None:
        syntax = parse_model(read_text(Path(name)), Position(name))
        self.source = syntax.source
        self.title = next(each for each in syntax.tree.children if isinstance(each, Token))
        nodes = (each for each in syntax.tree.iter_subtrees() if each.data in _ELEMENTS)
        self.nodes: list[Node] = sorted(nodes, key=lambda each: each.meta.start_pos)  # type: ignore[arg-type]
        starts = [self.title.start_pos or 0, *(each.meta.start_pos for each in self.nodes)]
        self.found: dict[int, list[re.Match[str]]] = defaultdict(list)
        for match in _ANNOTATION.finditer(self.source.text):
            if match[1] and (place := bisect_left(starts, match.start())) < len(starts):
                self.found[starts[place]].append(match)

    def node_at(self, position: Position) -> Node:
        """The innermost element that starts at or before a place."""
        here = (position.line, position.column)
        return [each for each in self.nodes if (each.meta.line, each.meta.column) <= here][-1]

    def annotations(self, start: int) -> Annotations:
        matches = self.found[start]
        comment = self._comment_above(start) or (self._comment_above(matches[0].start()) if matches else "")
        return Annotations([(each[1], dict(_DETAIL.findall(each[2]))) for each in matches], comment)

    def _comment_above(self, start: int) -> str:
        """Also above the `model` or `context` that leads up to an element."""
        line = self.source.text.count("\n", 0, start)
        above = self.source.lines[:line]
        if not _LEAD.fullmatch(self.source.text[self.source.text.rfind("\n", 0, start) + 1 : start]):
            return ""
        if above and above[-1].strip() and _LEAD.fullmatch(above[-1]):
            above.pop()
        comment = takewhile(lambda each: each.lstrip().startswith("--"), reversed(above))
        return " ".join(reversed([each.strip().strip("-") for each in comment]))

    def unknown_annotations(self) -> Iterator[str]:
        for match in (each for matches in self.found.values() for each in matches):
            if not KNOWN_NAMES & {each.lower() for each in (match[1], *dict(_DETAIL.findall(match[2])))}:
                place = f"{self.source.origin.file}:{self.source.text.count(chr(10), 0, match.start()) + 1}"
                yield f"{place}: @{match[1]} means nothing in a record model, and is ignored"


class _Reader:
    def __init__(self, model: use.UseModel, path: Path) -> None:
        self.model = model
        self.files: dict[str, _File] = {}
        main = self._file(str(path))
        self.draft = Draft(model.name, Position(str(path)), main.annotations(main.title.start_pos or 0))

    def _file(self, name: str) -> _File:
        if name not in self.files:
            self.files[name] = _File(name)
        return self.files[name]

    def _annotations(self, position: Position | None) -> Annotations:
        assert position
        file = self._file(position.file)
        return file.annotations(file.node_at(position).meta.start_pos)

    def read(self) -> Draft:
        for cls in self.model.all_classes:
            self.draft.classes[cls] = DraftClass(
                self._annotations(cls.position), is_value=cls.keyword == "dataType"
            )
        for cls in self.model.all_classes:
            for name in (name for name, each in cls.attributes.items() if each.derivation is None):
                try:
                    self.draft.classes[cls].attributes.append(self._attribute(cls, name))
                except PipeproofError as error:
                    self.draft.classes[cls].faults.append(error)
        for association in self.model.associations.values():
            self._association(association)
        for invariant in self.model.invariants.values():
            self._invariant(invariant)
        return self.draft

    def _attribute(self, cls: use.UseClass, name: str) -> Attribute:
        declared, position = cls.attributes[name].type, cls.attributes[name].position
        assert position
        file = self._file(position.file)
        node = file.node_at(position)
        annotations = self._annotations(position) if node.data == "attribute" else Annotations()
        kind, element = (
            (declared.kind, declared.element) if isinstance(declared, CollectionType) else (None, declared)
        )
        if isinstance(element, EnumType):
            self._enumeration(element)
        elif element not in _PRIMITIVES and element not in self.draft.classes:
            hint = "Declare a class for it."
            raise PipeproofError(f"a record cannot hold {cls}.{name}, which is {declared}", position, hint)
        type = _PRIMITIVES.get(element, str(element))
        if element is STRING:
            written = re.match(
                r"[\w$]+\s*:\s*(?:\w+\s*\(\s*)?(\w+)", position.source_line[position.column - 1 :]
            )
            marked = (each for each in _TIMES if annotations.has(each.lower()))
            type = _TIMES.get(next(marked, written[1] if written else ""), type)
        lower, upper = _bounds(annotations, kind, position)
        is_ordered, is_unique = (kind.is_ordered, kind.is_unique) if kind else (True, False)
        return Attribute(name, type, lower, upper, is_ordered, is_unique, **annotations.about)

    def _enumeration(self, enum: EnumType) -> None:
        declared = (
            file.annotations(node.meta.start_pos)
            for file in self.files.values()
            for node in file.nodes
            if node.data == "enum" and node.children[0] == enum.name
        )
        enumeration = Enumeration(enum.name, enum.literals, **next(declared, Annotations()).about)
        if enumeration not in self.draft.enumerations:
            self.draft.enumerations.append(enumeration)

    def _association(self, association: use.Association) -> None:
        if association.derived_end or association.is_union:
            return
        if len(association.ends) > 2 or association.has_objects or association.is_qualified:
            message = f"a record cannot hold {association.name}, which is no plain association of two classes"
            for end in association.ends:
                self.draft.classes[end.cls].faults.append(PipeproofError(message, association.position))
            return
        first, second = association.ends
        forward, backward = self._role(second), self._role(first)
        self.draft.links.append(Link(first.cls, second.cls, forward, backward, association.is_whole_part))

    def _role(self, end: use.End) -> Attribute:
        lowers, uppers = zip(*end.multiplicity.ranges, strict=True)
        upper = None if None in uppers else max(uppers)
        own, shared = (self._annotations(each).about for each in (end.position, end.association.position))
        role = Attribute(
            end.role, end.cls.name, min(lowers), upper, definition=own["definition"] or shared["definition"]
        )
        role = replace(role, tags=tuple(dict.fromkeys(shared["tags"] + own["tags"])))
        if len(lowers) > 1 and role.is_many:
            self._counts(end)
        return replace(role, is_ordered=end.is_ordered, is_unique=True) if role.is_many else role

    def _counts(self, end: use.End) -> None:
        """A multiplicity with gaps, such as `2,4..6`, is its bounds and a rule."""
        owner, size = end.others[0].cls, f"self.{print_name(end.role)}->size()"
        ranges = end.multiplicity.ranges
        text = " or ".join(
            f"{size} >= {low}" + f" and {size} <= {up}" * (up is not None) for low, up in ranges
        )
        body = partial(compile_expression, text, self.draft.position, self.model, {"self": owner})
        rule = Rule(owner.name, f"{end.role}Count", "", f"the number of {end.role} is {end.multiplicity}")
        self.draft.invariants.append(
            Invariant(rule, tree.Variable(owner, "self"), body, end.position, end.role)
        )

    def _invariant(self, invariant: use.Invariant) -> None:
        def body() -> tree.Expression:
            if invariant.is_existential or len(invariant.variables) > 1:
                raise PipeproofError("it is about all objects of a class, and a rule is about one record")
            return invariant.body

        position = invariant.body.position
        rule = Rule(invariant.context.name, invariant.name, "", **self._annotations(position).about)
        subject = tree.Variable(invariant.context, invariant.variables[0])
        self.draft.invariants.append(Invariant(rule, subject, body, position))


def _bounds(annotations: Annotations, kind: Kind | None, position: Position) -> tuple[int, int | None]:
    lower, upper = int(annotations.has("required")), None if kind else 1
    for text in annotations.values("multiplicity"):
        if not (match := _MULTIPLICITY.fullmatch(text.replace(" ", ""))):
            raise PipeproofError(
                f"{text!r} is no multiplicity", position, 'Write it like "1", "0..3" or "1..*".'
            )
        upper = None if match[2] == "*" else int(match[2])
        lower = max(lower, int(match[1] or upper or 0))
        if (upper == 1) != (kind is None):
            hint = "Only a collection has an upper bound other than 1."
            raise PipeproofError(f"the multiplicity {text} does not fit the type", position, hint)
    return lower, upper
