"""Brokers on loopback. Import the fixtures into a conftest to use them."""

import itertools
import time

import pytest

from pipeproof.streams.channels.local_broker import LocalBroker, find_nats_server

_numbers = itertools.count()


class NatsServer(LocalBroker):
    def __init__(self, folder, *arguments):
        pytest.importorskip("nats")
        if not find_nats_server():
            pytest.skip("nats-server is not installed")
        super().__init__(folder, *arguments)


class KafkaCluster:
    """librdkafka's mock cluster, not a real broker. It keeps only the last 5 MB of each partition."""

    def __init__(self):
        kafka = pytest.importorskip("confluent_kafka")
        self._host = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._host.list_topics(timeout=60).brokers.values()
        self.url = f"kafka://{broker.host}:{broker.port}"

    def kill(self):
        self._host = None


@pytest.fixture(scope="session")
def nats_server(tmp_path_factory):
    with NatsServer(tmp_path_factory.mktemp("nats")) as server:
        yield server


@pytest.fixture(scope="session")
def kafka_cluster():
    cluster = KafkaCluster()
    yield cluster
    cluster.kill()


@pytest.fixture(
    params=["nats_server", pytest.param("kafka_cluster", marks=pytest.mark.slow)], ids=["nats", "kafka"]
)
def broker(request):
    return request.getfixturevalue(request.param)


def fresh_name():
    """For a channel on a broker that tests share."""
    return f"channel-{next(_numbers)}"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
