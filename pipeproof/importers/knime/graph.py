"""A workflow as one graph: the nodes of metanodes and components are wired straight to those outside."""

from __future__ import annotations

import heapq
import posixpath
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeproof.errors import PipeproofError
from pipeproof.importers.knime.archive import WORKFLOW_FILE, Files
from pipeproof.importers.knime.settings import Settings, Untranslatable, read_settings

MOST_NODES = 10_000
MOST_NESTING = 50
_BOUNDARY = -1

Id = tuple[int, ...]


class Port(NamedTuple):
    """Data ports count from 1, on every kind of node."""

    node: Id
    number: int


@dataclass(eq=False)
class Node:
    id: Id
    name: str
    within: tuple[str, ...]
    """The names of the metanodes and components around it."""
    settings: Settings
    folder: str
    sources: dict[int, Port] = field(default_factory=dict)

    @property
    def factory(self) -> str:
        return self.settings.text("factory", "")

    @property
    def model(self) -> Settings:
        return self.settings.part("model")

    @property
    def overridden(self) -> dict[str, str]:
        """The settings that flow variables replace at run time, each with its variable."""
        used = ((key, each.get("used_variable")) for key, each in self.settings.part("variables").walk())
        return {key: variable for key, variable in used if variable}


@dataclass
class Workflow:
    files: Files
    nodes: dict[Id, Node]
    """Each comes after those that it reads."""
    outlets: dict[Port, Port]
    """For an output of a metanode or component, the port of the node that fills it."""


def read_graph(files: Files) -> Workflow:
    reader = _Reader(files)
    reader.level(WORKFLOW_FILE, (), (), {_BOUNDARY})
    for inlet in reader.wires:
        if inlet.node in reader.nodes and (source := reader.origin(reader.wires[inlet])):
            reader.nodes[inlet.node].sources[inlet.number] = source
    outlets = {port: source for port in reader.outlets if (source := reader.origin(port))}
    return Workflow(files, _in_order(reader.nodes, files), outlets)


class _Reader:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.nodes: dict[Id, Node] = {}
        self.wires: dict[Port, Port] = {}  # from an input to the output that feeds it
        self.outlets: dict[Port, Port] = {}
        self.containers: set[Id] = set()
        self.seen = 0

    def level(self, file: str, id: Id, within: tuple[str, ...], boundary: set[int]) -> None:
        if len(id) > MOST_NESTING:
            raise self.files.refusal(f"metanodes are nested more than {MOST_NESTING} deep")
        workflow = read_settings(self.files, file)
        if "nodes" not in workflow:
            raise PipeproofError("the workflow is damaged: it lists no nodes", self.files.position(file))
        within = (*within, workflow.get("name") or f"Metanode {id[-1]}") if id else ()
        try:
            listed = {each.whole("id"): each for each in workflow.parts("nodes")}
            for number, each in listed.items():
                if number not in boundary:
                    self._node(each, posixpath.dirname(file), (*id, number), within)
            from_zero = {_BOUNDARY, *(number for number, each in listed.items() if _is_metanode(each))}
            for each in workflow.parts("connections"):
                self._connect(each, id, boundary, from_zero)
        except Untranslatable as problem:
            raise PipeproofError(f"the workflow is damaged: {problem}", self.files.position(file)) from None

    def _node(self, listed: Settings, folder: str, id: Id, within: tuple[str, ...]) -> None:
        self.seen += 1
        if self.seen > MOST_NODES:
            raise self.files.refusal(f"the workflow has more than the limit of {MOST_NODES:,} nodes")
        file = self.files.within(folder, listed.text("node_settings_file"))
        folder = posixpath.dirname(file)
        if _is_metanode(listed):
            settings, inner, boundary = Settings(), file, {_BOUNDARY}
        else:
            settings = read_settings(self.files, file)
            if "workflow-file" not in settings:
                name = settings.get("node-name") or settings.get("name") or "Node"
                self.nodes[id] = Node(id, name, within, settings, folder)
                return
            inner = self.files.within(folder, settings.text("workflow-file"))
            boundary = {settings.whole("virtual-in-ID"), settings.whole("virtual-out-ID")}
        if inner.endswith(".encrypted"):
            self.nodes[id] = Node(id, "Locked metanode", within, Settings(), folder)
        else:
            self.containers.add(id)
            self.level(inner, id, within, boundary)

    def _connect(self, connection: Settings, id: Id, boundary: set[int], from_zero: set[int]) -> None:
        source, target = connection.whole("sourceID"), connection.whole("destID")
        out = connection.whole("sourcePort") + (source in from_zero)
        into = connection.whole("destPort") + (target in from_zero)
        if not (out and into):
            return  # flow variables
        origin = Port((*id, _BOUNDARY if source in boundary else source), out)
        if target in boundary:
            self.outlets[Port(id, into)] = origin
        else:
            self.wires[Port((*id, target), into)] = origin

    def origin(self, port: Port) -> Port | None:
        """Follows a port through boundaries, to a real node."""
        seen: set[Port] = set()
        found: Port | None = port
        while found and found.node not in self.nodes and found not in seen:
            seen.add(found)
            is_inlet = found.node[-1:] == (_BOUNDARY,)
            found = (
                self.wires.get(Port(found.node[:-1], found.number)) if is_inlet else self.outlets.get(found)
            )
        return None if found in seen else found


def _is_metanode(listed: Settings) -> bool:
    kind = listed.get("node_type")
    return kind == "MetaNode" if kind else listed.get("node_is_meta") == "true"


def _in_order(nodes: dict[Id, Node], files: Files) -> dict[Id, Node]:
    """A node follows the one that it reads as closely as it can, so that a branch is told to its end."""
    waiting = {id: {port.node for port in node.sources.values()} for id, node in nodes.items()}
    readers: dict[Id, list[Id]] = {id: [] for id in nodes}
    for id, sources in waiting.items():
        for source in sources:
            readers[source].append(id)
    ready = sorted((0, id) for id, sources in waiting.items() if not sources)
    ordered: dict[Id, Node] = {}
    while ready:
        _, id = heapq.heappop(ready)
        ordered[id] = nodes[id]
        for reader in readers[id]:
            waiting[reader].discard(id)
            if not waiting[reader]:
                heapq.heappush(ready, (-len(ordered), reader))
    if len(ordered) < len(nodes):
        raise files.refusal("the workflow is damaged: its nodes read each other in a cycle")
    return ordered
