"""What holds on SQLite and on PostgreSQL alike."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from tests.monitor.rentals import APP, DEMO, DEVICES, MODEL, following, logged, triples, wait_for

RENTALS = "CREATE TABLE rentals (id INTEGER PRIMARY KEY, status TEXT, pauseMinutes INTEGER, deviceCode TEXT, note TEXT)"


def new(id, status="riding", device="S1"):
    return f"INSERT INTO rentals VALUES ({id}, '{status}', 0, '{device}', NULL)"


def change(id, status, more=""):
    return f"UPDATE rentals SET status = '{status}'{more and ', ' + more} WHERE id = {id}"


def test_every_committed_change_is_judged_by_its_own_row(database):
    database.run(RENTALS, new(1, "pause"), new(2, "finished"), new(3))
    assert "Adopted 3 objects" in database.set_up().stdout
    database.run(
        change(1, "riding"), change(1, "finished"), change(2, "riding"), "UPDATE rentals SET note = 'x'"
    )
    database.execute(change(3, "lost"))
    database.connection.rollback()
    for statement in (new(4), change(4, "pause"), change(4, "riding", "pauseMinutes = 1")):
        database.execute(statement)
    database.run("DELETE FROM rentals WHERE id IN (1, 3)")
    assert database.found() == [(1, "resume", "counted"), (2, None, "unexpected"), (3, None, "unexpected")]
    database.run("UPDATE rentals SET id = 5 WHERE id = 4", change(5, "pause", "deviceCode = 'S2'"), new(4))
    assert database.found() == [(5, None, "unexpected"), (5, "pause", "sameDevice")]
    assert database.found() == []


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_look_up_sees_the_table_as_it_was_at_the_change(database, key):
    database.run(RENTALS, f"CREATE TABLE devices (n INTEGER {key}, code TEXT)", new(9, device="old"))
    database.run("INSERT INTO devices VALUES (1, 'S1'), (2, 'S1'), (3, 'S1')")
    assert "1 violation already" in database.set_up(MODEL + DEVICES).stderr
    database.run(new(1, device="S2"), "INSERT INTO devices VALUES (4, 'S2')", new(2, device="S2"))
    database.run("DELETE FROM devices WHERE n IN (1, 4)", "UPDATE devices SET n = 7 WHERE n = 2")
    assert database.found() == [(9, None, "known"), (1, "start", "known")]
    database.run("DELETE FROM devices WHERE n = 3", new(3), "UPDATE devices SET code = 'S3'")
    database.run(new(4), new(5, device="S3"), new(6, device="S2"))
    assert database.found() == [(4, "start", "known"), (6, "start", "known")]


def test_a_periodic_rule_covers_adopted_objects_and_no_half_transaction(database):
    database.run(RENTALS, new(1), new(2), new(3, device="A"), new(4, device="B"))
    rule = "rentals->one(r | r.deviceCode = deviceCode)"
    database.set_up(
        MODEL.partition("transitions")[0] + f'invariants: {{alone: {{rule: "{rule}", every: 1ms}}}}'
    )
    database.execute(change(3, "riding", "deviceCode = 'B'"))
    time.sleep(0.01)  # longer than the period
    database.run(change(4, "riding", "deviceCode = 'A'"))
    assert database.found() == [(1, None, "alone"), (2, None, "alone")]


def test_a_deadline_passes_while_nothing_is_written(database):
    database.run(RENTALS)
    database.set_up(MODEL.replace("30m", "100ms"))
    database.run(new(1), change(1, "pause"))
    seen = []
    wait_for(lambda: seen.extend(database.found()) or seen)
    database.run(change(1, "riding", "pauseMinutes = 1"))
    assert seen + database.found() == [(1, "resume", "within")]


def test_a_transaction_that_is_larger_than_a_batch_is_resumed_in_its_middle(database, monkeypatch):
    from pipeproof.monitor.controller import Controller

    monkeypatch.setattr(
        f"pipeproof.monitor.agents.{'sqlite' if database.is_sqlite else 'postgres'}._BATCH", 4
    )
    database.run(RENTALS, *map(new, range(10)))
    database.set_up()
    database.execute("UPDATE rentals SET status = 'pause'")
    database.run("UPDATE rentals SET status = 'riding'")
    handle = Controller.handle

    def handle_and_die(controller, batch):
        handle(controller, batch)
        if batch.items:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Controller, "handle", handle_and_die)
        assert [database.monitor().exit_code for _ in range(4)] == [130] * 4
    assert sorted(database.found()) == [(id, "resume", "counted") for id in range(10)]


def test_nothing_is_changed_but_by_setup_and_remove(database):
    listing = (
        "SELECT name FROM sqlite_master"
        if database.is_sqlite
        else (
            "SELECT pubname FROM pg_publication UNION ALL SELECT relreplident::text FROM pg_class WHERE relname = 'rentals' "
            "UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
        )
    )
    database.run(RENTALS)
    before = database.rows(listing)
    refused, planned = database.monitor(), database.monitor("setup", "--dry-run")
    assert (refused.exit_code, "monitor setup" in refused.stderr) == (2, True)
    assert (database.rows(listing), Path("p.state.db").exists()) == (before, False)
    statement = "CREATE TRIGGER" if database.is_sqlite else "REPLICA IDENTITY FULL"
    assert (statement in planned.stdout, statement in database.set_up().stdout) == (True, True)
    during = database.rows(listing)
    assert "already set up" in database.set_up().stdout
    assert ("DROP" in database.monitor("remove", "--dry-run").stdout, database.rows(listing)) == (
        True,
        during,
    )
    assert ("DROP" in database.monitor("remove").stdout, database.rows(listing)) == (True, before)
    assert "no capture" in database.monitor("remove").stdout


def test_a_state_that_has_missed_changes_is_refused(database):
    database.run(RENTALS)
    database.set_up()
    old = Path("p.state.db").read_bytes()
    assert "another state" in database.monitor("--state", "other.db").stderr
    database.run(new(1), new(2), new(3))
    assert database.found() == []
    Path("p.state.db").write_bytes(old)
    wait_for(lambda: "does not go on where this state ends" in database.monitor("status").stderr)
    assert database.monitor().exit_code == 2


def test_after_a_migration_setup_adopts_anew_and_keeps_what_it_knew(database):
    database.run(RENTALS, new(1), new(2, "pause"))
    database.set_up(MODEL + "invariants: {first: id > 1}")
    assert database.found() == [(1, None, "first")]
    database.run("DROP TABLE rentals", RENTALS, new(1), new(3, "pause"))
    assert database.monitor().exit_code == 2
    result = database.set_up(Path("p.yaml").read_text().replace("fields: {", "fields: {note: string, "))
    assert ("starts anew" in result.stderr, "Adopted 2 objects" in result.stdout) == (True, True)
    database.run(new(2), change(3, "riding"))
    assert database.found() == [(3, "resume", "counted")]


def test_odd_names_and_a_missing_column(database):
    database.run("""CREATE TABLE "Our ""rides""; --" ("the id" TEXT, "100%" REAL, "É" BOOLEAN)""")
    model = """pipeproof: 1
