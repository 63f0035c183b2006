"""An unfitted copy of a traced estimator, from its class and parameters. Nothing is unpickled."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.lineage.graph import Fit
from pipeproof.lineage.nodes import Opaque, decoded

# A trace is data, so it must not be able to name just any code.
_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm")
_SCORES = ("sklearn.feature_selection.", "sklearn.metrics.")
_TYPES = {each.__name__: each for each in (int, float, bool, str, object)}


class CannotRebuild(Exception):
    """The message says why."""


def rebuilt(fit: Fit) -> Any:
    """Seeded, so that two fits differ only by their data."""

    def refuse(frame: int, value: Any) -> Any:
        if value is None:
            raise CannotRebuild("one of its parameters is computed from the data")
        return value

    return _live(Opaque("estimator", fit.estimator, decoded(fit.parameters, refuse)))


def is_classifier(estimator: object) -> bool:
    return bool(_imported("sklearn.base.is_classifier")(estimator))


def _live(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _live(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_live, value))
    if not isinstance(value, Opaque):
        return value
    package, _, name = value.name.partition(".")
    if value.kind == "type" and value.name.removeprefix("builtins.") in _TYPES:
        return _TYPES[value.name.removeprefix("builtins.")]
    if value.kind == "estimator" and package in _LIBRARIES:
        return _estimator(_imported(value.name), _live(value.parameters))
    if package == "numpy" and name.isidentifier():
        import numpy as np

        found = getattr(np, name, None)
        if isinstance(found, np.ufunc) or (isinstance(found, type) and issubclass(found, np.generic)):
            return found
    if value.kind == "function" and value.name.startswith(_SCORES):
        found = _imported(value.name)
        if getattr(found, "__module__", "").startswith(_SCORES):
            return found
    raise CannotRebuild(f"a trace does not hold {value.name}")


def _imported(name: str) -> Any:
    try:
        return resolve_name(name)
    except ImportError:
        package = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}.get(name.partition(".")[0])
        package = package or name.partition(".")[0]
        raise PipeproofError(
            f"refitting {name} needs {package}", hint=f"Run: pip install {package}"
        ) from None
    except (AttributeError, ValueError):
        raise CannotRebuild(f"there is no {name}") from None


def _estimator(kind: Any, parameters: dict[str, Any]) -> Any:
    if not (
        isinstance(kind, type) and kind.__module__.startswith(_LIBRARIES) and hasattr(kind, "get_params")
    ):
        raise CannotRebuild(f"{kind} is no estimator with the interface of scikit-learn")
    if parameters.get("random_state", 0) is None:
        parameters["random_state"] = 0
    # JSON has no tuples.
    for name, value in parameters.items():
        if isinstance(value, list) and name.endswith(("_range", "_sizes")):
            parameters[name] = tuple(value)
        elif isinstance(value, list) and name in ("steps", "transformers", "transformer_list", "estimators"):
            parameters[name] = [tuple(each) for each in value]
    try:
        return kind(**parameters)
    except TypeError as error:
        raise CannotRebuild(str(error)) from None
