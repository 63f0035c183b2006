"""Why the catalog did not do what it was asked. Each kind has its HTTP status."""

from __future__ import annotations

from collections.abc import Iterable

from pipeproof.errors import PipeproofError, did_you_mean


class Denied(PipeproofError):
    """The token's application may not do this."""

    status = 403


class Unauthenticated(Denied):
    """There is no token, or it is unknown or revoked."""

    status = 401


class NotFound(PipeproofError):
    status = 404


class Refused(PipeproofError):
    """The change could break a consumer."""

    status = 409


class Unavailable(PipeproofError):
    """The database or the server failed. A later try may succeed."""

    status = 503


def not_found(what: str, name: str, known: Iterable[str], advice: str | None = None) -> NotFound:
    return NotFound(f"there is no {what} {name!r}", hint=did_you_mean(name, known) or advice)
