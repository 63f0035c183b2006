"""The codec gives the interpreter's verdicts, on its quick paths as on its general one."""

import datetime as dt
import io
import json
import random
from dataclasses import replace
from decimal import Decimal

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams import Codec, RecordError, Violation
from pipeproof.streams.records import (
    Attribute,
    Rule,
    avro_schema,
    load_record_model,
    reference_violations,
    subset,
)
from tests.streams.libraries import kit

SETTLEMENT = load_record_model(kit.HERE.parent / "records/models/settlement.use")
SOUND = {
    "id": "t1",
    "type": "PURCHASE",
    "tradeDate": "2024-01-31",
    "booked": "2024-01-31T12:00:00.25Z",
    "quantity": 2**62,
    "labels": ["a", "é" * 70],
    "parties": [{"name": 'A "B"\n', "country": "GB"}, {"name": "😀", "country": None}],
    "settlement": {"amount": 10.5, "discount": 0.1},
}
FORMATS = ["json", "avro"]


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except RecordError as error:
        return str(error)


def mutated(chance):
    """A sound record with one thing changed, so that nothing else can make a quick path give up."""
    record = json.loads(json.dumps(SOUND))
    owner = chance.choice([record, record, record["settlement"], record["parties"][0]])
    key = chance.choice(list(owner))
    values = [
        None,
        [],
        ["a", "a"],
        list("abcd"),
        [{"name": "x"}],
        {},
        "REFUND",
        "\ud800",
        2**63,
        dt.date(2024, 1, 1),
    ]
    way = chance.random()
    if way < 0.15:
        del owner[key]
    elif way < 0.25:
        owner["misspelled"] = owner.pop(key)
    else:
        owner[key] = chance.choice(chance.choice([values, values, *kit.POOLS.values()]))
    return record


@pytest.mark.parametrize("format", FORMATS)
def test_a_sound_record_comes_back(format):
    codec = Codec(SETTLEMENT, format)
    for _ in range(2):  # the second time its dates are known
        data, violations = codec.pack(SOUND)
        assert (data, violations) == (codec.encode(SOUND), [])
        assert codec.unpack(data) == (SOUND, [])


@pytest.mark.parametrize("format", FORMATS)
def test_the_quick_paths_agree_with_the_general_one(format):
    codec, chance, kinds = Codec(SETTLEMENT, format), random.Random(1), set()
    readers = [codec, Codec(subset(SETTLEMENT, ["labels", "settlement.discount"]), format)]
    for record in (mutated(chance) for _ in range(1500 * kit.SEEDS)):
        verdict = outcome(codec.validate, record)
        kinds.add("refused" if isinstance(verdict, str) else bool(verdict))
        if isinstance(verdict, str):
            assert outcome(codec.pack, record) == verdict
        else:
            plain = Codec(SETTLEMENT).encode(record)
            assert codec.pack(record) == (plain if verdict else codec.encode(record), verdict)
            assert [each[:2] for each in verdict] == reference_violations(
                SETTLEMENT, Codec(SETTLEMENT).decode(plain)
            )
        data = json.dumps(record, default=str).encode() if format == "json" else outcome(codec.encode, record)
        for reader in readers if isinstance(data, bytes) else ():
            check_unpacking(reader, data)
    assert kinds == {"refused", True, False}


def check_unpacking(codec, data):
    decoded = outcome(codec.decode, data)
    expected = decoded if isinstance(decoded, str) else (decoded, codec.validate(decoded))
    assert kit.same(outcome(codec.unpack, data), expected)


def test_damaged_avro_fares_alike_on_both_paths():
    codec, chance = Codec(SETTLEMENT, "avro"), random.Random(3)
    data = codec.encode({**SOUND, "labels": ["a"]})
    for _ in range(3000):
        at = chance.randrange(len(data) + 1)
        check_unpacking(
            codec, data[:at] + chance.randbytes(chance.randint(0, 2)) + data[at + chance.choice([0, 1, 99]) :]
        )


def test_what_only_python_can_express_has_the_interpreters_values():
    texts = (
        "s.toDate('%Y-%m-%d %H:%M')",
        "(d + ' 23:30 +0130').toDateTime('%Y-%m-%d %H:%M %z')",
        "s.toTime('%H:%M')",
        "m.formatTime('%d/%m/%Y %H %z')",
        "m.inZone('Europe/Madrid')",
        "s.split('')",
        "s.replaceAll('a*', '-')",
        "s.matches('(a)\\\\1?(?<!b).*')",
    )
    model = kit.probe(texts)[0]
    for record in kit.probe_records(200, texts):
        assert [each[:2] for each in Codec(model).validate(record)] == reference_violations(model, record)