process: Rides & more
object: {table: 'Our "rides"; --', id: the id, fields: {the id: string, 100%: double, É: boolean}}
invariants: {r: "_'100%' < 1 and _'É'"}"""
    Path("p.yaml").write_text(model.replace("100%", "101%"))
    assert "Did you mean '100%'?" in database.monitor("setup").stderr
    database.set_up(model)
    database.run(
        """INSERT INTO "Our ""rides""; --" VALUES ('a', 0.5, true), ('ö', 0.5, false), (NULL, 1, true)"""
    )
    report = json.loads(database.monitor("--format", "json").stdout)
    assert (triples(report["violations"]), len(report["malformed"])) == ([("ö", None, "r")], 1)


@pytest.mark.slow
def test_exactly_the_seeded_faults_with_four_writers_rollbacks_and_kills(database):
    for statement in APP.creation():
        database.execute(*statement)
    database.connection.commit()
    database.set_up((DEMO / "process.yaml").read_text())
    log, chance, seeded, kills = Path("v.jsonl"), random.Random(0), [], []

    def write(writer):
        with closing(database.connect()) as connection:
            for seed in count(1):
                for statement, is_committed in APP.work(writer, seed, 130, seeded):
                    database.execute(*statement, connection)
                    time.sleep(0.001)  # so that transactions overlap, and commit in another order
                    connection.commit() if is_committed else connection.rollback()
                    time.sleep(0.002)
                if len(kills) >= 6:
                    return

    with ThreadPoolExecutor(APP.WRITERS) as pool:
        writers = [pool.submit(write, number) for number in range(APP.WRITERS)]
        try:
            while len(kills) < 6:
                with following("p.yaml", "--database", database.location, "-o", log) as monitor:
                    time.sleep(chance.uniform(0, 0.5))
                kills.append(monitor.returncode)
        finally:
            kills += [-9] * (6 - len(kills))
    assert ([each.result() for each in writers], kills) == ([None] * 4, [-9] * 6)
    database.monitor("-o", log)
    assert {tuple(fault[1:]) for fault in seeded} == set(APP.BUGS)
    assert Counter(triples(logged(log))) == Counter(map(tuple, seeded))
