"""A record model from whichever kind of file its extension names."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from pipeproof.files import read_text
from pipeproof.streams.records.model import RecordModel
from pipeproof.streams.records.serial import loads


def load_record_model(
    path: Path | str, record: str | None = None, note: Callable[[str], None] = lambda text: None
) -> RecordModel:
    """`record` names the root class or, in a pipeline model, the table. `note` hears what is left out."""
    path = Path(path)
    match path.suffix.lower():
        case ".json":
            return loads(read_text(path), str(path))
        case ".use":
            from pipeproof.streams.records.from_use import read_use

            draft = read_use(path, note)
        case ".ecore":
            from pipeproof.streams.records.from_ecore import read_ecore

            draft = read_ecore(path, note)
        case _:
            from pipeproof.streams.records.from_table import read_table

            return read_table(path, record, note)
    from pipeproof.streams.records.nesting import record_model

    return record_model(draft, record, note)
