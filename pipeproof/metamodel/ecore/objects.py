"""pyecore's objects, without its surprises. The only module that touches their private state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyecore import ecore, valuecontainer

from pipeproof.errors import Position
from pipeproof.metamodel.ecore import scalars

ECORE_URI = "http://www.eclipse.org/emf/2002/Ecore"

_FEATURE_TYPES = (ecore.EAttribute, ecore.EReference)
_TAKEN_NAMES = {*dir(ecore.EObject), "listeners", "dyn_inst"}


@dataclass(eq=False)
class Document:
    """The objects of one file. One that is built in, or was never opened, has a `uri` and no `path`."""

    path: Path | None = None
    uri: str = ""
    roots: list[Any] = field(default_factory=list)
    by_xmi_id: dict[str, Any] = field(default_factory=dict)
    schema_locations: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Origin:
    document: Document
    line: int = 0
    xmi_id: str | None = None


def origin_of(instance: Any) -> Origin | None:
    origin: Origin | None = vars(instance).get("_origin")
    return origin


def set_origin(instance: Any, origin: Origin | None) -> None:
    vars(instance)["_origin"] = origin


def position_of(instance: Any) -> Position | None:
    """Where a loaded object, or an element of a loaded metamodel, starts in its file."""
    origin = origin_of(instance)
    return Position(str(origin.document.path), origin.line) if origin and origin.document.path else None


class Initialised:
    """Gives a model's classes a constructor, and assignments that store what they are given or refuse it."""

    eClass: Any

    def __init__(self, **features: Any) -> None:
        for name, value in features.items():
            if name not in features_of(self.eClass):
                raise TypeError(f"{self.eClass.name} has no feature {name!r}")
            if value is not None:
                setattr(self, features_of(self.eClass)[name]._name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        feature: Any = getattr(type(self), name, None)
        if type(feature) in _FEATURE_TYPES and value is not None:
            value = self._prepare(feature, value)
        object.__setattr__(self, name, value)

    def _prepare(self, feature: Any, value: Any) -> Any:
        if feature.many and (isinstance(value, str) or value is vars(self).get(feature._name)):
            return value
        if feature.is_attribute:
            if feature.many:
                return [scalars.normalise(feature.eType, item) for item in value]
            return scalars.normalise(feature.eType, value)
        if feature.many:
            return list(value)  # pyecore walks the values twice, which would exhaust a generator
        opposite = feature.eOpposite
        if opposite is not None and get(self, feature) is not value:
            # pyecore leaves the former partners pointing at the new ones.
            object.__setattr__(self, feature._name, None)
            if not opposite.many:
                object.__setattr__(value, opposite._name, None)
        return value


def enumeration(package: Any, name: str, literals: Sequence[str], /, **texts: str) -> Any:
    """Adds an enum to a package. `texts` holds the literals that files spell otherwise than by name."""
    enum = ecore.EEnum(name)
    enum._eternal_listener.clear()  # it would let a literal called `name` overwrite the enum's own
    enum.from_string = lambda text: scalars.parse(enum, text)
    for value, literal_name in enumerate(literals):
        literal = ecore.EEnumLiteral(literal_name, value)
        literal.literal = texts.get(literal_name)
        enum.eLiterals.append(literal)
        if not hasattr(enum, literal_name):
            setattr(enum, literal_name, literal)
    package.eClassifiers.append(enum)
    return enum


def new_class(package: Any, name: str, supertypes: Sequence[Any], abstract: bool) -> Any:
    """Adds a class to a package.

    pyecore's own way compiles each operation to Python, and fails on hierarchies that Ecore allows.
    Listing every ancestor in one global order always gives Python a consistent one.
    """
    ancestors = {ancestor.python_class for parent in supertypes for ancestor in lineage(parent)}
    bases = sorted(ancestors, key=lambda base: (len(base.__mro__), id(base)), reverse=True)
    python_class: Any = type(name, (*bases, Initialised, ecore.EObject), {"_staticEClass": False})
    python_class.eClass = eclass = ecore.EClass(name, abstract=abstract, metainstance=python_class)
    eclass._eternal_listener.clear()
    eclass.eSuperTypes.extend(supertypes)
    package.eClassifiers.append(eclass)
    return eclass


def add_feature(eclass: Any, feature: Any, is_name_shared: bool = False) -> None:
    """A feature whose name pyecore needs for itself, such as `listeners`, is stored under another."""
    if is_name_shared or feature.name in _TAKEN_NAMES or feature.name.startswith("_"):
        feature._name = f"{feature.name} {id(feature)}"
    eclass.eStructuralFeatures.append(feature)
    setattr(eclass.python_class, feature._name, feature)


def annotate(element: Any, source: str | None, details: dict[str, str | None]) -> Any:
    annotation = ecore.EAnnotation(source)
    annotation.details.update(details)
    element.eAnnotations.append(annotation)
    return annotation


def create(eclass: Any) -> Any:
    return ecore.EObject.__new__(eclass.python_class)


@lru_cache(maxsize=8192)
def lineage(eclass: Any) -> tuple[Any, ...]:
    """A class and its ancestors, in EMF's order: the most general first."""
    inherited = (ancestor for parent in eclass.eSuperTypes for ancestor in lineage(parent))
    return (*dict.fromkeys(inherited), eclass)


@lru_cache(maxsize=8192)
def features_of(eclass: Any) -> dict[str, Any]:
    """All the features of a finished class, by name, in the order in which EMF writes them."""
    return {feature.name: feature for owner in lineage(eclass) for feature in owner.eStructuralFeatures}


@lru_cache(maxsize=8192)
def containments_of(eclass: Any) -> list[Any]:
    return [feature for feature in features_of(eclass).values() if is_containment(feature)]


@lru_cache(maxsize=8192)
def id_attribute_of(eclass: Any) -> Any:
    candidates = (f for f in features_of(eclass).values() if f.is_attribute and f.iD and not f.many)
    return next(candidates, None)


def is_containment(feature: Any) -> bool:
    return bool(feature.is_reference and feature.containment)


def type_of(feature: Any) -> Any:
    """The references of generated classes hold a Python class where others hold an EClass."""
    declared: Any = feature.eType
    return vars(declared)["eClass"] if isinstance(declared, type) else declared


def is_eobject(eclass: Any) -> bool:
    return bool(eclass.name == "EObject" and eclass.ePackage.nsURI == ECORE_URI)


def conforms(eclass: Any, target: Any) -> bool:
    return target in lineage(eclass) or is_eobject(target)


def get(instance: Any, feature: Any) -> Any:
    """What EMF's `eGet` gives: the default of an unset attribute, a list for a many-valued feature."""
    holder = vars(instance).get(feature._name)
    if feature.many:
        return [] if holder is None or type(holder) is valuecontainer.EDerivedCollection else list(holder)
    return feature.get_default_value() if holder is None else holder._value


def values(instance: Any, feature: Any) -> list[Any]:
    value = get(instance, feature)
    return list(value) if feature.many else [] if value is None else [value]


def is_set(instance: Any, feature: Any) -> bool:
    """Whether the feature was given a value. pyecore's `eIsSet` stays true once the value is gone."""
    return feature in instance._isset and bool(values(instance, feature))


def store(instance: Any, feature: Any, items: Sequence[Any]) -> None:
    """Gives a feature exactly these values, in this order, and leaves its opposite alone."""
    if not feature.many:
        holder = valuecontainer.EValue(instance, feature)
        holder._value = items[0] if items else None
    elif feature.unique and len(set(items)) == len(items):
        holder = valuecontainer.EOrderedSet(instance, feature)
        holder.items = list(items)
        holder.map = {item: index for index, item in enumerate(items)}
    else:
        holder = valuecontainer.EList(instance, feature)
        list.extend(holder, items)
    vars(instance)[feature._name] = holder
    instance._isset[feature] = None
    if holder.is_ref:
        for target in items:
            if holder.is_cont:
                vars(target).update(_container=instance, _containment_feature=feature)
            if feature.eOpposite is None:
                target._inverse_rels.add((instance, feature))


def contents(instance: Any) -> list[Any]:
    return [child for feature in containments_of(instance.eClass) for child in values(instance, feature)]


def walk(roots: Iterable[Any]) -> Iterator[Any]:
    """These objects and all that they contain, each once, containers first."""
    seen = set()
    stack = list(roots)[::-1]
    while stack:
        instance = stack.pop()
        if instance not in seen:
            seen.add(instance)
            yield instance
            stack += contents(instance)[::-1]


def all_packages(packages: Iterable[Any]) -> list[Any]:
    nested = (each for package in packages for each in [package, *all_packages(package.eSubpackages)])
    return list(dict.fromkeys(nested))
