"""What a `.use` file declares, beyond the classes and features that OCL knows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, cast

from pipeproof.errors import Position
from pipeproof.ocl.model import Class, Feature, Model, Operation
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import CollectionType, Kind, Type

if TYPE_CHECKING:
    from pipeproof.usefiles.statements import Statement

ConditionKind = Literal["pre", "post"]


@dataclass(eq=False)
class Condition:
    name: str
    body: Expression
    text: str


@dataclass(eq=False)
class UseOperation(Operation):
    """A query has a `body`, a procedure has `statements`, and one with neither is entered with `!openter`."""

    owner: str = ""
    is_query: bool = False
    is_procedure: bool = False
    statements: Statement | None = None
    conditions: dict[ConditionKind, list[Condition]] = field(default_factory=lambda: {"pre": [], "post": []})
    text: str = ""  # of the body

    def __str__(self) -> str:
        return f"{self.owner}::{self.name}"


@dataclass(eq=False)
class Transition:
    source: str
    target: str
    trigger: str
    guard: Expression | None = None
    postcondition: Expression | None = None


@dataclass(eq=False)
class StateMachine:
    """A protocol: it says in which states an operation may be called."""

    name: str
    states: dict[str, Expression | None] = field(default_factory=dict)  # with their invariants
    start: str = ""
    transitions: list[Transition] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class UseClass(Class):
    """A class, a data type, or the type of an association's links. `features` also holds the roles."""

    keyword: str = "class"
    attributes: dict[str, Feature] = field(default_factory=dict)
    association: Association | None = None
    constructor: UseOperation | None = None
    machines: list[StateMachine] = field(default_factory=list)
    position: Position | None = None
    # The lineage, once the hierarchy is complete. Each statement asks for it.
    ancestry: list[UseClass] = field(default_factory=list)

    @property
    def has_objects(self) -> bool:
        return self.keyword in ("class", "associationclass")

    def lineage(self) -> list[Class]:
        return cast(list[Class], self.ancestry) or super().lineage()

    def attribute(self, name: str) -> Feature | None:
        for owner in self.ancestry:
            if name in owner.attributes:
                return owner.attributes[name]
        return None

    def all_attributes(self) -> Iterator[Feature]:
        """The inherited ones first."""
        for owner in reversed(self.ancestry):
            yield from owner.attributes.values()

    def feature(self, name: str) -> Feature | None:
        return self.attribute(name) or super().feature(name)

    def operation(self, name: str) -> UseOperation | None:
        return cast(UseOperation | None, super().operation(name))

    def all_machines(self) -> list[StateMachine]:
        return [machine for owner in self.ancestry for machine in owner.machines]


@dataclass(frozen=True)
class Multiplicity:
    ranges: tuple[tuple[int, int | None], ...]  # None stands for `*`

    @property
    def is_many(self) -> bool:
        return any(upper is None or upper > 1 for _, upper in self.ranges)

    def allows(self, count: int) -> bool:
        return any(lower <= count and (upper is None or count <= upper) for lower, upper in self.ranges)

    def __str__(self) -> str:
        spelled = (
            str(low) if low == up else f"{low}..{'*' if up is None else up}" for low, up in self.ranges
        )
        return ",".join("*" if each == "0..*" else each for each in spelled)


@dataclass(eq=False, repr=False)
class End:
    association: Association
    index: int
    cls: UseClass
    role: str
    multiplicity: Multiplicity
    is_ordered: bool = False
    is_union: bool = False
    qualifiers: list[tuple[str, Type]] = field(default_factory=list)
    is_derived: bool = False
    derivation: Expression | None = None
    derivation_variables: list[str] = field(default_factory=list)  # one for each other end
    subsets: list[End] = field(default_factory=list)
    is_redefining: bool = False
    redefines: list[End] = field(default_factory=list)
    position: Position | None = None

    @property
    def others(self) -> list[End]:
        return [end for end in self.association.ends if end is not self]


@dataclass(frozen=True)
class Special:
    """An association that specializes another. `order[i]` is its end that stands for the other's end `i`."""

    association: Association
    order: tuple[int, ...]
    how: Literal["inherits", "redefines", "refines", "subsets"]


@dataclass(eq=False, repr=False)
class Association:
    name: str
    keyword: str  # association, aggregation or composition
    cls: UseClass  # of its links
    ends: list[End] = field(default_factory=list)
    specials: list[Special] = field(default_factory=list)  # direct or not
    position: Position | None = None

    @property
    def has_objects(self) -> bool:
        return self.cls.has_objects

    @property
    def is_whole_part(self) -> bool:
        return self.keyword != "association" and len(self.ends) == 2

    @property
    def derived_end(self) -> End | None:
        return next((end for end in self.ends if end.is_derived), None)

    @property
    def is_union(self) -> bool:
        return any(end.is_union for end in self.ends)

    @property
    def is_qualified(self) -> bool:
        return any(end.qualifiers for end in self.ends)


@dataclass(eq=False, kw_only=True)
class Role(Feature):
    """From one of the `sources` to the objects at `target` or, without one, to the link objects."""

    sources: list[End]
    target: End | None


@dataclass(eq=False, kw_only=True)
class Participant(Feature):
    """From a link to the object at one of its ends."""

    end: End


def role_type(source: End, target: End | None, with_qualifiers: bool = False) -> Type:
    association = source.association
    element = target.cls if target else association.cls
    far = target or source.others[0]
    repeats = source.qualifiers or (target and target.qualifiers and target.multiplicity.is_many)
    if repeats and not with_qualifiers:
        return CollectionType(Kind.SEQUENCE if far.is_ordered else Kind.BAG, element)
    if len(association.ends) == 2 and not far.multiplicity.is_many:
        return element
    is_ordered = far.is_ordered and (target is not None or len(association.ends) == 2)
    return CollectionType(Kind.ORDERED_SET if is_ordered else Kind.SET, element)


@dataclass(eq=False)
class Invariant:
    name: str
    context: UseClass
    variables: list[str]  # each ranges over all instances
    body: Expression
    text: str
    is_existential: bool = False
    is_loaded: bool = False  # from a file of its own
    is_active: bool = True
    is_negated: bool = False

    def __str__(self) -> str:
        return f"{self.context}::{self.name}"


@dataclass
class UseModel(Model):
    """`aliases` holds the imported names of the form `Model#Name`, and the types of plain links."""

    associations: dict[str, Association] = field(default_factory=dict)
    invariants: dict[str, Invariant] = field(default_factory=dict)  # by `Class::name`
    # The classes that can have objects here: the model's own, and all that were imported under any name.
    all_classes: list[UseClass] = field(default_factory=list)
