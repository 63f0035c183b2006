"""Typed formats and frames, each written by the real library."""

import gzip
import json
import math
import sys
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables import limits
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.sources import find_tables, open_source

CELLS = {
    "text": ["a'\"b", "007", None],
    "whole": [1, None, -3],
    "real": [0.125, None, 1.234],
    "truth": [True, None, False],
    "day": [date(2024, 1, 2), None, date(1999, 12, 31)],
    "moment": [datetime(2024, 1, 2, 3, 4, 5), None, datetime(2024, 1, 2)],
    "clock": [time(3, 4, 5), time(0, 0), None],
}
TYPES = ["string", "integer", "double", "boolean", "date", "dateTime", "time"]


def in_pandas():
    return pd.DataFrame(CELLS).astype({"whole": "Int64"})


def by_duckdb(path):
    with duckdb.connect() as connection:
        connection.register("t", pa.table(CELLS))
        connection.execute(f"COPY t TO '{path}'")


def in_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.from_arrow(pa.table(CELLS)).create("t")


def by_openpyxl(path):
    workbook = openpyxl.Workbook()
    for row in [["Report"], [], [None, *CELLS], *([None, *row] for row in zip(*CELLS.values(), strict=True))]:
        workbook.active.append(row)
    workbook.active["J20"].number_format = "0.0"
    workbook.save(path)


