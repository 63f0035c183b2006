"""Metamodels, instances and Complete OCL files, loaded together."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipeproof import files
from pipeproof.errors import ErrorList, PipeproofError, Position
from pipeproof.metamodel.ecore import builtin, locations
from pipeproof.metamodel.ecore.loader import MAX_FILES, Loader
from pipeproof.metamodel.ecore.objects import Document
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.documents import Constraint, document_imports, load_document

# OCL's own library needs no import here.
_STANDARD_LIBRARY = (
    "http://www.eclipse.org/ocl/3.1.0/OCL.oclstdlib",
    "http://www.eclipse.org/ocl/2015/Library",
)


class Project:
    """The files come in any order. Type errors in `.ocl` files are kept in `faults`; others are raised."""

    def __init__(self, paths: Iterable[Path]) -> None:
        by_kind: dict[str, list[Path]] = {".ecore": [], ".ocl": [], "other": []}
        for path in paths:
            by_kind.get(path.suffix.lower(), by_kind["other"]).append(path)
        self.loader = Loader()
        self.constraints: list[Constraint] = []
        self.faults: list[PipeproofError] = []
        self._seen: set[Path] = set()
        self._rule_files: list[tuple[Path, str, Any]] = []
        self.metamodels = self.loader.load_all(by_kind[".ecore"])
        for path in by_kind[".ocl"]:
            self._read_rules(path)
        self.instances = list(dict.fromkeys(self.loader.load_all(by_kind["other"])))
        named = [package for each in self.metamodels for package in self.loader.packages_of(each)]
        self.ocl_model = OclModel([*named, *self.loader.packages, builtin.ecore_package()])
        for path, text, package in self._rule_files:
            self._load_rules(path, text, package)

    @property
    def roots(self) -> list[Any]:
        """Of every file that was opened, also of those that are only referred to."""
        return [root for document in self.loader.documents for root in document.roots]

    def _read_rules(self, path: Path) -> None:
        """Opens what the file imports, and queues it after the `.ocl` files among those."""
        if path.resolve() in self._seen:
            return
        if len(self._seen) == MAX_FILES:
            raise PipeproofError(f"the model has more than {MAX_FILES} files", Position(str(path)))
        self._seen.add(path.resolve())
        text = files.read_text(path)
        imported = [self._import(uri, path, text) for uri in document_imports(text, Position(str(path)))]
        packages = [package for each in imported if each for package in self.loader.packages_of(each)]
        self._rule_files.append((path, text, packages[0] if packages else None))

    def _import(self, uri: str, referrer: Path, text: str) -> Document | None:
        location = uri.partition("#")[0]
        if location in _STANDARD_LIBRARY:
            return None
        if location.lower().endswith(".ocl") and (path := locations.local_file(location, referrer)):
            self._read_rules(path)
            return None
        if document := self.loader.find(location, referrer):
            return document
        lines = enumerate(text.split("\n"), 1)
        places = (Position(str(referrer), n, line.index(uri), line) for n, line in lines if f"'{uri}" in line)
        problem = "is remote, and is never opened" if locations.is_remote(location) else "is not found"
        position = next(places, Position(str(referrer)))
        raise PipeproofError(f"{location} {problem}", position, "Name the file that holds it too.")

    def _load_rules(self, path: Path, text: str, package: Any) -> None:
        try:
            self.constraints += load_document(
                text, Position(str(path)), self.ocl_model.seen_from(package), ECLIPSE
            )
        except PipeproofError as error:
            faults = error.errors if isinstance(error, ErrorList) else [error]
            if not self.loader.packages and faults[0].message.startswith("there is no class"):
                hint = "The file imports no metamodel. Name its .ecore file too."
                faults = [PipeproofError(faults[0].message, faults[0].position, hint)]
            self.faults += faults
