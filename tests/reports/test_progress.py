import io
import sys
import time

import pytest

from pipeproof.verification import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown_on(stream, delay, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    with progress.progress(3) as begin:
        begin("first")
        begin("[bold]second\x07")
        deadline = time.monotonic() + (10 if stream.isatty() and not delay else 0.05)
        while "second" not in stream.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    return stream.getvalue()


def test_a_terminal_sees_the_step_and_gets_its_cursor_back(monkeypatch):
    shown = shown_on(Terminal(), 0, monkeypatch)
    assert r"[bold]second\x07" in shown
    assert "1/3" in shown
    assert "\x1b[?25h" in shown


@pytest.mark.parametrize(("stream", "delay"), [(io.StringIO, 0), (Terminal, 60)], ids=["pipe", "short work"])
def test_otherwise_nothing_is_written(monkeypatch, stream, delay):
    assert shown_on(stream(), delay, monkeypatch) == ""
