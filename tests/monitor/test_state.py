import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipeproof.monitor.store import Store
from tests.monitor.rentals import MODEL, append, event, found, logged, triples

EVENTS, SAMPLES = Path("e.jsonl"), Path(__file__).parent / "samples"
STATE = ("--state", "s.db")
PAUSED = [event(0, 7, "riding"), event(5, 7, "pause")]


@pytest.fixture
def resume(cli):
    def resume(*lines, options=("--format", "json")):
        append(EVENTS, *lines)
        return cli("monitor", "p.yaml", "--events", EVENTS, *STATE, *options)

    return resume


def test_it_resumes_where_it_stopped(cli, resume):
    assert found(resume(*PAUSED, event(6, 8, "riding"), event(7, 8, "finished"))) == []
    assert found(resume(event(40, 8, "riding"))) == [(7, "resume", "within"), (8, None, "unexpected")]
    assert found(resume(event(41, 7, "riding"))) == [(7, "resume", "counted")]
    assert found(resume()) == []
    whole = json.loads(cli("monitor", "report", "p.yaml", *STATE, "--format", "json").stdout)
    assert (whole["changes"], [each.get("line") for each in whole["violations"]]) == (6, [None, 5, 6])


@pytest.mark.parametrize("cut", [30, None])
def test_a_line_that_has_no_end_yet_is_read_once(resume, cut):
    line = event(9, 7, "riding")
    EVENTS.write_text("\n".join([*PAUSED, line[:cut]]))
    reports = [
        json.loads(each.stdout)
        for each in (resume(), resume(line[cut:] if cut else "", event(10, 7, "lost")))
    ]
    assert [each["line"] for report in reports for each in report["violations"] + report["malformed"]] == [
        3,
        4,
    ]


def test_the_next_file_goes_on_with_the_same_objects(resume):
    resume(*PAUSED)
    EVENTS.unlink()
    result = resume(event(9, 7, "riding"), event(10, 8, "riding"), event(11, 9, "riding"))
    assert (found(result), "read from its start" in result.stderr) == ([(7, "resume", "counted")], True)


def test_an_edited_model_takes_over_the_objects(resume):
    resume(*PAUSED, event(5, 8, "riding"), event(6, 8, "pause"))
    edited = MODEL.replace("30m", "10m").replace("fields: {", "fields: {zone: string, ")
    Path("p.yaml").write_text(edited.replace("post: {counted", "post: {sameZone: zone = zone@pre, counted"))
    lines = [
        event(7, 7, "riding", 2, zone="A"),
        event(8, 8, "pause", zone="B"),
        event(20, 8, "riding", 2, zone="C"),
    ]
    assert found(resume(*lines)) == [(8, "resume", "within"), (8, "resume", "sameZone")]
    Path("p.yaml").write_text(
        edited.replace("to: riding", "to: moving").replace("from: riding", "from: moving")
    )
    assert found(resume(event(21, 7, "finished", 2))) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("process: rental", "process: other", "the state of the process 'rental'"),
        ("id: id", "id: deviceCode", "another id"),
    ],
)
def test_the_state_of_something_else_is_refused(resume, old, new, message):
    resume(*PAUSED)
    Path("p.yaml").write_text(MODEL.replace(old, new))
    result = resume()
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_another_database_is_not_taken_for_a_state(resume):
    with closing(sqlite3.connect("s.db")) as connection:
        connection.execute("CREATE TABLE mine (x)")
    before = Path("s.db").read_bytes()
    assert ("not the state of a monitor" in resume().stderr, Path("s.db").read_bytes()) == (True, before)


def test_a_state_of_format_1_is_resumed_and_a_newer_one_refused(cli, resume):
    with closing(sqlite3.connect("s.db")) as connection:
        connection.executescript((SAMPLES / "state-1.sql").read_text())
    EVENTS.write_bytes((SAMPLES / "events-1.jsonl").read_bytes())
    assert found(resume(event(50, 7, "riding"))) == [(7, "resume", "within"), (7, "resume", "counted")]
    whole = cli("monitor", "report", "p.yaml", *STATE, "--format", "json")
    assert (found(whole)[0], json.loads(whole.stdout)["off"]) == (
        (8, None, "unexpected"),
        ["pause.sameDevice"],
    )
    with closing(sqlite3.connect("s.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "the state has format 2" in resume().stderr


@pytest.mark.parametrize("kept", [0, 10, -10, None])
def test_json_lines_get_each_violation_once_though_a_run_dies_while_writing(resume, monkeypatch, kept):
    log, set_facts = Path("v.jsonl"), Store.set_facts
    resume(event(0, 1, "lost"), options=("-o", log))
    first = log.read_bytes()

    def die(store, **facts):
        if "reported" in facts:
            raise KeyboardInterrupt
        set_facts(store, **facts)

    with monkeypatch.context() as patched:
        patched.setattr(Store, "set_facts", die)
        assert resume(event(1, 2, "lost"), event(2, 3, "lost"), options=("-o", log)).exit_code == 130
    log.write_bytes(first + log.read_bytes()[len(first) :][:kept])
    resume(event(3, 4, "lost"), options=("-o", log))
    assert triples(logged(log)) == [(id, None, "unexpected") for id in (1, 2, 3, 4)]


def test_json_lines_catch_up_with_what_was_reported_elsewhere(resume):
    for id, options in enumerate([("-o", "v.jsonl"), ()]):
        resume(event(id, id, "lost"), options=options)
    resume(options=("-o", "v.jsonl"))
    assert [each["object"] for each in logged(Path("v.jsonl"))] == [0, 1]


def test_status_and_switches(cli, resume):
    Path("p.yaml").write_text(
        MODEL + "invariants: {busy: {rule: pauseMinutes = 0, enabled: false, every: 1d}}"
    )
    assert "no such state" in cli("monitor", "disable", "p.yaml", "counted").stderr
    assert found(resume(*PAUSED, event(6, 7, "riding"), event(7, 8, "riding", 5))) == [
        (7, "resume", "counted")
    ]
    assert "Did you mean 'counted'?" in cli("monitor", "disable", "p.yaml", "countd", *STATE).stderr
    cli("monitor", "disable", "p.yaml", "within", "unexpected", *STATE)
    cli("monitor", "enable", "p.yaml", "busy", *STATE)
    assert found(resume(event(8, 7, "pause"), event(99, 9, "lost"))) == [(8, None, "busy")]
    lines = [
        " ".join(line.split()) for line in cli("monitor", "status", "p.yaml", *STATE).stdout.splitlines()
    ]
    assert lines[1:5] == [
        "resume.counted on 1 violation",
        "resume.within off",
        "busy on every 1d, 1 violation",
        "unexpected off",
    ]
