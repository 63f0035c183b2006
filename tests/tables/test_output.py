"""Writing, profiling, and the database itself."""

import csv
from datetime import date, datetime, time

import pandas as pd
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables.database import Database, sql_text
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.profile import profile_table
from pipeproof.tables.writing import to_pandas, write_table

TEXT = """c_Yes,c_yes,"a ""b"" c",wide,truth,day,moment,clock
9007199254740993,0.1,"x,
y",1267650600228229401496703205377,true,2024-01-02,2024-01-02 03:04:05,03:04:05
,,,,,,,
"""


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("c_yes", "real"), "a\n1\n\n", "a,b\n"])
def test_what_is_written_reads_back(load_text, load, database, tmp_path, name, text):
    before = load_text(text)
    write_table(database, before.table.relation, before.table.names, tmp_path / name)
    after = load(tmp_path / name)
    assert (after.cells, after.types) == (before.cells, before.types)


def test_text_stays_text_in_a_spreadsheet(database, tmp_path):
    query = "SELECT unnest(['=1+1', ' @x', '-1+2', '-1.5', 'é']), -2"
    write_table(database, query, ["=a", "b"], tmp_path / "t.csv", for_spreadsheets=True)
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("\ufeff'=a", "'=1+1", "' @x", "'-1+2", "-1.5", "é")
    assert set(second) == {"b", "-2"}


def test_a_failed_write_leaves_the_old_file(database, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(PipeproofError, match="cannot write"):
        write_table(database, "SELECT unnest(['1', 'x'])::INTEGER", ["a"], path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_pandas_frame_is_faithful(load_text, load, database):
    before = load_text(TEXT)
    frame = to_pandas(database, before.table.relation, before.table.names)
    assert list(map(str, frame.dtypes))[:5] == ["Int64", "Float64", "string", "object", "boolean"]
    assert list(frame.iloc[0]) == [
        2**53 + 1,
        0.1,
        "x,\ny",
        2**100 + 1,
        True,
        date(2024, 1, 2),
        datetime(2024, 1, 2, 3, 4, 5),
        time(3, 4, 5),
    ]
    assert pd.isna(frame.iloc[1]).all()
    assert load(frame).cells == before.cells


def test_profiles(load_text):
    key, label, blank = profile_table(load_text("k,l,e\n3,b,\n1,c,\n2,c,\n4,a,\n5,,\n").table, top=2)
    assert (key.minimum, key.maximum, key.is_unique, key.gaps) == (1, 5, True, 0)
    assert (label.top, label.distinct, label.gaps) == ([("c", 2), ("a", 1)], 3, 1)
    assert not (label.is_unique or label.lists_all_values or blank.is_unique)
    assert (blank.gaps, blank.minimum, blank.top) == (5, None, [])


@pytest.mark.parametrize("text", ["", "it's", "a\0'\0", "\\", "$1 ? --\n", "\u2003“x”\u00a0"])
def test_any_text_stays_text_in_sql(database, text):
    assert database.fetch(f"SELECT {sql_text(text)}") == [(text,)]


def test_the_database_is_offline_and_leaves_nothing_behind():
    with Database("200MB") as database:
        settings = "current_setting('autoinstall_known_extensions'), current_setting('TimeZone')"
        assert database.fetch(f"SELECT {settings}") == [(False, "UTC")]
        folder = database.scratch_path("x").parent
    assert not folder.exists()
    with pytest.raises(PipeproofError, match="no memory limit"):
        Database("plenty")


def test_dialect_options():
    model = Dialect.from_options({"separator": "tab", "dayFirst": "true", "decimal": ","})
    assert model.merged(Dialect.from_options({"dayFirst": "false"})) == Dialect(
        separator="\t", day_first=False, decimal=","
    )
    for options, message in [
        ({"seperator": ";"}, "Did you mean 'separator'"),
        ({"skip": "-1"}, "a whole number"),
        ({"encoding": "rot13"}, "name of an encoding"),
        ({"dateFormat": "dd/MM/yyyy"}, "strptime"),
        ({"decimal": ",", "thousands": "comma"}, "must differ"),
    ]:
        with pytest.raises(PipeproofError, match=message):
            Dialect.from_options(options)
