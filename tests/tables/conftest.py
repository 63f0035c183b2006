import itertools
from dataclasses import dataclass

import pytest

from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.sources import open_source
from pipeproof.tables.table import Table


@dataclass
class Loaded:
    table: Table

    @property
    def rows(self):
        table = self.table
        cells = ", ".join(f"c{index}" for index in range(len(table.columns)))
        numbered = table.database.fetch(f"SELECT n, {cells} FROM {table.relation} ORDER BY n")
        assert [row[0] for row in numbered] == list(range(1, table.rows + 1))
        return [row[1:] for row in numbered]

    @property
    def cells(self):
        rows = self.rows
        return {name: [row[index] for row in rows] for index, name in enumerate(self.table.names)}

    @property
    def types(self):
        return [str(column.type) for column in self.table.columns]

    @property
    def notes(self):
        return "\n".join(self.table.notes)


@pytest.fixture(scope="package")
def database():
    with Database() as shared_database:
        yield shared_database


@pytest.fixture
def load(database):
    """`load(location, {"a": "integer"}, decimal="comma")`"""

    def run(location, columns=(), **options):
        if isinstance(columns, dict):
            columns = [Column(name, DataType(type)) for name, type in columns.items()]
        source = open_source(database, location, Dialect.from_options(options))
        table = source.load(columns)
        stored = [sql_type for name, sql_type in database.describe(table.relation) if name[0] == "c"]
        assert stored == table.sql_types
        return Loaded(table)

    return run


@pytest.fixture
def load_text(load, tmp_path):
    numbers = itertools.count()

    def run(content, columns=(), suffix=".csv", **options):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, columns, **options)

    return run
