"""Loads `.ecore` and XMI files together with the local files that they refer to."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.metamodel.ecore import builtin, locations, objects
from pipeproof.metamodel.ecore.fragments import Finder
from pipeproof.metamodel.ecore.objects import ECORE_URI, Document, Origin
from pipeproof.metamodel.ecore.packages import PackageBuilder
from pipeproof.metamodel.ecore.reader import Link, Reader

MAX_FILES = 1000
MAX_ERRORS = 20


class Loader:
    """A set of files that may refer to each other. Every reference is resolved when `load` returns.

    `packages` are metamodels known from the start, such as the `eClass` of a generated module: files in
    their namespaces are read into their classes. A loader that has raised an error must not be used again.
    """

    def __init__(self, packages: Iterable[Any] = ()) -> None:
        self.packages = list(packages)
        self._documents: dict[Path, Document] = {}
        self._finders: dict[Document, Finder] = {}
        self._builder = PackageBuilder()

    @property
    def documents(self) -> list[Document]:
        return list(self._documents.values())

    @property
    def faults(self) -> list[tuple[Any, str]]:
        """What is wrong with the metamodels but did not stop them from loading, each with its element."""
        return self._builder.faults

    def load(self, path: Path) -> Document:
        return self.load_all([path])[0]

    def load_all(self, paths: Iterable[Path]) -> list[Document]:
        """Metamodels must be loaded before their instances, unless those give their `schemaLocation`."""
        links: list[Link] = []
        documents = [self._open(path, links) for path in paths]
        errors = []
        for link in links:  # grows as further files are opened
            try:
                link.targets = [self._resolve(target, link, links) for target in link.targets]
            except PipeproofError as error:
                errors.append(error)
                if len(errors) == MAX_ERRORS or error.position != Position(
                    str(link.document.path), link.line
                ):
                    break
        raise_all(errors)
        _connect(links)
        described = [root for each in self.documents for root in each.roots if builtin.is_a(root, "EPackage")]
        self.packages += self._builder.build(described)
        return documents

    def find(self, uri: str, referrer: Path) -> Document | None:
        """The document that a URI names, if it is built in, already loaded or a local file."""
        found = self._known(uri)
        if found is None and (path := locations.local_file(uri, referrer)):
            return self.load(path)
        return found or self._namesake(uri, referrer)

    def packages_of(self, document: Document) -> list[Any]:
        """The top-level packages that a document describes."""
        if document.uri:
            return [builtin.described(document.uri)[1][root] for root in document.roots]
        origins = {package: objects.origin_of(package) for package in self.packages}
        return [package for package, origin in origins.items() if origin and origin.document is document]

    def _open(self, path: Path, links: list[Link]) -> Document:
        key = path.resolve()
        if key not in self._documents:
            if len(self._documents) == MAX_FILES:
                raise PipeproofError(f"the model has more than {MAX_FILES} files", Position(str(path)))
            self._documents[key] = Document(path)  # a file may name itself as its own metamodel
            reader = Reader(path, self._package)
            self._documents[key] = reader.document
            links += reader.links
        return self._documents[key]

    def _package(self, namespace: str, document: Document, position: Position) -> Any:
        if namespace == ECORE_URI:
            return builtin.ecore_package()
        location = document.schema_locations.get(namespace, namespace).partition("#")[0]
        located = None
        if namespace not in self._namespaces() and document.path is not None:
            path = locations.local_file(location, document.path)
            located = self.load(path) if path and path.suffix.lower() == ".ecore" else None
        known = self._namespaces()
        if namespace in known:
            return known[namespace]
        if packages := self.packages_of(located) if located else []:
            return packages[0]  # as in EMF, the location wins over the namespace that the package declares
        raise PipeproofError(
            f"no metamodel has the namespace {namespace!r}" if namespace else "this is not an EMF model",
            position,
            "Name its .ecore file too. Remote locations are never opened."
            + (f" The known namespaces are {', '.join(list(known)[:5])}." if known else ""),
        )

    def _namespaces(self) -> dict[str, Any]:
        packages = objects.all_packages(self.packages)[::-1]
        return {package.nsURI or package.name: package for package in packages}

    def _known(self, uri: str) -> Document | None:
        if namespace := builtin.builtin_uri(uri):
            return builtin.described(namespace)[0]
        for document in self.documents:
            packages = [root for root in document.roots[:MAX_FILES] if builtin.is_a(root, "EPackage")]
            if any(package.nsURI == uri for package in objects.all_packages(packages)):
                return document
        return None

    def _namesake(self, uri: str, referrer: Path) -> Document | None:
        """A file that has moved is found again if the user names it."""
        name = unquote(uri.partition("#")[0].rpartition("/")[2])
        others = (each for each in self.documents if each.path and each.path != referrer)
        matches = [each for each in others if each.path and each.path.name == name]
        return matches[0] if len(matches) == 1 else None

    def _resolve(self, target: Any, link: Link, links: list[Link]) -> Any:
        if isinstance(target, str):
            target = self._follow(target, link, links)
        expected = objects.type_of(link.feature)
        if not objects.conforms(target.eClass, expected):
            raise link.error(
                f"expected an object of class {expected.name}, found one of {target.eClass.name}"
            )
        return target

    def _follow(self, reference: str, link: Link, links: list[Link]) -> Any:
        uri, _, fragment = reference.partition("#")
        document = self._known(uri) if uri else link.document
        if (
            document is None
            and link.feature.name == "references"
            and builtin.is_a(link.source, "EAnnotation")
        ):
            return _stand_in(uri, fragment)
        if document is None and link.document.path:
            path = locations.local_file(uri, link.document.path)
            document = self._open(path, links) if path else self._namesake(uri, link.document.path)
        if document is None:
            problem = "is remote, and is never opened" if locations.is_remote(uri) else "is not found"
            raise link.error(f"{uri} {problem}", "Name the file that holds it too.")
        if document not in self._finders:
            self._finders[document] = Finder(document)
        found = self._finders[document].find(fragment or "/")
        if found is None:
            raise link.error(f"{reference.removeprefix('#')!r} refers to nothing")
        return found


def _stand_in(uri: str, fragment: str) -> Any:
    """Annotations point into other tools' files, which are not needed. The link is kept for writing."""
    instance = objects.create(builtin.ecore_package().getEClassifier("EObject"))
    objects.set_origin(instance, Origin(Document(uri=uri, roots=[instance]), xmi_id=fragment))
    return instance


