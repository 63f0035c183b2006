"""Objects and links, and the changes that statements make to them."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.values import Value, key
from pipeproof.usefiles.journal import Journal
from pipeproof.usefiles.model import Association, End, StateMachine, UseClass, UseModel

NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")

Qualifiers: TypeAlias = tuple[tuple[Value, ...], ...]  # for each end; empty without any qualifier


class StatementError(PipeproofError):
    """A statement that compiled cannot be carried out. It is taken back, unless it `keeps_changes`."""

    keeps_changes = False


@dataclass(eq=False, slots=True)
class Object:
    """`slots` holds the attributes that were set, and `links` the links in which it stands at each end."""

    cls: UseClass
    name: str
    position: Position | None = field(default=None, repr=False)  # of the command that created it
    slots: dict[str, Value] = field(default_factory=dict, repr=False)
    links: dict[End, dict[Link, None]] = field(default_factory=dict, repr=False)
    link: Link | None = field(default=None, repr=False)  # of an association class


@dataclass(eq=False, slots=True)
class Link:
    association: Association
    objects: tuple[Object, ...]
    qualifiers: Qualifiers = ()
    serial: int = 0  # the order of insertion
    instance: Object | None = None  # of an association class

    @property
    def cls(self) -> UseClass:
        return self.association.cls

    @property
    def name(self) -> str:
        return "_".join([*(each.name for each in self.objects), self.association.name])


def _identity(objects: tuple[Object, ...], qualifiers: Qualifiers) -> Hashable:
    return (objects, *(tuple(map(key, each)) for each in qualifiers)) if qualifiers else objects


def listed(objects: Iterable[Object]) -> str:
    return f"({','.join(each.name for each in objects)})"


class State:
    """`objects`, by name, and each association's `links` are in the order of their creation."""

    def __init__(self, model: UseModel) -> None:
        self.model = model
        self.journal = Journal()
        self.objects: dict[str, Object] = {}
        self.extents: dict[UseClass, dict[Object, None]] = defaultdict(dict)  # without subclasses
        self.links: dict[Association, dict[Hashable, Link]] = defaultdict(dict)
        self.protocol_states: dict[tuple[Object, StateMachine], str] = {}
        self._numbers: dict[str, int] = {}
        self._serials = itertools.count()

    def exists(self, instance: Object) -> bool:
        return self.objects.get(instance.name) is instance

    def fresh_name(self, cls: UseClass) -> str:
        number = self._numbers.get(cls.name, 0) + 1
        while f"{cls.name}{number}" in self.objects:
            number += 1
        self.journal.write(self._numbers, cls.name, number)
        return f"{cls.name}{number}"

    def create(self, cls: UseClass, name: str, position: Position | None = None) -> Object:
        if cls.is_abstract:
            raise StatementError(f"The abstract class `{cls}' cannot be instantiated.")
        if name in self.objects:
            raise StatementError(f"An object with name `{name}' already exists.")
        if not NAME.fullmatch(name):
            raise StatementError(f"`{name}' is not a valid object name.")
        instance = Object(cls, name, position)
        self.journal.write(self.objects, name, instance)
        self.journal.write(self.extents[cls], instance, None)
        for owner in cls.ancestry:
            for machine in owner.machines:
                self.journal.write(self.protocol_states, (instance, machine), machine.start)
        return instance

    def destroy(self, instance: Object) -> None:
        """Its links go with it, and so do their link objects and, in turn, their links."""
        pending = [instance]
        while pending:
            doomed = pending.pop()
            if not self.exists(doomed):
                continue
            self.journal.remove(self.objects, doomed.name)
            self.journal.remove(self.extents[doomed.cls], doomed)
            attached = [link for links in doomed.links.values() for link in links]
            for link in dict.fromkeys([*attached, *([doomed.link] if doomed.link else [])]):
                self._unlink(link)
                pending += [link.instance] if link.instance else []

    def find_link(
        self, association: Association, objects: tuple[Object, ...], qualifiers: Qualifiers = ()
    ) -> Link | None:
        return self.links[association].get(_identity(objects, qualifiers))

    def insert(
        self,
        association: Association,
        objects: tuple[Object, ...],
        qualifiers: Qualifiers = (),
        instance: Object | None = None,
    ) -> Link:
        self._check_insertion(association, objects, qualifiers)
        link = Link(association, objects, qualifiers, next(self._serials), instance)
        if instance:
            instance.link = link
        self.journal.write(self.links[association], _identity(objects, qualifiers), link)
        for end, each in zip(association.ends, objects, strict=True):
            self.journal.write(each.links.setdefault(end, {}), link, None)
        return link

    def _check_insertion(
        self, association: Association, objects: tuple[Object, ...], qualifiers: Qualifiers
    ) -> None:
        if association.derived_end:
            raise StatementError(f"The links of `{association.name}' are derived and cannot be inserted.")
        if self.find_link(association, objects, qualifiers):
            raise StatementError(f"Link `{association.name}' between {listed(objects)} already exists.")
        for relative in _relatives(association) if association.has_objects else ():
            if self.find_link(relative, objects, qualifiers):
                raise StatementError(f"A link object of `{relative.name}' already joins {listed(objects)}.")
        for special in association.specials:
            narrower = [special.association.ends[index] for index in special.order]
            if special.how in ("redefines", "refines") and _applies(association.ends, narrower, objects):
                raise StatementError(
                    f"The link `{association.name}' between {listed(objects)} is invalid, "
                    f"because the association is redefined by `{special.association.name}'."
                )

    def delete(
        self, association: Association, objects: tuple[Object, ...], qualifiers: Qualifiers = ()
    ) -> None:
        link = self.find_link(association, objects, qualifiers)
        if link is None:
            raise StatementError(f"Link `{association.name}' between {listed(objects)} does not exist.")
        self._unlink(link)
        if link.instance:
            self.destroy(link.instance)

    def _unlink(self, link: Link) -> None:
        if self.find_link(link.association, link.objects, link.qualifiers) is link:
            self.journal.remove(self.links[link.association], _identity(link.objects, link.qualifiers))
            for end, each in zip(link.association.ends, link.objects, strict=True):
                self.journal.remove(each.links[end], link)


def _relatives(association: Association) -> list[Association]:
    parents = [each.association for each in association.cls.ancestry[1:] if each.association]
    return [*parents, *(each.association for each in association.specials if each.how == "inherits")]


def _applies(ends: Sequence[End], narrower: Sequence[End], objects: Sequence[Object]) -> bool:
    """Whether some object is of a class for which a redefinition takes over."""
    triples = zip(ends, narrower, objects, strict=True)
    return any(new.cls is not old.cls and new.cls in each.cls.ancestry for old, new, each in triples)
