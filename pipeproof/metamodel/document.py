"""A model, with the places in its file that its objects came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pipeproof.errors import Position
from pipeproof.metamodel.classes import BusinessProcess, Pipeline

FORMAT_VERSION = 1
_Object = TypeVar("_Object")


@dataclass
class Positions:
    """Where each object, or each of its features, was written."""

    fallback: Position | None = None
    _known: dict[tuple[Any, str | None], Position] = field(default_factory=dict)

    def note(self, owner: _Object, position: Position | None, feature: str | None = None) -> _Object:
        if position:
            self._known[owner, feature] = position
        return owner

    def of(self, owner: Any, feature: str | None = None) -> Position | None:
        while owner is not None:
            if found := self._known.get((owner, feature)) or self._known.get((owner, None)):
                return found
            owner, feature = owner.eContainer(), None
        return self.fallback


@dataclass
class Document:
    pipeline: Pipeline
    path: Path | None = None
    positions: Positions = field(default_factory=Positions)
    notes: list[str] = field(default_factory=list)
    """What its import has to tell the user."""

    @property
    def folder(self) -> Path:
        """What the paths in the model are relative to."""
        return self.path.parent if self.path else Path()


@dataclass
class ProcessDocument:
    process: BusinessProcess
    path: Path | None = None
    positions: Positions = field(default_factory=Positions)

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()
