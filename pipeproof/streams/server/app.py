"""The web application, and what holds for each of its requests."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Awaitable, Callable
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pipeproof.errors import ErrorList, PipeproofError
from pipeproof.streams.catalog.catalog import Catalog
from pipeproof.streams.catalog.errors import Denied, Unauthenticated
from pipeproof.streams.server import api, pages

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; form-action 'self';"
    " base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(catalog: Catalog, is_local: bool = True) -> FastAPI:
    """If it is local, it answers only to loopback names, so that no web site reads it through a browser."""
    app = FastAPI(
        title="pipeproof catalog",
        version=version("pipeproof"),
        description="Whatever writes needs an application's token, as `Authorization: Bearer TOKEN`.",
        docs_url=None,  # these load scripts from other hosts
        redoc_url=None,
    )
    app.include_router(api.router(catalog))
    app.include_router(pages.router(catalog), include_in_schema=False)
    for kind in (PipeproofError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _fault)

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            if is_local and not is_loopback(_host_of(request)):
                raise Denied("this server answers only to localhost", hint="See --host of `pipeproof serve`.")
            if request.method not in ("GET", "HEAD"):  # before a stranger's body is read
                if not (token := api.token_of(request)):
                    raise Unauthenticated("this needs a token", hint=api.TOKEN_HINT)
                await run_in_threadpool(catalog.using(token).caller)
        except PipeproofError as error:
            response = _fault(request, error)
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    return app


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_of(request: Request) -> str:
    host = request.headers.get("host", "")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _fault(request: Request, error: Exception) -> Response:
    status, hint = getattr(error, "status", 422), getattr(error, "hint", None)
    if isinstance(error, RequestValidationError):
        message = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    elif isinstance(error, HTTPException):
        status, message = error.status_code, str(error.detail).lower()
    elif isinstance(error, ErrorList):
        message = "; ".join(each.message for each in error.errors)
    else:
        message = getattr(error, "message", "")
    if not request.scope["path"].startswith("/api/"):
        return pages.render("fault", status, message=message, hint=hint)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps(vars(api.Fault(message, hint))), status, headers, "application/json")
