import datetime
import decimal
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pipeproof.schemaflow.exceptions import WrongSchema, WrongShape, WrongType
from pipeproof.schemaflow.types import (
    Array,
    List,
    PandasDataFrame,
    PySparkDataFrame,
    Tuple,
    Type,
    infer_schema,
)


def kinds(faults):
    return [type(each) for each in faults]


@pytest.mark.parametrize(
    ("declared", "given", "faults"),
    [
        (List(float), [1.0, np.float64(2)], []),
        (List(float), [], []),
        (List(float), [1.0, "a", None], [WrongType, WrongType]),
        (List(float), (1.0,), [WrongType]),
        (List(float), List(float), []),
        (List(float), List(object), [WrongType]),
        (List(object), List(float), []),
        (List(float), Tuple(float), [WrongType]),
        (List(float), list, [WrongType]),
        (List(List(int)), [[1], [2, 3]], []),
        (List(List(int)), List(List(str)), [WrongType]),
        (List(int | None), [1, None], []),
        (Tuple(str), ("a",), []),
        (Array(float), np.zeros((2, 3)), []),
        (Array(float), np.zeros(2, "float32"), [WrongType]),
        (Array(np.floating), np.zeros(2, "float32"), []),
        (Array(int), np.arange(3), []),
        (Array(str), np.array(["ab", "c"]), []),
        (Array(float), [1.0], [WrongType]),
        (Array(float, (None, 3)), np.zeros((2, 3)), []),
        (Array(float, (None, 2)), np.zeros((2, 3)), [WrongShape]),
        (Array(float, (None,)), np.zeros((2, 3)), [WrongShape]),
        (Array(float, (None, None)), Array(np.float64, (None, 3)), []),
        (Array(float, (None, 3)), Array(float), [WrongShape]),
        (Array(float), List(float), [WrongType]),
        (PandasDataFrame({"a": float}), PandasDataFrame({"a": np.float64, "b": str}), []),
        (PandasDataFrame({"a": float, "b": str}), PandasDataFrame({}), [WrongSchema, WrongSchema]),
        (PandasDataFrame({"a": str}), PandasDataFrame({"a": float}), [WrongType]),
        (PandasDataFrame({}), PySparkDataFrame({}), [WrongType]),
        (PandasDataFrame({}), 1, [WrongType]),
    ],
)
def test_a_type_checks_values_and_types(declared, given, faults):
    assert kinds(declared.check_schema(given)) == faults
    if faults:
        with pytest.raises(faults[0]):
            declared.check_schema(given, raise_=True)


TEXT = [str, object, np.dtype("O"), "string", "str", pd.StringDtype(), pd.StringDtype, np.str_]


@pytest.mark.parametrize("dtype", [None, object, "string", "string[pyarrow]", "large_string[pyarrow]"])
def test_every_spelling_of_text_takes_every_text_column(dtype):
    frame = pd.DataFrame({"a": pd.Series(["x", None], dtype=dtype), "n": [1.0, 2.0]})
    for declared in TEXT:
        assert PandasDataFrame({"a": declared}).check_schema(frame) == []
        assert PandasDataFrame({"a": declared}).check_schema(infer_schema({"k": frame})["k"]) == []
        assert kinds(PandasDataFrame({"n": declared}).check_schema(frame)) == [WrongType]
    assert kinds(PandasDataFrame({"a": float}).check_schema(frame)) == [WrongType]


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        (pd.Series([1, None], dtype="Int64"), [int, np.int64, "Int64", np.number], [float, np.int32, bool]),
        (pd.Series([1.5], dtype="float64[pyarrow]"), [float, np.float64], [int, np.float32]),
        (pd.Series([True]), [bool, np.bool_, "boolean"], [int, object]),
        (
            pd.to_datetime(["2020-01-01"]),
            [datetime.datetime, "datetime64[ns]", np.datetime64],
            [datetime.date],
        ),
        (pd.Series([datetime.date(2020, 1, 1)]), [datetime.date, object], [str, datetime.datetime]),
        (pd.Series([decimal.Decimal(1)]), [decimal.Decimal], [str, float]),
        (pd.Series([1, "a"]), [object], [str, int]),
        (pd.Series([[1]]), [list, List(int)], [dict, str]),
        (pd.Series(["a"], dtype="category"), ["category", pd.CategoricalDtype], [str]),
    ],
)
def test_a_column_is_judged_by_what_its_cells_are(cells, right, wrong):
    frame = pd.DataFrame({"a": cells})
    assert [each for each in right + wrong if not PandasDataFrame({"a": each}).check_schema(frame)] == right


def test_a_fault_names_its_column():
    [fault] = PandasDataFrame({"age": int}).check_schema(pd.DataFrame({"age": [1.5]}))
    assert str(fault) == "Wrong type in column 'age':\nRequired type: <class 'int'>\nPassed type:   float64"


def test_schemas_are_inferred():
    data = {
        "f": pd.DataFrame({"a": [1.0], "b": ["x"]}),
        "l": [1.0],
        "t": (1, "a"),
        "v": np.ones((2, 1)),
        "n": 1,
    }
    frame = PandasDataFrame({"a": np.float64, "b": np.dtype("O")})
    assert infer_schema(data) == {
        "f": frame,
        "l": List(float),
        "t": Tuple(object),
        "v": Array(float, (2, 1)),
        "n": int,
    }
    assert frame != PandasDataFrame({"a": np.float64, "b": float})


def test_a_type_of_ones_own_needs_only_its_class():
    class Bag(Type):
        @classmethod
        def base_type(cls):
            return frozenset

    assert Bag().check_schema(frozenset()) == Bag().check_schema(Bag()) == []
    assert kinds(Bag().check_schema([]) + Bag().check_schema(List(int))) == [WrongType, WrongType]
    assert infer_schema({"a": frozenset()}) == {"a": frozenset}


def test_plain_pipes_import_nothing_heavy():
    code = "import sys, pipeproof.schemaflow as s; s.Pipeline([s.Pipe()]).logged_fit({'x': [1]}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "numpy", "pyspark", "duckdb"} & set(loaded.split())


@pytest.mark.slow
def test_spark_frames():
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Java, which Spark runs on, is absent")
    had_session = sql.SparkSession.getActiveSession()
    spark = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    try:
        frame = spark.sql(
            "SELECT 1 i, 1L l, 1D d, 'a' s, true b, current_date() day, now() t, array(1D) v, 1.5 m"
        )
        right = {"i": int, "l": np.int64, "d": float, "s": np.dtype("O"), "b": bool, "day": datetime.date}
        right |= {"t": datetime.datetime, "v": List(float), "m": decimal.Decimal}
        wrong = {
            "i": float,
            "d": int,
            "s": float,
            "b": int,
            "day": datetime.datetime,
            "t": datetime.date,
            "v": List(str),
        }
        for given in (frame, infer_schema({"x": frame})["x"]):
            assert PySparkDataFrame(right).check_schema(given) == []
            assert kinds(PySparkDataFrame(wrong).check_schema(given)) == [WrongType] * len(wrong)
        assert kinds(PandasDataFrame({}).check_schema(frame)) == [WrongType]
    finally:
        if not had_session:
            spark.stop()
