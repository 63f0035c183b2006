"""The generated Python package, as its users meet it."""

import datetime as dt
import sys
from functools import cache

import pytest

from pipeproof.streams import Codec
from pipeproof.streams.libraries import library_files, write_library
from tests.streams.libraries import kit, languages

NAMES = ["settlement", "orders", "awkward"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    @cache
    def build(name):
        write_library(
            library_files(kit.models()[name], "dim-python", "2.1"), folder := tmp_path_factory.mktemp(name)
        )
        return languages.import_library(folder)

    return build


def typed(library, name):
    root = getattr(library(name), languages.ROOTS[name])
    return root, [root.from_dict(each) for each in kit.records(name)]


def test_classes_are_typed_and_versioned(library):
    module = library("settlement")
    record = module.Transaction(
        id="t1",
        type=module.TransactionType.PURCHASE,
        tradeDate=dt.date(2024, 1, 31),
        booked=dt.datetime(2024, 1, 31, 12, tzinfo=dt.UTC),
        parties=[module.Party(name="A")],
        settlement=module.Settlement(amount=1.0, discount=0.5),
    )
    assert module.__version__ == "2.1.0"
    assert list(map(str, record.validate())) == ["Transaction::t1: A purchase has exactly two parties."]
    assert record.settlement.validate() == []
    assert (
        module.Transaction.from_avro(record.to_avro())
        == module.Transaction.from_json(record.to_json())
        == record
    )
    assert Codec(kit.models()["settlement"]).encode(record) == record.to_json().encode()
    record.parties[0].country = 44
    with pytest.raises(module.RecordError, match=r"parties\[0\]\.country: expected text"):
        record.validate()


def test_a_record_that_holds_itself_is_refused(library):
    module = library("orders")
    bundle = module.Bundle()
    bundle.contents.append(bundle)
    with pytest.raises(module.RecordError, match="holds itself"):
        bundle.to_json()


@pytest.mark.parametrize("name", NAMES)
def test_xml_keeps_everything(library, name):
    etree = pytest.importorskip("lxml.etree")
    root, records = typed(library, name)
    for record, plain in zip(records, kit.records(name), strict=True):
        rewritten = etree.tostring(etree.fromstring(record.to_xml()))
        assert kit.same(root.from_xml(rewritten).to_dict(), plain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<Transaction>", "not the XML of a Transaction"),
        ("<Party/>", "expected <Transaction>"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Transaction/>', "no DOCTYPE"),
        ("<Transaction><quantity>1.5</quantity></Transaction>", "quantity: expected a whole number"),
        ("<Transaction><id>a</id><id>b</id></Transaction>", "id: expected text"),
    ],
)
def test_bad_xml_is_refused(library, text, message):
    module = library("settlement")
    with pytest.raises(module.RecordError, match=message):
        module.Transaction.from_xml(text)


@pytest.mark.parametrize("name", NAMES)
def test_parquet_keeps_everything(library, name, tmp_path):
    pytest.importorskip("pyarrow")
    root, records = typed(library, name)
    root.to_parquet(records, tmp_path / "records.parquet")
    assert kit.same(
        [each.to_dict() for each in root.from_parquet(tmp_path / "records.parquet")], kit.records(name)
    )


def test_duckdb_sees_typed_columns_in_the_parquet(library, tmp_path):
    pytest.importorskip("pyarrow")
    import duckdb

    root, records = typed(library, "settlement")
    root.to_parquet(records, path := tmp_path / "records.parquet")
    types = (
        duckdb.read_parquet(str(path))
        .select("tradeDate, booked, quantity, parties[1].name, settlement.amount")
        .types
    )
    assert list(map(str, types)) == ["DATE", "TIMESTAMP WITH TIME ZONE", "BIGINT", "VARCHAR", "DOUBLE"]


def test_it_runs_on_the_standard_library_alone(tmp_path):
    write_library(library_files(kit.models()["settlement"], "dim-python"), tmp_path)
    script = "from settlements import *; print(Transaction.from_json('{}').validate()[0])"
    assert languages.run([sys.executable, "-S", "-E", "-c", script], cwd=tmp_path) == [
        "Transaction.id at id: a value is required"
    ]