WRITERS = {
    "pandas.csv": lambda path: in_pandas().to_csv(path),
    "pandas.csv.zip": lambda path: in_pandas().to_csv(path, sep=";", decimal=",", index=False),
    "pandas.parquet": lambda path: in_pandas().set_axis([5, 9, 2]).to_parquet(path),
    "pandas.feather": lambda path: in_pandas().to_feather(path),
    "pandas.xlsx": lambda path: in_pandas().to_excel(path),
    "polars.csv": lambda path: pl.DataFrame(CELLS).write_csv(path),
    "polars.parquet": lambda path: pl.DataFrame(CELLS).write_parquet(path),
    "polars.arrow": lambda path: pl.DataFrame(CELLS).write_ipc(path),
    "polars.arrows": lambda path: pl.DataFrame(CELLS).write_ipc_stream(path),
    "polars.jsonl": lambda path: pl.DataFrame(CELLS).write_ndjson(path),
    "polars.json": lambda path: pl.DataFrame(CELLS).write_json(path),
    "duckdb.csv.gz": by_duckdb,
    "duckdb.parquet": by_duckdb,
    "duckdb.json": by_duckdb,
    "file.duckdb": in_duckdb,
    "arrow.parquet": lambda path: pq.write_table(pa.table(CELLS), path, row_group_size=1),
    "openpyxl.xlsx": by_openpyxl,
}
FRAMES = {
    "pandas": in_pandas,
    "pandas objects": lambda: pd.DataFrame(CELLS, dtype=object),
    "pandas on arrow": lambda: pa.table(CELLS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda: in_pandas().astype({"text": "category", "whole": "category"}),
    "pandas named index": lambda: in_pandas().set_index(["text", "whole"]),
    "pandas unnamed index": lambda: in_pandas().set_axis(["x", "y", "z"]),
    "polars": lambda: pl.DataFrame(CELLS).cast({"text": pl.Categorical, "whole": pl.Int128}),
    "polars lazy": lambda: pl.LazyFrame(CELLS),
    "arrow": lambda: pa.table(CELLS),
    "arrow stream": lambda: pa.table(CELLS).to_reader(),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_writer_gives_the_same_table(load, tmp_path, name):
    WRITERS[name](tmp_path / name)
    for request in ((), dict(zip(CELLS, TYPES, strict=True))):
        loaded = load(tmp_path / name, request)
        assert (loaded.cells, loaded.types, loaded.table.misfits) == (CELLS, TYPES, {})


@pytest.mark.parametrize("name", FRAMES)
def test_every_frame_gives_the_same_table(load, name):
    loaded = load(FRAMES[name]())
    assert (loaded.cells, loaded.types) == (CELLS, TYPES)


@pytest.fixture(params=["parquet", "pandas"])
def typed(request, load, tmp_path):
    def run(array, column=()):
        table = pa.table({"x": array})
        if request.param == "pandas":
            return load(table.to_pandas(), column)
        pq.write_table(table, tmp_path / "typed.parquet")
        return load(tmp_path / "typed.parquet", column)

    return run


@pytest.mark.parametrize(
    ("array", "type", "values", "misfits"),
    [
        ([1.0, 2.5, math.nan, math.inf], "integer", [1, None, None, None], [(2, "2.5"), (4, "inf")]),
        ([1.0, 2.0**70], "integer", [1, 2**70], []),
        (pa.array([2**64 - 1], pa.uint64()), "integer", [2**64 - 1], []),
        ([Decimal("1.00"), Decimal("1.50")], "integer", [1, None], [(2, "1.50")]),
        ([Decimal("0.10")], "double", [0.1], []),
        ([447290.0, 0.5, math.nan], "string", ["447290", "0.5", None], []),
        ([2**53 + 1], "string", ["9007199254740993"], []),
        (["1", "1.5", "", "x"], "integer", [1, None, None, None], [(2, "1.5"), (4, "x")]),
        (["", None], "string", ["", None], []),
        (pa.array([0.1, math.nan], pa.float32()), "float", [0.1, None], []),
        ([math.nan, -math.inf], "double", [None, -math.inf], []),
        ([True, False], "integer", [1, 0], []),
        ([1.0, 0.0, 2.0], "boolean", [True, False, None], [(3, "2")]),
        ([math.nan, math.nan], "date", [None, None], []),
        (
            [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)],
            "date",
            [date(2024, 1, 2), None],
            [(2, "2024-01-02 03:00:00")],
        ),
        (
            pa.array([datetime(2024, 1, 2, 3, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")),
            "dateTime",
            [datetime(2024, 1, 2, 3)],
            [],
        ),
        (pa.nulls(2), "integer", [None, None], []),
    ],
)
def test_a_typed_column_is_converted_by_value(typed, array, type, values, misfits):
    loaded = typed(array, {"x": type})
    assert (loaded.cells["x"], loaded.table.misfit_cells("x", 9)) == (values, misfits)


def test_a_typed_column_keeps_its_type(typed):
    assert typed(["1", "2"]).types == ["string"]
    assert typed(pa.nulls(2)).table.columns[0].is_blank
    assert not typed(pa.array([None], pa.float64())).table.columns[0].is_blank
    assert typed([1.0, -999.0], [Column("x", DataType.INTEGER, ("-999",))]).cells["x"] == [1, None]
    madrid = Column("x", DataType.DATE_TIME, timezone="Europe/Madrid")
    assert typed([datetime(2024, 7, 1, 12)], [madrid]).cells["x"] == [datetime(2024, 7, 1, 10)]


def test_parquet_with_awkward_names_and_nested_columns(load, tmp_path):
    cells = {
        "c_Yes": [1],
        "c_yes": [2],
        "nested": [{"a": [1]}],
        "file_row_number": [7],
        "n": [8],
        "place": [9],
    }
    pq.write_table(pa.table(cells), tmp_path / "t[1].parquet")
    assert load(tmp_path / "t[1].parquet").cells == {**cells, "nested": ["{'a': [1]}"]}


def test_an_index_that_pandas_saved_as_a_range(load, tmp_path):
    pd.DataFrame({"a": [1, 2]}, index=pd.RangeIndex(10, 20, 5, name="id")).to_parquet(tmp_path / "t.parquet")
    assert load(tmp_path / "t.parquet").cells == {"a": [1, 2], "id": [10, 15]}


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "none"])
def test_damage_inside_a_parquet_file_is_the_files_fault(load, tmp_path, compression):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": [f"text {i}" for i in range(2000)]}), path, compression=compression)
    data = path.read_bytes()
    for start in (4, 60):
        path.write_bytes(data[:start] + b"\xff" * 200 + data[start + 200 :])
        with pytest.raises(PipeproofError, match=r"t\.parquet: error: cannot read"):
            assert load(path).rows


def test_equal_bytes_tell_which_parquet_columns_need_no_decoding(database, tmp_path):
    def encoded(name, asked=(), **columns):
        pq.write_table(pa.table(columns), tmp_path / name, row_group_size=40)
        table = open_source(database, tmp_path / name).load(asked)
        return {name: table.encoded.get(place) for place, name in enumerate(table.names)}

    cells = list(range(100))
    before = encoded("a", x=cells, y=cells, z=cells, marked=cells)
    after = encoded(
        "b",
        [Column("marked", missing=("7",))],
        nested=[{"a": 1, "b": 2}] * 100,
        x=cells,
        y=[*cells[:50], 51, 50, *cells[52:]],
        z=pa.array(cells, pa.timestamp("us")),
        marked=cells,
    )
    assert after["nested"] is None
    assert [name for name in before if before[name].equals(after[name])] == ["x"]


def test_pandas_objects_are_judged_by_all_their_cells(load):
    frame = pd.DataFrame(
        {"late": [1] * 3000 + ["x"], "wide": [2**70] + [None] * 3000, 7: [np.nan] * 3000 + ["a"]},
        dtype=object,
    )
    loaded = load(frame)
    assert (loaded.table.names, loaded.types) == (["late", "wide", "7"], ["string", "integer", "string"])
    assert (loaded.rows[0], loaded.rows[-1]) == (("1", 2**70, None), ("x", None, "a"))


def test_pandas_columns_of_other_kinds(load):
    frame = pd.DataFrame(
        {
            "bin": pd.cut([1, 9], [0, 5]),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "sparse": pd.arrays.SparseArray([0, 1]),
            "half": np.float16([0.5, 1]),
        }
    )
    assert load(frame).rows == [("(0, 5]", "2024-01", 0, 0.5), (None, "2024-02", 1, 1)]
    assert load(frame.iloc[:0]).table.rows == 0
    grouped = pd.DataFrame({"k": ["a"], "v": [1]}).groupby("k").agg({"v": ["min", "max"]})
    assert load(grouped).cells == {"k": ["a"], "v_min": [1], "v_max": [1]}


def test_a_frame_is_read_as_it_was_when_opened(database):
    frame = pd.DataFrame({"a": [1, 2]})
    source = open_source(database, frame, label="step")
    frame.loc[0, "a"] = 9
    assert database.fetch(f"SELECT c0 FROM {source.load().relation}") == [(1,), (2,)]
    others = [pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [2, 1]}), pd.DataFrame({"b": [1, 2]}), frame]
    assert [open_source(database, each).fingerprint() == source.fingerprint() for each in others] == [
        True,
        False,
        False,
        False,
    ]