def _connect(links: list[Link]) -> None:
    """Stores each end in the order of its file, then adds what only the opposite end states."""
    ends = {(link.source, link.feature): list(link.targets) for link in links}
    members = {end: set(targets) for end, targets in ends.items() if end[1].eOpposite is not None}
    containers: dict[Any, Any] = {}
    for link in links:
        opposite = link.feature.eOpposite
        if len(link.targets) > 1 and not link.feature.many:
            raise link.error(f"takes one object, not {len(link.targets)}")
        for target in link.targets:
            if link.feature.containment:
                _contain(link.source, target, containers, link)
            if opposite is None:
                continue
            end = (target, opposite)
            if end not in ends:
                ends[end] = objects.values(*end)
                members[end] = set(ends[end])
            if link.source in members[end]:
                continue
            if ends[end] and not opposite.many:
                other = objects.position_of(ends[end][0])
                raise link.error(f"its target already has the object at {other} as its {opposite.name}")
            if opposite.containment:
                _contain(target, link.source, containers, link)
            ends[end].append(link.source)
            members[end].add(link.source)
    for (source, feature), targets in ends.items():
        objects.store(source, feature, targets)


def _contain(container: Any, child: Any, containers: dict[Any, Any], link: Link) -> None:
    if child in containers or child.eContainer() not in (None, container):
        raise link.error(f"the object at {objects.position_of(child)} would have two containers")
    ancestor = container
    while ancestor is not None:
        if ancestor is child:
            raise link.error("an object would contain itself")
        ancestor = containers.get(ancestor, ancestor.eContainer())
    containers[child] = container


def load_metamodel(path: Path) -> list[Any]:
    """The packages of a `.ecore` file, followed by those of the files that it refers to."""
    loader = Loader()
    loader.load(path)
    if not loader.packages:
        raise PipeproofError("the file holds no package", Position(str(path)))
    return loader.packages
