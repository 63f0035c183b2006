"""The permissions that the catalog emits, on a real nats-server."""

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog.permissions import nats_configuration, password_variable
from pipeproof.streams.channels.naming import EXCEPTIONS, RECORDS, Topic
from pipeproof.streams.channels.transports import open_transport
from tests.streams.brokers import NatsServer
from tests.streams.channels.world import Channel, trade


@pytest.fixture
def channel(world, tmp_path, monkeypatch):
    with NatsServer(tmp_path) as free:
        channel = Channel(world, free.url)
    (tmp_path / "server.conf").write_text(nats_configuration(world.admin.channels(), channel.url))
    for variable in ["PIPEPROOF_NATS_PASSWORD", *map(password_variable, world.tokens)]:
        monkeypatch.setenv(variable, "secret")
    server = NatsServer(tmp_path, "-c", str(tmp_path / "server.conf"))
    server.port = free.port
    with server:
        yield channel


def test_each_role_can_do_its_work_once_the_processor_has_made_the_streams(channel):
    with pytest.raises(PipeproofError, match="the processor creates the streams"):
        channel.publish([trade(0)])
    channel.process()
    channel.publish([trade(0), trade(1, discount=2.0)])
    channel.bypass([b"?"])
    assert (channel.consume(), channel.consume()) == ([trade(0)], [])
    assert channel.process() == (3, 2, {"Settlement::s2": 1, "decoding": 1})


@pytest.mark.parametrize(
    ("application", "kind", "reader"),
    [
        ("ledger", RECORDS, None),
        ("quality", RECORDS, None),
        ("trading", RECORDS, "trading"),
        ("ledger", RECORDS, "audit"),
        ("ledger", EXCEPTIONS, "ledger"),
    ],
)
def test_the_broker_refuses_what_a_role_does_not_give(channel, application, kind, reader):
    channel.process()
    transport, topic = open_transport(channel.url, application), Topic(channel.name, kind)
    with pytest.raises(PipeproofError, match=f"the broker refuses {application}"):
        if reader:
            transport.reader(topic, reader).fetch(1, 0)
        else:
            writer = transport.writer(topic, {})
            writer.send(b"{}")
            writer.flush()
    transport.close()


@pytest.mark.parametrize("password", ["", "wrong"])
def test_without_the_password(channel, monkeypatch, password):
    monkeypatch.setenv("PIPEPROOF_NATS_PASSWORD", password)
    with pytest.raises(PipeproofError, match="PIPEPROOF_NATS_PASSWORD"):
        channel.process()
