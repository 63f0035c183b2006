"""The native nodes that an export is made of, with the keys and types that KNIME 5 writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeproof.generators.knime.config import Byte, Char, Config, Long, numbered
from pipeproof.importers.knime.columns import Kind


@dataclass(frozen=True)
class Bundle:
    name: str
    id: str
    feature: str = "KNIME Base nodes"
    feature_id: str = "base"


_BASE = Bundle("KNIME Base Nodes", "org.knime.base")
_TIME = Bundle("KNIME Date and Time Handling", "org.knime.time")
_SNIPPETS = Bundle("KNIME Java Snippet Nodes", "org.knime.jsnippets", "KNIME Javasnippet", "javasnippet")
_MATHS = Bundle("KNIME Math Expression Node", "org.knime.ext.jep", "KNIME Math Expression (JEP)", "ext.jep")
_STATISTICS = Bundle("KNIME Statistic Nodes", "org.knime.stats", "KNIME Statistics Nodes", "stats")
_CELLS = {
    Kind.INT: "def.Int",
    Kind.LONG: "def.Long",
    Kind.DOUBLE: "def.Double",
    Kind.STRING: "def.String",
    Kind.BOOLEAN: "def.Boolean",
    Kind.DATE: "time.localdate.LocalDate",
    Kind.DATE_TIME: "time.localdatetime.LocalDateTime",
    Kind.TIME: "time.localtime.LocalTime",
}
_JAVA = {Kind.INT: "Integer", Kind.LONG: "Long", Kind.DOUBLE: "Double", Kind.STRING: "String"}
_MODEL_IDS = {bool: "boolean", int: "integer", float: "double", str: "string", list: "stringarray"}
_FILE_PORTS = ("File System Connection", "Data Table")


@dataclass
class Native:
    name: str
    class_name: str
    """Of its factory, without the usual start and end."""
    model: Config
    outputs: int = 1
    bundle: Bundle = _BASE
    port_groups: Sequence[str] = field(default_factory=tuple)

    @property
    def factory(self) -> str:
        start = "" if self.class_name.startswith("org.") else "org.knime.base.node."
        return f"{start}{self.class_name}NodeFactory"


def _internals(id: str) -> Config:
    return {"SettingsModelID": f"SMID_{id}", "EnabledStatus": True}


def _with_internals(settings: Config) -> Config:
    """Older nodes save the state of the dialog beside each setting."""
    config: Config = {}
    for key, value in settings.items():
        id = _MODEL_IDS.get(type(value)) or ("filterString" if "InclList" in value else "columnfilter")
        config |= {f"{key}_Internals": _internals(id), key: value}
    return config


def _cell_type(kind: Kind) -> Config:
    return {"cell_class": f"org.knime.core.data.{_CELLS[kind]}Cell", "is_null": False}


def _selection(included: Sequence[str] = (), excluded: Sequence[str] | None = None) -> Config:
    return {
        "filter-type": "STANDARD",
        "included_names": list(included),
        "excluded_names": list(excluded or ()),
        "enforce_option": "EnforceInclusion" if excluded is None else "EnforceExclusion",
        "name_pattern": {"pattern": "", "type": "Wildcard", "caseSensitive": True, "excludeMatching": False},
        "datatype": {"typelist": {}},
    }


def _chooser(path: str) -> Config:
    """A file in the workflow's own `data` folder."""
    area = "knime.workflow.data"
    return {
        "file_system_chooser__Internals": {
            **{"has_fs_port": False, "overwritten_by_variable": False, "convenience_fs_category": "RELATIVE"},
            **{"relative_to": area, "mountpoint": "LOCAL", "spaceId": "", "spaceName": ""},
            **{"custom_url_timeout": 1000, "connected_fs": True},
        },
        "path": {
            "location_present": True,
            "file_system_type": "RELATIVE",
            "file_system_specifier": area,
            "path": path,
        },
        "filter_mode_Internals": _internals("FilterMode"),
    }


def _filter_options() -> Config:
    options: Config = {"filter_files_extension": False, "files_extension_expression": ""}
    options["files_extension_case_sensitive"] = False
    for each in ("files", "folders"):
        options |= {f"filter_{each}_name": False, f"{each}_name_expression": "*"}
        options |= {f"{each}_name_case_sensitive": False, f"{each}_name_filter_type": "WILDCARD"}
        options[f"include_hidden_{each}"] = False
    return options | {"include_special_files": True, "follow_links": True}


