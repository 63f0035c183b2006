"""The Python library of a record model."""

from __future__ import annotations

import keyword
import sys

from pipeproof.streams.libraries.outline import Outline, runtime_files
from pipeproof.streams.libraries.python.printer import PythonPrinter
from pipeproof.streams.records.avro import plain_names
from pipeproof.streams.records.model import Enumeration, RecordModel

_TYPES = {
    **{"string": "str", "integer": "int", "double": "float", "boolean": "bool"},
    **{"date": "_dt.date", "dateTime": "_dt.datetime", "time": "_dt.time"},
}
_BUILT_IN = [*keyword.kwlist, "str", "int", "float", "bool", "list"]
_EXPORTED = ["AVRO_SCHEMA", "MODEL_FINGERPRINT", "RecordError", "Violation"]
_METHODS = [
    *("validate", "self", "mro"),
    *(f"{way}_{format}" for way in ("to", "from") for format in ("dict", "json", "xml", "avro", "parquet")),
]


def python_outline(model: RecordModel, version: str) -> Outline:
    return Outline(model, version, PythonPrinter(model), _BUILT_IN + _EXPORTED, _BUILT_IN + _METHODS)


def model_source(library: Outline) -> str:
    """The module that reads and checks plain values. It stands without the classes."""
    return library.render("python/_model.py", plain_names=plain_names)


def _literal_names(enumeration: Enumeration) -> dict[str, str]:
    return plain_names(enumeration.literals, [*keyword.kwlist, *dir(str), "name", "value", "mro"])


def files(model: RecordModel, version: str) -> dict[str, str]:
    library = python_outline(model, version)
    package = "_".join(library.words)
    if keyword.iskeyword(package) or package in sys.stdlib_module_names or package == "test":
        package += "_records"
    return {
        **library.common_files("python", package=package),
        "pyproject.toml": library.render("python/pyproject.toml", package=package),
        f"{package}/__init__.py": library.render(
            "python/classes.py", types=_TYPES, exported=_EXPORTED, literal_names=_literal_names
        ),
        f"{package}/_model.py": model_source(library),
        f"{package}/py.typed": "",
        **{f"{package}/_runtime/{name}": text for name, text in runtime_files("python/_runtime", ".py")},
    }
