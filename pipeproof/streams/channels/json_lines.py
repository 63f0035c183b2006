"""Publishing a file of JSON Lines."""

from __future__ import annotations

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, cast

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.streams.channels.provider import Provider
from pipeproof.streams.channels.rejections import DECODING
from pipeproof.streams.libraries.codec import Violation

# After this many lines without a record, the input is taken to be the wrong file.
_DOUBTED_LINES = 100


def publish_lines(
    provider: Provider, stream: BinaryIO, name: str, key: str | None
) -> Iterator[tuple[int, list[Violation]]]:
    """Yields the number of each line that is rejected, with the reasons."""
    keys = [place.path for place in provider.model.places() if place.is_leaf and "." not in place.path]
    if key is not None and key not in keys:
        hint = did_you_mean(key, keys) or f"They are {', '.join(keys)}."
        raise PipeproofError(f"--key {key} is none of the record's own attributes", hint=hint)
    for number, line, record in _if_json_lines(_read(stream), name):
        if isinstance(record, Violation):
            violations = provider.reject(line.encode(errors="surrogateescape"), [record])
        else:
            violations = provider.publish(record, record.get(key) if key else None)
        if violations:
            yield number, violations


_Line = tuple[int, str, dict[str, Any] | Violation]


def _read(stream: BinaryIO) -> Iterator[_Line]:
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast(Any, stream))
    is_utf16 = buffered.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding, errors = ("utf-16", "replace") if is_utf16 else ("utf-8", "surrogateescape")
    for number, text in enumerate(io.TextIOWrapper(buffered, encoding, errors), 1):
        if line := text.lstrip("\ufeff").strip(" \t\n\x1a"):
            yield number, line, _parse(line)


def _parse(line: str) -> dict[str, Any] | Violation:
    try:
        line.encode()
        record = json.loads(line)
    except UnicodeEncodeError:
        return Violation(DECODING, "", "the line is not UTF-8")
    except json.JSONDecodeError as error:
        return Violation(DECODING, "", f"the line is not JSON: {error.msg}, at column {error.colno}")
    except (ValueError, RecursionError):
        return Violation(DECODING, "", "the line is nested too deeply, or holds too long a number")
    return record if isinstance(record, dict) else Violation(DECODING, "", "the line is not a JSON object")


def _if_json_lines(lines: Iterator[_Line], name: str) -> Iterable[_Line]:
    """Holds bad lines back until a good one comes, so that the wrong file cannot ruin a channel's score."""
    held: list[_Line] = []
    for line in lines:
        held.append(line)
        if isinstance(line[2], dict):
            yield from held
            yield from lines
            return
        if len(held) == _DOUBTED_LINES or held[0][1] in ("[", "{", "[{"):
            break
    if held:
        raise PipeproofError(
            "this is not JSON Lines, and nothing was published",
            Position(name, held[0][0]),
            "Write one JSON object on each line. `jq -c '.[]'` does so for a JSON array.",
        )
