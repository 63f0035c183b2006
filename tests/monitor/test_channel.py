import json
from pathlib import Path

import pytest

pytest.importorskip("sqlalchemy")

from tests.monitor.rentals import found
from tests.streams.brokers import broker, kafka_cluster, nats_server  # noqa: F401
from tests.streams.channels.world import Channel, World, trade

MODEL = """\
pipeproof: 1
process: trade
object: {id: id, fields: {id: string, tradeDate: date, settlement.discount: double}}
transitions:
  - {name: book, to: open, post: {past: tradeDate < now()}}
  - {name: amend, from: open, to: open, post: {grows: "_'settlement.discount' > _'settlement.discount'@pre"}}
"""


@pytest.mark.slow
def test_the_records_of_a_channel_are_judged_once(cli, broker, tmp_path):  # noqa: F811
    Path("p.yaml").write_text(MODEL)
    world = World(tmp_path)
    with world.admin:
        channel = Channel(world, broker.url, encoding="avro")

    def monitor(application="ledger"):
        return cli("monitor", "p.yaml", "--format", "json", "--channel", *channel.arguments(application))

    assert "has no attribute 'tradeDate'" in monitor("audit").stderr
    channel.publish([trade(1), trade(2), trade(1, discount=0.2), trade(2, discount=0.05)])
    assert found(monitor()) == [("2", "amend", "grows")]
    channel.bypass([b"\xff"])
    channel.publish([trade(1, discount=0.15)])
    result = monitor()
    assert (found(result), len(json.loads(result.stdout)["malformed"])) == ([("1", "amend", "grows")], 1)
    assert found(monitor()) == []
