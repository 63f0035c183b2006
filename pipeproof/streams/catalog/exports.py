"""What the catalog hands to other tools: contracts, schemas and record libraries."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from pipeproof.streams import records
from pipeproof.streams.catalog.entries import Channel

if TYPE_CHECKING:
    from pipeproof.streams.catalog.catalog import Catalog
    from pipeproof.streams.libraries import Archive


@dataclass(frozen=True)
class Subject:
    model: records.RecordModel
    described: records.RecordModel
    """With the definitions and tags that it was given in the catalog."""
    name: str
    version: int
    channel: Channel | None = None


def subject_in(catalog: Catalog, name: str) -> Subject:
    """A channel goes before a model of the same name."""
    channel = next((each for each in catalog.channels() if each.name == name), None)
    return subject_of(catalog, channel.contract if channel else name, channel)


def subject_of(catalog: Catalog, reference: str, channel: Channel | None = None) -> Subject:
    version = catalog.version(reference)
    exact = str(version)
    return Subject(catalog.model(exact), catalog.described(exact), version.model, version.number, channel)


def exported(subject: Subject, format: str) -> str:
    if format == "json":
        return records.dumps(subject.model)
    if format == "avro":
        return json.dumps(records.avro_schema(subject.model), indent=2) + "\n"
    from pipeproof.streams.catalog.odcs import data_contract

    return data_contract(subject.described, subject.name, subject.version, subject.channel)


def library(catalog: Catalog, target: str, name: str, consumer: str | None = None) -> Archive:
    if consumer:
        return archive(target, *catalog.view(name, consumer))
    subject = subject_in(catalog, name)
    return archive(target, subject.model, subject.version)


@lru_cache(maxsize=64)
def archive(target: str, model: records.RecordModel, version: int) -> Archive:
    """A build is reproducible, so none needs to be stored."""
    from pipeproof.streams.libraries import library_archive

    return library_archive(model, target, f"{version}.0.0")
