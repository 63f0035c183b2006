"""pandas frames to and from Parquet: by pyarrow, which is quicker, or else by DuckDB."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeproof.files import replacing

_PLAIN_OBJECTS = (
    "string",
    "empty",
    "integer",
    "floating",
    "mixed-integer-float",
    "boolean",
    "date",
    "datetime",
)


def write_frame(frame: Any, path: Path) -> None:
    """Its names must be distinct texts. The index is left out."""
    if not find_spec("pyarrow"):
        from pipeproof.api.keeping import keep_frame

        keep_frame(frame, path.stem, path.parent)
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({name: _as_arrow(cells) for name, cells in frame.items()})
    is_text = [field.name for field in table.schema if not pa.types.is_primitive(field.type)]
    with replacing(path) as scratch, scratch.open("wb") as file:
        pq.write_table(table, file, use_dictionary=is_text, write_statistics=False)


def _as_arrow(cells: Any) -> Any:
    """Only types that every reader of Parquet knows. Anything else is kept as text."""
    import pandas as pd
    import pyarrow as pa

    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return _as_arrow(pd.Series(dtype.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.SparseDtype):
        return _as_arrow(cells.sparse.to_dense())
    is_plain = dtype.kind in "iubfM" or isinstance(dtype, pd.StringDtype)
    if is_plain or (dtype == "object" and pd.api.types.infer_dtype(cells) in _PLAIN_OBJECTS):
        try:
            return pa.array(cells.astype("float32") if dtype == "float16" else cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            pass
    texts = (None if is_gap else str(cell) for cell, is_gap in zip(cells, cells.isna(), strict=True))
    return pa.array([text and text.encode(errors="replace").decode() for text in texts], pa.string())


def read_frame(path: Path) -> Any:
    if find_spec("pyarrow"):
        import pyarrow.parquet as pq

        with path.open("rb") as file:
            return pq.ParquetFile(file).read().to_pandas()
    from pipeproof.tables.database import Database, sql_text

    with Database() as database:
        return database.connection.execute(f"FROM read_parquet({sql_text(str(path))})").df()
