"""What a notebook expects of IPython."""

from __future__ import annotations

import builtins
import os
from typing import Any


class _Shell:
    """Takes the magics of an exported notebook, and does nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def _display(*values: object, **options: object) -> None:
    for value in values:
        print(value)


def prepare() -> None:
    vars(builtins).update(display=_display, get_ipython=_Shell)
    os.environ.setdefault("MPLBACKEND", "Agg")  # in a notebook, `plt.show()` does not wait
