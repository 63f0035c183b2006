"""The options with which a table is read as another program reads it, and tables inside archives."""

import zipfile

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.sources import is_absent, open_source


def read(location, **options):
    with Database() as database:
        table = open_source(database, location, Dialect.from_options(options)).load()
        cells = ", ".join(f"c{place}" for place in range(len(table.columns)))
        return table.names, database.fetch(f"SELECT {cells} FROM {table.relation} ORDER BY n")


def test_trim_strips_every_cell(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\nx ," y"\n ,z\n')
    assert read(tmp_path / "t.csv", trim="true")[1] == [("x", "y"), (None, "z")]


def test_inferring_only_numbers_leaves_the_rest_as_text(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,d\n1,true,2024-01-01,1.5\nNA,false,2024-01-02,\n")
    assert read(tmp_path / "t.csv", infer="numbers")[1] == [
        ("1", "true", "2024-01-01", 1.5),
        ("NA", "false", "2024-01-02", None),
    ]


def test_row_labels_are_set_aside_by_name(tmp_path):
    (tmp_path / "t.csv").write_text("RowID,count\n10A,3\n")
    assert read(tmp_path / "t.csv")[0] == ["RowID", "count"]
    assert read(tmp_path / "t.csv", rowLabels="RowID")[0] == ["count"]


def test_a_table_inside_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/t.csv", "a\n1\n")
    assert read(tmp_path / "a.zip!/data/t.csv") == (["a"], [(1,)])
    assert (is_absent(tmp_path / "a.zip!/data/t.csv"), is_absent(tmp_path / "b.zip!/t.csv")) == (False, True)
    with pytest.raises(PipeproofError, match="the archive has no such file"):
        read(tmp_path / "a.zip!/data/u.csv")
    (tmp_path / "a.zip").write_bytes(b"PK\3\4")
    with pytest.raises(PipeproofError, match="the archive is damaged"):
        read(tmp_path / "a.zip!/data/t.csv")
