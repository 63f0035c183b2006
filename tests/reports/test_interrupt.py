import signal

import pytest

from pipeproof.tables.database import Database


def test_ctrl_c_during_a_query_is_a_keyboard_interrupt():
    """DuckDB has a way of its own to report it, which would otherwise end in a traceback."""
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with Database() as database, pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            database.fetch("SELECT sum(hash(range)) FROM range(500_000_000)")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
