"""Runs the application on a socket."""

from __future__ import annotations

import socket
from collections.abc import Callable

import uvicorn

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog.catalog import Catalog
from pipeproof.streams.server.app import create_app, is_loopback


def serve(catalog: Catalog, host: str, port: int, announce: Callable[[str, bool], None]) -> None:
    """Until it is interrupted. `announce` hears the address, and whether only this machine can reach it."""
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        server = server_for(catalog, is_local=is_loopback(address))
        announce(f"http://{f'[{address}]' if ':' in address else address}:{port}", is_loopback(address))
        server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise PipeproofError(
            f"cannot listen on {host}:{port}: {reason}", hint="See --host and --port."
        ) from None


def server_for(catalog: Catalog, is_local: bool) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(create_app(catalog, is_local), log_level="warning", ws="none"))
