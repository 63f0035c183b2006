import json
import random
from contextlib import closing
from pathlib import Path

import pytest

from tests.monitor.rentals import DEVICES, MODEL, following, logged, triples, wait_for
from tests.postgres import server

pytestmark = pytest.mark.slow
COLUMNS = '(id int PRIMARY KEY, status text, "pauseMinutes" int DEFAULT 0, "deviceCode" text)'
RENTALS = f"CREATE TABLE rentals {COLUMNS}"
START = "INSERT INTO rentals (id, status) VALUES ({}, 'riding')"
SLOT = "FROM pg_replication_slots WHERE database = current_database()"


def test_an_unchanged_toast_value_is_still_known(postgresql):
    large = random.Random(0).randbytes(50_000).hex()
    postgresql.run(RENTALS)
    postgresql.set_up()
    postgresql.execute("INSERT INTO rentals VALUES (1, 'riding', 0, ?)", [large])
    postgresql.run("UPDATE rentals SET status = 'pause'", "UPDATE rentals SET status = 'riding'")
    assert postgresql.rows(
        "SELECT pg_relation_size(reltoastrelid) > 0 FROM pg_class WHERE relname = 'rentals'"
    ) == [(True,)]
    [violation] = json.loads(postgresql.monitor("--format", "json").stdout)["violations"]
    assert (violation["name"], violation["after"]["deviceCode"]) == ("counted", large)
    postgresql.run("ALTER TABLE rentals REPLICA IDENTITY DEFAULT", "UPDATE rentals SET status = 'pause'")
    assert "without REPLICA IDENTITY FULL" in postgresql.monitor().stderr


def test_a_transaction_that_commits_late_is_not_passed_over(postgresql):
    postgresql.run(RENTALS)
    postgresql.set_up()
    with closing(postgresql.connect()) as slow:
        slow.execute("INSERT INTO rentals (id, status) VALUES (1, 'lost')")
        postgresql.run("INSERT INTO rentals (id, status) VALUES (2, 'lost')")
        assert postgresql.found() == [(2, None, "unexpected")]
        slow.commit()
    assert postgresql.found() == [(1, None, "unexpected")]


def test_it_warns_of_the_log_that_an_idle_slot_retains_and_releases_it(postgresql, monkeypatch):
    postgresql.run(RENTALS)
    assert "until its disk is full. Set max_slot_wal_keep_size" in postgresql.set_up().stderr
    postgresql.run("CREATE TABLE other AS SELECT generate_series(1, 30000)")
    [(end,)] = postgresql.rows("SELECT pg_current_wal_flush_lsn()::text")
    status = postgresql.monitor("status").stdout
    assert ("No monitor is reading it" in status, "retains 0." in status) == (True, False)
    monkeypatch.setattr("pipeproof.monitor.agents.postgres._MUCH_LOG", 2**20)
    assert "MB of log, until the monitor has read it" in postgresql.monitor().stderr
    wait_for(lambda: postgresql.rows(f"SELECT confirmed_flush_lsn >= '{end}' {SLOT}") == [(True,)])


def test_truncation(postgresql):
    postgresql.run(
        RENTALS,
        "CREATE TABLE devices AS SELECT 'S1' AS code",
        "INSERT INTO rentals VALUES (1, 'pause', 0, 'S1'), (2, 'finished', 0, 'S1')",
    )
    postgresql.set_up(MODEL + DEVICES)
    postgresql.run("TRUNCATE rentals, devices", "INSERT INTO rentals VALUES (2, 'riding', 0, 'S1')")
    assert postgresql.found() == [(1, None, "unexpected"), (2, "start", "known")]


def test_a_partitioned_table_in_another_schema(postgresql):
    partitions = [f"CREATE TABLE shop.r{n} PARTITION OF shop.rentals FOR VALUES IN ({n})" for n in (1, 2)]
    postgresql.run(
        "CREATE SCHEMA shop", f"CREATE TABLE shop.rentals {COLUMNS} PARTITION BY LIST (id)", *partitions
    )
    postgresql.run("INSERT INTO shop.rentals VALUES (1, 'pause', 0, 'S1')")
    assert (
        "Adopted 1 object" in postgresql.set_up(MODEL.replace("table: rentals", "table: shop.rentals")).stdout
    )
    postgresql.run("INSERT INTO shop.r2 VALUES (2, 'lost', 0, 'S1')", "UPDATE shop.r1 SET status = 'riding'")
    assert postgresql.found() == [(2, None, "unexpected"), (1, "resume", "counted")]