def _read_column(place: int, name: str, kind: Kind) -> Config:
    java, cell = f"java.lang.{_JAVA[kind]}", _CELLS[kind].removeprefix("def.") + "Cell"
    method = "createCell" if kind is Kind.STRING else "create"
    return {
        "external_spec": {"name": name, "has_type": True, "type": {"class": java}},
        **{"name": name, "keep": True, "position": place},
        "production_path": {
            "_converter": f"org.knime.core.data.def.{cell}${cell}Factory.{method}(class {java})",
            "_converter_src": java,
            "_converter_dst": "String" if kind is Kind.STRING else f"Number ({_JAVA[kind].lower()})",
            **{"_converter_name": _JAVA[kind], "_converter_config": {}, "_producer": f"class {java}->{java}"},
            **{"_producer_src": java, "_producer_dst": java, "_producer_name": java, "_producer_config": {}},
        },
    }


def csv_reader(path: str, kinds: Mapping[str, Kind]) -> Native:
    layout = {"has_column_header": True, "has_row_id": False, "comment_char": "", "column_delimiter": ","}
    layout |= {
        "quote_char": '"',
        "quote_escape_char": '"',
        "use_line_break_row_delimiter": True,
        "row_delimiter": "\n",
    }
    cells: Config = {"quote_option": "REMOVE_QUOTES_AND_TRIM", "replace_empty_quotes_with_missing": True}
    cells |= {"limit_data_rows_scanned": False, "max_data_rows_scanned": Long(10000)}
    cells |= {"thousands_separator": "\0", "decimal_separator": "."}
    skips: Config = {"skip_lines": False, "number_of_lines_to_skip": Long(1)}
    skips |= {"skip_data_rows": False, "number_of_rows_to_skip": Long(1)}
    encoding = {"charset": "UTF-8"}
    columns = [_read_column(place, name, kind) for place, (name, kind) in enumerate(kinds.items())]
    count = len(columns)
    mode = {"filter_mode": "FILE", "include_subfolders": False, "filter_options": _filter_options()}
    same = {"settings": layout, "advanced_settings": cells, "encoding": encoding, "limit_rows": skips}
    model = {
        "settings": {
            "file_selection_Internals": _internals("ReaderFileChooser"),
            "file_selection": _chooser(path) | {"filter_mode": mode},
            **layout,
            **{"support_short_data_rows": False, "skip_empty_data_rows": False},
            **{"prepend_file_idx_to_row_id": False, "autodetect_buffer_size": 1 << 20},
        },
        "table_spec_config_Internals": {
            "version": "V4_4",
            "individual_specs": {
                path: {"num_columns": count, **numbered([each["external_spec"] for each in columns])}
            },
            "table_transformation": {
                "columns": {
                    **numbered(columns),
                    "num_columns": count,
                    "intersection_indices": list(range(count)),
                },
                **{"skip_empty_columns": False, "enforce_types": True, "column_filter_mode": "UNION"},
                "unknown_columns_transformation": {"position": count, "keep": True, "force_type": False},
            },
            "source_group_id": path,
            "config_id": {"multi_table_read": same},
        },
        "advanced_settings": {
            **{"spec_merge_mode_Internals": "UNION", "fail_on_differing_specs": True},
            **{"append_path_column_Internals": False, "path_column_name_Internals": "Path"},
            **{"save_table_spec_config_Internals": True, "check_table_spec": False},
            **{"limit_memory_per_column": False, "maximum_number_of_columns": max(8192, count)},
            **{"no_row_delimiters_in_quotes": False, "min_chunk_size_in_bytes": Long(1 << 26)},
            **{"max_num_chunks_per_file": 4, **cells},
        },
        "limit_rows": {**skips, "limit_data_rows": False, "max_rows": Long(50)},
        "encoding": encoding,
    }
    return Native("CSV Reader", "io.filehandling.csv.reader.CSVTableReader", model, port_groups=_FILE_PORTS)


