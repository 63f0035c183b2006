"""Channels: validated records over NATS JetStream or Kafka."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeproof.streams.channels.client import connect

__all__ = ["connect"]


def __getattr__(name: str) -> Any:
    """Lazily, since the catalog imports `naming` from here, and the client imports the catalog."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipeproof.streams.channels import client

    return getattr(client, name)
