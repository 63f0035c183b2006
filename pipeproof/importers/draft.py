"""A first model for a table, as commented YAML.

It states types alone. The ranges and values of one table are no promise about the next, so they are
written as comments, which the user turns on.
"""

from __future__ import annotations

import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time

from pipeproof.metamodel.document import FORMAT_VERSION
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.profile import ColumnProfile, profile_table
from pipeproof.tables.schema import DataType
from pipeproof.tables.table import Table

MOST_VALUES = 20
_LONGEST_VALUE = 60
_LONGEST_IMPLICIT_KEY = 1000  # YAML allows 1,024 characters
_WIDTH = 110
_PLAIN = re.compile(r"(?!(?i:null|true|false)$)[A-Za-z_][A-Za-z0-9_./-]*")


def draft_model(table: Table, name: str, location: str, dialect: Dialect) -> str:
    """`location` is where the model is to look for the table, and `dialect` what the user has stated."""
    profiles = profile_table(table, top=MOST_VALUES)
    name = re.sub(r"\W+", "_", name).strip("_") or "input"
    lines = [
        *_comment(f"Drafted from {location}. Rows: {table.rows:,}. Fields: {len(profiles):,}."),
        "# A commented line shows what this table holds. Remove its # where every table must hold the same.",
        *(line for note in table.notes for line in _comment(f"Note: {note}.")),
        f"pipeproof: {FORMAT_VERSION}",
        f"name: {_text(name)}",
        "",
        "inputs:",
        f"  {_text(name)}:",
        f"    path: {_value(location)}",
        *_indented(_dialect(dialect), 4),
        "    fields:",
        *(line for profile in profiles for line in _indented(_field(profile), 6)),
        "",
        "# Say what each step does. A step's name is also that of the table that it leaves.",
        "steps:",
        *_indented(_example_step(profiles, name), 2),
    ]
    return "\n".join(lines) + "\n"


def _dialect(dialect: Dialect) -> Iterator[str]:
    if options := dialect.as_options():
        yield "dialect:"
        yield from (f"  {key}: {_value(value)}" for key, value in options.items())


def _field(profile: ColumnProfile) -> Iterator[str]:
    key = _text(profile.column.name)
    if len(key) > _LONGEST_IMPLICIT_KEY:
        yield f"? {key}"
        key = ""
    if profile.column.is_blank:
        yield f"{key}: {{}}  # no value, so its type is left open"
        return
    yield f"{key}:  # {_summary(profile)}"
    yield f"  type: {profile.column.type}"
    if _is_category(profile):
        yield f"  # values: [{', '.join(_value(value) for value, _ in sorted(profile.top))}]"
    elif _has_range(profile):
        yield f"  # range: {_text(_interval(profile.minimum, profile.maximum))}"
    if profile.is_unique and profile.rows > 1 and profile.column.type in (DataType.INTEGER, DataType.STRING):
        yield "  # id: true"


def _summary(profile: ColumnProfile) -> str:
    gaps = f"{profile.gaps:,} missing" if profile.gaps else "none missing"
    if profile.gaps * 100 >= profile.rows > 0:
        gaps += f" ({profile.gaps * 100 // profile.rows}%)"
    return f"{gaps}, {profile.distinct:,} distinct"


def _is_category(profile: ColumnProfile) -> bool:
    """A few short values that recur. Of numbers, only two count as such: more may well be a measure."""
    most = {DataType.STRING: MOST_VALUES, DataType.INTEGER: 2}.get(profile.column.type or DataType.STRING, 0)
    recurs = profile.distinct < profile.rows - profile.gaps
    is_short = all(len(str(value)) <= _LONGEST_VALUE for value, _ in profile.top)
    return 0 < profile.distinct <= most and recurs and is_short


def _has_range(profile: ColumnProfile) -> bool:
    type = profile.column.type
    return bool(profile.distinct and type and (type.is_numeric or type.is_temporal))


def _interval(lowest: object, highest: object) -> str:
    return f"[{_margin(lowest)}, {_margin(highest)}]"


def _margin(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _example_step(profiles: Sequence[ColumnProfile], table_name: str) -> list[str]:
    gappy = next((each for each in profiles if each.gaps and each.distinct), None)
    if gappy is None:
        name, field = "filtered", _value(profiles[0].column.name)
        action = f"rowFilter: {{field: {field}, drop: {{missing: true}}}}"
    else:
        using = "median" if gappy.column.type and gappy.column.type.is_numeric else "mostFrequent"
        name, action = "imputed", f"impute: {{field: {_value(gappy.column.name)}, using: {using}}}"
    return [f"# - name: {name}{'_again' * (name == table_name)}", f"#   {action}"]


def _value(value: object) -> str:
    """Outside a key, `${` would begin a parameter."""
    return _text(value.replace("${", "$${")) if isinstance(value, str) else str(value)


def _text(text: str) -> str:
    """A YAML scalar on one line, for exactly this text."""
    if _PLAIN.fullmatch(text):
        return text
    return _printable(json.dumps(text, ensure_ascii=False))


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else _escaped(ord(each)) for each in text)


def _escaped(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        _printable(text), _WIDTH, initial_indent="# ", subsequent_indent="#   ", break_long_words=False
    )


def _indented(lines: Iterable[str], width: int) -> Iterator[str]:
    return (" " * width + line for line in lines)
