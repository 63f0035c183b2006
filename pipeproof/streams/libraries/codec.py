"""A model's generated Python, compiled in this process: what a channel encodes and validates with."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.streams.libraries import python
from pipeproof.streams.libraries.python._runtime import avro_format, json_format
from pipeproof.streams.libraries.python._runtime.errors import RecordError, Violation
from pipeproof.streams.libraries.python._runtime.records import Model
from pipeproof.streams.libraries.python._runtime.values import Plain
from pipeproof.streams.libraries.python.quick import DOUBTS, quick_source
from pipeproof.streams.libraries.python.quick_reading import Read, avro_reader, json_reader
from pipeproof.streams.libraries.python.quick_writing import avro_writer
from pipeproof.streams.records import RecordModel, avro_schema

__all__ = ["FORMATS", "Codec", "RecordError", "Violation"]

FORMATS = ("json", "avro")


@lru_cache(maxsize=64)
def _module(model: RecordModel) -> dict[str, Any]:
    library = python.python_outline(model, "0.0.0")
    source = python.model_source(library) + quick_source(library)
    module: dict[str, Any] = {"__name__": f"{python.__name__}._model", "__package__": python.__name__}
    exec(compile(source, "<record model>", "exec"), module)
    return module


def _json(plain: Plain) -> bytes:
    return json_format.write(plain).encode()


class Codec:
    """A record goes in as a dict or as an object of a generated library, and comes out as a dict.

    What is no record of the model raises RecordError. `writer` is the version that wrote the bytes.
    """

    def __init__(self, model: RecordModel, format: str = "json", writer: RecordModel | None = None) -> None:
        if format not in FORMATS:
            raise PipeproofError(f"there is no format {format!r}", hint=f"There are: {', '.join(FORMATS)}.")
        module = _module(model)
        compiled: Model = module["MODEL"]
        self._root, self._plain, self._violations = model.root, compiled.plain, compiled.violations
        self._write: Callable[[Plain], bytes] = _json
        self._read: Callable[[bytes], Any] = json_format.read
        self._sound, self._as_json = module["SOUND"], module["AS_JSON"]
        self._as_avro: Callable[[Plain], bytes] | None = None
        self._read_quickly: Read | None = None
        if format == "avro":
            schema = json.dumps(avro_schema(writer)) if writer else compiled.avro_schema
            self._write, self._read = compiled.avro, lambda data: avro_format.read(data, schema)
            self._as_json = None
            self._as_avro = avro_writer(model) if self._sound and not model.contract else None
        if self._sound:
            written = writer or model.contract or model
            self._read_quickly = avro_reader(model, written) if format == "avro" else json_reader(model)

    def pack(self, record: Any) -> tuple[bytes, list[Violation]]:
        """A record that breaks a rule is given as JSON, as Avro may have no way to write it."""
        try:
            if self._as_json:
                return self._as_json(record).encode(), []
            if self._as_avro:
                self._sound(record)
                return self._as_avro(record), []
        except DOUBTS:
            pass
        plain = self._plain(record, self._root, True)
        violations = self._violations(plain, self._root)
        return _json(plain) if violations else (self._as_avro or self._write)(plain), violations

    def unpack(self, data: bytes) -> tuple[Plain, list[Violation]]:
        if self._read_quickly and type(data) is bytes:
            try:
                self._sound(given := self._read_quickly(data))
                return given, []
            except DOUBTS:
                pass
        plain = self._plain(self._read(data), self._root, False)
        return plain, self._violations(plain, self._root)

    def encode(self, record: Any) -> bytes:
        return self._write(self._plain(record, self._root, True))

    def decode(self, data: bytes) -> Plain:
        return self._plain(self._read(data), self._root, False)

    def validate(self, record: Any) -> list[Violation]:
        return self._violations(self._plain(record, self._root, True), self._root)
