"""Fitting and using estimators."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Fit, Use
from pipeproof.lineage.rows import COPY, LOOKUP
from pipeproof.lineage.tracing import rowsets
from pipeproof.lineage.tracing.calls import Call, Unknown, state_for
from pipeproof.lineage.tracing.literals import public_name
from pipeproof.lineage.tracing.rowsets import RowSet
from pipeproof.lineage.tracing.rules import Outputs
from pipeproof.lineage.tracing.rules.transformers import Walk
from pipeproof.lineage.tracing.values import State, extent, is_sparse, is_table, items_of, union

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.tracker import Tracker

FITS_PER_PLACE = 100
_FITTING = ("fit", "fitTransform", "resample", "crossValidate", "train")
_AS_A_MODEL = ("predict", "score")  # a selector such as `RFE` can be used so too
_VALIDATION = ("eval_set", "evals", "valid_sets", "eval_X", "X_val")


@dataclass
class Bundle:
    """What a `DMatrix` or a `Dataset` holds."""

    features: State | None
    labels: State | None


class Learning:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self.recorder, self.registry = tracker, tracker.recorder, tracker.registry
        self._trained_on: dict[int, State] = {}
        self._fits: dict[object, list[Fit]] = {}

    def act(self, call: Call, result: Any) -> Outputs:
        assert call.entry
        does = call.entry.does
        features, labels = call.operand("features").state, call.operand("labels").state
        if isinstance(bundle := self.registry.get(call.get("features")), Bundle):
            features, labels = bundle.features, bundle.labels
        if does == "bundle":
            held = self.registry.get(call.receiver)  # `set_label`
            bundle = Bundle(held.features, labels) if isinstance(held, Bundle) else Bundle(features, labels)
            self.registry.put(result if call.receiver is None else call.receiver, bundle)
            return []
        estimator = call.get("model", result if does == "train" else call.receiver)
        fit = self.registry.get(estimator)
        if does == "configure":
            if isinstance(fit, Fit) and call.entry.attribute:
                self.registry.put(result, fit)
            return []
        if call.entry.attribute and isinstance(fit, Fit):  # such as the cluster of each training row
            features = self._trained_on.get(fit.id)
        if features is None:
            raise Unknown
        walk = Walk(self.tracker.knowledge, call, call.get("features"))
        if does in _FITTING:
            fit = self._fit(call, walk, estimator, features, labels)
        elif isinstance(fit, Fit) and not call.entry.attribute:
            self._use(call, fit, call.name.rpartition(".")[2], features)
            if (
                fit.role != "model"
                and does in _AS_A_MODEL
                and fit.labels
                and walk.kind_of(estimator) == "transformer"
            ):
                self.recorder.make_model(fit)
        call.estimator = fit.id if isinstance(fit, Fit) else None
        if does == "resample":
            return _resampled(call, estimator, result, features, labels)
        if not is_table(result) or result is estimator or does == "score":
            return []
        size, width = extent(result)
        rows = features.rows if features.rows and features.rows.size == size else RowSet(size)
        if does in ("transform", "fitTransform"):
            is_back = call.name.endswith("inverse_transform") and width != len(features.columns)
            columns = (
                [features.lineage] * width if is_back else walk.through(estimator, features.columns, width)
            )
        elif does == "crossValidate" and rows is not features.rows:
            return []
        else:
            columns = [union([c.lineage for c in walk.learner(estimator, features.columns)[1]])] * width
        return [(result, state_for(result, columns, rows, features.levels))]

    def _fit(
        self, call: Call, walk: Walk, estimator: Any, features: State, labels: State | None
    ) -> Fit | None:
        assert call.entry
        learner, seen = walk.learner(estimator, features.columns)
        is_trained = call.entry.does == "train"
        is_model = learner is not None or call.entry.does in ("train", "crossValidate")
        if features.is_symbolic:
            return None
        seen = seen if is_model else features.columns
        earlier = self._fits.setdefault(call.site, [])
        if len(earlier) >= FITS_PER_PLACE:
            reach = {column.lineage for column in seen}
            if like := next((f for f in earlier if {c.lineage for c in f.features} == reach), None):
                self.registry.put(estimator, like)
                return None
        call.must_record = True
        self.recorder.prepare(call)
        entry = self.tracker.knowledge.of_estimator(estimator)
        is_exact = entry and entry.name.endswith(f".{type(estimator).__name__}")
        parameters = call.get("params", {}) if is_trained else _parameters(estimator)
        holder = getattr(call.site, "holder", None) if estimator is call.receiver else None
        fit = Fit(
            id=len(self.recorder.graph.fits),
            operation=call.operation,
            line=call.site.place.span[0],
            role="model" if is_model else "sampler" if call.entry.does == "resample" else "transformer",
            estimator=call.name
            if is_trained
            else entry.name
            if entry and is_exact
            else public_name(type(estimator)),
            features=seen,
            labels=labels.columns if labels else [],
            feature_frame=features.frame.id if features.frame else None,
            label_frame=labels.frame.id if labels and labels.frame else None,
            variable=holder[1] if holder else None,
            parameters={str(name): self.recorder.literal(value) for name, value in dict(parameters).items()},
            fingerprint=None if call.entry.does == "crossValidate" else learned_digest(estimator),
            learns=is_model or walk.learns(estimator),
        )
        earlier.append(fit)
        self._trained_on[fit.id] = features
        self.recorder.add_fit(fit)
        if call.entry.does != "crossValidate":
            self.registry.put(estimator, fit)
        for name in _VALIDATION:
            for state in self._validation(call, call.get(name)):
                self._use(call, fit, "eval_set", state)
        return fit

    def _validation(self, call: Call, given: Any) -> list[State]:
        sets = given if isinstance(given, list) else [given]
        tables = [each[0] if isinstance(each, tuple) else each for each in sets]
        known = [call.states.get(id(table)) or self.registry.get(table) for table in tables]
        states = [each.features if isinstance(each, Bundle) else each for each in known]
        return [state for state in states if isinstance(state, State)]

    def _use(self, call: Call, fit: Fit, method: str, features: State) -> None:
        if features.frame and (call.must_record or not self.recorder.is_capped(call.site)):
            self.recorder.add_use(
                fit, Use(call.operation, call.site.place.span[0], method, features.frame.id)
            )


def _parameters(estimator: Any) -> Any:
    return estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}


def _resampled(call: Call, sampler: Any, result: Any, features: State, labels: State | None) -> Outputs:
    size = extent(result[0])[0]
    rows = features.rows and _sampled_rows(sampler, features.rows, call.get("labels"), result[1])
    rows = rows if rows and rows.size == size else rowsets.unknown_rows(size)
    return [
        (value, state_for(value, state.columns, rows))
        for value, state in zip(result, (features, labels), strict=False)
        if state and extent(value)[1] == len(state.columns)
    ]


def _sampled_rows(sampler: Any, rows: RowSet, labels: Any, new_labels: Any) -> RowSet | None:
    """A synthetic row summarises the rows of its class, among which its neighbours were sought."""
    if hasattr(sampler, "steps"):
        return None
    if (places := getattr(sampler, "sample_indices_", None)) is not None:
        return rowsets.taken(rows, places)
    if np.ndim(labels) > 1 and np.shape(labels)[1] > 1:
        return None
    codes, classes = pd.factorize(np.ravel(labels))
    new_codes = pd.Index(classes).get_indexer(np.ravel(new_labels))
    cleaner = getattr(sampler, "enn_", None) or getattr(sampler, "tomek_", None)
    if cleaner is None and getattr(sampler, "_sampling_type", None) != "over-sampling":
        return None
    places = np.arange(len(new_codes)) if cleaner is None else cleaner.sample_indices_
    is_real = places < rows.size
    by_class = rowsets.grouped(rows, codes, len(classes))
    real = rowsets.link(rows, np.where(is_real, places, -1), COPY)
    return RowSet(len(places), [real, rowsets.link(by_class, np.where(is_real, -1, new_codes), LOOKUP)])


def learned_digest(estimator: Any) -> str | None:
    """Equal for two estimators that learned the same. Settings, names and timings are left out."""
    digest, seen = hashlib.sha256(), set()

    def add(value: Any, depth: int) -> None:
        if isinstance(value, np.ndarray) and value.dtype.names:  # the bytes between fields are arbitrary
            add([value[name] for name in value.dtype.names], depth)
        elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
            digest.update(np.ascontiguousarray(value).tobytes())
        elif isinstance(value, str | bytes | int | float | np.generic) or value is None:
            digest.update(repr(value).encode())
        elif depth < 12 and id(value) not in seen:
            if not isinstance(value, list | tuple | dict):
                seen.add(id(value))
                held.append(value)
            for part in _learned_parts(value):
                add(part, depth + 1)

    held: list[Any] = []  # so that no id is used twice
    try:
        add(estimator, 0)
    except Exception:  # it is a library's object, in any state
        return None
    return digest.hexdigest()


def _learned_parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() if "time" not in str(pair[0]) for part in pair]
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if is_sparse(value):
        return [*value.nonzero(), value.tocsr().data]
    if hasattr(value, "get_booster"):
        return [value.get_booster()]
    if hasattr(value, "save_raw"):
        return [value.get_dump(with_stats=True)]
    if hasattr(value, "model_to_string"):
        return [value.model_to_string().partition("\nparameters:")[0]]
    if hasattr(value, "node_count"):
        return [value.__getstate__()]
    if isinstance(value, pd.DataFrame | pd.Series):
        return [value.to_numpy()]
    state = getattr(value, "__dict__", {})
    if not hasattr(value, "get_params"):
        return [each for each in state.values() if isinstance(each, np.ndarray)]
    settings = value.get_params(deep=False)
    inner = [each for name in settings for each in items_of(state.get(name)) if hasattr(each, "get_params")]
    ignored = ("time", "feature_names", "random", "seed", "rng", "thread")
    own = [
        each for name, each in state.items() if name not in settings and not any(w in name for w in ignored)
    ]
    return [*own, *inner]
