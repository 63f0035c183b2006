"""Changes to attributes, types, multiplicities, subclasses and literals."""

from __future__ import annotations

from collections.abc import Iterator

from pipeproof.streams.catalog.compare.changes import Change
from pipeproof.streams.catalog.documents import element_name
from pipeproof.streams.records import Attribute, RecordClass, RecordModel


def structural_changes(old: RecordModel, new: RecordModel) -> Iterator[Change]:
    if old.root != new.root:
        yield Change("breaking", "type", old.root, f"is no longer the record: {new.root} is")
        yield from _class_changes(old, new, old.class_named[old.root], new.class_named[new.root])
        return
    for name in shared_types(old, new):
        if name in old.enumeration_named:
            yield from _literal_changes(old, new, name)
            continue
        before, after = ({each.name: each for each in model.variants(name)} for model in (old, new))
        for added in (each for each in after if each not in before):
            yield Change("breaking", "class", added, f"is a new kind of {name}, which a consumer cannot read")
        for cls in before.values():
            if cls.name in after:
                yield from _class_changes(old, new, cls, after[cls.name])
                continue
            yield Change("safe", "class", cls.name, f"is no longer a kind of {name} that occurs")
            for attribute in cls.attributes:
                if not any(is_kept(old, new, other, attribute.name) for other in after):
                    yield _removed(element_name(old, cls, attribute))


def shared_types(old: RecordModel, new: RecordModel) -> list[str]:
    """The classes and enumerations that the root reaches in the same way in both versions."""
    types = [old.root] if old.root == new.root else []
    for name in types:  # grows
        for cls in shared_variants(old, new, name):
            for attribute in cls.attributes:
                is_declared = attribute.type in old.class_named or attribute.type in old.enumeration_named
                if (
                    is_declared
                    and attribute.type not in types
                    and is_kept(old, new, cls.name, attribute.name)
                ):
                    types.append(attribute.type)
    return types


def shared_variants(old: RecordModel, new: RecordModel, name: str) -> list[RecordClass]:
    names = {each.name for each in new.variants(name)}
    return [each for each in old.variants(name) if each.name in names]


def is_kept(old: RecordModel, new: RecordModel, cls: str, name: str) -> bool:
    """Whether both versions have the attribute, with one type."""
    before, after = (
        model.class_named[cls].attribute(name) if cls in model.class_named else None for model in (old, new)
    )
    return bool(before and after and _type(old, before) == _type(new, after))


def _type(model: RecordModel, attribute: Attribute) -> str:
    kind = "enumeration " * (attribute.type in model.enumeration_named)
    return f"{'list of ' * attribute.is_many}{kind}{attribute.type}"


def _removed(subject: str) -> Change:
    return Change("breaking", "attribute", subject, "is removed")


def _class_changes(
    old: RecordModel, new: RecordModel, before: RecordClass, after: RecordClass
) -> Iterator[Change]:
    for was in before.attributes:
        subject, now = element_name(old, before, was), after.attribute(was.name)
        if now is None:
            yield _removed(subject)
        elif _type(old, was) != _type(new, now):
            yield Change(
                "breaking", "type", subject, f"changes its type from {_type(old, was)} to {_type(new, now)}"
            )
        else:
            yield from _multiplicity_changes(subject, was, now, was.type in old.class_named)
    for now in after.attributes:
        if not before.attribute(now.name):
            yield Change("safe", "attribute", element_name(new, after, now), "is added")


def _multiplicity_changes(subject: str, was: Attribute, now: Attribute, is_nested: bool) -> Iterator[Change]:
    def change(is_weaker: bool, description: str) -> Change:
        return Change("breaking" if is_weaker else "safe", "multiplicity", subject, description)

    if was.multiplicity != now.multiplicity:
        admits_more = was.upper is not None and (now.upper is None or now.upper > was.upper)
        is_weaker = now.lower < was.lower or admits_more
        how = "weakened" if is_weaker else "tightened"
        yield change(is_weaker, f"has its multiplicity {how} from {was.multiplicity} to {now.multiplicity}")
    if was.is_many and was.is_unique != now.is_unique and not is_nested:  # objects never repeat
        yield change(was.is_unique, "may now hold repeats" if was.is_unique else "no longer holds repeats")
    if was.is_many and was.is_ordered != now.is_ordered:
        yield change(was.is_ordered, "is no longer ordered" if was.is_ordered else "is now ordered")


def _literal_changes(old: RecordModel, new: RecordModel, name: str) -> Iterator[Change]:
    before, after = (model.enumeration_named[name].literals for model in (old, new))
    for literal in (each for each in after if each not in before):
        yield Change(
            "breaking", "literal", name, f"has the new literal {literal}, which a consumer cannot read"
        )
    for literal in (each for each in before if each not in after):
        yield Change("safe", "literal", name, f"no longer has the literal {literal}")
