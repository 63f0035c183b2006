"""The structural half of `check`: multiplicities, subsets, and wholes and parts."""

from __future__ import annotations

import graphlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeproof.ocl.values import format_value, key
from pipeproof.usefiles.model import Association, End
from pipeproof.usefiles.state import Link, Object, listed
from pipeproof.usefiles.world import UseWorld

_MAX_COMBINATIONS_SHOWN = 100  # of an n-ary association, which can lack a link for each of very many


def violations(world: UseWorld) -> Iterator[str]:
    """Each is a paragraph whose further lines are indented."""
    associations = sorted(world.state.model.associations.values(), key=lambda each: each.name)
    yield from _whole_part(world, associations)
    for association in associations:
        for end in reversed(association.ends):
            yield from _binary(world, end) if len(association.ends) == 2 else _nary(world, end)
        yield from _subsets(world, association)


def _violation(end: End, subject: str, count: int, qualifier: str = "") -> str:
    return (
        f"Multiplicity constraint violation in association `{end.association.name}':\n"
        f"  {subject} connected to {count} object{'' if count == 1 else 's'} of class `{end.cls}'\n"
        f"  at association end `{end.role}'{qualifier} "
        f"but the multiplicity is specified as `{end.multiplicity}'."
    )


def _binary(world: UseWorld, end: End) -> Iterator[str]:
    if end.multiplicity.ranges == ((0, None),):
        return
    [source] = end.others
    for instance in world.instances(source.cls):
        groups: dict[tuple[object, ...], list[Link]] = defaultdict(list)
        for link in world.links_at(instance, source, without=["refines"]):
            groups[tuple(map(key, link.qualifiers[source.index])) if source.qualifiers else ()].append(link)
        for qualifier, links in groups.items() or [((), [])]:
            count = len(links) if end.qualifiers else len({link.objects[end.index] for link in links})
            if not end.multiplicity.allows(count):
                values = links[0].qualifiers[source.index] if qualifier else ()
                shown = ", ".join(format_value(each, world) for each in values)
                subject = f"Object `{instance.name}' of class `{instance.cls}' is"
                yield _violation(end, subject, count, shown and f" with the qualifier value [{shown}]")


def _nary(world: UseWorld, end: End) -> Iterator[str]:
    """Every combination of objects at the other ends must have an allowed number at this one."""
    others = end.others
    counts = Counter(
        tuple(link.objects[each.index] for each in others) for link in world.links(end.association)
    )
    wrong = [objects for objects, count in counts.items() if not end.multiplicity.allows(count)]
    if not end.multiplicity.allows(0):
        combinations = itertools.product(*(world.instances(each.cls) for each in others))
        wrong += itertools.islice(
            (each for each in combinations if each not in counts), _MAX_COMBINATIONS_SHOWN
        )
    for objects in wrong:
        yield _violation(end, f"Objects `{', '.join(each.name for each in objects)}' are", counts[objects])


def _subsets(world: UseWorld, association: Association) -> Iterator[str]:
    specials = [each for each in association.specials if each.how == "subsets"]
    if association.is_union or not specials:
        return
    present = {link.objects for link in world.links(association)}
    for special in specials:
        for link in world.links(special.association):
            if tuple(link.objects[index] for index in special.order) not in present:
                yield (
                    f"Constraint 'subsets' is violated in association `{special.association.name}':\n"
                    f"  The link {listed(link.objects)} is missing in `{association.name}'."
                )


def _whole_part(world: UseWorld, associations: list[Association]) -> Iterator[str]:
    wholes: dict[Object, list[Object]] = defaultdict(list)
    owners: dict[Object, list[Link]] = defaultdict(list)
    for association in (each for each in associations if each.is_whole_part):
        for link in world.state.links[association].values():
            whole, part = link.objects
            wholes[part].append(whole)
            if association.keyword == "composition":
                owners[part].append(link)
    for part, (first, *others) in owners.items():
        if second := next((each for each in others if not _is_same_ownership(first, each)), None):
            names = f"object `{first.objects[0].name}' and object `{second.objects[0].name}'"
            yield f"Error: Object `{part.name}' is shared by {names}."
    try:
        graphlib.TopologicalSorter(wholes).prepare()
    except graphlib.CycleError as error:
        yield f"Error: There is a cycle in the part-whole hierarchy: {listed(error.args[1])}."


def _is_same_ownership(one: Link, other: Link) -> bool:
    """A link of a subset repeats that of the wider association."""
    pairs = [(one.association, other.association), (other.association, one.association)]
    is_related = any(each.association is special for general, special in pairs for each in general.specials)
    return is_related and one.objects[0] is other.objects[0]


def _wholes(part: Object, keywords: tuple[str, ...]) -> Iterator[Object]:
    for end, links in part.links.items():
        if end.index == 1 and end.association.is_whole_part and end.association.keyword in keywords:
            yield from (link.objects[0] for link in links)


def insertion_warnings(link: Link) -> Iterator[str]:
    whole, part = link.objects
    if link.association.keyword == "composition" and any(
        each is not whole for each in _wholes(part, ("composition",))
    ):
        yield (
            f"Insert has resulted in two aggregates for object `{part.name}'. "
            f"Object `{part.name}' is already component of another object."
        )
    if whole is part:
        yield f"Object `{part.name}' cannot be a part of itself."
    elif any(end.index == 0 and links and end.association.is_whole_part for end, links in part.links.items()):
        pending, seen = [whole], {whole}
        while pending and part not in seen:
            fresh = set(_wholes(pending.pop(), ("aggregation", "composition"))) - seen
            seen |= fresh
            pending += fresh
        if part in seen:
            yield f"Insert has resulted in a cycle in the part-whole hierarchy, through `{part.name}'."
