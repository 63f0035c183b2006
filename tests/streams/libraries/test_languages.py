"""Every library gives the interpreter's verdicts, and reads what the others and real Avro libraries write."""

import io
import json
import os
import random
import re
from base64 import b64decode
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from pipeproof.streams.libraries import library_files, operations
from pipeproof.streams.libraries.codec import Codec, RecordError
from pipeproof.streams.records import Attribute, avro_schema, reference_violations
from tests.streams.libraries import kit, languages
from tests.streams.libraries.languages import Read, Refused

pytestmark = pytest.mark.slow
WRITABLE = ["settlement", "orders", "awkward", "probe"]
ZONES = ("m.inZone('Europe/Madrid')", "s.inZone('America/St_Johns')")
LANGUAGES = [languages.Python, languages.Java, languages.TypeScript]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(language):
        zoned = (
            {} if language is languages.TypeScript else {"zoned": replace(kit.probe(ZONES)[0], name="Zoned")}
        )
        return language(kit.models() | zoned, tmp_path_factory.mktemp("library"))

    return build


@pytest.fixture(params=LANGUAGES)
def language(request, built):
    return built(request.param)


def as_avro(name, record):
    try:
        return Codec(kit.models()[name], "avro").encode(record)
    except RecordError as error:
        assert error.reason == "a value is required"
        return b""


@cache
def cases():
    """A model's name, a record, its JSON, its Avro if it has any, and the interpreter's verdicts."""
    return [
        (
            name,
            record,
            Codec(model).encode(record),
            as_avro(name, record),
            reference_violations(model, record),
        )
        for name, model in kit.models().items()
        if name in WRITABLE
        for record in kit.records(name)
    ]


@cache
def some_avro():
    return [case for n, case in enumerate(cases()) if case[3] and n % (20 if case[0] == "probe" else 4) == 0]


def check(answers, expected):
    for answer, (name, record, _, avro, verdicts) in zip(answers, expected, strict=True):
        assert isinstance(answer, Read), (answer, record)
        found = [each[:2] for each in answer.violations]
        rules = {rule.id: rule.message for rule in kit.models()[name].rules}
        differences = [rules.get(rule, rule) for rule, _ in set(found) ^ set(verdicts)]
        assert not differences, {key: value for key, value in record.items() if key != "expected"}
        assert found == verdicts
        assert kit.same(Codec(kit.models()[name]).decode(answer.json), record)
        assert answer.avro == avro


def test_the_cases_can_tell_libraries_apart():
    for name in WRITABLE:
        verdicts = [{rule for rule, _ in case[4]} for case in cases() if case[0] == name]
        for rule in kit.models()[name].rules:
            broken = sum(rule.id in each for each in verdicts)
            if re.fullmatch(r"v\d+", rule.name):
                assert not broken
            elif name != "probe" and rule.name != "placed":
                assert 0 < broken < len(verdicts), rule


def test_the_probe_calls_every_function_of_the_runtimes():
    source = library_files(kit.models()["probe"], "dim-typescript")["src/rules.ts"]
    tables = (
        operations.STRICT,
        operations.WITH_ELEMENT,
        operations.TOTAL,
        operations.LAZY,
        operations.ITERATORS,
    )
    unused = {each for table in tables for each in table.values() if not re.search(rf"{each}\b", source)}
    assert unused == {"dates.inZone", "dates.formatTime"}  # which not every target has


def test_json_gets_the_interpreters_verdicts_and_is_written_back(language):
    check(language.ask([(name, "json", text, "") for name, _, text, _, _ in cases()]), cases())


def test_each_reads_the_bytes_of_the_others(built):
    questions = []
    for writer in map(built, LANGUAGES):
        answers = writer.ask([(name, "json", text, "") for name, _, text, _, _ in some_avro()])
        for format in ("json", "avro"):
            questions += [
                (case[0], format, getattr(each, format), "")
                for case, each in zip(some_avro(), answers, strict=True)
            ]
    for reader in map(built, LANGUAGES):
        check(reader.ask(questions), some_avro() * 6)