def test_the_snapshot_and_the_log_spell_values_alike(postgresql):
    postgresql.run(
        "CREATE TABLE t (id uuid, a timestamptz, b float8, c numeric, d bool, e date, f jsonb, g text, h bytea, n int)",
        r"INSERT INTO t VALUES (gen_random_uuid(), '2026-01-05 12:00+02', 0.1::float8 + 0.2, 5.00, true, '2026-01-05', '[1]', E'a\tb\\N\né', '\x00', 0)",
        *(
            f"DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET {each}', current_database()); END $$"
            for each in ("DateStyle = German", "extra_float_digits = -5")
        ),
    )
    fields = "id: string, a: dateTime, b: double, c: integer, d: boolean, e: date, f: string, g: string, h: string, n: integer"
    postgresql.set_up(
        f"pipeproof: 1\nprocess: t\nobject: {{id: id, fields: {{{fields}}}}}\ninvariants: {{r: n = 0}}"
    )
    postgresql.run("UPDATE t SET n = 1")
    [violation] = json.loads(postgresql.monitor("--format", "json").stdout)["violations"]
    assert violation["before"] | {"n": 1} == violation["after"]
    assert list(violation["after"].values())[1:] == [
        "2026-01-05T10:00:00",
        0.1 + 0.2,
        5,
        True,
        "2026-01-05",
        "[1]",
        "a\tb\\N\né",
        "\\x00",
        1,
    ]


def test_the_last_capture_on_a_table_puts_its_identity_back(postgresql):
    identity = "SELECT relreplident::text FROM pg_class WHERE relname = 'rentals'"
    postgresql.run(RENTALS, "ALTER TABLE rentals REPLICA IDENTITY USING INDEX rentals_pkey")
    second = MODEL.replace("process: rental", "process: second")
    postgresql.set_up()
    Path("p.state.db").unlink()
    postgresql.set_up(second)
    left = []
    for model in (MODEL, second):
        Path("p.yaml").write_text(model)
        postgresql.monitor("remove")
        left += postgresql.rows(identity)
    assert left == [("f",), ("i",)]


def test_a_generated_column_is_refused(postgresql):
    postgresql.run(RENTALS.replace("DEFAULT 0", "GENERATED ALWAYS AS (id) STORED"))
    assert "'pauseMinutes' is a generated column" in postgresql.monitor("setup").stderr


def test_a_lost_connection_loses_nothing(postgresql):
    postgresql.run(RENTALS, START.format(1), START.format(2))
    postgresql.set_up()
    log = Path("v.jsonl")
    with following("p.yaml", "--database", postgresql.location, "-o", log):
        postgresql.run("UPDATE rentals SET status = 'lost' WHERE id = 1")
        wait_for(lambda: logged(log))
        postgresql.run(
            f"SELECT pg_terminate_backend(active_pid) {SLOT}", "UPDATE rentals SET status = 'lost'"
        )
        wait_for(lambda: len(logged(log)) > 1)
    assert triples(logged(log)) == [(1, None, "unexpected"), (2, None, "unexpected")]


def test_a_role_that_may_not_replicate_changes_nothing(postgresql):
    [(name,)] = postgresql.rows("SELECT current_database()::text")
    postgresql.run(f"CREATE ROLE {name} LOGIN", f"GRANT CREATE ON DATABASE {name} TO {name}")
    postgresql.run(RENTALS, f"ALTER TABLE rentals OWNER TO {name}")
    postgresql.location = postgresql.location.replace("reader@", f"{name}@")
    assert "replication" in postgresql.monitor("setup").stderr.lower().splitlines()[-1]
    assert postgresql.rows("SELECT count(*) FROM pg_publication") == [(0,)]
    postgresql.run(f"ALTER ROLE {name} REPLICATION")
    postgresql.set_up()
    postgresql.run("INSERT INTO rentals (id, status) VALUES (1, 'lost')")
    assert (postgresql.found(), postgresql.monitor("remove").exit_code) == ([(1, None, "unexpected")], 0)


def test_a_server_that_cannot_decode_and_a_wrong_password(cli):
    with server(password="s3cret") as url:
        wrong, right = (
            cli("monitor", "setup", "p.yaml", "--database", url.replace("@", f":{each}@"))
            for each in ("hunter2", "s3cret")
        )
    assert ("PGPASSWORD" in wrong.stderr, "hunter2" in wrong.output) == (True, False)
    assert ("wal_level is not logical" in right.stderr, "s3cret" in right.output) == (True, False)
