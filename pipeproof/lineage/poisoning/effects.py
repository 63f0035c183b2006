"""Fits a model with and without each source, and compares the errors on the trusted rows.

The trusted rows are dealt into two halves. Each is predicted by models that learn from the other, and from
the untrusted rows. The worst source is set aside and the rest tried again, as one may hide another.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.errors import PipeproofError, Position
from pipeproof.lineage.graph import Fit
from pipeproof.lineage.poisoning.estimators import CannotRebuild, is_classifier, rebuilt
from pipeproof.lineage.poisoning.sources import Mask, rows_by_source, trusted_rows
from pipeproof.lineage.trace import Trace
from pipeproof.texts import counted, printable
from pipeproof.verification.text_report import aligned

FORMAT = 1
FALSE_ALARMS = 0.01
LEAST_GAIN = 0.05
DOUBTFUL_Z = 1.645  # chance gives this in 5% of tests
FEWEST_TRUSTED = 20
MOST_ROUNDS = 8
_ROWS_IN_ALL_ROUNDS = 40_000
_SHARE_IN_A_ROUND = 0.7


@dataclass(frozen=True)
class Effect:
    source: str
    rows: int
    error_with: float
    error_without: float
    z: float
    """The gain from leaving it out, in standard errors."""
    is_poisonous: bool
    is_doubtful: bool
    """It seems to do harm, and more trusted rows would tell."""


@dataclass
class Assessment:
    estimator: str
    line: int
    measure: str = ""
    trusted_rows: int = 0
    untraced_rows: int = 0
    effects: list[Effect] = field(default_factory=list)
    skipped: str | None = None


@dataclass(frozen=True)
class Poisoning:
    column: str | None
    trusted: Sequence[str]
    models: list[Assessment]

    @property
    def poisonous(self) -> list[str]:
        return sorted({each.source for model in self.models for each in model.effects if each.is_poisonous})

    @property
    def exit_code(self) -> int:
        return 2 if all(each.skipped for each in self.models) else int(bool(self.poisonous))

    def to_json(self) -> str:
        def camel(entries: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key.split("_")[0] + key.partition("_")[2].title(): value for key, value in entries}

        content = {"format": FORMAT, "poisonous": self.poisonous, **asdict(self, dict_factory=camel)}
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"

    def to_text(self) -> str:
        verdict = (
            f"POISONOUS: {', '.join(self.poisonous)}."
            if self.poisonous
            else "No source is shown to harm a model."
        )
        if doubtful := sorted({e.source for model in self.models for e in model.effects if e.is_doubtful}):
            verdict += f" Doubtful, until more rows are trusted: {', '.join(doubtful)}."
        lines = [line for model in self.models for line in self._lines(model)]
        return "".join(
            f"{printable(line)}\n" for line in [*lines, "NOTHING CHECKED" if self.exit_code == 2 else verdict]
        )

    def _lines(self, model: Assessment) -> Iterator[str]:
        subject = f"{model.estimator} (line {model.line})"
        if model.skipped:
            yield from (f"{subject} is skipped: {model.skipped}.", "")
            return
        trusted = f"{counted(model.trusted_rows, 'row')} from {', '.join(self.trusted)}"
        yield f"{subject}: {model.measure} on the {trusted}"
        rows = [
            [
                each.source,
                f"{each.rows:,}",
                f"{each.error_with:.4g}",
                f"{each.error_without:.4g}",
                f"{each.z:.1f}",
                "poisonous" * each.is_poisonous + "doubtful" * each.is_doubtful,
            ]
            for each in model.effects
        ]
        yield from (
            f"  {line}".rstrip()
            for line in aligned([[self.column or "source", "rows", "with it", "without", "z", ""], *rows])
        )
        if model.untraced_rows:
            yield f"  {counted(model.untraced_rows, 'training row')} have no source, and are left out."
        yield ""


def assess(trace: Trace, column: str | None, trusted: Sequence[str]) -> Poisoning:
    """`column` holds the source of each row. Without it, each file is a source."""
    if not trace.graph.models:
        raise PipeproofError("the script fits no model", Position(str(trace.folder)))
    models, faults = [], []
    for fit in trace.graph.models:
        models.append(Assessment(fit.estimator.rpartition(".")[2], fit.line))
        try:
            _assess(trace, fit, column, trusted, models[-1])
        except CannotRebuild as reason:
            models[-1].skipped = str(reason)
        except PipeproofError as error:  # another model may have the column and the source
            models[-1].skipped = error.message
            faults.append(error)
    if len(faults) == len(models):
        raise faults[0]
    return Poisoning(column, trusted, models)


def _assess(trace: Trace, fit: Fit, column: str | None, trusted: Sequence[str], outcome: Assessment) -> None:
    if fit.feature_frame is None or fit.label_frame is None:
        raise CannotRebuild("it has no traced features and labels")
    masks = rows_by_source(trace, fit.feature_frame, column)
    is_trusted = trusted_rows(masks, trusted)
    suspects = {name: mask for name, mask in masks.items() if name not in trusted and not mask.all()}
    if not suspects:
        raise CannotRebuild("it has no source that is not trusted")
    if is_trusted.sum() < FEWEST_TRUSTED:
        raise CannotRebuild(
            f"only {is_trusted.sum()} of its rows are trusted, and a test needs {FEWEST_TRUSTED}"
        )
    refits = _Refits(trace, fit, is_trusted)
    pool = np.any(list(suspects.values()), axis=0)
    outcome.measure, outcome.trusted_rows = refits.measure, int(is_trusted.sum())
    outcome.untraced_rows = int((~pool & ~is_trusted).sum())
    least_z = NormalDist().inv_cdf(1 - FALSE_ALARMS / len(suspects))
    while suspects:
        errors = refits.errors(pool)
        effects = [
            _effect(name, mask, errors, refits.errors(pool & ~mask), least_z)
            for name, mask in suspects.items()
        ]
        harmful = [each for each in effects if each.is_poisonous]
        worst = min(harmful, key=lambda each: each.error_without, default=None)
        outcome.effects += [worst] if worst else effects
        if worst is None:
            break
        pool = pool & ~suspects.pop(worst.source)


def _effect(source: str, mask: Mask, with_it: Any, without: Any, least_z: float) -> Effect:
    gains = with_it - without
    noise = max(float(gains.std(ddof=1)) / len(gains) ** 0.5, 1e-12 * float(with_it.mean()), 1e-300)
    z = float(gains.mean()) / noise
    matters = bool(gains.mean() > LEAST_GAIN * with_it.mean())
    errors = float(with_it.mean()), float(without.mean())
    return Effect(
        source, int(mask.sum()), *errors, z, matters and z > least_z, matters and DOUBTFUL_Z < z <= least_z
    )


class _Refits:
    def __init__(self, trace: Trace, fit: Fit, is_trusted: Mask) -> None:
        self.fit, estimator = fit, rebuilt(fit)
        self.features, labels = _as_fitted(trace, fit.feature_frame), _as_fitted(trace, fit.label_frame)
        self.labels = np.asarray(labels).reshape(len(labels), -1)
        self.labels = self.labels[:, 0] if self.labels.shape[1] == 1 else self.labels
        self.classifies = is_classifier(estimator)
        self.has_odds = (
            self.classifies
            and self.labels.ndim == 1
            and any(hasattr(estimator, each) for each in ("predict_proba", "decision_function"))
        )
        self.measure = (
            "Brier score" if self.has_odds else "error rate" if self.classifies else "mean squared error"
        )
        # Equal rows go into one half, or a model would be judged on rows that it has learnt.
        hashes = pd.util.hash_pandas_object(pd.DataFrame(self.features)[is_trusted], index=False)
        codes = pd.factorize(hashes)[0]
        if codes.max() < FEWEST_TRUSTED:
            codes = np.arange(len(codes))
        draw, trusted = np.random.default_rng(0), np.flatnonzero(is_trusted)
        rounds = max(1, min(MOST_ROUNDS, _ROWS_IN_ALL_ROUNDS // len(is_trusted)))
        self.truth, self.classes = self.labels[trusted], pd.unique(self.labels.ravel())
        self.trusted = trusted
        self.rounds = [
            (
                draw.permutation(codes.max() + 1)[codes] % 2 == 0,
                draw.random(len(is_trusted)) < (_SHARE_IN_A_ROUND if rounds > 1 else 1),
            )
            for _ in range(rounds)
        ]

    def errors(self, pool: Mask) -> Any:
        """For each trusted row. Answers are averaged over the rounds, as one tree is mostly noise."""
        answers = np.mean([self._answers(pool, half, drawn) for half, drawn in self.rounds], axis=0)
        if self.has_odds:
            return ((answers - (self.truth[:, None] == self.classes[None, :])) ** 2).sum(axis=1) / 2
        misses = answers if self.classifies else (answers - self.truth.astype(float)) ** 2
        return misses.reshape(len(self.truth), -1).mean(axis=1)

    def _answers(self, pool: Mask, half: Mask, drawn: Mask) -> Any:
        """The odds of each class, or else whether the class is wrong, or the number."""
        features = getattr(self.features, "iloc", self.features)
        answers = np.zeros((len(half), len(self.classes)) if self.has_odds else self.truth.shape)
        for is_judged in (half, ~half):
            taught = np.union1d(np.flatnonzero(pool), self.trusted[~is_judged])
            # The trusted rows are thinned like the others, or they would dilute the poison.
            taught, judged = taught[drawn[taught]], features[self.trusted[is_judged]]
            try:
                with warnings.catch_warnings(action="ignore"):
                    model = rebuilt(self.fit).fit(features[taught], self.labels[taught])
                    own = _odds(model, judged) if self.has_odds else np.asarray(model.predict(judged))
            except Exception as error:  # the library's own
                cause = f"{type(error).__name__}: {error}"
                raise CannotRebuild(f"a fit on part of the rows failed: {cause}") from None
            if self.has_odds:
                answers[np.ix_(is_judged, pd.Index(self.classes).get_indexer(model.classes_))] = own
            else:
                own = own.reshape(self.truth[is_judged].shape)
                answers[is_judged] = own != self.truth[is_judged] if self.classifies else own
        return answers


def _odds(model: Any, features: Any) -> Any:
    """Wrong labels make a robust model unsure long before they make it wrong, so scores stand in for odds."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(features)
    scores = model.decision_function(features)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _as_fitted(trace: Trace, frame: int | None) -> Any:
    table = None if frame is None else trace.table(frame)
    if frame is None or table is None:
        raise CannotRebuild("its training data were not kept")
    own = trace.graph.frames[frame]
    table = table.iloc[:, table.shape[1] - len(own.columns) :]  # a named index comes first
    return table.to_numpy() if own.kind == "array" else table.iloc[:, 0] if own.kind == "series" else table
