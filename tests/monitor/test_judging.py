import json
import random
from pathlib import Path

import pytest

from tests.monitor.rentals import DEVICES, MODEL, at, event, found

PAUSED = [event(0, 7, "riding"), event(5, 7, "pause")]
UNEXPECTED, LATE = (7, None, "unexpected"), (7, "resume", "within")


def with_fields(fields, rest):
    return (
        f"pipeproof: 1\nprocess: p\nobject: {{table: t, id: id, fields: {{id: integer, {fields}}}}}\n{rest}"
    )


def row(minute, id=1, **cells):
    return json.dumps({"time": at(minute), "row": {"id": id, **cells}})


def test_a_violation_has_the_object_the_transition_the_time_and_both_versions(replay):
    result = replay(*PAUSED, event(9, 7, "riding"))
    [violation] = json.loads(result.stdout)["violations"]
    version = {"id": 7, "pauseMinutes": 0, "deviceCode": "S1"}
    assert result.exit_code == 1
    assert violation == {
        "object": 7,
        "transition": "resume",
        "name": "counted",
        "time": "2026-01-05T10:09:00Z",
        "state": "paused",
        "message": "The rule does not hold.",
        "ocl": "pauseMinutes > pauseMinutes@pre",
        "fields": ["pauseMinutes"],
        "before": version | {"status": "pause"},
        "after": version | {"status": "riding"},
        "line": 3,
        "seq": 1,
    }


# fmt: off
CASES = {
    "no events": ([], []),
    "a right ride": ([*PAUSED, event(9, 7, "riding", 4), event(20, 7, "finished", 4)], []),
    "a row that is repeated": ([*PAUSED, event(6, 7, "pause", other="x")], []),
    "a change within a state": ([*PAUSED, event(6, 7, "pause", 1)], [UNEXPECTED]),
    "a rule that is undefined": ([*PAUSED, event(9, 7, "riding", None)], [(7, "resume", "counted")]),
    "a fault is blamed once": ([PAUSED[0], event(5, 7, "pause", 0, "S2"), event(6, 7, "riding", 1, "S2"), event(7, 7, "pause", 1, "S2")], [(7, "pause", "sameDevice")]),
    "an unexpected end cancels the deadline": ([*PAUSED, event(6, 7, "finished"), event(99, 8, "riding")], [UNEXPECTED]),
    "an unknown status keeps the state": ([*PAUSED, event(6, 7, "lost"), event(7, 7, "riding", 2)], [UNEXPECTED]),
    "a bad beginning is blamed once": ([event(0, 7, "new"), event(1, 7, "riding"), event(2, 7, "finished")], [UNEXPECTED]),
    "a beginning in mid-life": ([PAUSED[1], event(6, 7, "riding", 1)], [UNEXPECTED]),
    "a closed object does not start again": ([PAUSED[0], event(1, 7, "finished"), event(2, 7, "riding")], [UNEXPECTED]),
    "just in time": ([*PAUSED, event(35, 7, "riding", 30)], []),
    "too late": ([*PAUSED, event(35.001, 7, "riding", 30)], [LATE]),
    "too late, and wrong": ([*PAUSED, event(40, 8, "riding"), event(50, 7, "riding")], [LATE, (7, "resume", "counted")]),
    "never": ([*PAUSED, event(36, 8, "riding"), event(99, 9, "riding")], [LATE]),
    "the file ends before the deadline": ([*PAUSED, event(35, 8, "riding")], []),
    "each pause has its own deadline": ([*PAUSED, event(30, 7, "riding", 1), event(31, 7, "pause", 1), event(60, 7, "riding", 2)], []),
    "an unexpected change restarts no deadline": ([*PAUSED, event(30, 7, "pause", 1), event(40, 7, "riding", 2)], [UNEXPECTED, LATE]),
    "objects are out of order": ([*PAUSED, event(500, 8, "riding"), event(9, 7, "riding", 4)], []),
    "an open object is deleted": ([*PAUSED, event(6, 7, "pause", op="delete"), event(99, 8, "riding")], [UNEXPECTED]),
    "a closed one is deleted, and its id used again": ([PAUSED[0], event(1, 7, "finished"), event(2, 7, None, op="delete"), event(3, 7, "riding")], []),
    "a snapshot is adopted": ([event(0, 7, "pause", 3, op="snapshot"), event(1, 7, "riding", 3)], [(7, "resume", "counted")]),
    "but not one that fits no state": ([event(0, 7, "lost", op="snapshot"), event(1, 7, "finished")], [UNEXPECTED]),
    "the update of an unknown object is adopted": ([event(0, 7, "pause", op="update"), event(31, 8, "riding")], [LATE]),
    "a cell of another type is blamed once": ([*PAUSED, event(6, 7, "riding", "some"), event(7, 7, "pause", "some"), event(8, 7, "riding", 1)], [(7, "resume", "type")]),
    "numbers may be spelled otherwise": ([*PAUSED, event(6, "7", "riding", 1.0), event(7, 7.0, "pause", "1")], []),
}
# fmt: on


