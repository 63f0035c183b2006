"""The nodes that read files. Each becomes an input, which `--table` can give another file."""

from __future__ import annotations

import codecs
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from pipeproof.importers.knime.archive import Files
from pipeproof.importers.knime.columns import Column, Kind
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import Call, call, rename

_DETECTED_ENCODINGS = ("utf-8", "cp1252", "iso8859-1", "ascii", "utf-16", "utf-16-le", "utf-16-be")
_CELL_TYPES = {
    "Integer": Kind.INT,
    "int": Kind.INT,
    "Long": Kind.LONG,
    "long": Kind.LONG,
    "Double": Kind.DOUBLE,
    "double": Kind.DOUBLE,
    "Boolean": Kind.BOOLEAN,
    "LocalDate": Kind.DATE,
    "LocalDateTime": Kind.DATE_TIME,
    "LocalTime": Kind.TIME,
}


@dataclass
class Reading:
    path: str | None = None
    dialect: dict[str, Any] = field(default_factory=dict)
    """Only what cannot be detected, so that a copy of the table in another dialect can be read too."""
    columns: dict[str, Column] = field(default_factory=dict)
    """As the file names them."""
    is_open: bool = False
    calls: list[Call] = field(default_factory=list)
    """What the reader does to the file's table."""


def declared(columns: Mapping[str, Column]) -> dict[str, Any]:
    return {name: column.kind.type for name, column in columns.items() if column.kind.type}


def _csv(model: Settings, files: Files) -> Reading:
    settings, advanced, limits = (model.part(key) for key in ("settings", "advanced_settings", "limit_rows"))
    reading = Reading(_chosen_file(model, files), _encoding(model.get("encoding/charset")))
    reading.dialect["trim"] = True
    advanced.expect("quote_option", "REMOVE_QUOTES_AND_TRIM")
    if limits.flag("skip_lines", False):
        reading.dialect["skip"] = limits.whole("number_of_lines_to_skip")
    _read_columns(
        reading, model, settings.flag("has_column_header", True), settings.flag("has_row_id", False)
    )
    if not reading.columns:
        thousands = advanced.text("thousands_separator", "").strip("\0") or "none"
        decimal = advanced.choice("decimal_separator", {".": "point", ",": "comma"}, ".")
        if thousands not in (",", ".", " ", "'", "none") or thousands == advanced.get("decimal_separator"):
            raise Untranslatable(f"its thousands separator {thousands!r} is not supported")
        reading.dialect |= {"infer": "numbers", "decimal": decimal, "thousands": thousands}
    _limit_rows(reading, limits)
    return reading


def _excel(model: Settings, files: Files) -> Reading:
    settings, advanced = model.part("settings"), model.part("advanced_settings")
    reading = Reading(_chosen_file(model, files))
    settings.expect("sheet_area", "ENTIRE")
    selection = settings.choice("sheet_selection", {"FIRST": "", "NAME": "name", "INDEX": "index"}, "FIRST")
    if selection == "name" or (selection == "index" and settings.whole("sheet_index") > 0):
        if selection == "index":
            raise Untranslatable("it picks its sheet by position")
        reading.dialect["sheet"] = settings.text("sheet_name")
    if advanced.flag("skip_empty_rows", True):
        reading.dialect["skipEmptyRows"] = True
    has_header = settings.flag("table_contains_column_names", True)
    if has_header and settings.text("column_names_row_number", "1") != "1":
        raise Untranslatable("its column names are not in the first row")
    has_ids = settings.text("row_id", "GENERATE") != "GENERATE"
    _read_columns(reading, model, has_header, has_ids)
    return reading


def _old_file_reader(model: Settings, files: Files) -> Reading:
    reading = Reading(_url(model.text("DataURL", ""), files), _encoding(model.get("CharsetName")))
    reading.dialect["trim"] = True
    if model.text("SkipFirstLines", "0") != "0":
        reading.dialect["skip"] = model.whole("SkipFirstLines")
    columns = model.parts("ColumnProperties")
    texts = [each for each in columns if each.text("ColumnClass/cell_class").endswith("StringCell")]
    markers = {
        each.get("MissValuePattern") for each in columns if each in texts or "MissValuePattern" in each
    }
    if len(markers) > 1:
        raise Untranslatable("its columns spell missing values in different ways")
    if markers and (marker := markers.pop()):
        reading.dialect["missing"] = marker
    wanted = [
        _Wanted(
            each.text("ColumnName"),
            each.text("ColumnName"),
            Kind.of_class(each.text("ColumnClass/cell_class")),
        )
        if not each.flag("SkipThisColumn", False)
        else None
        for each in columns
    ]
    _arrange(reading, wanted, model.flag("hasColHdr"), model.flag("hasRowHdr", False))
    if model.text("MaxNumOfRows", "-1") != "-1":
        reading.calls.append(call("rowFilter", keep={"rows": f"[1, {model.whole('MaxNumOfRows')}]"}))
    return reading


