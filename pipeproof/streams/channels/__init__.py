"""Channels: validated records over NATS JetStream or Kafka."""
