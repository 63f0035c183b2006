"""A model that arrives as text. It stands alone: nothing in it can make the server read a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import read_text
from pipeproof.streams import records


def read_upload(text: str, format: str, record: str | None) -> records.RecordModel:
    if format == "json":
        return records.loads(text, "model.json")
    if format not in ("use", "ecore"):
        raise PipeproofError(f"{format!r} is no format of an upload", hint="Send use, ecore or json.")
    with TemporaryDirectory() as folder, _sealed() if format == "ecore" else nullcontext():
        path = Path(folder, f"model.{format}")
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        try:
            if format == "use":
                _refuse_imports(path)
            return records.load_record_model(path, record)
        except PipeproofError as error:
            message = str(error).replace(str(path), path.name).replace("error: ", "", 1)
            raise PipeproofError(message) from None


def _refuse_imports(path: Path) -> None:
    from pipeproof.usefiles.syntax import parse_model

    if any(parse_model(read_text(path), Position(str(path))).tree.find_data("import")):
        raise PipeproofError(
            "an uploaded model cannot import others; `pipeproof catalog register` sends it whole"
        )


@contextmanager
def _sealed() -> Iterator[None]:
    from pipeproof.metamodel.ecore.locations import is_sealed

    seal = is_sealed.set(True)
    try:
        yield
    finally:
        is_sealed.reset(seal)
