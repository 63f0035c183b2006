"""Applies an entry of the knowledge base to the arguments of a call."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.lineage.graph import Operation
from pipeproof.lineage.knowledge import Entry
from pipeproof.lineage.static import combining, estimators, grouping, picking, sources
from pipeproof.lineage.static.effects import EFFECTS, Call
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.rows import Rows, Step
from pipeproof.lineage.static.subscripts import rows_at
from pipeproof.lineage.static.tables import Table, is_exact
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Dtype,
    Estimator,
    Fold,
    Labels,
    PerColumn,
    Unknown,
    Value,
    data_in,
    is_constant,
    listed,
)

assert combining and grouping  # importing them adds their words to EFFECTS

_CLASSES = {
    "frame": ["pandas.DataFrame"],
    "row": ["pandas.Series"],
    "series": ["pandas.Series", "numpy.ndarray", "pandas.DatetimeIndex", "pandas.Index"],
    "value": ["pandas.Series", "numpy.ndarray"],
    "array": ["numpy.ndarray", "pandas.DataFrame"],  # a transformer may have been told to give frames
    "groups": ["pandas.GroupBy"],
    "window": ["pandas.Window"],
    "text": ["pandas.StringMethods"],
    "dates": ["pandas.DatetimeProperties"],
    "unknown": ["pandas.DataFrame", "pandas.Series", "numpy.ndarray"],
}
# These words see to the rows themselves.
_WITH_ROWS = ("item", "label", "position", "take", "concat", "under")


def member_entry(recorder: Recorder, table: Table, name: str) -> Entry | None:
    entries = (recorder.knowledge.named(f"{owner}.{name}") for owner in _CLASSES[table.kind])
    return next(filter(None, entries), None)


def apply(
    recorder: Recorder, entry: Entry, args: list[Value], kwargs: Arguments, receiver: Value = None
) -> Value:
    given: Arguments = entry.bind(args, kwargs, receiver)
    if entry.live:
        return recorder.unknown_call(entry.name, {"self": receiver, "arguments": args, **kwargs})
    if entry.kind:
        return Estimator(entry, given)
    if entry.does and entry.does != "write":
        return estimators.act(recorder, entry, given)
    main = given.get(entry.data[0]) if entry.data else None
    if entry.columns == "names":
        return _names(recorder, entry, main)
    if entry.columns == "pipe":
        rest = {name: value for name, value in kwargs.items() if name != "func"}
        return recorder.call(given.get("func"), [main, *args[1:]], rest)
    if entry.columns == "none":
        return _without_data(recorder, entry, given, args, main)
    if entry.columns == "read":
        return sources.read(recorder, entry, recorder.begin(entry.name, "read", {}), given)
    if not any(data_in([given.get(name) for name in entry.data])):
        made = _from_constants(recorder, entry, given, main)
        if made is not None:
            return made
    if isinstance(main, tuple) and entry.params[:1] == (f"*{entry.data[0]}",):
        return _each_of(recorder, entry, given, main)
    if entry.rows == "split":
        return _in_parts(recorder, entry, given, recorder.as_data(main))
    first = main if isinstance(main, Data) else None
    if entry.columns in ("concat", "under", "beside", "each"):
        first = first or next(data_in([given.get(name) for name in entry.data]), None)
    data = first or recorder.as_data(main)
    operation = recorder.begin(entry.name, entry.columns, {**given, **({} if first else {"data": data})})
    call = Call(recorder, entry, operation, given, data.table)
    table = _result(call)
    if entry.columns == "pop":
        recorder.change(operation, data, replace(table, kind=data.table.kind))
        return recorder.give(operation, call.table.having(call.pick(given.get("key")), "series"))
    if entry.mutates or given.get("inplace") is True:
        recorder.change(operation, data, replace(table, kind=data.table.kind))
        return None
    result = recorder.give(operation, table)
    return (result, Unknown()) if call.method == "factorize" or given.get("retbins") is True else result


def _result(call: Call) -> Table:
    entry = call.entry
    table = EFFECTS[entry.columns](call) if entry.columns in EFFECTS else None
    if table is None:
        return call.recorder.obscured(call.operation, call.given)
    kind = table.kind if entry.returns == "same" else entry.returns
    if entry.columns == "concat" and not call.is_across and table.kind == "series":
        kind = "series"
    if kind in ("groups", "window") and entry.returns == "same":
        kind = "series" if table.is_single else "frame"
    if entry.yields or call.method == "astype":
        table = table.typed(entry.yields or picking.dtype_of(call.given.get("dtype")))
    rows = table.rows if entry.columns in _WITH_ROWS else _rows(call, table.rows)
    return replace(table, kind=kind, rows=rows)


def _rows(call: Call, rows: Rows) -> Rows:
    word, given, key = call.entry.rows, call.given, call.operation.id
    about_columns = (
        call.is_across
        or "columns" in given
        or (call.entry.columns == "select" and "axis" not in given and call.method == "filter")
    )
    if word in ("same", "window") or (about_columns and word in ("filter", "key", "all")):
        return rows
    if word == "sample" and given.get("replace", call.method == "resample") is not False:
        return (*rows, Step("filter", key), Step("copy", key))
    if word == "sort" or (word == "sample" and given.get("frac") == 1):
        return (*rows, Step("sort", _draw(call.operation, given)))
    if word == "sample":
        return (*rows, Step("sample", _draw(call.operation, given)))
    if (
        call.method in ("head", "tail")
        and call.table.kind != "groups"
        and isinstance(count := given.get("n", 5), int)
    ):
        return rows_at(rows, slice(count) if call.method == "head" else slice(-count, None), call.operation)
    if word == "repeat":
        return (*rows, Step("copy", key))
    if word in ("filter", "key", "join"):
        return (*rows, Step("filter", key))
    return (Step("new", key),)


def _draw(operation: Operation, given: Arguments) -> object:
    """Equal for two calls that pick the same rows: those with one seed and the same options."""
    if given.get("random_state") is None and given.get("shuffle") is not False:
        return operation.id
    options = {n: v for n, v in given.items() if n not in ("self", "arrays")}
    return repr(
        sorted(
            (n, repr(v) if is_constant(v) else "data" if isinstance(v, Data) else id(v))
            for n, v in options.items()
        )
    )


def _each_of(recorder: Recorder, entry: Entry, given: Arguments, values: tuple[Value, ...]) -> Value:
    """A call that does the same to the rows of each of its arguments."""
    inputs = [recorder.as_data(value) for value in values]
    operation = recorder.begin(entry.name, entry.columns, {entry.data[0]: inputs})
    results = []
    for table in (data.table for data in inputs):
        if entry.rows == "split":
            sides = [(*table.rows, Step("split", _draw(operation, given), side)) for side in (0, 1)]
            results += [recorder.give(operation, replace(table, rows=rows)) for rows in sides]
        else:
            results.append(recorder.give(operation, _result(Call(recorder, entry, operation, given, table))))
    return results[0] if len(results) == 1 else results


def _in_parts(recorder: Recorder, entry: Entry, given: Arguments, data: Data) -> Value:
    """One table is cut at a list of places, or into a number of parts."""
    cuts = given.get(entry.params[1]) if entry.params[1:] else 2
    count = len(cuts) + 1 if isinstance(cuts, list | tuple) else cuts
    if given.get("axis", 0) != 0 or not isinstance(count, int) or count > 100:
        return recorder.unknown_call(entry.name, given)
    operation, table = recorder.begin(entry.name, entry.columns, given), data.table
    sides = [(*table.rows, Step("split", operation.id, side)) for side in range(count)]
    return [recorder.give(operation, replace(table, rows=rows)) for rows in sides]


def _names(recorder: Recorder, entry: Entry, owner: Value) -> Value:
    if isinstance(owner, Estimator):
        return Labels(owner.state["names"]) if "names" in owner.state else Unknown(entry.name, recorder.line)
    table = recorder.as_data(owner).table
    if entry.name.endswith(".dtypes"):
        return PerColumn({field.name: Dtype(field.dtype) for field in table.fields})
    return Labels(table.names)


def _without_data(
    recorder: Recorder, entry: Entry, given: Arguments, args: list[Value], main: Value
) -> Value:
    if entry.does == "write" and isinstance(path := given.get("path"), str) and isinstance(main, Data):
        recorder.written[path] = sources.as_written(main.table, given, entry.name.endswith(("csv", "excel")))
    if entry.rows == "folds":
        split = recorder.begin(entry.name, "none", given).id
        return [(Fold(split, 0), Fold(split, 1))]
    if isinstance(main, Data) and entry.name.endswith(".dtype") and main.table.is_single:
        return Dtype(main.table.fields[0].dtype)
    if isinstance(main, Data) and entry.name.endswith(".shape") and main.table.kind in ("frame", "array"):
        return Unknown(), len(main.table.fields) if is_exact(main.table.names) else Unknown()
    if not entry.attribute and any(data_in([args, given])):
        recorder.begin(entry.name, "none", {**given, "arguments": args})
    return Unknown()


def _from_constants(recorder: Recorder, entry: Entry, given: Arguments, main: Value) -> Value:
    """None where the argument has to be taken for data of unknown origin."""
    if entry.columns == "construct":
        names = list(main) if isinstance(main, dict) else given.get("columns", [] if main is None else None)
        if isinstance(main, list) and main and isinstance(main[0], dict):
            names = list(main[0])
        is_hidden = isinstance(main, Unknown) and main.line
        if isinstance(names, list) and all(map(picking.is_label, names)) and not is_hidden:
            operation = recorder.begin(entry.name, "read", {})
            return (
                sources.literal(recorder, operation, names)
                if names
                else recorder.give(operation, Table("frame", ()))
            )
        return None
    if entry.columns == "keep" and isinstance(main, list | tuple | range) and entry.rows == "same":
        return Labels(main) if entry.returns != "same" else list(main)
    if entry.columns == "keep" and isinstance(main, Estimator | dict):
        return replace(main, state=dict(main.state)) if isinstance(main, Estimator) else dict(main)
    if entry.rows == "split" or any(isinstance(each, Unknown) and each.line for each in listed(main)):
        return None
    return Unknown()
