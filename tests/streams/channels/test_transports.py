"""One suite for both transports."""

import asyncio
import json
import socket
from contextlib import ExitStack

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.channels.naming import RECORDS, Topic, check_transport
from pipeproof.streams.channels.transports import open_transport
from pipeproof.streams.channels.transports.base import identity
from tests.streams.brokers import KafkaCluster, NatsServer, fresh_name, wait_until


class Line:
    """One topic on a broker."""

    def __init__(self, url, patience=60):
        self.topic = Topic(fresh_name(), RECORDS)
        self.stack = ExitStack()
        self.transport = open_transport(url, "test", patience)
        self.stack.callback(self.transport.close)

    def write(self, payloads, key=lambda payload: None):
        writer = self.transport.writer(self.topic, {})
        for payload in payloads:
            writer.send(payload, key(payload))
        writer.flush()

    def reader(self, name="reader", position=None):
        reader = self.transport.reader(self.topic, name, position)
        self.stack.callback(reader.close)
        return reader

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stack.close()


@pytest.fixture
def line(broker):
    with Line(broker.url) as line:
        yield line


def numbers(start, stop):
    return [str(number).encode() for number in range(start, stop)]


def take(reader, count):
    messages = []
    wait_until(lambda: messages.extend(reader.fetch(count - len(messages), 1)) or len(messages) == count)
    return messages


def rest(reader):
    payloads = []
    wait_until(
        lambda: payloads.extend(each.value() for each in reader.fetch(1000, 0.05)) or reader.caught_up()
    )
    return payloads


def test_messages_arrive_once_and_in_order(line):
    line.write(numbers(0, 5000))
    assert rest(line.reader()) == numbers(0, 5000)
    assert line.transport.carried(line.topic)[1] == 5000


def test_any_bytes_and_the_headers_arrive(line):
    writer = line.transport.writer(line.topic, {"Status": "404"})
    payloads = [b"", b"\r\nPING\r\n", bytes(range(256)), b"x" * writer.max_payload]
    for payload in payloads:
        writer.send(payload)
    writer.flush()
    messages = take(line.reader(), 4)
    assert [each.value() for each in messages] == payloads
    assert all(("Status", b"404") in each.headers() for each in messages)


def test_a_message_leaves_without_a_flush(line):
    line.transport.writer(line.topic, {}).send(b"one")
    assert take(line.reader(), 1)[0].value() == b"one"


def test_messages_leave_without_a_flush_also_if_the_sender_is_held_up(nats_server, monkeypatch):
    with Line(nats_server.url) as line:
        writer, link = line.transport.writer(line.topic, {}), line.transport._link
        with monkeypatch.context() as patch:
            patch.setattr(link, "start", lambda work, start=link.start: start(work).result())
            writer.send(b"0")
        writer.send(b"1")
        assert len(take(line.reader(), 2)) == 2


def test_requests_that_expire_as_messages_come_lose_nothing_and_do_not_stall(nats_server, caplog):
    with Line(nats_server.url) as line:
        reader, arrived = line.reader(), []
        writer = line.transport.writer(line.topic, {})
        for payload in numbers(0, 100):
            writer.send(payload)
            arrived += [each.value() for each in reader.fetch(10, int(payload) / 20_000)]
        writer.flush()
        assert (arrived + rest(reader), caplog.text) == (numbers(0, 100), "")


def test_messages_of_a_key_stay_in_order(line):
    line.write(numbers(0, 500), key=lambda payload: chr(payload[-1]))
    arrived = rest(line.reader())
    assert sorted(arrived, key=lambda each: each[-1]) == sorted(numbers(0, 500), key=lambda each: each[-1])


def test_what_was_not_acknowledged_comes_again_as_it_was(line):
    line.write(numbers(0, 10))
    first = line.reader()
    take(first, 4)
    first.acknowledge()
    unacknowledged = [(identity(each), each.value()) for each in take(first, 6)]
    assert [(identity(each), each.value()) for each in take(line.reader(), 6)] == unacknowledged
    assert len(dict(unacknowledged)) == 6


def test_each_name_has_a_position_of_its_own(line):
    line.write(numbers(0, 3))
    one = line.reader("one")
    rest(one)
    one.acknowledge()
    assert (rest(line.reader("one")), rest(line.reader("two"))) == ([], numbers(0, 3))


def test_a_saved_position_outranks_the_acknowledged_one(line):
    line.write(numbers(0, 10))
    reader = line.reader()
    take(reader, 3)
    saved = reader.position()
    rest(reader)
    reader.acknowledge()
    assert rest(line.reader(position=saved)) == numbers(3, 10)


