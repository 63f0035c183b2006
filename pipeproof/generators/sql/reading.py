"""How a script reads an input. A way is taken only if it gives the very cells that pipeproof has loaded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import duckdb

from pipeproof.errors import PipeproofError
from pipeproof.execution.run_tables import Loaded
from pipeproof.generators.sql.conversions import TEXT, Conversion, conversions
from pipeproof.generators.sql.dialects import DUCKDB_SCRIPT, SqlDialect
from pipeproof.generators.sql.layout import comment
from pipeproof.generators.sql.scans import Scan, scans
from pipeproof.generators.sql.scribe import Scribe
from pipeproof.generators.sql.statements import Read
from pipeproof.metamodel.outline import parse_number
from pipeproof.ocl.types import REAL
from pipeproof.tables.database import Database
from pipeproof.tables.loading.text import MARKERS
from pipeproof.tables.loading.typed import natural_type
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Field


@dataclass(frozen=True)
class _Column:
    field: Field
    source: str
    """Its name in the file, as the script's database has it."""
    is_text: bool
    conversion: Conversion | None = None
    """None where a cast will do."""


class Reader:
    def __init__(self, scribe: Scribe, database: Database, notes: list[str]) -> None:
        self.scribe, self.database, self.notes = scribe, database, notes
        self.dialect, self.forms = scribe.dialect, scribe.forms
        self.functions: list[str] = []
        self._function_names: dict[tuple[DataType, Conversion], str] = {}

    def blocks(self, read: Read, name: str) -> Iterator[str]:
        """`name` is that of the table to read where the file is beyond the database."""
        writer, for_spark = self.scribe.writer, self.dialect is not DUCKDB_SCRIPT
        usable = (scan for scan in scans(read) if scan.spark_format or not for_spark)
        found = ((scan, self._columns(read, scan)) for scan in usable)
        scan, columns = next(((scan, columns) for scan, columns in found if columns), (None, None))
        if scan is None or columns is None:
            source, columns = self.forms.name(name), self._untried(read, is_text=False)
            beyond = (
                f"{self.dialect.name} cannot read {read.loaded.source.label} as pipeproof does, so "
                if read.loaded
                else ""
            )
            self.notes.append(f"{beyond}the script expects the table {name!r} to be there")
            yield comment(f"Create the table {name} first.")
        elif for_spark:
            source = f"{read.table.relation.name}_file"
            options = ", ".join(
                f"{key} {self.forms.text(value)}" for key, value in scan.spark_options.items()
            )
            yield f"CREATE OR REPLACE TEMPORARY VIEW {source} USING {scan.spark_format}\nOPTIONS ({options});"
        else:
            source = scan.duckdb
        listed, number = [], "row_number() OVER () AS n"
        if for_spark:
            place = self.forms.name("place in the file")
            source = f"(SELECT *, monotonically_increasing_id() AS {place} FROM {source})"
            number = f"row_number() OVER (ORDER BY {place}) AS n"
        for column in columns:
            function = self._function(column.field.type, column.conversion) if column.conversion else None
            cell = _cell(self.dialect, column, function, bool(scan and scan.is_spaced), self.scribe.is_wide)
            alias = self.forms.name(read.table.columns[column.field.name])
            listed.append(cell if cell == alias else f"{cell} AS {alias}")
        yield self.scribe.create(read.table.relation.name, writer.select([number, *listed], [source])) + ";"

    def _function(self, type: DataType, conversion: Conversion) -> str:
        if (type, conversion) not in self._function_names:
            earlier = sum(other == type for other, _ in self._function_names)
            name = f"read_{type.lower()}" + (f"_{earlier + 1}" if earlier else "")
            body = _function_body(self.dialect, type, conversion, self.scribe.is_wide)
            self.functions.append(self.dialect.function.format(name=name, query=body))
            self._function_names[type, conversion] = name
        return self._function_names[type, conversion]

    def _untried(self, read: Read, *, is_text: bool) -> list[_Column]:
        return [
            _Column(
                field,
                field.name,
                is_text,
                None if field.type is DataType.STRING else next(conversions(field, read.dialect)),
            )
            for field in read.table.schema
        ]

    def _columns(self, read: Read, scan: Scan) -> list[_Column] | None:
        loaded = read.loaded
        if loaded is None:
            return self._untried(read, is_text=scan.spark_format == "csv")
        try:
            described = self.database.describe(f"FROM {scan.duckdb}")
            if len(described) != len(loaded.source.all_names):
                return None
            listed = ", ".join(f"#{place + 1} AS t{place}" for place in range(len(described)))
            cells = self.database.store(f"SELECT row_number() OVER () AS n, {listed} FROM {scan.duckdb}")
        except (duckdb.Error, PipeproofError):
            return None
        names = [name for name, _ in described]
        if self.dialect is not DUCKDB_SCRIPT:
            names = _spark_names(loaded, scan, has_header=read.dialect.header is not False)
        trial, columns = _Trial(self.database, cells, loaded, scan), []
        try:
            for field in read.table.schema if trial.has_the_rows() else ():
                place = _place_of(field, loaded.source.all_names)
                ways = self._ways(field, f"t{place}", described[place][1], read)
                if (column := next(filter(trial.passes, ways), None)) is None:
                    return None
                columns.append(replace(column, source=names[place]))
        finally:
            self.database.drop(cells)
        return columns

    def _ways(self, field: Field, source: str, sql_type: str, read: Read) -> Iterator[_Column]:
        column = _Column(field, source, sql_type == "VARCHAR" and self.dialect is DUCKDB_SCRIPT)
        is_shifted = field.timezone and field.type is DataType.DATE_TIME and "ZONE" not in sql_type
        is_alike = natural_type(sql_type) == field.type and sql_type != "FLOAT" and not is_shifted
        if field.type is DataType.STRING or is_alike:
            yield column
        if field.type is not DataType.STRING:
            for conversion in conversions(field, read.dialect):
                if conversion.spark or self.dialect is DUCKDB_SCRIPT:
                    yield replace(column, conversion=conversion)


