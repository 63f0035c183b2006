"""What `pipeproof demo` does once a demo is written out: a module each, with `show(folder)`."""

from __future__ import annotations

import importlib
from importlib.util import find_spec
from pathlib import Path


def show(name: str, folder: Path) -> None:
    """A demo without a tour of its own is a pipeline, to be run and verified."""
    tour = name if find_spec(f"{__name__}.{name}") else "pipeline"
    importlib.import_module(f"{__name__}.{tour}").show(folder)
