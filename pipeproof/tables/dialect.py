"""What a user may state about a file. Whatever is not stated is detected."""

from __future__ import annotations

import codecs
import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pipeproof.errors import PipeproofError, Position, did_you_mean

FORMATS = ("csv", "parquet", "arrow", "jsonl", "xlsx", "duckdb", "sqlite")
_CHARACTER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "point": ".",
    "none": "",
}


@dataclass(frozen=True)
class Dialect:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    escape: str | None = None
    skip: int | None = None
    header: bool | None = None
    skip_empty_rows: bool | None = None
    trim: bool | None = None
    row_labels: str | None = None
    infer: str | None = None
    missing: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None

    @classmethod
    def from_options(cls, options: Mapping[str, str], position: Position | None = None) -> Dialect:
        """Reads the keys of a model's `dialect:` and of `--dialect KEY=VALUE`."""
        values = {}
        for key, text in options.items():
            if key not in OPTIONS:
                hint = did_you_mean(key, OPTIONS) or f"The options are {', '.join(OPTIONS)}."
                raise PipeproofError(f"unknown dialect option {key!r}", position, hint)
            try:
                values[_attribute(key)] = OPTIONS[key](text)
            except ValueError as expected:
                message = f"the dialect option {key} must be {expected}, not {text!r}"
                raise PipeproofError(message, position) from None
        dialect = cls(**values)
        for first, second in (("decimal", "thousands"), ("separator", "quote")):
            if values.get(first) and values[first] == values.get(second):
                raise PipeproofError(f"the dialect options {first} and {second} must differ", position)
        return dialect

    def as_options(self) -> dict[str, str]:
        """What is stated, as `from_options` reads it."""
        stated = {key: value for key in OPTIONS if (value := getattr(self, _attribute(key))) is not None}
        return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in stated.items()}

    def merged(self, other: Dialect) -> Dialect:
        """This dialect, with whatever `other` states taking precedence."""
        return dataclasses.replace(self, **{k: v for k, v in vars(other).items() if v is not None})


def option_hint(*choices: str) -> str:
    """Tells how to state one of several `key=value` options."""
    flags = " or ".join(f"--dialect {choice}" for choice in choices)
    return f"State it with {flags}, or under `dialect:` in the model."


def _attribute(key: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", key).lower()


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        value = _CHARACTER_NAMES.get(text, text)
        if value not in choices:
            raise ValueError("one of " + ", ".join(repr(choice or "none") for choice in choices))
        return value

    return parse


def _character(text: str) -> str:
    value = _CHARACTER_NAMES.get(text, text)
    if len(value) != 1 or value in "\r\n\0" or value.isalnum():
        raise ValueError("one character that is no letter or digit")
    return value


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return text.lower() == "true"


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError("a whole number")
    return int(text)


def _encoding(text: str) -> str:
    try:
        "a".encode(text)  # also refuses codecs that are not for text
    except (LookupError, ValueError):
        raise ValueError("the name of an encoding, such as utf-8 or windows-1252") from None
    return codecs.lookup(text).name


def _date_format(text: str) -> str:
    if not re.fullmatch(r"(?:[^%]*%[aAbBdfHIjmMpSyYz%])+[^%]*", text):
        raise ValueError("a strptime format, such as %d/%m/%Y")
    return text


OPTIONS: dict[str, Callable[[str], Any]] = {
    "format": _one_of(*FORMATS),
    "encoding": _encoding,
    "separator": _character,
    "quote": _one_of('"', "'", ""),
    "escape": _one_of("\\", ""),
    "skip": _count,
    "header": _flag,
    "skipEmptyRows": _flag,
    "trim": _flag,
    "rowLabels": str,
    "infer": _one_of("all", "numbers"),
    "missing": str,
    "decimal": _one_of(".", ","),
    "thousands": _one_of(",", ".", " ", "'", ""),
    "dayFirst": _flag,
    "dateFormat": _date_format,
    "sheet": str,
    "table": str,
    "query": str,
}
