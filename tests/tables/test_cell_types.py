"""How text becomes values."""

import math
import random
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables.schema import Column, DataType

BEYOND_THE_SAMPLE = 700


@pytest.fixture
def column(load_text):
    def run(cells, request=None, **options):
        text = "id\tx\n" + "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
        return load_text(
            text, [request] if isinstance(request, Column) else (request and {"x": request}) or (), **options
        )

    return run


INFERRED = [
    (["1", "-2", ""], "integer", [1, -2, None]),
    (['"1"', '"2"'], "integer", [1, 2]),
    (["9007199254740993", "", "1"], "integer", [2**53 + 1, None, 1]),
    (["1", str(2**100)], "integer", [1, 2**100]),
    (["1", "9" * 45], "string", ["1", "9" * 45]),
    (["1", "2.5", "1e3", "-inf", "NaN"], "double", [1, 2.5, 1000, -math.inf, None]),
    (["1.0", "2.0"], "double", [1, 2]),
    (["1", "00420"], "string", ["1", "00420"]),
    (["1.5", "01.5"], "string", ["1.5", "01.5"]),
    (["1", "1_000"], "string", ["1", "1_000"]),
    (["1", "0x1F"], "string", ["1", "0x1F"]),
    (["1", "٣"], "string", ["1", "٣"]),
    (["1", " 2 ", "  "], "integer", [1, 2, None]),
    (["a", " b ", " "], "string", ["a", " b ", " "]),
    (["1", "NA", "None", "\\N"], "integer", [1, None, None, None]),
    (["FR", "NA", "None", ""], "string", ["FR", "NA", "None", None]),
    (["NA", "NA"], "string", ["NA", "NA"]),
    (["1", "1,5", "0,125"], "double", [1, 1.5, 0.125]),
    (["1,234", "1,234,567"], "integer", [1234, 1234567]),
    (["1,234", "1,234.5"], "double", [1234, 1234.5]),
    (["1.234", "1.234,5"], "double", [1234, 1234.5]),
    (["1,234", "1,5"], "double", [1.234, 1.5]),
    (["1\u202f234,5", "−7"], "double", [1234.5, -7]),
    (["1'234.5", "12,34,567"], "double", [1234.5, 1234567]),
    (["1.234", "2.345"], "double", [1.234, 2.345]),
    (["1.5", "1,5"], "string", ["1.5", "1,5"]),
    (["TRUE", "false", "NA"], "boolean", [True, False, None]),
    (["Y", "N"], "string", ["Y", "N"]),
    (["2024-02-29", "2024/3/1"], "date", [date(2024, 2, 29), date(2024, 3, 1)]),
    (["2024-02-28", "2024-02-30"], "string", ["2024-02-28", "2024-02-30"]),
    (["01/02/2024", "13/02/2024"], "date", [date(2024, 2, 1), date(2024, 2, 13)]),
    (["1/2/24", "2/13/24"], "date", [date(2024, 1, 2), date(2024, 2, 13)]),
    (["01/01/2024"], "date", [date(2024, 1, 1)]),
    (["01.02.2024"], "date", [date(2024, 2, 1)]),
    (
        ["2 Jan 2024", "03-MAY-24", "4 June 2024"],
        "date",
        [date(2024, 1, 2), date(2024, 5, 3), date(2024, 6, 4)],
    ),
    (["Jan 2, 2024", "March 3, 2024"], "date", [date(2024, 1, 2), date(2024, 3, 3)]),
    (
        ["2024-01-02", "2024-01-02 03:04:05.5"],
        "dateTime",
        [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 500000)],
    ),
    (
        ["2024-01-02T03:04Z", "2024-01-02T03:04:00-05:30", "2024-01-02T03:04+01:00[Europe/Berlin]"],
        "dateTime",
        [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 2, 8, 34), datetime(2024, 1, 2, 2, 4)],
    ),
    (
        ["1/13/2024 1:05 PM", "1/2/2024 12:05:07 am"],
        "dateTime",
        [datetime(2024, 1, 13, 13, 5), datetime(2024, 1, 2, 0, 5, 7)],
    ),
    (["03:04:05"], "time", [time(3, 4, 5)]),
    (["1:30", "2:45"], "string", ["1:30", "2:45"]),
]


@pytest.mark.parametrize(("cells", "type", "values"), INFERRED)
def test_types_are_inferred_from_all_rows(column, cells, type, values):
    loaded = column(cells)
    assert (loaded.types[1], loaded.cells["x"], loaded.table.misfits) == (type, values, {})
    late = column([cells[0]] * BEYOND_THE_SAMPLE + cells)
    assert (late.types[1], late.cells["x"]) == (type, [values[0]] * BEYOND_THE_SAMPLE + values)


MISFIT = object()
REQUESTED = [
    (
        "integer",
        ["1", "1.0", "1e3", "1.50e1", "007", "1.5", "1e-1", "x", "inf", "NA"],
        [1, 1, 1000, 15, 7, *[MISFIT] * 4, None],
    ),
    (
        "integer",
        ["1", "9007199254740993.0", "9007199254740993.5", "1.0000000000000000001"],
        [1, 2**53 + 1, MISFIT, MISFIT],
    ),
    ("integer", ["1", "1e30", "-0.0", "1e60"], [1, 10**30, 0, MISFIT]),
    ("integer", ["1", "1.125"], [1, MISFIT]),
    ("integer", ["1", "2,0", "2,5"], [1, 2, MISFIT]),
    ("integer", ["True", "False"], [1, 0]),
    ("integer", ["a", "b"], [MISFIT, MISFIT]),
    ("double", ["1", "2.5", "3.5", "2,5", "1_0", "nan"], [1, 2.5, 3.5, MISFIT, MISFIT, None]),
    ("string", ["1.0", "NA", " 7"], ["1.0", "NA", " 7"]),
    ("boolean", ["1", "0.0", "yes", "N", "2"], [True, False, True, False, MISFIT]),
    (
        "date",
        ["2024-01-02", "2024-01-02 00:00:00", "2024-01-02 00:00:01", "2023-02-29"],
        [date(2024, 1, 2)] * 2 + [MISFIT] * 2,
    ),
    ("date", ["20240102"], [date(2024, 1, 2)]),
    ("time", ["1:30", "1:30 pm", "25:00", "2024-01-02"], [time(1, 30), time(13, 30), MISFIT, MISFIT]),
]


