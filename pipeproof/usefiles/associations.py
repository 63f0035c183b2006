"""Association ends: their roles, and how they subset and redefine each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from lark import Token

from pipeproof.errors import PipeproofError
from pipeproof.ocl.parser import Node
from pipeproof.ocl.types import CollectionType, Type
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.model import (
    Association,
    End,
    Multiplicity,
    Participant,
    Role,
    Special,
    UseClass,
    UseModel,
    role_type,
)


class EndReader:
    """Declares ends. The steps in `relations` and `derivations` need all roles to be known."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._error = declarations.error
        self.relations: list[Callable[[], None]] = []
        self.derivations: list[Callable[[], None]] = []

    def declare(self, association: Association, node: Node | None) -> None:
        parents = [each.association for each in association.cls.ancestry[1:] if each.association]
        for end in node.children if node else []:
            self._end(association, *end.children)
        if node is None and parents:
            ends = parents[0].ends
            association.ends = [
                replace(end, association=association, subsets=[], redefines=[]) for end in ends
            ]
        ends = association.ends
        if not ends:
            raise PipeproofError(f"{association.name} has no ends", association.position)
        if len(ends) > 2 and association.is_qualified:
            raise PipeproofError(
                "only an association with two ends can have a qualifier", association.position
            )
        if sum(end.is_derived for end in ends) > 1:
            raise PipeproofError("only one end of an association can be derived", association.position)
        for parent in parents:
            if not _narrows(association, parent, tuple(range(len(ends)))):
                message = f"the ends of {association.name} do not fit those of {parent.name}"
                raise PipeproofError(message, association.position)

    def _end(
        self, association: Association, token: Token, bounds: Node, role: Token | None, *properties: Node
    ) -> None:
        declarations = self._declarations
        cls = declarations.types.class_named(token)
        if not cls.has_objects:
            raise self._error(f"{cls} is a {cls.keyword}: it cannot be linked", token)
        name = declarations.new_name(role) if role else _lowered(cls.name)
        end = End(association, len(association.ends), cls, name, self._multiplicity(bounds))
        end.position = declarations.source.position(role or token)
        association.ends.append(end)
        for node in properties:
            if node.data == "qualifier":
                end.qualifiers = declarations.parameters(node.children[0])
            elif node.data == "derived_end":
                end.is_derived = True
                self.derivations.append(partial(self._derive, end, *node.children))
            elif node.data in ("subsets", "redefines"):
                end.is_redefining |= node.data == "redefines"
                self.relations.append(partial(self._relate, end, node.data, node.children[0]))
            else:
                setattr(end, f"is_{node.data}", True)

    def _multiplicity(self, node: Node) -> Multiplicity:
        ranges = []
        for bounds in node.children:
            first, last = bounds.children[0], bounds.children[-1]
            if max(len(first), len(last)) > 10:
                raise self._error("this bound is too large", bounds)
            lower, upper = 0 if first == "*" else int(first), None if last == "*" else int(last)
            if upper is not None and (first == "*" or upper < lower):
                raise self._error("the lower bound is above the upper one", bounds)
            ranges.append((lower, upper))
        return Multiplicity(tuple(ranges))

    def _derive(self, end: End, parameter_list: Node | None, node: Node) -> None:
        others, conforms = end.others, self._declarations.types.conforms
        variables: list[tuple[str, Type]] = [("self", others[0].cls)]
        if parameter_list and parameter_list.children:
            variables = self._declarations.parameters(parameter_list)
        if len(variables) != len(others) or not all(
            conforms(other.cls, declared) for other, (_, declared) in zip(others, variables, strict=True)
        ):
            raise self._error("a derived end takes one parameter for each other end, of its class", node)
        value = self._declarations.expression(node, dict(variables), None, "")
        element = value.type.element if isinstance(value.type, CollectionType) else value.type
        if not conforms(element, end.cls):
            raise self._error(f"the end {end.role!r} holds {end.cls}, but this is {value.type}", node)
        end.derivation, end.derivation_variables = value, [name for name, _ in variables]

    def _relate(self, end: End, how: str, token: Token) -> None:
        """The other end is one that the classes at the opposite ends already have."""
        owners = (owner for other in end.others for owner in other.cls.ancestry)
        roles = (owner.features.get(token) for owner in owners)
        targets = (role.target for role in roles if isinstance(role, Role) and role.target)
        general = next((each for each in targets if each.association is not end.association), None)
        if general is None:
            raise self._error(f"there is no end {str(token)!r} that {end.role!r} {how}", token)
        if not _narrows(end.association, general.association, _order(end, general)):
            message = f"the ends of {end.association.name} do not fit those of {general.association.name}"
            raise self._error(message, token)
        (end.subsets if how == "subsets" else end.redefines).append(general)


def _lowered(name: str) -> str:
    return name[0].lower() + name[1:]


