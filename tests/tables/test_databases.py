"""Tables and queries in real databases."""

import sqlite3
from contextlib import closing
from datetime import date, datetime

import duckdb
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.sources import open_source, resolve_location
from tests.postgres import server

PASSWORD = "s3cret-word"
SCRIPT = """
    CREATE TABLE "odd ""name" (id BIGINT, label TEXT, price DOUBLE PRECISION, day DATE);
    INSERT INTO "odd ""name" VALUES (9007199254740993, '', 1.234, '2024-01-02'), (2, NULL, NULL, NULL),
        (3, 'é,"\n', 0.1, NULL);
    CREATE TABLE other (a INTEGER);
    INSERT INTO other VALUES (1), (NULL), (2);
"""
ROWS = [(2, None, None, None), (3, 'é,"\n', 0.1, None), (2**53 + 1, "", 1.234, date(2024, 1, 2))]


@pytest.fixture(scope="module")
def postgres():
    with server(PASSWORD, DateStyle="German", TimeZone="Asia/Tokyo") as url:
        with pytest.importorskip("psycopg").connect(url, password=PASSWORD) as connection:
            connection.execute(SCRIPT + "CREATE SEQUENCE counter")
        yield url


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def url(request, tmp_path, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        return request.getfixturevalue("postgres")
    path = tmp_path / "my data.db"
    with closing(duckdb.connect(path) if request.param == "duckdb" else sqlite3.connect(path)) as connection:
        (connection.execute if request.param == "duckdb" else connection.executescript)(SCRIPT)
    return resolve_location(f"{request.param}:///my%20data.db", tmp_path)


def test_a_table(load, url):
    loaded = load(f"{url}?table=odd%20%22name")
    assert (sorted(loaded.rows), loaded.types) == (ROWS, ["integer", "string", "double", "date"])
    assert load(url, table="other").cells == {"a": [1, None, 2]}


def test_a_query_is_ordered_only_if_it_says_so(load, database, url):
    def source(query):
        return open_source(database, url, Dialect(query=query))

    query = """SELECT a AS "c_Yes", '100%' AS c_yes FROM other WHERE a > 0 ORDER BY 1 DESC;"""
    assert load(url, query=query).cells == {"c_Yes": [2, 1], "c_yes": ["100%"] * 2}
    assert load(url, query="SELECT a FROM other WHERE a > 9").cells == {"a": []}
    assert source(query).is_ordered
    assert not source("SELECT 'order by', rank() OVER (ORDER BY a) FROM other").is_ordered
    same = source("SELECT a FROM other").fingerprint()
    assert (
        same
        == source("SELECT a FROM other").fingerprint()
        != source("SELECT a + 1 AS a FROM other").fingerprint()
    )


@pytest.mark.parametrize("query", ["DELETE FROM other RETURNING a", "SELECT 1; COMMIT; DELETE FROM other"])
def test_nothing_is_written(load, url, query):
    with pytest.raises(PipeproofError):
        load(url, query=query)
    assert load(url, table="other").table.rows == 3


def test_a_wrong_name_is_explained(load, url):
    with pytest.raises(PipeproofError, match="Did you mean 'other'"):
        load(url, table="othr")
    with pytest.raises(PipeproofError, match=r"(?s)no table is named.*other"):
        load(url)
    with pytest.raises(PipeproofError, match="nowhere"):
        load(url, query="SELECT nowhere FROM other")


def test_postgres_types_and_transaction(load, postgres, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    query = """SELECT true AS a, 1.234::numeric AS b, 1e25::numeric AS c,
        '2024-01-02 03:00+01'::timestamptz AS d, 'NaN'::float8 AS e, '{1}'::int[] AS f"""
    assert load(postgres, query=query).rows == [(True, 1.234, 10**25, datetime(2024, 1, 2, 2), None, "{1}")]
    with pytest.raises(PipeproofError, match="read-only transaction"):
        load(postgres, query="SELECT nextval('counter')")


def test_credentials_are_never_shown(database, postgres):
    source = open_source(database, postgres.replace("reader@", f"reader:{PASSWORD}@") + "?table=other")
    assert source.load().rows == 3
    assert "s3cret" not in source.label
    wrong = [
        postgres.replace("reader@", f"reader:{word}@")
        for word in ("s3cret", "a@s3cret", "a/s3cret", "a?s3cret", "s3cret%zz")
    ]
    for url in [*wrong, f"{postgres}?password=s3cret", wrong[0].replace("postgresql", "mysql")]:
        with pytest.raises(PipeproofError) as refusal:
            open_source(database, url, Dialect(table="other")).load()
        assert "s3cret" not in str(refusal.value)


def test_an_absent_database_file_is_not_created(load, tmp_path):
    for scheme in ("sqlite", "duckdb"):
        with pytest.raises(PipeproofError, match="No such file"):
            load(f"{scheme}:///{tmp_path}/absent.db?table=t")
    assert not list(tmp_path.iterdir())


def test_duckdb_keeps_wide_integers(load, tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {2**100 + 1}::HUGEINT AS a")
    assert load(tmp_path / "t.duckdb").rows == [(2**100 + 1,)]