@pytest.mark.parametrize(("type", "cells", "values"), REQUESTED)
def test_a_cell_fits_the_requested_type_exactly_or_is_a_misfit(column, type, cells, values):
    loaded = column(cells, type)
    assert loaded.types[1] == type
    assert loaded.cells["x"] == [None if value is MISFIT else value for value in values]
    misfits = [
        (row, cell) for row, (cell, value) in enumerate(zip(cells, values, strict=True), 1) if value is MISFIT
    ]
    assert loaded.table.misfit_cells("x", 99) == misfits
    assert loaded.table.misfits == ({"x": len(misfits)} if misfits else {})


def test_whole_numbers_agree_with_decimal_arithmetic(column):
    draw = random.Random(1)

    def digits():
        return "".join(draw.choices("0000159", k=draw.randint(1, 12)))

    cells = [f"{draw.choice('+-')}{digits()}.{digits()}e{draw.randint(-12, 14)}" for _ in range(600)]
    exact = [Decimal(cell) for cell in cells]
    assert column(cells, "integer").cells["x"] == [int(x) if x == int(x) else None for x in exact]


def test_a_late_misfit_is_found_with_its_row(column):
    table = column(["1"] * BEYOND_THE_SAMPLE + ["1.5"], "integer").table
    assert table.misfit_cells("x", 2) == [(BEYOND_THE_SAMPLE + 1, "1.5")]
    assert table.misfit_cells("id", 2) == []


@pytest.mark.parametrize(
    ("cell", "type", "option", "settings"),
    [
        ("1,234", None, "decimal", {"comma": 1.234, "point": 1234}),
        ("1,000", "integer", "decimal", {"comma": 1, "point": 1000}),
        ("01/02/2024", None, "dayFirst", {"true": date(2024, 2, 1), "false": date(2024, 1, 2)}),
        (
            "01/02/2024 03:00",
            "dateTime",
            "dayFirst",
            {"true": datetime(2024, 2, 1, 3), "false": datetime(2024, 1, 2, 3)},
        ),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(column, cell, type, option, settings):
    with pytest.raises(PipeproofError, match=f"row 2 of column 'x' holds '{cell}'") as refusal:
        column(["", cell], type)
    for setting, value in settings.items():
        assert f"--dialect {option}={setting}" in refusal.value.hint
        assert column([cell], type, **{option: setting}).cells["x"] == [value]


def test_other_columns_settle_an_ambiguous_one(load_text):
    assert load_text("a;b;c\n1,5;1,234;1.234\n").rows == [(1.5, 1.234, 1234)]
    assert load_text("a;b\n1.5;1,234\n").rows == [(1.5, 1234)]
    assert load_text("a,b\n13/02/2024,01/02/2024\n").cells["b"] == [date(2024, 2, 1)]
    late = load_text("a;b\n" + "1;1.234\n" * BEYOND_THE_SAMPLE + "1,5;1.234\n")
    assert set(late.cells["b"]) == {1234}


def test_a_point_that_may_mark_thousands_is_noted(load_text):
    assert "decimal=comma" in load_text("a;b\nx;1.234\n").notes
    assert not load_text("a,b\nx,1.234\n").notes


def test_stated_markers_are_missing(column):
    assert column(["1", "?", "-999", "-999.0"], Column("x", DataType.INTEGER, ("?", "-999"))).cells["x"] == [
        1,
        None,
        None,
        None,
    ]
    assert column(["a", "?"], Column("x", DataType.STRING, ("?",))).cells["x"] == ["a", None]
    assert column(["1", "?"], missing="?").cells["x"] == [1, None]
    assert "'NA' is read as missing" in column(["1", "NA"]).notes


def test_times_without_an_offset_are_in_the_columns_zone(column):
    madrid = Column("x", DataType.DATE_TIME, timezone="Europe/Madrid")
    assert column(["2024-07-01 12:00:00"], madrid).cells["x"] == [datetime(2024, 7, 1, 10)]
    assert column(["2024-01-01 12:00", "2024-07-01T12:00Z"], madrid).cells["x"] == [
        datetime(2024, 1, 1, 11),
        datetime(2024, 7, 1, 12),
    ]
    with pytest.raises(PipeproofError, match="Did you mean 'Europe/Madrid'"):
        column(["2024-07-01"], Column("x", DataType.DATE_TIME, timezone="Europe/Madird"))


def test_a_stated_date_format(column):
    assert column(["2024|02|01"], dateFormat="%Y|%d|%m").cells["x"] == [date(2024, 1, 2)]
    assert column(["02012024 07h"], dateFormat="%d%m%Y %Hh").cells["x"] == [datetime(2024, 1, 2, 7)]
    assert column(["20240102"], dateFormat="%Y%m%d").cells["x"] == [date(2024, 1, 2)]


def test_a_column_without_values_is_blank(column):
    for type in (None, "integer", "string", "date"):
        columns = column(["", ""], type).table.columns
        assert [(each.type, each.is_blank) for each in columns] == [
            ("integer", False),
            (type or "string", True),
        ]
