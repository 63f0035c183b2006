"""Record models: reading, storing and subsetting them. `docs/records.md` describes them."""

from pipeproof.streams.records.avro import avro_schema
from pipeproof.streams.records.loading import load_record_model
from pipeproof.streams.records.model import (
    PRIMITIVES,
    Attribute,
    Enumeration,
    Place,
    RecordClass,
    RecordModel,
    Rule,
)
from pipeproof.streams.records.reference import reference_violations
from pipeproof.streams.records.rules import attributes_read, compiled_rules
from pipeproof.streams.records.serial import dumps, fingerprint, loads
from pipeproof.streams.records.views import subset

__all__ = [
    "PRIMITIVES",
    "Attribute",
    "Enumeration",
    "Place",
    "RecordClass",
    "RecordModel",
    "Rule",
    "attributes_read",
    "avro_schema",
    "compiled_rules",
    "dumps",
    "fingerprint",
    "load_record_model",
    "loads",
    "reference_violations",
    "subset",
]
