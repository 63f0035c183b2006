"""The function with which a script reads an input as pipeproof does.

How each column is spelled is found by trial: a way of reading counts if it gives pipeproof's values.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from pipeproof.execution.run_tables import Loaded
from pipeproof.generators.pandas.code import DTYPES, Code, call, literal
from pipeproof.generators.pandas.families import is_learnt
from pipeproof.generators.pandas.helpers import files
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.formats.delimited import DelimitedSource
from pipeproof.tables.formats.layout import detect_layout
from pipeproof.tables.formats.spool import SAMPLE_ROWS
from pipeproof.tables.formats.streams import TextFile
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.writing import to_pandas
from pipeproof.transforms.schema import Field, Schema

_TRIAL_CELLS = 2000
_MOST_TRIAL_ROWS = 200_000
_PATH = Code("path")
_READERS = {
    DataType.INTEGER: "read_integers",
    DataType.DOUBLE: "read_doubles",
    DataType.FLOAT: "read_doubles",
    DataType.BOOLEAN: "read_booleans",
    DataType.DATE: "read_dates",
    DataType.DATE_TIME: "read_moments",
    DataType.TIME: "read_times",
}
# By the name of the class of the source, which spares importing what each needs.
_OPENERS = {
    "ParquetSource": "read_table(path)",
    "FolderSource": "read_parts(path)",
    "JsonSource": "read_json(path)",
    "ArrowFileSource": 'numbers_or_text(pd.read_feather(path, dtype_backend="pyarrow"))',
}
_KNOWN = {"DelimitedSource", *_OPENERS}
_CALENDARS = (
    *(
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%m-%Y",
        "%m-%d-%Y",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y-%m-%d",
        "%Y%m%d",
    ),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S%z", "%H:%M:%S %z")


@dataclass(frozen=True)
class Reader:
    body: str
    problem: str | None = None
    """Why the script cannot read the input where it lies."""


def reader_of(loaded: Loaded | None, schema: Schema, stated: Dialect) -> Reader:
    """Without the table, only what the model states is known."""
    dialect = loaded.source.dialect if loaded else stated
    markers = () if dialect.missing is None else (dialect.missing,)
    fields = [replace(f, missing=f.missing + markers) for f in schema if not is_learnt(f.name)]
    trial = _Trial(loaded, fields) if loaded else None
    openings = [_tidied(each, loaded, dialect) for each in _openings(loaded, dialect)]
    opening = next((each for each in openings if not trial or trial.opens(each)), None)
    problem = None if opening else "the script cannot read it as pipeproof does"
    alike: dict[str, list[str]] = {}
    for field in fields:
        options = next(
            (each for each in _options(field, dialect) if not trial or trial.fits(each, field)), None
        )
        if options is None:
            problem = problem or f"the script cannot read its column {field.name!r}"
        alike.setdefault(_conversion(field, options or {}, openings[0]), []).append(field.name)
    lines = [f"df = {opening or openings[0]}"]
    for conversion, names in alike.items():
        if conversion != "df[field]":
            lines += [f"for field in {literal(names)}:", f"    df[field] = {conversion}"]
    if is_learnt(schema.names):
        lines.append(f"df = with_inferred_types(df, typed={literal(field.name for field in fields)})")
    return Reader("\n".join([*lines, "return df"]), problem)


def _openings(loaded: Loaded | None, dialect: Dialect) -> Iterator[str]:
    """The ways to open a file, plainest first."""
    source = loaded.source if loaded else None
    kind = type(source).__name__
    if isinstance(source, DelimitedSource):
        options = _csv_options(source)
        yield call("read_csv", _PATH, **options)
        yield call("read_csv", _PATH, gaps=["", "NA"], **options)  # as R writes it
    elif kind == "ExcelSource":
        cells = {"dtype": Code("object"), "keep_default_na": False, "na_values": [""]}
        for sheet, skip in itertools.product([dialect.sheet] if dialect.sheet else range(3), range(6)):
            yield f"numbers_or_text({call('pd.read_excel', _PATH, sheet, skiprows=skip, **cells)})"
    else:
        stated = {"sep": dialect.separator, "encoding": dialect.encoding, "skiprows": dialect.skip}
        yield _OPENERS.get(kind) or call("read_table", _PATH, **{k: v for k, v in stated.items() if v})


def _tidied(opening: str, loaded: Loaded | None, dialect: Dialect) -> str:
    if dialect.trim and opening.startswith("read_csv"):
        opening = f"without_padding({opening})"
    if loaded and (hidden := [column.name for column in loaded.table.hidden]):
        opening += f'.drop(columns={literal(hidden)}, errors="ignore")'
    return opening + '.dropna(how="all", ignore_index=True)' * bool(dialect.skip_empty_rows)


class _Trial:
    def __init__(self, loaded: Loaded, fields: list[Field]) -> None:
        self.source, self.table, self.fields = loaded.source, loaded.table, fields
        self.texts = self.source.load([Column(field.name, DataType.STRING) for field in fields])

    def opens(self, opening: str) -> bool:
        """Whether it gives the table's fields, its number of rows and its text."""
        path = getattr(self.source, "path", None)
        if path is None or (self.table.rows > _MOST_TRIAL_ROWS and type(self.source).__name__ in _KNOWN):
            return path is not None
        try:
            with warnings.catch_warnings(action="ignore"):
                read = eval(opening, {**vars(files), "path": path})  # code of our own making
        except Exception:  # each format's reader has errors of its own
            return False
        if list(read) != self.table.names or len(read) != self.table.rows:
            return False
        wanted = to_pandas(self.table.database, self.texts.relation, self.texts.names)
        read = (
            read if self.source.dialect.missing is None else read.replace(self.source.dialect.missing, None)
        )
        names = [field.name for field in self.fields if field.type is DataType.STRING]
        return not self.source.is_ordered or all(_are_equal(read[name], wanted[name]) for name in names)

    def fits(self, options: dict[str, Any], field: Field) -> bool:
        if field.type is DataType.STRING:
            return True
        column = f"c{self.table.names.index(field.name)}"
        pairs = (
            f"SELECT DISTINCT a.{column} AS text, b.{column} AS value FROM {self.texts.relation} a "
            f"JOIN {self.table.relation} b USING (n) WHERE b.{column} IS NOT NULL "
            f"ORDER BY length(text) DESC, text LIMIT {_TRIAL_CELLS}"
        )
        trial = to_pandas(self.table.database, pairs, ["text", "value"])
        try:
            read = getattr(files, _READERS[field.type])(trial["text"], **options)
        except (ValueError, OverflowError):
            return False
        return field.type is DataType.FLOAT or bool(read.equals(in_dtype(trial["value"], field.type)))


