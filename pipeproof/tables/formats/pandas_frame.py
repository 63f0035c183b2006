"""pandas frames in memory."""

from __future__ import annotations

from typing import Any

import pandas as pd

from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.formats.spool import text_of
from pipeproof.tables.loading.loader import UNTYPED, Cells
from pipeproof.tables.source import Header, Source


class PandasSource(Source):
    """Holds a copy, so that later changes to the frame do not reach it. A named index is a column."""

    def __init__(self, database: Database, label: str, dialect: Dialect, frame: Any) -> None:
        super().__init__(database, label, dialect)
        frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
        pairs = [*_index_columns(frame), *((_name_of(name), cells) for name, cells in frame.items())]
        self._names = [name for name, _ in pairs]
        prepared = [_prepared(cells.reset_index(drop=True)) for _, cells in pairs]
        self._untyped = {index for index, (_, is_typed) in enumerate(prepared) if not is_typed}
        self._view = database.new_name("frame")
        if prepared:
            copy = pd.DataFrame({f"t{index}": cells for index, (cells, _) in enumerate(prepared)}, copy=True)
            with self._reading():
                database.connection.register(self._view, copy)

    def _read_header(self) -> Header:
        return Header(self._names)

    def _read_cells(self) -> Cells:
        columns = self.database.describe(f"FROM {self._view}")
        sql_types = [UNTYPED if index in self._untyped else pair[1] for index, pair in enumerate(columns)]
        cells = ", ".join(
            f"t{index}::VARCHAR AS t{index}" if sql_type == UNTYPED else f"t{index}"
            for index, sql_type in enumerate(sql_types)
        )
        return Cells(f"SELECT {cells} FROM {self._view}", sql_types, with_numbers=self._untyped)


def _name_of(label: object) -> str:
    """The levels of a name such as `("price", "mean")` are joined by an underscore."""
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _index_columns(frame: Any) -> list[tuple[str, Any]]:
    if frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame))):
        return []
    taken = set(map(_name_of, frame.columns))
    columns = []
    for level, name in enumerate(frame.index.names):
        is_label = name is None or _name_of(name) in taken
        cells = pd.Series(frame.index.get_level_values(level))
        columns.append((f"__index_level_{level}__" if is_label else _name_of(name), cells))
    return columns


def _prepared(cells: Any) -> tuple[Any, bool]:
    """A column that DuckDB reads without guessing from its first cells, and whether it has a type."""
    dtype = cells.dtype
    if isinstance(dtype, pd.SparseDtype):
        return _prepared(cells.sparse.to_dense())
    if isinstance(dtype, pd.StringDtype):
        return cells, True
    if dtype.kind in "iubfM" and not isinstance(dtype, pd.ArrowDtype):
        return (cells.astype("float32") if dtype == "float16" else cells), True
    values = cells.astype(object)
    kind = pd.api.types.infer_dtype(values.dropna())
    if kind == "string":
        return values.astype("string"), True
    texts = [None if is_gap else text_of(value) for value, is_gap in zip(values, cells.isna(), strict=True)]
    is_text = kind in ("bytes", "interval", "period", "timedelta")
    return pd.Series(texts, dtype="string"), is_text
