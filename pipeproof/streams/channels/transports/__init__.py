"""Ordered logs of bytes. Nothing above this folder knows which broker it talks to."""

from __future__ import annotations

from pipeproof.extras import import_extra
from pipeproof.streams.channels.naming import check_transport
from pipeproof.streams.channels.transports.base import Transport

PATIENCE = 60.0


def open_transport(url: str, application: str, patience: float = PATIENCE) -> Transport:
    """The broker must answer now. A later outage is waited out for `patience` seconds."""
    scheme, addresses = check_transport(url)
    if scheme == "kafka":
        import_extra("confluent_kafka", "streams")
        from pipeproof.streams.channels.transports.kafka import Kafka

        return Kafka(addresses, application, patience)
    import_extra("nats", "streams")
    from pipeproof.streams.channels.transports.jetstream import JetStream

    return JetStream([f"{scheme}://{address}" for address in addresses], application, patience)
