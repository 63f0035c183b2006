"""Pairs the models of two traces, and judges each pair."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from typing import Any

from pipeproof.lineage.graph import Column, Fit
from pipeproof.lineage.snapshots import Snapshots
from pipeproof.lineage.trace import Trace
from pipeproof.lineage.versions.history import Histories
from pipeproof.lineage.versions.outcome import ModelDiff, Reason, TraceDiff
from pipeproof.lineage.versions.sides import Side, changes_in, difference, flattened, listing
from pipeproof.tables.database import Database
from pipeproof.texts import counted
from pipeproof.verification.diff.runs import _changes


def diff_traces(left: Trace, right: Trace, memory_limit: str | None = None) -> TraceDiff:
    environment = {
        key: each for key, each in _changes(left.run, right.run).items() if key in ("platform", "packages")
    }
    arguments = tuple(shlex.join(each.run.get("arguments", ())) or "none" for each in (left, right))
    environment["script"] = {"arguments": (arguments[0], arguments[1])} if len(set(arguments)) > 1 else {}
    models = []
    with Database(memory_limit) as database:
        ours, theirs = Snapshots(left, database), Snapshots(right, database)
        for old, new in _paired(left.graph.models, right.graph.models):
            if old and new:
                models.append(_compared(Side(ours, old), Side(theirs, new), environment["packages"]))
            elif fit := old or new:
                lines, side = ((fit.line, None), "left") if old else ((None, fit.line), "right")
                models.append(ModelDiff(_name(fit), lines, "different", [f"only the {side} run fits it"]))
    return TraceDiff((str(left.folder), str(right.folder)), models, environment)


def _name(fit: Fit) -> str:
    return fit.estimator.rpartition(".")[2]


def _paired(left: list[Fit], right: list[Fit]) -> list[tuple[Fit | None, Fit | None]]:
    """By variable and class, else by one of them, else in turn."""
    keys: list[Callable[[Fit], object]] = [
        lambda fit: (fit.variable, fit.estimator),
        lambda fit: fit.estimator,
        lambda fit: fit.variable,
        lambda fit: None,
    ]
    partners: dict[int, Fit] = {}
    free = list(right)
    for key in keys:
        for old in left:
            if old.id not in partners and (
                new := next((each for each in free if key(each) == key(old)), None)
            ):
                partners[old.id] = free.pop(free.index(new))
    return [*((old, partners.get(old.id)) for old in left), *((None, new) for new in free)]


def _compared(left: Side, right: Side, packages: dict[str, Any]) -> ModelDiff:
    old, new, histories = left.fit, right.fit, Histories(left, right)
    model = ModelDiff(_name(new), (old.line, new.line), reasons=list(dict.fromkeys(histories.reasons())))
    settings = changes_in(flattened(old.parameters), flattened(new.parameters))
    own = [Reason("parameter", f"the parameter {each}", True, new.line) for each in settings]
    if old.estimator != new.estimator:
        own = [Reason("estimator", f"{_name(old)} became {_name(new)}", True, new.line)]
    tables = histories.training_tables()
    data = [
        f"The {role} differ: {found}."
        for role, (a, b) in zip(("features", "labels"), tables, strict=False)
        if a and b and (found := difference(a, b))
    ]
    is_known = bool(tables) and all(a and b for a, b in tables)
    model.differences = [*_other_columns(old, new), *_other_rows(left, right), *data]
    if old.fingerprint and new.fingerprint:
        is_same = old.fingerprint == new.fingerprint and old.estimator == new.estimator
        model.status = "same" if is_same else "different"
    else:
        is_random = not (data or own) and _is_unseeded(new)
        model.status = "different" if data or own else "same" if is_known and not is_random else "unknown"
    if model.status == "same":
        model.differences = [_why_same(right, bool(data), bool(own), is_known)]
        model.reasons = [Reason(each.kind, each.message, False, each.line) for each in [*model.reasons, *own]]
        return model
    model.reasons += own
    if not any(each.has_effect is not False for each in model.reasons):
        model.reasons.append(_last_resort(new, bool(data), is_known, packages))
    return model


def _why_same(side: Side, has_other_data: bool, has_other_parameters: bool, is_known: bool) -> str:
    if has_other_data or has_other_parameters or not is_known:
        given = "other data" if has_other_data else "other parameters" if has_other_parameters else None
        return f"It was given {given}, and learnt the same." if given else "It learnt the same."
    rows = side.graph.frames[side.frames[0]].rows or 0
    return f"It has the same parameters, and learnt from the same {counted(rows, 'row')}."


def _is_unseeded(fit: Fit) -> bool:
    """A linear model has the parameter too, for solvers that few choose."""
    settings = flattened(fit.parameters)
    return any(
        name.endswith("random_state") and value == "null" for name, value in settings.items()
    ) and not (fit.estimator.startswith("sklearn.linear_model") and "SGD" not in fit.estimator)


def _last_resort(fit: Fit, has_other_data: bool, is_known: bool, packages: dict[str, Any]) -> Reason:
    if has_other_data or not is_known:
        return Reason(
            "unknown", "no traced operation differs" + ", and the tables were not kept" * (not is_known), None
        )
    if _is_unseeded(fit):
        return Reason(
            "randomness", "the data and parameters are the same, but it has no random_state", True, fit.line
        )
    if packages:
        return Reason(
            "package", f"the data and parameters are the same, but not {listing(list(packages))}", True
        )
    return Reason(
        "unknown", "the data and parameters are the same; fitting may not be deterministic", None, fit.line
    )


def _other_columns(old: Fit, new: Fit) -> Iterator[str]:
    def sources(columns: list[Column]) -> set[str]:
        return {origin.column for each in columns for origin in each.lineage.origins}

    for role, ours, theirs in (("features", old.features, new.features), ("labels", old.labels, new.labels)):
        for side, only in (
            ("left", sources(ours) - sources(theirs)),
            ("right", sources(theirs) - sources(ours)),
        ):
            if only:
                yield f"Only the {side} one has {listing(sorted(only))} among its {role}."


def _other_rows(left: Side, right: Side) -> Iterator[str]:
    """Of the sources that are the same in both, as only there does a row's number mean the same."""
    if not (left.frames and right.frames):
        return
    ours, theirs = (side.snapshots.trace.backward(side.frames[0]) for side in (left, right))
    fingerprints = [{each.name: each.fingerprint for each in side.graph.sources} for side in (left, right)]
    for name, rows in ours.by_source.items() if ours.complete and theirs.complete else ():
        if name in theirs.by_source and fingerprints[0].get(name) == fingerprints[1].get(name):
            a, b = set(rows.tolist()), set(theirs.by_source[name].tolist())
            if a != b:
                counts = f"{len(a - b):,} train only the left one, {len(b - a):,} only the right"
                yield f"Of the rows of {name}, {counts}, and {len(a & b):,} both."