@pytest.mark.parametrize("language", [languages.Python, languages.Java], indirect=True)
def test_time_zones_where_a_target_has_them(language):
    records = kit.probe_records(100, ZONES)
    answers = language.ask(
        [("zoned", "json", Codec(kit.probe(ZONES)[0]).encode(each), "") for each in records]
    )
    assert not [each for answer in answers for each in answer.violations if "::" in each[0]]
    wrong = json.dumps({"m": "2024-07-01T12:00:00Z", "expected": ["2024-07-01T13:00:00", "undefined"]})
    assert [each[0] for each in language.ask([("zoned", "json", wrong.encode(), "")])[0].violations] == [
        "Probe::v1"
    ]


def rewritten_by(command, **options):
    schemas = {name: json.dumps(avro_schema(kit.models()[name])) for name in WRITABLE}
    lines = [languages.encoded(schemas[name], avro) for name, _, _, avro, _ in some_avro()]
    return list(map(b64decode, languages.run(command, lines, **options)))


def test_avsc_reads_and_writes_the_same_bytes():
    environment = {**os.environ, "NODE_PATH": str(languages.node_modules())}
    assert rewritten_by(["node", languages.DRIVERS / "avsc.js"], env=environment) == [
        case[3] for case in some_avro()
    ]


def test_each_reads_what_apache_avro_makes_of_its_bytes(built):
    languages.need("java")
    names = ("avro", "avro-guava-dependencies", "jackson-core-asl", "jackson-mapper-asl", "slf4j-api")
    jars = [Path(f"/usr/share/java/{name}.jar") for name in names]
    if not all(each.exists() for each in jars):
        pytest.skip("libavro-java is not installed")
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        os.pathsep.join(map(str, jars)),
        languages.DRIVERS / "ApacheAvro.java",
    ]
    questions = [
        (case[0], "avro", data, "") for case, data in zip(some_avro(), rewritten_by(command), strict=True)
    ]
    assert any(question[2] != case[3] for question, case in zip(questions, some_avro(), strict=True))
    for reader in map(built, LANGUAGES):
        check(reader.ask(questions), some_avro())


