"""Plain objects for OCL to work on, where no modelling framework supplies them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeproof.ocl.model import Class, Feature
from pipeproof.ocl.types import CollectionType
from pipeproof.ocl.values import Collection, Value, make_collection


@dataclass(eq=False, slots=True)
class Instance:
    """A slot holds an OCL value or, for a many-valued feature, a plain list."""

    cls: Class
    name: str
    slots: dict[str, Value] = field(default_factory=dict, repr=False)


class InstanceWorld:
    """`objects` is what `allInstances()` ranges over. Other instances can be navigated all the same."""

    def __init__(self, objects: Iterable[Instance] = ()) -> None:
        self.objects = list(objects)

    def class_of(self, instance: Instance) -> Class:
        return instance.cls

    def name_of(self, instance: Instance) -> str:
        return instance.name

    def read(self, instance: Instance, feature: Feature) -> Value:
        value = instance.slots.get(feature.name)
        if isinstance(feature.type, CollectionType) and not isinstance(value, Collection):
            return make_collection(feature.type.kind, value or ())
        return value

    def instances(self, of: Class) -> list[Instance]:
        kinds = {cls for cls in {each.cls for each in self.objects} if of in cls.lineage()}
        return [each for each in self.objects if each.cls in kinds]