@dataclass(frozen=True)
class _Trial:
    """A file's cells as DuckDB scans them, beside the table that pipeproof has loaded."""

    database: Database
    cells: str
    loaded: Loaded
    scan: Scan

    def has_the_rows(self) -> bool:
        return self.database.fetch(f"SELECT count(*) FROM {self.cells}") == [(self.loaded.table.rows,)]

    def passes(self, column: _Column) -> bool:
        field, table = column.field, self.loaded.table
        cell = _cell(DUCKDB_SCRIPT, column, "tried" if column.conversion else None, self.scan.is_spaced, True)
        differs = f"{cell} IS DISTINCT FROM c{table.names.index(field.name)}"
        try:
            if column.conversion:
                body = _function_body(DUCKDB_SCRIPT, field.type, column.conversion, True)
                self.database.execute(DUCKDB_SCRIPT.function.format(name="tried", query=body))
            return not self.database.fetch(
                f"SELECT n FROM {self.cells} JOIN {table.relation} USING (n) WHERE {differs} LIMIT 1"
            )
        except duckdb.Error:
            return False


def _place_of(field: Field, header: Sequence[str]) -> int:
    return next(
        header.index(each) for each in (field.name, field.name.strip(), *field.other_names) if each in header
    )


def _listed(dialect: SqlDialect, texts: Sequence[str]) -> str:
    return f"({', '.join(map(dialect.forms.text, texts))})"


def _function_body(dialect: SqlDialect, type: DataType, conversion: Conversion, is_wide: bool) -> str:
    """Text that does not fit stops the script."""
    value = conversion.duckdb if dialect is DUCKDB_SCRIPT else conversion.spark
    failure = dialect.fail.format(f"'not of the type {type}: ' || cell")
    return (
        f"CASE WHEN {TEXT} NOT IN {_listed(dialect, sorted(MARKERS))} THEN\n"
        f"        coalesce(CAST({value} AS {dialect.type(type, is_wide)}), {failure})\n    END"
    )


def _cell(dialect: SqlDialect, column: _Column, function: str | None, is_spaced: bool, is_wide: bool) -> str:
    field, cell = column.field, dialect.forms.name(column.source)
    text = cell if column.is_text else f"CAST({cell} AS {dialect.types[DataType.STRING]})"
    text = f"nullif(ltrim({text}), '')" if is_spaced else text
    is_read = function or field.type is DataType.STRING
    cell = text if is_read else f"CAST({cell} AS {dialect.type(field.type, is_wide)})"
    if field.missing:
        spelled = f"trim({text})" if function else text
        markers = [each.strip() for each in field.missing] if function else field.missing
        cell = f"CASE WHEN {spelled} NOT IN {_listed(dialect, markers)} THEN {cell} END"
    if function:
        cell = f"{function}({cell})"
    elif field.type.is_inexact:
        cell = f"nullif({cell}, CAST('nan' AS DOUBLE))"
    for marker in field.missing if field.type.is_numeric else ():
        number = parse_number(marker.strip())
        if number is not None and number == number:
            cell = f"nullif({cell}, {dialect.forms.literal(number, REAL)})"
    return cell


def _spark_names(loaded: Loaded, scan: Scan, *, has_header: bool) -> list[str]:
    """Spark names a column of a CSV file after its place where the header's name will not do."""
    names = list(loaded.source._header.names)
    if scan.spark_format != "csv":
        return names
    counts = Counter(names)
    return [
        f"_c{place}" if not (name and has_header) else f"{name}{place}" if counts[name] > 1 else name
        for place, name in enumerate(names)
    ]
