"""One client for providers, consumers and the quality processor, whichever broker a channel is on."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from pipeproof.errors import PipeproofError
from pipeproof.streams import catalog as catalogs
from pipeproof.streams.channels.consumer import Consumer
from pipeproof.streams.channels.processor import Processor
from pipeproof.streams.channels.provider import Provider
from pipeproof.streams.channels.transports import PATIENCE


def connect(
    catalog: str | Path | None = None, token: str | None = None, *, patience: float = PATIENCE
) -> Client:
    """The defaults are those of the commands. An outage of a broker is waited out for `patience` seconds."""
    return Client(catalogs.connect(catalog, token), patience)


class Client:
    """Closing it closes all that it has opened."""

    def __init__(self, catalog: catalogs.Catalog, patience: float) -> None:
        self._catalog, self._patience = catalog, patience
        self._resources = ExitStack()
        self._resources.callback(catalog.close)

    def provider(self, channel: str) -> Provider:
        return self._resources.enter_context(Provider(self._catalog, channel, self._patience))

    def consumer(self, channel: str, position: str | None = None) -> Consumer:
        """Starts where the application last acknowledged, at a saved `position`, or at "start"."""
        return self._resources.enter_context(Consumer(self._catalog, channel, position, self._patience))

    def processor(self, *channels: str, from_start: bool = False) -> Processor:
        """By default, of every channel on which the application has that role."""
        names = list(dict.fromkeys(channels)) or self._catalog.channels_of("processor")
        if not names:
            raise PipeproofError(
                "the application is the processor of no channel",
                hint="Run: pipeproof catalog grant CHANNEL APPLICATION processor",
            )
        return self._resources.enter_context(Processor(self._catalog, names, from_start, self._patience))

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
