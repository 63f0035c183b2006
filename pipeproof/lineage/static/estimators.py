"""Fitting and applying estimators, alone and inside pipelines and column transformers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pipeproof.lineage.graph import Fit, Operation, Use
from pipeproof.lineage.knowledge import Entry
from pipeproof.lineage.static import picking
from pipeproof.lineage.static.effects import expanded
from pipeproof.lineage.static.recording import Recorder, columns_of
from pipeproof.lineage.static.rows import Step
from pipeproof.lineage.static.tables import Field, Table, one_of
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Estimator,
    Function,
    Labels,
    Member,
    Object,
    Unknown,
    Value,
    listed,
)


def act(recorder: Recorder, entry: Entry, given: Arguments) -> Value:
    estimator: Value = given.get("model", given.get("self"))
    if entry.does not in ("configure", "bundle", "train", "crossValidate") and not isinstance(
        estimator, Estimator
    ):
        # A function that the user has described stands for an estimator of its own.
        estimator = Estimator(replace(entry, kind="model" if entry.does == "fit" else "transformer"), {})
    if entry.does == "configure":
        if entry.data != ("self",) and isinstance(estimator, Estimator):
            return replace(estimator, state={})
        return estimator
    if entry.does == "bundle":
        return Object({"features": given.get("features"), "labels": given.get("labels")})
    features, labels = given.get("features"), given.get("labels")
    if entry.attribute:  # what it made of its own training rows
        features = estimator.state.get("features", Unknown(entry.name, recorder.line))
    if isinstance(features, Object) and "features" in features.attributes:
        features, labels = features.attributes["features"], features.attributes["labels"]
    x, y = recorder.as_data(features), None if labels is None else recorder.as_data(labels)
    if entry.does == "train":
        estimator = Estimator(Entry(entry.name, kind="model"), {})
    method = entry.name.rpartition(".")[2]
    call = f"{estimator.entry.name}.{method}" if entry.name.startswith("estimator.") else entry.name
    operation = recorder.begin(call, entry.does or "", {"X": x, "y": y})
    if entry.does in ("fit", "fitTransform", "resample", "crossValidate", "train"):
        fit = _fit(recorder, operation, estimator, x, y, entry.does == "crossValidate")
        for watched in _watched(given):
            fit.uses.append(Use(operation.id, operation.line, "eval_set", watched.table.frame))
        if entry.does == "crossValidate":
            operation.estimator = fit.id
            return Unknown()
        estimator.state.update(fit=fit.id, features=Data(x.table))
    elif isinstance(estimator.state.get("fit"), int):
        fit = recorder.graph.fits[estimator.state["fit"]]
        fit.uses.append(Use(operation.id, operation.line, method, x.table.frame))
        if entry.does in ("predict", "score") and fit.labels and estimator.entry.kind == "transformer":
            fit.role = "model"  # a selector such as `RFE` can be used as one
    if isinstance(estimator.state.get("fit"), int):
        operation.estimator = estimator.state["fit"]
    return _outcome(recorder, operation, entry, estimator, x, y)


def _outcome(
    recorder: Recorder, operation: Operation, entry: Entry, estimator: Estimator, x: Data, y: Data | None
) -> Value:
    if entry.does == "score":
        return Unknown()
    if entry.does == "resample":
        is_copying = any(each.entry.rows == "repeat" for each in _nested(estimator))
        kind = "copy" if is_copying else "sort" if estimator.entry.rows == "synthesize" else "filter"
        tables = [_through(recorder, operation, estimator, x.table), *([y.table] if y else [])]
        return tuple(
            recorder.give(operation, replace(t, rows=(*t.rows, Step(kind, operation.id)))) for t in tables
        )
    if entry.does in ("transform", "fitTransform"):
        table = _through(recorder, operation, estimator, x.table)
        estimator.state["names"] = tuple(table.names)
        return recorder.give(operation, replace(table, kind="array", rows=x.table.rows))
    if entry.columns == "all":
        seen = _seen(recorder, operation, estimator, x.table)
        return recorder.give(operation, replace(x.table.blended(seen.lineage, "series"), kind="array"))
    return estimator


def _watched(given: Arguments) -> Iterator[Data]:
    """The test sets on which a booster is judged while it learns."""
    for name in ("eval_set", "evals", "valid_sets"):
        sets = given.get(name, [])
        for each in sets if isinstance(sets, list) else [sets]:
            first = each[0] if isinstance(each, tuple | list) and each else each
            data = first.attributes.get("features") if isinstance(first, Object) else first
            if isinstance(data, Data):
                yield data


def _fit(
    recorder: Recorder, operation: Operation, estimator: Value, x: Data, y: Data | None, is_model: bool
) -> Fit:
    learner = _learner(estimator)
    kind = learner.entry.kind if isinstance(learner, Estimator) else None
    is_model = is_model or kind == "model" or (kind is None and y is not None and operation.effect == "fit")
    role = "model" if is_model else "sampler" if kind == "sampler" else "transformer"
    seen = _seen(recorder, operation, estimator, x.table) if is_model else x.table
    fit = Fit(
        len(recorder.graph.fits),
        operation.id,
        operation.line,
        role,
        estimator.entry.name if isinstance(estimator, Estimator) else "unknown",
        columns_of(seen.fields),
        columns_of(y.table.fields) if y else [],
        x.table.frame,
        y.table.frame if y else None,
        learns=any(
            each.entry.learns
            for each in _nested(estimator)
            if each.entry.kind in ("transformer", "sampler", "model")
        ),
    )
    recorder.graph.fits.append(fit)
    return fit


def _steps(estimator: Estimator) -> list[Value]:
    return listed(estimator.arguments.get("steps", Unknown()))


def _unnamed(step: Value) -> Value:
    return step[-1] if isinstance(step, tuple | list) and step else step


def _nested(value: Value, depth: int = 12) -> Iterator[Estimator]:
    if isinstance(value, Estimator):
        yield value
        value = [value.arguments.get(role) for role in ("steps", "model", "remainder")]
    if isinstance(value, list | tuple) and depth:
        for item in value:
            yield from _nested(item, depth - 1)


def _learner(estimator: Value) -> Value:
    """The last step, inside any pipelines and searches."""
    while isinstance(estimator, Estimator):
        if estimator.entry.kind == "pipeline" and _steps(estimator):
            estimator = _unnamed(_steps(estimator)[-1])
        elif estimator.entry.kind == "wrapper" and isinstance(estimator.arguments.get("model"), Estimator):
            estimator = estimator.arguments["model"]
        else:
            break
    is_wrapper = isinstance(estimator, Estimator) and estimator.entry.kind == "wrapper"
    return Estimator(replace(estimator.entry, kind="model"), {}) if is_wrapper else estimator


def _seen(recorder: Recorder, operation: Operation, estimator: Value, table: Table) -> Table:
    """What the last step is given."""
    if not isinstance(estimator, Estimator):
        return _hidden(operation, table)  # it may be a pipeline that drops anything
    if estimator.entry.kind == "wrapper" and "model" in estimator.arguments:
        return _seen(recorder, operation, estimator.arguments["model"], table)
    if estimator.entry.kind == "pipeline" and (steps := [_unnamed(step) for step in _steps(estimator)]):
        for step in steps[:-1]:
            table = _through(recorder, operation, step, table)
        is_last_known = isinstance(steps[-1], Estimator) or len(steps) == 1
        return _seen(recorder, operation, steps[-1], table) if is_last_known else table
    members = [_unnamed(each) for each in listed(estimator.arguments.get("estimators", []))]
    if any(isinstance(each, Estimator) and each.entry.kind == "pipeline" for each in members):
        return table.having(f for each in members for f in _seen(recorder, operation, each, table).fields)
    return table


def _hidden(operation: Operation, table: Table) -> Table:
    return table.blended(table.lineage.through_unknown(operation.id))


def _through(recorder: Recorder, operation: Operation, step: Value, table: Table) -> Table:
    """What a transformer makes of a table."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return table
    if isinstance(step, str) and step == "drop":
        return table.having([])
    if isinstance(step, Object) and isinstance(step.find("transform"), Function):
        if isinstance(step.find("fit"), Function):
            recorder.call(Member(step, "fit"), [Data(table), None], {})
        return _called(recorder, operation, Member(step, "transform"), table, {})
    if isinstance(step, Unknown) and step.line:
        operation = recorder.graph.operations[
            recorder.graph.frames[recorder.as_data(step).table.frame].operation
        ]
    if not isinstance(step, Estimator):
        return _hidden(operation, table)
    kind, word = step.entry.kind, step.entry.columns
    if kind == "pipeline":
        for each in _steps(step):
            table = _through(recorder, operation, _unnamed(each), table)
        return table
    if kind == "union":
        parts = [_through(recorder, operation, _unnamed(each), table) for each in _steps(step)]
        return table.having(field for part in parts for field in part.fields)
    if kind == "columnTransformer":
        return _by_columns(recorder, operation, step, table)
    if word == "pipe":
        function, options = step.arguments.get("func"), step.arguments.get("kw_args")
        options = options if isinstance(options, dict) else {}
        return table if function is None else _called(recorder, operation, function, table, options)
    if word == "each":
        return table.typed(step.entry.yields)
    if word == "expand":
        return table.having(expanded(field, f"{field.name}_") for field in table.fields)
    if word == "some":
        return table if step.arguments.get("k") == "all" else table.having(picking.perhaps(table.fields))
    if word == "all":
        return table.blended(table.lineage)
    return table if word == "keep" else _hidden(operation, table)


