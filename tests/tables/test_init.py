"""`pipeproof init`, and the --dialect option."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from pipeproof.cli.dialect_option import dialect_for, parse_dialects
from pipeproof.errors import PipeproofError
from pipeproof.importers import read_model
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.locations import portable_location

PEOPLE = """id,city,age,height,born,member,remark
1,Oslo,31,1.5,1993-05-01,true,
2,Rome,,1.75,2001-12-31,false,
3,Oslo,7,2,2017-01-02,true,
4,007,52,1.6,1972-02-29,true,
"""
FIELDS = """\
      id:  # none missing, 4 distinct
        type: integer
        # range: "[1, 4]"
        # id: true
      city:  # none missing, 3 distinct
        type: string
        # values: ["007", Oslo, Rome]
      age:  # 1 missing (25%), 3 distinct
        type: integer
        # range: "[7, 52]"
      height:  # none missing, 4 distinct
        type: double
        # range: "[1.5, 2]"
      born:  # none missing, 4 distinct
        type: date
        # range: "[1972-02-29, 2017-01-02]"
      member:  # none missing, 2 distinct
        type: boolean
      remark: {}  # no value, so its type is left open
"""
ODD = [
    "a: b",
    "# c",
    "null",
    "<<",
    "~",
    '"\\',
    "x\ny",
    "a\u2028\x85\x7fb",
    "é😀",
    "*",
    "[",
    "1.0",
    "k" * 1100,
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text(PEOPLE)
    pd.DataFrame(dict.fromkeys(ODD, ODD[:-1] * 2)).to_csv("odd names (1).csv", index=False)


def uncommented(text):
    return re.sub(r"(?m)^( +)# ", r"\1", text)


def input_of(text):
    [table] = read_model(text).pipeline.inputs
    return table


def test_the_draft_shows_types_gaps_values_and_ranges(cli):
    text = cli("init", "people.csv").stdout
    assert FIELDS in text
    assert "impute: {field: age, using: median}" in text
    assert (input_of(text).name, input_of(text).path) == ("people", "people.csv")


def test_any_name_and_value_stays_itself(cli):
    table = input_of(uncommented(cli("init", "odd names (1).csv").stdout))
    assert (table.name, [field.name for field in table.dataFields]) == ("odd_names_1", ODD)
    assert [each.value for each in table.dataFields[0].validValues] == sorted(ODD[:-1])


def test_a_value_is_not_taken_for_a_parameter(cli):
    Path("t.csv").write_text("${a},b\n${x},1\n${x},2\n")
    text = cli("init", "t.csv").stdout
    assert '"${a}":' in text
    assert 'values: ["$${x}"]' in text
    assert 'field: "$${a}"' in text


def test_the_path_is_relative_to_the_model_and_the_dialect_is_kept(cli):
    Path("days.csv").write_text("day\tn\n01/02/2024\t1\n")
    assert "--dialect dayFirst=true" in cli("init", "days.csv").stderr
    options = ["--dialect", "days:dayFirst=true", "--dialect", "separator=tab"]
    assert cli("init", "days.csv", "-o", "models/m.yaml", *options).exit_code == 0
    text = Path("models/m.yaml").read_text()
    assert input_of(text).path == "../days.csv"
    assert 'separator: "\\t"\n      dayFirst: "true"' in text
    assert '"[2024-02-01, 2024-02-01]"' in text
    assert "Did you mean 'days'" in cli("init", "days.csv", "--dialect", "dayz:dayFirst=true").stderr


def test_a_table_of_a_database(cli):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(
            "CREATE TABLE a (x); CREATE TABLE orders (n INT); INSERT INTO orders VALUES (1)"
        )
    text = cli("init", "sqlite:///shop.db?table=orders").stdout
    assert (input_of(text).name, input_of(text).path) == ("orders", "shop.db")
    assert "table: orders" in text


def test_no_credential_reaches_a_model():
    stated = portable_location("postgresql://me:s3cret@db/shop?table=t&password=s3cret", Path())
    assert stated == ("postgresql://db/shop", Dialect(table="t"))


def test_no_file_is_replaced_unasked(cli):
    Path("m.yaml").write_text("mine")
    assert cli("init", "people.csv", "-o", "m.yaml").exit_code == 2
    assert cli("init", "absent.csv", "-o", "m.yaml", "--force").exit_code == 2
    assert cli("init", "people.csv", "-o", "people.csv", "--force").exit_code == 2
    assert (Path("m.yaml").read_text(), Path("people.csv").read_text()) == ("mine", PEOPLE)
    assert cli("init", "people.csv", "-o", "m.yaml", "--force").exit_code == 0
    assert FIELDS in Path("m.yaml").read_text()


def test_a_dialect_for_one_table_wins_over_that_for_all():
    dialects = parse_dialects(
        ["decimal=comma", "skip=1", "a:b:decimal=point", "c:query=SELECT 1::int AS 'x=y'"]
    )
    assert dialect_for(dialects, "a:b") == Dialect(decimal=".", skip=1)
    assert dialect_for(dialects, "other") == Dialect(decimal=",", skip=1)
    assert dialects["c"].query == "SELECT 1::int AS 'x=y'"
    with pytest.raises(PipeproofError, match="takes KEY=VALUE"):
        parse_dialects(["dayFirst"])
