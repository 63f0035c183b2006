"""SIGKILL midway: every acknowledged record is delivered or in the exception store, and counted once.

The commands run as processes, while records keep coming. Kafka's mock cluster keeps nothing over a restart,
so only nats-server is killed.
"""

import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.streams.brokers import NatsServer, wait_until
from tests.streams.channels.world import Channel, trade

pytestmark = pytest.mark.slow
WAVES = max(2, int(os.environ.get("PIPEPROOF_SEEDS", 0)))  # each ends in a kill
WAVE, BYPASSING = 1500, 100


class Command:
    def __init__(self, *arguments):
        self.arguments = [sys.executable, "-m", "pipeproof", "catalog", *map(str, arguments)]
        self.process = None

    def start(self):
        self.process = subprocess.Popen([*self.arguments, "--follow"])

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, "it had ended by itself"

    def finish(self):
        self.kill()
        done = subprocess.run(self.arguments, capture_output=True, text=True, timeout=300)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()


class Run:
    def __init__(self, channel, folder, stack):
        self.channel, self.output, self.rng = channel, folder / "ledger.jsonl", random.Random(1)
        self.valid, self.invalid = [], []
        self.provider = stack.enter_context(channel.client("trading")).provider(channel.name)
        self.consumer = stack.enter_context(
            Command("consume", *channel.arguments("ledger"), "-o", self.output)
        )
        self.processor = stack.enter_context(Command("process", *channel.arguments("quality")))

    def record(self, is_valid):
        record = trade(len(self.valid) + len(self.invalid), discount=0.5 if is_valid else 2.0)
        (self.valid if is_valid else self.invalid).append(record["id"])
        return record

    def publish(self, count):
        for _ in range(count):
            self.provider.publish(self.record(self.rng.random() < 0.7))

    def bypass(self):
        self.channel.bypass([json.dumps(self.record(False)).encode() for _ in range(BYPASSING)])

    def delivered(self):
        return self.output.stat().st_size if self.output.exists() else 0

    def stored(self):
        return self.channel.score()[1]

    def publish_until_it_grows(self, measure):
        """Returns at a moment when the process that is measured has work in hand."""
        before = measure()
        self.publish(1)
        wait_until(lambda: self.publish(1) or measure() > before)
        before = measure()
        self.bypass()
        self.publish(WAVE)
        wait_until(lambda: measure() > before)

    def check(self):
        self.provider.flush()
        self.consumer.finish()
        self.processor.finish()
        assert [json.loads(line)["id"] for line in self.output.read_text().splitlines()] == self.valid
        assert Counter(json.loads(each.payload)["id"] for each in self.channel.exceptions()) == Counter(
            self.invalid
        )
        failed = len(self.invalid)
        assert self.channel.score() == (len(self.valid) + failed, failed, {"Settlement::s2": failed})


@pytest.mark.parametrize(
    ("victim", "measure"),
    [("consumer", Run.delivered), ("processor", Run.stored)],
    ids=["consumer", "processor"],
)
def test_a_killed_client(channel, tmp_path, victim, measure):
    with ExitStack() as stack:
        run = Run(channel, tmp_path, stack)
        for wave in range(WAVES):
            if wave:
                getattr(run, victim).kill()
                getattr(run, victim).start()
            run.publish_until_it_grows(lambda: measure(run))
        run.check()


def test_a_killed_broker(world, tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(NatsServer(tmp_path / "broker"))
        run = Run(Channel(world, server.url), tmp_path, stack)
        for _ in range(WAVES):
            run.publish_until_it_grows(run.delivered)
            run.publish(WAVE)  # the last of them are on their way
            server.kill()
            run.publish(100)
            server.start()
        # The same processes carry on.
        run.publish_until_it_grows(run.delivered)
        run.publish_until_it_grows(run.stored)
        run.check()


def test_a_message_whose_acknowledgement_died_with_the_broker_is_stored_once(world, tmp_path, monkeypatch):
    from pipeproof.streams.channels.transports.nats_link import Interrupted, Link

    exchange = Link.exchange

    async def lose_the_answers(*arguments):
        monkeypatch.undo()
        await exchange(*arguments)
        server.kill()
        server.start()
        raise Interrupted("the connection was lost")

    with NatsServer(tmp_path) as server:
        channel = Channel(world, server.url)
        with channel.client("trading") as client:
            provider = client.provider(channel.name)
            monkeypatch.setattr(Link, "exchange", lose_the_answers)
            for number in range(50):
                provider.publish(trade(number))
        assert Link.exchange is exchange
        assert channel.consume() == list(map(trade, range(50)))
