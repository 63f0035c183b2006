"""A pipeline's steps and tables, or a process's states and transitions, for Mermaid or Graphviz."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pipeproof.generators.dependencies import side_tables
from pipeproof.metamodel.classes import BusinessProcess, ProcessRule
from pipeproof.metamodel.outline import Scalar, as_items
from pipeproof.texts import blanked
from pipeproof.transforms.flow import Flow
from pipeproof.transforms.plan import Call, Plan

_MOST_LINES, _LONGEST_LINE = 8, 60
_Shape = Literal["box", "table", "state", "final", "point"]
_MERMAID_SHAPES = {
    "box": '["{}"]',
    "table": '[("{}")]',
    "state": '(["{}"])',
    "final": '((("{}")))',
    "point": '(("{}"))',
}
_DOT_SHAPES = {
    "box": "",
    "table": ", shape=cylinder, style=solid",
    "state": ", shape=ellipse, style=solid",
    "final": ", shape=ellipse, style=solid, peripheries=2",
    "point": ", shape=point, width=0.15",
}


@dataclass(frozen=True)
class _Node:
    id: str
    lines: list[str]
    shape: _Shape


@dataclass
class Graph:
    name: str
    nodes: list[_Node] = field(default_factory=list)
    edges: list[tuple[str, str, str | None]] = field(default_factory=list)
    """From, to, and a label for one that brings a further table."""

    def add(self, lines: list[str], shape: _Shape) -> str:
        self.nodes.append(_Node(f"n{len(self.nodes) + 1}", list(map(_shown, lines)), shape))
        return self.nodes[-1].id


def generate_diagram(plan: Plan, flow: Flow, format: str) -> str:
    return graph_text(_graph(plan, flow), format)


def generate_process_diagram(process: BusinessProcess, format: str) -> str:
    return graph_text(_process_graph(process), format)


def graph_text(graph: Graph, format: str) -> str:
    return "".join(f"{line}\n" for line in {"mermaid": _mermaid, "dot": _dot}[format](graph))


def _process_graph(process: BusinessProcess) -> Graph:
    """A transition is a box between its states, with its guard, its deadline and its rules."""
    graph, transitions = Graph(_shown(process.name or "")), list(process.allowedTransitions)
    left = {source for each in transitions for source in each.sources if each.target not in (source, None)}
    ids = {
        state: graph.add([state], "state" if state in left else "final")
        for state in dict.fromkeys(each.target for each in transitions if each.target)
    }
    for each in transitions:
        timing = [
            f"when {' '.join(each.guard.split())}" if each.guard else "",
            each.within and f"within {each.within}",
        ]
        own = graph.add([each.name or "", *filter(None, timing), *_few([*map(_rule, each.postRules)])], "box")
        sources = [ids[source] for source in each.sources] or [graph.add([""], "point")]
        graph.edges += [(source, own, None) for source in sources]
        graph.edges.append((own, ids[each.target] if each.target else graph.add([""], "point"), None))
    if process.invariantRules:
        graph.add(["invariants", *_few([*map(_rule, process.invariantRules)])], "box")
    return graph


def _rule(rule: ProcessRule) -> str:
    return (
        f"✓ {rule.name}"
        + (f", every {rule.every}" if rule.every else "")
        + " (off)" * (rule.enabled is False)
    )


def _graph(plan: Plan, flow: Flow) -> Graph:
    graph = Graph(_shown(plan.name))
    ids = {name: graph.add([name], "table") for name in plan.inputs}
    for step in plan.steps:
        own = graph.add([step.name, *_few(list(map(_summary, step.calls)))], "box")
        graph.edges.append((ids[step.source], own, None))
        graph.edges += ((ids[name], own, role) for name, role in side_tables(step, flow).items())
        for name in step.tables:
            ids[name] = own if step.tables == [step.name] else graph.add([name], "table")
            graph.edges += [(own, ids[name], None)] * (ids[name] != own)
    return graph


def _few(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more"]


def _summary(call: Call) -> str:
    """Its name, its method, and the fields that it is about."""

    def listed(*parameters: str) -> str:
        given = next(filter(None, map(call.arguments.get, parameters)), None)
        return ", ".join(each.text or "" for each in as_items(given) if isinstance(each, Scalar))

    method, fields = listed("using", "how"), listed("field", "derived", "on", "by", "function", "pipe")
    return call.definition.name + (f" ({method})" if method else "") + (f": {fields}" if fields else "")


def _shown(text: str) -> str:
    text = blanked(text)
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"


def _mermaid(graph: Graph) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ,()]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", text) or " "

    yield "flowchart TD"
    for node in graph.nodes:
        name, *details = map(escaped, node.lines)
        box = "<br>".join([f"<b>{name}</b>", *details])
        yield f"    {node.id}" + _MERMAID_SHAPES[node.shape].format(box if node.shape == "box" else name)
    for start, end, label in graph.edges:
        arrow = "-->" if label is None else f'-.->|"{escaped(label)}"|' if label else "-.->"
        yield f"    {start} {arrow} {end}"


def _dot(graph: Graph) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    yield f"digraph {quoted(graph.name)} {{"
    yield '    node [fontname="Helvetica", shape=box, style=rounded]'
    yield '    edge [fontname="Helvetica", fontsize=10]'
    for node in graph.nodes:
        yield f"    {node.id} [label={quoted(*node.lines)}{_DOT_SHAPES[node.shape]}]"
    for start, end, label in graph.edges:
        yield f"    {start} -> {end}" + ("" if label is None else f" [style=dashed, label={quoted(label)}]")
    yield "}"