def _called(
    recorder: Recorder, operation: Operation, function: Value, table: Table, options: Arguments
) -> Table:
    result = recorder.call(function, [Data(table)], options)
    return result.table if isinstance(result, Data) else _hidden(operation, table)


def _by_columns(recorder: Recorder, operation: Operation, estimator: Estimator, table: Table) -> Table:
    fields: list[Field] = []
    rest = table
    for step in _steps(estimator):
        if not isinstance(step, tuple | list) or len(step) < 2:
            return _hidden(operation, table)
        chosen = _chosen(recorder, table, step[-1])
        if chosen:
            fields += _through(recorder, operation, step[-2], table.having(chosen)).fields
        rest = rest.having(picking.without(rest, [field.name for field in chosen], recorder.mentions))
    remainder = estimator.arguments.get("remainder", "drop")
    if isinstance(remainder, Unknown):
        return table.having([*fields, *one_of(rest, rest.having([])).fields])
    return table.having(
        [*fields, *(_through(recorder, operation, remainder, rest).fields if rest.fields else ())]
    )


def _chosen(recorder: Recorder, table: Table, key: Value) -> list[Field]:
    if isinstance(key, Estimator) and key.entry.kind == "selector":
        return selected(key, table)
    if isinstance(key, Function):
        key = recorder.call(key, [Data(table)], {})
    ends = [key.start, key.stop] if isinstance(key, slice) else listed(key)
    by_name = any(isinstance(each, str) for each in ends)
    return (picking.by_names if by_name else picking.by_places)(table, key, recorder.mentions)


def selected(selector: Estimator, table: Table) -> list[Field]:
    options = selector.arguments
    table = table.having(picking.by_types(table, options.get("dtype_include"), options.get("dtype_exclude")))
    return (
        list(table.fields)
        if options.get("pattern") is None
        else picking.by_text(table, options["pattern"], True)
    )


def selected_names(selector: Estimator, table: Table) -> Labels:
    return Labels(field.name for field in selected(selector, table))
