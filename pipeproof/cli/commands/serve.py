from __future__ import annotations

import click

from pipeproof.cli import options
from pipeproof.cli.catalog_options import catalog_option


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any that is free."
)
@catalog_option
def command(host: str, port: int, location: str) -> None:
    """Serve the catalog's pages and its HTTP API.

    It listens on loopback unless --host says otherwise.
    """
    from pipeproof.extras import import_extra

    for module in ("fastapi", "uvicorn"):
        import_extra(module, "streams")
    from pipeproof.streams.catalog import Catalog, locate
    from pipeproof.streams.server.running import serve

    def announce(url: str, is_local: bool) -> None:
        click.echo(f"serving the catalog on {url}")
        if not is_local:
            options.note(
                "whoever reaches it can read the catalog, and tokens travel unencrypted: put TLS in front"
            )

    with Catalog(locate(location)) as catalog:
        serve(catalog, host or "127.0.0.1", port, announce)
