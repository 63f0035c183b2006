import json
import signal
from pathlib import Path

import pytest

from tests.monitor.rentals import MODEL, append, event, following, wait_for

ODD = "<img src=x>\x1b[2J"
LINES = [event(0, 7, "riding"), event(5, 7, "pause", device=ODD), "?", event(50, 8, "lost")]


def test_the_terminal(replay):
    assert replay(*LINES[:2], options=()).stdout == (
        """\
FAILED rental 7, pause, at 2026-01-05T10:05:00Z, line 2
  The rule does not hold. [sameDevice]
  deviceCode = deviceCode@pre
                before                 after
      status  "riding"               "pause"
  deviceCode      "S1"  "<img src=x>\\x1b[2J"

FAILED: 1 violation in 2 changes.
"""
    )


def test_json_lines(replay):
    entries = [json.loads(line) for line in replay(*LINES, options=("--format", "jsonl")).stdout.splitlines()]
    assert [(each["seq"], each["name"]) for each in entries] == list(
        enumerate(["sameDevice", "malformed", "unexpected", "within"], 1)
    )


def test_without_a_state_a_file_is_written_anew(replay):
    for _ in range(2):
        replay(*LINES, options=("-o", "v.jsonl"))
    assert len(Path("v.jsonl").read_text().splitlines()) == 4


@pytest.mark.parametrize("format", ["text", "json", "jsonl", "html"])
def test_private_values_are_masked(replay, format):
    model = MODEL.replace("deviceCode: {type: string}", "deviceCode: {type: integer, tags: [pii]}")
    lines = [
        event(0, 7, "riding", device=987654),
        event(1, 7, "pause", device=987655),
        event(2, 7, "lost", device="x987"),
    ]
    output = replay(*lines, model=model, options=("--format", format)).output
    assert ("987" in output, "***" in output) == (False, True)


@pytest.mark.slow
def test_the_page(replay, browser):
    assert replay(*LINES, options=("-o", "r.html")).exit_code == 1
    page = browser.new_page()
    page.goto(Path("r.html").absolute().as_uri())
    assert page.locator("#rules .failed").all_inner_texts() == [
        "sameDevice × 1",
        "within × 1",
        "unexpected × 1",
    ]
    assert page.locator("#violations summary b").all_inner_texts() == [
        "rental 8",
        "rental 7, resume",
        "rental 7, pause",
    ]
    assert page.locator("td.after").all_inner_texts() == ['"<img src=x>\\x1b[2J"']
    assert (page.locator("img").count(), "line 3" in page.locator("#malformed").inner_text()) == (0, True)
    page.close()


@pytest.mark.slow
def test_a_page_is_kept_up_to_date():
    events, page = Path("e.jsonl"), Path("r.html")
    append(events, LINES[0])
    with following("p.yaml", "--events", events, "-o", page) as monitor:
        wait_for(lambda: page.exists() and "Passed: rental" in page.read_text())
        append(events, LINES[1])
        wait_for(lambda: "Failed: rental" in page.read_text())
        monitor.send_signal(signal.SIGINT)
        assert monitor.wait(120) == 1
