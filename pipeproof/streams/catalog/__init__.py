"""The catalog of models and channels, its control plane and its quality repository. See `docs/catalog.md`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeproof.errors import PipeproofError
from pipeproof.extras import import_extra
from pipeproof.streams.catalog.entries import ExceptionRecord, Violation

if TYPE_CHECKING:
    from pipeproof.streams.catalog.catalog import Catalog

__all__ = ["Catalog", "ExceptionRecord", "Violation", "connect"]


def locate(location: str | Path | None = None) -> str:
    if location == "":  # as from a shell variable that is not set, which must not stand for another catalog
        raise PipeproofError("the catalog's location is empty")
    return str(location or os.environ.get("PIPEPROOF_CATALOG") or "catalog.db")


def connect(catalog: str | Path | None = None, token: str | None = None) -> Catalog:
    """The catalog in a file, in PostgreSQL, or behind `pipeproof serve`.

    The defaults are `$PIPEPROOF_CATALOG` or `catalog.db`, and `$PIPEPROOF_TOKEN`. An empty token is none.
    """
    kind, location = _catalog_class(), locate(catalog)
    if location.lower().startswith(("http://", "https://")):
        from pipeproof.streams.catalog.remote import RemoteCatalog

        kind = RemoteCatalog
    return kind(location, (os.environ.get("PIPEPROOF_TOKEN", "") if token is None else token).strip())


def _catalog_class() -> type[Catalog]:
    import_extra("sqlalchemy", "streams")
    from pipeproof.streams.catalog.catalog import Catalog

    return Catalog


def __getattr__(name: str) -> Any:
    """Comparing two files needs no database library."""
    if name == "Catalog":
        return _catalog_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