def test_a_partitioned_folder(load, database, tmp_path):
    table = pa.table({"x": [1, 2, 3], "code": ["007", "a/b", None], "year": [2023, 2024, 2024]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["code", "year"])
    (tmp_path / "_SUCCESS").write_text("done")
    (tmp_path / ".part.crc").write_text("crc")
    assert sorted(load(tmp_path).rows) == [(1, "007", 2023), (2, "a/b", 2024), (3, None, 2024)]
    assert not open_source(database, tmp_path).is_ordered


def test_parts_may_differ_in_types_but_not_in_columns(load, tmp_path):
    pq.write_table(pa.table({"x": [2**53 + 1], "y": pa.nulls(1), "z": pa.nulls(1)}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"y": ["1"], "x": [2.0], "z": [1.234]}), tmp_path / "1.parquet")
    assert load(tmp_path, {"x": "integer"}).rows == [(2**53 + 1, None, None), (2, "1", 1.234)]
    pq.write_table(pa.table({"x": [1]}), tmp_path / "2.parquet")
    with pytest.raises(PipeproofError, match=r"0\.parquet and 2\.parquet has the column 'y'"):
        load(tmp_path)


def test_a_folder_of_csv_parts(load, tmp_path):
    (tmp_path / "part-0.csv").write_text("a,b\n1,x\n")
    (tmp_path / "part-1.csv").write_bytes(b"a,b\n2.5,\xe9\n")
    (tmp_path / "part-2.csv").write_text("")
    assert load(tmp_path).rows == [(1, "x"), (2.5, "é")]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(PipeproofError, match="Delta"):
        load(tmp_path)


def test_json_lines_with_late_keys_and_exact_integers(load_text):
    rows = [{"a": 2**70, "A": math.nan, "x/~y": ""}] * 600 + [
        {"late": {"k": [1]}, "a": 2**53 + 1, "A": "NaN", "0": 1}
    ]
    loaded = load_text(
        gzip.compress("\n\n".join(map(json.dumps, rows)).encode("utf-8-sig")), suffix=".jsonl.gz"
    )
    assert loaded.table.names == ["a", "A", "x/~y", "late", "0"]
    assert loaded.rows[-2:] == [(2**70, None, "", None, None), (2**53 + 1, "NaN", None, '{"k":[1]}', 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }\n', ":2: error: this is not JSON"),
        ('{"a": 1}\n{"a": 2', ":2: error: this is not JSON"),
        ('[{"a": 1}, {"a": }]', "this is not JSON"),
        ('{"a": 1}\n[1]\n', "row 2 is not a JSON object"),
        ('{"a": 1, "a": 2}\n', "the key 'a' twice"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "orient='records'"),
        ("", "no columns"),
    ],
)
def test_broken_json_is_refused(load_text, text, message):
    with pytest.raises(PipeproofError, match=message):
        load_text(text, suffix=".json")


