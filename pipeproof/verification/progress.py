"""A progress bar on standard error, for work that takes long enough to need one."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pipeproof.texts import printable, shortened

DELAY_SECONDS = 1.0


@contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """Yields a function to call as each of `total` parts begins. Only a terminal is written to."""
    if not sys.stderr.isatty():
        yield lambda name: None
        return
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task, begun = bar.add_task("reading the tables", total=total), iter(range(total + 1))
    timer = threading.Timer(DELAY_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda name: bar.update(
            task, completed=next(begun, total), description=shortened(printable(name))
        )
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
