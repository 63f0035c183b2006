"""Lineage as a property graph: provider -> attribute of a channel -> consumer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pipeproof.streams.catalog.entries import Channel
from pipeproof.streams.records import RecordModel

Direction = Literal["downstream", "upstream", "both"]


@dataclass(frozen=True)
class Node:
    id: str
    """An application's name, or `CHANNEL/PATH`."""
    kind: Literal["application", "attribute"]
    name: str
    channel: str | None = None
    type: str | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    kind: Literal["provides", "consumes"]


@dataclass(frozen=True)
class Flow:
    """An attribute, with the applications on either side of it."""

    attribute: Node
    providers: list[str]
    consumers: list[str]


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]

    def flows(self) -> list[Flow]:
        flows = {node.id: Flow(node, [], []) for node in self.nodes if node.kind == "attribute"}
        for edge in self.edges:
            if edge.kind == "provides":
                flows[edge.target].providers.append(edge.source)
            else:
                flows[edge.source].consumers.append(edge.target)
        return list(flows.values())

    def around(self, start: Iterable[str], direction: Direction, is_transitive: bool) -> Graph:
        """What the nodes reach. Unless it is transitive, a path ends at the first application."""
        start = set(start)
        edges = {
            edge
            for is_forward in {"downstream": [True], "upstream": [False], "both": [True, False]}[direction]
            for edge in self._walk(start, is_forward, is_transitive)
        }
        kept = start.union(*((edge.source, edge.target) for edge in edges))
        nodes = tuple(node for node in self.nodes if node.id in kept)
        return Graph(nodes, tuple(edge for edge in self.edges if edge in edges))

    def only(self, attributes: Iterable[str]) -> Graph:
        return self.around(attributes, "both", is_transitive=False)

    def _walk(self, start: set[str], is_forward: bool, is_transitive: bool) -> Iterator[Edge]:
        leaving = defaultdict(list)
        for edge in self.edges:
            leaving[edge.source if is_forward else edge.target].append(edge)
        passable = {node.id for node in self.nodes if is_transitive or node.kind == "attribute"} - start
        pending = list(start)
        while pending:
            for edge in leaving[pending.pop()]:
                yield edge
                if (end := edge.target if is_forward else edge.source) in passable:
                    passable.remove(end)
                    pending.append(end)


def build(channels: Iterable[tuple[Channel, RecordModel]]) -> Graph:
    nodes: dict[str, Node] = {}
    edges: list[Edge] = []
    for channel, model in channels:
        providers, consumers = channel.having("provider"), channel.having("consumer")
        for member in providers + consumers:
            nodes[member.application] = Node(member.application, "application", member.application)
        views = {each.application: None if each.view is None else set(each.view) for each in consumers}
        for node in _attributes(channel.name, model):
            nodes[node.id] = node
            edges += [Edge(each.application, node.id, "provides") for each in providers]
            readers = [name for name, view in views.items() if view is None or node.name in view]
            edges += [Edge(node.id, name, "consumes") for name in readers]
    return Graph(tuple(nodes.values()), tuple(dict.fromkeys(edges)))


def _attributes(channel: str, model: RecordModel) -> Iterator[Node]:
    """The leaves. Each has the tags of all that holds it, and of its enumeration."""
    above = {"": model.tags}
    for place in model.places():
        holder, attribute = place.path.removesuffix(place.attribute.name), place.attribute
        classes = [model.class_named.get(name) for name in (place.owner.name, *place.owner.ancestors)]
        parts = [attribute, model.enumeration_named.get(attribute.type), *classes]
        tags = tuple(dict.fromkeys([*(tag for part in parts if part for tag in part.tags), *above[holder]]))
        above[f"{place.path}."] = tags
        if place.is_leaf:
            yield Node(f"{channel}/{place.path}", "attribute", place.path, channel, attribute.type, tags)