def test_sheets_and_formulas(load, load_text, tmp_path):
    workbook = openpyxl.Workbook()
    for title, cell in (("first", 1), ("second", 2), ("sums", "=1+1")):
        sheet = workbook.create_sheet(title)
        sheet.append(["a"])
        sheet.append([cell])
    workbook.save(path := tmp_path / "book.xlsx")
    assert (load(path).rows, load(path, sheet="second").rows) == ([(1,)], [(2,)])
    assert "of 3 sheets, 'first' is read" in load(path).notes
    with pytest.raises(PipeproofError, match="Did you mean 'second'"):
        load(path, sheet="secnd")
    with pytest.raises(PipeproofError, match="cell A2 has never been calculated"):
        load(path, sheet="sums")
    with pytest.raises(PipeproofError, match="cannot read the workbook"):
        load_text(path.read_bytes()[:-100], suffix=".xlsx")


def test_a_missing_reader_names_its_extra(load, tmp_path, monkeypatch):
    by_openpyxl(tmp_path / "t.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(PipeproofError, match=r"pipeproof\[excel\]"):
        load(tmp_path / "t.xlsx")


def test_what_is_no_table_is_refused(load, tmp_path):
    (tmp_path / "students.csv").touch()
    with pytest.raises(PipeproofError, match=r"(?s)No such file.*Did you mean 'students\.csv'"):
        load(tmp_path / "student.csv")
    with pytest.raises(PipeproofError, match="type list is not a table"):
        load([1])


def test_finding_the_tables_of_a_run(tmp_path):
    for name in ("a.csv.gz", "b.v2.PARQUET", "run.json", ".hidden", "notes.md", "other.csv"):
        (tmp_path / name).touch()
    (tmp_path / "c").mkdir()
    found, strays = find_tables(tmp_path, ["a", "b.v2", "c", "run", "absent"])
    assert {name: path.name for name, path in found.items()} == {
        "a": "a.csv.gz",
        "b.v2": "b.v2.PARQUET",
        "c": "c",
    }
    assert [path.name for path in strays] == ["notes.md", "other.csv"]
    (tmp_path / "a.parquet").touch()
    with pytest.raises(PipeproofError, match=r"both a\.csv\.gz and a\.parquet"):
        find_tables(tmp_path, ["a"])


def test_a_cover_sheet_is_passed_over(load, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Exported from the shop"])
    workbook.save(path := tmp_path / "book.xlsx")
    assert load(path).cells == {"Exported from the shop": []}
    sheet = workbook.create_sheet("data")
    sheet.append(["a"])
    sheet.append([1])
    workbook.save(path)
    assert load(path).cells == {"a": [1]}


def test_a_workbook_neither_resolves_entities_nor_expands_without_end(load, tmp_path, monkeypatch):
    (private := tmp_path / "private.txt").write_text("private")
    by_openpyxl(tmp_path / "plain.xlsx")

    def changed(start, end):
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain:
            parts = {name: plain.read(name).decode() for name in plain.namelist()}
        sheet = "xl/worksheets/sheet1.xml"
        parts[sheet] = start + parts[sheet].replace("</v>", f"{end}</v>", 1)
        with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in parts.items():
                archive.writestr(name, text)
        return tmp_path / "t.xlsx"

    with pytest.raises(PipeproofError, match=r"cannot read the workbook: .*entity"):
        load(changed(f'<!DOCTYPE x [<!ENTITY e SYSTEM "{private.as_uri()}">]>', "&e;"))
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(PipeproofError, match="unpacks to more than 200 times"):
        load(changed("", " " * 5_000_000))


def test_nested_json_is_text_at_any_depth(load_text):
    nested = "[" * 100_000 + "]" * 100_000
    assert load_text(f'{{"n": 1, "a": {nested}}}\n', suffix=".jsonl").rows == [(1, nested)]


def test_parquet_nesting_is_limited(load, tmp_path):
    cells = pa.array([1])
    for _ in range(limits.MAX_NESTING + 1):
        cells = pa.StructArray.from_arrays([cells], ["inner"])
    pq.write_table(pa.table({"a": cells}), tmp_path / "t.parquet", store_schema=False)
    with pytest.raises(PipeproofError, match="limit of 64 levels"):
        load(tmp_path / "t.parquet")


def test_sparks_timestamps_are_instants_whatever_zone_the_field_has(load, tmp_path):
    noon = pa.table({"at": [datetime(2024, 1, 1, 12, tzinfo=UTC)]})
    pq.write_table(noon, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)

    loaded = load(tmp_path / "t.parquet", [Column("at", DataType.DATE_TIME, timezone="Europe/Madrid")])
    assert loaded.rows == [(datetime(2024, 1, 1, 12),)]
