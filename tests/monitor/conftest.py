import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.monitor.rentals")

from tests.monitor.rentals import MODEL, append, found  # noqa: E402


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.yaml").write_text(MODEL)


@pytest.fixture
def replay(cli):
    """Runs the monitor on a file of these lines."""

    def replay(*lines, model=None, options=("--format", "json")):
        if model:
            Path("p.yaml").write_text(model)
        Path("e.jsonl").write_text("")
        append(Path("e.jsonl"), *lines)
        return cli("monitor", "p.yaml", "--events", "e.jsonl", *options)

    return replay


class Database:
    """An application's database, with the commands that watch it."""

    def __init__(self, cli, location, connect, mark):
        self.cli, self.location, self.connect, self.mark = cli, location, connect, mark
        self.connection = connect()
        self.is_sqlite = mark == "?"

    def execute(self, sql, parameters=(), connection=None):
        return (connection or self.connection).execute(sql.replace("?", self.mark), parameters)

    def run(self, *statements):
        for statement in statements:
            self.connection.execute(statement)
            self.connection.commit()

    def rows(self, sql):
        rows = self.connection.execute(sql).fetchall()
        self.connection.commit()
        return rows

    def monitor(self, *arguments):
        return self.cli("monitor", *arguments, "p.yaml", "--database", self.location)

    def set_up(self, model=None):
        if model:
            Path("p.yaml").write_text(model)
        result = self.monitor("setup")
        assert result.exit_code == 0, result.output
        return result

    def found(self):
        return found(self.monitor("--format", "json"))


@pytest.fixture
def sqlite(cli, tmp_path):
    path = tmp_path / "app #1.db"
    database = Database(cli, path, lambda: sqlite3.connect(path, timeout=120), "?")
    with closing(database.connection):
        database.run("PRAGMA journal_mode = WAL", "PRAGMA synchronous = OFF")
        yield database


@pytest.fixture
def postgresql(cli, postgres):
    import psycopg

    from tests.monitor.rentals import wait_for

    name = f"monitor_{uuid.uuid4().hex}"
    url = f"{postgres.rpartition('/')[0]}/{name}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        database = Database(cli, url, lambda: psycopg.connect(url), "%s")
        with closing(database.connection):
            yield database
        active = "SELECT 1 FROM pg_replication_slots WHERE database = %s AND active"
        wait_for(lambda: not admin.execute(active, [name]).fetchall())
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue(request.param)