def test_a_number_too_large_to_work_with_breaks_the_rule():
    model = replace(SETTLEMENT, rules=(Rule("Transaction", "large", "id.toInteger() * 1.5 > 0"),))
    record = {**SOUND, "id": "9" * 400}
    assert (
        [each[:2] for each in Codec(model).pack(record)[1]]
        == reference_violations(model, record)
        == [("Transaction::large", "")]
    )


def test_one_dict_in_two_places_is_two_objects():
    rule = Rule("Transaction", "two", "parties->forAll(a, b | a <> b implies a.name <> b.name)")
    party = {"name": "a", "country": None}
    codec = Codec(replace(SETTLEMENT, rules=(rule,)))
    assert codec.pack(SOUND)[1] == []
    assert [each.rule for each in codec.pack({**SOUND, "parties": [party, party]})[1]] == ["Transaction::two"]


def test_a_violation_names_the_rule_and_the_place_but_no_value():
    record = {**SOUND, "parties": [{"country": "secret"}]}
    data, violations = Codec(SETTLEMENT, "avro").pack(record)
    assert violations[:2] == [
        Violation("Transaction::t1", "", "A purchase has exactly two parties."),
        Violation("Party.name", "parties[0].name", "a value is required"),
    ]
    assert "secret" not in str(violations)
    assert json.loads(data)["parties"] == [{"name": None, "country": "secret"}]


def test_pythons_own_values_are_taken():
    numpy = pytest.importorskip("numpy")
    zone = dt.timezone(dt.timedelta(hours=2))
    given = {
        **SOUND,
        "tradeDate": dt.date(2024, 1, 31),
        "booked": dt.datetime(2024, 1, 31, 14, 0, 0, 250_000, zone),
        "quantity": numpy.int64(2**62),
        "labels": tuple(SOUND["labels"]),
        "settlement": {"amount": Decimal("10.5"), "discount": numpy.float64(0.1)},
    }
    assert json.loads(Codec(SETTLEMENT).pack(given)[0]) == SOUND


def test_an_unknown_attribute_is_refused_going_in_and_passed_over_coming_out():
    codec = Codec(SETTLEMENT)
    with pytest.raises(RecordError, match=r"settlement\.discont: Settlement has no such attribute"):
        codec.pack({**SOUND, "settlement": {"amount": 1.0, "discont": 0.5}})
    assert codec.unpack(json.dumps({**SOUND, "later": 1}).encode()) == (SOUND, [])


def test_avro_of_another_version_is_read_with_its_model():
    first, *others = SETTLEMENT.classes
    later = replace(
        SETTLEMENT,
        classes=(replace(first, attributes=(Attribute("new", "string"), *first.attributes)), *others),
    )
    assert Codec(SETTLEMENT, "avro", writer=later).unpack(
        Codec(later, "avro").encode({**SOUND, "new": "x"})
    ) == (SOUND, [])
    assert Codec(later, "avro", writer=SETTLEMENT).decode(Codec(SETTLEMENT, "avro").encode(SOUND)) == {
        **SOUND,
        "new": None,
    }


def test_fastavro_reads_the_values_that_were_meant():
    fastavro = pytest.importorskip("fastavro")
    read = fastavro.schemaless_reader(
        io.BytesIO(Codec(SETTLEMENT, "avro").encode(SOUND)), avro_schema(SETTLEMENT)
    )
    assert read == {
        **SOUND,
        "tradeDate": dt.date(2024, 1, 31),
        "booked": dt.datetime(2024, 1, 31, 12, 0, 0, 250_000, dt.UTC),
    }


def test_an_unknown_format_is_refused():
    with pytest.raises(PipeproofError, match="no format 'xml'"):
        Codec(SETTLEMENT, "xml")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["awkward", "orders", "every type"])
def test_the_quick_paths_take_any_model(name, format):
    model = kit.models().get(name) or load_record_model(kit.HERE / "models/probe.use")
    codec, chance = Codec(model, format), random.Random(name)
    for record in (kit.random_record(model, chance) for _ in range(150)):
        data, violations = codec.pack(record)
        assert [each[:2] for each in violations] == reference_violations(model, record)
        if not violations:
            assert data == codec.encode(record)
            assert kit.same(codec.unpack(data), (record, []))
