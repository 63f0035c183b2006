"""Keeps the frames that a recorder is given, as the files of a run."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution.run_file import recorded_fingerprints
from pipeproof.tables.database import Database
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.source import digest_of
from pipeproof.tables.sources import find_tables, open_source
from pipeproof.tables.writing import write_table


def keep_frame(frame: object, name: str, folder: Path) -> Path:
    """As Parquet, which holds every type and every digit. Row labels, such as pandas' index, are left out."""
    path = folder / f"{name}.parquet"
    with Database() as database:
        source = open_source(database, frame, label=f"<{name}>")
        own_types = dict(zip(source.all_names, source.checked_cells().sql_types, strict=True))
        table = source.load()
        cells = (
            f"{_as_it_was(f'c{place}', column, own_types[column.name])} AS c{place}"
            for place, column in enumerate(table.columns)
        )
        write_table(database, f"SELECT {', '.join(['n', *cells])} FROM {table.relation}", table.names, path)
    return path


def _as_it_was(cell: str, column: Column, own_type: str) -> str:
    """Loading widens a float, drops a time's zone and makes text of nothing."""
    if column.is_blank:
        return "NULL"
    if column.type is DataType.FLOAT:
        return f"{cell}::FLOAT"
    is_zoned = column.type is DataType.DATE_TIME and own_type.endswith("WITH TIME ZONE")
    return f"{cell}::TIMESTAMPTZ" if is_zoned else cell


def earlier_tables(folder: Path, names: Collection[str]) -> list[Path]:
    """The files in the way of a new run. One that `run.json` does not vouch for is the user's."""
    listed = recorded_fingerprints(folder)
    found, _ = find_tables(folder, names)
    for name, path in found.items():
        if not (path.is_file() and listed.get(name) == digest_of(path)):
            message = f"the table {name!r} is here already, and no recording wrote it"
            raise PipeproofError(message, Position(str(path)), "Remove it, or record into another folder.")
    return list(found.values())


def imported_packages() -> list[str]:
    """The installed packages that the program has imported."""
    names = {name for module, names in _providers().items() if module in sys.modules for name in names}
    return sorted(filter(None, names), key=str.casefold)


@cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()