def test_a_view_reads_its_contract_and_a_later_version_of_it(language):
    view, contract = kit.models()["view"], kit.models()["settlement"]
    grown = [
        replace(cls, attributes=(Attribute("added", "time", upper=None), *cls.attributes))
        for cls in contract.classes
    ]
    later = replace(contract, classes=tuple(grown))
    records = [each for each in kit.records("settlement") if as_avro("settlement", each)]
    questions = []
    for record in records:
        questions += [
            ("view", "avro", as_avro("settlement", record), ""),
            (
                "view",
                "avro",
                Codec(later, "avro").encode({**record, "added": ["12:00"]}),
                json.dumps(avro_schema(later)),
            ),
            ("view", "json", Codec(later).encode(record), ""),
        ]
    for place, answer in enumerate(language.ask(questions)):
        record = records[place // 3]
        seen = {
            "type": record["type"],
            "parties": [{"country": each["country"]} for each in record["parties"]],
            "settlement": {"discount": record["settlement"]["discount"]},
        }
        assert kit.same(Codec(view).decode(answer.json), seen)
        assert [each[:2] for each in answer.violations] == reference_violations(view, seen)


def test_a_foreign_schema_is_resolved_by_name(language):
    fastavro = pytest.importorskip("fastavro")
    fields = {
        "skipped": (
            {"type": "map", "values": ["bytes", {"type": "fixed", "name": "x.Four", "size": 4}]},
            {"a": b"abc"},
        ),
        "quantity": ("int", 7),
        "booked": ({"type": "long", "logicalType": "timestamp-millis"}, 1_500),
        "type": ("string", "REFUND"),
        "settlement": (
            {"type": "record", "name": "S", "fields": [{"name": "amount", "type": "float"}]},
            {"amount": 1.5},
        ),
    }
    schema = {
        "type": "record",
        "name": "T",
        "fields": [{"name": name, "type": type} for name, (type, _) in fields.items()],
    }
    fastavro.schemaless_writer(
        out := io.BytesIO(), schema, {name: value for name, (_, value) in fields.items()}
    )
    read, refused = language.ask(
        [("settlement", "avro", out.getvalue(), text) for text in (json.dumps(schema), '{"type": "x"}')]
    )
    record = json.loads(read.json)
    assert (record["quantity"], record["booked"], record["type"]) == (7, "1970-01-01T00:00:01.5Z", "REFUND")
    assert record["settlement"] == {"amount": 1.5, "discount": None}
    assert refused == Refused("", "the writer's schema is no Avro schema")


SPELLINGS = {
    '\ufeff {"i": 1.0, "x": 3, "more": [{}]}\r\n': {"i": 1, "x": 3.0},
    '{"x": -0, "y": 1e400, "ints": null}': {"x": 0.0, "y": "Infinity", "ints": []},
    '{"s": "\\ud83d\\ude00\\/\\b", "s": "\\u00e9"}': {"s": "é"},
    '{"m": "2024-01-01 00:30+01:00", "h": "07:05"}': {"m": "2023-12-31T23:30:00Z", "h": "07:05:00"},
    '{"m": "2024-01-01T00:00:00.1200009-2330"}': {"m": "2024-01-01T23:30:00.12Z"},
}
REFUSALS = {
    **dict.fromkeys(["", "[]", "null", "{", '{"i": 01}', '{"i": 1,}', "{} {}", '{"x": NaN}', '{"s": "\n"}', '{"s": "\\x"}', "[" * 100_000], ""),
    **{f'{{"i": {each}}}': "i" for each in ("1.5", '"1"', "true", 2**63, "1e18", "[]")},
    **{f'{{"x": {each}}}': "x" for each in ('"1"', "false", 10**400)},
    **{f'{{"d": "{each}"}}': "d" for each in ("2023-02-29", "0000-01-01", "20240101", "2024-W01-1", "2024-01-01\\n", "２０２４-01-01")},
    **{f'{{"m": "{each}"}}': "m" for each in ("2024-01-01", "2024-01-01T24:00", "0001-01-01T00:00+01:00", "2024-02-30T00:00:00Z")},
    '{"h": "12:00:60"}': "h", '{"s": "\\ud800"}': "s", '{"s": 1}': "s", '{"p": 1}': "p", '{"c": "Red"}': "c", '{"c": []}': "c",
    '{"ints": 1}': "ints", '{"ints": [1, null]}': "ints[1]", '{"part": []}': "part", '{"parts": [{}, {"tags": [1]}]}': "parts[1].tags[0]",
}  # fmt: skip


def test_all_accept_and_refuse_the_same_json(language):
    answers = language.ask([("probe", "json", text.encode(), "") for text in (*SPELLINGS, *REFUSALS)])
    for (text, expected), answer in zip((SPELLINGS | REFUSALS).items(), answers, strict=True):
        if text in SPELLINGS:
            assert kit.same({key: json.loads(answer.json)[key] for key in expected}, expected), text
        else:
            assert isinstance(answer, Refused) and answer.path == expected, text[:80]
    assert Refused("c", "expected a literal of Colour: red, green, blue") in answers


def test_all_make_the_same_of_damaged_avro(built):
    chance, questions = random.Random(2), []
    for name, _, _, avro, _ in some_avro():
        for _ in range(4 * (name != "probe")):
            at = chance.randrange(len(avro))
            damaged = (
                avro[:at]
                + chance.choice([b"", b"\xff" * 9, chance.randbytes(1)])
                + avro[at + chance.choice([0, 1, 99]) :]
            )
            questions.append((name, "avro", damaged, ""))

    def verdicts(language):
        return [
            each.violations if isinstance(each, Read) else None for each in built(language).ask(questions)
        ]

    python, java, typescript = map(verdicts, LANGUAGES)
    assert python == java == typescript
    assert 10 < python.count(None) < len(python)
