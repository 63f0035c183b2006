"""A pipeline, from a SOIL script that builds it."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any

from pipeproof import usefiles
from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.files import read_text
from pipeproof.importers import metamodel
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import Document, Positions
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.use_structure import RUN_MARK, association_of, structure
from pipeproof.ocl.types import REAL
from pipeproof.ocl.values import Collection, EnumValue, Value
from pipeproof.usefiles.scripts import MAX_FAULTS_SHOWN

_RUN = re.compile(rf"^{RUN_MARK}$", re.MULTILINE)
_DEEPEST_NESTING = 100


def read_soil(path: Path) -> Document:
    """Any statements may build it. What an export holds of a run is passed over."""
    session = usefiles.Session(_model())
    raise_all(usefiles.run_script(session, path, _RUN.split(read_text(path))[0])[:MAX_FAULTS_SHOWN])
    raise_all([PipeproofError(fault, Position(str(path))) for fault in session.check_structure()])
    roots = [each for each in session.state.objects.values() if each.cls.name == "Pipeline"]
    if len(roots) != 1:
        hint = "To load any other script, use `pipeproof use MODEL.use SCRIPT`."
        message = f"the script must create one Pipeline, and it creates {len(roots)}"
        raise PipeproofError(message, Position(str(path)), hint)
    builder = _Builder(session, Positions(Position(str(path))))
    return Document(builder.build(roots[0]), path, builder.positions)


@cache
def _model() -> usefiles.UseModel:
    return usefiles.read_model("\n".join(structure(metamodel())))


class _Builder:
    def __init__(self, session: usefiles.Session, positions: Positions) -> None:
        self.world, self.positions = session.world, positions
        self.built: dict[usefiles.Object, Any] = {}

    def build(self, root: usefiles.Object) -> Any:
        pipeline = self._contained(root, 0)
        for source, instance in self.built.items():
            for reference in _associations(instance, is_containment=False):
                self._set(instance, reference, [self._known(each) for each in self._read(source, reference)])
        return pipeline

    def _contained(self, source: usefiles.Object, depth: int) -> Any:
        if source in self.built:
            raise PipeproofError(f"{source.name} is a part of two objects", source.position)
        if depth > _DEEPEST_NESTING:
            raise PipeproofError(f"objects are nested more than {_DEEPEST_NESTING} deep", source.position)
        instance = self.built[source] = getattr(classes, source.cls.name)()
        for attribute in objects.features_of(instance.eClass).values():
            if attribute.is_attribute and attribute.name in source.slots:
                values = [_plain(each, source, attribute) for each in self._read(source, attribute)]
                self._set(instance, attribute, values)
        for reference in _associations(instance, is_containment=True):
            parts = [self._contained(each, depth + 1) for each in self._read(source, reference)]
            self._set(instance, reference, parts)
        return self.positions.note(instance, source.position)

    def _known(self, source: usefiles.Object) -> Any:
        if source not in self.built:
            raise PipeproofError(
                f"the pipeline refers to {source.name}, which is no part of it", source.position
            )
        return self.built[source]

    def _read(self, source: usefiles.Object, feature: Any) -> list[Value]:
        declared = source.cls.feature(feature.name)
        assert declared
        value = self.world.read(source, declared)
        return [
            each for each in (value.items if isinstance(value, Collection) else [value]) if each is not None
        ]

    def _set(self, instance: Any, feature: Any, values: list[Any]) -> None:
        if values:
            setattr(instance, feature.name, values if feature.many else values[0])


def _associations(instance: Any, is_containment: bool) -> list[Any]:
    features = objects.features_of(instance.eClass).values()
    return [each for each in features if association_of(each) and each.containment == is_containment]


def _plain(value: Value, source: usefiles.Object, attribute: Any) -> Any:
    if isinstance(value, EnumValue):
        return attribute.eType.getEEnumLiteral(value.name)
    declared = source.cls.feature(attribute.name)
    return float(value) if declared and declared.type is REAL else value
