"""The quick readers give what the library's own code gives, also for views, other versions and damaged bytes."""

import json
import random
from dataclasses import replace

import pytest

from pipeproof.streams.libraries.codec import Codec, RecordError
from pipeproof.streams.records import subset
from tests.streams.libraries import kit


def outcome(action):
    try:
        return json.dumps(action())
    except RecordError as error:
        return error.path, error.reason


def damaged(data, chance):
    at = chance.randrange(len(data) + 1)
    return (
        data[:at]
        + chance.choice([b"", b"\1", b"\2", chance.randbytes(1)])
        + data[at + chance.choice([0, 1, 999]) :]
    )


def lenient(model):
    """Without rules, so that many random records are sound; and a later version, with its attributes reversed."""
    model = replace(model, rules=())
    return model, replace(
        model, classes=tuple(replace(cls, attributes=cls.attributes[::-1]) for cls in model.classes)
    )


@pytest.mark.parametrize("format", ["avro", "json"])
@pytest.mark.parametrize("name", ["settlement", "awkward", "probe"])
def test_both_paths_agree(name, format):
    chance, (model, later) = random.Random(name), lenient(kit.models()[name])
    leaves = [place.path for place in model.places() if place.is_leaf]
    for reader, writer in [
        (model, model),
        (subset(model, leaves[::2]), model),
        (subset(model, leaves[1::3]), later),
    ]:
        codec, encode, quick = Codec(reader, format, writer), Codec(writer, format).encode, 0
        general = Codec(reader, format, writer)
        general._read_quickly = None
        read = codec._read
        for record in [kit.random_record(model, chance) for _ in range(30 * kit.SEEDS)]:
            try:
                whole = encode(record)
            except RecordError:
                continue
            for data in [whole, *(damaged(whole, chance) for _ in range(5))]:
                calls = []
                codec._read = lambda data, calls=calls, read=read: calls.append(data) or read(data)
                assert outcome(lambda: codec.unpack(data)) == outcome(lambda: general.unpack(data))  # noqa: B023
                quick += not calls
        assert quick or not codec._read_quickly


@pytest.mark.parametrize("name", ["settlement", "awkward", "probe"])
def test_both_paths_write_the_same_avro(name):
    chance, (model, _) = random.Random(name), lenient(kit.models()[name])
    codec, text = Codec(model, "avro"), Codec(model)
    plain = [text.decode(text.encode(kit.random_record(model, chance))) for _ in range(200 * kit.SEEDS)]
    sound = [record for record in plain if not codec.validate(record)]
    assert sound and [codec._as_avro(record) for record in sound] == list(map(codec.encode, sound))
    assert [codec.pack(record)[1] for record in plain] == list(map(codec.validate, plain))
