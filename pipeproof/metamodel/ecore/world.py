"""pyecore objects as the world in which OCL is evaluated."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from pipeproof.metamodel.ecore import builtin, fragments, objects, ocl_types, packages
from pipeproof.metamodel.ecore.ocl_model import Inverse, IsSet, OclModel, Stored
from pipeproof.ocl.limits import NotDefinedInOcl
from pipeproof.ocl.model import Class, Feature
from pipeproof.ocl.types import CollectionType
from pipeproof.ocl.values import Value, make_collection

# What EMF computes for the elements of a `.ecore` file, where rules are about metamodels themselves.
_COMPUTED_IN_ECORE: dict[str, Callable[[Any], Any]] = {
    "eType": packages.erased_type,
    "eSuperTypes": packages.erased_supertypes,
    "defaultValue": packages.default_value,
}


class EcoreWorld:
    """`allInstances()` ranges over the roots and all that they contain. They must not change afterwards."""

    def __init__(self, ocl_model: OclModel, roots: Iterable[Any]) -> None:
        self.ocl_model = ocl_model
        self.roots = list(roots)
        self._readers: dict[Feature, Callable[[Any], Value]] = {}

    @cached_property
    def objects(self) -> list[Any]:
        return list(objects.walk(self.roots))

    def class_of(self, instance: Any) -> Class:
        return self.ocl_model.class_of(instance.eClass)

    def name_of(self, instance: Any) -> str:
        """The class, with the object's id or name or else its path in the file."""
        name = objects.features_of(instance.eClass).get("name")
        label = objects.get(instance, name) if name is not None and name.is_attribute else None
        label = fragments.id_text(instance) or (label if isinstance(label, str) else None)
        return f"{instance.eClass.name}({repr(label) if label else self.path_of(instance)})"

    def path_of(self, instance: Any) -> str:
        return self._paths.get(instance, "?")

    @cached_property
    def _paths(self) -> dict[Any, str]:
        origins = [objects.origin_of(root) for root in self.roots]
        found = fragments.paths(self.roots) if None in origins else {}
        for document in {origin.document for origin in origins if origin}:
            found |= fragments.paths(document.roots)
        return found

    def instances(self, of: Class) -> list[Any]:
        eclasses = {each.eClass for each in self.objects}
        fitting = {each for each in eclasses if of in self.ocl_model.class_of(each).lineage()}
        return [each for each in self.objects if each.eClass in fitting]

    def container_of(self, instance: Any) -> Any:
        return instance.eContainer()

    def contents_of(self, instance: Any) -> list[Any]:
        return objects.contents(instance)

    def read(self, instance: Any, feature: Feature) -> Value:
        if feature not in self._readers:
            self._readers[feature] = self._reader(feature)
        return self._readers[feature](instance)

    def _reader(self, feature: Feature) -> Callable[[Any], Value]:
        if isinstance(feature, IsSet):
            return partial(objects.is_set, feature=feature.origin)
        declared = feature.type
        get = self._inverse(feature) if isinstance(feature, Inverse) else _getter(feature)
        if not isinstance(declared, CollectionType):
            convert = ocl_types.converter(declared)
            return lambda instance: convert(get(instance))
        convert = ocl_types.converter(declared.element)
        return lambda instance: make_collection(declared.kind, map(convert, get(instance)))

    def _inverse(self, feature: Inverse) -> Callable[[Any], Any]:
        sources: dict[Any, list[Any]] = {}
        for source in self.instances(self.ocl_model.class_of(feature.origin.eContainingClass)):
            for target in objects.values(source, feature.origin):
                sources.setdefault(target, []).append(source)
        if isinstance(feature.type, CollectionType):
            return lambda instance: sources.get(instance, [])
        return lambda instance: sources.get(instance, [None])[0]


def _getter(feature: Feature) -> Callable[[Any], Any]:
    if not isinstance(feature, Stored):  # a definition in a document that did not compile
        raise NotDefinedInOcl(f"{feature.name!r} has no definition", feature.position)
    origin = feature.origin
    owner = origin.eContainingClass
    if origin.name in _COMPUTED_IN_ECORE and owner.ePackage is builtin.ecore_package():
        return _COMPUTED_IN_ECORE[origin.name]
    if not is_computed_in_java(origin):
        return partial(objects.get, feature=origin)

    def get(instance: Any) -> Any:
        if not objects.is_set(instance, origin):
            raise NotDefinedInOcl(f"{owner.name}::{origin.name} is derived, but not in OCL", feature.position)
        return objects.get(instance, origin)

    return get


def is_computed_in_java(feature: Any) -> bool:
    """For a feature without a derivation in OCL: whether files leave its value out."""
    opposite = feature.eOpposite if feature.is_reference else None
    is_saved = not feature.transient or (opposite is not None and not opposite.transient)
    return bool(feature.derived or feature.volatile) and not is_saved
