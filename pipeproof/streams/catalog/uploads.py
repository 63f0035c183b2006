"""A model that arrives as text. It stands alone: nothing in it can make the server read a file."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from pipeproof.errors import PipeproofError
from pipeproof.streams import records


def read_upload(text: str, format: str, record: str | None) -> records.RecordModel:
    if format == "json":
        return records.loads(text, "model.json")
    if format not in ("use", "ecore"):
        raise PipeproofError(
            f"a model in the format {format!r} cannot be uploaded", hint="Send use, ecore or json."
        )
    from pipeproof.metamodel.ecore import locations

    with TemporaryDirectory() as folder:
        path, seal = Path(folder, f"model.{format}"), locations.is_sealed.set(True)
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        try:
            return records.load_record_model(path, record)
        except PipeproofError as error:
            message = str(error).replace(str(path), path.name).replace("error: ", "", 1)
            raise PipeproofError(message) from None
        finally:
            locations.is_sealed.reset(seal)
