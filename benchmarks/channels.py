"""Validated publishing and consuming, against the bare clients of NATS JetStream and Kafka.

    python benchmarks/channels.py [ROUNDS]

The records are the demo's settlements. A bare client checks nothing, and serialises them to the same bytes
with the format's usual library, json or fastavro. Ours uses code generated from the model, whose speed pays
for part of the validation. Each side waits until the broker has acknowledged all, and acknowledges each batch
that it reads. The target is a ratio of 0.70. Needs nats-server. Kafka is librdkafka's mock cluster.
"""

from __future__ import annotations

import asyncio
import gc
import io
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import confluent_kafka as kafka
import fastavro
import nats
from nats.js.api import AckPolicy, ConsumerConfig

from pipeproof import demos
from pipeproof.streams.catalog import Catalog
from pipeproof.streams.channels import connect
from pipeproof.streams.channels.local_broker import LocalBroker
from pipeproof.streams.records import avro_schema, load_record_model

MODEL = Path(demos.__file__).parent / "streams/settlement.use"
COUNT = 10_000  # the mock cluster keeps 5 MB of a partition
BATCH = 1000
Record = dict[str, Any]
Serialiser = tuple[Callable[[Record], bytes], Callable[[bytes], Any]]
Rates = tuple[float, float]
names = (f"bench{number}" for number in itertools.count())


def now() -> float:
    gc.collect()  # so that neither side is timed for the garbage of setting up
    return time.perf_counter()


def trade(rng: random.Random, number: int) -> Record:
    day = date(2025, 1, 1) + timedelta(rng.randrange(365))
    parties = [
        {"name": f"Company {rng.randrange(999)}", "capacity": capacity, "account": f"AC-{rng.randrange(999)}"}
        for capacity in ("BUYER", "SELLER")
    ]
    settlement = {
        "amount": rng.randrange(1, 10**6) / 100,
        "currency": rng.choice(["EUR", "GBP", "USD"]),
        "discount": rng.randrange(20) / 100,
        "dueDate": str(day + timedelta(2)),
    }
    own = {"id": f"T-{number}", "type": rng.choice(["PURCHASE", "REFUND"]), "tradeDate": str(day)}
    return own | {"parties": parties, "settlement": settlement}


def usual_library(encoding: str) -> Serialiser:
    if encoding == "json":
        encode = json.JSONEncoder(separators=(",", ":")).encode
        return lambda record: encode(record).encode(), json.loads
    schema = fastavro.parse_schema(avro_schema(load_record_model(MODEL)))

    def write(record: Record) -> bytes:
        buffer = io.BytesIO()
        fastavro.schemaless_writer(buffer, schema, record)
        return buffer.getvalue()

    return write, lambda data: fastavro.schemaless_reader(io.BytesIO(data), schema)


def bare_nats(url: str, records: list[Record], serialiser: Serialiser) -> Rates:
    async def run() -> Rates:
        (encode, decode), name = serialiser, next(names)
        connection = await nats.connect(url)
        stream = connection.jetstream(timeout=60)
        await stream.add_stream(name=name, subjects=[name])
        start = now()
        for record in records:
            await stream.publish_async(name, encode(record))
        await stream.publish_async_completed()
        publishing = len(records) / (time.perf_counter() - start)

        config = ConsumerConfig(ack_policy=AckPolicy.ALL, max_ack_pending=-1)
        subscription = await stream.pull_subscribe(name, name, config=config)
        start, left = now(), len(records)
        while left:
            messages = await subscription.fetch(min(BATCH, left), timeout=60)
            left -= len([decode(message.data) for message in messages])
            await messages[-1].ack_sync(timeout=60)
        consuming = len(records) / (time.perf_counter() - start)
        await connection.close()
        return publishing, consuming

    return asyncio.run(run())


def bare_kafka(url: str, records: list[Record], serialiser: Serialiser) -> Rates:
    (encode, decode), name = serialiser, next(names)
    settings = {"bootstrap.servers": url.removeprefix("kafka://"), "log_level": 0}
    producer = kafka.Producer(settings | {"enable.idempotence": True})
    producer.produce(name, encode(records[0]), partition=0)
    producer.flush()
    start = now()
    for record in records:
        producer.produce(name, encode(record), partition=0)
    producer.flush()
    publishing = len(records) / (time.perf_counter() - start)

    consumer = kafka.Consumer(settings | {"group.id": name, "enable.auto.commit": False})
    consumer.assign([kafka.TopicPartition(name, 0, 0)])
    consumer.poll(60)
    consumer.commit(asynchronous=False)
    start, left = now(), len(records)
    while left:
        messages = consumer.consume(min(BATCH, left), 60)
        left -= len([decode(message.value()) for message in messages if not message.error()])
        consumer.commit(asynchronous=False)
    consuming = len(records) / (time.perf_counter() - start)
    consumer.close()
    return publishing, consuming


def validated(url: str, records: list[Record], encoding: str, catalog: Path, token: str) -> Rates:
    name = next(names)
    with Catalog(catalog, token) as admin:
        admin.add_channel(name, "Settlements", url, encoding=encoding)
        admin.set_view(name)
    with connect(catalog, token) as client:
        # As with the bare clients, one record goes first, so that setting up connections is not timed.
        provider = client.provider(name)
        provider.publish(records[0])
        provider.flush()
        start = now()
        for record in records:
            provider.publish(record)
        provider.flush()
        publishing = len(records) / (time.perf_counter() - start)
        if provider.rejected:
            sys.exit("a valid record was rejected")

        consumer = client.consumer(name)
        consumer.fetch(1, 60)
        start, left = now(), len(records)
        while left:
            left -= len([delivery.record for delivery in consumer.fetch(BATCH)])
            consumer.acknowledge()
        return publishing, len(records) / (time.perf_counter() - start)


def main() -> None:
    rounds, rng = int(sys.argv[1]) if sys.argv[1:] else 5, random.Random(1)
    records = [trade(rng, number) for number in range(COUNT)]
    mock = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (address,) = mock.list_topics(timeout=60).brokers.values()
    print("records a second          validated      bare  ratio")
    with tempfile.TemporaryDirectory() as folder, LocalBroker(Path(folder, "broker")) as server:
        catalog = Path(folder, "catalog.db")
        token = Catalog.create(catalog)
        with Catalog(catalog, token) as admin:
            admin.register(MODEL)
        brokers = [
            ("NATS", server.url, bare_nats),
            ("Kafka", f"kafka://{address.host}:{address.port}", bare_kafka),
        ]
        for (label, url, bare), encoding in itertools.product(brokers, ("avro", "json")):
            peer = usual_library(encoding)
            samples = [
                (validated(url, records, encoding, catalog, token), bare(url, records, peer))
                for _ in range(rounds)
            ]
            for index, action in enumerate(("publish", "consume")):
                ours, theirs = (statistics.median(each[who][index] for each in samples) for who in (0, 1))
                figures = f"{ours:10,.0f} {theirs:9,.0f} {ours / theirs:6.2f}"
                print(f"{label:6} {encoding:5} {action:11} {figures}", flush=True)


if __name__ == "__main__":
    main()
