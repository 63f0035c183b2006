"""An input as a CSV file in the workflow's `data` folder, with the nodes that read it."""

from __future__ import annotations

from pathlib import Path

from pipeproof.execution.run_tables import Loaded
from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.branch import Branch, Inexpressible, reference
from pipeproof.generators.knime.canvas import Canvas
from pipeproof.generators.knime.values import ISO_FORMATS
from pipeproof.importers.knime.columns import NUMBERS, TIMES, Kind
from pipeproof.tables.schema import DataType
from pipeproof.tables.writing import write_table
from pipeproof.transforms.schema import Schema

_CLOCK = "regexp_replace(strftime({0}, '{1}%H:%M:%S.%f'), '[.]0+$', '')"
_TEXTS = {
    DataType.DATE_TIME: _CLOCK.format("{0}", "%Y-%m-%dT"),
    DataType.TIME: _CLOCK.format("DATE '2000-01-01' + {0}", ""),
    DataType.FLOAT: "{0}::DOUBLE",
}


def read_input(canvas: Canvas, name: str, schema: Schema, loaded: Loaded | None) -> Branch:
    if not schema.fields:
        raise Inexpressible("it is not at hand, and the model does not declare its fields")
    if zoned := [field.name for field in schema if field.timezone]:
        raise Inexpressible(f"KNIME would write the times of {zoned[0]!r} without their zone")
    kinds = {field.name: Kind.of_type(field.type) for field in schema}
    kinds |= _wide_integers(loaded) if loaded else {}
    as_read = {name: kind if kind in NUMBERS else Kind.STRING for name, kind in kinds.items()}
    branch = Branch(canvas, canvas.add(nodes.csv_reader(f"{name}.csv", as_read), (), name), as_read, name)
    for field, kind in kinds.items():
        if kind in TIMES:
            branch.add(nodes.string_to_date_and_time(field, kind, ISO_FORMATS[kind]))
        elif kind is Kind.BOOLEAN:
            branch.rules(
                field, [(f'{reference(field)} = "{word}"', word.upper()) for word in ("true", "false")], kind
            )
    branch.kinds = kinds
    return branch


def _wide_integers(loaded: Loaded) -> dict[str, Kind]:
    """Also refuses what KNIME's reader would change."""
    table = loaded.table
    wide: dict[str, Kind] = {}
    if table.misfits:
        raise Inexpressible(f"cells of {next(iter(table.misfits))!r} do not fit its type")
    for place, column in enumerate(table.columns):
        if column.type is DataType.INTEGER:
            [(largest,)] = table.database.fetch(f"SELECT max(abs(c{place}::HUGEINT)) FROM {table.relation}")
            if (largest or 0) >= 2**63:
                raise Inexpressible(f"the integers of {column.name!r} need more than 64 bits")
            wide |= {column.name: Kind.LONG} if (largest or 0) >= 2**31 else {}
        elif column.type is DataType.STRING:
            padded = rf"regexp_matches(c{place}, '^[\x00- ]|[\x00- ]$') OR c{place} = ''"
            [(row,)] = table.database.fetch(f"SELECT min(n) FROM {table.relation} WHERE {padded}")
            if row:
                raise Inexpressible(
                    f"row {row} of {column.name!r} is blank or padded, and KNIME's reader trims text"
                )
    return wide


def write_input(loaded: Loaded) -> Path:
    """A scratch file with the table as pipeproof reads it, in the one dialect that the reader is set to."""
    table = loaded.table
    cells = (
        _TEXTS.get(each.type or DataType.STRING, "{0}").replace("{0}", f"c{place}")
        for place, each in enumerate(table.columns)
    )
    path = table.database.scratch_path("input").with_suffix(".csv")
    write_table(
        table.database, f"SELECT {', '.join(cells)} FROM {table.relation} ORDER BY n", table.names, path
    )
    return path
