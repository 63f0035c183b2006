"""Models and their versions. `NAME@2` refers to one version, and `NAME` to the latest."""

from __future__ import annotations

import re

import sqlalchemy as sa

from pipeproof.errors import PipeproofError
from pipeproof.streams import records
from pipeproof.streams.catalog import documents, glossary, schema
from pipeproof.streams.catalog.entries import Element, Registration, Version
from pipeproof.streams.catalog.errors import NotFound
from pipeproof.streams.catalog.store import Acting, Reading, Row, Store, route, timestamp

_NAME = re.compile(r"\w[\w.-]{0,99}")


class Models(Store):
    @route("GET", "/models")
    def models(self) -> list[Version]:
        """List the latest version of each model."""
        with self._reading() as work:
            return list({each.model: each for each in _versions(work)}.values())

    @route("GET", "/models/{model}/versions")
    def versions(self, model: str) -> list[Version]:
        """List the versions of a model, oldest first."""
        with self._reading() as work:
            return _versions(work, model=work.named(schema.models, "model", model).name)

    @route("GET", "/models/{model}")
    def version(self, model: str) -> Version:
        """Show one version: `NAME@2`, or `NAME` for the latest."""
        with self._reading() as work:
            return _entry(find_version(work, model))

    @route("GET", "/models/{model}/document")
    def document(self, model: str) -> str:
        """Get a version as it was registered: the JSON text of a record model."""
        with self._reading() as work:
            return str(find_version(work, model).document)

    @route("GET", "/models/{model}/elements")
    def elements(self, model: str) -> list[Element]:
        """List a version's classes, attributes, enumerations and rules, with their definitions and tags."""
        with self._reading() as work:
            return elements_of(work, find_version(work, model))

    def model(self, reference: str) -> records.RecordModel:
        return documents.loaded(self.document(reference))

    def described(self, reference: str) -> records.RecordModel:
        """With the definitions and tags that it was given in the catalog."""
        exact = str(self.version(reference))
        return documents.annotated(self.model(exact), self.elements(exact))


def find_version(work: Reading, reference: str) -> Row:
    name, is_exact, number = reference.partition("@")
    work.named(schema.models, "model", name, "`pipeproof catalog search` lists them.")
    table = schema.versions
    latest = work.scalar(sa.select(sa.func.max(table.c.number)).filter_by(model=name))
    if is_exact and not (re.fullmatch(r"[0-9]{1,9}", number) and 1 <= int(number) <= latest):
        raise NotFound(f"{name} has no version {number!r}", hint=f"The latest is {name}@{latest}.")
    return work.rows(table, model=name, number=int(number) if is_exact else latest)[0]


def elements_of(work: Reading, version: Row) -> list[Element]:
    table = schema.elements
    return glossary.read_elements(work, table.c.model == version.model, table.c.version == version.number)


def default_name(model: records.RecordModel) -> str:
    return re.sub(r"[^\w.-]+", "-", model.name).strip(".-")[:100] or "model"


def add_version(work: Acting, model: records.RecordModel, name: str) -> Registration:
    if not _NAME.fullmatch(name):
        hint = "Use up to 100 letters, digits, dots, - and _. The catalog numbers the versions itself."
        raise PipeproofError(f"{name!r} cannot be the name of a model", hint=hint)
    if model.contract:
        raise PipeproofError("this is a consumer's view", hint="Register the model that it was cut from.")
    digest, number = records.fingerprint(model), 1
    if known := work.find(schema.models, name=name):
        work.require_owner(known, "add a version")
        latest = _entry(find_version(work, name))
        if latest.digest == digest:
            return Registration(**vars(latest), is_new=False)
        number = latest.number + 1
    else:
        work.add(schema.models, name=name, owner=work.caller)
    version = Version(name, number, digest, work.caller, timestamp())
    work.add(schema.versions, document=records.dumps(model), **vars(version))
    glossary.index(work, documents.elements_of(model, name, number))
    return Registration(**vars(version), is_new=True)


def _versions(work: Reading, **equal: str) -> list[Version]:
    columns = [column for column in schema.versions.c if column.name != "document"]
    return list(map(_entry, sorted(work.execute(sa.select(*columns).filter_by(**equal)))))


def _entry(row: Row) -> Version:
    return Version(row.model, row.number, row.digest, row.author, row.created)
