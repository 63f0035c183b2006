"""Follows columns through estimators: pipelines, column transformers, encoders and selectors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.lineage.graph import Column, Lineage, Origin
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.tracing.calls import Call, Unknown
from pipeproof.lineage.tracing.rules import indexing
from pipeproof.lineage.tracing.values import SYMBOL, union


def identity_of(step: Any) -> object:
    """The same for a step and for the copies that a library makes of it."""
    if code := getattr(step, "__code__", None):
        return code
    try:
        return type(step), repr(step.get_params(deep=False))
    except Exception:  # it is the script's code
        return type(step), repr(
            {name: v for name, v in vars(step).items() if isinstance(v, str | list | int)}
        )


def symbols(names: Sequence[str]) -> list[Column]:
    """Stand for the input of one of the script's own steps, until the pipeline around it can be read."""
    return [Column(name, Lineage(frozenset({Origin(SYMBOL, str(at))}))) for at, name in enumerate(names)]


@dataclass
class Walk:
    knowledge: Knowledge
    call: Call
    data: Any  # what the outermost estimator is given
    is_exact: bool = True  # before fitting, it is not known how many columns a step gives

    def kind_of(self, estimator: Any) -> str | None:
        entry = self.knowledge.of_estimator(estimator)
        return entry.kind if entry else None

    def learner(self, estimator: Any, columns: list[Column]) -> tuple[Any, list[Column]]:
        """The model inside, if there is one, and the columns that it sees."""
        kind = self.kind_of(estimator)
        if kind == "pipeline":
            *front, last = (step for _, step in estimator.steps)
            return self.learner(last, self._in_turn(front, columns, getattr(last, "n_features_in_", None)))
        if kind == "wrapper":
            names = ("best_estimator_", "regressor_", "estimator_", "estimator", "regressor")
            inner = next(
                (found for name in names if (found := getattr(estimator, name, None)) is not None), None
            )
            learner, seen = self.learner(inner, columns)
            return estimator if learner is None else learner, seen
        members = getattr(estimator, "estimators", None)
        if kind == "model" and isinstance(members, list) and not getattr(estimator, "passthrough", False):
            fitted = getattr(estimator, "estimators_", [member for _, member in members])
            seen = [
                c
                for member in fitted
                if not isinstance(member, str)
                for c in self.learner(member, columns)[1]
            ]
            return estimator, list(dict.fromkeys(seen))
        return estimator if kind == "model" else None, columns

    def learns(self, estimator: Any) -> bool:
        entry = self.knowledge.of_estimator(estimator)
        for name in ("steps", "transformers", "transformer_list"):
            if entry and entry.kind != "transformer" and (steps := getattr(estimator, name, None)):
                return any(self.learns(step[1]) for step in steps)
        return bool(entry and entry.learns)

    def through(self, step: Any, columns: list[Column], width: int | None) -> list[Column]:
        """`width` is that of the result, if it is known."""
        try:
            found = self._through(step, columns, width)
            if width in (None, len(found)):
                return found
            if len({column.lineage for column in found}) == 1:
                return _alike(found[0].lineage, width)
        except Unknown:
            pass
        self.is_exact &= width is not None
        return _alike(
            union([column.lineage for column in columns]).through_unknown(self.call.operation), width
        )

    def _through(self, step: Any, columns: list[Column], width: int | None) -> list[Column]:
        if step is None or isinstance(step, str):
            return [] if step == "drop" else columns
        entry = self.knowledge.of_estimator(step)
        if entry is None:
            return self._own(step, columns)
        match entry.kind:
            case "sampler":
                return columns
            case "pipeline":
                return self._in_turn([each for _, each in step.steps], columns, width)
            case "union":
                return [c for _, each in step.transformer_list for c in self.through(each, columns, None)]
            case "columnTransformer":
                return self._by_column(step, columns)
            case "wrapper" if hasattr(step, "best_estimator_"):
                return self.through(step.best_estimator_, columns, width)
        if entry.columns == "pipe":
            function = step.inverse_func if self.call.name.endswith("inverse_transform") else step.func
            known = self.knowledge.of_callable(function)
            is_plain = function is None or (known and known.columns in ("each", "keep"))
            return columns if is_plain else self._own(function, columns)
        if entry.columns in ("each", "keep", "expand", "some"):
            return self._by_input(step, columns, width, entry.columns)
        if entry.columns != "all":
            raise Unknown
        if width is None and len(columns) > 1:
            width = getattr(step, "n_output_features_", None) or getattr(step, "n_components_", None)
        self.is_exact &= width is not None
        return _alike(union([column.lineage for column in columns]), width)

    def _in_turn(self, steps: Sequence[Any], columns: list[Column], width: int | None) -> list[Column]:
        widths = [getattr(step, "n_features_in_", None) for step in steps[1:]]
        for step, after in zip(steps, [*widths, width], strict=False):
            columns = self.through(step, columns, after)
        return columns

    def _by_input(self, step: Any, columns: list[Column], width: int | None, word: str) -> list[Column]:
        """Asks the step for the names of its output, given names that can be found again in them."""
        if len(columns) == 1 or (word == "each" and width == len(columns)):
            self.is_exact &= word == "each" or width is not None
            return columns
        if getattr(step, "n_features_in_", None) != len(columns) or not hasattr(
            step, "get_feature_names_out"
        ):
            self.is_exact &= word == "each"
            return columns
        nameless = copy(step)
        vars(nameless).pop("feature_names_in_", None)
        marked = nameless.get_feature_names_out([f"\1{at}\2" for at in range(len(columns))])
        found = []
        for name in map(str, marked):
            if not (places := [int(at) for at in re.findall("\1(\\d+)\2", name)]):
                raise Unknown
            plain = re.sub("\1(\\d+)\2", lambda match: columns[int(match[1])].name, name)
            found.append(Column(plain, union([columns[at].lineage for at in places])))
        return found

    def _by_column(self, step: Any, columns: list[Column]) -> list[Column]:
        is_fitted = hasattr(step, "transformers_")
        if not (self.is_exact or is_fitted):
            raise Unknown
        names = getattr(step, "feature_names_in_", None)
        if names is not None and set(names) <= (given := {c.name: c for c in columns}).keys():
            columns = [given[name] for name in names]  # a table to transform may have them in another order
        labels = pd.Index(names if names is not None else [column.name for column in columns])
        if len(labels) != len(columns):
            raise Unknown
        found, used = [], set()
        for name, inner, key in step.transformers_ if is_fitted else step.transformers:
            places = self._places(labels, key)
            used.update(places)
            output = step.output_indices_[name] if is_fitted else None
            if places and (output is None or output.stop > output.start):
                found += self.through(
                    inner, [columns[at] for at in places], output and output.stop - output.start
                )
        if not is_fitted and (rest := [c for at, c in enumerate(columns) if at not in used]):
            found += self.through(step.remainder, rest, None)
        return found

    def _places(self, labels: Any, key: Any) -> list[int]:
        if callable(key):
            if not isinstance(self.data, pd.DataFrame) or not self.data.columns.equals(labels):
                raise Unknown
            key = key(self.data)
        key = key if isinstance(key, slice | str | int | np.integer) else list(key)
        sample = [key.start, key.stop] if isinstance(key, slice) else key if isinstance(key, list) else [key]
        try:
            is_named = any(isinstance(each, str) for each in sample)
            places = indexing.places_of(labels, key) if is_named else indexing.places_at(len(labels), key)
        except LookupError:
            raise Unknown from None
        return [places] if isinstance(places, int) else list(places)

    def _own(self, step: Any, columns: list[Column]) -> list[Column]:
        if (output := self.call.own_steps.get(identity_of(step))) is None:
            raise Unknown

        def resolved(origins: frozenset[Origin]) -> Lineage:
            places = [int(origin.column) for origin in origins if origin.source == SYMBOL]
            if max(places, default=0) >= len(columns):
                raise Unknown
            real = Lineage(frozenset(origin for origin in origins if origin.source != SYMBOL))
            return union([real, *(columns[at].lineage for at in places)])

        found = []
        for name, lineage in output:
            parts = [resolved(lineage.origins)]
            if lineage.possible or lineage.unknown:
                parts.append(resolved(lineage.possible).through_unknown(self.call.operation))
            found.append(Column(name, union(parts)))
        return found


def _alike(lineage: Lineage, width: int | None) -> list[Column]:
    return [Column(str(at), lineage) for at in range(1 if width is None else width)]