def test_a_position_in_another_topic_skips_nothing(line, caplog):
    line.write(numbers(0, 5))
    foreign = json.dumps({"format": 1, "source": "elsewhere", "next": {"0": 3}})
    assert rest(line.reader(position=foreign)) == numbers(0, 5)
    assert "read from its start" in caplog.text


@pytest.mark.parametrize(("position", "cause"), [("12", "not a position"), ('{"format": 2}', "has format 2")])
def test_an_unusable_position(line, position, cause):
    with pytest.raises(PipeproofError, match=cause):
        line.reader(position=position)


def test_a_second_reader_of_a_name_takes_over(line):
    line.write(numbers(0, 2))
    first, second = line.reader(), line.reader()
    take(first, 2)
    with pytest.raises(PipeproofError, match="taken over"):
        first.acknowledge()
    assert rest(second) == numbers(0, 2)
    second.acknowledge()


def test_caught_up(line):
    reader = line.reader()
    assert (reader.caught_up(), reader.fetch(10, 0)) == (True, [])
    line.write([b"one"])
    assert not reader.caught_up()
    take(reader, 1)
    assert reader.caught_up()


def test_it_works_inside_an_event_loop(line):
    async def main():
        line.write([b"one"])
        return rest(line.reader())

    assert asyncio.run(main()) == [b"one"]


def test_messages_that_kafka_has_dropped_are_reported(kafka_cluster, caplog):
    with Line(kafka_cluster.url) as line:
        line.reader()
        line.write([b"x" * 500_000] * 20)
        arrived = rest(line.reader())
    assert 0 < len(arrived) < 20
    assert f"dropped {20 - len(arrived)} messages" in caplog.text


def test_messages_that_jetstream_has_dropped_are_reported(nats_server, caplog):
    with Line(nats_server.url) as line:
        reader = line.reader()
        line.write(numbers(0, 10))
        line.transport._link.request(f"$JS.API.STREAM.PURGE.{line.topic.stream}", {"keep": 3})
        assert rest(reader) == numbers(7, 10)
    assert "dropped 7 messages" in caplog.text


def test_a_stream_that_is_made_anew_is_read_from_its_start(nats_server):
    with Line(nats_server.url) as line:
        line.write(numbers(0, 3))
        reader, (source, _) = line.reader(), line.transport.carried(line.topic)
        rest(reader)
        reader.acknowledge()
        line.transport._link.request(f"$JS.API.STREAM.DELETE.{line.topic.stream}")
        line.write(numbers(3, 9))
        assert rest(line.reader()) == numbers(3, 9)
        assert line.transport.carried(line.topic)[0] != source


def test_a_full_stream_fails_the_flush(nats_server):
    with Line(nats_server.url) as line:
        config = {"name": line.topic.stream, "subjects": [line.topic.name], "max_msgs": 2, "discard": "new"}
        line.transport._link.request(f"$JS.API.STREAM.CREATE.{line.topic.stream}", config)
        with pytest.raises(PipeproofError, match="maximum messages exceeded"):
            line.write(numbers(0, 3))


@pytest.mark.parametrize("scheme", ["nats", pytest.param("kafka", marks=pytest.mark.slow)])
def test_no_broker(scheme):
    pytest.importorskip({"nats": "nats", "kafka": "confluent_kafka"}[scheme])
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{unanswered.getsockname()[1]}"
        with Line(url, patience=1) as line, pytest.raises(PipeproofError, match=f"cannot use .*{url}"):
            line.write([b"one"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nats", "kafka"])
def test_a_broker_that_stays_away_fails_writers_and_readers(kind, tmp_path):
    with ExitStack() as stack:
        broker = stack.enter_context(NatsServer(tmp_path)) if kind == "nats" else KafkaCluster()
        line = stack.enter_context(Line(broker.url, patience=1))
        writer, reader = line.transport.writer(line.topic, {}), line.reader()
        broker.kill()
        writer.send(b"one")
        with pytest.raises(PipeproofError, match="cannot use"):
            writer.flush()
        with pytest.raises(PipeproofError, match="cannot use"):
            wait_until(lambda: reader.fetch(1, 0.1))


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:4222",
        "http://host",
        "nats://",
        "nats://host:x",
        "kafka://a,",
        "nats://host/path",
        "nats://a b",
    ],
)
def test_what_is_no_transport(url):
    with pytest.raises(PipeproofError, match="is not a transport"):
        check_transport(url)


def test_a_password_in_a_transport_is_not_repeated():
    with pytest.raises(PipeproofError, match="no credentials") as refusal:
        check_transport("nats://me:secret@127.0.0.1")
    assert "secret" not in str(refusal.value)
