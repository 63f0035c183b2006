"""The state as OCL sees it, now or before an operation."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from pipeproof.ocl import values
from pipeproof.ocl.limits import EvaluationError, check_collection_size
from pipeproof.ocl.model import Class, Feature
from pipeproof.ocl.types import CollectionType, Type
from pipeproof.ocl.values import Composite, TupleValue, Value, equal, format_value, make_collection
from pipeproof.usefiles.journal import Snapshot
from pipeproof.usefiles.model import Association, End, Participant, Role, StateMachine, UseClass
from pipeproof.usefiles.state import Link, Object, State

if TYPE_CHECKING:
    from pipeproof.ocl.interpreter import Interpreter


class MultiplicityError(EvaluationError):
    """An end that allows one object has several, so a navigation to it has no value."""


@dataclass(frozen=True)
class DataValue(Composite):
    """A value of a data type. Two are equal if their attributes are."""

    cls: UseClass
    content: TupleValue = field(repr=False)

    def contents(self) -> Iterable[Value]:
        return self.content.contents()


class UseWorld:
    """With a `snapshot` it shows the past. Derived ends are evaluated by `interpreter`."""

    interpreter: Interpreter

    def __init__(self, state: State) -> None:
        self.state = state
        self.snapshot: Snapshot | None = None

    def _get(self, target: dict[Any, Any], key: Any) -> Any:
        return self.snapshot.get(target, key) if self.snapshot else target.get(key)

    def _whole(self, target: dict[Any, Any]) -> Mapping[Any, Any]:
        return self.snapshot.whole(target) if self.snapshot else target

    class_of: Callable[[Any], UseClass] = attrgetter("cls")

    def name_of(self, instance: Object | Link | DataValue) -> str:
        if not isinstance(instance, DataValue):
            return instance.name
        parts = (
            f"{name}={format_value(part, self)}" for name, part in sorted(instance.content.parts.items())
        )
        return f"{instance.cls}{{{', '.join(parts)}}}"

    def object_named(self, name: str) -> Object | None:
        return cast(Object | None, self._get(self.state.objects, name))

    def state_of(self, instance: Object, machine: StateMachine) -> str | None:
        return cast(str | None, self._get(self.state.protocol_states, (instance, machine)))

    def instances(self, of: Class) -> list[Any]:
        assert isinstance(of, UseClass)
        if of.association and not of.has_objects:
            return self.links(of.association)
        extents = self.state.extents
        return [each for cls in extents if of in cls.ancestry for each in self._whole(extents[cls])]

    def read(self, instance: Object | Link | DataValue, feature: Feature) -> Value:
        if isinstance(instance, DataValue):
            return instance.content.parts.get(feature.name)
        if isinstance(feature, Participant):
            link = instance if isinstance(instance, Link) else instance.link
            assert link
            return link.objects[_index_in(link.association, feature.end)]
        assert isinstance(instance, Object)
        if isinstance(feature, Role):
            return self.navigate(instance, feature.sources[0], feature.target, feature.type)
        if not self.exists(instance):
            return None
        value = self._get(instance.slots, feature.name)
        return None if value.__class__ is Object and not self.exists(value) else value

    def exists(self, instance: Object) -> bool:
        return self._get(self.state.objects, instance.name) is instance

    def navigate(
        self,
        instance: Object,
        source: End,
        target: End | None,
        result: Type,
        qualifiers: Sequence[Value] = (),
    ) -> Value:
        links = self.links_at(instance, source)
        if qualifiers:
            links = [each for each in links if all(map(equal, each.qualifiers[source.index], qualifiers))]
        found = [link.objects[target.index] if target else link.instance for link in links]
        if isinstance(result, CollectionType):
            return make_collection(result.kind, found)
        if len(found) > 1 and len(distinct := set(found)) > 1:
            role = target.role if target else source.association.name
            raise MultiplicityError(
                f"{instance.name} has {len(distinct)} objects at the end {role!r}, which allows one"
            )
        return found[0] if found else None

    def links_at(self, instance: Object, end: End, without: Collection[str] = ()) -> list[Link]:
        """The links with an object at an end. Those of special associations come in this one's shape."""
        found = [] if end.association.is_union else self._own_links_at(instance, end)
        for special, order in _included(end.association, without):
            own = self._own_links_at(instance, special.ends[order[end.index]])
            found += [_reordered(link, end.association, order) for link in own]
        return sorted(found, key=attrgetter("serial")) if len(found) > 1 else found

    def _own_links_at(self, instance: Object, end: End) -> list[Link]:
        derived = end.association.derived_end
        if derived is None:
            links = instance.links.get(end)
            return list(self._whole(links)) if links is not None else []
        if end.cls not in instance.cls.ancestry:
            return []
        if end is not derived and len(end.association.ends) == 2:
            return list(self._derive(derived, (instance,)))
        return [link for link in self._own_links(end.association) if link.objects[end.index] is instance]

    def links(self, association: Association) -> list[Link]:
        """All links, also the derived ones and those of special associations."""
        found = [] if association.is_union else self._own_links(association)
        for special, order in _included(association, ()):
            found += [_reordered(link, association, order) for link in self._own_links(special)]
        return list({link.objects: link for link in found}.values()) if association.is_union else found

    def _own_links(self, association: Association) -> list[Link]:
        derived, memory = association.derived_end, self.interpreter.memory
        if derived is None:
            return list(self._whole(self.state.links[association]).values())
        if association not in memory:
            found: list[Link] = []
            for others in itertools.product(*(self.instances(end.cls) for end in derived.others)):
                found += self._derive(derived, others)
                check_collection_size(len(found))
            memory[association] = found
        return list(memory[association])

    def _derive(self, end: End, others: tuple[Object, ...]) -> Iterator[Link]:
        assert end.derivation
        with self.interpreter.deeper(end.role, end.position):
            value = self.interpreter.evaluate(
                end.derivation, dict(zip(end.derivation_variables, others, strict=True))
            )
        for each in dict.fromkeys(value.items if isinstance(value, values.Collection) else [value]):
            if each is not None:
                objects = (*others[: end.index], each, *others[end.index :])
                yield Link(end.association, objects, tuple(() for _ in objects))


def _included(
    association: Association, without: Collection[str]
) -> list[tuple[Association, tuple[int, ...]]]:
    """The special associations whose links count as this one's. Subsets do only for a union."""
    if not association.specials:
        return []
    left_out = {*without, *([] if association.is_union else ["subsets"])}
    chosen = (
        each for each in association.specials if each.how not in left_out and not each.association.is_union
    )
    return list(dict.fromkeys((each.association, each.order) for each in chosen))


def _reordered(link: Link, general: Association, order: tuple[int, ...]) -> Link:
    qualifiers = tuple(link.qualifiers[index] if link.qualifiers else () for index in order)
    return Link(
        general, tuple(link.objects[index] for index in order), qualifiers, link.serial, link.instance
    )


def _index_in(association: Association, end: End) -> int:
    """Where a link of this association has the object for an end of a more general one."""
    orders = (each.order for each in end.association.specials if each.association is association)
    return next((order[end.index] for order in orders), end.index)
