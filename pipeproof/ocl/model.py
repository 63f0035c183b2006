"""What OCL knows of a model, whether it came from Ecore or from a `.use` file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from pipeproof.errors import Position
from pipeproof.ocl.types import EnumType, Type
from pipeproof.ocl.values import Value

if TYPE_CHECKING:
    from pipeproof.ocl.tree import Expression


@dataclass(eq=False)
class Feature:
    """An attribute, or an association end seen from the other side. If many-valued, it is a collection."""

    name: str
    type: Type
    is_navigation: bool = False
    derivation: Expression | None = None
    initial: Expression | None = None
    position: Position | None = None
    comment: str = ""


@dataclass(eq=False)
class Operation:
    """A query operation of a class. Its body sees `self` and the parameters."""

    name: str
    parameters: list[tuple[str, Type]]
    result: Type | None
    body: Expression | None = None
    position: Position | None = None
    native: Callable[..., Value] | None = None  # takes `self` and the arguments; preferred over the body
    comment: str = ""


@dataclass(eq=False, repr=False)
class Class(Type):
    name: str
    superclasses: list[Class] = field(default_factory=list)
    features: dict[str, Feature] = field(default_factory=dict)
    operations: dict[str, Operation] = field(default_factory=dict)
    is_abstract: bool = False

    def __repr__(self) -> str:
        return self.name

    def lineage(self) -> list[Class]:
        """This class and its ancestors, each before its own superclasses."""
        finished: list[Class] = []
        self._visit(set(), finished)
        return finished[::-1]

    def _visit(self, seen: set[Class], finished: list[Class]) -> None:
        seen.add(self)
        for parent in reversed(self.superclasses):
            if parent not in seen:
                parent._visit(seen, finished)
        finished.append(self)

    def feature(self, name: str) -> Feature | None:
        return next((owner.features[name] for owner in self.lineage() if name in owner.features), None)

    def operation(self, name: str) -> Operation | None:
        return next((owner.operations[name] for owner in self.lineage() if name in owner.operations), None)

    def overloads(self, name: str) -> list[Operation]:
        """Ecore lets operations share a name. All but the first are kept under `name(Types)`."""
        keys = (key for owner in self.lineage() for key in owner.operations if key.partition("(")[0] == name)
        return [found for key in dict.fromkeys(keys) if (found := self.operation(key))]

    def overload_name(self, name: str, types: list[Type]) -> str:
        """The name under which an operation with these parameter types is kept."""
        others = self.overloads(name)
        same = (each.name for each in others if [declared for _, declared in each.parameters] == types)
        return next(same, f"{name}({', '.join(map(str, types))})" if others else name)


@dataclass
class Model:
    name: str
    classes: dict[str, Class] = field(default_factory=dict)
    enums: dict[str, EnumType] = field(default_factory=dict)
    aliases: dict[str, Type] = field(default_factory=dict)  # further type names, such as Ecore's data types

    def find_type(self, path: list[str]) -> Type | None:
        """The type with this name. Leading package names count only where the model has them."""
        for start in range(len(path)):
            name = "::".join(path[start:])
            if found := self.classes.get(name) or self.enums.get(name) or self.aliases.get(name):
                return found
        return None


class World(Protocol):
    """The objects that an expression is evaluated on. An object is any hashable Python value."""

    def class_of(self, instance: Any) -> Class: ...

    def name_of(self, instance: Any) -> str: ...

    def read(self, instance: Any, feature: Feature) -> Value: ...

    def instances(self, of: Class) -> Iterable[Any]: ...


class ContainmentWorld(World, Protocol):
    """A world whose objects contain each other, for `oclContainer()` and `oclContents()`."""

    def container_of(self, instance: Any) -> Any: ...

    def contents_of(self, instance: Any) -> Iterable[Any]: ...
