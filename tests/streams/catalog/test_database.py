import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from tests.streams.catalog.models import ORDERS

pytest.importorskip("sqlalchemy")

from pipeproof.streams.catalog import Catalog, schema
from pipeproof.streams.catalog.database import Database


def execute(location, statement):
    database = Database(location)
    try:
        with database.transaction("change") as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None
    finally:
        database.close()


def test_the_migrations_lead_to_the_schema(database):
    from alembic.autogenerate import compare_metadata
    from alembic.migration import MigrationContext

    Catalog.create(database)
    with closing(Database(database)) as opened, opened.transaction("read") as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.REVISION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_the_database_itself_keeps_a_version_as_it_is(database):
    with Catalog(database, Catalog.create(database)) as catalog:
        catalog.upload(ORDERS)
    for statement in ("UPDATE catalog_versions SET document = ''", "DELETE FROM catalog_versions"):
        with pytest.raises(PipeproofError, match="cannot be changed"):
            execute(database, statement)


def test_only_the_hash_of_a_token_is_stored(database):
    first = Catalog.create(database)
    with Catalog(database, first) as catalog:
        tokens = [first, catalog.add_application("shop")]
        assert catalog.using(Catalog.recover(database)).caller().name == "admin"
        with pytest.raises(PipeproofError, match="revoked"):
            catalog.caller()
    everything = repr([execute(database, f"SELECT * FROM {name}") for name in schema.metadata.tables])
    assert "shop" in everything
    assert not any(token[4:] in everything for token in tokens)


def test_a_catalog_is_made_once_and_a_newer_one_is_refused(database):
    with pytest.raises(PipeproofError, match="no catalog here"):
        Catalog(database)
    Catalog.create(database)
    with pytest.raises(PipeproofError, match="here already"):
        Catalog.create(database)
    execute(database, "UPDATE catalog_revision SET version_num = '99'")
    with pytest.raises(PipeproofError, match="has format 99"):
        Catalog(database)


def test_a_catalog_of_format_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parent / "format_1.sql").read_text(encoding="utf-8"))
    with Catalog(tmp_path / "old.db", "ppt_sample") as catalog:
        assert catalog.access("letters", "consumer").model().rules[0].id == "Letter::weighs"
        assert [(each.name, each.definition) for each in catalog.search(tag="PII")] == [
            ("Letter.address", "Where it goes")
        ]
        assert (catalog.quality("letters").score, catalog.exceptions("letters")[0].payload) == (0.75, b"{}")
        assert catalog.upload("model Mail class Letter attributes grams : Integer end").number == 2


def test_what_is_no_catalog_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database\n" * 20)
    for action in (Catalog, Catalog.create):
        for location in (tmp_path / "notes.txt", tmp_path, tmp_path / "notes.txt/inside.db"):
            with pytest.raises(PipeproofError, match=tmp_path.name):
                action(location)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["not a database\n" * 20]


def test_an_error_does_not_show_the_password(tmp_path):
    pytest.importorskip("psycopg")
    with pytest.raises(PipeproofError, match="cannot use the catalog") as fault:
        Catalog(f"postgresql://me:hunter2@/catalog?host={tmp_path}")
    assert "hunter2" not in str(fault.value)
