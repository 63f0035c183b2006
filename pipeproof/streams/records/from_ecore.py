"""An `.ecore` file as a draft."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any

from pyecore import ecore

from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import embedded, objects, ocl_types, scalars
from pipeproof.metamodel.ecore.ocl_model import Stored
from pipeproof.metamodel.ecore.project import Project
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.documents import split_message
from pipeproof.ocl.model import Class
from pipeproof.ocl.parser import unescape
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, CollectionType, Kind, Type
from pipeproof.streams.records.draft import Annotations, Draft, DraftClass, Invariant, Link, Note
from pipeproof.streams.records.model import Attribute, Enumeration, Rule

_PRIMITIVES: dict[Type, str] = {STRING: "string", INTEGER: "integer", REAL: "double", BOOLEAN: "boolean"}
# By the last part of a data type's Java class, or else by its own name.
_TIMES = {
    **dict.fromkeys(("java.util.Date", "Instant", "Timestamp", "DateTime"), "dateTime"),
    **dict.fromkeys(("LocalDateTime", "OffsetDateTime", "ZonedDateTime"), "dateTime"),
    **dict.fromkeys(("LocalDate", "Date"), "date"),
    **dict.fromkeys(("LocalTime", "Time"), "time"),
}
_TEXT = re.compile(r"\s*'((?:[^'\\]|\\.)*)'\s*")


def read_ecore(path: Path, note: Note) -> Draft:
    return _Reader(path, note).read()


def _annotations(element: Any) -> Annotations:
    """An annotation is known by the last word of its source. Those that hold OCL say nothing here."""
    sources = ((each.source or "", each.details) for each in element.eAnnotations)
    return Annotations(
        (re.split(r"\W+", source)[-1], {key or "": text or "" for key, text in details.items()})
        for source, details in sources
        if "/ocl" not in source.lower()
    )


class _Reader:
    def __init__(self, path: Path, note: Note) -> None:
        self.note, self.model = note, Project([path]).ocl_model
        package = self.model.packages[0]
        self.draft = Draft(package.name or path.stem, Position(str(path)), _annotations(package))
        self.linked: set[Any] = set()

    def read(self) -> Draft:
        own = [each for each in self.model.classifiers if each.ePackage.nsURI != objects.ECORE_URI]
        eclasses = [each for each in own if type(each) is ecore.EClass]
        for each in eclasses:
            self.draft.classes[self.model.class_of(each)] = DraftClass(_annotations(each))
        for each in (each for each in own if type(each) is ecore.EEnum):
            literals = tuple(literal.name for literal in each.eLiterals)
            self.draft.enumerations.append(Enumeration(each.name, literals, **_annotations(each).about))
        for each in eclasses:
            self._class(each, self.model.class_of(each))
        return self.draft

    def _class(self, eclass: Any, cls: Class) -> None:
        draft = self.draft.classes[cls]
        if any(each not in self.draft.classes for each in cls.lineage()):
            self.draft.classes.pop(cls)  # it extends Ecore itself
            return
        for feature in eclass.eStructuralFeatures:
            self._settle_derivation(cls, feature)
            if feature.derived or (feature.transient and not feature.is_reference) or feature in self.linked:
                continue
            try:
                if feature.is_reference:
                    self._reference(cls, feature)
                else:
                    draft.attributes.append(self._attribute(feature, self._value_type(feature)))
                    self._value_rules(cls, feature)
            except PipeproofError as error:
                draft.faults.append(error)
        self._invariants(eclass, cls)

    def _settle_derivation(self, cls: Class, feature: Any) -> None:
        """Eclipse computes some features only while they are unset. A record holds one, or never does."""
        stored, snippet = cls.features[feature.name], embedded.first(feature, "derive", "initial")
        if isinstance(stored, Stored):
            stored.compile = partial(self.model.compile, snippet) if snippet and feature.derived else None

    def _attribute(self, feature: Any, type: str) -> Attribute:
        upper = None if feature.upperBound < 0 else feature.upperBound
        kind = (True, False) if upper == 1 else (bool(feature.ordered), bool(feature.unique))
        return Attribute(feature.name, type, feature.lowerBound, upper, *kind, **_annotations(feature).about)

    def _value_type(self, feature: Any) -> str:
        datatype = objects.type_of(feature)
        if type(datatype) is ecore.EEnum:
            return str(datatype.name)
        found = _PRIMITIVES.get(ocl_types.primitive(datatype)) if datatype is not None else None
        if found is None:
            raise _cannot_hold(feature)
        java, annotations = scalars.java_class(datatype), _annotations(feature)
        names = [each for each in _TIMES if annotations.has(each.lower())]
        names += [java, java.rpartition(".")[2], datatype.name]
        return next((_TIMES[each] for each in names if each in _TIMES), found) if found == "string" else found

    def _reference(self, cls: Class, feature: Any) -> None:
        target, opposite = self.model.class_of(objects.type_of(feature)), feature.eOpposite
        if target not in self.draft.classes:
            raise _cannot_hold(feature)
        if feature.transient or (opposite is not None and opposite.containment):
            return
        back = None if opposite is None else self._attribute(opposite, cls.name)
        self.linked.add(opposite)
        forward = self._attribute(feature, target.name)
        self.draft.links.append(Link(cls, target, forward, back, feature.containment))

    def _invariants(self, eclass: Any, cls: Class) -> None:
        this = tree.Variable(cls, "self")
        snippets = [each for each in embedded.snippets(eclass) if each.role == "inv"]
        messages = {each.key: each.text for each in embedded.snippets(eclass) if each.role == "message"}
        for each in snippets:
            message = _TEXT.fullmatch(messages.get(f"{each.key}$message", ""))
            rule = Rule(cls.name, each.key, "", unescape(message[1]) if message else "")
            self.draft.invariants.append(Invariant(rule, this, partial(self._compile, each), each.position))
        for origin in filter(embedded.is_invariant, eclass.eOperations):
            operation = self.model.operation_of(origin)
            if not any(parent.operation(operation.name) for parent in cls.superclasses):
                rule = Rule(cls.name, origin.name, "", **_annotations(origin).about)
                call = partial(tree.OperationCall, BOOLEAN, this, operation, [])
                self.draft.invariants.append(Invariant(rule, this, call, operation.position))
        for name in sorted(set(embedded.declared_constraints(eclass)) - {each.key for each in snippets}):
            self.note(f"the constraint {cls}::{name} has no OCL body, and is not checked")

    def _value_rules(self, cls: Class, attribute: Any) -> None:
        """An invariant of a data type is one of each attribute that has the type."""
        this, feature = tree.Variable(cls, "self"), cls.features[attribute.name]

        def for_each_value(snippet: embedded.Snippet) -> tree.Expression:
            values: tree.Expression = tree.FeatureRead(feature.type, this, feature)
            if not attribute.many:
                values = tree.LibraryCall(CollectionType(Kind.SET, feature.type), "oclAsSet", [values])
            return tree.Iteration(BOOLEAN, "forAll", values, ["self"], self._compile(snippet))

        for each in embedded.snippets(objects.type_of(attribute)):
            if each.role == "inv":
                rule = Rule(cls.name, f"{attribute.name}_{each.key}", "")
                self.draft.invariants.append(
                    Invariant(rule, this, partial(for_each_value, each), each.position)
                )

    def _compile(self, snippet: embedded.Snippet) -> tree.Expression:
        try:
            return split_message(self.model.compile(snippet))[0]
        except PipeproofError as error:
            seen = self.model.seen_from(embedded.package_of(snippet.element))
            try:  # Eclipse has no operations on dates
                variables = {"self": self.model.types[snippet.element]}
                return compile_expression(snippet.text, snippet.position, seen, variables, expected=BOOLEAN)
            except PipeproofError:
                message = error.message.removeprefix(f"in {snippet}: ")
                raise PipeproofError(message, error.position, error.hint) from None


def _cannot_hold(feature: Any) -> PipeproofError:
    name, type = f"{feature.eContainingClass.name}.{feature.name}", objects.type_of(feature)
    what = f"is {type.name}" if type is not None else "has no type"
    return PipeproofError(f"a record cannot hold {name}, which {what}", objects.position_of(feature))
