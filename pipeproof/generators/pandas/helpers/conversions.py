from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd


def to_text(values: pd.Series) -> pd.Series:
    """Booleans in lower case, and dates and times in ISO form."""
    if values.dtype.kind == "M":
        unit: Any = "us" if values.dt.tz else "D"
        texts = np.datetime_as_string(values.dt.tz_localize(None).to_numpy(), unit)
        texts = pd.Series(texts, values.index, "string").mask(values.isna())
        return texts.str.replace(r"\.0+$|(\.[0-9]*[1-9])0+$", r"\1", regex=True)
    texts = values.astype(object).astype("string")
    return texts.str.lower() if values.dtype.kind == "b" else texts


def to_doubles(texts: pd.Series) -> pd.Series:
    """Missing where the text is no number. Unlike pd.to_numeric, it loses no digit."""
    number = r"\s*[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity)\s*"
    numbers = texts.where(texts.str.fullmatch(number).fillna(False))
    doubles = numbers.to_numpy(object, na_value=np.nan).astype(float)
    return pd.Series(doubles, texts.index, "Float64")


def whole_numbers(doubles: pd.Series) -> pd.Series:
    """Missing where a number has a fraction, or needs more than 64 bits."""
    is_whole = (doubles == np.floor(doubles)) & (doubles.abs() < 2.0**63)
    return doubles.where(is_whole.fillna(False)).astype("Int64")


def digits_to_integers(texts: pd.Series) -> pd.Series:
    """Exact past 2^53 too. Missing where the text is not just digits."""
    digits = texts[texts.str.fullmatch("[+-]?[0-9]+").fillna(False)]
    try:
        integers = pd.array(digits.to_numpy(object).astype("int64"), "Int64")
    except OverflowError:  # past 64 bits, only Python's own integers will do
        integers = np.array([int(each) for each in digits], object)
    return pd.Series(integers, digits.index).reindex(texts.index)


def to_integers(texts: pd.Series, rounding: Any = None) -> pd.Series:
    """Also reads " 7" and "7.0". Missing where the text is no whole number."""
    integers = digits_to_integers(texts)
    others = to_doubles(texts[integers.isna()])
    others = others[(others.abs() < 2.0**53).fillna(False)]
    others = whole_numbers(rounding(others) if rounding else others)
    integers[others.index] = others.astype(integers.dtype)
    return integers


def look_up(values: pd.Series, results: dict[Any, Any], dtype: str) -> pd.Series:
    """Like Series.map, but no integer passes through a double."""
    keys = pd.Index(list(results), dtype=object)
    places = keys.get_indexer(pd.Index(values.astype(object), dtype=object))
    found = pd.array(list(results.values()), dtype).take(places, allow_fill=True)
    return pd.Series(found, values.index)


def to_moments(texts: pd.Series, pattern: str | None = None, zone: str = "UTC") -> pd.Series:
    """From a strptime pattern, or ISO. Times that state no zone are in `zone`."""
    moments = {}
    # pd.to_datetime is more lenient, and before pandas 3 it ends in the year 2262.
    for text in texts.dropna().unique():
        with suppress(ValueError, OverflowError):
            moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
            moments[text] = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)
    return look_up(texts, moments, "datetime64[us, UTC]")


def iso_moments(texts: pd.Series) -> pd.Series:
    """Missing for all but an ISO date, with or without a time of day."""
    clock = r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?"
    is_iso = texts.str.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}(?:" + clock + ")?")
    return to_moments(texts.where(is_iso.fillna(False)))


def clock_moments(texts: pd.Series) -> pd.Series:
    """A bare time of day falls on 1970-01-01."""
    return iso_moments(texts).fillna(iso_moments("1970-01-01T" + texts))


def in_utc(moments: pd.Series) -> pd.Series:
    return moments if moments.dt.tz else moments.dt.tz_localize("UTC")


def date_of(moments: pd.Series) -> pd.Series:
    return moments.dt.tz_localize(None).dt.normalize()


def time_of(moments: pd.Series) -> pd.Series:
    return to_text(moments).str[11:].astype("string")


def in_zone(moments: pd.Series, zone: str) -> pd.Series:
    """What the clocks there show."""
    return moments.dt.tz_convert(ZoneInfo(zone)).dt.tz_localize(None).dt.tz_localize("UTC")


def format_moments(moments: pd.Series, pattern: str) -> pd.Series:
    return in_utc(moments).dt.strftime(pattern).astype("string")


def require_converted(converted: pd.Series, values: pd.Series) -> pd.Series:
    """Stops rather than lose a value."""
    lost = values[converted.isna() & values.notna()]
    if len(lost):
        example = lost.tolist()[0]
        raise ValueError(f"cannot convert {values.name!r}, which holds {example!r}")
    return converted


def java_text(value: Any) -> str:
    """A double as Java writes it: 1.0E-5."""
    if isinstance(value, int) or value == 0 or 1e-3 <= abs(value) < 1e7:
        return str(value)
    text = np.format_float_scientific(value, trim="0", exp_digits=1)
    return text.replace("e+", "E").replace("e", "E").replace("inf", "Infinity")


def to_java_text(doubles: pd.Series) -> pd.Series:
    return doubles.astype(object).map(java_text, na_action="ignore").astype("string")
