"""Queries on the lineage. It is derived from the roles and the views, so it is never out of date."""

from __future__ import annotations

from pipeproof.streams.catalog import documents, glossary, graph, schema
from pipeproof.streams.catalog.channels import read_channels
from pipeproof.streams.catalog.errors import not_found
from pipeproof.streams.catalog.graph import Direction, Graph
from pipeproof.streams.catalog.models import elements_of, find_version
from pipeproof.streams.catalog.store import Reading, Store, route
from pipeproof.streams.records import RecordModel


class Lineage(Store):
    @route("GET", "/lineage")
    def lineage(
        self,
        of: str | None = None,
        direction: Direction = "both",
        transitive: bool = False,
        tag: str | None = None,
    ) -> Graph:
        """Get the lineage graph, or its part around an application, a channel, a model or an attribute.

        With `transitive`, all that an application provides is taken to depend on all that it consumes.
        """
        with self._reading() as work:
            channels = read_channels(work)
            models = {name: _described(work, name) for name in {each.contract for each in channels}}
            applications = {row.name for row in work.rows(schema.applications)}
            tags = set(glossary.controlled(work, [tag] if tag else []))
        found = graph.build((each, models[each.contract]) for each in channels)
        if of:
            start = {of} & applications
            for each in channels:
                everything = of in (each.name, each.model, each.contract)
                paths = documents.paths_meant(models[each.contract], of.removeprefix(f"{each.name}/"))
                start |= {node.id for node in _under(found, each.name, None if everything else paths)}
            start = start or {node.id for node in found.nodes if node.name.endswith(f".{of}")}
            if not start:
                known = [
                    *applications,
                    *(each.name for each in channels),
                    *(each.name for each in found.nodes),
                ]
                raise not_found("application, channel or attribute", of, known)
            found = found.around(start, direction, transitive)
        return found.only(node.id for node in found.nodes if tags & set(node.tags)) if tags else found


def _described(work: Reading, reference: str) -> RecordModel:
    version = find_version(work, reference)
    return documents.annotated(documents.loaded(version.document), elements_of(work, version))


def _under(whole: Graph, channel: str, paths: list[str] | None) -> list[graph.Node]:
    prefixes = ("",) if paths is None else tuple(f"{path}." for path in paths)
    return [node for node in whole.nodes if node.channel == channel and f"{node.name}.".startswith(prefixes)]
