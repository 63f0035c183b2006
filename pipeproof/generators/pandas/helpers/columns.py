"""What row expressions do to whole columns. An undefined result is a missing cell."""

from typing import Any

import numpy as np
import pandas as pd


def constant(df: pd.DataFrame, value: Any, dtype: str) -> pd.Series:
    return pd.Series(value, df.index, dtype)


def same(left: pd.Series, right: pd.Series) -> pd.Series:
    """Equality, with a missing value equal to another."""
    return (left == right).fillna(False) | (left.isna() & right.isna())


def is_among(values: pd.Series, wanted: list[Any] | None) -> pd.Series:
    if wanted is None:
        return pd.Series(None, values.index, "boolean")
    found = values.astype(object).isin(wanted)
    return found.where(values.notna(), None in wanted).astype("boolean")


def choose(condition: pd.Series, then: Any, otherwise: Any, dtype: str) -> pd.Series:
    then, otherwise = (pd.Series(each, condition.index, dtype) for each in (then, otherwise))
    return then.where(condition.fillna(False), otherwise).mask(condition.isna())


def choose_first(cases: list[tuple[pd.Series, Any]], otherwise: Any, dtype: str) -> Any:
    """The value of the first condition that holds. Missing where one before it is."""
    for condition, then in reversed(cases):
        otherwise = choose(condition, then, otherwise, dtype)
    return otherwise


def nonzero(divisor: pd.Series) -> pd.Series:
    return divisor.mask(divisor.eq(0).fillna(False))


def remainder(left: pd.Series, right: pd.Series) -> pd.Series:
    """With the sign of the left side, where % takes that of the right."""
    return np.fmod(left, nonzero(right).fillna(1)).mask(nonzero(right).isna())


def quotient(left: pd.Series, right: pd.Series) -> pd.Series:
    """Cut towards zero, where // would round down."""
    return (left - remainder(left, right)) // nonzero(right).fillna(1)


def finite(function: Any, *columns: Any) -> pd.Series:
    """Missing where a NumPy function has no finite value."""
    arrays = [column.to_numpy(float, na_value=np.nan) for column in columns]
    with np.errstate(all="ignore"):
        result = function(*arrays)
    is_defined = np.isfinite(result) & ~np.isnan(arrays).any(axis=0)
    return pd.Series(result, columns[0].index, "Float64").where(is_defined)


def plus_days(moments: pd.Series, days: pd.Series) -> pd.Series:
    shifts = days.fillna(0).to_numpy("int64").astype("timedelta64[D]")
    return (moments + shifts).mask(days.isna())
