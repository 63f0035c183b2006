"""A catalog with the demo's contract, and a channel on a broker."""

import copy
from pathlib import Path

from pipeproof import demos
from pipeproof.streams.catalog import Catalog
from pipeproof.streams.channels import connect
from pipeproof.streams.channels.naming import RECORDS, Topic
from pipeproof.streams.channels.transports import open_transport
from tests.streams.brokers import fresh_name

MODEL = Path(demos.__file__).parent / "streams/settlement.use"
TRADE = {
    "type": "PURCHASE",
    "tradeDate": "2025-03-03",
    "parties": [
        {"name": "Søren", "capacity": "BUYER", "account": None},
        {"name": "B", "capacity": "SELLER", "account": "1"},
    ],
    "settlement": {"amount": 10.5, "currency": "EUR", "discount": 0.1, "dueDate": "2025-03-05"},
}


def trade(number, **settlement):
    record = {"id": str(number)} | copy.deepcopy(TRADE)
    record["settlement"] |= settlement
    return record


class World:
    """`trading` provides, `ledger` reads all, `audit` reads a view, and `quality` is the processor."""

    def __init__(self, folder):
        self.location = folder / "catalog.db"
        self.admin_token = Catalog.create(self.location)
        self.admin = Catalog(self.location, self.admin_token)
        self.tokens = {
            name: self.admin.add_application(name) for name in ("trading", "ledger", "audit", "quality")
        }
        self.admin.register(MODEL)


class Channel:
    def __init__(self, world, url, encoding="json", contract="Settlements@1"):
        self.world, self.admin, self.url, self.name = world, world.admin, url, fresh_name()
        self.admin.add_channel(self.name, contract, url, encoding=encoding, provider="trading")
        self.admin.set_view(self.name, consumer="ledger")
        self.admin.set_view(self.name, ["id", "settlement.discount"], consumer="audit")
        self.admin.grant(self.name, "quality", "processor")

    def client(self, application):
        return connect(self.world.location, self.world.tokens[application])

    def arguments(self, application):
        return [self.name, "--catalog", str(self.world.location), "--token", self.world.tokens[application]]

    def publish(self, records):
        with self.client("trading") as client:
            return list(map(client.provider(self.name).publish, records))

    def bypass(self, payloads, kind=RECORDS, headers=None):
        """As an application would that does not use the client."""
        transport = open_transport(self.url, "trading")
        try:
            writer = transport.writer(Topic(self.name, kind), headers or {})
            for payload in payloads:
                writer.send(payload)
            writer.flush()
        finally:
            transport.close()

    def consume(self, application="ledger", position=None):
        with self.client(application) as client:
            return [delivery.record for delivery in client.consumer(self.name, position).records()]

    def process(self, **options):
        with self.client("quality") as client:
            client.processor(self.name, **options).run()
        return self.score()

    def score(self):
        quality = self.admin.quality(self.name)
        return (
            quality.records,
            quality.failed,
            {each.rule: each.failed for each in quality.rules if each.failed},
        )

    def exceptions(self):
        return self.admin.exceptions(self.name, limit=10**6)
