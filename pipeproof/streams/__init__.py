"""Contracts on streams: record models, their libraries, the catalog and channels."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeproof.streams.channels.client import connect
    from pipeproof.streams.libraries.codec import Codec, RecordError, Violation
    from pipeproof.streams.records import load_record_model

__all__ = ["Codec", "RecordError", "Violation", "connect", "load_record_model"]

_MODULES = {
    **dict.fromkeys(("Codec", "RecordError", "Violation"), "libraries.codec"),
    "connect": "channels.client",
    "load_record_model": "records",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
