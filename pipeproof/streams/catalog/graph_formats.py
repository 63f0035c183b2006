"""The lineage graph for other tools."""

from __future__ import annotations

from collections.abc import Callable

from lxml import etree

from pipeproof.generators import diagram
from pipeproof.streams.catalog.graph import Graph
from pipeproof.texts import blanked

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_NODE_KEYS = ("kind", "name", "channel", "type", "tags")


def _picture(graph: Graph) -> diagram.Graph:
    picture = diagram.Graph("lineage")
    ids = {
        node.id: picture.add([node.id, *node.tags], "table" if node.kind == "attribute" else "box")
        for node in graph.nodes
    }
    picture.edges += [(ids[edge.source], ids[edge.target], None) for edge in graph.edges]
    return picture


def _graphml(graph: Graph) -> str:
    def add(parent: etree._Element, tag: str, text: str | None = None, **attributes: str) -> etree._Element:
        child = etree.SubElement(parent, f"{_GRAPHML}{tag}", attributes)
        child.text = text and blanked(text)
        return child

    root = etree.Element(f"{_GRAPHML}graphml", nsmap={None: _GRAPHML[1:-1]})  # type: ignore[dict-item]
    for owner, name in [*(("node", each) for each in _NODE_KEYS), ("edge", "relation")]:
        add(root, "key", id=name, **{"for": owner, "attr.name": name, "attr.type": "string"})
    body = add(root, "graph", id="lineage", edgedefault="directed")
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes, 1)}
    for node in graph.nodes:
        element, values = add(body, "node", id=ids[node.id]), vars(node) | {"tags": ", ".join(node.tags)}
        for name in filter(values.get, _NODE_KEYS):
            add(element, "data", values[name], key=name)
    for edge in graph.edges:
        add(
            add(body, "edge", source=ids[edge.source], target=ids[edge.target]),
            "data",
            edge.kind,
            key="relation",
        )
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True).decode()


WRITERS: dict[str, Callable[[Graph], str]] = {
    "dot": lambda graph: diagram.graph_text(_picture(graph), "dot"),
    "mermaid": lambda graph: diagram.graph_text(_picture(graph), "mermaid"),
    "graphml": _graphml,
}
