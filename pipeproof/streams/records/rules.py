"""A record model as OCL sees it, and its rules as typed trees."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.model import Class, Feature, Model
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, CollectionType, EnumType, Kind, Type
from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel, Rule

# As everywhere in pipeproof's OCL, dates and times are ISO text.
OCL_TYPES: dict[str, Type] = {
    **dict.fromkeys(("string", "date", "dateTime", "time"), STRING),
    **{"integer": INTEGER, "double": REAL, "boolean": BOOLEAN},
}
_KINDS = {(kind.is_ordered, kind.is_unique): kind for kind in Kind if kind is not Kind.COLLECTION}


@lru_cache(maxsize=64)
def ocl_model(model: RecordModel) -> Model:
    classes = {each.name: Class(each.name, is_abstract=each.is_abstract) for each in model.classes}
    enums = {each.name: EnumType(each.name, each.literals) for each in model.enumerations}
    types: dict[str, Type] = {**OCL_TYPES, **classes, **enums}
    for cls in model.classes:
        classes[cls.name].superclasses = [classes[name] for name in cls.ancestors]
        for attribute in cls.attributes:
            declared = types[attribute.type]
            if attribute.is_many:
                declared = CollectionType(_KINDS[attribute.is_ordered, attribute.is_unique], declared)
            classes[cls.name].features[attribute.name] = Feature(attribute.name, declared)
    for cls, attribute in opposites(model):
        back = Feature(attribute.opposite, classes[cls.name], is_navigation=True)
        classes[attribute.type].features.setdefault(attribute.opposite, back)
    return Model(model.name, classes, enums)


def opposites(model: RecordModel) -> Iterator[tuple[RecordClass, Attribute]]:
    """The attributes that can be followed backwards, with the classes that declare them."""
    for cls in model.classes:
        for attribute in cls.attributes:
            inherited = (model.class_named[name].attribute(attribute.name) for name in cls.ancestors)
            if attribute.opposite and not any(inherited):
                yield cls, attribute


def compile_rule(model: RecordModel, rule: Rule) -> tree.Expression:
    seen = ocl_model(model)
    variables = {"self": seen.classes[rule.context]}
    try:
        return compile_expression(rule.expression, Position(rule.id), seen, variables, expected=BOOLEAN)
    except PipeproofError as error:
        raise PipeproofError(f"in the rule {rule.id}: {error.message}", hint=error.hint) from None


def compiled_rules(model: RecordModel) -> dict[Rule, tree.Expression]:
    return {rule: compile_rule(model, rule) for rule in model.rules}


def walk(node: tree.Expression) -> Iterator[tree.Expression]:
    yield node
    for child in tree.children(node):
        yield from walk(child)


def attribute_at(model: RecordModel, node: tree.Expression) -> Attribute | None:
    """The attribute that a node reads, if it reads one."""
    if not isinstance(node, tree.FeatureRead):
        return None
    cls = model.class_named.get(str(node.source.type))
    return cls.attribute(node.feature.name) if cls else None


def attributes_read(model: RecordModel, rule: Rule) -> set[tuple[str, str]]:
    """As `(class, attribute)`, for each concrete class on which the rule may read it."""
    found: set[tuple[str, str]] = set()
    for node in walk(compile_rule(model, rule)):
        if isinstance(node, tree.FeatureRead):
            owner, name = str(node.source.type), node.feature.name
            if not attribute_at(model, node):  # it goes back along the attribute that holds the object
                owner = str(node.type)
                name = next(
                    each.name for each in model.class_named[owner].attributes if each.opposite == name
                )
            found |= {(each.name, name) for each in model.variants(owner)}
    return found