def csv_writer(path: str) -> Native:
    model = {
        "settings": {
            "file_chooser_settings_Internals": _internals("WriterFileChooser"),
            "file_chooser_settings": _chooser(path)
            | {"create_missing_folders": True, "if_path_exists": "overwrite"},
            **{
                "column_delimiter": ",",
                "row_delimiter": None,
                "quote_char": Char('"'),
                "quote_escape_char": Char('"'),
            },
            **{"write_column_header": True, "skip_column_header_on_append": False, "write_row_header": False},
        },
        "advanced_settings": {
            **{"missing_value_pattern": "", "compress_with_gzip": False, "quote_mode": "STRINGS_ONLY"},
            **{"separator_replacement": "", "decimal_separator": Char("."), "use_scientific_format": False},
            "keep_trailing_zero_in_decimals": False,
        },
        "comment_header_settings": {
            **{"comment_line_marker": "#", "comment_indentation": "\t"},
            **{f"add_{each}_to_comment": False for each in ("time", "user", "table_name", "custom_text")},
            "custom_comment_text": "",
        },
        "encoding": {"character_set": "UTF-8"},
    }
    return Native("CSV Writer", "io.filehandling.csv.writer.CSVWriter2", model, 0, port_groups=_FILE_PORTS)


def column_filter(kept: Sequence[str], dropped: Sequence[str]) -> Native:
    model = {"column-filter": _selection(kept, dropped)}
    return Native("Column Filter", "preproc.filter.column.DataColumnSpecFilter", model)


def column_renamer(names: Mapping[str, str]) -> Native:
    renamings = numbered([{"oldName": old, "newName": new} for old, new in names.items()])
    return Native("Column Renamer", "preproc.column.renamer.ColumnRenamer", {"renamings": renamings})


def rule_engine(rules: Sequence[str], target: str, replaces: bool) -> Native:
    model = {
        "rules": list(rules),
        "new-column-name": target,
        "replace-column-name": target if replaces else "",
    }
    flags = {"append-column": not replaces, "disallowLongOutputForCompatibility": False}
    return Native("Rule Engine", "rules.engine.RuleEngine", model | flags, bundle=_SNIPPETS)


def math_formula(expression: str, target: str, replaces: bool, is_whole: bool) -> Native:
    # In this node and the next, `append_column` means that a column is replaced.
    model = {
        "append_column": replaces,
        "replaced_column": target,
        "expression": expression,
        "convert_to_int": is_whole,
    }
    return Native("Math Formula", "org.knime.ext.jep.JEP", model, bundle=_MATHS)


def string_manipulation(expression: str, target: str, replaces: bool, kind: Kind) -> Native:
    model: Config = {"expression": expression, "replaced_column": target, "append_column": replaces}
    model |= {"test_compilation_on_dialog_close": True, "insert_missing_as_null": False}
    model["return_type"] = f"java.lang.{_JAVA[kind]}"
    return Native(
        "String Manipulation", "preproc.stringmanipulation.StringManipulation", model, bundle=_SNIPPETS
    )


def row_filter(tests: Sequence[tuple[str, str, Kind, Any]], keeps: bool, needs_all: bool = True) -> Native:
    """Each test is a column, an operator, and the type of its value with the value, if it has one."""

    def predicate(column: str, operator: str, kind: Kind, value: Any) -> Config:
        case = {"stringCaseMatching": {"caseMatching": "CASESENSITIVE"}} if kind is Kind.STRING else {}
        values = [] if value is None else [{"typeIdentifier": _cell_type(kind), **case, "value": value}]
        return {
            "column": {
                "selected": column,
                "compatibleTypes_Internals": [f"org.knime.core.data.{_value_class(kind)}"],
            },
            "operator": operator,
            "predicateValues": {"values": numbered(values), "inputKind": "SINGLE"},
        }

    model = {
        "outputMode": "MATCHING" if keeps else "NON_MATCHING",
        "matchCriteria": "AND" if needs_all else "OR",
        "predicates": numbered([predicate(*each) for each in tests]),
        "domains": "RETAIN",
    }
    return Native("Row Filter", "preproc.filter.row3.RowFilter", model)


def _value_class(kind: Kind) -> str:
    return _CELLS[kind].removeprefix("def.") + "Value"


