"""Ecore packages as a model for OCL. Embedded OCL is compiled when it is first needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pyecore import ecore

from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import embedded, objects, ocl_types
from pipeproof.metamodel.ecore.embedded import Snippet
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.documents import split_message
from pipeproof.ocl.model import Class, Feature, Model, Operation
from pipeproof.ocl.types import ANY, BOOLEAN, CollectionType, EnumType, Kind, Type, conforms

_OPPOSITE_ROLE = "http://schema.omg.org/spec/MOF/2.0/emof.xml#Property.oppositeRoleName"


@dataclass(eq=False)
class Stored(Feature):
    """A feature of the metamodel. Its derivation, if it has one, is compiled on first use."""

    origin: Any = None
    compile: Callable[[], tree.Expression] | None = None

    def __post_init__(self) -> None:
        del self.derivation

    @cached_property  # type: ignore[misc]
    def derivation(self) -> tree.Expression | None:  # type: ignore[override]
        return self.compile() if self.compile else None


@dataclass(eq=False)
class IsSet(Feature):
    origin: Any = None


@dataclass(eq=False)
class Inverse(Feature):
    """Leads backwards along a reference that has no opposite."""

    origin: Any = None


@dataclass(eq=False)
class _Operation(Operation):
    compile: Callable[[], tree.Expression] | None = None

    def __post_init__(self) -> None:
        del self.body

    @cached_property  # type: ignore[misc]
    def body(self) -> tree.Expression | None:  # type: ignore[override]
        return self.compile() if self.compile else None


class OclModel:
    """The packages, and those that they use. Where two have a type of one name, the earlier keeps it bare."""

    def __init__(self, packages: Iterable[Any]) -> None:
        self.packages = _with_dependencies(packages)
        self.classifiers = [each for package in self.packages for each in package.eClassifiers]
        self.types: dict[Any, Type] = {each: _new_type(each) for each in self.classifiers}
        self._models: dict[Any, Model] = {}
        self._compiled: dict[tuple[Any, str], tree.Expression | PipeproofError] = {}
        self._operations: dict[Any, Operation] = {}
        eclasses = [each for each in self.classifiers if isinstance(self.types[each], Class)]
        for eclass in sorted(eclasses, key=lambda each: len(objects.lineage(each))):
            self._fill(eclass)
        self._add_inverses(eclasses)
        self.model = self.seen_from(None)

    def class_of(self, eclass: Any) -> Class:
        found = self.types.get(eclass)
        return found if isinstance(found, Class) else _EOBJECT

    def seen_from(self, package: Any) -> Model:
        """The model in which the names of this package come first."""
        if package not in self._models:
            model = self._models[package] = Model(self.packages[0].name if self.packages else "")
            uses = Counter(each.name for each in self.classifiers)
            for each in sorted(self.classifiers, key=lambda each: each.ePackage is not package):
                found = self.types[each]
                names: Any = {Class: model.classes, EnumType: model.enums}.get(type(found), model.aliases)
                if model.find_type([each.name]) is None:
                    names[each.name] = found
                for name in _qualified_names(each) if uses[each.name] > 1 else []:
                    model.aliases.setdefault(name, found)
        return self._models[package]

    def compile(self, snippet: Snippet) -> tree.Expression:
        """Raises a PipeproofError that points into the `.ecore` file."""
        key = snippet.element, f"{snippet.role} {snippet.key} {snippet.text}"
        if key not in self._compiled:
            try:
                self._compiled[key] = self._compile(snippet)
            except PipeproofError as error:
                at = error.position
                position = snippet.locate(at.line, at.column) if at and at.column else snippet.position
                self._compiled[key] = PipeproofError(f"in {snippet}: {error.message}", position, error.hint)
        result = self._compiled[key]
        if isinstance(result, PipeproofError):
            raise result.with_traceback(None)
        return result

    def snippets(self) -> Iterator[Snippet]:
        """All the embedded OCL, but for that of the built-in packages."""
        for each in self.classifiers:
            if each.ePackage.nsURI != objects.ECORE_URI:
                members = [*getattr(each, "eStructuralFeatures", []), *getattr(each, "eOperations", [])]
                for element in (each, *members):
                    yield from embedded.snippets(element)

    def faults(self) -> list[PipeproofError]:
        """Compiles everything, also what no instance needs."""
        found = []
        for snippet in self.snippets():
            try:
                self.compile(snippet)
            except PipeproofError as error:
                found.append(error)
        return found

    def _type(self, typed: Any) -> Type | None:
        classifier = objects.type_of(typed)
        if classifier is None:
            return None
        return ocl_types.with_bounds(self.types.get(classifier) or _new_type(classifier), typed)

    def _fill(self, eclass: Any) -> None:
        cls = self.class_of(eclass)
        cls.superclasses = [
            self.class_of(each) for each in eclass.eSuperTypes if not objects.is_eobject(each)
        ]
        for each in eclass.eStructuralFeatures:
            snippet = embedded.first(each, "derive", "initial")
            cls.features[each.name] = Stored(
                each.name,
                self._type(each) or ANY,
                each.is_reference,
                position=objects.position_of(each),
                origin=each,
                compile=partial(self._derivation, snippet) if snippet else None,
            )
        for each in eclass.eOperations:
            self._add_operation(cls, each)

    def _add_operation(self, cls: Class, origin: Any) -> None:
        # The parameters of an invariant operation are EMF's, and hold nothing that OCL could use.
        declared = [] if embedded.is_invariant(origin) else origin.eParameters
        parameters = [(each.name, self._type(each) or ANY) for each in declared]
        snippet = embedded.first(origin, "body")
        name = cls.overload_name(origin.name, [each for _, each in parameters])
        self._operations[origin] = cls.operations[name] = _Operation(
            name,
            parameters,
            self._type(origin),
            position=objects.position_of(origin),
            compile=partial(self.compile, snippet) if snippet else None,
        )

    def operation_of(self, origin: Any) -> Operation:
        return self._operations[origin]

    def _add_inverses(self, eclasses: list[Any]) -> None:
        """Eclipse names the missing end after the class that it leads to, unless an annotation names it."""
        ends: dict[tuple[Class, str], list[Inverse]] = {}
        for eclass in eclasses:
            for each in eclass.eStructuralFeatures:
                if each.is_attribute or each.eOpposite is not None or each.derived:
                    continue
                named = each.getEAnnotation(_OPPOSITE_ROLE)
                role = named.details if named else {}
                is_single = each.containment or role.get("upper", "1" if named else "") == "1"
                source = self.class_of(eclass)
                end = Inverse(role.get("body") or eclass.name, source, True, origin=each)
                end.type = source if is_single else CollectionType(Kind.SET, source)
                ends.setdefault((self.class_of(objects.type_of(each)), end.name), []).append(end)
        for (target, name), (end, *rivals) in ends.items():
            if not rivals and target is not _EOBJECT and target.feature(name) is None:
                target.features[name] = end

    def _derivation(self, snippet: Snippet) -> tree.Expression:
        """As in Eclipse, a feature that can hold a value is computed only while it has none."""
        computed, origin = self.compile(snippet), snippet.element
        if snippet.role == "derive" and (origin.volatile or not origin.changeable):
            return computed
        this, declared = (
            tree.Variable(self.class_of(origin.eContainingClass), "self"),
            self._type(origin) or ANY,
        )
        is_set = tree.FeatureRead(BOOLEAN, this, IsSet(f"{origin.name} is set", BOOLEAN, origin=origin))
        stored = tree.FeatureRead(declared, this, Stored(f"{origin.name} as stored", declared, origin=origin))
        return tree.If(declared, is_set, stored, computed, position=snippet.position)

    def _compile(self, snippet: Snippet) -> tree.Expression:
        if not snippet.text.strip():
            raise PipeproofError("there is no expression")
        element, role = snippet.element, snippet.role
        variables = {"self": self.types[getattr(element, "eContainingClass", element)]}
        if operation := self._operations.get(element):
            variables |= {each.name: ANY for each in element.eParameters} | dict(operation.parameters)
            if operation.result and role != "body" and role != "pre":
                variables["result"] = operation.result
        model = self.seen_from(embedded.package_of(element))
        is_condition = role in ("inv", "pre", "post") or (operation and embedded.is_invariant(element))
        expression = compile_expression(
            snippet.text, Position(snippet.position.file), model, variables, dialect=ECLIPSE,
            in_postcondition=role in ("post", "message"),
        )  # fmt: skip
        if is_condition:
            _fitted(split_message(expression)[0], BOOLEAN)
        elif role != "message":
            expression = _fitted(expression, self._type(element) or ANY)
        _place(expression, snippet.position)
        return expression


_EOBJECT = Class("EObject")


def _new_type(classifier: Any) -> Type:
    if type(classifier) is ecore.EEnum:
        return EnumType(classifier.name, tuple(each.name for each in classifier.eLiterals))
    if type(classifier) is not ecore.EClass:
        return ocl_types.primitive(classifier)
    return ANY if objects.is_eobject(classifier) else Class(classifier.name, is_abstract=classifier.abstract)


def _with_dependencies(packages: Iterable[Any]) -> list[Any]:
    found = objects.all_packages(packages)
    for package in found:  # grows
        for eclass in (each for each in package.eClassifiers if type(each) is ecore.EClass):
            parameters = [each for operation in eclass.eOperations for each in operation.eParameters]
            typed = map(objects.type_of, [*eclass.eStructuralFeatures, *eclass.eOperations, *parameters])
            for used in (*eclass.eSuperTypes, *typed):
                is_named = type(used) in (ecore.EClass, ecore.EEnum) and not objects.is_eobject(used)
                if is_named and used.ePackage not in found:
                    found.append(used.ePackage)
    return found


def _qualified_names(classifier: Any) -> Iterator[str]:
    name, package = classifier.name, classifier.ePackage
    while package is not None:
        name = f"{package.name}::{name}"
        yield name
        package = package.eSuperPackage


def _fitted(expression: tree.Expression, wanted: Type) -> tree.Expression:
    """The expression as a value of a feature or an operation. Eclipse converts it when it is evaluated."""
    actual = expression.type
    if conforms(actual, wanted):
        return expression
    if isinstance(wanted, CollectionType):
        if not isinstance(actual, CollectionType):
            actual = CollectionType(Kind.SET, actual)
            expression = tree.LibraryCall(actual, "oclAsSet", [expression])
        if conforms(actual.element, wanted.element):
            return tree.LibraryCall(wanted, f"as{wanted.kind}", [expression])
        if _may_be(actual.element, wanted.element):
            expression = tree.TypeCall(actual, "selectByKind", expression, wanted.element)
            return tree.LibraryCall(wanted, f"as{wanted.kind}", [expression])
    elif _may_be(actual, wanted):
        return tree.TypeCall(wanted, "oclAsType", expression, wanted)
    raise PipeproofError(f"the value must be {wanted}, but it is {expression.type}", expression.position)


def _may_be(actual: Type, wanted: Type) -> bool:
    return isinstance(wanted, Class) and conforms(wanted, actual)


def _place(expression: tree.Expression, position: Position) -> None:
    """Lines within the text are not lines of the file."""
    pending = [expression]
    while pending:
        each = pending.pop()
        each.position = position
        pending += tree.children(each)
