"""What every record model must meet, wherever it came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.streams.records.model import MOST_PLACES, PRIMITIVES, Attribute, RecordClass, RecordModel


def check_structure(model: RecordModel, position: Position) -> None:
    raise_all([PipeproofError(fault, position) for fault in _faults(model)])
    if len(model.places()) > MOST_PLACES:
        raise PipeproofError(f"a record would have more than {MOST_PLACES:,} nested attributes", position)


def _faults(model: RecordModel) -> Iterator[str]:
    types = [*PRIMITIVES, *(each.name for each in model.classes), *(each.name for each in model.enumerations)]
    yield from _bad_names("type", types)
    yield from _bad_names("rule", (rule.id for rule in model.rules))
    if model.root not in model.class_named or model.class_named[model.root].is_abstract:
        yield f"the record {model.root!r} is no concrete class"
    for enumeration in model.enumerations:
        yield from _bad_names(f"literal of {enumeration.name}", enumeration.literals)
        if not enumeration.literals:
            yield f"{enumeration.name} has no literal"
    for cls in model.classes:
        yield from _bad_names(f"attribute of {cls.name}", (each.name for each in cls.attributes))
        yield from _inheritance_faults(model, cls)
        for attribute in cls.attributes:
            if fault := _attribute_fault(model, attribute, types):
                yield f"{cls.name}.{attribute.name} {fault}"
    for rule in model.rules:
        if rule.context not in model.class_named:
            yield f"the rule {rule.id} is of no class"


def _bad_names(what: str, names: Iterable[str]) -> Iterator[str]:
    for name, count in Counter(names).items():
        if not name:
            yield f"one {what} has no name"
        elif count > 1:
            yield f"more than one {what} is called {name!r}"


def _inheritance_faults(model: RecordModel, cls: RecordClass) -> Iterator[str]:
    for name in cls.ancestors:
        parent = model.class_named.get(name)
        if parent is None or parent is cls or not set(parent.ancestors) < set(cls.ancestors):
            yield f"{cls.name} cannot inherit from {name!r}"
        elif not set(parent.attributes) <= set(cls.attributes):
            yield f"{cls.name} lacks attributes of {name}"


def _attribute_fault(model: RecordModel, attribute: Attribute, types: list[str]) -> str | None:
    upper, nested = attribute.upper, model.variants(attribute.type)
    if attribute.type not in types:
        return f"has the unknown type {attribute.type!r}"
    if attribute.name in ("$type", "$place"):
        return "has a reserved name"
    if attribute.lower < 0 or (upper is not None and upper < max(attribute.lower, 1)):
        return f"cannot have the multiplicity {attribute.lower}..{upper}"
    if attribute.type in model.class_named and not nested:
        return f"can hold nothing: {attribute.type} is abstract, and has no concrete subclass"
    if attribute.opposite and (not nested or any(each.attribute(attribute.opposite) for each in nested)):
        return f"cannot have the opposite {attribute.opposite!r}"
    return None
