"""What row expressions do one row at a time. None is undefined, and dates are ISO text."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from pipeproof.generators.pandas.helpers.conversions import to_text


class Rows(list[dict[str, Any]]):
    """A table as a list of dicts, with an index for each field that is searched."""

    def __init__(self, df: pd.DataFrame) -> None:
        columns = [to_text(cells) if cells.dtype.kind == "M" else cells for _, cells in df.items()]
        arrays = [cells.to_numpy(object, na_value=None) for cells in columns]
        rows = zip(range(len(df)), *arrays, strict=True)
        super().__init__(dict(zip(df.columns, row[1:], strict=True)) for row in rows)
        self.indexes: dict[str, Any] = {}

    def having(self, field: str, value: Any) -> Any:
        if field not in self.indexes:
            self.indexes[field] = defaultdict(list)
            for row in self:
                self.indexes[field][row[field]].append(row)
        return self.indexes[field].get(value, [])


def by_row(df: pd.DataFrame, dtype: str, function: Any, *tables: pd.DataFrame) -> pd.Series:
    """For what has no vectorised form. Equal rows are computed once."""
    others = [Rows(table) for table in tables]
    compute = cache(lambda cells: function(dict(cells), *others))
    results = [compute(tuple(row.items())) for row in Rows(df)]
    return pd.Series(pd.array(results, dtype), df.index)


def strictly(function: Any, *arguments: Any) -> Any:
    """None if an argument is None, or the function has no value there."""
    try:
        return None if None in arguments else function(*arguments)
    except (ArithmeticError, ValueError):
        return None


def either(*truths: bool | None) -> bool | None:
    return True if True in truths else None if None in truths else False


def both(*truths: bool | None) -> bool | None:
    return False if False in truths else None if None in truths else True


def branch(*parts: Any) -> Any:
    """Takes conditions and their values by turns, and last the value for none."""
    for condition, then in zip(parts[:-1:2], parts[1::2], strict=True):
        if condition is None or condition:
            return then if condition else None
    return parts[-1]


def item_at(items: Any, place: int) -> Any:
    return items[place - 1] if 1 <= place <= len(items) else None


def flattened(items: Any) -> list[Any]:
    return [each for item in items for each in (item if isinstance(item, list) else [item])]


def distinct(items: Any) -> list[Any]:
    return list(
        {
            tuple(i.items()) if isinstance(i, dict) else str(i) if isinstance(i, list) else i: i
            for i in items
        }.values()
    )


def ascending(items: Any, key: Any = lambda item: item) -> list[Any]:
    """None comes first."""
    return sorted(items, key=lambda item: (key(item) is not None, key(item)))


def split_text(text: str, pattern: str) -> list[str]:
    """Without empty parts at the end."""
    spans = [match.span() for match in re.finditer(pattern, text) if match.end()]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    parts = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    while text and parts and not parts[-1]:
        parts.pop()
    return parts


def substituted(text: str, pattern: str, template: str, count: int = 0) -> str:
    """In the template, $1 stands for the first group."""

    def expand(match: re.Match[str]) -> str:
        return re.sub(r"\$([0-9])|\\([$\\])", lambda part: part[2] or match[int(part[1])] or "", template)

    return re.sub(pattern, expand, text, count=count)


def number_in(text: str) -> float | None:
    number = r"\s*[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|Infinity)\s*"
    return float(text) if re.fullmatch(number, text) else None


def day_in(text: str, pattern: str | None = None) -> datetime:
    if pattern:
        moment = datetime.strptime(text, pattern)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    if not re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", text):
        raise ValueError(text)
    return datetime.fromisoformat(text)


def moment_in(text: str, pattern: str | None = None) -> datetime:
    """A bare time of day falls on 1970-01-01."""
    return day_in(f"1970-01-01T{text}" if text[2:3] == ":" and not pattern else text, pattern)


def iso_text(moment: Any) -> str:
    text: str = moment.isoformat()
    return text.rstrip("0") if "." in text else text


def days_later(text: str, days: int) -> str:
    later = day_in(text) + timedelta(days)
    return iso_text(later.date() if len(text) == 10 else later)


def local_time(text: str, zone: str) -> str:
    local = day_in(text).replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    return iso_text(local.replace(tzinfo=None))
