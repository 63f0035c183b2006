"""One suite for both brokers."""

import json
import subprocess
import sys

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import Catalog
from pipeproof.streams.catalog.errors import Denied, Unavailable
from pipeproof.streams.channels import connect, endpoint
from pipeproof.streams.channels.naming import EXCEPTIONS
from pipeproof.streams.libraries.codec import Codec
from tests.streams.brokers import wait_until
from tests.streams.channels.world import MODEL, Channel, trade


def as_json(record):
    return json.dumps(record).encode()


def fail(*arguments, **options):
    raise Unavailable("the catalog is away")


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_the_provider_holds_back_what_breaks_the_contract(world, broker, encoding):
    channel = Channel(world, broker.url, encoding)
    records = [trade(0), trade(1, discount=2.0, amount=-1.0), trade(2, amount="much"), trade(3), {1, 2}]
    reasons = [sorted(each.rule for each in violations) for violations in channel.publish(records)]
    assert reasons == [[], ["Settlement::s1", "Settlement::s2"], ["decoding"], [], ["decoding"]]
    assert channel.consume() == [trade(0), trade(3)]
    assert channel.process() == (5, 3, {"Settlement::s1": 1, "Settlement::s2": 1, "decoding": 2})
    broken, mistyped, _ = channel.exceptions()
    assert (broken.side, broken.application, broken.version) == ("provider", "trading", 1)
    assert [json.loads(each.payload) for each in (broken, mistyped)] == records[1:3]
    assert mistyped.violations[0].message.startswith("settlement.amount: ")


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_consumers_turn_away_what_bypassed_the_provider_and_it_counts_once(world, broker, encoding):
    channel = Channel(world, broker.url, encoding)
    encode = Codec(world.admin.contract(channel.name), encoding).encode
    payloads = [
        encode(trade(0)),
        encode(trade(1, discount=2.0)),
        b"\xff\xfe\0",
        b"",
        encode(trade(2, amount=-1.0)),
    ]
    channel.bypass(payloads)
    assert channel.consume() == [trade(0)]
    # The view lacks the amount, and so its rule.
    assert channel.consume("audit") == [{"id": id, "settlement": {"discount": 0.1}} for id in "02"]
    assert channel.process() == (5, 4, {"Settlement::s1": 1, "Settlement::s2": 1, "decoding": 2})
    assert [each.payload for each in channel.exceptions() if each.application == "ledger"] == payloads[1:]


def test_reading_and_processing_again_counts_nothing_again(channel):
    channel.publish([trade(0), trade(1, discount=2.0)])
    channel.bypass([as_json(trade(2, discount=2.0))])
    for _ in range(2):
        assert channel.consume(position="start") == [trade(0)]
        assert channel.process(from_start=True) == (3, 2, {"Settlement::s2": 2})
    assert len(channel.exceptions()) == 2


def test_a_channel_that_is_added_again_gets_its_exceptions_again(world, channel):
    channel.publish([trade(0), trade(1, discount=2.0)])
    channel.process()
    for consumer in ("ledger", "audit"):
        world.admin.withdraw(channel.name, consumer, "consumer")
    world.admin.remove_channel(channel.name)
    world.admin.add_channel(channel.name, "Settlements@1", channel.url, "json")
    world.admin.grant(channel.name, "quality", "processor")
    assert channel.process() == (2, 1, {"Settlement::s2": 1})


def test_equal_records_are_different_records(channel):
    channel.publish([trade(0), trade(0), trade(1, discount=2.0), trade(1, discount=2.0)])
    channel.publish([trade(0), trade(1, discount=2.0)])
    assert channel.process() == (6, 3, {"Settlement::s2": 3})


@pytest.mark.parametrize("encoding", ["json", "avro"])
def test_a_consumer_reads_records_of_earlier_and_later_versions(world, broker, encoding, tmp_path):
    channel = Channel(world, broker.url, encoding)
    channel.publish([trade(0)])
    with channel.client("ledger") as client:
        running = client.consumer(channel.name)
        newer = tmp_path / "newer.use"
        newer.write_text(MODEL.read_text().replace("  @Required() id", "  desk : String\n  @Required() id"))
        world.admin.register(newer, channel=channel.name)
        channel.publish([trade(1) | {"desk": "east"}])
        assert [each.record for each in running.records()] == [trade(0), trade(1)]
    assert [record["id"] for record in channel.consume("audit")] == ["0", "1"]


def test_a_header_that_names_no_contract(world, broker):
    channel = Channel(world, broker.url, "avro")
    channel.bypass([b"\0"], headers={endpoint.CONTRACT_HEADER: "Settlements@99"})
    channel.publish([trade(0)])
    assert (channel.consume(), channel.process()) == ([trade(0)], (2, 1, {"decoding": 1}))


