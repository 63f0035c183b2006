"""A scooter rental service with some bugs. It knows nothing of the monitor.

python app.py create DATABASE        makes the tables, with some rides under way
python app.py ride DATABASE [SEED]   four writers at once; prints the faults that they made, as JSON
"""

import json
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

WRITERS, RIDES, DEVICES = 4, 150, 50
TABLES = [
    "CREATE TABLE devices (code TEXT PRIMARY KEY)",
    """CREATE TABLE rentals (
        id BIGINT PRIMARY KEY, deviceCode TEXT, status TEXT, startTime TIMESTAMP, startLocation TEXT,
        finishTime TIMESTAMP, finishLocation TEXT, pauseMinutes INTEGER, totalDistance DOUBLE PRECISION)""",
]
KEPT = ["sameDevice", "sameStartTime", "sameStartLocation"]
BUGS = [
    *(("start", rule) for rule in ["deviceExists", "startedInThePast", "hasStartLocation"]),
    *(("pause", rule) for rule in [*KEPT, "samePauseMinutes"]),
    *(("resume", rule) for rule in [*KEPT, "counted", "notFinished"]),
    *(("finish", rule) for rule in [*KEPT, "samePauseMinutes", "hasFinish", "finishedAfterStart"]),
    (None, "unexpected"),
]
Row = dict[str, Any]
Bug = tuple[str | None, str]
Statement = tuple[str, list[Any]]


def moment(minutes: float) -> str:
    return (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%d %H:%M:%S.%f")


def damage(rule: str) -> Row:
    """What a buggy step writes on top of what it should."""
    damages: dict[str, Row] = {
        "deviceExists": {"deviceCode": "ghost"},
        "startedInThePast": {"startTime": moment(60)},
        "hasStartLocation": {"startLocation": None},
        "sameDevice": {"deviceCode": "swapped"},
        "sameStartTime": {"startTime": moment(-90)},
        "sameStartLocation": {"startLocation": "Null Island"},
        "samePauseMinutes": {"pauseMinutes": 99},
        "counted": {"pauseMinutes": 0},
        "notFinished": {"finishLocation": "Harbour"},
        "hasFinish": {"finishLocation": None},
        "finishedAfterStart": {"finishTime": moment(-600)},
    }
    return damages[rule]


def new_row(id: int, device: str) -> Row:
    begun = {"startTime": moment(-1), "startLocation": "Station", "pauseMinutes": 0, "totalDistance": 0.0}
    return {"id": id, "deviceCode": device, "status": "riding", **begun}


def steps(id: int, device: str, bug: Bug | None, chance: random.Random) -> Iterator[Row]:
    """What one ride writes. A step with the bug breaks that one rule, and no other step breaks any."""
    transition, rule = bug or (None, None)
    minutes = 0

    def step(name: str, row: Row) -> Row:
        nonlocal minutes
        row |= damage(rule) if rule and name == transition else {}
        minutes = row.get("pauseMinutes", minutes)
        return row

    yield step("start", new_row(id, device))
    for _ in range(1 if bug else chance.randrange(3)):
        yield step("pause", {"status": "pause", "totalDistance": chance.uniform(0, 2)})
        if rule != "unexpected":  # that ride is finished while it is paused
            yield step("resume", {"status": "riding", "pauseMinutes": minutes + chance.randint(1, 20)})
    ended = {"finishTime": moment(120), "finishLocation": "Market", "totalDistance": chance.uniform(2, 9)}
    yield step("finish", {"status": "finished", **ended})


def writing(id: int, row: Row) -> Statement:
    if "id" in row:
        return f"INSERT INTO rentals ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
    return f"UPDATE rentals SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?", [*row.values(), id]


def creation() -> Iterator[Statement]:
    yield from ((table, []) for table in TABLES)
    yield from (("INSERT INTO devices VALUES (?)", [f"S{number}"]) for number in range(DEVICES))
    for id in range(1, WRITERS + 1):
        yield writing(id, new_row(id, "S0") | {"status": "pause"})


def work(writer: int, seed: int, rides: int, faults: list[Any]) -> Iterator[tuple[Statement, bool]]:
    """One writer's transactions, and whether each is committed. Notes the faults that it commits."""
    chance = random.Random(seed * WRITERS + writer)
    if seed == 1:  # a ride that was paused before the monitor was set up
        yield writing(writer + 1, {"status": "riding", "pauseMinutes": 5}), True
    for number in range(rides):
        id = (seed * WRITERS + writer) * 1_000_000 + number
        bug = BUGS[(number // 30 * WRITERS + writer) % len(BUGS)] if number % 30 == 7 else None
        faults += [[id, *bug]] if bug else []
        # Some scooters are retired right after their only ride, before the monitor may get to it.
        is_on_loan = chance.random() < 0.1
        device = f"L{id}" if is_on_loan else f"S{chance.randrange(DEVICES)}"
        yield from [(("INSERT INTO devices VALUES (?)", [device]), True)] * is_on_loan
        for row in steps(id, device, bug, chance):
            yield writing(id, row), True
            if chance.random() < 0.1:  # nonsense that is rolled back, and so never happened
                yield writing(id, {"status": "lost", "deviceCode": None}), False
        yield from [(("DELETE FROM devices WHERE code = ?", [device]), True)] * is_on_loan


def write(database: str, writer: int, seed: int) -> list[Any]:
    faults: list[Any] = []
    with closing(sqlite3.connect(database, timeout=120)) as connection:
        connection.execute("PRAGMA synchronous = NORMAL")
        for statement, is_committed in work(writer, seed, RIDES, faults):
            connection.execute(*statement)
            connection.commit() if is_committed else connection.rollback()
            time.sleep(0.005)
    return faults


def main(command: str, database: str, seed: str = "1") -> None:
    if command == "create":
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("PRAGMA journal_mode = WAL")
            for statement in creation():
                connection.execute(*statement)
        return
    with ThreadPoolExecutor(WRITERS) as pool:
        made = pool.map(lambda writer: write(database, writer, int(seed)), range(WRITERS))
        print(json.dumps([fault for faults in made for fault in faults]))


if __name__ == "__main__":
    main(*sys.argv[1:])
