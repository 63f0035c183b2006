"""The HTTP API: an endpoint for each operation of the catalog that has a route, and the downloads."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from pydantic import ConfigDict, create_model

from pipeproof.streams.catalog import exports
from pipeproof.streams.catalog.catalog import Catalog
from pipeproof.streams.catalog.entries import json_key
from pipeproof.streams.catalog.graph import Direction
from pipeproof.streams.catalog.graph_formats import WRITERS
from pipeproof.streams.catalog.permissions import nats_configuration
from pipeproof.streams.catalog.store import PREFIX, ROUTES, Route

Target = Literal["dim-python", "dim-java", "dim-typescript"]
Export = Literal["odcs", "avro", "json"]
TOKEN_HINT = "Pass --token, or send the header `Authorization: Bearer TOKEN`."
_BEARER = HTTPBearer(auto_error=False, description="An application's token")


@dataclass(frozen=True)
class Fault:
    message: str
    hint: str | None


def token_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def router(catalog: Catalog) -> APIRouter:
    fault = {"model": Fault, "description": "Why it was not done"}
    api = APIRouter(responses={"4XX": fault, 503: fault}, generate_unique_id_function=lambda each: each.name)
    for route in ROUTES:
        summary, _, description = (inspect.getdoc(route.method) or "").partition("\n\n")
        api.add_api_route(
            route.path,
            _endpoint(catalog, route),
            methods=[route.verb],
            name=route.method.__name__,
            summary=summary,
            description=description,
            tags=[route.path.removeprefix(PREFIX).split("/")[1]],
            dependencies=[Depends(_BEARER)] * route.needs_token,
        )
    _add_downloads(api, catalog)
    return api


def _endpoint(catalog: Catalog, route: Route) -> Callable[..., Any]:
    """FastAPI reads a signature, so this gets that of the method, with a model for the body."""
    types = get_type_hints(route.method)
    parameters = [
        each.replace(annotation=types[each.name], kind=each.KEYWORD_ONLY)
        for each in list(inspect.signature(route.method).parameters.values())[1:]
    ]
    in_body = [each for each in parameters if route.has_body and f"{{{each.name}}}" not in route.path]
    given = {"request": Request}
    if in_body:
        fields: Any = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in in_body
        }
        title = route.method.__name__.title().replace("_", "")
        config = ConfigDict(extra="forbid", alias_generator=json_key)
        given["body"] = create_model(f"{title}Request", __config__=config, **fields)

    def endpoint(request: Request, body: Any = (), **arguments: Any) -> Any:
        return route.method(catalog.using(token_of(request)), **arguments, **dict(body))

    own = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind)
        for name, kind in given.items()
    ]
    result = Any if types["return"] is type(None) else types["return"]
    signature = inspect.Signature(
        [*own, *(each for each in parameters if each not in in_body)], return_annotation=result
    )
    endpoint.__signature__ = signature  # type: ignore[attr-defined]
    return endpoint


def _add_downloads(api: APIRouter, catalog: Catalog) -> None:
    def download(path: str, summary: str, kind: type[Response] = PlainTextResponse) -> Callable[[Any], Any]:
        return api.get(PREFIX + path, summary=summary, tags=[path.split("/")[1]], response_class=kind)

    def of_channel(channel: str) -> exports.Subject:
        entry = catalog.channel(channel)
        return exports.subject_of(catalog, entry.contract, entry)

    def archive(target: str, model: Any, version: int) -> Response:
        built = exports.archive(target, model, version)
        headers = {"Content-Disposition": f'attachment; filename="{quote(built.filename)}"'}
        return Response(built.content, headers=headers, media_type=built.media_type)

    @download("/models/{model}/export", "Export a version as ODCS, an Avro schema or a record model.")
    def export_model(model: str, format: Export = "odcs") -> str:
        return exports.exported(exports.subject_of(catalog, model), format)

    @download("/channels/{channel}/export", "Export a channel's contract. As ODCS, it names the server too.")
    def export_channel(channel: str, format: Export = "odcs") -> str:
        return exports.exported(of_channel(channel), format)

    @download("/models/{model}/libraries/{target}", "Build the record library of a version.", Response)
    def model_library(model: str, target: Target) -> Response:
        subject = exports.subject_of(catalog, model)
        return archive(target, subject.model, subject.version)

    @download("/channels/{channel}/views/{consumer}/libraries/{target}", "Build that of a view.", Response)
    def view_library(channel: str, consumer: str, target: Target) -> Response:
        return archive(target, *catalog.view(channel, consumer))

    @download("/lineage/export", "Export the lineage graph, or a part of it.")
    def export_lineage(
        format: Literal["dot", "mermaid", "graphml"],
        of: str | None = None,
        direction: Direction = "both",
        transitive: bool = False,
        tag: str | None = None,
    ) -> str:
        return WRITERS[format](catalog.lineage(of, direction, transitive, tag))

    @download("/permissions", "Get the roles as the users and permissions of a NATS server.")
    def permissions(transport: str | None = None) -> str:
        return nats_configuration(catalog.channels(), transport)
