"""`data[key]`, `data.loc[...]` and `data.iloc[...]`, read and written."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace

from pipeproof.lineage.graph import Lineage, Operation, Origin
from pipeproof.lineage.static import picking
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.rows import Rows, Step
from pipeproof.lineage.static.tables import UNNAMED, Field, Table, aligned, as_name, either, is_exact
from pipeproof.lineage.static.values import (
    Data,
    Flags,
    Fold,
    Imported,
    Unknown,
    Value,
    data_in,
    is_constant,
    listed,
)

ALL = slice(None)


def _is_all(key: Value) -> bool:
    return key is ... or (isinstance(key, slice) and key == ALL)


def _is_new_axis(key: Value) -> bool:
    return key is None or key == Imported("numpy.newaxis")


def _is_row_mask(table: Table, key: Value) -> bool:
    """Any other data may be a list of names, such as the index of the best correlations."""
    if not isinstance(key, Data):
        return False
    is_flags = all(field.dtype == "bool" for field in key.table.fields)
    return is_flags or (bool(table.rows) and key.table.rows[:1] == table.rows[:1])


def _axes(table: Table, effect: str, key: Value) -> tuple[Value, Value]:
    """The key for the rows, and that for the columns."""
    if table.kind == "row":
        return ALL, key
    if effect == "item":
        if table.kind == "value" and not table.is_single:  # a statistic of each column
            return ALL, key
        is_for_rows = (
            table.kind == "series" or isinstance(key, slice | Fold | Flags) or _is_row_mask(table, key)
        )
        return (key, ALL) if is_for_rows else (ALL, key)
    if isinstance(key, tuple) and len(parts := [each for each in key if not _is_new_axis(each)]) == 2:
        return parts[0], ALL if table.is_single else parts[1]
    return (key[0] if isinstance(key, tuple) and key else key), ALL


def _columns(recorder: Recorder, table: Table, effect: str, key: Value) -> list[Field]:
    if _is_all(key):
        return list(table.fields)
    by_place = effect == "position" or (
        table.kind == "row" and isinstance(key, int) and str(key) not in table.names
    )
    return (picking.by_places if by_place else picking.by_names)(table, key, recorder.mentions)


def rows_at(rows: Rows, key: Value, operation: Operation) -> Rows:
    if _is_all(key) or not rows:
        return rows
    if isinstance(key, Fold):
        return (*rows, Step("split", key.split, key.side))
    if isinstance(key, slice) and key.step is None and is_constant(key):
        ends = [end for end in (key.start, key.stop) if end]
        if all(isinstance(end, int) for end in ends) and len({end < 0 for end in ends}) == 1:
            from_end = ends[0] < 0
            start, stop = (
                key.start or (-math.inf if from_end else 0),
                key.stop or (0 if from_end else math.inf),
            )
            return (*rows, Step("slice", from_end, (start, stop)))
    if isinstance(key, Data) and key.table.names == ["index"] and key.table.rows[:1] == rows[:1]:
        return key.table.rows
    return (*rows, Step("filter", _identity(key, operation)))


def _identity(key: Value, operation: Operation) -> Hashable:
    """Equal where one key is used twice, as for the features and the labels."""
    if isinstance(key, slice):
        return tuple(_identity(end, operation) for end in (key.start, key.stop, key.step))
    if isinstance(key, Data):
        return "frame", key.table.frame
    return key if isinstance(key, Unknown) else repr(key) if is_constant(key) else operation.id


def get(recorder: Recorder, operation: Operation, table: Table, effect: str, key: Value) -> Table:
    row_key, column_key = _axes(table, effect, key)
    fields = _columns(recorder, table, effect, column_key)
    kind = table.kind
    if kind in ("frame", "row") and picking.is_label(column_key):
        kind = "series"
    elif kind == "frame" and isinstance(row_key, int):
        kind = "row"
    if isinstance(column_key, Unknown | Data):
        fields = [replace(field, lineage=field.lineage.through_unknown(operation.id)) for field in fields]
    return replace(table, kind=kind, fields=tuple(fields), rows=rows_at(table.rows, row_key, operation))


def put(
    recorder: Recorder, operation: Operation, table: Table, effect: str, key: Value, value: Value
) -> Table:
    row_key, column_key = _axes(table, effect, key)
    new = recorder.as_data(value).table
    if new.frame not in operation.inputs.get("value", []) and new.lineage.unknown:
        operation.inputs["value"] = [new.frame]
    is_whole = _is_all(row_key)
    labels = listed(column_key)
    if effect != "position" and all(map(picking.is_label, labels)):
        if not is_whole:
            table = table.having([*table.fields, *_perhaps_there(table, labels)])
        targets = [Field(as_name(label), Lineage()) for label in labels]
    else:
        targets = _columns(recorder, table, effect, column_key)
    masks = [data.table for data in data_in(row_key)]
    sources = [
        aligned(targets, new, by_name=False),
        *(aligned(targets, mask, by_name=True) for mask in masks),
    ]
    if new.kind == "array" and not is_exact(new.names) and len(targets) > 1 and len(new.fields) > 1:
        named = picking.renamed(new, [target.name for target in targets], recorder.mentions)
        sources[0] = [field.lineage for field in named] if len(named) == len(targets) else sources[0]
    if isinstance(column_key, Unknown | Data):
        written = [Lineage.union(each) for each in zip(*sources, strict=True)]
        return _written_somewhere(table, written, is_whole, new.lineage.through_unknown(operation.id))
    for target, *lineages in zip(targets, *sources, strict=True):
        dtype = new.fields[0].dtype if new.is_single and is_whole else None
        table = _written(table, Field(target.name, Lineage.union(lineages), dtype), is_whole)
    return table


def _written_somewhere(table: Table, written: list[Lineage], is_whole: bool, as_new: Lineage) -> Table:
    """Into any one of the columns, or into a new one. One field stands for all such new ones."""
    fields = [
        Field(old.name, either(old.lineage, new if is_whole else Lineage.union([old.lineage, new])))
        for old, new in zip(table.fields, written, strict=True)
    ]
    if fields and fields[-1].name == UNNAMED and not fields[-1].lineage.origins:
        return table.having([*fields[:-1], fields[-1].fed(as_new)])
    return table.having([*fields, Field(UNNAMED, as_new)])


def _perhaps_there(table: Table, labels: list[Value]) -> Iterator[Field]:
    """A column that is written in part may be new, or one of a source's that the script has not named yet."""
    sources = [source for name in table.names for source in name.sources]
    for name in map(as_name, labels):
        if sources and name not in table.names:
            yield Field(name, Lineage(possible=frozenset(Origin(source, str(name)) for source in sources)))


def _written(table: Table, new: Field, is_whole: bool) -> Table:
    if new.name not in table.names:
        return table.having([*table.fields, new.flagged(loose=False)])

    def overwrite(old: Field) -> Field:
        lineage = new.lineage if is_whole else Lineage.union([old.lineage, new.lineage])
        if not new.name.sure:
            return Field(old.name, either(old.lineage, lineage))
        return Field(old.name.but(sure=old.name.sure or (is_whole and not old.name.many)), lineage, new.dtype)

    return table.having(overwrite(old) if old.name == new.name else old for old in table.fields)
