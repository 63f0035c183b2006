"""Record models as the catalog sees them: stored text, named elements, and views."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pipeproof.streams import records
from pipeproof.streams.catalog.entries import Element
from pipeproof.streams.records import Attribute, RecordClass, RecordModel


@lru_cache(maxsize=256)
def loaded(document: str) -> RecordModel:
    return records.loads(document)


def declarer(model: RecordModel, cls: RecordClass, attribute: Attribute) -> str:
    """The most general class that has the attribute."""
    ancestors = (model.class_named.get(name) for name in reversed(cls.ancestors))
    return next((each.name for each in ancestors if each and each.attribute(attribute.name)), cls.name)


def element_name(model: RecordModel, cls: RecordClass, attribute: Attribute) -> str:
    return f"{declarer(model, cls, attribute)}.{attribute.name}"


def elements_of(model: RecordModel, name: str, version: int) -> Iterator[Element]:
    def element(own_name: str, kind: Any, detail: str, part: Any) -> Element:
        return Element(name, version, own_name, kind, detail, part.definition, part.tags)

    yield element("", "model", f"record {model.root}", model)
    for cls in model.classes:
        yield element(cls.name, "class", " ".join(f"< {each}" for each in cls.ancestors), cls)
        for each in cls.attributes:
            if declarer(model, cls, each) == cls.name:
                yield element(
                    f"{cls.name}.{each.name}", "attribute", f"{each.type} [{each.multiplicity}]", each
                )
    for enumeration in model.enumerations:
        yield element(enumeration.name, "enumeration", ", ".join(enumeration.literals), enumeration)
    for rule in model.rules:
        yield element(rule.id, "rule", rule.expression, rule)


def annotated(model: RecordModel, elements: Iterable[Element]) -> RecordModel:
    """The model with these definitions and tags in place of its own."""
    named = {each.name: each for each in elements}

    def noted(part: Any, name: str, **changes: Any) -> Any:
        return replace(part, definition=named[name].definition, tags=named[name].tags, **changes)

    def noted_class(cls: RecordClass) -> Any:
        attributes = tuple(noted(each, element_name(model, cls, each)) for each in cls.attributes)
        return noted(cls, cls.name, attributes=attributes)

    result: RecordModel = noted(
        model,
        "",
        classes=tuple(map(noted_class, model.classes)),
        enumerations=tuple(noted(each, each.name) for each in model.enumerations),
        rules=tuple(noted(each, each.id) for each in model.rules),
    )
    return result


def paths_meant(model: RecordModel, name: str) -> list[str]:
    """An attribute is named by its path from the root, or as `Class.attribute`."""
    places = model.places()
    if any(place.path == name for place in places):
        return [name]
    owner, _, attribute = name.partition(".")
    return [each.path for each in places if each.attribute.name == attribute and each.owner.is_kind_of(owner)]


def pinned(model: RecordModel, names: Sequence[str]) -> list[str]:
    """The leaves that a view reads. They are spelled out, so that a later attribute never joins by itself."""
    paths = [path for name in names for path in paths_meant(model, name) or [name]]
    view = records.subset(model, paths) if paths else model
    return list(dict.fromkeys(place.path for place in view.places() if place.is_leaf))


def view_of(contract: RecordModel, paths: Sequence[str] | None, consumer: str) -> RecordModel:
    return contract if paths is None else records.subset(contract, paths, f"{contract.name}_{consumer}")
