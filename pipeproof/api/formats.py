"""Which format the name of an output file asks for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pipeproof.errors import PipeproofError, Position

_Format = TypeVar("_Format", bound=str)
_BY_SUFFIX = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".html": "html",
    ".htm": "html",
    ".xml": "junit",
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".graphml": "graphml",
    ".avsc": "avro",
}
_PICTURES = (".pdf", ".png", ".jpg", ".jpeg", ".svg")
_NO_REPORTS = (*_PICTURES, ".csv", ".tsv", ".xlsx", ".parquet", ".docx")


def format_for(path: Path | None, formats: Sequence[_Format]) -> _Format:
    """The first of `formats`, unless the name says another. A name that would belie the file is refused."""
    suffix = path.suffix.lower() if path else ""
    if suffix not in _BY_SUFFIX and suffix not in _NO_REPORTS:
        return formats[0]
    for format in formats:
        if format == _BY_SUFFIX.get(suffix):
            return format
    hint = f"The formats are: {', '.join(formats)}."
    if "dot" in formats and suffix in _PICTURES:
        hint = f"Write a .dot file, then run: dot -T{suffix[1:]} -O FILE.dot"
    raise PipeproofError(f"this cannot be written as {suffix}", Position(str(path)), hint)
