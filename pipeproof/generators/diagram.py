"""A pipeline as a picture: which step reads which table, and what it does. For Mermaid or Graphviz."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeproof.generators.dependencies import side_tables
from pipeproof.metamodel.outline import Scalar, as_items
from pipeproof.transforms.flow import Flow
from pipeproof.transforms.plan import Call, Plan, Step

_MOST_LINES, _LONGEST_LINE = 8, 60


@dataclass(frozen=True)
class _Node:
    id: str
    lines: list[str]
    is_table: bool


@dataclass
class _Graph:
    name: str
    nodes: list[_Node] = field(default_factory=list)
    edges: list[tuple[str, str, str | None]] = field(default_factory=list)
    """From, to, and a label for one that brings a further table."""

    def add(self, lines: list[str], *, is_table: bool) -> str:
        self.nodes.append(_Node(f"n{len(self.nodes) + 1}", list(map(_shown, lines)), is_table))
        return self.nodes[-1].id


def generate_diagram(plan: Plan, flow: Flow, format: str) -> str:
    lines = {"mermaid": _mermaid, "dot": _dot}[format](_graph(plan, flow))
    return "".join(f"{line}\n" for line in lines)


def _graph(plan: Plan, flow: Flow) -> _Graph:
    graph = _Graph(_shown(plan.name))
    ids = {name: graph.add([name], is_table=True) for name in plan.inputs}
    for step in plan.steps:
        own = graph.add([step.name, *_what_it_does(step)], is_table=False)
        graph.edges.append((ids[step.source], own, None))
        graph.edges += ((ids[name], own, role) for name, role in side_tables(step, flow).items())
        for name in step.tables:
            ids[name] = own if step.tables == [step.name] else graph.add([name], is_table=True)
            graph.edges += [(own, ids[name], None)] * (ids[name] != own)
    return graph


def _what_it_does(step: Step) -> list[str]:
    lines = list(map(_summary, step.calls))
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more"]


def _summary(call: Call) -> str:
    """Its name, its method, and the fields that it is about."""

    def listed(*parameters: str) -> str:
        given = next(filter(None, map(call.arguments.get, parameters)), None)
        return ", ".join(each.text or "" for each in as_items(given) if isinstance(each, Scalar))

    method, fields = listed("using", "how"), listed("field", "derived", "on", "by", "function")
    return call.definition.name + (f" ({method})" if method else "") + (f": {fields}" if fields else "")


def _shown(text: str) -> str:
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"


def _mermaid(graph: _Graph) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ,()]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", text) or " "

    yield "flowchart TD"
    for node in graph.nodes:
        name, *details = map(escaped, node.lines)
        box = "<br>".join([f"<b>{name}</b>", *details])
        yield f'    {node.id}[("{name}")]' if node.is_table else f'    {node.id}["{box}"]'
    for start, end, label in graph.edges:
        arrow = "-->" if label is None else f'-.->|"{escaped(label)}"|' if label else "-.->"
        yield f"    {start} {arrow} {end}"


def _dot(graph: _Graph) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    yield f"digraph {quoted(graph.name)} {{"
    yield '    node [fontname="Helvetica", shape=box, style=rounded]'
    yield '    edge [fontname="Helvetica", fontsize=10]'
    for node in graph.nodes:
        yield f"    {node.id} [label={quoted(*node.lines)}{', shape=cylinder, style=solid' * node.is_table}]"
    for start, end, label in graph.edges:
        yield f"    {start} -> {end}" + ("" if label is None else f" [style=dashed, label={quoted(label)}]")
    yield "}"
