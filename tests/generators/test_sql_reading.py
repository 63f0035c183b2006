"""A script reads its inputs as pipeproof does, today and when they have changed."""

import gzip

import duckdb
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.verification.verifier import verify
from tests.generators.sql_runs import executed, script
from tests.pipelines import failures, plan_of

COPY = "- {name: s, derive: {derived: one, expression: '1'}}"
FILES = {
    "continental": (b'a;b;d\n1.234,5;x;31.12.2024\nNA;"y;\nz";01.02.2024\n', {}),
    "latin": ("name,n\nMuñoz,1\n".encode("cp1252"), {}),
    "utf-16": ("name\tn\nñ\t1\n".encode("utf-16"), {}),
    "compressed": (gzip.compress(b"a,b\n1,true\n,false\n"), {}),
    "titled": (b"Report of May\n\na,b,c\n1,2,x\n3,4,y\n", {}),
    "labelled": (b",a, b \n0,007,2.0\n1,8,3\n", {"b": "integer"}),
    "from R": (b'"a","b"\n"NA",1\nNA,NA\n', {}),
    "short rows": (b"a,b,c\n1,2,3\n4,5\n6,7,8\n", {}),
    "markers": (
        b"a,b\n-999.0,?\n ? ,x\n2,y\n",
        {"a": {"type": "integer", "missing": ["?", -999]}, "b": {"missing": "?"}},
    ),
    "zoned": (
        b"a\n2024-07-01 12:00:00\n2024-07-01T12:00:00+05:00\n",
        {"a": {"type": "dateTime", "timezone": "Asia/Tokyo"}},
    ),
    "month names": (b'a,b\n"Feb 1, 2024",1:05 PM\n', {"b": "time"}),
    "json": (b'{"a": 1, "b": "x"}\n{"a": null, "b": ""}\n', {}),
}


@pytest.mark.parametrize("name", FILES)
def test_it_reads_what_pipeproof_reads(tmp_path, name):
    content, fields = FILES[name]
    path = tmp_path / {"json": "t.jsonl", "compressed": "t.csv.gz"}.get(name, "t.csv")
    path.write_bytes(content)
    plan, notes = plan_of(COPY, {"t": {"fields": fields}}), []
    text = script(plan, {"t": path}, notes=notes)
    assert notes == []
    assert failures(verify(plan, None, {"t": path, **executed(text)})) == {}


def on_later_file(tmp_path, today, later, steps=COPY):
    (tmp_path / "t.csv").write_text(today)
    text = script(plan_of(steps), {"t": tmp_path / "t.csv"})
    (tmp_path / "t.csv").write_text(later)
    return executed(text)["s"].to_pydict()


def test_columns_are_found_by_name_and_values_may_be_spelled_otherwise(tmp_path):
    assert on_later_file(tmp_path, "a,b\n1,2\n", "b,a\nNA,3.0\n") == {"a": [3], "b": [None], "one": [1]}


@pytest.mark.parametrize("later", ["a\n1.5\n", "a\nmany\n", "b\n1\n"])
def test_what_does_not_fit_stops_the_script(tmp_path, later):
    with pytest.raises(duckdb.Error, match=r'not of the type integer|"a"'):
        on_later_file(tmp_path, "a\n1\n", later)


def test_a_field_that_was_empty_is_passed_on_but_not_taken_for_empty(tmp_path):
    assert on_later_file(tmp_path, "a,b\n1,\n", "a,b\n1,x\n")["b"] == ["x"]
    with pytest.raises(duckdb.Error, match="'b' was empty when this script was generated"):
        on_later_file(tmp_path, "a,b\n1,\n", "a,b\n1,7\n", "- {name: s, impute: {field: b, value: 0}}")


def test_a_file_that_does_not_fit_today_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\nmany\n")
    with pytest.raises(PipeproofError, match="row 2 of 'a' holds 'many'"):
        script(plan_of(COPY, {"t": {"fields": {"a": "integer"}}}), {"t": tmp_path / "t.csv"})


def test_a_file_beyond_the_database_is_expected_as_a_table(tmp_path):
    (tmp_path / "t.csv").write_bytes("a,b\n€,1\n".encode("cp1252"))
    notes = []
    text = script(plan_of(COPY), {"t": tmp_path / "t.csv"}, notes=notes)
    assert "the script expects the table 't'" in notes[0]
    assert executed(text, "CREATE TABLE t AS SELECT 'x' AS a, 2 AS b")["s"].to_pylist() == [
        {"a": "x", "b": 2, "one": 1}
    ]


def test_an_input_that_is_not_at_hand_needs_declared_fields(tmp_path):
    path = str(tmp_path / "t.csv")
    with pytest.raises(PipeproofError, match="the input 't' is not at hand"):
        script(plan_of(COPY, {"t": {"path": path}}), {})
    text = script(plan_of(COPY, {"t": {"path": path, "fields": {"a": "double"}}}), {})
    (tmp_path / "t.csv").write_text("a\n1.5\n")
    assert executed(text)["s"].to_pylist() == [{"a": 1.5, "one": 1}]