@pytest.mark.parametrize(("lines", "expected"), CASES.values(), ids=CASES)
def test_the_rental(replay, lines, expected):
    assert found(replay(*lines)) == expected


def test_a_missed_deadline_has_its_own_time(replay):
    [violation] = json.loads(replay(*PAUSED, event(90, 8, "riding")).stdout)["violations"]
    assert (violation["time"], violation["before"]["status"], violation["after"]) == (at(35), "pause", None)


def test_objects_in_mid_life_are_adopted_on_request(replay):
    lines = [event(0, 7, "pause", 2), event(1, 7, "riding", 2), event(2, 8, "finished")]
    assert "give --adopt" in replay(*lines).stderr
    assert found(replay(*lines, options=("--format", "json", "--adopt"))) == [(7, "resume", "counted")]


def test_a_first_row_that_fits_no_state_is_not_adopted(replay):
    assert "--adopt" not in replay(event(0, 7, "lost")).stderr
    assert found(replay(event(0, 7, "lost"), options=("--format", "json", "--adopt"))) == [UNEXPECTED]


def test_a_row_that_a_loop_has_carried_away_is_adopted_in_that_state(replay):
    ways = ["{name: open, to: on, when: n = 0}", "{name: up, from: on, to: on, when: n > n@pre, within: 5m}"]
    model = with_fields("n: integer", f"transitions: [{', '.join(ways)}]")
    result = replay(row(0, n=5), row(6, n=6), model=model, options=("--format", "json", "--adopt"))
    assert found(result) == [(1, "up", "within")]


def by_the_book(events):
    """The rental's rules, written out for events that are in order, and whose status is known."""
    last, paused_at, faults = {}, {}, []
    ways = {(None, "riding"), ("riding", "pause"), ("pause", "riding"), ("riding", "finished")}
    for minute, id, *version in events:
        for late in [each for each, since in paused_at.items() if minute - since > 30]:
            faults.append((late, "resume", "within"))
            del paused_at[late]
        before, last[id] = last.get(id, [None] * 3), version
        if before == version:
            continue
        way = before[0], version[0]
        if way not in ways:
            faults.append((id, None, "unexpected"))
        elif way == ("riding", "pause") and before[2] != version[2]:
            faults.append((id, "pause", "sameDevice"))
        elif way == ("pause", "riding") and version[1] <= before[1]:
            faults.append((id, "resume", "counted"))
        if version[0] != "pause":
            paused_at.pop(id, None)
        elif before[0] != "pause":
            paused_at[id] = minute
    return faults