def missing_value(handlers: Mapping[str, tuple[str, Config]]) -> Native:
    def handler(name: str, settings: Config) -> Config:
        factory = f"org.knime.base.node.preproc.pmml.missingval.handlers.{name}MissingCellHandlerFactory"
        return {"factoryID": factory, "settings": _with_internals(settings)}

    types = (_cell_type(kind)["cell_class"] for kind in (Kind.INT, Kind.STRING, Kind.DOUBLE))
    model = {
        "columnSettings": numbered(
            [{"colNames": [name], "settings": handler(*each)} for name, each in handlers.items()]
        ),
        "dataTypeSettings": {each: handler("DoNothing", {}) for each in types},
    }
    return Native("Missing Value", "preproc.pmml.missingval.compute.MissingValueHandler", model, 2)


def normalizer(columns: Sequence[str], mode: str, low: float, high: float) -> Native:
    model = {"mode": mode, "new-min": low, "new-max": high, "data-column-filter": _selection(columns)}
    return Native("Normalizer", "preproc.normalize3.Normalizer3", model, 2)


def normalizer_apply() -> Native:
    return Native("Normalizer (Apply)", "preproc.normalize.NormalizerApply", {})


def numeric_outliers(
    columns: Sequence[str], groups: Sequence[str], reach: float, type: int, clips: bool
) -> Native:
    model = {
        **{"estimation-type": f"R_{type}", "groups-list": _selection(groups), "memory-policy": False},
        **{"outlier-list": _selection(columns), "iqr-scalar": reach, "use-groups": bool(groups)},
        "replacement-strategy": "Closest permitted value" if clips else "Missing values",
        **{"outlier-treatment": "Replace outlier values", "detection-option": "All outliers"},
        **{"update-domain": False, "use-heuristic": "false"},
    }
    return Native(
        "Numeric Outliers", "stats.outlier.handler.NumericOutliers", _with_internals(model), 3, _STATISTICS
    )


def numeric_binner(column: str, bins: Sequence[tuple[str, float, bool, float, bool]], target: str) -> Native:
    """A bin is its label, then each margin with whether it is open."""
    keys = ("bin_name", "left_value", "left_open", "right_value", "right_open")
    listed = {f"{each[0]}_{place}": dict(zip(keys, each, strict=True)) for place, each in enumerate(bins)}
    model = {
        column: listed,
        f"{column}_is_appended": None if target == column else target,
        "binned_columns": [column],
    }
    return Native("Numeric Binner", "preproc.binner.Binner", model)


def joiner(keys: Mapping[str, str], how: str, taken: Sequence[str], suffix: str, merges: bool) -> Native:
    model = {
        "includeMatchesInOutput": True,
        "includeLeftUnmatchedInOutput": how in ("left", "full", "anti"),
        "includeRightUnmatchedInOutput": how in ("right", "full"),
        **{"leftTableJoinPredicate": list(keys), "rightTableJoinPredicate": list(keys.values())},
        **{"compositionMode": "MATCH_ALL", "mergeJoinColumns": merges, "dataCellComparisonMode": "STRICT"},
        **{"outputUnmatchedRowsToSeparatePorts": how == "anti", "rowKeyFactory": "CONCATENATE"},
        **{"rowKeySeparator": "_", "duplicateHandling": "APPEND_SUFFIX", "suffix": suffix},
        **{"outputRowOrder": "LEFT_RIGHT", "maxOpenFiles": 200, "enableHiliting": False},
    }
    columns = {
        "leftColumnSelectionConfig": _selection((), ()),
        "rightColumnSelectionConfig": _selection(taken),
    }
    return Native("Joiner", "preproc.joiner3.Joiner3", _with_internals(model) | columns, 3)


