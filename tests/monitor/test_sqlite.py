import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.monitor.rentals import DEVICES, MODEL

SAMPLES = Path(__file__).parent / "samples"
RENTALS = (
    "CREATE TABLE rentals (id INTEGER PRIMARY KEY, status TEXT COLLATE NOCASE, pauseMinutes, deviceCode)"
)
OUTBOX = "SELECT count(*) FROM pipeproof_rental_outbox"


def test_no_value_makes_a_write_fail_or_is_rounded(sqlite):
    sqlite.run(RENTALS)
    sqlite.set_up(MODEL.replace("pauseMinutes: {type: integer}", "pauseMinutes: {type: double}"))
    cursor = sqlite.execute("INSERT INTO rentals VALUES (41, 'riding', ?, x'00ff')", [0.3])
    assert (cursor.lastrowid, cursor.rowcount) == (41, 1)
    sqlite.run(
        "UPDATE rentals SET status = 'pause'",
        "UPDATE rentals SET status = 'riding', pauseMinutes = 0.1 + 0.2",
    )
    sqlite.run(
        "UPDATE rentals SET status = 'pause', deviceCode = CAST(x'ff' AS TEXT)",
        "UPDATE rentals SET status = 'PAUSE'",
    )
    assert sqlite.found() == [(41, "pause", "sameDevice"), (41, None, "unexpected")]


def test_a_replaced_row_is_a_change(sqlite):
    sqlite.run(RENTALS, "CREATE TABLE devices (n PRIMARY KEY, code)", "INSERT INTO devices VALUES (1, 'S1')")
    sqlite.set_up(MODEL + DEVICES)
    sqlite.run(
        *(f"REPLACE INTO rentals VALUES (1, '{status}', 0, 'S1')" for status in ("riding", "pause", "riding"))
    )
    sqlite.run("REPLACE INTO devices VALUES (1, 'S2')", "INSERT INTO rentals VALUES (2, 'riding', 0, 'S1')")
    assert sqlite.found() == [(1, "resume", "counted"), (2, "start", "known")]


def test_the_outbox_is_emptied_once_it_is_judged(sqlite):
    sqlite.run(RENTALS)
    sqlite.set_up()
    sqlite.run(*(f"INSERT INTO rentals VALUES ({id}, 'riding', 0, 'S1')" for id in range(5)))
    assert "The outbox has 5 changes to judge." in sqlite.monitor("status").stdout
    assert (sqlite.found(), sqlite.rows(OUTBOX)) == ([], [(1,)])


def test_what_was_captured_before_the_triggers_went_is_still_reported(sqlite):
    sqlite.run(RENTALS)
    sqlite.set_up()
    sqlite.run("INSERT INTO rentals VALUES (1, 'lost', 0, 'S1')", "DROP TRIGGER pipeproof_rental_0_update")
    result = sqlite.monitor("--format", "json")
    assert (result.exit_code, "changes are being lost" in result.stderr) == (2, True)
    assert len(json.loads(result.stdout)["violations"]) == 1


def test_setup_puts_the_capture_before_a_newer_trigger_of_the_application(sqlite):
    sqlite.run(RENTALS)
    sqlite.set_up()
    sqlite.run(
        "CREATE TRIGGER ends AFTER INSERT ON rentals BEGIN UPDATE rentals SET status = 'finished'; END"
    )
    assert "the trigger ends is newer" in sqlite.monitor().stderr
    assert "Adopted" not in sqlite.set_up().stdout
    with closing(sqlite.connect()) as other, other:
        other.execute("INSERT INTO rentals VALUES (1, 'riding', 0, 'S1')")
    assert sqlite.found() == []


def test_a_capture_of_format_1_is_read_and_a_newer_one_refused(sqlite):
    capture = (SAMPLES / "capture-1.sql").read_text()
    sqlite.connection.executescript(capture)
    with closing(sqlite3.connect("p.state.db")) as state:
        state.executescript((SAMPLES / "capture-state-1.sql").read_text())
    sqlite.cli("monitor", "disable", "p.yaml", "within")  # the sample is older than any deadline
    sqlite.run("UPDATE rentals SET status = 'finished'")
    assert sqlite.found() == [(1, "pause", "sameDevice"), (1, None, "unexpected")]
    sqlite.run("DROP TABLE rentals", "DROP TABLE pipeproof_rental_outbox")
    sqlite.connection.executescript(capture.replace("format 1", "format 2"))
    assert "the capture has format 2" in sqlite.monitor().stderr