@dataclass
class _Wanted:
    in_file: str
    name: str
    kind: Kind
    position: int = 0


def _read_columns(reading: Reading, model: Settings, has_header: bool, has_ids: bool) -> None:
    model.expect("advanced_settings/append_path_column_Internals", "false")
    model.expect("table_spec_config_Internals/table_transformation/skip_empty_columns", "false")
    wanted = [
        _Wanted(each.text("external_spec/name"), each.text("name"), _kind(each), each.whole("position"))
        if each.flag("keep")
        else None
        for each in model.parts("table_spec_config_Internals/table_transformation/columns")
        if "external_spec" in each
    ]
    if not wanted and (has_ids or not has_header):
        raise Untranslatable("it does not list its columns, and the file does not name them all")
    _arrange(reading, wanted, has_header, has_ids)


def _kind(column: Settings) -> Kind:
    converter = column.text("production_path/_converter")
    if converter.startswith("org.knime.core.data."):
        return Kind.of_class(converter)
    java_type = re.search(r"(\w+)\)$", converter)
    return _CELL_TYPES.get(java_type[1], Kind.UNKNOWN) if java_type else Kind.UNKNOWN


def _arrange(reading: Reading, listed: list[_Wanted | None], has_header: bool, has_ids: bool) -> None:
    """None stands for a column that is dropped."""
    if not has_header:
        reading.dialect["header"] = False
        for place, each in enumerate(listed, 1 + has_ids):
            if each:
                each.in_file = f"column{place}"
    wanted = [each for each in listed if each]
    reading.columns = {each.in_file: Column(each.kind) for each in wanted}
    ordered = sorted(wanted, key=lambda each: each.position)
    if wanted and (has_ids or ordered != listed):
        reading.calls.append(call("select", field=[each.in_file for each in ordered]))
    reading.calls += rename({each.in_file: each.name for each in wanted})


def _limit_rows(reading: Reading, limits: Settings) -> None:
    skipped = limits.whole("number_of_rows_to_skip") if limits.flag("skip_data_rows", False) else 0
    last = skipped + limits.whole("max_rows") if limits.flag("limit_data_rows", False) else None
    if skipped or last is not None:
        reading.calls.append(
            call("rowFilter", keep={"rows": f"({skipped}, {'inf)' if last is None else f'{last}]'}"})
        )


def _encoding(charset: str | None) -> dict[str, Any]:
    try:
        name = codecs.lookup({"windows-31j": "cp932"}.get(charset or "") or charset or "utf-8").name
        "a".encode(name)
    except (LookupError, ValueError):
        raise Untranslatable(f"its encoding {charset!r} is not supported") from None
    return {} if name in _DETECTED_ENCODINGS else {"encoding": name}


def _chosen_file(model: Settings, files: Files) -> str | None:
    chooser = model.part("settings/file_selection")
    if chooser.text("filter_mode/filter_mode", "FILE") != "FILE":
        return None
    system, base = chooser.get("path/file_system_type"), chooser.get("path/file_system_specifier")
    path = chooser.text("path/path", "")
    if system == "RELATIVE" and base in ("knime.workflow", "knime.workflow.data"):
        return _beside(posixpath.join("data" if base.endswith("data") else "", path), files)
    return _url(path, files) if system in ("LOCAL", "CUSTOM_URL") else None


def _url(location: str, files: Files) -> str | None:
    """Only a file on this machine: a workflow must not make a command reach out to a server."""
    if location.startswith("knime://knime.workflow/"):
        return _beside(unquote(location.removeprefix("knime://knime.workflow/")), files)
    path = unquote(location.removeprefix("file:")) if location.startswith("file:") else location
    is_local = re.match(r"/(?![/\\]|(dev|proc|sys)/)|[A-Za-z]:[/\\]", posixpath.normpath(path))
    return path if is_local and path.isprintable() else None


def _beside(path: str, files: Files) -> str | None:
    """A path that starts in the workflow's own folder."""
    name = posixpath.normpath(path)
    if not name.isprintable() or name.startswith("/") or ":" in name:
        return None
    if name.startswith("../"):
        return name.removeprefix("../")
    return files.location(name) if files.has(name) else None


READERS: dict[str, Callable[[Settings, Files], Reading]] = {
    "org.knime.base.node.io.filehandling.csv.reader.CSVTableReaderNodeFactory": _csv,
    "org.knime.base.node.io.filehandling.csv.reader.FileReaderNodeFactory": _csv,
    "org.knime.ext.poi3.node.io.filehandling.excel.reader.ExcelTableReaderNodeFactory": _excel,
    "org.knime.base.node.io.filereader.FileReaderNodeFactory": _old_file_reader,
}