def group_by(
    keys: Sequence[str], aggregations: Sequence[tuple[str, Kind, str, bool]], separator: str
) -> Native:
    """An aggregation is a column, its type, a method, and whether missing cells count. Names are kept."""
    settings = {
        "grouByColumns": {"InclList": list(keys), "ExclList": [], "keep_all_columns_selected": False},
        **{"maxNoneNumericalVals": 2**31 - 1, "enableHilite": False, "sortInMemory": False},
        **{"columnNamePolicy": "Keep original name(s)", "retainOrder": True, "inMemory": False},
        **{"valueDelimiter": separator, "nodeVersion": 1},
    }
    listed = {
        "columnNames": [each[0] for each in aggregations],
        "columnTypes": [_cell_type(each[1]) for each in aggregations],
        "aggregationMethod": [each[2] for each in aggregations],
        "inclMissingVals": [each[3] for each in aggregations],
    }
    others: Config = {
        key: {} for key in ("aggregationOperatorSettings", "patternAggregators", "dataTypeAggregators")
    }
    model = _with_internals(settings) | {"aggregationColumn": listed, **others, "typeMatch": Byte(0)}
    return Native("GroupBy", "preproc.groupby.GroupBy", model)


def sorter(ascending: Mapping[str, bool], missing_last: bool) -> Native:
    model = {"incllist": list(ascending), "sortOrder": list(ascending.values()), "sortinmemory": False}
    return Native("Sorter", "preproc.sorter.Sorter", model | {"missingToEnd": missing_last})


def concatenate(keeps_common: bool) -> Native:
    model = {"create_new_rowids": True, "fail_on_duplicates": False, "append_suffix": False}
    rest = {"intersection_of_columns": keeps_common, "suffix": "_dup", "enable_hiliting": False}
    groups = ("input", "Concatenated tables")
    return Native("Concatenate", "preproc.append.row.AppendedRows", model | rest, port_groups=groups)


def partitioning(size: float | int, method: str, seed: int | None, label: str | None) -> Native:
    is_share = isinstance(size, float)
    model: Config = {"method": "Relative" if is_share else "Absolute", "samplingMethod": method}
    model |= {"fraction": size if is_share else 0.5, "count": 100 if is_share else size}
    model |= {"random_seed": None if seed is None else str(seed), "class_column": label}
    return Native("Partitioning", "preproc.partition.Partition", model, 2)


def equal_size_sampling(label: str, seed: int) -> Native:
    model = {"classColumn": label, "seed": str(seed), "samplingMethod": "Exact"}
    return Native("Equal Size Sampling", "preproc.equalsizesampling.EqualSizeSampling", model)


def smote(label: str, neighbours: int, seed: int) -> Native:
    model = {"method": "oversample_equal", "rate": 2.0, "class": label, "kNN": neighbours, "seed": str(seed)}
    return Native("SMOTE", "mine.smote.Smote", model)


def duplicate_row_filter(keys: Sequence[str], choice: str, reference: str | None) -> Native:
    model = {
        **{"group_cols": _selection(keys), "remove_duplicates": True, "add_row_duplicate_flag": True},
        **{"unique_flag_column_name": "Duplicate Status", "add_row_id_flag": False},
        **{
            "row_id_flag_column_name": "Duplicate Chosen",
            "row_selection": choice,
            "reference_col": reference,
        },
        **{"in_memory": False, "retain_order": True, "update_domains": False},
    }
    return Native("Duplicate Row Filter", "preproc.duplicates.DuplicateRowFilter", model)


def string_to_number(column: str, kind: Kind, decimal: str = ".", thousands: str = "") -> Native:
    model = _with_internals({"include": _selection([column])})
    model |= {"decimal_separator": decimal, "thousands_separator": thousands, "parse_type": _cell_type(kind)}
    model |= {"generic_parse": False, "fail_on_error": False}
    return Native("String to Number", "preproc.colconvert.stringtonumber2.StringToNumber2", model)


def number_to_string(column: str) -> Native:
    return Native(
        "Number to String",
        "preproc.colconvert.numbertostring2.NumberToString2",
        {"include": _selection([column])},
    )


def string_to_date_and_time(column: str, kind: Kind, format: str) -> Native:
    settings: Config = {"col_select": _selection([column]), "replace_or_append": "Replace selected columns"}
    settings |= {"suffix": "(Date&Time)", "date_format": format, "cancel_on_fail": False, "locale": "en-US"}
    model = _with_internals(settings) | {"typeEnum": f"LOCAL_{kind.name}"}
    return Native(
        "String to Date&Time",
        "org.knime.time.node.convert.stringtodatetime.StringToDateTime",
        model,
        bundle=_TIME,
    )
