import re
from typing import Any

import numpy as np
import pandas as pd

from pipeproof.generators.pandas.helpers.conversions import to_java_text, to_text


def group_numbers(keys: pd.DataFrame) -> pd.Series:
    """Numbers the groups as they appear. A missing key makes a group too."""
    numbers = np.zeros(len(keys), dtype=int)
    for _, key in keys.items():
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        numbers, _ = pd.factorize(numbers * len(distinct) + codes)
    return pd.Series(numbers, keys.index)


def common_groups(left: pd.DataFrame, right: pd.DataFrame) -> tuple[Any, Any]:
    """Numbers the keys of two tables alike."""
    sides = [keys.set_axis(range(keys.shape[1]), axis="columns") for keys in (left, right)]
    numbers = group_numbers(stack(sides)).to_numpy()
    return numbers[: len(left)], numbers[len(left) :]


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Like pd.concat, except that a column without values has no say in the dtype."""
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        parts = [table.reindex(columns=[name])[name] for table in tables]
        dtypes = [part.dtype for part in parts if part.notna().any()]
        dtypes = dtypes or [table[name].dtype for table in tables if name in table][:1]
        if len(set(dtypes)) > 1:  # numbers, of which only objects hold integers past 64 bits
            dtypes = ["Float64" if any(each.kind == "f" for each in dtypes) else object]
        dtype = dtypes[0]
        parts = [p.astype(dtype) if p.notna().any() else pd.Series(None, p.index, dtype) for p in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, index=range(sum(map(len, tables))))


def per_group(
    statistic: Any, values: pd.Series, keys: pd.DataFrame, wanted: pd.DataFrame, dtype: Any = "Float64"
) -> pd.Series:
    """For each row of `wanted`, a statistic of the values that have its keys."""
    groups, wanted_groups = common_groups(keys, wanted)
    learnt = {number: statistic(group) for number, group in values.groupby(groups)}
    found = pd.Series(pd.array(list(learnt.values()), dtype), list(learnt))
    return found.reindex(wanted_groups).set_axis(wanted.index)


def sort_rows(df: pd.DataFrame, keys: list[tuple[str, bool, str]]) -> pd.DataFrame:
    """Each key is a field, whether it ascends, and where its missing values go."""
    for field, ascending, na_position in reversed(keys):
        df = df.sort_values(field, ascending=ascending, na_position=na_position, kind="stable")
    return df


def most_frequent(values: pd.Series, ties: str = "smallest") -> Any:
    modes = values.mode()
    if modes.empty:
        return pd.NA
    if ties == "first":
        return values[values.isin(modes)].iloc[0]
    if ties == "earliest":
        return values[values.isin(modes)].drop_duplicates(keep="last").iloc[0]
    return modes.iloc[0 if ties == "smallest" else -1]


def deviation(values: pd.Series, ddof: int = 1) -> Any:
    """The standard deviation. That of equal values is exactly zero."""
    if values.count() <= ddof:
        return pd.NA
    return values.std(ddof=ddof) if values.min() < values.max() else 0.0


def quantile(values: pd.Series, share: float, method: Any) -> Any:
    known = values.dropna().to_numpy(float)
    return np.quantile(known, share, method=method) if len(known) else pd.NA


def categories_of(values: pd.Series, ascending: bool = True) -> list[tuple[str, Any]]:
    """The distinct values, each after its name."""
    distinct = values.dropna().drop_duplicates()
    distinct = distinct.sort_values() if ascending else distinct
    return list(zip(to_text(distinct), distinct, strict=True))


def those_present(df: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if name in df]


def fields_like(
    df: pd.DataFrame,
    pattern: str,
    dtypes: list[str],
    without: Any = (),
    matches: str = "",
    unless: str = "(?!)",
) -> list[str]:
    """For fields whose names depend on the data."""
    names = (name for name, dtype in df.dtypes.items() if str(dtype) in dtypes and name not in without)
    names = (name for name in names if re.search(pattern, name) and re.search(matches, name))
    return [name for name in names if not re.search(unless, name)]


def first_mode(values: pd.Series, dropna: bool = True) -> Any:
    values = values.dropna() if dropna else values
    codes, _ = pd.factorize(values, use_na_sentinel=False)
    return values.iloc[np.argmax(np.bincount(codes)[codes])] if len(values) else pd.NA


def each_group(groups: Any, statistic: Any, dtype: str) -> pd.Series:
    """Like groups.agg, which would guess the dtype."""
    results = [statistic(values) for _, values in groups]
    return pd.Series(pd.array(results, dtype), groups.size().index)


def concatenation(values: pd.Series, separator: str) -> str:
    known = values.dropna()
    return separator.join(to_java_text(known) if known.dtype.kind == "f" else to_text(known))


def one_group(df: pd.DataFrame) -> pd.Categorical:
    """A key that makes one group, even of no rows."""
    return pd.Categorical([0] * len(df), categories=[0])
