"""The catalog behind `pipeproof serve`. Each operation that has a route becomes a request."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any, get_type_hints
from urllib.parse import quote, urlencode, urlsplit

from pipeproof.errors import PipeproofError, Position
from pipeproof.extras import import_extra
from pipeproof.streams.catalog import errors
from pipeproof.streams.catalog.catalog import Catalog
from pipeproof.streams.catalog.entries import json_key
from pipeproof.streams.catalog.store import ROUTES, Route

_PATIENCE_SECONDS = 120
_ERRORS: dict[int, type[PipeproofError]] = {
    kind.status: kind for kind in (errors.Denied, errors.Unauthenticated, errors.NotFound, errors.Refused)
}


class RemoteCatalog(Catalog):
    def __init__(self, location: str | Path, token: str | None = None) -> None:
        self._token = token
        try:
            self._url = urlsplit(str(location))
            is_valid = bool(self._url.hostname) and self._url.port != 0 and "@" not in str(location)
        except ValueError:
            is_valid = False
        if not is_valid:
            hint = "Write http://HOST:PORT, and give the token with --token."
            raise PipeproofError("this is not the address of a catalog", Position("http://..."), hint)

    def close(self) -> None:
        """No connection outlives its request."""

    def _ask(self, route: Route, arguments: dict[str, Any]) -> Any:
        in_path = {name: arguments.pop(name) for name in list(arguments) if f"{{{name}}}" in route.path}
        for name, value in in_path.items():
            if not value or "/" in value:
                raise errors.NotFound(f"there is no {name} {value!r}")
        target = self._url.path.rstrip("/") + route.path.format_map(
            {name: _quoted(value) for name, value in in_path.items()}
        )
        given = {name: value for name, value in arguments.items() if value is not None}
        if route.has_body:
            plain = {
                json_key(name): _adapter(route, name).dump_python(
                    value, mode="json", by_alias=True, warnings=False
                )
                for name, value in given.items()
            }
            status, content = self._send(route.verb, target, json.dumps(plain))
        else:
            status, content = self._send(
                route.verb, f"{target}?{urlencode(given, errors='backslashreplace')}"
            )
        try:
            if status == 200:
                return _adapter(route, "return").validate_json(content)
            fault = json.loads(content)
            message, hint = fault["message"], fault["hint"]
        except (ValueError, KeyError, TypeError):
            kind = errors.Unavailable if status >= 500 else PipeproofError
            raise kind(f"this does not answer as a catalog does (status {status})", self._place) from None
        raise _ERRORS.get(status, errors.Unavailable if status >= 500 else PipeproofError)(message, hint=hint)

    def _send(self, verb: str, target: str, body: str | None = None) -> tuple[int, bytes]:
        """It follows no redirection, so the token goes nowhere else."""
        headers = {"Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {_quoted(self._token)}"
        connect = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        try:
            with closing(connect(self._url.netloc, timeout=_PATIENCE_SECONDS)) as connection:
                connection.request(verb, target, body, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except (OSError, HTTPException, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise errors.Unavailable(f"cannot reach the catalog: {reason}", self._place) from None

    @property
    def _place(self) -> Position:
        return Position(self._url.geturl())


@functools.cache
def _adapter(route: Route, name: str) -> Any:
    """For a parameter, or for `return`."""
    return import_extra("pydantic", "streams").TypeAdapter(get_type_hints(route.method)[name])


def _quoted(text: str) -> str:
    return quote(text, safe="", errors="backslashreplace")


def _request(route: Route) -> Callable[..., Any]:
    signature = inspect.signature(route.method)

    @functools.wraps(route.method)
    def request(self: RemoteCatalog, *arguments: Any, **named: Any) -> Any:
        given = dict(signature.bind(self, *arguments, **named).arguments)
        del given["self"]
        return self._ask(route, given)

    return request


for _route in ROUTES:
    setattr(RemoteCatalog, _route.method.__name__, _request(_route))
