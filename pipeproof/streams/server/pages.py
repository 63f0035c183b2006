"""Plain pages for people. They only read, run no script, and load nothing from elsewhere."""

from functools import cache, lru_cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any, get_args

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from pipeproof.streams.catalog.catalog import Catalog
from pipeproof.streams.catalog.compare import compare
from pipeproof.streams.catalog.documents import declarer
from pipeproof.streams.catalog.errors import NotFound
from pipeproof.streams.catalog.graph import Direction, Flow, Graph
from pipeproof.streams.catalog.quality import percent
from pipeproof.streams.catalog.store import PREFIX
from pipeproof.streams.server import api, diagrams

_MOST_FOUND = 200
_compare = lru_cache(maxsize=64)(compare)


def router(catalog: Catalog) -> APIRouter:
    pages = APIRouter()

    @pages.get("/")
    @pages.get("/search")
    def search(query: str = "", tag: str = "") -> Response:
        found, tags = catalog.search(query, tag), catalog.vocabulary()
        if query.strip() or tag:
            return render(
                "search", query=query, tag=tag, tags=tags, found=found[:_MOST_FOUND], count=len(found)
            )
        models = [each for each in found if each.kind == "model"]
        return render("home", tags=tags, models=models, channels=catalog.channels())

    @pages.get("/models/{reference}")
    def model(reference: str) -> Response:
        entry = catalog.version(reference)
        described = catalog.described(str(entry))
        previous = f"{entry.model}@{entry.number - 1}"
        return render(
            "model",
            entry=entry,
            model=described,
            diagram=diagrams.of_model(described),
            versions=catalog.versions(entry.model),
            channels=[each for each in catalog.channels() if each.model == entry.model],
            comparison=entry.number > 1 and _compare(catalog.model(previous), catalog.model(str(entry))),
        )

    @pages.get("/channels/{name}")
    def channel(name: str) -> Response:
        entry = catalog.channel(name)
        return render(
            "channel",
            channel=entry,
            quality=catalog.quality(name),
            rules={rule.id: rule for rule in catalog.described(entry.contract).rules},
            diagram=_by_channel(catalog.lineage()).get(name),
        )

    @pages.get("/lineage")
    def lineage(
        request: Request, of: str = "", direction: Direction = "both", transitive: bool = False, tag: str = ""
    ) -> Response:
        asked = {"of": of, "direction": direction, "transitive": transitive, "tag": tag}
        context = {"asked": asked, "tags": catalog.vocabulary(), "parameters": request.url.query}
        try:
            graph = catalog.lineage(of.strip(), direction, transitive, tag)
        except NotFound as error:
            return render("lineage", 404, diagrams={}, fault=error, **context)
        return render("lineage", diagrams=_by_channel(graph), fault=None, **context)

    @pages.get("/quality")
    def quality() -> Response:
        return render("quality", scores=[(each, catalog.quality(each.name)) for each in catalog.channels()])

    @pages.get("/docs")
    def docs(request: Request) -> Response:
        return render("docs", specification=request.app.openapi())

    @pages.get("/style.css")
    def style() -> Response:
        sheets = (
            files("pipeproof.verification.html") / "templates/page.css",
            files(__package__) / "templates/more.css",
        )
        return Response("".join(each.read_text(encoding="utf-8") for each in sheets), media_type="text/css")

    return pages


def _by_channel(graph: Graph) -> dict[str, diagrams.Diagram]:
    flows: dict[str, list[Flow]] = {}
    for flow in graph.flows():
        flows.setdefault(flow.attribute.channel or "", []).append(flow)
    return {name: diagrams.of_channel(name, each) for name, each in flows.items()}


def render(page: str, status: int = 200, /, **context: Any) -> Response:
    text = _templates().get_template(f"{page}.html.jinja").render(context)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"percent": percent, "shortened": diagrams.shortened, "number": "{:,}".format}
    templates.globals |= {
        "api": PREFIX,
        "targets": get_args(api.Target),
        "declarer": declarer,
        "version": version("pipeproof"),
    }
    return templates
