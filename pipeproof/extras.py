"""Packages that the base install leaves out."""

from __future__ import annotations

import importlib
from types import ModuleType

from pipeproof.errors import PipeproofError, Position


def import_extra(module: str, extra: str, file: str | None = None) -> ModuleType:
    """The module, or an error that names the extra which brings it, and the file that asked for it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise PipeproofError(
            f"this needs the package {module.partition('.')[0]}",
            Position(file) if file else None,
            f"Run: pip install 'pipeproof[{extra}]'",
        ) from None