@pytest.mark.slow
def test_a_provider_that_is_never_closed_loses_nothing(channel):
    opening = f"connect({str(channel.world.location)!r}, {channel.world.tokens['trading']!r})"
    script = f"from pipeproof.streams import connect; {opening}.provider({channel.name!r}).publish({trade(0)!a}, key=1)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
    assert channel.consume() == [trade(0)]


def test_a_record_too_large_for_the_broker_is_an_exception(channel):
    assert [each.rule for each in channel.publish([trade("x" * 2_000_000)])[0]] == ["size"]
    assert channel.process() == (1, 1, {"size": 1})
    (exception,) = channel.exceptions()
    assert b"x" * 100_000 in exception.payload
    assert "only the start of the record is kept" in exception.violations[0].message


def test_acknowledging_inside_a_loop_covers_only_what_was_handed_out(channel):
    channel.publish(map(trade, range(5)))
    with channel.client("ledger") as client:
        consumer = client.consumer(channel.name)
        for delivery in consumer.records():
            if delivery.record["id"] == "2":
                saved = consumer.position
                break
            consumer.acknowledge()
    assert channel.consume() == [trade(2), trade(3), trade(4)]
    assert channel.consume(position=saved) == [trade(3), trade(4)]


def test_a_failed_fetch_loses_nothing(world, broker, monkeypatch):
    channel = Channel(world, broker.url, "avro")
    encode = Codec(world.admin.contract(channel.name), "avro").encode
    world.admin.register(MODEL, name="Twin")
    channel.bypass([encode(trade(0))], headers={endpoint.CONTRACT_HEADER: "Twin@1"})
    with channel.client("ledger") as client:
        consumer = client.consumer(channel.name)
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(Catalog, "model", fail)
            wait_until(consumer.fetch)
        consumer.acknowledge()
        assert [each.record for each in consumer.fetch()] == [trade(0)]
    assert channel.consume() == [trade(0)]


def test_the_processor_passes_over_what_is_no_exception(channel, caplog):
    channel.bypass([b"", b"[]", b'{"format": 1}', b"[" * 100_000], EXCEPTIONS)
    channel.publish([trade(0, discount=2.0)])
    assert channel.process() == (1, 1, {"Settlement::s2": 1})
    assert caplog.text.count("is no exception") == 4


class TestTheControlPlane:
    """Nothing here depends on the broker."""

    @pytest.fixture
    def broker(self, nats_server):
        return nats_server

    def test_each_end_needs_its_role(self, channel):
        with channel.client("ledger") as ledger, channel.client("trading") as trading:
            for forbidden in (ledger.provider, ledger.processor, trading.consumer):
                with pytest.raises(Denied):
                    forbidden(channel.name)
            with pytest.raises(PipeproofError, match="processor of no channel"):
                trading.processor()

    def test_a_revoked_token_stops_a_running_client(self, world, channel, monkeypatch):
        monkeypatch.setattr(endpoint, "REPORT_SECONDS", 0)
        token = world.admin.add_application("passing")
        world.admin.grant(channel.name, "passing", "provider")
        world.admin.set_view(channel.name, consumer="passing")
        with connect(world.location, token) as client:
            provider, consumer = client.provider(channel.name), client.consumer(channel.name)
            provider.publish(trade(0))
            world.admin.revoke("passing")
            for action in (lambda: provider.publish(trade(1)), consumer.fetch):
                with pytest.raises(Denied):
                    action()
        assert channel.consume() == [trade(0)]

    def test_usage_is_recorded(self, channel):
        channel.publish([trade(0), trade(1), trade(2, discount=2.0)])
        channel.consume()
        used = {
            each.application: each.records
            for each in channel.admin.channel(channel.name).members
            if each.last_used
        }
        assert used == {"trading": 3, "ledger": 2}

    def test_records_flow_while_the_catalog_is_away(self, channel, monkeypatch, caplog):
        monkeypatch.setattr(endpoint, "REPORT_SECONDS", 0)
        monkeypatch.setattr(Catalog, "record_usage", fail)
        assert channel.publish(map(trade, range(3))) == [[], [], []]
        assert len(channel.consume()) == 3
        assert "the catalog is away" in caplog.text

    def test_the_processor_waits_for_the_catalog(self, channel, monkeypatch):
        def fail_once(*arguments):
            monkeypatch.undo()
            fail()

        channel.publish([trade(0, discount=2.0)])
        monkeypatch.setattr(Catalog, "store_exceptions", fail_once)
        assert channel.process() == (1, 1, {"Settlement::s2": 1})

    def test_a_closed_provider_takes_no_record(self, channel):
        with channel.client("trading") as client:
            provider = client.provider(channel.name)
        with pytest.raises(ValueError, match="closed"):
            provider.publish(trade(0))
