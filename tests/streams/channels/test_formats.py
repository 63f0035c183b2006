"""What is stored on a broker or beside a file stays readable."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.channels.file_sink import open_sink
from pipeproof.streams.channels.naming import RECORDS, Topic
from pipeproof.streams.channels.rejections import Rejection, parse_rejection
from pipeproof.streams.libraries.codec import Violation
from tests.streams.channels.test_transports import Line, numbers, rest

SAMPLES = Path(__file__).parent / "samples"
REASON = Violation("Settlement::s2", "settlement", "The discount is between 0 and 1.")
REJECTION = Rejection("0-7-1741000000000", "consumer", "ledger", 2, [REASON], b"\xff\0")


def test_an_exception_of_format_1():
    sample = (SAMPLES / "exception-1.json").read_bytes().strip()
    assert (parse_rejection(sample), REJECTION.to_bytes(1000)) == (REJECTION, sample)


def test_a_newer_exception_is_not_passed_over():
    with pytest.raises(PipeproofError, match="has format 2"):
        parse_rejection(b'{"format": 2}')


def test_an_exception_that_is_cut_to_size_keeps_every_rule():
    violations = [REASON] * 9999 + [Violation("decoding", "x" * 9999, "y")]
    data = replace(REJECTION, violations=violations, payload=b"\0" * 9999).to_bytes(2000)
    found = parse_rejection(data)
    assert (len(data) <= 2000, found.is_cut) == (True, True)
    assert {each.rule for each in found.violations} == {"Settlement::s2", "decoding"}


def test_a_position_of_format_1(nats_server, tmp_path):
    (tmp_path / "out").write_text("{}\n{")
    shutil.copy(SAMPLES / "file-1.position", tmp_path / "out.position")
    with Line(nats_server.url) as line, open_sink(tmp_path / "out", "settlements") as sink:
        line.topic = Topic("settlements", RECORDS)
        config = {"name": line.topic.stream, "subjects": [line.topic.name], "description": "ours"}
        line.transport._link.request(f"$JS.API.STREAM.CREATE.{line.topic.stream}", config)
        line.write(numbers(1, 5))
        assert rest(line.reader(position=sink.position)) == numbers(3, 5)
    assert (tmp_path / "out").read_text() == "{}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "has format 2"),
        ("[", "not a position"),
        ('{"format": 1, "channel": "other"}', "reading of other"),
    ],
)
def test_an_unusable_position_leaves_the_file_alone(tmp_path, text, cause):
    (tmp_path / "out").write_text("kept")
    (tmp_path / "out.position").write_text(text)
    with pytest.raises(PipeproofError, match=cause), open_sink(tmp_path / "out", "settlements"):
        pass
    assert (tmp_path / "out").read_text() == "kept"
