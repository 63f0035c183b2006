"""A table has the same rows, types and cells on Spark as without it."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.spark import backend_for
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.schema import Column, DataType
from tests.pipelines import plan_of, table
from tests.spark.engines import only_in_full

pytestmark = pytest.mark.slow


def loaded(backend, path, columns, dialect):
    with backend.database(None) as database:
        source = backend.tables(plan_of([{"name": "s", "sort": {"by": "x"}}]), database).open(path, dialect)
        found = source.load(columns)
        cells = (
            database.cast(f"c{place}", DataType.STRING) if column.type is DataType.TIME else f"c{place}"
            for place, column in enumerate(found.columns)
        )
        return {
            "rows": database.fetch(f"SELECT n, {', '.join(cells)} FROM {found.relation} ORDER BY n"),
            "shape": (found.rows, found.columns, found.sql_types, found.empty_rows, source.is_ordered),
            "misfits": {name: (count, found.misfit_cells(name, 5)) for name, count in found.misfits.items()},
            "notes": [note for note in found.notes if " is read as text: " not in note],
        }


def read_alike(spark, path, columns=(), dialect=Dialect(), *, on_driver=False):  # noqa: B008
    ours = loaded(backend_for("spark", None, spark), path, columns, dialect)
    if on_driver:
        [note] = [each for each in ours["notes"] if "the driver reads it" in each]
        ours["notes"].remove(note)
    assert ours == loaded(backend_for("duckdb", None), path, columns, dialect)
    return ours


def test_text_whose_first_rows_mislead(spark, tmp_path):
    first = ";1;1;;1;01/01/2024;7;a;10:00:00;01.07.2024 10:00\n" * 120
    last = ';1,5;x;3;99999999999999999999;13/01/2024;NA;"b;\n""";;\n;2;2;4;1;02/01/2024;seven;;23:59:59.5;\n'
    (tmp_path / "t.csv").write_text(f"\ufeff;real;text;late;wide;day;count;Text;clock;at\n{first}{last}")
    columns = [Column("count", DataType.INTEGER), Column("at", DataType.DATE_TIME, timezone="Europe/Madrid")]

    found = read_alike(spark, tmp_path / "t.csv", columns)

    assert found["misfits"] == {"count": (1, [(122, "seven")])}
    assert found["rows"][120][:6] == (121, 1.5, "x", 3, 99999999999999999999, datetime.date(2024, 1, 13))


def test_parquet_in_parts_with_cells_that_do_not_fit(spark, spread, tmp_path):
    for name, cells in {
        "b": [1.0, 2.5, float("nan")],
        "a [1]": [1e20],
        "c": [None, -999.0, 4.0, 5.0],
    }.items():
        pq.write_table(table(x=cells, X=cells), tmp_path / f"{name}.parquet", row_group_size=1)

    found = read_alike(spark, tmp_path, [Column("x", DataType.INTEGER, missing=("-999",))])

    assert [row[1] for row in found["rows"]] == [10**20, 1, None, None, None, None, 4, 5]


def test_an_untidy_file_is_mended_on_the_driver(spark, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 600 + "3\n")

    assert read_alike(spark, tmp_path / "t.csv", on_driver=True)["rows"][-1] == (601, 3, None)


@only_in_full
def test_parquet_types_that_spark_lacks(spark, tmp_path):
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5, 6)
    odd = table(
        nano=pa.array([moment, None], pa.timestamp("ns")),
        zoned=pa.array([moment, None], pa.timestamp("ns", "Asia/Tokyo")),
        clock=[moment.time(), None],
        huge=pa.array([2**64 - 1, 0], pa.uint64()),
        single=pa.array([0.1, float("nan")], pa.float32()),
        money=[decimal.Decimal("1.10"), None],
        nested=[[1, 2], []],
        nothing=[None, None],
        text=["", "\0'\\"],
    )
    for number, names in enumerate([odd.column_names, *zip(odd.column_names)]):
        pq.write_table(odd.select(names), tmp_path / f"{number}.parquet")
        read_alike(spark, tmp_path / f"{number}.parquet")


@only_in_full
@pytest.mark.parametrize(
    ("name", "text", "on_driver"),
    [
        ("_t.csv", "a,b\n", False),
        ("t.csv", "a,b\n,\n1, 2 \n,\n", False),
        ("t.csv", "a\n1\n\n2\n", False),
        ("t.csv", '"","a","b"\n"1",NA,"NA"\n"2",1.5,"x"\n', False),
        ("t.csv", "Title\n\na,b,c\n1,2,3\n4,5,6\n", True),
        ("t.jsonl", '{"a": 1, "b": ""}\n{"a": 2.5}\n', True),
    ],
)
@pytest.mark.parametrize("skips", [None, True])
def test_small_files(spark, tmp_path, name, text, on_driver, skips):
    (tmp_path / name).write_text(text)

    read_alike(spark, tmp_path / name, dialect=Dialect(skip_empty_rows=skips), on_driver=on_driver)


@only_in_full
def test_folders_that_spark_wrote(spark, tmp_path):
    frame = spark.range(9, numPartitions=3).selectExpr("id", "id % 2 AS k", "timestamp_seconds(id) AS at")
    frame.write.partitionBy("k").parquet(str(tmp_path / "keyed"))
    frame.write.parquet(str(tmp_path / "plain"))
    frame.write.csv(str(tmp_path / "text"), header=True)

    for folder in tmp_path.iterdir():
        assert len(read_alike(spark, folder)["rows"]) == 9


@only_in_full
@pytest.mark.parametrize("last", ["01/02/2024,1", "01/01/2024,1,1", '"open,1'])
def test_a_fault_late_in_a_file_gets_the_same_error(spark, tmp_path, last):
    (tmp_path / "t.csv").write_text("a,b\n" + "01/01/2024,1\n" * 600 + f"{last}\n")
    messages = []
    for backend in (backend_for("spark", None, spark), backend_for("duckdb", None)):
        with pytest.raises(PipeproofError) as caught:
            loaded(backend, tmp_path / "t.csv", [], Dialect())
        messages.append(str(caught.value))

    assert messages[0] == messages[1]
