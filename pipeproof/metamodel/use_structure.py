"""The classes and associations of `pipeline.ecore`, in the words of a `.use` file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeproof.metamodel import classes
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.model import Class
from pipeproof.ocl.printer import print_type
from pipeproof.ocl.types import EnumType

MODEL_NAME = "Pipeproof"
# A script describes a pipeline up to this line, and a run of it from there on.
RUN_MARK = "-- The run"
_ASSOCIATION = "urn:pipeproof:association"


def association_of(reference: Any) -> str | None:
    """None for the end that leads back."""
    annotation = reference.getEAnnotation(_ASSOCIATION)
    return str(annotation.details["name"]) if annotation else None


def class_text(
    cls: Class, attributes: Sequence[str], operations: Sequence[str], is_abstract: bool = False
) -> str:
    parents = f" < {', '.join(parent.name for parent in cls.superclasses)}" if cls.superclasses else ""
    lines = [f"{'abstract ' * is_abstract}class {cls.name}{parents}"]
    for heading, members in (("attributes", attributes), ("operations", operations)):
        if members:
            lines += [heading, *(f"  {line}".rstrip() for member in members for line in member.split("\n"))]
    return "\n".join([*lines, "end"])


def structure(
    metamodel: OclModel,
    attributes: Mapping[str, Sequence[str]] | None = None,
    operations: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[str]:
    """Paragraphs of text. `attributes` and `operations` are further members, by the name of their class."""
    yield f"model {MODEL_NAME}"
    enums = metamodel.model.enums.values()
    yield "\n".join(f"enum {each.name} {{{', '.join(each.literals)}}}" for each in enums)
    eclasses = [each for each in classes.eClass.eClassifiers if each.name in metamodel.model.classes]
    for eclass in eclasses:
        cls = metamodel.class_of(eclass)
        own = [_attribute(each, cls) for each in eclass.eStructuralFeatures if each.is_attribute]
        further = (attributes or {}).get(cls.name, [])
        yield class_text(cls, [*own, *further], (operations or {}).get(cls.name, []), eclass.abstract)
    for eclass in eclasses:
        for reference in eclass.eStructuralFeatures:
            if name := association_of(reference):
                kind = reference.getEAnnotation(_ASSOCIATION).details["kind"]
                ends = [_end(reference.eOpposite), _end(reference)]
                yield "\n".join([f"{kind} {name} between", *ends, "end"])


def _attribute(attribute: Any, cls: Class) -> str:
    type = cls.features[attribute.name].type
    has_default = isinstance(type, EnumType) and not attribute.unsettable
    initial = f" init = {type}::{attribute.get_default_value().name}" if has_default else ""
    return f"{attribute.name} : {print_type(type, USE)}{initial}"


def _end(reference: Any) -> str:
    most = "*" if reference.upperBound < 0 else reference.upperBound
    bounds = f"{reference.lowerBound}..{most}"
    return (
        f"  {objects.type_of(reference).name} [{bounds}] role {reference.name}{' ordered' * reference.many}"
    )
