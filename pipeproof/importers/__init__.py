"""Text to model."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TypeVar

from pipeproof.errors import PipeproofError, Position, raise_all, refuse_newer
from pipeproof.files import read_bytes, read_text
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import FORMAT_VERSION, Document, Positions, ProcessDocument
from pipeproof.metamodel.ecore import objects, validation
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.metamodel.from_outline import from_outline
from pipeproof.metamodel.process_outline import is_process, process_from_outline

_Either = TypeVar("_Either", bound=Document | ProcessDocument)


class ProcessGiven(PipeproofError):
    """A command that takes both kinds of model catches this, and goes on with the document."""

    def __init__(self, document: ProcessDocument) -> None:
        hint = "A process is taken by `monitor`, `check`, `generate diagram` and `convert`."
        place = Position(str(document.path or "<model>"))
        super().__init__("this is a process model, and a pipeline is needed", place, hint)
        self.document = document


def load_model(path: Path) -> Document:
    """A well-formed pipeline, from whichever spelling the extension names. Any other is read as YAML."""
    return _only_pipeline(load_document(path))


def load_process(path: Path) -> ProcessDocument:
    document = load_document(path)
    if isinstance(document, Document):
        hint = "A process model has `process`, `object` and `transitions`. For a pipeline, use `verify`."
        raise PipeproofError("this is a pipeline model, and a process is needed", Position(str(path)), hint)
    return document


def load_document(path: Path) -> Document | ProcessDocument:
    """A well-formed pipeline or process."""
    match ".knwf" if (path / "workflow.knime").is_file() else path.suffix.lower():
        case ".xmi":
            return well_formed(_read_xmi(path))
        case ".soil":
            from pipeproof.importers.soil import read_soil

            return well_formed(read_soil(path))
        case ".knwf":
            from pipeproof.importers.knime import read_workflow

            return well_formed(read_workflow(path))
    return read_document(read_text(path), path)


def read_model(text: str, path: Path | None = None) -> Document:
    """A well-formed pipeline, from YAML."""
    return _only_pipeline(read_document(text, path))


def read_document(text: str, path: Path | None = None) -> Document | ProcessDocument:
    from pipeproof.importers.yaml_outline import read_yaml

    root = read_yaml(text, str(path or "<model>"))
    return well_formed(process_from_outline(root, path) if is_process(root) else from_outline(root, path))


def _only_pipeline(document: Document | ProcessDocument) -> Document:
    if isinstance(document, ProcessDocument):
        raise ProcessGiven(document)
    return document


def well_formed(document: _Either) -> _Either:
    """Raises what breaks the rules in `pipeline.ecore`."""
    root = document.process if isinstance(document, ProcessDocument) else document.pipeline
    violations = validation.validate(metamodel(), [root])
    raise_all([PipeproofError(each.message, document.positions.of(each.instance)) for each in violations])
    return document


@cache
def metamodel() -> OclModel:
    return OclModel([classes.eClass])


def _read_xmi(path: Path) -> Document | ProcessDocument:
    from pipeproof.metamodel.ecore.loader import Loader

    # Before loading, which would stumble over whatever a later format has added.
    if stated := re.search(rb'<\w+:\w+\s[^<>]*?\bformatVersion="(\d{1,9})"', read_bytes(path)):
        refuse_newer("the model", int(stated[1]), FORMAT_VERSION, Position(str(path)))
    roots = Loader([classes.eClass]).load(path).roots
    if len(roots) != 1 or not isinstance(roots[0], classes.Pipeline | classes.BusinessProcess):
        raise PipeproofError(
            "the file must have one root, a Pipeline or a BusinessProcess", Position(str(path))
        )
    positions = Positions(Position(str(path)))
    for each in objects.walk(roots):
        positions.note(each, objects.position_of(each))
    if isinstance(roots[0], classes.BusinessProcess):
        return ProcessDocument(roots[0], path, positions)
    return Document(roots[0], path, positions)
