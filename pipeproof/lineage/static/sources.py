"""The columns of a source: from the start of its file where that is at hand, else from the script's text."""

from __future__ import annotations

import ast
import importlib
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pipeproof.lineage.graph import Lineage, Operation, Origin, Source
from pipeproof.lineage.knowledge import Entry
from pipeproof.lineage.static import picking
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.rows import Step
from pipeproof.lineage.static.tables import Field, Name, Table, as_name, is_exact
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Labels,
    Object,
    Unknown,
    Value,
    is_constant,
    listed,
)

SAMPLE_ROWS = 10_000
# The options that decide a file's columns and their types. No other is handed to pandas.
_LAYOUT = (
    *("sep", "delimiter", "header", "names", "skiprows", "skipinitialspace", "encoding", "comment"),
    *("quotechar", "quoting", "decimal", "thousands", "na_values", "keep_default_na", "sheet_name", "lines"),
)
_SAMPLED = ("pandas.read_csv", "pandas.read_table", "pandas.read_excel")
_MOST_CATEGORIES = 100


class _Column(NamedTuple):
    name: str
    dtype: str | None = None
    categories: tuple[str, ...] = ()


_Types = list[_Column]


def read(recorder: Recorder, entry: Entry, operation: Operation, given: Arguments) -> Value:
    if entry.returns == "bunch":
        return _bundled(recorder, entry, operation, given)
    path = given.get("path")
    if isinstance(path, str) and (written := recorder.written.get(path)) and "names" not in given:
        operation.inputs["path"] = [written.frame]
        return recorder.give(
            operation, _narrowed(recorder, written.having(written.fields, entry.returns), given)
        )
    name = str(path) if isinstance(path, str) else _described(recorder)
    has_header = entry.returns == "frame" and given.get("header", 0) is not None
    types = _from_file(recorder, entry, given) or _from_text(entry, given)
    fields = _fields(name, types) if types else recorder.mentions.fields(name, has_header)
    table = _narrowed(recorder, Table(entry.returns, tuple(fields), (Step("new", name),)), given)
    file = _local_file(recorder, path)
    return _give(recorder, operation, name, table, str(file) if file else None)


def as_written(table: Table, given: Arguments, is_text: bool) -> Table:
    """What reading its file will give."""
    unnamed = (Field(Name("Unnamed: 0"), Lineage()),) if is_text else ()
    index = () if given.get("index") is False else table.index or unnamed
    return Table(table.kind, (*index, *table.fields), table.rows, frame=table.frame)


def literal(recorder: Recorder, operation: Operation, names: list[Value]) -> Data:
    """A table whose cells are written or drawn in the script itself."""
    name = f"<line {recorder.line}>"
    fields = _fields(name, [_Column(str(each)) for each in names])
    return _give(recorder, operation, name, Table("frame", tuple(fields), (Step("new", name),)))


def _give(
    recorder: Recorder, operation: Operation, name: str, table: Table, location: str | None = None
) -> Data:
    data = recorder.give(operation, table)
    if all(source.name != name for source in recorder.graph.sources):
        recorder.graph.sources.append(Source(name, data.table.frame, recorder.line, location))
    return data


def _described(recorder: Recorder) -> str:
    node = recorder.node
    code = ast.unparse(node.args[0]) if isinstance(node, ast.Call) and node.args else "source"
    name = f"<{code}, line {recorder.line}>"
    # A function that is called twice may well read two files.
    earlier = sum(source.name.startswith(name) for source in recorder.graph.sources)
    return f"{name} {earlier + 1}" if earlier else name


def _fields(source: str, types: _Types) -> list[Field]:
    return [
        Field(Name(c.name), Lineage(frozenset([Origin(source, c.name)])), c.dtype, c.categories)
        for c in types
    ]


def _narrowed(recorder: Recorder, table: Table, given: Arguments) -> Table:
    def pick(key: Value) -> list[Field]:
        is_place = all(isinstance(each, int) for each in listed(key))
        return (picking.by_places if is_place else picking.by_names)(table, key, recorder.mentions)

    if (used := given.get("usecols", given.get("columns"))) is not None:
        chosen = {field.name: field for field in pick(used)}
        if is_exact(table.names) or not is_exact(chosen):
            table = table.having(chosen[name] for name in table.names if name in chosen)
        else:
            table = table.having(f.flagged(loose=not f.name.placeholder) for f in chosen.values())
    if (key := given.get("index_col")) is not None and key is not False:
        index = pick(key)
        names = [field.name.but(sure=True) if field.name.placeholder else field.name for field in index]
        kept = (
            [f for f in table.fields if f.name not in names]
            if is_exact(names)
            else picking.perhaps(table.fields)
        )
        table = Table(table.kind, tuple(kept), table.rows, tuple(index))
    for option in filter(None, map(given.get, ("dtype", "parse_dates", "converters"))):
        is_by_name = isinstance(option, dict | list) and all(name in table.names for name in option)
        table = table.having(f if is_by_name and f.name not in option else f.fed() for f in table.fields)
    if any(given.get(option) is not None for option in ("nrows", "skiprows", "chunksize", "sheet_name")):
        layout = repr([given.get(option) for option in ("nrows", "skiprows", "sheet_name")])
        table = Table(table.kind, table.fields, (*table.rows, Step("filter", layout)), table.index)
    return table