@pytest.mark.parametrize("seed", range(4))
def test_random_events_agree_with_the_rules_written_out(replay, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr("pipeproof.monitor.agents.events._CHUNK", chance.choice([50, 700, 9000]))
    monkeypatch.setattr("pipeproof.monitor.controller._MOST_CACHED", 3)
    statuses = ["riding", "pause"] * 4 + ["finished"]
    events = [
        (n, chance.randrange(15), chance.choice(statuses), chance.randrange(3), chance.choice("AAAB"))
        for n in range(600)
    ]
    expected = by_the_book(events)
    assert {name for _, _, name in expected} == {"within", "unexpected", "sameDevice", "counted"}
    assert sorted(found(replay(*(event(*each) for each in events))), key=str) == sorted(expected, key=str)


def test_a_loop_restarts_only_its_own_deadline(replay):
    model = with_fields(
        "n: integer, done: boolean",
        """transitions:
  - {name: open, to: on}
  - {name: close, from: on, to: off, when: done, within: 1h}
  - {name: beat, from: on, to: on, when: n > n@pre, within: 25m}""",
    )
    lines = [row(minute, n=minute) for minute in (0, 20, 40, 62, 90)]
    assert found(replay(*lines, model=model)) == [(1, "close", "within"), (1, "beat", "within")]


def test_an_object_whose_state_is_in_doubt_gets_the_benefit_until_it_is_known(replay):
    model = with_fields(
        "n: integer",
        """transitions:
  - {name: open, to: low, when: n = 0}
  - {name: up, from: low, to: high, when: n > n@pre, post: {small: n < 10}}
  - {name: down, from: high, to: low, when: n < n@pre}
  - {name: leap, from: high, to: top, when: n > n@pre, post: {large: n >= 10}}""",
    )
    lines = [row(0, n=5), row(1, n=20), row(2, n=1)]
    assert found(replay(*lines, model=model, options=("--format", "json", "--adopt"))) == [
        (1, None, "unexpected")
    ]


def test_a_deletion_can_be_a_transition(replay):
    model = MODEL + "  - {name: cancel, from: riding, delete: true, post: {unused: pauseMinutes = 0}}\n"
    lines = [
        event(0, 7, "riding"),
        event(0, 8, "riding", 2),
        *(event(1, n, None, op="delete") for n in (7, 8)),
    ]
    assert found(replay(*lines, model=model)) == [(8, "cancel", "unused")]


def test_an_invariant_is_reported_when_it_stops_holding(replay):
    model = with_fields("n: integer", "invariants: {positive: n > 0, grows: n >= n@pre}")
    result = replay(*(row(minute, n=n) for minute, n in enumerate([1, 0, -1, 5, 0])), model=model)
    names = [(each["line"], each["name"]) for each in json.loads(result.stdout)["violations"]]
    assert names == [(2, "positive"), (2, "grows"), (3, "grows"), (5, "positive"), (5, "grows")]


def test_a_periodic_rule_sees_the_whole_table_at_its_times(replay):
    rule = "rentals->one(r | r.deviceCode = deviceCode and r.status = 'riding') or status <> 'riding'"
    model = MODEL + f'invariants: {{alone: {{rule: "{rule}", every: 1h}}}}'
    brief = [event(0, 1, "riding"), event(1, 2, "riding"), event(2, 2, "finished")]
    lasting = [event(50, 3, "riding"), event(70, 4, "riding", device="S2"), event(140, 3, "finished")]
    result = replay(*brief, *lasting, event(141, 5, "riding", device="S2"), model=model)
    violations = json.loads(result.stdout)["violations"]
    assert [(each["object"], each["time"]) for each in violations] == [
        (1, at(70)),
        (3, at(70)),
        (4, at(141)),
        (5, at(141)),
    ]


@pytest.mark.parametrize(
    ("field", "rule", "good", "bad"),
    [
        ("dateTime", "x < now()", "2026-01-05T11:59:59.5+02:00", "2026-01-05 10:00:00"),
        ("{type: dateTime, timezone: Europe/Riga}", "x <= now()", "2026-01-05 12:00", "2026-01-05 12:01"),
        ("dateTime", "x.secondsUntil(now()) < 60", "2026-01-05T09:59:30Z", "2026-01-05T09:58:00Z"),
        ("date", "x = now().toDate()", "2026-01-05", "2026-01-06"),
        ("date", "x < now()", "2026-01-05", "2026-01-06"),
        ("time", "x < '12:00'", "11:59:59", "12:00:00"),
        ("boolean", "x", 1, "false"),
        ("integer", "x = 12345678901234567891", "12345678901234567891.00", 12345678901234567890),
        ("double", "x = null", float("nan"), float("inf")),
        ("{type: integer, missing: [-1]}", "x = null", -1, 0),
        ("string", "x.size() = 1", "é", "\ud800\n"),
        ("integer", "Sequence{1..x}->notEmpty()", 1, 10**12),
    ],
)
def test_values(replay, field, rule, good, bad):
    model = with_fields(f"x: {field}", f'invariants: {{r: "{rule}"}}')
    assert found(replay(row(0, 1, x=good), row(0, 2, x=bad), model=model)) == [(2, None, "r")]


def test_declared_values_and_ranges_are_checked(replay):
    model = with_fields(
        's: {type: string, values: [a]}, n: {type: double, range: "(0, 1]"}', "invariants: {r: id > 0}"
    )
    result = replay(row(0, s="a", n=1), row(1, s="b", n=1), row(2, s="b", n=0), row(3), model=model)
    violations = json.loads(result.stdout)["violations"]
    assert [(each["name"], each["fields"]) for each in violations] == [("valid", ["s"]), ("valid", ["n"])]


@pytest.mark.parametrize(
    "rule",
    [
        "devices->exists(d | d.code = deviceCode)",
        "devices->exists(code = deviceCode and code.size() > 0)",
        "devices.code->includes(deviceCode)",
        "not devices->forAll(d | d.code <> deviceCode)",
        "let devices = Set{'007'} in devices->exists(d | d = deviceCode)",
        "devices->any(d | deviceCode = d.code) <> null and devices->size() = 2",
    ],
)
def test_a_look_up_in_a_file(replay, rule):
    Path("d.csv").write_text("code;kind\n007;a\n8;b\n")
    model = (
        MODEL
        + f'references: {{devices: {{path: d.csv, fields: {{code: string}}}}}}\ninvariants: {{known: "{rule}"}}'
    )
    lines = [
        event(0, 1, "riding", device="007"),
        event(0, 2, "riding", device="7"),
        event(0, 3, "riding", device=None),
    ]
    assert found(replay(*lines, model=model)) == [(2, "start", "known"), (3, "start", "known")]


def test_events_need_the_rows_of_a_reference_table(replay):
    result = replay(PAUSED[0], model=MODEL + DEVICES)
    assert (result.exit_code, "--table devices=PATH" in result.stderr) == (2, True)


def test_an_id_of_several_fields(replay):
    model = "pipeproof: 1\nprocess: p\nobject: {id: [id, shop], fields: {id: integer, shop: string, n: integer}}\ninvariants: {grows: n > n@pre}"
    lines = [row(0, shop="a", n=5), row(1, shop="b", n=1), row(2, shop="a", n=2)]
    assert found(replay(*lines, model=model)) == [([1, "a"], None, "grows")]
