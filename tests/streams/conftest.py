from tests.streams.brokers import broker, kafka_cluster, nats_server  # noqa: F401
