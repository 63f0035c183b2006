"""Plain values as JSON. A double that is no number is the text `NaN`, `Infinity` or `-Infinity`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

from .errors import RecordError


def _refuse(word: str) -> None:
    raise ValueError(f"{word} has to be in quotes")


def _encoder() -> Callable[[Any, int], Iterable[str]]:
    """`json` builds its C encoder anew for each value, which takes a third of the time for a small record."""
    general = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    try:
        module: Any = json.encoder
        make: Callable[..., Callable[[Any, int], Iterable[str]]] = module.c_make_encoder
        return make(None, general.default, module.encode_basestring, None, ":", ",", False, False, False)
    except (AttributeError, TypeError):
        return lambda value, _: general.iterencode(value)


_encode = _encoder()
_decoder = json.JSONDecoder(parse_constant=_refuse)
_scan = _decoder.scan_once  # type: ignore[attr-defined]


def write(plain: Any) -> str:
    try:
        return "".join(_encode(plain, 0))
    except ValueError:
        return "".join(_encode(_spelled(plain), 0))


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _spelled(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_spelled(each) for each in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def read(data: Any) -> Any:
    try:  # nearly always there are bytes, with nothing around the value
        value, end = _scan(text := data.decode(), 0)
        if end == len(text):
            return value
    except (AttributeError, StopIteration, ValueError, RecursionError):
        pass
    try:
        text = (data if isinstance(data, str) else str(data, "utf-8")).removeprefix("\ufeff").strip(" \t\r\n")
        value, end = _decoder.raw_decode(text)
    except UnicodeError:
        raise RecordError("this is not UTF-8") from None
    except RecursionError:
        raise RecordError("this is nested too deeply") from None
    except ValueError as error:
        raise RecordError(f"this is not JSON: {error}") from None
    if end < len(text):
        raise RecordError("this is not JSON: more follows the record")
    return value
