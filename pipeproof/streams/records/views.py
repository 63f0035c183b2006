"""A consumer view: the part of a contract that one consumer reads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.streams.records.model import RecordClass, RecordModel, Rule
from pipeproof.streams.records.rules import attributes_read, compile_rule


def subset(model: RecordModel, paths: Iterable[str], name: str | None = None) -> RecordModel:
    """A path to a nested class takes all that is under it. A rule stays if all that it reads does."""
    kept = _attributes(model, list(paths))
    classes = [
        replace(cls, attributes=tuple(each for each in cls.attributes if (cls.name, each.name) in kept))
        for cls in model.classes
    ]
    held = [each for each in classes if each.name == model.root]
    for cls in held:  # grows
        types = [each.type for each in cls.attributes]
        held += [each for each in classes if each not in held and any(map(each.is_kind_of, types))]
    named = {name for cls in held for name in (cls.name, *cls.ancestors)}
    classes = [cls if cls in held else replace(cls, is_abstract=True) for cls in classes if cls.name in named]
    used = {each.type for cls in classes for each in cls.attributes}
    view = replace(
        model,
        name=name or model.name,
        classes=tuple(classes),
        enumerations=tuple(each for each in model.enumerations if each.name in used),
        rules=(),
        contract=model.contract or model,
    )
    return replace(view, rules=tuple(rule for rule in model.rules if _applies(rule, model, view, kept)))


def _attributes(model: RecordModel, paths: list[str]) -> set[tuple[str, str]]:
    places = model.places()
    known = [each.path for each in places]
    unknown = [each for each in paths if each not in known]
    raise_all(
        [
            PipeproofError(f"{model.name} has no attribute {each!r}", hint=did_you_mean(each, known))
            for each in unknown
        ]
    )
    if not paths:
        raise PipeproofError("a view needs at least one attribute")
    holders = {each.path for each in places if each.attribute.type in model.class_named}
    kept: set[tuple[str, str]] = set()
    for place in places:
        is_inside = any(path in holders and place.path.startswith(f"{path}.") for path in paths)
        is_above = place.path in holders and any(path.startswith(f"{place.path}.") for path in paths)
        if place.path in paths or is_inside or is_above:
            kept |= {
                (cls.name, place.attribute.name) for cls in _sharing(model, place.owner, place.attribute.name)
            }
    return kept


def _sharing(model: RecordModel, owner: RecordClass, name: str) -> list[RecordClass]:
    """The classes of one family that have an attribute. They keep it or lose it together."""
    family = {owner.name, *owner.ancestors}
    return [cls for cls in model.classes if cls.attribute(name) and family & {cls.name, *cls.ancestors}]


def _applies(rule: Rule, model: RecordModel, view: RecordModel, kept: set[tuple[str, str]]) -> bool:
    if not view.variants(rule.context) or not attributes_read(model, rule) <= kept:
        return False
    try:
        compile_rule(view, rule)
    except PipeproofError:  # it names a class or an enumeration that the view lacks
        return False
    return True
