import hashlib
import json
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from pipeproof.generators.pandas.helpers.conversions import (
    date_of,
    look_up,
    require_converted,
    time_of,
    to_doubles,
    to_integers,
    to_moments,
)


def read_csv(path: Path, gaps: Any = ("",), **options: Any) -> pd.DataFrame:
    """Everything as text, so that pandas guesses nothing: NA and 007 stay."""
    return pd.read_csv(path, dtype="string", keep_default_na=False, na_values=gaps, **options)


def without_padding(df: pd.DataFrame) -> pd.DataFrame:
    for name, texts in df.items():
        df[name] = texts.str.strip(" \t\u00a0").replace("", pd.NA)
    return df


def read_table(path: Path, **options: Any) -> pd.DataFrame:
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return read_csv(path, **options)
    return numbers_or_text(pd.read_parquet(path, dtype_backend="pyarrow"))


def numbers_or_text(df: pd.DataFrame) -> pd.DataFrame:
    df = df.reset_index(drop=df.index.names == [None]).rename(columns=str)
    for name, cells in df.items():
        if cells.dtype.kind == "f":
            df[name] = pd.array(cells.to_numpy(float, na_value=np.nan), "Float64")
        elif cells.dtype.kind == "i":
            gaps = cells.isna().to_numpy()  # astype would go through doubles in pandas 2
            df[name] = pd.arrays.IntegerArray(cells.fillna(0).to_numpy("int64"), gaps)
        else:
            df[name] = pd.Series(cells.tolist(), dtype=object).astype("string")
    return df


def read_json(path: Path) -> pd.DataFrame:
    text = path.read_text(encoding="utf-8-sig").strip()
    lines = ",".join(filter(str.strip, text.split("\n")))
    records = json.loads(text if text.startswith("[") else f"[{lines}]")
    return numbers_or_text(pd.DataFrame(records, dtype=object))


def without_markers(texts: pd.Series) -> pd.Series:
    """In a column that is not text, these spell a missing value."""
    markers = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL", "\\N"]
    texts = texts.astype("string").str.strip(" \t\u00a0")
    return texts.mask(texts.isin([*markers, "NaN", "nan", "NAN", "-nan", "NaT"]))


def plain_digits(texts: pd.Series, decimal: str, thousands: str) -> pd.Series:
    for mark in thousands:
        texts = texts.str.replace(mark, "")
    return texts.str.replace(decimal, ".").str.replace("\N{MINUS SIGN}", "-")


def read_integers(texts: pd.Series, decimal: str = ".", thousands: str = "") -> pd.Series:
    if texts.dtype == "Int64":
        return texts
    texts = without_markers(texts)
    return require_converted(to_integers(plain_digits(texts, decimal, thousands)), texts)


def read_doubles(texts: pd.Series, decimal: str = ".", thousands: str = "") -> pd.Series:
    if texts.dtype.kind in "if":
        return texts.astype("Float64")
    texts = without_markers(texts)
    digits = plain_digits(texts, decimal, thousands).str.replace("(?i)inf(inity)?", "Infinity", regex=True)
    return require_converted(to_doubles(digits), texts)


def read_booleans(texts: pd.Series) -> pd.Series:
    texts = without_markers(texts)
    words = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
    words |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)
    return require_converted(look_up(texts.str.lower(), words, "boolean"), texts)


def read_moments(texts: pd.Series, patterns: Any = (None,), zone: str = "UTC") -> pd.Series:
    texts = without_markers(texts)
    moments = to_moments(texts, patterns[0], zone)
    for pattern in patterns[1:]:
        moments = moments.fillna(to_moments(texts.where(moments.isna()), pattern, zone))
    return require_converted(moments, texts)


def read_dates(texts: pd.Series, patterns: Any = (None,)) -> pd.Series:
    return date_of(read_moments(texts, patterns))


def read_times(texts: pd.Series, patterns: Any = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M")) -> pd.Series:
    """Times of day are ISO text, which sorts as they do."""
    return time_of(read_moments(texts, patterns))


def save_run(tables: dict[str, pd.DataFrame], folder: Path, suffix: str, **facts: Any) -> None:
    """Writes each table, and run.json with what made them."""
    folder.mkdir(parents=True, exist_ok=True)
    fingerprints = {}
    for name, table in tables.items():
        path = folder / f"{name}.{suffix}"
        if suffix == "parquet":
            too_wide = (name for name, dtype in table.dtypes.items() if str(dtype) == "object")
            table.astype(dict.fromkeys(too_wide, "string")).to_parquet(path, index=False)
        else:
            if table.select_dtypes("string").eq("").any(axis=None):
                print(f"{path}: CSV cannot tell empty text from a gap", file=sys.stderr)
            # With this line end, a cell that holds either character gets quotes.
            table.to_csv(path, index=False, lineterminator="\r\n")
        fingerprints[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    record = {
        "format": 1,
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "packages": {"pandas": pd.__version__, "numpy": np.__version__},
        **facts,
        "tables": fingerprints,
    }
    (folder / "run.json").write_text(json.dumps(record, indent=1), encoding="utf-8")


def read_parts(folder: Path) -> pd.DataFrame:
    """A folder of part files. Those named key=value give columns."""
    tables = []
    for part in sorted(folder.rglob("*") if folder.is_dir() else [folder]):
        if part.is_file() and not part.name.startswith(("_", ".")):
            keys = (name.partition("=") for name in part.parent.relative_to(folder).parts)
            columns = {key: unquote(value) for key, _, value in keys if value}
            tables.append(read_table(part).assign(**columns).astype("string"))
    return pd.concat(tables, ignore_index=True)


def with_inferred_types(df: pd.DataFrame, typed: list[str]) -> pd.DataFrame:
    """Other columns become numbers if all their cells are. 007 is no number."""
    for name, texts in df.drop(columns=typed).select_dtypes("string").items():
        if texts.notna().any() and not texts.str.match("0[0-9]").any():
            with suppress(ValueError):
                is_whole = without_markers(texts).str.fullmatch("[+-]?[0-9]+").all()
                df[name] = read_integers(texts) if is_whole else read_doubles(texts)
    return df
