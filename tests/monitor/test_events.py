import gzip
import json
import signal
from pathlib import Path

import pytest

from pipeproof.monitor.agents.events import EventsAgent
from pipeproof.monitor.process import read_process
from tests.monitor.rentals import MODEL, append, at, event, following, found, logged, triples, wait_for

RIDE = [event(0, 7, "riding"), event(5, 7, "pause"), event(9, 7, "riding")]
FAULT = [(7, "resume", "counted")]
EVENTS = Path("e.jsonl")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"time": "2026-01-05T10:0', "not JSON"),
        ("[1]", 'no "row"'),
        ('{"time": "2026-01-05T10:00:00Z", "row": null}', 'no "row"'),
        ('{"row": {"id": 7}}', 'no "time"'),
        ('{"time": "yesterday", "row": {"id": 7}}', 'no "time"'),
        ('{"time": "0001-01-01T00:00:00+05:00", "row": {"id": 7}}', 'no "time"'),
        (event(1, None, "riding"), "its row has no id"),
        (event(1, [7], "riding"), "its id is no integer"),
        (event(1, 7, "riding", op="merge"), '"op" is none of'),
        pytest.param("[" * 100_000, "too large", id="deep"),
        pytest.param("9" * 5000, "too large", id="long"),
    ],
)
def test_a_malformed_event_is_reported_and_does_not_stop_it(replay, line, cause):
    result = replay(RIDE[0], line, *RIDE[1:])
    report = json.loads(result.stdout)
    [malformed] = report["malformed"]
    assert (found(result), malformed["line"], report["complete"]) == (FAULT, 2, False)
    assert cause in malformed["message"]


def test_malformed_events_fail_when_strict_or_when_there_is_nothing_else(replay):
    codes = [
        replay(RIDE[0], "?"),
        replay(RIDE[0], "?", options=["--strict"]),
        replay("id,status", "7,riding"),
    ]
    assert [each.exit_code for each in codes] == [0, 1, 2]
    assert "1 malformed event" in codes[0].stderr


@pytest.mark.parametrize(
    "data",
    [
        "\n".join(RIDE).encode(),
        "\r\n\r\n".join(RIDE).encode("utf-8-sig"),
        "\r".join(RIDE).encode(),
        "\r\n".join(RIDE).encode("utf-16"),
        gzip.compress("\n".join(RIDE).encode()),
    ],
    ids=["no last newline", "Windows", "CR", "UTF-16", "gzip"],
)
def test_ordinary_files(cli, data):
    EVENTS.write_bytes(data)
    result = cli("monitor", "p.yaml", "--events", EVENTS, "--format", "json")
    assert (found(result), json.loads(result.stdout)["malformed"]) == (FAULT, [])


def test_standard_input(cli):
    assert (
        found(cli("monitor", "p.yaml", "--events", "-", "--format", "json", input="\n".join(RIDE))) == FAULT
    )


def test_a_field_that_no_event_has_is_named(replay):
    result = replay(*(line.replace("deviceCode", "device_code") for line in RIDE))
    assert (
        "no event has the field 'deviceCode', so it is missing. Did you mean 'device_code'?" in result.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--events absent.jsonl", "absent.jsonl: error: cannot read the file"),
        ("--events .", "cannot read the file"),
        ("", "needs one source"),
        ("--events e.jsonl --database x.db", "needs one source"),
        ("--events e.jsonl -o e.jsonl", "the output would replace an input"),
        ("--events e.jsonl --state e.jsonl", "both as the events and as the state"),
        ("--events e.jsonl --state .", "cannot keep the state"),
        ("--events e.jsonl --table d=d.csv", "no reference table 'd'"),
        ("--events e.jsonl --follow --format html", "needs a file"),
        ("--database absent.db", "no such database"),
        ("--database e.jsonl", "not a database"),
    ],
)
def test_unusable_input(cli, arguments, message):
    append(EVENTS, *RIDE)
    result = cli("monitor", "p.yaml", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["e.jsonl", "p.yaml"]
    assert EVENTS.read_text().splitlines() == RIDE


def test_a_misspelt_command(cli):
    assert "Did you mean 'setup'?" in cli("monitor", "stup", "p.yaml").stderr


def test_a_followed_file_may_be_written_in_pieces_rotated_and_cut_short():
    EVENTS.write_text("")
    agent = EventsAgent(EVENTS, read_process(Path("p.yaml")), lambda note: None, follows=True)
    agent.open(None)

    def ids():
        items = []
        while not (batch := agent.read()).is_last:
            items += batch.items
        return [each.row["id"] for each in items]

    line = event(0, 1, "riding")
    EVENTS.write_text(line[:20])
    assert ids() == []
    append(EVENTS, line[20:])
    assert ids() == [1]
    old = EVENTS.rename("old.jsonl")
    EVENTS.write_text("")
    assert ids() == []
    with old.open("a") as file:
        file.write(event(1, 2, "riding"))
    append(EVENTS, event(2, 3, "riding"))
    assert ids() == [2, 3]
    EVENTS.write_text(f"{event(3, 4, 'finished')}\n{event(3, 5, 'riding')}\n")
    assert ids() == [4, 5]
    agent.close()


def test_following_reports_as_it_goes_and_ends_with_its_verdict():
    append(EVENTS, *RIDE[:2])
    with following("p.yaml", "--events", EVENTS, "--format", "json") as monitor:
        append(EVENTS, "?", RIDE[2])
        entries = [json.loads(monitor.stdout.readline()) for _ in range(2)]
        monitor.send_signal(signal.SIGTERM)
        assert monitor.wait(120) == 1
    assert (entries[0]["name"], triples(entries[1:])) == ("malformed", FAULT)


def test_while_it_follows_deadlines_pass_in_silence_and_rules_are_switched(cli):
    Path("p.yaml").write_text(MODEL.replace("30m", "200ms"))
    log, state = Path("v.jsonl"), ("--state", "s.db")
    append(EVENTS, event(0, 1, "riding"), event(0, 1, "pause"))
    with following("p.yaml", "--events", EVENTS, *state, "-o", log):
        wait_for(lambda: logged(log))
        assert "another monitor" in cli("monitor", "p.yaml", "--events", EVENTS, *state).stderr
        assert (
            cli("monitor", "disable", "p.yaml", "counted", *state).stdout == "Switched off: resume.counted.\n"
        )
        append(EVENTS, event(1, 1, "riding"), event(1, 2, "lost"))
        wait_for(lambda: len(logged(log)) >= 2)
        cli("monitor", "enable", "p.yaml", "resume.counted", *state)
        append(EVENTS, event(2, 1, "pause") + "\n" + event(2, 1, "riding"))
        wait_for(lambda: len(logged(log)) >= 3)
    assert triples(logged(log)) == [
        (1, "resume", "within"),
        (2, None, "unexpected"),
        (1, "resume", "counted"),
    ]
    assert logged(log)[0]["time"] == at(0).replace("Z", ".2Z")
