"""Text to model."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.files import read_text
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import Document, Positions
from pipeproof.metamodel.ecore import objects, validation
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.metamodel.from_outline import from_outline


def load_model(path: Path) -> Document:
    """A well-formed pipeline, from whichever spelling the extension names. Any other is read as YAML."""
    match ".knwf" if (path / "workflow.knime").is_file() else path.suffix.lower():
        case ".xmi":
            return well_formed(_read_xmi(path))
        case ".soil":
            from pipeproof.importers.soil import read_soil

            return well_formed(read_soil(path))
        case ".knwf":
            from pipeproof.importers.knime import read_workflow

            return well_formed(read_workflow(path))
    return read_model(read_text(path), path)


def read_model(text: str, path: Path | None = None) -> Document:
    """A well-formed pipeline, from YAML."""
    from pipeproof.importers.yaml_outline import read_yaml

    return well_formed(from_outline(read_yaml(text, str(path or "<model>")), path))


def well_formed(document: Document) -> Document:
    """Raises what breaks the rules in `pipeline.ecore`."""
    violations = validation.validate(metamodel(), [document.pipeline])
    raise_all([PipeproofError(each.message, document.positions.of(each.instance)) for each in violations])
    return document


@cache
def metamodel() -> OclModel:
    return OclModel([classes.eClass])


def _read_xmi(path: Path) -> Document:
    from pipeproof.metamodel.ecore.loader import Loader

    roots = Loader([classes.eClass]).load(path).roots
    if len(roots) != 1 or not isinstance(roots[0], classes.Pipeline):
        raise PipeproofError("the file must have one root, a Pipeline", Position(str(path)))
    positions = Positions(Position(str(path)))
    for each in objects.walk(roots):
        positions.note(each, objects.position_of(each))
    return Document(roots[0], path, positions)
