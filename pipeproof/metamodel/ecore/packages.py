"""Turns the objects read from `.ecore` files (descriptions) into pyecore packages that can have instances."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pyecore import ecore

from pipeproof.errors import PipeproofError
from pipeproof.metamodel.ecore import builtin, objects, scalars
from pipeproof.metamodel.ecore.builtin import is_a

MAX_ANCESTORS = 200

_UNSPECIFIED_BOUND = -2
_FEATURE_FLAGS = ("changeable", "volatile", "transient", "unsettable", "derived")


def erased_type(typed: Any) -> Any:
    """The described classifier of a typed element, with generics erased as Java does."""
    generic, seen = typed.eGenericType, set()
    while typed.eType is None and generic is not None and generic not in seen:
        if generic.eClassifier is not None or generic.eTypeParameter is None:
            return generic.eClassifier
        seen.add(generic)
        generic = next(iter(generic.eTypeParameter.eBounds), None)
    return typed.eType


def erased_supertypes(eclass: Any) -> list[Any]:
    generic = (each.eClassifier for each in eclass.eGenericSuperTypes)
    return [each for each in dict.fromkeys([*eclass.eSuperTypes, *generic]) if each and is_a(each, "EClass")]


def default_value(feature: Any) -> Any:
    """What a described feature holds while it is unset. An enum literal is given as its text."""
    datatype = erased_type(feature)
    if datatype is None or is_a(datatype, "EClass") or feature.upperBound != 1:
        return None
    text = feature.defaultValueLiteral
    if is_a(datatype, "EEnum"):
        return text or next(map(scalars.literal_text, datatype.eLiterals), None)
    built = scalars.data_type(
        datatype.name, datatype.instanceClassName or scalars.ECORE_TYPES.get(datatype.name)
    )
    return built.default_value if text is None else scalars.scalar_of(built).parse(text)


class PackageBuilder:
    def __init__(self) -> None:
        self.faults: list[tuple[Any, str]] = []
        self._built: dict[Any, Any] = {}

    def build(self, descriptions: Iterable[Any]) -> list[Any]:
        """Builds those of the packages that are new."""
        roots = [each for each in descriptions if each not in self._built]
        packages = [self._package(each) for each in roots]
        classifiers = [each for package in objects.all_packages(roots) for each in package.eClassifiers]
        classes = self._in_order([each for each in classifiers if is_a(each, "EClass")])
        for each in classifiers:
            if not is_a(each, "EClass"):
                self._data_type(each)
        for each in classes:
            self._class(each)
        shared_names = self._shared_names(classes)
        for each in classes:
            for feature in each.eStructuralFeatures:
                objects.add_feature(self._built[each], self._feature(feature), feature in shared_names)
            self._built[each].eOperations.extend(
                [self._operation(operation) for operation in each.eOperations]
            )
        for each in classes:
            for feature in each.eStructuralFeatures:
                if is_a(feature, "EReference") and feature.eOpposite is not None:
                    self._pair(feature)
        for package in objects.all_packages(roots):
            in_file_order = [self._built[each] for each in package.eClassifiers]
            objects.store(self._built[package], ecore.EPackage.eClassifiers, in_file_order)
        return packages

    def _fault(self, description: Any, message: str) -> None:
        self.faults.append((description, message))

    def _meaning(self, description: Any) -> Any:
        if description in self._built:
            return self._built[description]
        origin = objects.origin_of(description)
        if origin is None or not origin.document.uri:
            raise PipeproofError(f"{description.name} is in no package", objects.position_of(description))
        return builtin.described(origin.document.uri)[1][description]

    def _name(self, description: Any) -> str:
        if not description.name:
            self._fault(description, f"this {description.eClass.name} has no name")
        return description.name or ""

    def _finish(self, description: Any, element: Any) -> Any:
        self._built[description] = element
        objects.set_origin(element, objects.origin_of(description))
        for described in description.eAnnotations:
            details = {entry.key: entry.value for entry in described.details}
            annotation = objects.annotate(element, described.source, details)
            annotation.entries = list(described.details)  # unlike `details`, these know their lines
            objects.set_origin(annotation, objects.origin_of(described))
        return element

    def _distinct(self, descriptions: Iterable[Any], owner: str) -> None:
        seen: Counter[str] = Counter()
        for each in descriptions:
            seen[each.name] += 1
            if each.name and seen[each.name] == 2:
                self._fault(each, f"{owner} has two elements named {each.name!r}")

    def _package(self, description: Any) -> Any:
        package = ecore.EPackage(self._name(description), description.nsURI, description.nsPrefix)
        package.eSubpackages.extend([self._package(each) for each in description.eSubpackages])
        self._distinct(description.eClassifiers, f"package {package.name}")
        return self._finish(description, package)

    def _data_type(self, description: Any) -> None:
        package, name = self._built[description.ePackage], self._name(description)
        if is_a(description, "EEnum"):
            described = description.eLiterals
            self._distinct(described, f"enum {name}")
            datatype = objects.enumeration(package, name, [self._name(each) for each in described])
            for each, literal in zip(described, datatype.eLiterals, strict=True):
                literal.value, literal.literal = each.value, each.literal
        else:
            datatype = scalars.data_type(name, description.instanceClassName or description.instanceTypeName)
            package.eClassifiers.append(datatype)
        self._finish(description, datatype)

    def _in_order(self, classes: list[Any]) -> list[Any]:
        graph = {each: erased_supertypes(each) for each in classes}
        try:
            return [each for each in TopologicalSorter(graph).static_order() if each in graph]
        except CycleError as error:
            first = error.args[1][0]
            raise PipeproofError(
                f"class {first.name} inherits from itself", objects.position_of(first)
            ) from None

    def _class(self, description: Any) -> None:
        supertypes = [self._meaning(each) for each in erased_supertypes(description)]
        is_abstract = description.abstract or description.interface
        eclass = objects.new_class(
            self._built[description.ePackage], self._name(description), supertypes, is_abstract
        )
        if len(objects.lineage(eclass)) > MAX_ANCESTORS + 1:
            message = f"class {eclass.name} has more than {MAX_ANCESTORS} ancestors"
            raise PipeproofError(message, objects.position_of(description))
        self._finish(description, eclass)

    def _shared_names(self, classes: list[Any]) -> set[Any]:
        """The features that meet another of their name in some class."""
        described = {element: description for description, element in self._built.items()}
        shared = set()
        for each in classes:
            first: dict[str, Any] = {}
            for owner in objects.lineage(self._built[each]):
                for feature in described.get(owner, owner).eStructuralFeatures:
                    if first.setdefault(feature.name, feature) is not feature and feature not in shared:
                        shared.add(feature)
                        self._fault(each, f"class {each.name} has two features named {feature.name!r}")
        return shared

    def _typed(self, description: Any, is_reference: bool = False) -> dict[str, Any]:
        described = erased_type(description)
        lower, upper = description.lowerBound, description.upperBound
        if lower < 0 or upper == 0 or upper < _UNSPECIFIED_BOUND or 0 < upper < lower:
            self._fault(description, f"{description.name} has the impossible bounds {lower}..{upper}")
        if described is not None:
            declared = self._meaning(described)
        else:
            declared = _anything(is_reference) if description.eGenericType is not None else None
        return {
            "name": self._name(description),
            "eType": declared,
            "ordered": description.ordered,
            "unique": description.unique,
            "lower": lower,
            "upper": upper if upper > 1 or upper == -1 else 1,
        }

    def _feature(self, description: Any) -> Any:
        is_reference = is_a(description, "EReference")
        options = self._typed(description, is_reference)
        options |= {flag: getattr(description, flag) for flag in _FEATURE_FLAGS}
        if options["eType"] is None or (type(options["eType"]) is ecore.EClass) != is_reference:
            kind, needed = ("reference", "class") if is_reference else ("attribute", "data type")
            self._fault(description, f"{kind} {description.name} needs a {needed} as its type")
            options["eType"] = _anything(is_reference)
        if is_reference:
            reference = ecore.EReference(containment=description.containment, **options)
            reference.key_names = [each.name for each in description.eKeys]
            return self._finish(description, reference)
        default = description.defaultValueLiteral
        try:
            if default is not None:
                scalars.parse(options["eType"], default)
        except ValueError as error:
            self._fault(description, f"the default of {description.name}: {error}")
            default = None
        return self._finish(
            description, ecore.EAttribute(iD=description.iD, defaultValueLiteral=default, **options)
        )

    def _operation(self, description: Any) -> Any:
        parameters = [
            self._finish(each, ecore.EParameter(**self._typed(each))) for each in description.eParameters
        ]
        return self._finish(description, ecore.EOperation(params=parameters, **self._typed(description)))

    def _pair(self, description: Any) -> None:
        other = description.eOpposite
        feature, opposite = self._built[description], self._meaning(other)
        if other.eOpposite is not description:
            problem = "does not have it as its own opposite"
        elif opposite.eContainingClass not in objects.lineage(feature.eType):
            problem = f"is no feature of {feature.eType.name}"
        elif feature.containment and (opposite.containment or opposite.many):
            problem = "must be a single reference to the container"
        else:
            is_mutual = feature.eContainingClass in objects.lineage(opposite.eType)
            if is_mutual and not (opposite.containment and feature.many):
                feature.eOpposite = opposite
            return
        self._fault(description, f"the opposite of {feature.name}, {opposite.name}, {problem}")


def _anything(is_reference: bool) -> Any:
    return builtin.ecore_package().getEClassifier("EObject" if is_reference else "EJavaObject")