def _are_equal(read: Any, wanted: Any) -> bool:
    return bool(read.astype("string").fillna("").tolist() == wanted.fillna("").tolist())


def _csv_options(source: DelimitedSource) -> dict[str, Any]:
    dialect = source.dialect
    file = TextFile(source.path, source.label, dialect.encoding)
    with closing(file.lines()) as lines:
        first = list(itertools.islice(lines, (dialect.skip or 0) + SAMPLE_ROWS))
    file.check_encoding()
    layout = detect_layout(first, dialect)
    is_renamed = dialect.header is False or next(layout.reader(first[layout.skip :])) != source.all_names
    options = {
        "sep": layout.separator != "," and layout.separator,
        "encoding": file.encoding != "utf-8" and file.encoding,
        "compression": file.compression not in (None, _COMPRESSIONS.get(source.path.suffix))
        and file.compression,
        "skiprows": layout.skip + (is_renamed and dialect.header is not False),
        "names": is_renamed and source.all_names,
        "quotechar": layout.quote == "'" and layout.quote,
        "quoting": 0 if layout.quote else 3,
        "escapechar": layout.escape,
        "skipinitialspace": layout.is_spaced,
    }
    blank_lines = {"skip_blank_lines": False} if len(source.all_names) == 1 else {}
    return {key: value for key, value in options.items() if value} | blank_lines


_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}


def _options(field: Field, dialect: Dialect) -> Iterator[dict[str, Any]]:
    """The ways to read a column, plainest first."""
    if field.type.is_numeric:
        for is_grouped, decimal in itertools.product(
            (bool(dialect.thousands), True), dialect.decimal or ".,"
        ):
            marks = dialect.thousands or ".,".replace(decimal, "") + " '\u00a0\u202f’"
            yield ({"decimal": ","} if decimal == "," else {}) | ({"thousands": marks} if is_grouped else {})
        return
    zone = {"zone": field.timezone} if field.timezone and field.type is DataType.DATE_TIME else {}
    if dialect.date_format and field.type in (DataType.DATE, DataType.DATE_TIME):
        yield {"patterns": [dialect.date_format, None], **zone}
    yield dict(zone)
    if field.type is DataType.TIME:
        yield {"patterns": list(_CLOCKS)}
    elif field.type.is_temporal:
        shunned = {True: "%m", False: "%d", None: "?"}[dialect.day_first]
        for calendar in (each for each in _CALENDARS if not each.startswith(shunned)):
            yield {"patterns": [calendar], **zone}
            for clocks in [*([clock] for clock in _CLOCKS), _CLOCKS]:
                yield {"patterns": [*(f"{calendar} {clock}" for clock in clocks), calendar], **zone}


def in_dtype(cells: Any, type: DataType) -> Any:
    """A column that pipeproof loaded, as generated code holds it. Integers past 64 bits stay objects."""
    if type is DataType.TIME:
        texts = cells.map(lambda each: each.isoformat(), na_action="ignore").astype("string")
        return texts.str.replace(r"(\.[0-9]*[1-9])0+$", r"\1", regex=True)
    if type is DataType.DATE_TIME:
        return cells.astype("datetime64[us]").dt.tz_localize("UTC")
    try:
        return cells.astype(DTYPES[type])
    except (OverflowError, TypeError):
        return cells


def _conversion(field: Field, options: dict[str, Any], opening: str) -> str:
    markers, cells = list(dict.fromkeys(field.missing)), Code("df[field]")
    if not opening.startswith("read_csv") and (markers or field.type is DataType.STRING):
        cells = Code('df[field].astype("string")')
    if markers:
        cells = Code(f"{cells}.replace({literal(markers)}, pd.NA)")
    if field.type is DataType.STRING:
        return cells
    read = call(_READERS[field.type], cells, **options)
    numbers = [float(each) for each in markers if field.type.is_numeric and _is_number(each)]
    return f"{read}.replace({literal(numbers)}, pd.NA)" if numbers else read


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdecimal()
