"""Record models: reading, storing and subsetting them. `docs/records.md` describes them."""

from pipeproof.streams.records.model import (
    PRIMITIVES,
    Attribute,
    Enumeration,
    Place,
    RecordClass,
    RecordModel,
    Rule,
)

__all__ = ["PRIMITIVES", "Attribute", "Enumeration", "Place", "RecordClass", "RecordModel", "Rule"]