def _from_text(entry: Entry, given: Arguments) -> _Types | None:
    names = given.get("names")
    if isinstance(names, list | tuple) and all(map(picking.is_label, names)):
        return [_Column(str(name)) for name in names]
    query = given.get("path") if "sql" in entry.name else None
    if isinstance(query, str) and (
        listing := re.match(r"(?is)\s*select\s+(?:distinct\s+)?(.*?)\s+from\s", query)
    ):
        plain = [
            re.fullmatch(r'(?i)\s*(?:[^()]+\sas\s+|\w+\.)?"?(\w+)"?\s*', c) for c in listing[1].split(",")
        ]
        return [_Column(match[1]) for match in plain if match] if all(plain) else None
    return None


def _local_file(recorder: Recorder, path: Value) -> Path | None:
    if isinstance(path, str) and "://" not in path:
        with suppress(OSError, ValueError, RuntimeError):
            files = (folder / Path(path).expanduser() for folder in recorder.folders)
            return next((file.resolve() for file in files if file.is_file()), None)
    return None


def _from_file(recorder: Recorder, entry: Entry, given: Arguments) -> _Types | None:
    file = _local_file(recorder, given.get("path"))
    options = {name: given[name] for name in _LAYOUT if name in given}
    if given.get("delim_whitespace") is True:
        options["sep"] = r"\s+"
    if not file or not is_constant(options):
        return None
    try:
        status = file.stat()
        return _sample(entry.name, file, repr(options), (status.st_mtime_ns, status.st_size))
    except Exception:  # whatever keeps a file from being read leaves its columns unknown
        return None


@lru_cache(maxsize=64)
def _sample(reader: str, file: Path, spelled_options: str, version: tuple[int, int]) -> _Types | None:
    import pandas

    options = ast.literal_eval(spelled_options)
    with warnings.catch_warnings(action="ignore"):
        if reader in _SAMPLED:
            frame = getattr(pandas, reader.removeprefix("pandas."))(file, nrows=SAMPLE_ROWS, **options)
        elif reader == "pandas.read_json" and options.get("lines"):
            frame = pandas.read_json(file, lines=True, nrows=SAMPLE_ROWS)
        elif reader == "pandas.read_parquet":
            frame = importlib.import_module("pyarrow.parquet").read_schema(file).empty_table().to_pandas()
        elif reader in ("numpy.loadtxt", "numpy.genfromtxt") and "names" not in options:
            separator = options.get("delimiter") or r"\s+"
            skipped = options.get("skiprows")
            frame = pandas.read_csv(file, sep=separator, header=None, skiprows=skipped, comment="#", nrows=5)
        else:
            return None
    is_whole = reader in _SAMPLED and len(frame) < SAMPLE_ROWS
    return [
        _Column(str(name), str(cells.dtype), _categories(cells) if is_whole else ())
        for name, cells in frame.items()
    ]


def _categories(cells: Any) -> tuple[str, ...]:
    """As `get_dummies` orders and spells them."""
    values = cells.dropna().unique()
    is_plain = len(values) <= _MOST_CATEGORIES and len(set(map(type, values))) == 1
    return tuple(map(str, sorted(values))) if is_plain else ()


def _bundled(recorder: Recorder, entry: Entry, operation: Operation, given: Arguments) -> Value:
    name = entry.name.rpartition(".")[2]
    names = _bundled_names(entry.name) if recorder.folders else None
    features = (
        _fields(name, [_Column(n, "float64") for n in names])
        if names
        else recorder.mentions.fields(name, True)
    )
    target = _fields(name, [_Column("target")])
    rows = (Step("new", name),)
    whole = _give(recorder, operation, name, Table("frame", (*features, *target), rows))
    is_framed = given.get("as_frame") is True
    x = recorder.give(operation, Table("frame" if is_framed else "array", tuple(features), rows))
    y = recorder.give(operation, Table("series" if is_framed else "array", tuple(target), rows))
    if given.get("return_X_y") is True:
        return x, y
    labels = Labels(as_name(field.name) for field in features)
    return Object(
        {"data": x, "target": y, "frame": whole, "feature_names": labels, "target_names": Unknown()}
    )


def _bundled_names(loader: str) -> list[str] | None:
    """Only scikit-learn's own small data sets, which come with it. Nothing is fetched."""
    if not loader.startswith("sklearn.datasets.load_"):
        return None
    try:
        bunch: Any = getattr(importlib.import_module("sklearn.datasets"), loader.rpartition(".")[2])()
        return [str(name) for name in bunch.feature_names]
    except (ImportError, AttributeError, TypeError):
        return None
