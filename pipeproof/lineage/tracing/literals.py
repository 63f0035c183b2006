"""Arguments as JSON, and the public names of functions and classes."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.tracing.values import is_table

_ITEMS = 2000
_DEPTH = 12


def public_name(thing: Any) -> str:
    """`sklearn.svm.SVC`, and not `sklearn.svm._classes.SVC`."""
    name = getattr(thing, "__name__", None)
    if not isinstance(name, str):
        return public_name(type(thing))
    parts = str(getattr(thing, "__module__", None) or "numpy" * isinstance(thing, np.ufunc)).split(".")
    for module in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is thing:
            return name if module in ("builtins", "__main__") else f"{module}.{name}"
    return name if name == "<lambda>" or not parts[0] else f"{parts[0]}.{name}"


def literal(value: Any, frame_of: Callable[[Any], int | None], depth: int = 0) -> Any:
    def inner(each: Any) -> Any:
        return literal(each, frame_of, depth + 1)

    if (frame := frame_of(value)) is not None:
        is_small = isinstance(value, np.number) or (isinstance(value, list | dict) and len(value) <= _ITEMS)
        return {"$frame": frame} | ({"value": literal(value, lambda _: None)} if is_small else {})
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, slice):
        return {"$slice": [inner(value.start), inner(value.stop), inner(value.step)]}
    is_flat = isinstance(value, np.ndarray | pd.Index) and value.ndim == 1
    if (
        depth < _DEPTH
        and (is_flat or isinstance(value, list | tuple | range | set | dict))
        and len(value) <= _ITEMS
    ):
        if not isinstance(value, dict):
            return list(map(inner, sorted(value, key=repr) if isinstance(value, set) else value))
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {str(key): inner(each) for key, each in value.items()}
        return {"$dict": [[inner(key), inner(each)] for key, each in value.items()]}
    if isinstance(value, type):
        return {"$type": public_name(value)}
    if depth < _DEPTH and hasattr(type(value), "get_params"):
        parameters = {name: inner(each) for name, each in _parameters(value).items()}
        return {"$estimator": public_name(type(value)), "parameters": parameters}
    if callable(value) and hasattr(value, "__name__"):
        return {"$function": public_name(value)}
    return {"$repr": _shown(value)}


def _parameters(estimator: Any) -> dict[str, Any]:
    try:
        return dict(estimator.get_params(deep=False))
    except Exception:  # it may be the script's own class
        return {}


def _shown(value: Any) -> str:
    """Only the libraries' own `repr` is called. That of a connection could hold a password."""
    package = str(type(value).__module__).partition(".")[0]
    is_safe = (
        package in ("pandas", "numpy", "sklearn", "datetime", "decimal", "pathlib", "re") or value is ...
    )
    if not is_safe or is_table(value):
        return f"<{type(value).__name__}>"
    return re.sub(r" at 0x[0-9A-Fa-f]+", "", repr(value))[:500]
