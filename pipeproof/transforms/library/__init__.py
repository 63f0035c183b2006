"""Finds transformations: those in this folder, in folders that a model names, and behind entry points."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.transforms.definition import Definition

ENTRY_POINTS = "pipeproof.transforms"


class Library:
    """A transformation is a package with a `DEFINITION`, in a folder named after it in snake case."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self.folders = folders
        self._built_in = _packages(Path(__file__).parent)
        self._own = {name: path for folder in folders for name, path in _packages(folder).items()}
        self._loaded: dict[str, Definition] = {}
        for name in self._own.keys() & self._built_in.keys():
            raise PipeproofError(f"{name} is already a transformation", Position(str(self._own[name])))

    @property
    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._own, *self._entry_points})

    def find(self, name: str) -> Definition | None:
        if name not in self._loaded:
            module = self._import(name)
            if module is None:
                return None
            self._loaded[name] = _definition(module, name)
        return self._loaded[name]

    def all(self) -> list[Definition]:
        return [definition for name in self.names if (definition := self.find(name))]

    def _import(self, name: str) -> ModuleType | None:
        if name in self._built_in:
            return importlib.import_module(f"{__name__}.{self._built_in[name].name}")
        try:
            if name in self._own:
                return _import_folder(self._own[name])
            return self._entry_points[name].load() if name in self._entry_points else None
        except Exception as error:
            position = Position(str(self._own[name] / "__init__.py")) if name in self._own else None
            raise PipeproofError(f"cannot load the transformation {name}: {error!r}", position) from None

    @cached_property
    def _entry_points(self) -> dict[str, Any]:
        from importlib.metadata import entry_points

        return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


def _packages(folder: Path) -> dict[str, Path]:
    found = sorted(path.parent for path in folder.glob("*/__init__.py"))
    return {re.sub("_(.)", lambda match: match[1].upper(), path.name): path for path in found}


def _import_folder(folder: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(
        f"pipeproof_transform_{folder.name}", folder / "__init__.py"
    )
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _definition(module: ModuleType, name: str) -> Definition:
    definition = getattr(module, "DEFINITION", None)
    if not isinstance(definition, Definition) or definition.name != name:
        raise PipeproofError(
            f"expected DEFINITION = Definition({name!r}, ...)", Position(str(module.__file__))
        )
    definition.folder = Path(str(module.__file__)).parent
    return definition