def _order(special: End, general: End) -> tuple[int, ...]:
    order = list(range(len(general.association.ends)))
    if special.index < len(order):
        order[general.index], order[special.index] = special.index, general.index
    return tuple(order)


def _narrows(special: Association, general: Association, order: tuple[int, ...]) -> bool:
    return len(special.ends) == len(general.ends) and all(
        end.cls in special.ends[index].cls.ancestry for end, index in zip(general.ends, order, strict=True)
    )


def add_roles(model: UseModel, association: Association) -> None:
    for end in association.ends:
        feature = Participant(end.role, end.cls, True, position=end.position, end=end)
        if association.cls.attribute(end.role):
            raise PipeproofError(f"{association.name} has an attribute and a role {end.role!r}", end.position)
        if association.has_objects:
            _add_feature(model, association.cls, feature)
        else:
            association.cls.features.setdefault(end.role, feature)
    for target in [*association.ends, *([None] if association.has_objects else [])]:
        name = target.role if target else _lowered(association.name)
        starts = [end for end in association.ends if end is not target]
        for cls in dict.fromkeys(end.cls for end in starts):
            sources = [end for end in starts if end.cls in cls.ancestry]
            position = target.position if target else association.position
            declared = role_type(sources[0], target)
            _add_feature(
                model, cls, Role(name, declared, True, position=position, sources=sources, target=target)
            )


def _add_feature(model: UseModel, cls: UseClass, role: Role | Participant) -> None:
    """No object may see two roles of one name, unless one redefines or inherits the other."""
    relatives = {owner for each in model.all_classes if cls in each.ancestry for owner in each.ancestry}
    for owner in relatives:
        other = owner.features.get(role.name)
        if isinstance(other, Role | Participant) and not _may_coexist(role, other, owner is cls):
            hint = "Name the ends with 'role'."
            raise PipeproofError(f"{cls} would have two roles called {role.name!r}", role.position, hint)
    cls.features.setdefault(role.name, role)


def _may_coexist(role: Role | Participant, other: Role | Participant, in_one_class: bool) -> bool:
    ends = [
        each.end if isinstance(each, Participant) else each.target or each.sources[0]
        for each in (role, other)
    ]
    first, second = (end.association.cls for end in ends)
    if first is second:
        return not in_one_class
    is_inherited = first in second.ancestry or second in first.ancestry
    return is_inherited or (not in_one_class and any(end.is_redefining for end in ends))


def specialize(model: UseModel) -> None:
    """Tells each association which others specialize it, and gives redefined roles their narrower types."""
    associations = list(model.associations.values())
    for association in associations:
        for general, special in list(_generals(association)):
            if special not in general.specials:
                general.specials.append(special)
            if not (
                association.has_objects or general.has_objects or general.cls in association.cls.ancestry
            ):
                association.cls.ancestry.append(general.cls)  # so that its links are kinds of the other's
    for association in associations:
        _add_refinements(association)
    for association in sorted(
        associations, key=lambda each: -sum(len(end.cls.ancestry) for end in each.ends)
    ):
        for end in association.ends:
            _narrow_roles(end)


def _generals(association: Association) -> Iterator[tuple[Association, Special]]:
    same = tuple(range(len(association.ends)))
    for parent in association.cls.ancestry[1:]:
        if parent.association and parent.has_objects:
            yield parent.association, Special(association, same, "inherits")
    for how in ("redefines", "subsets"):
        pending, seen = [(association, same)], {association}
        while pending:
            current, order = pending.pop()
            for end in current.ends:
                for general in getattr(end, how):
                    if general.association not in seen:
                        seen.add(general.association)
                        composed = tuple(order[index] for index in _order(end, general))
                        if how == "redefines" or general.association.is_union:
                            pending.append((general.association, composed))
                        yield general.association, Special(association, composed, how)


def _add_refinements(general: Association) -> None:
    """Of two associations that redefine a third, the one between narrower classes redefines the other too."""
    redefining = [each for each in general.specials if each.how == "redefines"]
    for wide in redefining:
        for narrow in redefining:
            order = tuple(narrow.order[wide.order.index(index)] for index in range(len(wide.order)))
            known = any(each.association is narrow.association for each in wide.association.specials)
            is_narrower = _narrows(narrow.association, wide.association, order)
            if is_narrower and not known and not _same_classes(narrow, wide):
                wide.association.specials.append(Special(narrow.association, order, "refines"))


def _same_classes(one: Special, other: Special) -> bool:
    pairs = zip(one.order, other.order, strict=True)
    return all(one.association.ends[mine].cls is other.association.ends[theirs].cls for mine, theirs in pairs)


def _narrow_roles(end: End) -> None:
    if len(end.association.ends) != 2:
        return
    [source], pending, seen = end.others, list(end.redefines), set()
    while pending:
        general = pending.pop()
        if general not in seen:
            seen.add(general)
            pending += general.redefines
            role = Role(general.role, role_type(source, end), True, sources=[source], target=end)
            source.cls.features.setdefault(general.role, role)
