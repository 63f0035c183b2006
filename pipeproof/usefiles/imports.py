"""Makes the declarations of one model visible in another."""

from __future__ import annotations

import os
from pathlib import Path

from lark import Token

from pipeproof.errors import did_you_mean
from pipeproof.ocl.types import EnumType, Type
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.model import UseClass, UseModel


def is_file(path: Path) -> bool:
    """False also for a name that the system refuses, where `Path.is_file` would raise."""
    return os.path.isfile(path)  # noqa: PTH113


def register(model: UseModel, name: str, declared: Type) -> None:
    if "#" in name or (isinstance(declared, UseClass) and declared.keyword == "association"):
        model.aliases[name] = declared
    elif isinstance(declared, UseClass):
        model.classes[name] = declared
    elif isinstance(declared, EnumType):
        model.enums[name] = declared
    if isinstance(declared, UseClass):
        if declared.association:
            model.associations[declared.name] = declared.association
        if declared.keyword != "association" and declared not in model.all_classes:
            model.all_classes.append(declared)


def add(declarations: Declarations, other: UseModel, tokens: list[Token]) -> None:
    """Imports the named elements, or all. Every element of the other model can be named `Model#Name`."""
    model = declarations.model
    plain: dict[str, Type] = {**other.enums, **other.classes}
    plain |= {name: association.cls for name, association in other.associations.items()}
    qualified = {f"{other.name}#{name}": each for name, each in plain.items()}
    model.aliases |= {name: each for name, each in other.aliases.items() if "#" in name} | qualified

    offered = plain | qualified
    for token in tokens:
        if token not in offered:
            message = f"the model {other.name} has no element {str(token)!r}"
            raise declarations.error(message, token, did_you_mean(token, offered))
        if model.find_type([token]) not in (None, offered[token]):
            raise declarations.error(f"the model already has another {str(token)!r}", token)
    chosen = {str(token): offered[token] for token in tokens} or plain
    for name, declared in chosen.items():
        register(model, name, declared)

    classes = {each for cls in chosen.values() if isinstance(cls, UseClass) for each in cls.ancestry}
    model.all_classes += [cls for cls in other.all_classes if cls in classes and cls not in model.all_classes]
    for name, association in other.associations.items():
        if all(end.cls in model.all_classes for end in association.ends) and not model.find_type([name]):
            register(model, name, association.cls)
    model.invariants |= {name: each for name, each in other.invariants.items() if each.context in classes}
